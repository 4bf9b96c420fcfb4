"""Changes to the look of a Python file that keep its meaning. Each takes the text and a random generator."""

import ast
import io
import re
import tokenize


def _tokens(text):
    return list(tokenize.generate_tokens(io.StringIO(text).readline))


def comments(text):
    return [token.string for token in _tokens(text) if token.type == tokenize.COMMENT]


def unparsed(text, random):
    """Single quotes, and each statement on one line."""
    return ast.unparse(ast.parse(text)) + "\n"


def commented(text, random):
    """A numbered comment on a line of its own below many of the lines."""
    lines = text.splitlines(keepends=True)
    for token in _tokens(text):
        if token.type in (tokenize.NL, tokenize.NEWLINE) and token.string and random.random() < 0.4:
            row = token.start[0]
            indent = re.match(r"[ \t]*", lines[row - 1])[0]
            lines[row - 1] += f"{indent}# remark {row}\n"
    return "".join(lines)


def broken_up(text, random):
    """Line breaks after many of the commas and opening brackets."""
    lines, depth, breaks = text.splitlines(keepends=True), 0, []
    in_f_string = 0
    for token in _tokens(text):
        kind = tokenize.tok_name[token.type]
        in_f_string += (kind == "FSTRING_START") - (kind == "FSTRING_END")
        if kind == "OP" and not in_f_string:
            depth += (token.string in "([{") - (token.string in ")]}")
            if depth and token.string in ",([{" and random.random() < 0.4:
                breaks.append(token.end)
    for row, column in reversed(breaks):
        line = lines[row - 1]
        lines[row - 1] = f"{line[:column]}\n{' ' * random.randrange(12)}{line[column:]}"
    return "".join(lines)


def renamed(text, random):
    """Other names for the local variables of every function."""
    tree = ast.parse(text)
    for function in ast.walk(tree):
        if isinstance(function, ast.FunctionDef | ast.AsyncFunctionDef):
            nodes = list(ast.walk(function))
            names = [node for node in nodes if isinstance(node, ast.Name)]
            fixed = {node.arg for node in nodes if isinstance(node, ast.arg)}
            fixed |= {name for node in nodes if isinstance(node, ast.Global | ast.Nonlocal) for name in node.names}
            assigned = sorted({name.id for name in names if isinstance(name.ctx, ast.Store)} - fixed)
            new = {name: f"v{random.getrandbits(32):x}" for name in assigned}
            for name in names:
                name.id = new.get(name.id, name.id)
    return ast.unparse(tree) + "\n"
