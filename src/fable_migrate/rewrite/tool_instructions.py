"""Words the instruction that replaces a forced tool choice, and finds the place that the route has for it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.endings import last_messages
from fable_migrate.analysis.request import Request
from fable_migrate.api.models import Can
from fable_migrate.rewrite.code import condition_of, quoted, ref
from fable_migrate.rewrite.intents import AddItem, AppendMessage, Intent, Refuse
from fable_migrate.rewrite.turns import Addition


def wording(name: str | ast.expr | None) -> str:
    """It has no conditions: "whenever a tool applies" gets the call far less often."""
    if isinstance(name, ast.expr):
        code = ast.unparse(name)
        is_safe = '"' not in code and "\\" not in code
        return f'f"You must call the {{{code}}} tool."' if is_safe else f'"You must call the " + {ref(name)} + " tool."'
    return quoted(f"You must call the {name} tool." if name else "You must call one of the tools.")


def instruction_intents(
    request: Request, name: str | ast.expr | None, guards: list[tuple[ast.expr, bool]]
) -> Iterator[Intent]:
    if request.route.name == "converse":
        yield _in_user_turn(request, wording(name), guards)
        return
    is_system = request.takes_system_messages
    code = f'{{"role": "{"system" if is_system else "user"}", "content": {wording(name)}}}'
    uses = (*(test for test, _ in guards), *([name] if isinstance(name, ast.expr) else []))
    needs = Can.SYSTEM_MESSAGE if is_system else Can.NOTHING
    yield AppendMessage(
        request, Addition("instruction", code, False, needs, condition_of(guards), uses, is_system=is_system)
    )


def _in_user_turn(request: Request, text: str, guards: list[tuple[ast.expr, bool]]) -> Intent:
    """Converse takes no system message in a conversation, and wants the roles to alternate."""
    entry = request.only("messages")
    turns = last_messages(request.tracer, entry.value) if entry else []
    displays = [value.node for turn in turns for value in request.tracer.values(turn)]
    content = tree.dict_item(displays[0], "content") if len(displays) == 1 else None
    is_own = content is not None and tree.loops_around(content) == tree.loops_around(request.call)
    if not isinstance(content, ast.List) or guards or request.models.needs_gate() or not is_own:
        return Refuse("Converse needs the instruction in the last user turn, which is not written at this request")
    return AddItem(content, f'{{"text": {text}}}')
