"""Questions about where a node stands in its syntax tree. `scopes.py` sets the parent links."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from typing import TypeVar

Def = ast.FunctionDef | ast.AsyncFunctionDef
Callable = ast.FunctionDef | ast.AsyncFunctionDef | ast.Lambda
Comprehension = ast.ListComp | ast.SetComp | ast.GeneratorExp | ast.DictComp
Loop = ast.For | ast.AsyncFor | ast.While
Exit = ast.Return | ast.Raise | ast.Continue | ast.Break

_Node = TypeVar("_Node", bound=ast.AST)


def parent(node: ast.AST) -> ast.AST | None:
    return getattr(node, "_parent", None)


def ancestors(node: ast.AST) -> Iterator[ast.AST]:
    while (above := parent(node)) is not None:
        yield above
        node = above


def contains(outer: ast.AST, node: ast.AST) -> bool:
    current: ast.AST | None = node
    while current is not None and current is not outer:
        current = current.__dict__.get("_parent")
    return current is outer


def start(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "lineno", 0), getattr(node, "col_offset", 0)


def end(node: ast.AST) -> tuple[int, int]:
    return getattr(node, "end_lineno", 0), getattr(node, "end_col_offset", 0)


def statement_of(node: ast.AST) -> ast.stmt:
    return node if isinstance(node, ast.stmt) else next(a for a in ancestors(node) if isinstance(a, ast.stmt))


def function_of(node: ast.AST) -> Def | None:
    """The `def` whose body holds the node. Lambdas count as part of it."""
    scope = node.__dict__.get("_scope")
    function: Def | None = scope.function if scope else None
    return function


def enclosing(node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    """Each ancestor within the node's function, with its child on the way to the node."""
    for above in ancestors(node):
        if isinstance(above, Def):
            return
        yield above, node
        node = above


def in_handler(node: ast.AST) -> bool:
    return any(isinstance(above, ast.ExceptHandler) for above, _ in enclosing(node))


def loops_around(node: ast.AST) -> list[ast.AST]:
    """The loops and comprehensions that repeat the node, innermost first."""
    found: list[ast.AST] = []
    for above, child in enclosing(node):
        if isinstance(above, Loop):
            if child not in above.orelse and child is not getattr(above, "iter", None):
                found.append(above)
        elif isinstance(above, Comprehension) and not contains(above.generators[0].iter, node):
            found.append(above)
    return found


def block_of(statement: ast.stmt) -> list[ast.stmt]:
    owner = parent(statement)
    blocks: Iterator[list[ast.stmt]] = (getattr(owner, field, []) for field in ("body", "orelse", "finalbody"))
    return next(block for block in blocks if block and start(block[0]) <= start(statement) <= start(block[-1]))


def index_in_block(statement: ast.stmt) -> int:
    index: int = statement._index  # type: ignore[attr-defined]
    return index


def following(statement: ast.stmt) -> list[ast.stmt]:
    return block_of(statement)[index_in_block(statement) + 1 :]


def always_exits(block: list[ast.stmt]) -> bool:
    last = block[-1] if block else None
    if isinstance(last, ast.If):
        return always_exits(last.body) and always_exits(last.orelse)
    if isinstance(last, ast.Expr) and isinstance(last.value, ast.Call):
        return dotted(last.value.func) == "sys.exit"
    return isinstance(last, Exit)


def in_opposite_branches(first: ast.AST, second: ast.AST) -> bool:
    taken = dict(enclosing(first))
    for above, child in enclosing(second):
        if above in taken:
            other = taken[above]
            if isinstance(above, ast.If):
                return above.test not in (child, other) and (child in above.body) != (other in above.body)
            return isinstance(above, ast.IfExp) and {child, other} == {above.body, above.orelse}
    return False


def guards(node: ast.AST) -> list[tuple[ast.expr, bool]]:
    """The tests that must come out as given for the node to run, early exits included."""
    if "_guards" not in node.__dict__:
        node.__dict__["_guards"] = _guards(node)
    return list(node.__dict__["_guards"])


def _guards(node: ast.AST) -> list[tuple[ast.expr, bool]]:
    found: list[tuple[ast.expr, bool]] = []
    for above, child in [*enclosing(node), *_last_step(node)]:
        if isinstance(above, ast.If) and child is not above.test:
            found.append((above.test, child in above.body))
        elif isinstance(above, ast.IfExp) and child is not above.test:
            found.append((above.test, child is above.body))
        elif isinstance(above, ast.BoolOp):
            earlier = above.values[: next(i for i, value in enumerate(above.values) if value is child)]
            found += [(value, isinstance(above.op, ast.And)) for value in earlier]
        elif isinstance(above, Comprehension) and not isinstance(child, ast.comprehension):
            found += [(test, True) for generator in above.generators for test in generator.ifs]
        if isinstance(child, ast.stmt) and not isinstance(above, ast.Module):
            found += [(branch.test, False) for branch in _early_exits(block_of(child)) if start(branch) < start(child)]
    return found


def _early_exits(block: list[ast.stmt]) -> list[ast.If]:
    if "_early_exits" not in block[0].__dict__:
        block[0].__dict__["_early_exits"] = [s for s in block if isinstance(s, ast.If) and always_exits(s.body)]
    found: list[ast.If] = block[0].__dict__["_early_exits"]
    return found


def _last_step(node: ast.AST) -> Iterator[tuple[ast.AST, ast.AST]]:
    if function := function_of(node):
        yield function, next(a for a in (node, *ancestors(node)) if parent(a) is function)


def walk_body(function: ast.AST, kind: type[_Node]) -> list[_Node]:
    """The nodes of one kind that belong to the function itself, in source order."""
    found: list[_Node] = []
    pending = list(ast.iter_child_nodes(function))
    closed = Callable | ast.ClassDef | ast.expr if issubclass(kind, ast.stmt) else Callable | ast.ClassDef
    while pending:
        node = pending.pop()
        if isinstance(node, kind):
            found.append(node)
        if not isinstance(node, closed):
            pending += ast.iter_child_nodes(node)
    return sorted(found, key=start)


def dotted(node: ast.AST) -> str:
    """`a.b.c` for a chain of attributes, with `?` for a base that is not a name."""
    if isinstance(node, ast.Attribute):
        return f"{dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else "?"


def called_name(node: ast.AST | None) -> str:
    """`c` for `a.b.c(...)` and `c(...)`; empty for anything else."""
    return dotted(node.func).rpartition(".")[2] if isinstance(node, ast.Call) else ""


def method_call(receiver: ast.AST) -> tuple[str, ast.Call] | None:
    """The name and call of `receiver.name(...)`."""
    attribute = parent(receiver)
    call = parent(attribute) if isinstance(attribute, ast.Attribute) else None
    if isinstance(attribute, ast.Attribute) and isinstance(call, ast.Call) and call.func is attribute:
        return attribute.attr, call
    return None


def keyword(call: ast.Call, *names: str) -> ast.expr | None:
    return next((given.value for given in call.keywords if given.arg in names), None)


def argument(call: ast.Call, position: int, *names: str) -> ast.expr | None:
    return call.args[position] if position < len(call.args) else keyword(call, *names)


def literal(node: ast.AST | None) -> object:
    """The value of a constant, negative numbers included; None for anything else."""
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        number = literal(node.operand)
        return -number if isinstance(number, int | float) else None
    return node.value if isinstance(node, ast.Constant) else None


def dict_item(node: ast.AST | None, key: str) -> ast.expr | None:
    """The value written for `key` in a dict display or a `dict(key=...)`-like call."""
    if isinstance(node, ast.Call):
        return keyword(node, key)
    pairs = zip(node.keys, node.values, strict=True) if isinstance(node, ast.Dict) else ()
    return next((value for name, value in pairs if literal(name) == key), None)


def field_read(node: ast.AST | None) -> tuple[ast.expr, object] | None:
    """The object and key of `x.key`, `x["key"]`, `x.get("key")` or `getattr(x, "key")`."""
    if isinstance(node, ast.Attribute):
        return node.value, node.attr
    if isinstance(node, ast.Subscript):
        return node.value, literal(node.slice)
    if isinstance(node, ast.Call) and node.args:
        if isinstance(node.func, ast.Attribute) and node.func.attr == "get":
            return node.func.value, literal(node.args[0])
        if dotted(node.func) == "getattr" and len(node.args) > 1:
            return node.args[0], literal(node.args[1])
    return None


def read_from(node: ast.AST) -> tuple[ast.expr, object] | None:
    """The expression that reads a field of `node`, in any spelling of `field_read`, and the key."""
    method = method_call(node)
    reader = method[1] if method and method[0] == "get" else parent(node)
    read = field_read(reader)
    if read and read[0] is node and isinstance(reader, ast.expr):
        return None if isinstance(getattr(reader, "ctx", None), ast.Store | ast.Del) else (reader, read[1])
    return None


def assigned_value(target: ast.AST) -> ast.expr | None:
    """The right-hand side of a plain assignment to `target`."""
    above = parent(target)
    if isinstance(above, ast.Assign | ast.AnnAssign | ast.NamedExpr) and target is not above.value:
        return above.value
    return None


def assigned_target(value: ast.AST) -> ast.expr | None:
    above = parent(value)
    if isinstance(above, ast.Assign) and above.value is value:
        return above.targets[0]
    return above.target if isinstance(above, ast.AnnAssign) and above.value is value else None


def is_plain(node: ast.AST) -> bool:
    """Whether evaluating the expression again is free of effects and gives the same object."""
    if isinstance(node, ast.Subscript):
        return is_plain(node.value) and is_plain(node.slice)
    return is_plain(node.value) if isinstance(node, ast.Attribute) else isinstance(node, ast.Name | ast.Constant)


def is_tested(node: ast.AST) -> bool:
    """Whether only the expression's truth matters."""
    above = parent(node)
    if isinstance(above, ast.BoolOp):
        return is_tested(above) or (isinstance(above.op, ast.And) and node is not above.values[-1])
    return getattr(above, "test", None) is node or (isinstance(above, ast.UnaryOp) and isinstance(above.op, ast.Not))


def is_defaulted(node: ast.AST) -> bool:
    """`node or fallback`, or a `.get` with a fallback, used for its value."""
    has_fallback = isinstance(node, ast.Call) and called_name(node) == "get" and len(node.args) > 1
    return not is_tested(node) and (has_fallback or isinstance(node, ast.BoolOp))


def same_code(first: ast.AST, second: ast.AST) -> bool:
    return shape(first) == shape(second)


def arms(node: ast.expr) -> list[ast.expr]:
    """The alternatives of a conditional expression; the expression itself otherwise."""
    return [*arms(node.body), *arms(node.orelse)] if isinstance(node, ast.IfExp) else [node]


def operands(node: ast.expr) -> list[ast.expr]:
    """The terms of `a + b + c`. Prompts chain thousands, so this does not recurse."""
    found, pending = [], [node]
    while pending:
        term = pending.pop()
        if isinstance(term, ast.BinOp) and isinstance(term.op, ast.Add):
            pending += [term.right, term.left]
        else:
            found.append(term)
    return found


def shape(node: ast.AST) -> str:
    """The node's code, whatever its layout and quotes."""
    if (known := node.__dict__.get("_shape")) is None:
        known = node.__dict__["_shape"] = ast.unparse(node)
    return str(known)


def whole_list(node: ast.AST) -> ast.AST:
    """The largest expression that builds a list around the node."""
    while isinstance(above := parent(node), ast.BinOp | ast.IfExp | ast.Starred | ast.List):
        node = above
    return node


def turns_away(block: list[ast.stmt]) -> bool:
    """Whether a block ends the function with an error, or with no result."""
    last = block[-1] if block else None
    has_result = (
        isinstance(last, ast.Return) and last.value is not None and not re.search("(?i)error|invalid", shape(last))
    )
    return always_exits(block) and not has_result and not isinstance(last, ast.Continue | ast.Break)


def is_empty_display(node: ast.AST | None) -> bool:
    return isinstance(node, ast.List | ast.Tuple) and not node.elts


def parts_of_list(node: ast.AST) -> list[ast.expr]:
    """The elements of a list display, or the terms of a sum."""
    return node.elts if isinstance(node, ast.List) else operands(node) if isinstance(node, ast.BinOp) else []
