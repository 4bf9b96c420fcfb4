from __future__ import annotations

import ast
from collections.abc import Iterator
from dataclasses import replace

from fable_codemods import _pages
from fable_codemods._histories import only_grows
from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import conversations_if_replayed
from fable_migrate.analysis.converters import (
    empty_filters,
    failing_conversions,
    lone_calls,
    partial_dumps,
    raises_on_thinking,
    sole_element,
    target_list,
)
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import module_of
from fable_migrate.analysis.streams import (
    delta_branches,
    event_loops,
    knows_thinking,
    misreads_thinking,
    reads_signature,
    streamed_blocks,
)
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.thinking import Conversion, assistant_turns, joined_lists, stored_conversions, turns_holding
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.code import ref
from fable_migrate.rewrite.gates import is_visible
from fable_migrate.rewrite.intents import AddItem, AddStatement, Intent, Refuse, Replace, SkipThinking
from fable_migrate.rule import Example, Rule

_REPLAYS_THINKING = (0, 47)
_ACTION = "Send thinking blocks back exactly as they came, in their place."


def check(survey: Survey) -> Iterator[Diagnosis]:
    found = (
        diagnosis for request in survey.requests for diagnosis in (*_raising(request), *_converters(survey, request))
    )
    yield from {diagnosis.where: diagnosis for diagnosis in found}.values()
    replaying = [
        request
        for conversation in survey.conversations
        for request in conversation.moving
        if request.route.name == "sdk"
    ]
    ranges = {span.place: (span, r) for r in replaying if (span := survey.project.sdk_range(module_of(r.call).path))}
    for place, (allowed, request) in ranges.items():
        if allowed.highest and allowed.highest < _REPLAYS_THINKING:
            message = "This version of `anthropic` does not know thinking blocks, and loses their signatures."
            yield Diagnosis(
                Status.BLOCKER,
                place,
                "The SDK is too old to replay thinking",
                message,
                "Upgrade to 0.47 or later.",
                (request,),
            )


def _is_thinking(block: ast.expr) -> str:
    return f'{ref(block)}.type in ("thinking", "redacted_thinking")'


def _keeping(block: ast.expr, into: ast.AST) -> str:
    """Code that passes a thinking block on: as the converter's result, or into the list."""
    kept = f"{ref(block)}.model_dump()"
    action = f"return {kept}" if isinstance(into, tree.Def) else f"{ref(into)}.append({kept})\n    continue"
    return f"if {_is_thinking(block)}:\n    {action}"


def _keep_in_loop(request: Request, conversion: Conversion) -> tuple[Intent, ...]:
    loop, into = conversion.loop, target_list(request, conversion)
    if into and isinstance(loop, ast.For):
        return (AddStatement(loop.body[0], _keeping(loop.target, into), before=True),)
    if element := sole_element(request, conversion):
        kept = f"{ref(loop.target)}.model_dump() if {_is_thinking(loop.target)}"
        return (Replace(element, f"{kept} else {ref(element)}"),)
    return ()


def _raising(request: Request) -> Iterator[Diagnosis]:
    for conversion in failing_conversions(request):
        message = "Replies can now hold thinking blocks, and this loop would take one for another type."
        title, patch = "A thinking block is misread", _keep_in_loop(request, conversion)
        yield Diagnosis(
            Status.FIXED, conversion.loop.iter, title, message, _ACTION, (request,), patch, unlocks_more=True
        )
    for statement, content, block, keep in raises_on_thinking(request):
        is_object = request.reply.holds_objects(content)
        fix: Intent = Replace(content, f"{'_answer_blocks' if is_object else '_answer_dicts'}({ref(content)})")
        if keep is not None and is_object:
            fix = AddStatement(statement, _keeping(block, keep), before=True)
        message = "Replies can now hold thinking blocks, and this code raises on a block of an unknown type."
        yield Diagnosis(
            Status.FIXED,
            statement,
            "A thinking block raises an error",
            message,
            _ACTION,
            (request,),
            (fix,),
            unlocks_more=True,
        )


def _converters(survey: Survey, request: Request) -> Iterator[Diagnosis]:
    yield from (_not_sent_back(request, content) for content in lone_calls(request))
    yield from _streams(request)
    for conversion in stored_conversions(request):
        for output in conversion.outputs:
            if tree.literal(tree.dict_item(output, "type")) == "thinking" and not _has_signature(output):
                yield _unsigned(request, output, _sign(output))
        for output, block in partial_dumps(request, conversion):
            fix: Intent = Replace(output, f"{ref(block)}.model_dump() if {_is_thinking(block)} else {ref(output)}")
            is_object = request.reply.holds_objects(conversion.loop.iter)
            intents = (fix if is_object else Refuse("the block is copied key by key"),)
            message = "The copy leaves out a thinking block's `signature` or its empty text, and the API needs both."
            yield Diagnosis(
                Status.FIXED, output, "A thinking block loses a field", message, _ACTION, (request,), intents
            )
        for test, rest in empty_filters(conversion):
            message = "Thinking text is empty by default, and leaving out some blocks invalidates the later ones."
            fix = Replace(test, ref(rest)) if rest else _unfiltered(conversion, test)
            yield Diagnosis(
                Status.FIXED,
                test,
                "Empty thinking blocks are filtered out",
                message,
                _ACTION,
                (request,),
                (fix,),
                if_refused=Status.REVIEW,
                unlocks_more=True,
            )
        yield from _reordered_or_dropped(survey, request, conversion)


def _streams(request: Request) -> Iterator[Diagnosis]:
    for block, _ in streamed_blocks(request):
        if not reads_signature(request) and "signature" not in module_of(block).source.text:
            yield replace(_unsigned(request, block, _read_signature(request)), unlocks_more=True)
    if place := misreads_thinking(request):
        loops = [loop for loop in event_loops(request) if "snapshot" not in tree.shape(loop)]
        yield Diagnosis(
            Status.FIXED,
            place,
            "A streamed thinking block is misread",
            "A stream can now start with a thinking block, which this code takes for the answer's first block.",
            "Pass over the events of thinking blocks, or collect those too.",
            (request,),
            tuple(map(SkipThinking, loops)) or (Refuse("no plain loop over the SDK's events was found"),),
            note=_not_sent_back(request, place) if request.written("tools") and not request.reply.contents else None,
        )


def _read_signature(request: Request) -> Intent:
    """Code that knows no thinking collects every block alike, so its branch for text shows where the block is."""
    for branch, block, delta in delta_branches(request, "thinking" if knows_thinking(request) else "text"):
        code = f'if {ref(delta)}.type == "signature_delta":\n    {ref(block)}["signature"] = {ref(delta)}.signature'
        if is_visible(request.tracer, block, branch):
            return AddStatement(branch, code, before=True)
    return Refuse("the stream's `signature_delta` events are not read")


def _unsigned(request: Request, block: ast.expr, fix: Intent) -> Diagnosis:
    title, message = "The signature is lost", "A thinking block is sent back without its `signature`."
    error = "Invalid `signature` in `thinking` block"
    return Diagnosis(Status.FIXED, block, title, message, _ACTION, (request,), (fix,), api_error=error)


def _unfiltered(conversion: Conversion, test: ast.expr) -> Intent:
    """`[b for b in content if b.type != "thinking" or b.thinking]` keeps everything once it keeps those."""
    loop, whole = conversion.loop, conversion.results[0]
    is_all = isinstance(loop, ast.comprehension) and loop.ifs == [test] and len(getattr(test, "values", ())) == 2
    if not (is_all and isinstance(whole, ast.ListComp) and "!= 'thinking'" in tree.shape(test)):
        return Refuse("the filter does more than that")
    is_copy = tree.same_code(whole.elt, loop.target)
    return Replace(
        whole,
        f"list({ref(loop.iter)})" if is_copy else f"[{ref(whole.elt)} for {ref(loop.target)} in {ref(loop.iter)}]",
    )


def _has_signature(output: ast.expr) -> bool:
    return (
        bool(tree.dict_item(output, "signature"))
        or None in getattr(output, "keys", ())
        or "signature" in tree.shape(tree.function_of(output) or output)
    )


def _sign(output: ast.expr) -> Intent:
    read = tree.field_read(text := tree.dict_item(output, "thinking"))
    if not isinstance(output, ast.Dict) or read is None:
        return Refuse("the block is not in view there")
    return AddItem(
        output, f'"signature": {ref(read[0])}' + (".signature" if isinstance(text, ast.Attribute) else '["signature"]')
    )


def _reordered_or_dropped(survey: Survey, request: Request, conversion: Conversion) -> Iterator[Diagnosis]:
    where = conversion.loop.iter
    if conversion.keeps_thinking() and joined_lists(request.tracer.flow.all_aliases(conversion.results)):
        message = "The turn is put together from blocks sorted by type. Thinking that stood between other blocks moves."
        yield Diagnosis(Status.REVIEW, where, "Blocks may be reordered", message, _ACTION, (request,))
    elif conversion.keeps_tool_calls and not (
        any(empty_filters(conversion))
        or any(raises_on_thinking(request))
        or failing_conversions(request)
        or assistant_turns(request.tracer, request.reply)
    ):
        found = _not_sent_back(request, where, _keep_in_loop(request, conversion))
        is_safe = found.intents and _can_replay(survey, request, conversion)
        yield replace(found, status=Status.FIXED, if_refused=Status.REVIEW) if is_safe else found


def _can_replay(survey: Survey, request: Request, conversion: Conversion) -> bool:
    """Whether the code never meant to drop thinking, nothing else reads the blocks, and the history only grows."""
    flow = request.tracer.flow
    lists = flow.all_aliases(conversion.results)
    is_read = any(tree.read_from(block) for block in flow.members(lists) if block not in conversion.blocks)
    if is_read or request.models.is_mixed or "thinking" in tree.shape(tree.statement_of(conversion.loop.iter)):
        return False
    found = conversations_if_replayed(request, turns_holding(lists), survey.all_requests)
    return bool(found) and all(map(only_grows, found))


def _not_sent_back(request: Request, where: ast.expr, patch: tuple[Intent, ...] = ()) -> Diagnosis:
    message = "Tool calls go back without their thinking. That is accepted, but the reasoning is lost."
    return Diagnosis(Status.REVIEW, where, "Thinking is not sent back", message, _ACTION, (request,), patch)


RULE = Rule(
    "thinking-replay",
    """Finds converters that lose a thinking block's signature, filter empty blocks, reorder them or raise on them.

The plain cases are fixed, and the rest get an item. A converter that keeps only text and tool calls is made to keep
thinking too, if its history only ever grows. Code that collects a stream by hand gains the signature, or passes over
the thinking that it would misread. An SDK too old to replay thinking is a blocker.""",
    _pages.PREFIX_CHECKS,
    check,
    (
        Example(
            """
            def to_dict(block):
                if block.type == "thinking":
                    return {"type": "thinking", "thinking": block.thinking}
                return block.model_dump()


            reply = client.messages.create(model="claude-opus-5", max_tokens=16000, messages=chat)
            chat.append({"role": "assistant", "content": [to_dict(b) for b in reply.content]})
            """,
            """
            def to_dict(block):
                if block.type == "thinking":
                    return {"type": "thinking", "thinking": block.thinking, "signature": block.signature}
                return block.model_dump()


            reply = client.messages.create(model="claude-fable-5-1", max_tokens=16000, messages=chat)
            chat.append({"role": "assistant", "content": [to_dict(b) for b in reply.content]})
            """,
        ),
    ),
)
