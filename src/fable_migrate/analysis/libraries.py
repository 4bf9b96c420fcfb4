"""Whether a call into a library gives the same result each time."""

from __future__ import annotations

import ast
import re

from fable_migrate.analysis import tree
from fable_migrate.analysis.tracing.tracer import Tracer
from fable_migrate.analysis.tracing.values import Opaque

_CHANGING = re.compile(
    r"(?:datetime|arrow|pendulum|.*timezone).*\.(?:now|utcnow|today)|time\.(?:time|ctime|strftime|monotonic|localtime)"
    r"|(?:random|uuid|secrets)\..*|input|next"
)
_PURE = re.compile(
    r"\w+|(?:json|textwrap|string|os\.path|platform|sys|re|math|copy|typing|inspect|getpass|socket|yaml|jinja2|html)\..*"
    r"|os\.(?:getenv|getcwd|environ.*)|pathlib\.Path(?:\.\w+|\(\)(?!.*(?:read|exists|glob|iterdir|open)).*)?|anthropic\..*"
)
_PURE_METHODS = frozenset(dir(str)) | {
    *("get", "items", "keys", "values", "copy", "isoformat", "strftime", "render", "substitute", "safe_substitute"),
    *("model_json_schema", "model_dump", "schema", "to_dict", "to_params", "resolve", "date"),
}
_READS_A_FILE = ("read", "read_text", "read_bytes")


def _paths(tracer: Tracer, call: ast.Call) -> list[str]:
    return [kind.path for kind in tracer.kinds.of(call.func) if isinstance(kind, Opaque)]


def always_changes(tracer: Tracer, call: ast.Call) -> bool:
    """A clock, a random value or the user's input."""
    is_search = tree.called_name(call) == "next" and not any(map(tree.is_plain, call.args[:1]))
    return not is_search and any(_CHANGING.fullmatch(path) for path in _paths(tracer, call))


def may_change(tracer: Tracer, call: ast.Call) -> bool:
    """Whether the result may depend on more than the arguments, such as on a file."""
    name, paths = tree.called_name(call), _paths(tracer, call)
    if name in ("getcwd", "cwd") and tracer.codebase.mentions("chdir("):
        return True
    is_pure = name in _PURE_METHODS or all(_PURE.fullmatch(path) for path in paths)
    return not is_pure or paths == ["open"] or name in _READS_A_FILE
