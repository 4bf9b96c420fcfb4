import ast
import os
import signal
import subprocess
import sys
import warnings

import pytest

from fable_migrate.errors import MigrateError
from fable_migrate.project import SourceFile, TextEdit, decode_source, with_deep_stack

PROGRAM = 'def ask():\n\tnote = "café \x0c ✓"; send("é", model="old")\n\x0c\n\treturn f"""é\n{reply.content[0]}"""\n'


def find(source, kind):
    return next(node for node in ast.walk(source.tree) if isinstance(node, kind))


def replace_model(source):
    return source.change([TextEdit(*source.span(find(source, ast.keyword).value), '"new"')])


def test_an_edit_keeps_every_other_byte(save):
    data = save(PROGRAM)
    source = SourceFile("a.py", data)
    assert source.segment(find(source, ast.Subscript)) == "reply.content[0]"
    assert replace_model(source).after == data.replace(b'"old"', b'"new"')
    assert decode_source("a.py", data) == source.text


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_lines_and_places(newline):
    source = SourceFile("a.py", PROGRAM.replace("\n", newline).encode())
    start, end = source.span(find(source, ast.Call))
    line = PROGRAM.split("\n")[1]
    assert source.newline == newline
    assert source.text[source.line_start(start) : source.line_end(end)] == line + newline
    place = source.place(start, end, "here")
    assert (place.line, place.end_line, place.code, place.message, place.cell) == (2, 2, line, "here", None)


def test_a_long_place_shows_its_first_lines():
    source = SourceFile("a.py", b"x = 1\n" * 30)
    place = source.place(0, len(source.text))
    assert (place.end_line, place.code) == (30, "\n".join(["x = 1"] * 8))


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_declared_encoding_is_kept(newline):
    data = f'#!/bin/python{newline}# coding: latin-1{newline}send("é", model="old")'.encode("latin-1")
    source = SourceFile("a.py", data)
    assert replace_model(source).after == data.replace(b"old", b"new")
    with pytest.raises(MigrateError, match=r"a\.py.*cannot be written in iso-8859-1"):
        source.change([TextEdit(0, 1, "#✓")])


def test_an_encoding_that_would_respell_other_bytes_is_refused():
    source = SourceFile("a.py", b'# coding: cp932\nsend("\x87\x90", model="old")\n')
    with pytest.raises(MigrateError, match="would not keep its bytes"):
        replace_model(source)


def test_an_edit_that_breaks_the_file_is_refused():
    with pytest.raises(MigrateError, match=r"app/a\.py.*does not parse at line 1"):
        SourceFile("app/a.py", b"x = 1\n").change([TextEdit(4, 5, "(")])


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b"x = 1\ny = 2\nz = '\xe9'\n", "line 3 is not valid utf-8"),
        (b"# coding: klingon\n", "known declared encoding"),
        (b"# coding: hex\n", "known declared encoding"),
        (b"x = 1\0\n", "null byte"),
        (b"x = 1\nprint 'secret'\n", "does not parse at line 2"),
        (b"x = " + b"(" * 5000 + b")" * 5000, "limit of 200 levels"),
        (b"x = " + b'f"{' * 5000, "limit of 200 levels"),
        (b"x = " + b"-" * 50_000 + b"1", "limit of 10,000 levels"),
        (b"x = [" + b"1," * 500_000 + b"]", "limit of 400,000 lines and punctuation marks"),
        (b"x = a" + b"+a" * 11_000, "limit of 10,000 levels"),
        (b"x = a" + b".a" * 260_000, "limit of 10,000 levels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_gives_the_cause(project_of, data, reason):
    project = project_of({"a.py": data})
    assert with_deep_stack(lambda: project.load("a.py")) is None
    assert reason in project.skipped[0].reason
    assert "secret" not in project.skipped[0].reason


@pytest.mark.parametrize("header", ["", "type Prompt = str\n"])
def test_thousands_of_concatenated_strings_can_be_visited(header):
    class Counter(ast.NodeVisitor):
        strings = 0

        def visit_Constant(self, node):
            self.strings += 1

    counter = Counter()
    data = (header + "prompt = (\n" + '    "line" +\n' * 3999 + '    "end"\n)\n').encode()
    with_deep_stack(lambda: counter.visit(SourceFile("a.py", data).tree))
    assert counter.strings == 4000


def test_syntax_warnings_are_not_shown():
    with warnings.catch_warnings(record=True) as shown:
        warnings.simplefilter("always")
        SourceFile("a.py", b'x = "\\d"\ny = 1if x else 2\n')
    assert shown == []


def test_the_deep_stack_passes_errors_on_and_restores_the_limit():
    limit = sys.getrecursionlimit()
    with pytest.raises(ZeroDivisionError):
        with_deep_stack(lambda: 1 / 0)
    assert sys.getrecursionlimit() == limit


@pytest.mark.skipif(os.name != "posix", reason="sends a signal")
def test_ctrl_c_reaches_the_work():
    program = """
import signal
from fable_migrate.project import with_deep_stack
signal.signal(signal.SIGINT, signal.default_int_handler)
def work():
    try:
        print("started", flush=True)
        while True: abs(1)
    finally:
        print("cleaned up", flush=True)
try:
    with_deep_stack(work)
except KeyboardInterrupt:
    print("interrupted")
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, text=True) as child:
        assert child.stdout.readline() == "started\n"
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=60)[0] == "cleaned up\ninterrupted\n"
