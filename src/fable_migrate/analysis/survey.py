"""Everything that the rules ask about a project: its requests, model IDs and conversations."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation, find_conversations
from fable_migrate.analysis.models import Selection, trace_model
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.schemas import tools_of
from fable_migrate.analysis.scopes import module_of
from fable_migrate.analysis.selection import destination, reason_to_stay
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Entry, Opaque, Value
from fable_migrate.analysis.tree import parent
from fable_migrate.api import platforms
from fable_migrate.api.models import TARGETS, Can
from fable_migrate.options import Options

_OTHER_VENDOR = re.compile(r"gpt-|o\d\b|gemini|llama|mistral|deepseek|qwen|grok")
_FAMILY = re.compile("sonnet|haiku")
Holds = dict[object, tuple[str, str]]
"""IDs that must stay, by the node or config value that spells them: the reason, and the rule that reports it."""


class Survey:
    def __init__(self, tracer: Tracer, found: list[Request], options: Options, holds: Holds) -> None:
        self.tracer = tracer
        self.project = tracer.codebase.project
        self.options = options
        self.target = TARGETS[options.target]
        self._tools: dict[Request, list[Value]] = {}
        by_origin: dict[object, Selection] = {}
        self.all_requests = [request for request in map(replace, found) if self._trace(request, by_origin)]
        self.reached: defaultdict[Selection, list[Request]] = defaultdict(list)
        for request in self.all_requests:
            for selection in request.models.selections:
                self.reached[selection].append(request)
        self._decide({origin: found for origin, found in by_origin.items() if found in self.reached}, holds)
        self.requests = [r for r in self.all_requests if r.models.may_be_target]
        """The requests that will, or may, run on the target."""

    def _trace(self, request: Request, by_origin: dict[object, Selection]) -> bool:
        models = request.models = trace_model(self.tracer, request.written("model"), self.target, by_origin)
        has_bedrock_id = any(selection.id.on_bedrock for selection in models.selections)
        if has_bedrock_id and not request.clients and request.platforms == {platforms.API}:
            request.platforms = frozenset({platforms.BEDROCK})
        # A table of each provider's default model reaches every provider's call, though only one entry is for it.
        if request.route.name == "openai" and models.foreign:
            models.selections = [selection for selection in models.selections if selection.id.prefix]
        elif request.clients and not any(tree.keyword(client, "base_url") for client in request.clients):
            others = [name for name in models.foreign if _OTHER_VENDOR.match(str(name.value))]
            if models.selections:
                models.foreign = [name for name in models.foreign if name not in others]
            elif request.route.name == "sdk":
                # Anthropic serves no such model, so the trail missed the one that is really sent.
                models.untraced += [Opaque(name.node, reason="it leads to another vendor's model") for name in others]
        if platforms.FOUNDRY in request.platforms:
            # There, any other name is a deployment, which may serve any model.
            models.untraced, models.foreign = [*models.untraced, *models.foreign], []
        return bool(models.selections) or request.route.is_messages_body or self._may_be_claude(request)

    def _may_be_claude(self, request: Request) -> bool:
        """For a route that serves many vendors, an untraced model counts only in a file that mentions Claude."""
        return not request.models.foreign and module_of(request.call).path in self._claude_paths

    @cached_property
    def _claude_paths(self) -> frozenset[str]:
        return frozenset(self.tracer.codebase.claude_paths)

    def _decide(self, by_origin: dict[object, Selection], holds: Holds) -> None:
        moved: list[Selection] = []
        # Where only one of several IDs can move, the dearest model goes first.
        dearest = sorted(by_origin.items(), key=lambda item: -(p.input if (p := item[1].id.model.price) else 0))
        for origin, selection in dearest:
            selection.target = destination(selection.id.model, self.target, self.options.sources)
            if selection.changes:
                if origin in holds:
                    selection.held, selection.held_by = holds[origin]
                else:
                    selection.held = reason_to_stay(self.tracer, selection, self.reached[selection], moved)
                selection.target = None if selection.held else selection.target
                moved += [selection] if selection.target else []

    @cached_property
    def conversations(self) -> list[Conversation]:
        """The histories in which a request that moves replays thinking."""
        return find_conversations(self.tracer, self.requests, self.all_requests)

    @cached_property
    def _conversations_by_request(self) -> dict[Request, list[Conversation]]:
        found = defaultdict(list)
        for conversation in self.conversations:
            for request in conversation.requests:
                found[request].append(conversation)
        return found

    def conversations_of(self, request: Request) -> list[Conversation]:
        return self._conversations_by_request.get(request, [])

    @cached_property
    def _senders(self) -> dict[ast.AST, list[Request]]:
        found: dict[ast.AST, list[Request]] = defaultdict(list)
        for request in self.all_requests:
            for entry in self._all_entries(request):
                found[entry.value].append(request)
        return found

    def _all_entries(self, request: Request) -> Iterator[Entry]:
        yield from request.entries
        yield from (entry for key in request.route.spellings for entry in request.written(key))

    def senders(self, argument: ast.AST) -> list[Request]:
        """The requests that have this expression as the value of an argument."""
        return self._senders.get(argument, [])

    def sent_by(self, call: ast.Call) -> list[Request]:
        """A wrapper's call sends one request for each of its callers."""
        return [request for request in self.all_requests if request.call is call]

    def own_argument(self, request: Request) -> Entry:
        """An argument beside which a new one goes to this request alone."""
        entries = (entry for key in ("max_tokens", "model") for entry in request.written(key))
        own = (e for e in entries if request.is_unconditional(e) and set(self.senders(e.value)) == {request})
        return next(own, None) or request.written("messages")[-1]

    def is_for_target_only(self, origin: ast.AST, needs: Can = Can.NOTHING) -> bool:
        """Whether a value can be edited where it is written: it goes to the target, and does nothing else."""
        for alias in self.tracer.flow.aliases(origin):
            if senders := self.senders(alias):
                if any(s.route.name == "openai" and s.models.overrides for s in senders):
                    return False
                if any(not sender.models.moving or sender.models.needs_gate(needs) for sender in senders):
                    return False
            elif not self._merely_carries(alias):
                return False
        return True

    def _merely_carries(self, node: ast.expr) -> bool:
        above = parent(node)
        call = parent(above) if isinstance(above, ast.keyword) else above
        if not isinstance(call, ast.Call) or node is call.func:
            is_other_body = isinstance(above, ast.Dict) and tree.dict_item(above, "messages") is not None
            is_bounded = isinstance(getattr(above, "ops", [None])[-1], ast.Lt | ast.LtE | ast.Gt | ast.GtE)
            is_operand = isinstance(above, ast.BinOp | ast.Slice | ast.AugAssign)
            is_arithmetic = (is_operand or is_bounded) and not isinstance(node, ast.Dict | ast.List)
            is_by_model = isinstance(above, ast.Dict) and any(_FAMILY.search(tree.shape(k)) for k in above.keys if k)
            is_worded = isinstance(above, ast.FormattedValue) and not _is_only_shown(node)
            return not (is_other_body or is_arithmetic or is_by_model or is_worded)
        if any(keyword.arg in ("le", "lt", "max", "max_value") for keyword in call.keywords):
            return False
        is_declaration = call in self.tracer.flow.aliases(node) or tree.called_name(call) in _HARMLESS
        invocation = self.tracer.calls.invocation(call)
        paths = self.tracer.paths(invocation.func)
        is_own = self.tracer.calls.callees(invocation) or all(path.startswith("anthropic.types") for path in paths)
        return is_declaration or bool(is_own) or call in self._calls

    def tools_of(self, request: Request) -> list[Value]:
        if request not in self._tools:
            self._tools[request] = tools_of(request)
        return self._tools[request]

    def is_only_in_tools(self, schema: ast.AST) -> bool:
        """Whether a schema is used for nothing else, such as validation or another vendor's API."""
        uses = (parent(alias) for alias in self.tracer.flow.aliases(schema))
        keys = {tree.literal(key) for use in uses if isinstance(use, ast.Dict) for key in use.keys}
        return all(map(self._merely_carries, self.tracer.flow.aliases(schema))) and not keys & {"parameters", "schema"}

    def is_sent_elsewhere(self, entry: Entry) -> bool:
        """Whether the dict that holds an argument is also handed to another library, such as another vendor's."""
        own = {spread for sender in self.senders(entry.value) for other in sender.entries for spread in other.through}
        carriers = (None, "json", "extra_body", "model_kwargs", "model_settings", "settings")
        spreads = (a for a in self._holders(entry) if getattr(parent(a), "arg", "") in carriers and a not in own)
        return any(
            tree.called_name(parent(parent(a) or a)) not in ("dict", "debug", "info")
            and parent(parent(a) or a) not in self._calls
            for a in spreads
        )

    def is_read_back(self, entry: Entry) -> bool:
        """Whether other code looks the argument up in its dict, and would fail without it."""
        reads = filter(None, map(tree.read_from, self._holders(entry)))
        return any(key == entry.key and isinstance(reader, ast.Subscript) for reader, key in reads)

    def is_added_to(self, entry: Entry) -> bool:
        """`arguments["key"] += ...`."""
        items = (item for item in map(parent, self._holders(entry)) if isinstance(item, ast.Subscript))
        return any(tree.literal(item.slice) == entry.key and isinstance(parent(item), ast.AugAssign) for item in items)

    def _holders(self, entry: Entry) -> list[ast.expr]:
        values = self.tracer.values(entry.through[0], entry.frame) if entry.through else ()
        return self.tracer.flow.all_aliases(v.node for v in values if isinstance(v, Built) or v.node is entry.holder)

    @cached_property
    def _calls(self) -> frozenset[ast.AST]:
        return frozenset(call for request in self.all_requests for call in (request.call, *request.other_calls))


_HARMLESS = frozenset({"print", "debug", "info", "warning", "error", "isinstance", "len", "dict", "append", "update"})


def _is_only_shown(field: ast.expr) -> bool:
    """Whether an f-string goes to a log or an error, and not perhaps into a prompt."""
    statement = tree.statement_of(field)
    call = tree.called_name(getattr(statement, "value", None))
    return isinstance(statement, ast.Raise) or (call in _HARMLESS and call != "append")
