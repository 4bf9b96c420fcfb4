"""Values that enter the program from outside: the environment, flags and config files."""

from __future__ import annotations

import ast
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.scopes import body_scope, implied_item, module_of, source_text
from fable_migrate.analysis.tracing.calls import default_of, owner_of
from fable_migrate.analysis.tracing.values import (
    Built,
    Class,
    Const,
    Entry,
    Frame,
    Function,
    Instance,
    Opaque,
    Override,
    Value,
)
from fable_migrate.analysis.tree import parent
from fable_migrate.project import ConfigValue

if TYPE_CHECKING:
    from fable_migrate.analysis.tracing.tracer import Tracer

_READS_VARIABLE = re.compile(r"os\.getenv|decouple\.config|environs?\.Env\(\)(\.str|\.int)?|.*\.config\.Config\(\)")
_ENVIRONMENT = re.compile(r"os\.environ|dotenv\.dotenv_values\(\)")
_CONFIG_FILE = re.compile(
    r"(?:.*(?:yaml|YAML\(\)|json5?|toml\w*|OmegaConf)\.(?:safe_|full_)?loads?|.*ConfigParser)\(\)(.*)"
)
_KEY = re.compile(r"\[([^]]*)\]|\.(\w+)")
_FIELD = re.compile(r"(dataclasses|attrs?)\.(field|ib)|(pydantic|sqlmodel).*\.(Field|PrivateAttr)|fastapi\.\w+")
_NAMESPACE = re.compile(r".*(parse_args\(\)|parse_known_args\(\)\[0\]|argparse\.Namespace\(\))")


class Outside:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._reads: dict[tuple[ast.expr, str], ast.expr] = {} if tracer.is_rough else tracer.rough.outside._reads
        self._slots: dict[object, defaultdict[str, list[ast.Attribute | ast.Subscript]]] = {}

    def call_result(self, target: Opaque, call: ast.Call, frame: Frame | None) -> list[Value] | None:
        """The result of a call that reads a setting or declares a field; None for any other."""
        if _READS_VARIABLE.fullmatch(target.path) and call.args:
            names = self._tracer.constants(call.args[0], frame) or ["an environment variable"]
            variables = [value for name in names for value in self._variable(str(name), call)]
            return variables + self._default(call, 1, frame)
        if target.path in ("typer.Option", "typer.Argument"):
            return [*self._default(call, 0, frame), *self._flag(call, "a command-line option")]
        if target.path == "fastapi.Depends" and call.args:
            return list(self._made_by(call.args[0], frame))
        if _FIELD.fullmatch(target.path):
            factory = tree.keyword(call, "default_factory", "factory")
            return list(self._made_by(factory, frame)) if factory else self._default(call, 0, frame)
        return None

    def _default(self, call: ast.Call, position: int, frame: Frame | None) -> list[Value]:
        default = tree.argument(call, position, "default")
        return list(self._tracer.values(default, frame)) if default and tree.literal(default) is not ... else []

    def _made_by(self, factory: ast.expr, frame: Frame | None) -> Iterator[Value]:
        for maker in self._tracer.values(factory, frame):
            if isinstance(maker, Function):
                yield from self._tracer.results.of_function(maker, None, None)
            elif isinstance(maker, Class):
                yield Instance(maker.node)
            elif isinstance(maker, Opaque):
                yield maker.then(factory, "()") if "." in maker.path else Built(factory, None)

    def read(self, owner: Opaque, step: str, key: object, node: ast.AST) -> Iterator[Value]:
        """An attribute or item of something that the project does not define."""
        if _ENVIRONMENT.fullmatch(owner.path) and step[0] == "[":
            yield from self._variable(str(key), node)
            return
        is_namespace = _NAMESPACE.fullmatch(owner.path) or (
            owner.path == "?" and getattr(owner.node, "arg", "") == "args"
        )
        if is_namespace and (flagged := list(self._argparse(str(key), owner))):
            yield from flagged
            return
        value = owner.then(node, step)
        stored = [found for target in self.same_slot(node, ast.Store) for found in self._tracer.bound(target, None)]
        yield from [*self._from_config_file(value), *stored] or [value]

    def same_slot(self, node: ast.AST, kind: type[ast.AST]) -> list[ast.expr]:
        """The reads or writes of a slot of a foreign object, such as `st.session_state.messages`, in this file."""
        read = tree.field_read(node)
        if read is None or not isinstance(read[1], str):
            return []
        module, key = module_of(node), read[1]
        if (module, key, kind) not in self._slots:
            named = (n if isinstance(n, ast.Attribute) else parent(n) for n in module.named(key))
            slots = self._slots[module, key, kind] = defaultdict(list)
            for slot in named:
                if isinstance(slot, ast.Attribute | ast.Subscript) and isinstance(slot.ctx, kind):
                    slots[source_text(slot.value)].append(slot)
        alike = self._slots[module, key, kind]
        return [slot for slot in alike[source_text(read[0])] if self._shared(slot, read[0])] if alike else []

    def _shared(self, slot: ast.Attribute | ast.Subscript, owner: ast.expr) -> bool:
        """Whether two spellings of an object cannot be unrelated locals of the same name."""
        if not (isinstance(slot.value, ast.Name) and isinstance(owner, ast.Name)):
            return True
        return bool(set(self._tracer.reaching.bindings(slot.value)) & set(self._tracer.reaching.bindings(owner)))

    def _variable(self, name: str, node: ast.AST) -> Iterator[Value]:
        yield Override(node, name)
        for value in self._by_last_key.get(name.lower(), []):
            if value.is_environment and self._can_set_for(value.path, module_of(node).path):
                yield _configured(node, value)

    def _can_set_for(self, config: str, reader: str) -> bool:
        """A folder with Python of its own is another program, whose environment is its own too."""
        folder = config.rpartition("/")[0]
        return not folder or reader.startswith(f"{folder}/") or not self._tracer.codebase.has_python_in(folder)

    def stored_variable(self, read: ast.Name) -> Iterator[Value]:
        """`%store -r NAME` in a notebook reads what another one saved with `%store NAME`."""
        codebase, home = self._tracer.codebase, module_of(read)
        if home.source.is_notebook and re.search(rf"%store -r .*\b{read.id}\b", home.source.text):
            saving = codebase.project.containing(f"%store {read.id}")
            nearest = max(saving, key=lambda path: len(posixpath.commonpath([path, home.path])), default=None)
            if nearest and (module := codebase.module(nearest)):
                yield from self._tracer.member(module, read.id)

    def _from_config_file(self, value: Opaque) -> Iterator[Value]:
        return (_configured(value.node, found) for found in self._config_values(value, []))

    def config_entries(self, section: Opaque, spread: ast.expr, frame: Frame | None) -> Iterator[Entry]:
        """The scalars of a config file's section that is passed whole, as in `**config["writer"]`."""
        return self.implied_entries((found.keys[-1] for found in self._config_values(section, ["*"])), spread, frame)

    def implied_entries(self, keys: Iterable[str], spread: ast.expr, frame: Frame | None) -> Iterator[Entry]:
        for key in dict.fromkeys(keys):
            if (spread, key) not in self._reads:
                self._reads[spread, key] = implied_item(spread, key)
            holder = parent(spread) or spread
            yield Entry(key, self._reads[spread, key], frame, holder, spread, through=(spread,), is_implied=True)

    def _config_values(self, value: Opaque, below: list[str]) -> Iterator[ConfigValue]:
        match = _CONFIG_FILE.fullmatch(value.path)
        keys = [*(item or attribute for item, attribute in _KEY.findall(match[1])), *below] if match else []
        if not keys or (keys == ["*"] and not below) or not _loads_a_file(value):
            return
        everything = (found for group in self._by_last_key.values() for found in group)
        for candidate in everything if keys[-1] == "*" else self._by_last_key.get(keys[-1].lower(), []):
            pairs = zip(keys, candidate.keys, strict=False)
            is_at_path = len(keys) == len(candidate.keys) and all(a == b or "*" in (a, b) for a, b in pairs)
            if is_at_path and not candidate.is_private and self._is_opened(candidate.path):
                yield candidate

    def _is_opened(self, path: str) -> bool:
        """Whether the code names the file, a file that it is a template of, or its folder."""
        folder, _, name = path.rpartition("/")
        stem = name.rpartition(".")[0]
        names = [name, re.sub(r"[._-](example|sample|template|dist)", "", name), f'"{stem}"']
        names += [f"{folder.rpartition('/')[2]}{after}" for after in ("/", '" /')] if folder else []
        return bool(
            self._tracer.memo.answer(("opened", path), lambda: self._tracer.codebase.project.containing(*names))
        )

    @cached_property
    def _by_last_key(self) -> dict[str, list[ConfigValue]]:
        project = self._tracer.codebase.project
        models = project.config_values()
        found = defaultdict(list)
        for value in dict.fromkeys([*models, *(s for model in models for s in project.config_siblings(model))]):
            found[value.keys[-1].lower() if value.keys else ""].append(value)
        return found

    def settings_field(self, lineage: tuple[ast.ClassDef, ...], target: ast.AST, name: str) -> Iterator[Value]:
        """The environment variable behind a pydantic-settings field."""
        declaration = tree.assigned_value(target)
        alias = (
            tree.keyword(declaration, "validation_alias", "alias", "env") if isinstance(declaration, ast.Call) else None
        )
        aliases = alias.args if isinstance(alias, ast.Call) else [alias]
        prefixes = (re.search(r"""env_prefix["']?\s*[=:]\s*["'](\w*)""", source_text(cls)) for cls in lineage)
        prefix = next((match[1] for match in prefixes if match), "")
        for given in aliases:
            yield from self._variable(str(tree.literal(given) or prefix + name).upper(), target)

    def _argparse(self, name: str, namespace: Opaque) -> Iterator[Value]:
        home = module_of(namespace.chain()[-1].node)
        for modules in (
            [home],
            self._tracer.codebase.modules(self._tracer.codebase.project.containing("add_argument")),
        ):
            calls = [parent(node) for module in modules for node in module.named("add_argument")]
            options = [call for call in calls if isinstance(call, ast.Call) and _destination(call) == name]
            for option in options:
                default = tree.keyword(option, "default")
                yield from self._tracer.values(default) if default else ()
                yield from self._flag(option, str(tree.literal(option.args[-1])))
            defaults = (parent(node) for module in ([home] if options else ()) for node in module.named("set_defaults"))
            for call in (call for call in defaults if isinstance(call, ast.Call)):
                given = tree.keyword(call, name)
                yield from self._tracer.values(given) if given else ()
                yield from self._tracer.calls.spread_argument(name, self._tracer.calls.invocation(call), None)
            if options:
                return

    def command_line_parameter(self, parameter: ast.arg) -> Iterator[Value]:
        """What click's decorators, or typer's annotations, give a command's parameter."""
        function = owner_of(parameter)
        for option in getattr(function, "decorator_list", ()):
            if tree.called_name(option) in ("option", "argument") and _destination(option) == parameter.arg:
                default = tree.keyword(option, "default")
                yield from self._tracer.values(default) if default else ()
                yield from self._flag(option, f"--{parameter.arg.replace('_', '-')}")
        notes = getattr(getattr(parameter.annotation, "slice", None), "elts", ())
        for note in notes:
            if tree.called_name(note) in ("Option", "Argument"):
                body_scope(function)
                default = default_of(parameter)
                yield from self._tracer.values(default) if default else ()
                yield from self._flag(note, f"--{parameter.arg.replace('_', '-')}")

    def option_reads(self, option: ast.Call) -> Iterator[ast.AST]:
        """Where the value of an argparse or click option turns up."""
        name, command = _destination(option), parent(option)
        if name and isinstance(command, tree.Def):
            yield from body_scope(command).bindings.get(name, [])[:1]
        elif name and tree.called_name(option) == "add_argument":
            for node in self._tracer.codebase.named(name, module_of(option), r"\.{}\b"):
                if isinstance(node, ast.Attribute) and any(value.node is option for value in self._tracer.values(node)):
                    yield node

    def _flag(self, option: ast.Call, name: str) -> Iterator[Value]:
        yield Override(option, name)
        if variable := self._tracer.constant(tree.keyword(option, "envvar")):
            yield from self._variable(str(variable), option)


def _configured(node: ast.AST, value: ConfigValue) -> Const:
    return Const(node, int(value.value) if value.value.isdecimal() else value.value, value)


def _loads_a_file(value: Opaque) -> bool:
    """`json.loads` also parses requests and replies, which say nothing about config files."""
    loader = next((step.node for step in value.chain() if step.path.endswith("json.loads()")), None)
    return loader is None or "read" in source_text(loader)


def _destination(option: ast.Call) -> str | None:
    """The attribute or parameter that an argparse or click option fills."""
    names = [name for name in map(tree.literal, option.args) if isinstance(name, str)]
    preferred = sorted(names, key=lambda name: (name.startswith("-"), not name.startswith("--")))
    given = tree.literal(tree.keyword(option, "dest"))
    return str(given) if given else preferred[0].lstrip("-").replace("-", "_") if preferred else None
