"""Adds messages to one request, stores them with its reply, and checks the reply.

New messages are sent after the history and enter it only together with the reply. Stored any earlier, a
retry would double them, and a failure would leave one between two user turns.
"""

from __future__ import annotations

import ast
from dataclasses import dataclass
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation, Store
from fable_migrate.analysis.headers import betas_sent
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import scope_of
from fable_migrate.analysis.tracing.containers import Growth, growth_adding, growth_at
from fable_migrate.analysis.tracing.values import Entry
from fable_migrate.analysis.tree import parent
from fable_migrate.analysis.variation import Variation
from fable_migrate.api.models import Can
from fable_migrate.rewrite.betas import add_betas
from fable_migrate.rewrite.code import Refusal, all_of, branch, can_repeat, is_pure, ref, tight
from fable_migrate.rewrite.gates import is_visible, spread_of
from fable_migrate.rewrite.keeping import Keeping
from fable_migrate.rewrite.readers import adapt_readers

if TYPE_CHECKING:
    from fable_migrate.rewrite.plan import Plan

HISTORY = "\3"
"""In the code for an update, stands for the messages sent so far."""
REPLY = "\4"
_WHY = "# Appended and kept: editing earlier input would invalidate thinking."
_TYPES_SYSTEM_ROLE = (0, 105)


@dataclass(frozen=True)
class Addition:
    name: str
    """What a variable for it is called. Additions are sent in the order of `_ORDER`."""
    code: str
    is_list: bool = False
    needs: Can = Can.SYSTEM_MESSAGE
    when: str = ""
    uses: tuple[ast.expr, ...] = ()
    """The user's expressions in `code` and `when`."""
    prelude: str = ""
    is_system: bool = True


class _Part(NamedTuple):
    code: str
    """For a list of messages."""
    test: str


_ORDER = ("extra", "effort_update", "tool_update", "update", "reminder", "instruction")


class Turn:
    def __init__(self, plan: Plan, request: Request) -> None:
        self._plan = plan
        self._request = request
        self.senders = {request: None}
        self.additions: list[Addition] = []
        self.checks: list[str] = []
        self.betas: dict[str, Can] = {}
        self.sent_as: ast.expr | None = None
        """Replaces the `messages` argument, when a part of it becomes an addition."""
        self._conversations = plan.survey.conversations_of(request)
        self._stores = [(c, store) for c in self._conversations for store in c.stores_of(request)]

    def settle(self) -> None:
        after_reply = list(self.checks)
        if self.additions:
            after_reply += self._send()
        if after_reply:
            self._follow_reply("\n".join(after_reply))
        if missing := sorted(self.betas.keys() - betas_sent(self._request)):
            needs = Can(sum({self.betas[beta].value for beta in missing}))
            for sender in self.senders:
                add_betas(self._plan, sender, missing, needs)

    def reads_later(self, arguments: ast.expr) -> bool:
        """Whether code after the reply may need the dict of arguments as the user made it."""
        return bool(self.additions and self._conversations) or any(ref(arguments) in check for check in self.checks)

    def keep_sent(self, message: ast.expr, *, is_system: bool) -> None:
        """Stores a message that was sent after the history: again as it is written, or from the list that was sent."""
        tracer, sent = self._request.tracer, self._request.given("messages")[0].value
        for conversation, store in self._stores:
            history = _appended_to(store)
            if is_system:
                adapt_readers(self._plan, conversation, has_extra_keys=True)
            holder = parent(message)
            copy = (
                getattr(getattr(holder, "func", None), "value", None)
                or tree.assigned_target(tree.whole_list(message))
                or sent
            )
            if (
                isinstance(copy, ast.Name)
                and is_visible(tracer, copy, store.turn)
                and not tree.same_code(copy, history)
                and conversation.starts_with_history(copy)
            ):
                code = f"{ref(history)}.extend({ref(copy)}[len({ref(history)}) :])"
            elif (
                is_pure(message)
                and is_visible(tracer, message, store.turn)
                and tree.guards(message) == tree.guards(store.turn)
            ):
                code = f"{ref(history)}.append({ref(message)})"
            else:
                raise Refusal("what is sent is not in view where the reply is stored", store.turn)
            self._plan.draft(history).before(tree.statement_of(store.turn), f"{_WHY}\n{code}")

    def keep_last_as_sent(self) -> None:
        sent = self._request.given("messages")[0].value
        for conversation, store in self._stores:
            history = _appended_to(store)
            loops = (n for n in map(parent, conversation.aliases) if isinstance(n, ast.For | ast.comprehension))
            is_shown = any(parent(loop) not in conversation.lists for loop in loops)
            if is_shown or not isinstance(sent, ast.Name) or not is_visible(self._request.tracer, sent, store.turn):
                raise Refusal("it is a changed copy of a turn that is already stored")
            code = f"{_WHY}\n{ref(history)}[-1] = {ref(sent)}[-1]"
            self._plan.draft(history).before(tree.statement_of(store.turn), code)

    def _send(self) -> list[str]:
        """Returns the statements that must follow the reply."""
        request = self._request
        entries = request.given("messages")
        if not entries or not any(map(request.is_unconditional, entries)):
            raise Refusal("its `messages` are not in view", request.site)
        entry = entries[-1]
        additions = sorted(dict.fromkeys(self.additions), key=lambda addition: _ORDER.index(addition.name))
        in_place = len(entries) == 1 and self._fits_in_place(entry, additions)
        place: ast.expr = entry.value if in_place else request.body
        if not in_place and (len(self.senders) > 1 or self.sent_as or any(addition.prelude for addition in additions)):
            raise Refusal("its arguments are put together well before the request", entry.value)
        if not all(is_visible(request.tracer, used, place) for addition in additions for used in addition.uses):
            raise Refusal("the request is put together in more than one function", place)
        sent = self.sent_as or entry.value
        history = self._history(sent) if in_place else self._plan.arguments(request).read(entry)
        codes = [self._as_list(addition, place, history) for addition in additions]
        is_literal = len(codes) == 1 and not codes[0].test and not additions[0].is_list
        if self._stores:
            self._check_safe_to_store(additions)
        if self._stores or (not is_literal and _can_precede(place)) or any(a.prelude for a in additions):
            name = self._plan.draft(place).fresh_name(place, additions[0].name if len(codes) == 1 else "update")
            self._precede(place, name, additions, codes)
            items = f"*{name}"
        else:
            name, items = (
                "",
                self._typed(place, additions[0].code)
                if is_literal
                else ", ".join(f"*({c.code} if {c.test} else [])" if c.test else f"*{c.code}" for c in codes),
            )
        if not in_place:
            self._plan.arguments(request).override(entry, f"[*{history}, {items}]")
        elif isinstance(sent, ast.List) and sent is entry.value:
            self._plan.draft(sent).add_item(sent, items)
        else:
            self._plan.draft(sent).replace(entry.value, f"[*{tight(sent)}, {items}]", sets_argument=True)
        kept = (Keeping(self._plan, c, store, place, sent, history).store(name) for c, store in self._stores)
        return list(dict.fromkeys(filter(None, kept)))

    def _fits_in_place(self, entry: Entry, additions: list[Addition]) -> bool:
        request = self._request
        senders = self._plan.survey.senders(entry.value)
        if any(sender.call is not request.call and sender.site is not request.site for sender in senders):
            return False
        if self._plan.survey.is_sent_elsewhere(entry):
            return False
        is_with_call = tree.function_of(entry.value) is tree.function_of(request.site)
        # A loop that only retries the call may stand between the two; one that adds to the history may not.
        between = [loop for loop in tree.loops_around(request.site) if not tree.contains(loop, entry.value)]
        grows = any(tree.contains(loop, g.node) for loop in between for c in self._conversations for g in c.growths)
        if self._stores and (grows or not is_with_call):
            return False
        reads_arguments = any(spread_of(request) in addition.uses for addition in additions)
        if reads_arguments and entry.holder is not request.call:
            return False
        if entry.holder is not request.site and any(map(growth_at, self._reads_of_messages(entry))):
            return False
        return all(is_visible(request.tracer, used, entry.value) for addition in additions for used in addition.uses)

    def _reads_of_messages(self, entry: Entry) -> list[ast.expr]:
        """Uses of the list after the dict of arguments took it, when they could still add to it."""
        lists = [value.node for value in self._request.tracer.values(entry.value, entry.frame)]
        aliases = self._request.tracer.flow.all_aliases(lists)
        same_function = (alias for alias in aliases if tree.function_of(alias) is tree.function_of(entry.value))
        return [
            alias
            for alias in same_function
            if tree.end(entry.value) < tree.start(alias) < tree.start(self._request.site)
        ]

    def _history(self, sent: ast.expr) -> str:
        if not any(HISTORY in addition.code for addition in self.additions):
            return ref(sent)
        lists = [node for node in ast.walk(sent) if any(node in c.alias_set for c in self._conversations)]
        plain = next((node for node in lists if tree.is_plain(node)), None)
        adding = (
            chain[0]
            for c in self._conversations
            for g in c.growths
            for chain in c.lifetime.chains(g.node)
            if _is_stored_to(c, g)
        )
        if plain is None and isinstance(sent, ast.Call) and can_repeat(sent) and sent not in adding:
            return ref(sent)
        if plain is None and not isinstance(sent, ast.List):
            raise Refusal("the history is computed anew for each request", sent)
        return ref(plain) if plain else "[]"

    def _as_list(self, addition: Addition, place: ast.expr, history: str) -> _Part:
        code = addition.code.replace(HISTORY, history)
        test = all_of(self._plan.gates.if_needed(self._request, place, addition.needs), addition.when)
        return _Part(code if addition.is_list else f"[{code}]", test)

    def _typed(self, place: ast.expr, code: str) -> str:
        draft = self._plan.draft(place)
        if (
            '"system"' in code
            and draft.style.is_annotated
            and self._plan.arguments(self._request).sdk_is_before(_TYPES_SYSTEM_ROLE)
        ):
            draft.imports.update(dict.fromkeys([("typing", "Any"), ("typing", "cast")]))
            return f"cast(Any, {code})"
        return code

    def _precede(self, place: ast.expr, name: str, additions: list[Addition], codes: list[_Part]) -> None:
        if not _can_precede(place):
            raise Refusal("the request is part of a larger expression", place)
        draft, annotation = self._plan.draft(place), ""
        if draft.style.is_annotated and (codes[0].test or not additions[0].is_list):
            draft.imports["typing", "Any"] = None
            annotation = ": list[Any]"
        lines = [_WHY] if self._stores else []
        lines += [addition.prelude for addition in additions if addition.prelude]
        lines.append(f"{name}{annotation} = {'[]' if codes[0].test else codes[0].code}")
        for test, parts in groupby(codes[0 if codes[0].test else 1 :], key=lambda part: part.test):
            lines += [f"if {test}:"] if test else []
            lines += [f"{'    ' if test else ''}{name}{_joining(part.code)}" for part in parts]
        draft.before(tree.statement_of(place), "\n".join(lines))

    def _check_safe_to_store(self, additions: list[Addition]) -> None:
        request = self._request
        if not any(addition.is_system for addition in additions):
            return
        for conversation in self._conversations:
            models = request.written("model") if request.models.is_mixed else []
            for switch in (node for entry in models for node in Variation(conversation).certain_causes(entry.value)):
                raise Refusal("the model can change to one that refuses system messages", switch)
            adapt_readers(
                self._plan, conversation, has_extra_keys=any(a.name in ("effort_update", "reminder") for a in additions)
            )

    def _follow_reply(self, code: str) -> None:
        arrivals = reply_arrivals(self._request)
        if not arrivals:
            raise Refusal("its reply is not received in the same function", self._request.site)
        for value in arrivals:
            draft, statement = self._plan.draft(value), tree.statement_of(value)
            if isinstance(statement, ast.Return):
                name = draft.fresh_name(value, "response")
                draft.restate(statement, f"{name} = {branch(value)}\n{code.replace(REPLY, name)}\nreturn {name}")
            else:
                draft.after(statement, code.replace(REPLY, ref(tree.assigned_target(value) or value)))


def reply_arrivals(request: Request) -> list[ast.expr]:
    """The values that first assign or return the whole reply, in the function that asks for it."""
    function, site = tree.function_of(request.site), request.site
    found: list[ast.expr] = []
    if request.may_return_events:
        return found
    for node in request.reply.wholes:
        target = tree.assigned_target(node)
        is_kept = isinstance(parent(node), ast.Return) or (target is not None and tree.is_plain(target))
        is_first = any(inner is site or inner in request.reply.origins for inner in ast.walk(node))
        if (
            is_kept
            and is_first
            and tree.function_of(node) is function
            and not isinstance(node, ast.Name | ast.Attribute)
        ):
            found.append(node)
    return found


def _is_stored_to(conversation: Conversation, growth: Growth) -> bool:
    lists = {value.node for value in conversation.tracer.values(growth.target)}
    return any(not lists.isdisjoint(store.lists) for store in conversation.stores if not store.is_conversion)


def _appended_to(store: Store) -> ast.expr:
    growth = growth_adding(store.turn)
    if growth is None:
        raise Refusal("the reply is stored together with other turns", store.turn)
    return growth.target


def _joining(code: str) -> str:
    return f".append({code[1:-1]})" if code[0] == "[" else f" += {code}"


def _can_precede(place: ast.expr) -> bool:
    """Whether a statement put before this one runs once for each request, and sees the same names."""
    statement = tree.statement_of(place)
    scope = scope_of(place)
    while isinstance(scope.node, ast.Lambda) and not scope.bindings and scope.outer:
        scope = scope.outer
    return scope is scope_of(statement) and not isinstance(statement, ast.While | ast.ClassDef | tree.Def)
