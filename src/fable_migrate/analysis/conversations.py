"""Finds the histories into which a reply's thinking is stored and from which it is sent again."""

from __future__ import annotations

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from fable_migrate.analysis import tree
from fable_migrate.analysis.endings import roles
from fable_migrate.analysis.lifetime import Lifetime, unit_of
from fable_migrate.analysis.lineage import copying_loop, flattened, lineage
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import module_of
from fable_migrate.analysis.storage import is_saved, loaded_lists
from fable_migrate.analysis.streams import streamed_blocks
from fable_migrate.analysis.thinking import assistant_turns
from fable_migrate.analysis.tracing.containers import Growth, copied_from, growth_adding, growth_at
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Built, Value
from fable_migrate.analysis.tree import parent


@dataclass(frozen=True)
class Store:
    """The place where a reply, thinking included, enters a list."""

    request: Request
    turn: ast.expr
    """The assistant message, as it is written at that place."""
    lists: tuple[ast.AST, ...]
    is_conversion: bool = False
    """The turn is kept in another form, and this only converts it for a request."""


@dataclass(eq=False)
class Conversation:
    tracer: Tracer
    requests: list[Request] = field(default_factory=list)
    """Those that send the history or add their reply to it, on any model."""
    stores: list[Store] = field(default_factory=list)
    lists: dict[ast.AST, list[ast.AST]] = field(default_factory=dict)
    """Each list that holds the history or a view of it, with the lists that it is made from."""

    @property
    def moving(self) -> list[Request]:
        return [request for request in self.requests if request.models.may_be_target]

    @cached_property
    def aliases(self) -> list[ast.expr]:
        """Every expression that can be one of the lists."""
        found = self.tracer.flow.all_aliases(self.lists)
        texts = set(self.tracer.flow.all_aliases(alias for alias in found if tree.called_name(alias) == "str"))
        return [alias for alias in found if alias not in texts]

    @cached_property
    def alias_set(self) -> frozenset[ast.AST]:
        return frozenset(self.aliases)

    @cached_property
    def growths(self) -> list[Growth]:
        return list(filter(None, map(growth_at, self.aliases)))

    @cached_property
    def lifetime(self) -> Lifetime:
        added = {value.node for growth in self.growths if growth.many for value in self.tracer.values(growth.added)}
        begun = [node for node in self.lists if self._is_beginning(node)]
        homes = [node for node in begun if node not in added and not self._holds_reply(node)]
        wholes = ([v.node for v in self.tracer.values(w)] if (w := copied_from(n)) else [n] for n in self.groups)
        homes = [node for whole in wholes for node in whole] or homes
        # A history that is only ever made around its own replies has no beginning in view.
        if not homes and not any(map(self._is_sent_back, self.stores)):
            homes = begun or [min(self.lists, key=tree.start)]
        return Lifetime(self.tracer, homes, [request.site for request in self.requests])

    def _is_sent_back(self, store: Store) -> bool:
        origins = [node for entry in store.request.given("messages") for node in self.origins(entry.value)]
        return parent(store.turn) in origins

    def _is_beginning(self, node: ast.AST) -> bool:
        """Whether a list starts out without the turns of another."""
        if isinstance(node, ast.List) and not any(isinstance(element, ast.Starred) for element in node.elts):
            return not any(copying_loop(self.tracer, growth) for growth in self.tracer.containers.growths(node))
        is_derived = isinstance(node, ast.BinOp | ast.List | ast.ListComp) or copied_from(node)
        return not self.lists[node] or not (is_derived or isinstance(parent(node), ast.AugAssign))

    def _holds_reply(self, node: ast.AST) -> bool:
        return any(parent(store.turn) is node for store in self.stores)

    @cached_property
    def stored_in(self) -> frozenset[ast.AST]:
        """The lists that replies enter."""
        return frozenset(node for store in self.stores for node in store.lists)

    @cached_property
    def builders(self) -> frozenset[ast.AST | None]:
        """The lists, and the loops that copy turns into one of them."""
        return frozenset({*self.lists, *(copying_loop(self.tracer, growth) for growth in self.growths)})

    def origins(self, part: ast.expr) -> list[ast.AST]:
        """The lists that an expression can be, and those that they are made from."""
        found = [value.node for value in self.tracer.values(part.value if isinstance(part, ast.Starred) else part)]
        for node in found:
            found += (source for source in self.lists.get(node, ()) if source not in found)
        return found

    @cached_property
    def side_lists(self) -> set[ast.AST]:
        """The lists that are made only for requests which stay on another model, such as for a title."""
        sent = (entry.value for request in self.moving for entry in request.written("messages"))
        return self.lists.keys() - {node for messages in sent for node in self.origins(messages)}

    def carries_replies(self, part: ast.expr) -> bool:
        return not self.stored_in.isdisjoint(self.origins(part))

    def starts_with_history(self, copy: ast.expr) -> bool:
        """Whether a list for one request has each stored turn at its own position."""
        for node in (node for node in self.origins(copy) if self.lists.get(node) and node not in self.stored_in):
            parts = tree.parts_of_list(node)
            if (parts and not self.carries_replies(parts[0])) or any(g.ifs for g in getattr(node, "generators", ())):
                return False
        return True

    @cached_property
    def groups(self) -> list[ast.AST]:
        """Where the history is a list of exchanges that are joined for each request: that list, or a slice of it."""
        loops = (loop for growth in self.growths if growth.many for loop in tree.loops_around(growth.node)[:1])
        joined = filter(None, map(flattened, (*self.lists, *loops)))
        return [value.node for groups in joined for value in self.tracer.values(groups)]

    def stores_of(self, request: Request) -> list[Store]:
        return [store for store in self.stores if store.request is request]

    @cached_property
    def tool_results(self) -> list[ast.AST]:
        """The growths and displays that add tool results."""
        added = [(growth.node, growth.added) for growth in self.growths]
        displays = (node for node in self.lists if isinstance(node, ast.List))
        added += [(node, turn) for node in displays for turn in node.elts if not isinstance(turn, ast.Starred)]
        return [place for place, node in added if self._holds(self.tracer.values(node), "tool_result", 3)]

    def _holds(self, values: Iterable[Value], kind: str, depth: int) -> bool:
        containers = self.tracer.containers
        for value in (value for value in values if isinstance(value, Built)):
            if kind in containers.texts(value, "type"):
                return True
            contents = [
                v for entry in containers.field(value, "content") for v in self.tracer.values(entry.value, entry.frame)
            ]
            is_list = (not isinstance(value.node, ast.Dict) and value.node not in self.lists) or depth == 3
            if depth and self._holds(contents or (containers.elements(value) if is_list else ()), kind, depth - 1):
                return True
        return False

    @property
    def drops_invalid_thinking(self) -> bool:
        """Whether every request asks the API to drop thinking that an edit has invalidated."""
        texts, tracer = self.tracer.containers.texts, self.tracer
        bindings = [request.nested("thinking", "block_binding") for request in self.moving]
        return all(
            any(
                "drop_block" in texts(v, "prefix_mismatch_behavior")
                for e in found
                for v in tracer.values(e.value, e.frame)
            )
            for found in bindings
        )


def find_conversations(tracer: Tracer, moving: list[Request], everyone: list[Request]) -> list[Conversation]:
    stores = [store for request in moving for store in _stores(tracer, request)]
    asked_beside = {s.turn for s in stores if tree.function_of(s.request.site) is tree.function_of(s.turn)}
    stores = [store for store in stores if store.turn not in asked_beside or _are_connected(store)]
    return _conversations(tracer, stores, everyone) if stores else []


def conversations_if_replayed(request: Request, turns: list[ast.expr], everyone: list[Request]) -> list[Conversation]:
    """Those that there would be, if these turns held the request's thinking."""
    return _conversations(request.tracer, list(_list_stores(request.tracer, request, turns)), everyone)


def _conversations(tracer: Tracer, stores: list[Store], everyone: list[Request]) -> list[Conversation]:
    stored_in = defaultdict(list)
    for store in stores:
        for node in store.lists:
            stored_in[node].append(store)
    by_list: dict[ast.AST, Conversation] = {}
    for request in everyone:
        by_slot: defaultdict[object, dict[ast.AST, list[ast.AST]]] = defaultdict(dict)
        for value in (v for entry in request.written("messages") for v in tracer.values(entry.value, entry.frame)):
            by_slot[_slot_of(value.node)] |= _carrying(lineage(tracer, value), stored_in)
        for lists in filter(None, by_slot.values()):
            _join(by_list, Conversation(tracer, [request], [s for n in lists for s in stored_in.get(n, [])], lists))
    found = list(dict.fromkeys(by_list.values()))
    for conversation in found:
        senders = list(conversation.requests)
        producers = [store.request for store in conversation.stores]
        in_order = sorted({*senders, *producers}, key=lambda r: (module_of(r.site).path, tree.start(r.site)))
        conversation.requests = in_order
        conversation.stores = list(dict.fromkeys(conversation.stores))
    return [c for c in found if c.moving and any(c.lifetime.follows_a_request(r.site) for r in c.moving)]


def _slot_of(made: ast.AST) -> object:
    """An object's first history and the one that a reset gives it have one lifetime."""
    target, method = tree.assigned_target(made), tree.function_of(made)
    return (parent(method), tree.dotted(target)) if method and isinstance(target, ast.Attribute) else made


def _are_connected(store: Store) -> bool:
    """Two loops that share a converter seem to store each other's replies, though neither calls the other."""
    site, turn, chains = store.request.site, store.turn, Lifetime(store.request.tracer, [], []).chains
    ways = ((site, turn), (turn, site))
    return any(unit_of(chain[0]) is unit_of(end) for start, end in ways for chain in chains(start))


def _join(by_list: dict[ast.AST, Conversation], new: Conversation) -> None:
    shared = [node for node in new.lists if node in by_list and not _is_constant(new, node)]
    others = list(dict.fromkeys(by_list[node] for node in shared))
    kept = others[0] if others else new
    for merged in [*others[1:], new] if others else []:
        kept.requests += merged.requests
        kept.stores += merged.stores
        kept.lists |= merged.lists
        by_list.update(dict.fromkeys(merged.lists, kept))
    by_list.update(dict.fromkeys(new.lists, kept))


def _is_constant(conversation: Conversation, node: ast.AST) -> bool:
    """Examples that several histories start from do not make them one."""
    is_seed = isinstance(node, ast.List) and not conversation.lists[node] and tree.function_of(node) is None
    return is_seed and not any(node in store.lists for store in conversation.stores)


def _stores(tracer: Tracer, request: Request) -> list[Store]:
    turns = [*assistant_turns(tracer, request.reply), *(t for _, made in streamed_blocks(request) for t in made)]
    found = list(_list_stores(tracer, request, turns))
    if not found and is_saved(request, turns):
        return [
            Store(request, node, (node,), is_conversion=True)
            for node in dict.fromkeys(loaded_lists(request))
            if isinstance(node, ast.expr)
        ]
    return found


def _list_stores(tracer: Tracer, request: Request, turns: list[ast.expr]) -> Iterator[Store]:
    for turn in tracer.flow.all_aliases(turns):
        holder = parent(turn)
        # One function may make the turns of every role.
        if _is_taken_from_a_list(tracer, turn) or (isinstance(turn, ast.Call) and roles(tracer, turn) == {"user"}):
            continue
        if isinstance(holder, ast.List | ast.Tuple) or (isinstance(holder, ast.ListComp) and holder.elt is turn):
            adding = _growth_by(holder)
            is_conversion = isinstance(holder, ast.ListComp) or bool(adding and copying_loop(tracer, adding))
            kept_in = [value.node for value in tracer.values(adding.target)] if adding and is_conversion else []
            yield Store(request, turn, (holder, *kept_in), is_conversion)
        elif (growth := growth_adding(turn)) and not growth.many:
            lists = tuple(value.node for value in tracer.values(growth.target))
            yield Store(request, turn, lists, copying_loop(tracer, growth) is not None)


def _growth_by(added: ast.expr) -> Growth | None:
    step = parent(added)
    return growth_at(step.target) if isinstance(step, ast.AugAssign) else growth_adding(added)


def _is_taken_from_a_list(tracer: Tracer, node: ast.expr) -> bool:
    bindings = tracer.reaching.bindings(node) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) else []
    from_loop = any(not isinstance(b, ast.arg) and tree.assigned_value(b) is None for b in bindings)
    return from_loop or (isinstance(node, ast.Subscript) and not isinstance(tree.literal(node.slice), str))


def _carrying(
    lists: dict[ast.AST, list[ast.AST]], stored_in: dict[ast.AST, list[Store]]
) -> dict[ast.AST, list[ast.AST]]:
    """The lists that can hold a stored reply, and the empty or opening lists that those start as."""
    carrying = {node for node in lists if node in stored_in}
    while more := {node for node, sources in lists.items() if node not in carrying and carrying.intersection(sources)}:
        carrying |= more
    grown = [node for node in carrying if carrying.intersection(lists[node])]
    seeds = {s for node in grown for s in lists[node] if s in lists and (s is lists[node][0] or _is_opening(s, node))}
    # Turns that become dicts only on their way out live in whatever they are converted from.
    pending = [node for node in carrying if any(store.is_conversion for store in stored_in.get(node, ()))]
    for node in pending:
        pending += [source for source in lists.get(node, ()) if source not in pending]
    kept = carrying | seeds | (set(pending) & lists.keys())
    return {node: [source for source in sources if source in kept] for node, sources in lists.items() if node in kept}


def _is_opening(source: ast.AST, made: ast.AST) -> bool:
    """A list that is kept somewhere, and made before the loop or the call that grows it."""
    is_earlier = tree.function_of(source) is not tree.function_of(made) or bool(tree.loops_around(made))
    is_kept = tree.assigned_target(source) is not None or tree.called_name(parent(source)) in ("get", "setdefault")
    return is_kept and is_earlier and not tree.loops_around(source)
