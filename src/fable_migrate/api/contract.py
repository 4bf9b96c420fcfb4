"""Judges a stream of requests as the API would: each body alone, then against its conversation."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any, NamedTuple, Protocol

from fable_migrate.api import errors
from fable_migrate.api.edits import effort_edit, find_edits
from fable_migrate.api.messages import check_messages
from fable_migrate.api.parameters import check_parameters
from fable_migrate.api.prefix import Position, Prefix, Thought, Turn, digest
from fable_migrate.api.request import ApiRequest, Endpoint, Json, Violation, text_of
from fable_migrate.api.shape import check_shape


class Index(Protocol):
    """A dict, or something like one that can outgrow memory."""

    def get(self, key: bytes, /) -> Any: ...
    def __setitem__(self, key: bytes, value: Any, /) -> None: ...


class _Origin(NamedTuple):
    """A request that was answered."""

    reference: int
    end: Position
    effort: str
    cached: bool
    model: str


class _Binding(NamedTuple):
    reference: int | None
    """The request that the block was a reply to, if it was seen."""
    position: Position
    form: bytes
    enforced: bool = True


class Verdict(NamedTuple):
    violations: list[Violation]
    prefix: Prefix | None = None
    """None if the body is malformed."""
    dropped: tuple[str, ...] = ()
    """The paths of thinking blocks that the API discards instead of refusing the request."""

    @property
    def rejections(self) -> list[Violation]:
        return [violation for violation in self.violations if violation.rejected]


class Contract:
    """Keeps only digests. To say what changed, it gets an earlier request back through `load`."""

    def __init__(self, load: Callable[[int], ApiRequest], index: Index | None = None) -> None:
        self._load = lru_cache(maxsize=2)(lambda reference: Prefix(load(reference)))
        self._index: Index = {} if index is None else index
        self.unseen_origins = 0
        """How many thinking blocks were replies to requests that were never shown."""

    def check(self, request: ApiRequest) -> Verdict:
        if malformed := check_shape(request):
            return Verdict([malformed])
        violations = [*check_parameters(request), *check_messages(request)]
        prefix = Prefix(request)
        if not request.model.binds_thinking:
            return Verdict(violations, prefix)
        broken = list(self._broken_thoughts(prefix))
        edits = self._explain(prefix, *broken[0]) if broken else []
        behaviour = request.option("thinking", "block_binding", "prefix_mismatch_behavior")
        dropped: tuple[str, ...] = ()
        if behaviour == "drop_block" or (behaviour is None and request.endpoint is Endpoint.BATCH):
            dropped = tuple(f"messages.{index}.content.{thought.position}" for index, thought, _ in broken)
            edits = [replace(edit, rejected=False, message=f"{edit.message} Thinking is dropped.") for edit in edits]
        else:
            edits = [_refused(edit) for edit in edits]
        return Verdict(violations + _merge(edits, self._cache_losses(request, prefix)), prefix, dropped)

    def answered(self, reference: int, request: ApiRequest, prefix: Prefix, reply: list[Json] | None = None) -> None:
        """Notes that `request` got a reply. Without its content, later requests reveal its thinking."""
        origin = _Origin(reference, prefix.end, prefix.effort, prefix.cached_parts > 0, request.model.id)
        for key in _conversation_keys(prefix.turns, prefix.end, searching=False):
            self._index[key] = origin
        self._bind(prefix.thoughts(reply or []), reference, prefix.end, enforced=request.model.binds_thinking)

    def _origin(self, prefix: Prefix, reply_index: int) -> _Origin | None:
        keys = _conversation_keys(prefix.turns[:reply_index], prefix.turns[reply_index].start, searching=True)
        return next(filter(None, map(self._index.get, keys)), None)

    def _bind(self, thoughts: list[Thought], reference: int | None, start: Position, *, enforced: bool = True) -> None:
        for thought, position in _with_positions(thoughts, start):
            self._index[thought.signature] = _Binding(reference, position, thought.form, enforced)

    def _broken_thoughts(self, prefix: Prefix) -> Iterator[tuple[int, Thought, _Binding]]:
        for index, turn in enumerate(prefix.turns):
            for thought, position in _with_positions(turn.thoughts, turn.start):
                if (binding := self._index.get(thought.signature)) is None:
                    origin = self._origin(prefix, index)
                    self.unseen_origins += origin is None
                    self._bind(
                        turn.thoughts, origin.reference if origin else None, origin.end if origin else turn.start
                    )
                    binding = self._index.get(thought.signature)
                if binding.enforced and not (thought.form == binding.form and _holds(binding, position, prefix)):
                    yield index, thought, binding

    def _explain(self, prefix: Prefix, index: int, thought: Thought, binding: _Binding) -> list[Violation]:
        path = f"messages.{index}.content.{thought.position}"
        if binding.reference is not None and (edits := list(find_edits(self._load(binding.reference), prefix, index))):
            return edits
        start = prefix.turns[index].start
        if start.head != binding.position.head:
            return [Violation("system-rebuild", "The system prompt or the tools changed.", path)]
        if start.history != binding.position.history:
            return [Violation("history-edit", "An earlier message was changed.", path)]
        if thought.form != binding.form:
            return [Violation("thinking-replay", "The block was changed, or moved within its message.", path)]
        return [Violation("history-edit", "Thinking was removed from the middle of the history, or put back.", path)]

    def _cache_losses(self, request: ApiRequest, prefix: Prefix) -> list[Violation]:
        replies = [index for index, turn in enumerate(prefix.turns) if turn.message["role"] == "assistant"]
        origin = self._origin(prefix, replies[-1]) if replies and request.endpoint is Endpoint.MESSAGES else None
        if origin is None or not origin.cached or origin.model != request.model.id:
            return []
        start = prefix.turns[replies[-1]].start
        if (origin.end.head, origin.end.history, origin.effort) == (start.head, start.history, prefix.effort):
            return []
        earlier = self._load(origin.reference)
        edits = list(find_edits(earlier, prefix, replies[-1]))
        if earlier.effort != prefix.effort:
            edits.append(effort_edit(earlier, prefix))
        return [replace(edit, rejected=False) for edit in edits if edit.lost_tokens]


def _with_positions(thoughts: list[Thought], position: Position) -> Iterator[tuple[Thought, Position]]:
    for thought in thoughts:
        yield thought, position
        position = Position(position.head, position.history, thought.signature, position.thought_count + 1)


def _holds(binding: _Binding, now: Position, prefix: Prefix) -> bool:
    """Earlier thinking may be gone from the oldest block on, but what remains must be an unbroken run."""
    then = binding.position
    unbroken = now.thought_count == 0 or (
        now.last_thought == then.last_thought and now.thought_count <= then.thought_count
    )
    return unbroken and now.head == then.head and (now.history == then.history or prefix.compacted)


def _refused(edit: Violation) -> Violation:
    error = errors.MODIFIED_THINKING if edit.rule == "thinking-replay" else errors.BOUND_THINKING
    return replace(edit, message=f"{edit.message} {error}")


def _merge(edits: list[Violation], losses: list[Violation]) -> list[Violation]:
    """One violation a rule. The cache is lost once, so only the largest loss is counted."""
    largest = max(losses, key=lambda loss: loss.lost_tokens, default=None)
    by_rule = {violation.rule: violation for violation in (*losses, *edits)}
    return [
        replace(violation, lost_tokens=largest.lost_tokens if largest and rule == largest.rule else 0)
        for rule, violation in by_rule.items()
    ]


def _conversation_keys(turns: list[Turn], end: Position, *, searching: bool) -> Iterator[bytes]:
    """Ways to recognise the request made of `turns` inside a later one, the surest first.

    Bodies carry no conversation ID, and the edits being looked for change any one part of them.
    """
    yield digest("whole", end.head + end.history + end.last_thought)
    yield digest("messages", end.history)
    last_user = next((turn for turn in reversed(turns) if turn.message["role"] == "user"), None)
    last_reply = next((turn for turn in reversed(turns) if turn.message["role"] == "assistant"), None)
    if last_user is None:
        return
    if last_reply:
        yield digest(f"exchange {last_reply.text} {last_user.text}")
        if last_reply.thoughts:
            yield digest("thinking", last_reply.thoughts[-1].signature)
        if calls := [block["id"] for block in last_reply.message["content"] if block["type"] == "tool_use"]:
            yield digest(f"calls {calls}")
    # A question alone is weak evidence, so it is tried only when no earlier reply is left to go by.
    if not (searching and last_reply):
        yield digest(f"question {last_user.text}")
    if not last_reply and (opening := text_of(turns[0].message["content"]).partition("\n")[0]):
        yield digest(f"opening {opening}", end.head)
