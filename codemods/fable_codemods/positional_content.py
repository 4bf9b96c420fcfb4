from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator

from fable_codemods import _pages
from fable_migrate.analysis import tree
from fable_migrate.analysis.block_reads import (
    TOOL_FIELDS,
    fields_read,
    is_guarded,
    misled_loops,
    unchecked_dumps,
    unchecked_loops,
)
from fable_migrate.analysis.converters import failing_conversions
from fable_migrate.analysis.event_reads import UncheckedRead, early_stops, unchecked_events
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import module_of, source_text
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.thinking import assistant_turns
from fable_migrate.analysis.tool_choices import forced_options, has_rivals, required_name
from fable_migrate.analysis.tree import parent
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.code import conjunct, quoted, ref
from fable_migrate.rewrite.gates import is_visible
from fable_migrate.rewrite.intents import AddStatement, Intent, Refuse, Replace
from fable_migrate.rule import Example, Rule

_TITLE = "The reply is read by position"
_MESSAGE = "A reply can now start with thinking blocks, so a position no longer says which block it is."
_ACTION = "Select the block by its `type`."


def check(survey: Survey) -> Iterator[Diagnosis]:
    found: defaultdict[tuple[ast.AST, Intent], list[Request]] = defaultdict(list)
    for request in survey.requests:
        finders = (_positions, _positions_past_thinking, _loops, _dumps, _deltas, _stops)
        for fix in dict.fromkeys(fix for find in finders for fix in find(request)):
            found[fix].append(request)
    done = set()
    for (where, intent), requests in found.items():
        if where not in done:
            done.add(where)
            yield Diagnosis(Status.FIXED, where, _TITLE, _MESSAGE, _ACTION, tuple(requests), (intent,))
    yield from _untraced_reads(survey)


def _answer(request: Request, content: ast.expr) -> str:
    return f"{'_answer_blocks' if request.reply.holds_objects(content) else '_answer_dicts'}({ref(content)})"


def _without_thinking(request: Request, content: ast.expr) -> tuple[ast.AST, Intent]:
    return content, Replace(content, _answer(request, content))


def _positions(request: Request) -> Iterator[tuple[ast.AST, Intent]]:
    by_function = defaultdict(list)
    for content in request.reply.contents:
        by_function[tree.function_of(content)].append(content)
    for contents in by_function.values():
        picks = [(c, pick) for c in contents if isinstance(pick := parent(c), ast.Subscript) and _index(c) is not None]
        if any(_expects_thinking(pick) for _, pick in picks):
            continue
        # A cache marker goes on the outgoing turn, which only shares a list with the replies.
        picks = [(c, pick) for c, pick in picks if not _gets_cache_marker(pick)]
        for content, pick in picks:
            if fix := _pick(request, content, pick):
                yield fix
        yield from (
            _without_thinking(request, content)
            for content in contents
            if _takes_by_position(request, content, contents)
            or _counts_blocks(content, any(_index(c) != -1 for c, _ in picks))
        )


def _positions_past_thinking(request: Request) -> Iterator[tuple[ast.AST, Intent]]:
    """`content[1 if thinks else 0].text`."""
    for content in request.reply.contents:
        pick, read = parent(content), tree.field_read(content)
        reader = tree.read_from(pick) if isinstance(pick, ast.Subscript) and pick.value is content else None
        indexes = request.tracer.constants(pick.slice) if isinstance(pick, ast.Subscript) else None
        if pick and reader and reader[1] == "text" and indexes and sorted(map(str, indexes)) == ["0", "1"]:
            is_object = request.reply.holds_objects(content)
            if read and read[1] == "content":
                yield pick, Replace(reader[0], f"{'_first_text' if is_object else '_body_text'}({ref(read[0])})")
            else:
                yield pick, Replace(pick, f"{_answer(request, content)}[0]")


def _untraced_reads(survey: Survey) -> Iterator[Diagnosis]:
    """`x.content[0].text` beside a request whose reply was lost from sight."""
    lost = (r for r in survey.requests if r.route.is_messages_body and r.method != "count_tokens" and not r.events)
    for module, request in {module_of(r.site): r for r in lost if not r.reply.contents and r.reply.is_used}.items():
        traced = {content for other in survey.all_requests for content in other.reply.contents}
        for node in module.named("content"):
            content = node if isinstance(node, ast.Attribute) else parent(node)
            if isinstance(content, ast.expr) and content not in traced and _index(content) == 0:
                pick = parent(content) or content
                if (tree.read_from(pick) or [None, None])[1] in ("text", "input"):
                    message = f"{_MESSAGE} This may be a reply: the request's own could not be followed."
                    yield Diagnosis(Status.REVIEW, pick, _TITLE, message, _ACTION, (request,))


def _index(content: ast.expr) -> int | None:
    pick = parent(content)
    is_read = isinstance(pick, ast.Subscript) and pick.value is content and isinstance(pick.ctx, ast.Load)
    index = tree.literal(pick.slice) if isinstance(pick, ast.Subscript) and is_read else None
    return index if isinstance(index, int) else None


def _gets_cache_marker(pick: ast.Subscript) -> bool:
    read = tree.read_from(pick)
    return (read is not None and read[1] == "cache_control") or tree.dict_item(
        parent(pick), "cache_control"
    ) is not None


def _expects_thinking(pick: ast.Subscript) -> bool:
    test = next((above for above, _ in tree.enclosing(pick) if isinstance(above, ast.Compare | ast.Call)), None)
    return (
        test is not None
        and (isinstance(test, ast.Compare) or tree.called_name(test) in ("hasattr", "isinstance"))
        and "thinking" in tree.shape(test).lower()
    )


def _takes_by_position(request: Request, content: ast.expr, contents: list[ast.expr]) -> bool:
    """A sequence pattern, the first few blocks, `pop(0)`, or a loop over the positions."""
    above, (name, call) = parent(content), tree.method_call(content) or ("", None)
    if isinstance(above, ast.Match):
        has_sequence = any(getattr(case.pattern, "patterns", None) for case in above.cases)
        return has_sequence and not re.search("[Tt]hinking", tree.shape(above))
    if call:
        return name == "pop" and [*map(tree.literal, call.args)] == [0] and not _is_stored(request)
    if isinstance(above, ast.Subscript) and isinstance(above.slice, ast.Slice):
        return not above.slice.lower and tree.literal(above.slice.upper) in (1, 2) and not _is_stored(request)
    picks = (pick for other in contents if isinstance(pick := parent(other), ast.Subscript))
    counted = [pick for pick in picks if isinstance(pick.slice, ast.Name) and tree.loops_around(pick)]
    has_types = any("type" in fields_read(request.tracer, pick) for pick in counted)
    is_bound = tree.called_name(above) == "len" and tree.called_name(parent(above or content)) == "range"
    is_read = any(fields_read(request.tracer, pick) & {"text", *TOOL_FIELDS} for pick in counted)
    return is_read and not has_types and (is_bound or above in counted) and not _is_stored(request)


def _is_stored(request: Request) -> bool:
    return bool(assistant_turns(request.tracer, request.reply))


def _counts_blocks(content: ast.expr, has_picks: bool) -> bool:
    """A test of how many blocks there are, or an unpacking of them."""
    above = parent(content)
    if isinstance(tree.assigned_target(content), ast.Tuple | ast.List) or tree.called_name(above) == "iter":
        return True
    if tree.called_name(above) == "len" and isinstance(test := parent(above or content), ast.Compare):
        return has_picks or any(tree.literal(side) in (1, 2) for side in test.comparators)
    return (
        has_picks and tree.is_tested(content) and not isinstance(content, ast.BoolOp) and not tree.is_defaulted(content)
    )


def _pick(request: Request, content: ast.expr, pick: ast.Subscript) -> tuple[ast.AST, Intent] | None:
    fields, index = fields_read(request.tracer, pick), _index(content)
    read = tree.field_read(content)
    whole = read[0] if read and read[1] == "content" and read[0] in request.reply.messages else None
    is_object, reader = request.reply.holds_objects(content), tree.read_from(pick)
    forced = forced_options(request)
    is_always_forced = bool(forced) and len(forced) == len(list(request.options("tool_choice")))
    if "thinking" in fields and reader:
        code = (
            f'"".join(getattr(b, "thinking", "") for b in {ref(content)})'
            if is_object
            else f'"".join(b.get("thinking", "") for b in {ref(content)})'
        )
        return pick, Replace(reader[0], code)
    if (
        "text" not in fields
        and (is_always_forced or (fields & TOOL_FIELDS and not is_guarded(request, content, pick)))
        and whole
    ):
        helper = "_required_call" if is_object else "_required_body_call"
        names = (
            {required_name(request, option) for option in forced} if has_rivals(request) and is_always_forced else set()
        )
        is_quotable = len(names) == 1 and not any(isinstance(a, ast.JoinedStr) for a in tree.ancestors(pick))
        seen = (n for n in names if isinstance(n, ast.Name) and is_visible(request.tracer, n, pick))
        spelled = [*(quoted(name) for name in names if isinstance(name, str)), *map(ref, seen)]
        named = "".join(f", {name}" for name in spelled if is_quotable)
        return None if index == -1 and not forced else (pick, Replace(pick, f"{helper}({ref(whole)}{named})"))
    if index is None or index < 0:
        return None
    has_comment = bool(whole and reader) and source_text(parent(pick) or pick).count("#") > source_text(
        whole or pick
    ).count("#")
    if whole and reader and reader[1] == "text" and not has_comment and not is_guarded(request, content, pick):
        outer = tree.field_read(whole)
        if outer and outer[1] == "message" and (top := tree.field_read(outer[0])) and top[1] == "output":
            return pick, Replace(reader[0], f"_converse_text({ref(top[0])})")
        if index == 0 or request.typed("thinking", "enabled"):
            return pick, Replace(reader[0], f"{'_first_text' if is_object else '_body_text'}({ref(whole)})")
    if index > 0 and request.typed("thinking", "enabled"):
        return pick, Replace(pick, f"{_answer(request, content)}[{index - 1}]")
    return _without_thinking(request, content)


def _loops(request: Request) -> Iterator[tuple[ast.AST, Intent]]:
    kept_by_replay_rule = [conversion.loop.iter for conversion in failing_conversions(request)]
    contents = (*unchecked_loops(request.tracer, request.reply), *misled_loops(request))
    return (_without_thinking(request, content) for content in contents if content not in kept_by_replay_rule)


def _dumps(request: Request) -> Iterator[tuple[ast.AST, Intent]]:
    lists = unchecked_dumps(request.tracer, request.reply)
    return ((blocks, Replace(blocks, f"_answer_dicts({ref(blocks)})")) for blocks in lists)


def _stops(request: Request) -> Iterator[tuple[ast.AST, Intent]]:
    return ((kind, Replace(kind, '"message_stop"')) for kind in early_stops(request))


def _deltas(request: Request) -> Iterator[tuple[ast.AST, Intent]]:
    for read in unchecked_events(request):
        test, part, expected = read.test, read.part, read.expected
        if test is None:
            yield part, _pass_over(request, read)
            continue
        kind = f"{ref(part)}.type" if isinstance(part, ast.Attribute) else f'{ref(part)}["type"]'
        check = f'{kind} == "{expected}"' if expected else f'"text" in {ref(part)}'
        indexes = [
            n
            for n in ast.walk(test)
            if isinstance(n, ast.Compare) and (tree.field_read(n.left) or [0, ""])[1] == "index"
        ]
        yield part, Replace(indexes[0], check) if indexes else Replace(test, f"{conjunct(test)} and {check}")


def _pass_over(request: Request, read: UncheckedRead) -> Intent:
    """Ends the handling of a thinking event just before the read that would fail."""
    part, statement, function = read.part, tree.statement_of(read.part), tree.function_of(read.part)
    is_object = isinstance((tree.read_from(part) or [None])[0], ast.Attribute)
    kind = f"{ref(part)}.type" if is_object else f'{ref(part)}["type"]'
    test = f'{kind} in ("thinking_delta", "signature_delta")' if "delta" in read.expected else f'"thinking" in {kind}'
    loops = tree.loops_around(part)
    is_inner = any(tree.contains(statement, guard) for guard, _ in tree.guards(part))
    if is_inner or (not loops and (function is None or request.tracer.results.returned(function))):
        return Refuse("the read is part of a larger expression or result", part)
    return AddStatement(statement, f"if {test}:\n    {'continue' if loops else 'return'}", before=True)


RULE = Rule(
    "positional-content",
    """Selects a reply's blocks by type instead of by position.

`content[0].text` and its relatives become a small helper that raises an error naming `stop_reason` if there is no
such block. A read that has its own guard keeps it, and both look past the thinking. Loops and stream handlers that
take every block for text are fixed too. Values that are not replies, such as MCP results, are left alone.""",
    _pages.GUIDE,
    check,
    (
        Example(
            """
            MODEL = "claude-opus-5"
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=chat)
            print(reply.content[0].text)
            """,
            """
            MODEL = "claude-fable-5-1"
            reply = client.messages.create(model=MODEL, max_tokens=16000, messages=chat)
            print(_first_text(reply))
            """,
        ),
    ),
)
