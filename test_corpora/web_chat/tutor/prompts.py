TEACHING_GUIDE = """\
You teach Portuguese to adults.
Correct at most two mistakes in a message, and say why each is a mistake.
End with one question that makes the learner use what you corrected."""


def build_system(level):
    return [
        {"type": "text", "text": TEACHING_GUIDE, "cache_control": {"type": "ephemeral"}},
        {"type": "text", "text": f"The learner is at level {level}."},
    ]
