"""The handlers behind the page, free of any web framework."""

from .sms import remind


async def post_message(tutor, form):
    pieces = []
    await tutor.answer(
        form["learner"],
        form["text"],
        pieces.append,
        level=form.get("level", "A1"),
        in_depth=form["text"].startswith("Why"),
    )
    return {"learner": form["learner"], "reply": "".join(pieces)}


async def end_lesson(tutor, sms, form):
    title = await tutor.title(form["text"])
    tutor.forget(form["learner"])
    remind(sms, form["phone"], title)
    return {"learner": form["learner"], "saved": title}
