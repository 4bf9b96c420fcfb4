"""Words the instruction that replaces a forced tool choice, and finds the place that the route has for it."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.api.models import Can
from fable_migrate.rewrite.arguments import OLD
from fable_migrate.rewrite.code import condition_of, quoted, ref
from fable_migrate.rewrite.intents import AddItem, AppendMessage, Intent, Refuse, SetArgument
from fable_migrate.rewrite.turns import Addition


def wording(name: str | ast.expr | None) -> str:
    """It has no conditions: "whenever a tool applies" gets the call far less often."""
    if isinstance(name, ast.expr):
        code = ast.unparse(name)
        is_safe = '"' not in code and "\\" not in code
        return f'f"You must call the {{{code}}} tool."' if is_safe else f'"You must call the " + {ref(name)} + " tool."'
    return quoted(f"You must call the {name} tool." if name else "You must call one of the tools.")


def instruction_intents(
    request: Request, name: str | ast.expr | None, guards: list[tuple[ast.expr, bool]], *, is_replayed: bool
) -> Iterator[Intent]:
    if request.route.name == "converse":
        yield _in_user_turn(request, wording(name), guards, is_replayed)
        return
    is_system = request.takes_system_messages
    code = f'{{"role": "{"system" if is_system else "user"}", "content": {wording(name)}}}'
    uses = (*(test for test, _ in guards), *([name] if isinstance(name, ast.expr) else []))
    needs = Can.SYSTEM_MESSAGE if is_system else Can.NOTHING
    yield AppendMessage(
        request, Addition("instruction", code, False, needs, condition_of(guards), uses, is_system=is_system)
    )


def _in_user_turn(request: Request, text: str, guards: list[tuple[ast.expr, bool]], is_replayed: bool) -> Intent:
    """Converse takes no system message in a conversation, and wants the roles to alternate."""
    entry = request.only("messages")
    turn = entry.value.elts[-1] if entry and isinstance(entry.value, ast.List) and entry.value.elts else None
    content = tree.dict_item(turn, "content")
    if isinstance(content, ast.List) and not guards and not request.models.needs_gate():
        return AddItem(content, f'{{"text": {text}}}')
    if entry is None or guards or is_replayed or not tree.is_plain(entry.value):
        return Refuse("Converse needs the instruction in the last user turn, and in the history from then on")
    last = f'{{"role": "user", "content": [*{OLD}[-1]["content"], {{"text": {text}}}]}}'
    return SetArgument(request, entry, f"[*{OLD}[:-1], {last}]")
