from __future__ import annotations

import ast
from collections.abc import Iterator

from fable_codemods import _pages
from fable_codemods._histories import each_conversation, send_without_thinking, stored_at
from fable_migrate.analysis import tree
from fable_migrate.analysis.conversations import Conversation
from fable_migrate.analysis.endings import last_messages, roles
from fable_migrate.analysis.history_edits import find_edits
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.survey import Survey
from fable_migrate.analysis.tracing.containers import growth_adding
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.transients import Transient, find_transient
from fable_migrate.analysis.tree import parent
from fable_migrate.api import errors
from fable_migrate.api.models import Can
from fable_migrate.api.platforms import Beta
from fable_migrate.diagnosis import Diagnosis
from fable_migrate.results import Status
from fable_migrate.rewrite.code import is_pure, ref
from fable_migrate.rewrite.gates import is_visible
from fable_migrate.rewrite.intents import (
    AddBeta,
    AppendMessage,
    Intent,
    KeepLastAsSent,
    KeepSent,
    Refuse,
    RemoveStatement,
    Replace,
)
from fable_migrate.rewrite.readers import dialogue_readers
from fable_migrate.rewrite.turns import Addition
from fable_migrate.rule import Example, Rule


@each_conversation
def check(survey: Survey, conversation: Conversation) -> Iterator[Diagnosis]:
    for request in conversation.moving:
        if transient := find_transient(conversation, request):
            yield Diagnosis(
                Status.FIXED,
                transient.message,
                "Text is sent once and not stored",
                "Thinking is bound to the turns as they were sent, so the next request must repeat this text.",
                "Store the turn exactly as it was sent.",
                (request,),
                tuple(_keep(conversation, request, transient)),
                stored_at(conversation),
                errors.BOUND_THINKING,
                if_refused=Status.REVIEW if conversation.drops_invalid_thinking else Status.BLOCKER,
                second_best=send_without_thinking(*conversation.moving),
                note=None if _turn_scoped(conversation, request, transient.message) else _readers_note(conversation),
            )


def _readers_note(conversation: Conversation) -> Diagnosis | None:
    """A stored user turn cannot be told from the others, so readers cannot be made to skip it."""
    for reader in dialogue_readers(conversation):
        message = "Text that was only sent is now stored, and this code shows or counts the stored turns."
        action = "Check that it may see that text, or give it a list of its own."
        return Diagnosis(Status.REVIEW, reader, "A reader of the history sees more", message, action)
    return None


def _keep(conversation: Conversation, request: Request, transient: Transient) -> Iterator[Intent]:
    message, stored = transient.message, transient.stored_instead
    sent, history = request.given("messages")[0].value, _history_before(request, message)
    scoped = _turn_scoped(conversation, request, message)
    betas: list[Intent] = [AddBeta(sender, Beta.CLEAR_AT, Can.SYSTEM_MESSAGE) for sender in conversation.moving]
    if any(edit.moves_turns for edit in find_edits(conversation)):
        yield Refuse("the history is also cut by its length, which one more stored turn would change")
    elif request.models.needs_gate():
        yield Refuse("other models share the request, and would be sent more")
    elif transient.replaces_last:
        yield KeepLastAsSent(request)
    elif pop := transient.popped_by:
        growth = growth_adding(message)
        is_plain = isinstance(parent(pop), ast.Expr) and tree.guards(pop) == tree.guards(request.site)
        is_last = not any(isinstance(above, ast.Try) for above, _ in tree.enclosing(request.site))
        if scoped and growth and is_plain and is_last and _is_just_before(growth.node, request):
            yield from (RemoveStatement(message), RemoveStatement(pop))
            yield from [AppendMessage(request, scoped), *betas]
        else:
            yield RemoveStatement(pop) if is_plain and is_last else KeepSent(request, message)
    elif stored:
        is_seen = (
            not isinstance(stored, tree.Comprehension)
            and is_pure(message)
            and is_visible(request.tracer, message, stored)
        )
        yield Replace(stored, ref(message)) if is_seen else Refuse("another version of the turn is stored", stored)
    elif history is None and len(parts := _parts(sent)) == 2 and parts[0] in conversation.alias_set:
        code = ref(parts[1]) if isinstance(parts[1], ast.Call | ast.ListComp) else f"list({ref(parts[1])})"
        yield AppendMessage(
            request, Addition("extra", code, True, Can.NOTHING, uses=(parts[1],), is_system=False), parts[0]
        )
    elif history is None:
        yield from [Replace(message, scoped.code), *betas] if scoped else []
        yield KeepSent(request, message, is_system=scoped is not None)
    elif scoped:
        yield from [AppendMessage(request, scoped, history), *betas]
    else:
        yield AppendMessage(
            request, Addition("extra", ref(message), needs=Can.NOTHING, uses=(message,), is_system=False), history
        )


def _parts(sent: ast.expr) -> list[ast.expr]:
    """The two lists in `a + b` or `[*a, *b]`, unless the second is written in place."""
    if isinstance(sent, ast.BinOp):
        return [] if isinstance(sent.right, ast.List | ast.IfExp) else [sent.left, sent.right]
    starred = [part.value for part in getattr(sent, "elts", ()) if isinstance(part, ast.Starred)]
    return starred if len(starred) == len(getattr(sent, "elts", ())) else []


def _is_just_before(node: ast.AST, request: Request) -> bool:
    return tree.following(tree.statement_of(node))[:1] == [tree.statement_of(request.site)]


def _turn_scoped(conversation: Conversation, request: Request, message: ast.expr) -> Addition | None:
    """A system message in its place, if it is the application's own words and follows a user turn."""
    words, growth, whole = tree.dict_item(message, "content"), growth_adding(message), tree.whole_list(message)
    if not words or not _is_own(request.tracer, words) or request.models.needs_gate(Can.SYSTEM_MESSAGE):
        return None
    first = whole.elts[0] if isinstance(whole, ast.List) else getattr(whole, "left", None)
    before = growth.target if growth else getattr(first, "value", first) if isinstance(first, ast.Starred) else first
    earlier = [roles(request.tracer, turn) for turn in last_messages(request.tracer, before)] if before else []
    is_accepted = all(sender.accepts(Beta.CLEAR_AT) and sender.takes_system_messages for sender in conversation.moving)
    if not (is_accepted and earlier and all(found == {"user"} for found in earlier)):
        return None
    code = f'{{"role": "system", "clear_at": "next_user_message", "content": {ref(words)}}}'
    return Addition("reminder", code, uses=(words,))


def _history_before(request: Request, message: ast.expr) -> ast.expr | None:
    """`history` in `messages=history + [message]` or `messages=[*history, message]`."""
    sent, holder = request.given("messages")[0].value, parent(message)
    if isinstance(sent, ast.BinOp) and holder is sent.right and getattr(holder, "elts", None) == [message]:
        return sent.left
    if (
        isinstance(sent, ast.List)
        and len(sent.elts) == 2
        and sent.elts[1] is message
        and isinstance(sent.elts[0], ast.Starred)
    ):
        return sent.elts[0].value
    return None


def _is_own(tracer: Tracer, words: ast.expr) -> bool:
    """Literal text, perhaps with numbers in it. Nothing else may gain system authority."""
    if isinstance(words, ast.JoinedStr):
        return all(_is_number(part.value) for part in words.values if isinstance(part, ast.FormattedValue))
    # A parameter may be a literal at today's one call, and the user's words at tomorrow's.
    is_constant = isinstance(words, ast.Constant) or tree.dotted(words).rpartition(".")[2].isupper()
    return is_constant and isinstance(tracer.constant(words), str)


def _is_number(node: ast.expr) -> bool:
    is_arithmetic = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub | ast.FloorDiv)
    return is_arithmetic or tree.called_name(node) in ("len", "int")


RULE = Rule(
    "transient-reminder",
    """Stores text that was sent for one request only, as the reply's thinking is bound to it.

The application's own fixed words become a turn-scoped system message, which costs no tokens once it has cleared.
Anything else is stored as the user turn that it was, so tool output and user text never gain system authority.""",
    _pages.SYSTEM_MESSAGES,
    check,
    (
        Example(
            """
            history = []
            for question in questions:
                history.append({"role": "user", "content": question})
                reply = client.beta.messages.create(
                    model="claude-opus-5",
                    max_tokens=16000,
                    messages=history + [{"role": "user", "content": "Be brief."}],
                )
                history.append({"role": "assistant", "content": reply.content})
            """,
            """
            history = []
            for question in questions:
                history.append({"role": "user", "content": question})
                # Appended and kept: editing earlier input would invalidate thinking.
                reminder = [
                    {"role": "system", "clear_at": "next_user_message", "content": "Be brief."},
                ]
                reply = client.beta.messages.create(
                    model="claude-fable-5-1",
                    betas=["mid-conversation-system-clear-at-2026-08-21"],
                    max_tokens=16000,
                    messages=[*history, *reminder],
                )
                history.extend(reminder)
                history.append({"role": "assistant", "content": reply.content})
            """,
        ),
    ),
)
