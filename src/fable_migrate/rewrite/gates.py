"""Writes the test that makes an edit apply to the target alone."""

from __future__ import annotations

import ast

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import module_of, scope_of
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.api.models import Can
from fable_migrate.rewrite.code import Refusal, can_repeat, quoted, ref, tight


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
    return True


def spread_of(request: Request) -> ast.expr | None:
    """The expression for the dict that the request's arguments come in, where it is sent."""
    if not request.body_is_call:
        return request.body
    spreads = [keyword.value for keyword in getattr(request.body, "keywords", ()) if keyword.arg is None]
    return spreads[-1] if spreads else None


def model_code(request: Request, at: ast.AST, others: list[Request]) -> str | None:
    """An expression for the model at `at`, right for the other requests that run this code too."""
    entries = dict.fromkeys(entry.value for sender in (request, *others) for entry in sender.written("model"))
    if len(entries) == 1 and is_visible(request.tracer, model := next(iter(entries)), at):
        return None if isinstance(model, ast.Constant) else tight(model)
    spread = spread_of(request)
    if isinstance(spread, ast.Name) and tree.function_of(spread) is tree.function_of(at):
        is_set = all(
            tree.function_of(e) is not tree.function_of(at) or tree.end(tree.statement_of(e)) <= tree.start(at)
            for e in entries
        )
        in_spread = all(spread in entry.through for entry in request.written("model"))
        if is_set and in_spread and is_visible(request.tracer, spread, at):
            return f"{ref(spread)}[{quoted(request.route.paths('model')[0])}]"
    return None


def gate(request: Request, at: ast.AST, others: list[Request] | None = None, *, on_target: bool = True) -> str:
    model = model_code(request, at, others or [])
    if model is None:
        raise Refusal("it also serves other models, and the model is not known at this place", at)
    words = dict.fromkeys(word for sender in (request, *(others or [])) for word in sender.models.telling_words)
    if on_target:
        return " or ".join(f"{quoted(word)} in {model}" for word in words)
    return " and ".join(f"{quoted(word)} not in {model}" for word in words)


def gate_or_nothing(request: Request, at: ast.AST, needs: Can) -> str:
    return gate(request, at) if request.models.needs_gate(needs) else ""
