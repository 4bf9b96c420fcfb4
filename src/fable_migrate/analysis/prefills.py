"""Recognises an assistant turn that the application wrote itself, and where the reply's text is read."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from fable_migrate.analysis import tree
from fable_migrate.analysis.endings import last_messages, roles
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.tracing.values import Built, Const, Opaque, Override, Value
from fable_migrate.analysis.tree import parent


@dataclass(frozen=True)
class Prefill:
    turn: ast.expr
    added: ast.expr
    """The expression that puts the turn into the list."""
    text: ast.expr
    is_acknowledgement: bool
    """A whole sentence after a summary, never meant to be continued."""
    is_certain: bool
    may_be_none: bool
    is_continued: bool
    """The text of an earlier reply that was cut off."""


def prefill_in(request: Request, last: ast.expr) -> Prefill | None:
    tracer = request.tracer
    for value in tracer.values(last):
        content = tree.dict_item(value.node, "content")
        if not isinstance(value, Built) or content is None or tracer.containers.texts(value, "role") != {"assistant"}:
            continue
        block = content.elts[0] if isinstance(content, ast.List) and len(content.elts) == 1 else None
        text = tree.dict_item(block, "text") or content
        options = [
            o for o in tracer.values(text, value.frame) if not isinstance(o, Override) and getattr(o, "value", True)
        ]
        words = [str(option.value) for option in options if isinstance(option, Const)]
        is_own_text = isinstance(text, ast.JoinedStr) or (bool(words) and len(words) == len(options))
        # Whatever text closes the request's own list is there to be continued.
        is_before = tree.start(last) < tree.end(request.site) or _opens_next_round(last)
        is_here = tree.function_of(last) is tree.function_of(request.site) and is_before
        is_continued = is_here and bool(options) and all(map(_is_text, options)) and _comes_from_reply(request, text)
        is_own_text |= is_here and bool(options) and all(map(_is_text, options))
        if _is_stand_in_for_a_reply(last) or not (is_own_text or "prefi" in tree.shape(text).lower()):
            continue
        is_sentence = bool(words) and all(re.fullmatch(r"[A-Z].*[.!]", word, re.DOTALL) for word in words)
        is_acknowledgement = is_sentence and not tree.contains(request.site, last) and _follows_user_turn(request, last)
        is_certain = is_acknowledgement or not is_sentence or tree.contains(request.site, last)
        may_be_none = not words or _defaults_to_none(request, text)
        return Prefill(value.node, last, text, is_acknowledgement, is_certain, may_be_none, is_continued)
    return None


def _opens_next_round(last: ast.expr) -> bool:
    """`messages = [question, last]` at the end of a loop."""
    display = parent(last)
    return isinstance(display, ast.List) and bool(tree.assigned_target(display) and tree.loops_around(display))


def _comes_from_reply(request: Request, text: ast.expr) -> bool:
    sources = [value.node for value in request.tracer.values(text)]
    added = [
        getattr(parent(node), "value", node) if isinstance(parent(node), ast.AugAssign) else node for node in sources
    ]
    return any(re.search(r"\.text\b|\['text'\]|_text\(", tree.shape(node)) for node in added)


def _is_text(value: Value) -> bool:
    if isinstance(value, Opaque):
        return value.path.endswith((".text", "[text]"))
    return isinstance(value, Const) or isinstance(value.node, ast.JoinedStr | ast.BinOp | ast.Name)


def endings_of(request: Request) -> list[ast.expr]:
    """What can stand last in the request, also when it is appended to the list inside the dict of arguments."""
    tracer, found = request.tracer, list[ast.expr]()
    for entry in request.given("messages"):
        found += last_messages(tracer, entry.value)
        lists = [] if entry.holder is request.site else tracer.values(entry.value, entry.frame)
        growths = (growth for value in lists for growth in tracer.containers.growths(value.node) if not growth.many)
        later = [
            g
            for g in growths
            if tree.function_of(g.node) is tree.function_of(request.site) is tree.function_of(entry.value)
        ]
        between = [g for g in later if tree.end(entry.value) < tree.start(g.node) < tree.start(request.site)]
        if between:
            last = max(between, key=lambda growth: tree.start(growth.node))
            found = [*(found if tree.guards(last.node) != tree.guards(request.site) else []), last.added]
    return found


def _follows_user_turn(request: Request, last: ast.expr) -> bool:
    """Whether the application writes the user turn just before it too, as it does for a summary."""
    holder, statement = parent(last), tree.statement_of(last)
    if isinstance(holder, ast.List):
        earlier = holder.elts[-2:-1]
    else:
        calls = (getattr(s, "value", None) for s in tree.block_of(statement)[: tree.index_in_block(statement)][-1:])
        earlier = [given for call in calls if isinstance(call, ast.Call) for given in call.args[-1:]]
    return any(roles(request.tracer, turn) == {"user"} for turn in earlier)


def _defaults_to_none(request: Request, text: ast.expr) -> bool:
    bindings = request.tracer.reaching.bindings(text) if isinstance(text, ast.Name) else []
    return any(getattr(value, "value", True) is None for b in bindings for value in request.tracer.bound(b, None))


def _is_stand_in_for_a_reply(turn: ast.AST) -> bool:
    """ "Sorry, something went wrong", stored when a request fails, is followed by the user's next turn."""
    return tree.in_handler(turn)


def text_reads(request: Request) -> list[ast.expr]:
    """The expressions for the reply's whole text. Empty if a loop handles it piece by piece."""
    found: list[ast.expr] = []
    for read in request.reply.reads("text"):
        loops = [loop for loop in tree.loops_around(read) if not tree.contains(loop, request.site)]
        whole = parent(loops[0]) if loops and isinstance(loops[0], ast.GeneratorExp | ast.ListComp) else None
        if isinstance(whole, ast.Call) and tree.called_name(whole) in ("join", "next"):
            found.append(whole)
        elif not loops or isinstance(tree.statement_of(read), ast.Return | ast.Assign):
            found.append(read)
        else:
            return []
    return list(dict.fromkeys(found))
