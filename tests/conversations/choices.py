"""Draws the independent choices that describe one conversation program, and what its users do."""

import random
from dataclasses import dataclass, fields, replace

from programs import OVERLOADED, Reply, call

# The first value of each is the plainest. History edits are blockers by design, so they are rare.
WEIGHTS = {
    "home": {"local": 1, "attribute": 1, "caller": 1, "per-user": 1, "json-store": 1},
    "system": {
        "constant": 8,
        "computed-once": 2,
        "f-string": 2,
        "concatenation": 2,
        "builder": 2,
        "blocks": 2,
        "optional-section": 2,
    },
    "effort": {"constant": 14, "per-question": 3, "per-mode": 1, "per-round": 2},
    "tools": {"constant": 15, "added": 2, "removed": 1, "withheld": 2},
    "forced": {"never": 14, "first-turn": 1, "first-round": 2, "every-round": 1, "run-time": 2},
    "reminder": {"none": 16, "kept": 1, "unpacked": 1, "added": 1, "copied": 1},
    "edit": {"none": 48, "window": 1, "cleared-results": 1},
    "tool_loop": {False: 1, True: 1},
    "stored": {"content": 6, "dumped": 3, "text": 1},
    "asynchronous": {False: 2, True: 1},
    "streaming": {False: 3, True: 1},
    "passing": {"keywords": 3, "dict": 2, "wrapper": 1, "kwargs-wrapper": 1},
    "failure": {"none": 5, "retry": 2, "roll-back": 2, "carry-on": 1},
    "reset": {"none": 3, "clear": 1, "replace": 1},
    "reader": {"none": 30, "questions": 4, "last": 3, "transcript": 2, "length": 1},
    "model": {"opus-4-8": 5, "opus-4-6-thinking": 2, "opus-5": 2, "environment": 1},
}
QUESTIONS = (
    "Where is parcel 41?",
    "Why was the delivery to the harbour office late again?",
    "Find the night rate.",
    "Thanks.",
    "Why do two invoices for the same week disagree?",
    "Find the depot nearest to Ghent.",
    "Is Friday possible?",
)


@dataclass(frozen=True)
class Choices:
    home: str
    system: str
    effort: str
    tools: str
    forced: str
    reminder: str
    edit: str
    tool_loop: bool
    stored: str
    asynchronous: bool
    streaming: bool
    passing: str
    failure: str
    reset: str
    reader: str
    model: str

    @property
    def has_users(self):
        return self.home in ("per-user", "json-store")

    @property
    def is_harmless(self):
        """Nothing changes between requests, or no thinking is replayed."""
        return self.stored == "text" or (
            self.system in ("constant", "computed-once")
            and self.reminder in ("none", "kept")
            and (self.effort, self.tools, self.forced, self.edit) == ("constant", "constant", "never", "none")
        )

    def __str__(self):
        chosen = {field.name: getattr(self, field.name) for field in fields(self)}
        unusual = {name: value for name, value in chosen.items() if value != next(iter(WEIGHTS[name]))}
        return " ".join(name if value is True else f"{name}={value}" for name, value in unusual.items()) or "plain"


def draw(seed):
    rng = random.Random(f"choices {seed}")
    c = Choices(**{name: rng.choices(list(odds), list(odds.values()))[0] for name, odds in WEIGHTS.items()})
    if c.tools != "constant" or c.forced != "never" or c.effort == "per-round" or c.edit == "cleared-results":
        c = replace(c, tool_loop=True)
    if (c.stored == "text" and c.tool_loop) or (c.stored == "content" and c.home == "json-store"):
        c = replace(c, stored="dumped")
    if c.forced == "every-round" and c.tools == "withheld":
        c = replace(c, tools="constant")
    if c.forced != "never" and c.model != "environment":
        c = replace(c, model="opus-4-8")
    return c


def typed_lines(c, seed):
    """The mode goes A, B, A and the notes come and go, with questions before, between and after."""
    rng = random.Random(f"input {seed}")
    lines = list(QUESTIONS)
    for first, second in (("/mode expert", "/mode brief"), ("/note The ferry is cancelled.", "/forget")):
        early = rng.randint(1, 3)
        lines.insert(lines.index(QUESTIONS[early]), first)
        lines.insert(lines.index(QUESTIONS[early + rng.randint(1, 3)]), second)
    if c.reset != "none":
        lines.insert(lines.index(QUESTIONS[rng.randint(2, 5)]), "/reset")
    return "".join(f"{rng.choice(('ada', 'ada', 'bo'))}: {line}\n" if c.has_users else f"{line}\n" for line in lines)


def replies(c, seed):
    rng = random.Random(f"replies {seed}")
    options = [(Reply(), 5), (OVERLOADED, 0 if c.failure == "none" else 2)]
    if c.tool_loop:
        options += [(call("search"), 3), (call("refund"), 1), (call("finish"), 1)]
        options += [(call("save_note", text="The depot shuts at six."), 1)]
    return rng.choices([reply for reply, _ in options], [weight for _, weight in options], k=60)
