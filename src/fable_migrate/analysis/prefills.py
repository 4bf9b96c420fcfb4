"""Recognises an assistant turn that the application wrote itself, and where the reply's text is read."""

from __future__ import annotations

import ast
import re
from dataclasses import dataclass

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.tracing.values import Built, Const, Override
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


def prefill_in(request: Request, last: ast.expr) -> Prefill | None:
    tracer = request.tracer
    for value in tracer.values(last):
        content = tree.dict_item(value.node, "content")
        if not isinstance(value, Built) or content is None or tracer.containers.texts(value, "role") != {"assistant"}:
            continue
        is_one_block = isinstance(content, ast.List) and len(content.elts) == 1
        text = (
            tree.dict_item(content.elts[0], "text") if isinstance(content, ast.List) and is_one_block else content
        ) or content
        options = [option for option in tracer.values(text, value.frame) if not isinstance(option, Override)]
        words = [option.value for option in options if isinstance(option, Const) and isinstance(option.value, str)]
        is_named = "prefi" in tree.shape(text).lower()
        is_template = isinstance(text, ast.JoinedStr) and isinstance(parent(last), ast.List)
        is_written_last = isinstance(parent(last), ast.List) and tree.function_of(last) is tree.function_of(
            request.site
        )
        if (
            any(words)
            and (is_written_last or is_named or isinstance(text, ast.Constant | ast.Name))
            or is_named
            or is_template
        ):
            if _is_stand_in_for_a_reply(value.node) or not (
                is_named
                or is_template
                or len(words) == len([o for o in options if getattr(o, "value", True) is not None])
            ):
                continue
            is_sentence = len(words) == len(options) and all(
                re.fullmatch(r"[A-Z].*[.!]", word, re.DOTALL) for word in words
            )
            is_kept = isinstance(parent(last), ast.List) and not tree.contains(request.site, last)
            may_be_none = (
                any(isinstance(option, Const) and option.value is None for option in tracer.values(text))
                or is_named
                and not words
            )
            is_certain = is_named or is_written_last or not is_sentence or is_kept
            return Prefill(
                value.node,
                last,
                text,
                is_sentence and is_kept,
                is_certain,
                may_be_none or _defaults_to_none(request, text),
            )
    return None


def _defaults_to_none(request: Request, text: ast.expr) -> bool:
    bindings = request.tracer.reaching.bindings(text) if isinstance(text, ast.Name) else []
    return any(getattr(value, "value", True) is None for b in bindings for value in request.tracer.bound(b, None))


def _is_stand_in_for_a_reply(turn: ast.AST) -> bool:
    """ "Sorry, something went wrong", stored when a request fails, is followed by the user's next turn."""
    return any(isinstance(above, ast.ExceptHandler) for above, _ in tree.enclosing(turn))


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
