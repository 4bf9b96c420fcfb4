import ast
import random

from fable_migrate.rewrite.wrapping import wrap

VALUES = (
    '"a rather long piece of text, with a comma"',
    "first_choice if is_the_first else second_choice",
    '{"type": "adaptive"} if thinks else {"type": "disabled"}',
    "earlier_turns + later_turns",
    "lambda left, right=1: left or right",
    "[item for item, _ in pairs if item]",
    "given or default_value",
)
FORMS = (
    ("call(\n", "    {}", "\n)", "key_{}={}"),
    ("call(\n", "    {},", "\n)", "key_{}={}"),
    ("call(\n", "    first, {}", "\n)", "key_{}={}"),
    ("table = {\n", "    {}", "\n}", '"key_{}": {}'),
    ("", "reply = call({})", "", "key_{}={}"),
    ("", "result = {}", "", "{1}"),
    ("", "result={}", "", "{1}"),
)


def test_wrapping_keeps_the_meaning():
    chance = random.Random(7)
    broken = 0
    for _ in range(1500):
        before, form, after, item = chance.choice(FORMS)
        line = form.format(", ".join(item.format(n, chance.choice(VALUES)) for n in range(chance.randint(1, 4))))
        lines = wrap(line, chance.choice((40, 79, 100)), "    ")
        broken += len(lines) > 1
        assert ast.dump(ast.parse(before + "\n".join(lines) + after)) == ast.dump(ast.parse(before + line + after)), (
            line
        )
    assert broken > 500
