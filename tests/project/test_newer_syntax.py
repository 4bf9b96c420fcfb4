import ast
from random import Random

import pytest

from fable_migrate.errors import MigrateError
from fable_migrate.project import SourceFile
from fable_migrate.project.newer_syntax import parse_long_concatenation, parse_newer_syntax

NEWER_AND_OLDER = [
    ("def f[T: (int, str), *U, **É](x=ask(é)): ...", "def f(x=ask(é)): ..."),
    ("async def f[\n    T = int,  # é\n](x): ask(é)", "async def f(x): ask(é)"),
    ("class A[T]: ask(é)", "class A: ask(é)"),
    ("class A[\n    T: Literal[f'{x}']\n](B[T], x=ask(é)): ...", "class A(B[T], x=ask(é)): ..."),
    ("type Model = Literal['é', ask(é)]", "Model = Literal['é', ask(é)]"),
    ("if x: type Pair[É = int] = ask(é)", "if x: Pair = ask(é)"),
    ("type = ask(é); type[x] = 1; type in [1]", "type = ask(é); type[x] = 1; type in [1]"),
    ("try: ...\nexcept A, b.B, C: ask(é)", "try: ...\nexcept (A, b.B, C): ask(é)"),
    ("try: ...\nexcept* A, B,: ask(é)", "try: ...\nexcept* (A, B): ask(é)"),
    ("lazy import a; ask(é)\nlazy from b import c", "import a; ask(é)\nfrom b import c"),
    ('x = f"é{d["k"]!r:>{ask(é)}s} {{}}\\n"', "x = f\"é{d['k']!r:>{ask(é)}s} {{}}\\n\""),
    ('x = ("a"  # note\n  f"{f"{ask(é)}"}" "b")', "x = f\"a{f'{ask(é)}'}b\""),
    ('x = f"{\n    ask(é)  # why }\n}"', 'x = f"{ask(é)}"'),
    ('x = t"é {ask(é) = } { {1: 2}[1] != 3 }"', 'x = f"é {ask(é) = } { {1: 2}[1] != 3 }"'),
    (r'x = rt"\d{ask(é)}\{y}" t"\N{BULLET}\"{z:=5}"', r'x = rf"\d{ask(é)}\{y}" f"\N{BULLET}\"{z:=5}"'),
]


@pytest.mark.parametrize(("newer", "older"), NEWER_AND_OLDER)
def test_newer_syntax_reads_as_its_older_form(newer, older):
    assert ast.dump(parse_newer_syntax(newer)) == ast.dump(ast.parse(older))


@pytest.mark.parametrize("newer", [newer for newer, _ in NEWER_AND_OLDER])
def test_spans_are_exact(newer, save):
    source = SourceFile("a.py", save(f"é = 1\n{newer}\nlast = t'é'; end\n"))
    nodes = list(ast.walk(source.tree))
    assert [source.segment(node) for node in nodes if isinstance(node, ast.Call)] == ["ask(é)"]
    assert all(source.segment(node) == node.id for node in nodes if isinstance(node, ast.Name))


@pytest.mark.parametrize(
    "broken", ["f'{'", "f'}'", "f'{a b}'", "f'{}'", "x f'{a}'", "def f[T(x): ...", "type X[T]", "b'' f''"]
)
def test_a_real_mistake_is_still_refused(broken):
    with pytest.raises(MigrateError, match="does not parse"):
        SourceFile("a.py", f"type A = int\n{broken}\n".encode())


def test_the_error_names_the_mistake_and_not_the_newer_syntax():
    with pytest.raises(MigrateError, match="line 3"):
        SourceFile("a.py", b"x = t''\ny = 1\nz = = 2\n")


def test_grouping_a_long_concatenation_keeps_its_value():
    text = "prompt = " + " + ".join(f"'é{number}' + name * 2" for number in range(450)) + "\nflags = 1 | 3"
    values = {"name": "n"}
    exec(compile(parse_long_concatenation(text), "a.py", "exec"), values)
    assert (values["prompt"], values["flags"]) == ("".join(f"é{number}nn" for number in range(450)), 3)


def test_damaged_source_is_read_or_refused(seeds):
    outcomes = set()
    for seed in seeds:
        random = Random(seed)
        text = list("\n".join(newer for newer, _ in random.sample(NEWER_AND_OLDER, 2)))
        for _ in range(random.randrange(3)):
            text[random.randrange(len(text))] = random.choice(["", *"{}[]()'\"\\\n:,=!# é"])
        try:
            source = SourceFile("a.py", "".join(text).encode())
        except MigrateError:
            outcomes.add("refused")
            continue
        outcomes.add("read")
        assert all(source.segment(node) == node.id for node in ast.walk(source.tree) if isinstance(node, ast.Name)), (
            seed
        )
    assert outcomes == {"read", "refused"}


def test_newer_statements_inside_strings_stay_text():
    prompt = '"""\ndef f[T](x): ...\nexcept A, B:\n"""'
    newer = f"a = {prompt}\ndef g[T](x):\n    # it's\n    return {prompt}\ntype B = int\n"
    older = f"a = {prompt}\ndef g(x):\n    return {prompt}\nB = int\n"
    assert ast.dump(parse_newer_syntax(newer)) == ast.dump(ast.parse(older))
