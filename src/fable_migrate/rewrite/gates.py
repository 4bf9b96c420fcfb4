"""Writes the test that makes an edit apply to the target alone."""

from __future__ import annotations

import ast
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.lifetime import unit_of
from fable_migrate.analysis.mutations import mutation_of
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import module_of, scope_of
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.api.models import Can
from fable_migrate.rewrite.code import Refusal, can_repeat, is_pure, quoted, ref, tight

if TYPE_CHECKING:
    from fable_migrate.rewrite.plan import Plan


def is_visible(tracer: Tracer, node: ast.expr, at: ast.AST) -> bool:
    """Whether the expression can be written again at another place and mean the same."""
    if tree.statement_of(node) is tree.statement_of(at) and scope_of(node) is scope_of(at):
        return True
    if module_of(node) is not module_of(at) or not can_repeat(node):
        return False
    for name in (inner for inner in ast.walk(node) if isinstance(inner, ast.Name)):
        owner = scope_of(name).owner(name.id)
        if name.id == "self" and owner:
            functions = tree.function_of(name), tree.function_of(at)
            if all(functions) and len({tree.parent(f) for f in functions if f}) == 1 and scope_of(at).owner("self"):
                continue
        if owner and tree.contains(node, owner.node):
            continue
        if scope_of(at).owner(name.id) is not owner:
            return False
        if owner and owner.node is (tree.function_of(at) or module_of(at).source.tree):
            first, last = sorted([tree.start(name), tree.start(at)])
            if any(first < tree.start(binding) < last for binding in tracer.reaching.all_bindings(owner, name.id)):
                return False
    return not _is_changed_between(node, at)


def _is_changed_between(node: ast.expr, at: ast.AST) -> bool:
    """Whether an attribute that the expression reads is set, or a container that it tests is changed, on the way."""
    unit, (first, last) = unit_of(at), sorted([tree.end(node), tree.start(at)])
    is_test = getattr(tree.parent(node), "test", None) is node
    kinds = ast.Name | ast.Attribute if is_test else ast.Attribute
    for read in ast.walk(node) if unit_of(node) is unit else ():
        if not isinstance(read, kinds):
            continue
        for use in module_of(node).named(getattr(read, "id", None) or getattr(read, "attr", "")):
            if first < tree.start(use) < last and isinstance(use, ast.expr) and unit_of(use) is unit:
                is_set = isinstance(use, ast.Attribute) and isinstance(use.ctx, ast.Store)
                is_changed = tree.dotted(use) == tree.dotted(read) and (is_set or (is_test and mutation_of(use, None)))
                if is_changed and not tree.in_opposite_branches(use, at):
                    return True
    return False


def spread_of(request: Request) -> ast.expr | None:
    """The expression for the dict that the request's arguments come in, where it is sent."""
    if not request.body_is_call:
        return request.body
    spreads = [keyword.value for keyword in getattr(request.body, "keywords", ()) if keyword.arg is None]
    return spreads[-1] if spreads else None


class Gates:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._names: dict[ast.expr, str] = {}

    def test(self, request: Request, at: ast.AST, others: Sequence[Request] = (), *, on_target: bool = True) -> str:
        """`others` are the other requests that run the code at `at`."""
        spell = self._model_at(request, at, others)
        if spell is None:
            raise Refusal("it also serves other models, and the model is not known at this place", at)
        words = dict.fromkeys(word for sender in (request, *others) for word in sender.models.telling_words)
        if on_target:
            return " or ".join(f"{quoted(word)} in {spell()}" for word in words)
        return " and ".join(f"{quoted(word)} not in {spell()}" for word in words)

    def if_needed(self, request: Request, at: ast.AST, needs: Can) -> str:
        is_in_wrapper = request.frame and tree.function_of(at) is tree.function_of(request.call)
        twins = self._plan.survey.sent_by(request.call) if is_in_wrapper else []
        is_gated = any(not twin.models.may_be_target or twin.models.needs_gate(needs) for twin in (request, *twins))
        return self.test(request, at, twins) if is_gated else ""

    def is_possible(self, request: Request, at: ast.AST, others: Sequence[Request]) -> bool:
        return self._model_at(request, at, others) is not None

    def _model_at(self, request: Request, at: ast.AST, others: Sequence[Request]) -> Callable[[], str] | None:
        """How to write the model at `at`. Writing it may add a variable or an import."""
        models = list(dict.fromkeys(entry.value for sender in (request, *others) for entry in sender.written("model")))
        model = models[0] if len(models) == 1 and not isinstance(models[0], ast.Constant) else None
        if model and is_visible(request.tracer, model, at):
            statement = tree.statement_of(at)
            is_beside = tree.statement_of(model) is statement and scope_of(model) is scope_of(statement)
            is_long = isinstance(model, ast.IfExp | ast.Call) and isinstance(statement, ast.Assign | ast.Return)
            if is_pure(model) and not (is_long and is_beside):
                return lambda: tight(model)
            if is_beside:
                return lambda: self._named(model)
        chosen = _local_value(request.tracer, model)
        if chosen and is_pure(chosen) and is_visible(request.tracer, chosen, at):
            return lambda: tight(chosen)
        if isinstance(model, ast.Name) and (source := _import_source(request, model, at)) is not None:
            return lambda: self._imported(source, model.id, at)
        spread, function = spread_of(request), tree.function_of(at)
        is_local = isinstance(spread, ast.Name) and tree.function_of(spread) is function
        if spread and (is_local or (spread is at and tree.is_plain(spread))):
            here = (tree.statement_of(node) for node in models if tree.function_of(node) is function)
            is_set = tree.contains(at, spread) or all(tree.end(statement) <= tree.start(at) for statement in here)
            in_spread = all(spread in entry.through for entry in request.written("model"))
            if is_set and in_spread and is_visible(request.tracer, spread, at):
                return lambda: f"{ref(spread)}[{quoted(str(request.written('model')[0].key))}]"
        return None

    def _named(self, model: ast.expr) -> str:
        """A call that picks the model must run once, so its result gets a name."""
        if model not in self._names:
            draft = self._plan.draft(model)
            name = self._names[model] = draft.fresh_name(model, "chosen_model")
            draft.before(tree.statement_of(model), f"{name} = {ref(model)}")
            draft.replace(model, name, sets_argument=True)
        return self._names[model]

    def _imported(self, source: str, name: str, at: ast.AST) -> str:
        self._plan.draft(at).imports[source, name] = None
        return name


def _local_value(tracer: Tracer, model: ast.expr | None) -> ast.expr | None:
    """What a local variable is given, where it has one assignment."""
    bindings = tracer.reaching.bindings(model) if isinstance(model, ast.Name) else []
    return tree.assigned_value(bindings[0]) if len(bindings) == 1 and tree.function_of(bindings[0]) else None


def _import_source(request: Request, model: ast.Name, at: ast.AST) -> str | None:
    """How the file of `at` already imports from the module whose constant the model is."""
    home, here = module_of(model), module_of(at)
    if scope_of(model).owner(model.id) is not home.scope or len(home.globals(model.id)) != 1:
        return None
    codebase = request.tracer.codebase
    for statement in here.source.tree.body:
        if isinstance(statement, ast.ImportFrom) and statement.module:
            stem = codebase.locate(statement.module, statement.level, here)
            is_free = not scope_of(at).owner(model.id) or model.id in [alias.name for alias in statement.names]
            if stem and is_free and codebase.at(stem) is home:
                return "." * statement.level + statement.module
    return None
