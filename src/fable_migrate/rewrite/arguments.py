"""Sets and removes one request's arguments, wherever they are written.

An edit is made where the argument is written. If other models are sent from there too, it depends on the
model. If that cannot be said there, the dict of arguments is adjusted on its way into the call.
"""

from __future__ import annotations

import ast
from textwrap import indent
from typing import TYPE_CHECKING

from fable_migrate.analysis import tree
from fable_migrate.analysis.request import Request
from fable_migrate.analysis.scopes import module_of, scope_of
from fable_migrate.analysis.tracing.values import Built, Entry, ExtraKeywords
from fable_migrate.analysis.tree import parent
from fable_migrate.api.models import Can
from fable_migrate.rewrite.code import Refusal, all_of, branch, conjunct, quoted, ref, tight
from fable_migrate.rewrite.gates import spread_of

if TYPE_CHECKING:
    from fable_migrate.rewrite.plan import Plan

OLD = "\2"
"""In new code for an argument, stands for its present value."""
_HAS_OMIT = (0, 69)
_HAS_OUTPUT_CONFIG = (0, 77)


class Arguments:
    def __init__(self, plan: Plan, request: Request) -> None:
        self._plan = plan
        self._request = request
        self._removed: list[Entry] = []
        self._overrides: dict[str, str | None] = {}
        self._optional: set[str] = set()
        self._override_needs = Can.NOTHING

    def sdk_is_before(self, version: tuple[int, ...]) -> bool:
        """Whether the project allows an SDK older than `version`."""
        allowed = self._plan.survey.project.sdk_range(module_of(self._request.call).path)
        return self._request.route.name == "sdk" and bool(allowed and allowed.lowest and allowed.lowest < version)

    def _sharers(self, entry: Entry) -> list[Request]:
        return [sender for sender in self._plan.survey.senders(entry.value) if sender is not self._request]

    def _is_gated(self, entry: Entry, needs: Can) -> bool:
        senders = (self._request, *self._sharers(entry))
        return any(not sender.models.moving or sender.models.needs_gate(needs) for sender in senders)

    def is_editable(self, entry: Entry, needs: Can = Can.NOTHING) -> bool:
        if entry.is_implied or self._plan.survey.is_sent_elsewhere(entry):
            return False
        return not self._is_gated(entry, needs) or self._plan.gates.is_possible(
            self._request, entry.value, self._sharers(entry)
        )

    def _gate(self, entry: Entry, needs: Can, *, on_target: bool = True) -> str:
        if not self._is_gated(entry, needs):
            return ""
        return self._plan.gates.test(self._request, entry.value, self._sharers(entry), on_target=on_target)

    def replace(self, entry: Entry, arm: ast.expr, code: str, needs: Can = Can.NOTHING, for_any: str = "") -> None:
        """Gives one arm of the argument's value another value. `for_any` suits whatever value a caller gives."""
        if not self.is_editable(entry, needs) and OLD not in code and self._is_default_for_caller(entry, needs):
            self._plan.draft(self._request.site).add_item(self._request.site, f"{entry.key}={code}")
            return
        if not self.is_editable(entry, needs):
            code = for_any if for_any and len(self._plan.survey.sent_by(self._request.call)) > 1 else code
            self.override(entry, code, needs)
            return
        if not self._plan.is_first((arm, code)):
            return
        code, test, statement = code.replace(OLD, ref(arm)), self._gate(entry, needs), entry.holder
        if test and isinstance(statement, ast.Assign) and statement.value is arm and arm.end_lineno != arm.lineno:
            own = f"{ref(statement.targets[0])} = {code}"
            self._plan.draft(arm).restate(statement, f"if {test}:\n    {own}\nelse:\n    {ref(statement)}")
            return
        if test:
            code = f"{code} if {test} else {branch(arm)}"
            code = f"({code})" if isinstance(above := parent(arm), ast.IfExp) and above.body is arm else code
        self._plan.draft(arm).replace(arm, code, sets_argument=True)

    def _is_default_for_caller(self, entry: Entry, needs: Can) -> bool:
        """Whether it stands in `{"key": default, **overrides}`, so that this request's caller can give its own."""
        request, holder = self._request, entry.holder
        if not (request.frame and isinstance(holder, ast.Dict) and holder.keys[-1] is None):
            return False
        is_forwarded = all(
            isinstance(v, ExtraKeywords) for v in request.tracer.values(holder.values[-1], request.frame)
        )
        is_plain_call = all(keyword.arg for keyword in request.site.keywords)
        return is_forwarded and is_plain_call and entry in request.entries and not request.models.needs_gate(needs)

    def remove(self, entry: Entry, needs: Can = Can.NOTHING) -> None:
        if not self.is_editable(entry, needs) or self._plan.survey.is_read_back(entry):
            self.override(entry, None, needs)
            return
        if not self._plan.is_first((entry.value, None)):
            return
        draft, value = self._plan.draft(entry.value), entry.value
        test = self._gate(entry, needs)
        if statement := _statement_setting(entry):
            owner = parent(statement)
            if test and isinstance(owner, ast.If) and owner.body == [statement] and not owner.orelse:
                draft.replace(owner.test, f"{conjunct(owner.test)} and {self._gate(entry, needs, on_target=False)}")
            elif test:
                draft.restate(statement, f"if {self._gate(entry, needs, on_target=False)}:\n    {ref(statement)}")
            else:
                draft.remove(statement)
        elif not isinstance(parent(value), ast.keyword | ast.Dict):
            raise Refusal("it is set inside a larger expression", value)
        elif not test:
            draft.remove_item(value)
            self._removed.append(entry)
        elif omit := self._omit(entry.holder):
            draft.replace(value, f"{omit} if {test} else {branch(value)}", sets_argument=True)
        else:
            draft.swap_item(value, f"**({{}} if {test} else {{{quoted(str(entry.key))}: {ref(value)}}})")

    def add(self, key: str, code: str, beside: Entry, needs: Can = Can.NOTHING, when: str = "") -> None:
        """Adds an argument next to `beside`, so that it is given whenever that one is, and `when` holds."""
        paths = self._request.route.paths(key)
        path = paths[-1] if key == "output_config" and self.sdk_is_before(_HAS_OUTPUT_CONFIG) else paths[0]
        outer, _, name = path.rpartition(".")
        if not self.is_editable(beside, needs):
            if when or self._request.is_left_out_by_a_caller(beside):
                raise Refusal(
                    f"`{key}` is needed only by some of the requests that share these arguments", beside.value
                )
            self.override(Entry(path, beside.value, None, beside.holder), code, needs)
            return
        test = all_of(self._gate(beside, needs), when)
        is_inside_outer = bool(outer) and beside in self._request.at_path(f"{outer}.{beside.key}")
        if outer and not is_inside_outer:
            self._add_nested(outer, name, code, beside, test)
        elif outer or beside in self._request.entries:
            self._add_beside(name, code, beside, test)
        else:
            self._add_beside(name, code, self._request.written("model")[0], test)

    def _add_nested(self, outer: str, name: str, code: str, beside: Entry, test: str) -> None:
        existing = self._request.at_path(outer)
        if not existing:
            top = beside if beside in self._request.entries else self._request.written("model")[0]
            self._add_beside(outer, f"{{{quoted(name)}: {code}}}", top, test)
        elif len(existing) == 1 and self._request.is_unconditional(existing[0]):
            self.merge(existing[0].value, name, code, test)
        else:
            raise Refusal(f"`{outer}` is set only on some paths", existing[0].value)

    def merge(self, mapping: ast.expr, name: str, code: str, test: str = "") -> None:
        """Adds a key to a dict that is an argument's value."""
        item = f"**({{{quoted(name)}: {code}}} if {test} else {{}})" if test else f"{quoted(name)}: {code}"
        if isinstance(mapping, ast.Dict):
            self._plan.draft(mapping).add_item(mapping, item)
        else:
            may_be_none = any(getattr(v, "value", True) is None for v in self._request.tracer.values(mapping))
            spread = f"({branch(mapping)} or {{}})" if may_be_none else tight(mapping)
            self._plan.draft(mapping).replace(mapping, f"{{**{spread}, {item}}}")

    def _add_beside(self, name: str, code: str, beside: Entry, test: str) -> None:
        draft, holder = self._plan.draft(beside.value), beside.holder
        if statement := _statement_setting(beside):
            setter = statement.value.func if isinstance(statement, ast.Expr) else tree.assigned_target(beside.value)  # type: ignore[attr-defined]
            line = f"{ref(setter.value)}[{quoted(name)}] = {code}"  # type: ignore[union-attr]
            draft.beside(statement, f"if {test}:\n    {line}" if test else line)
            return
        assert isinstance(holder, ast.expr)
        if test and (omit := self._omit(holder)):
            item = f"{name}={code} if {test} else {omit}"
        elif test:
            item = f"**({{{quoted(name)}: {code}}} if {test} else {{}})"
        else:
            item = f"{name}={code}" if isinstance(holder, ast.Call) else f"{quoted(name)}: {code}"
        draft.add_item(holder, item, after=beside.value)

    def _omit(self, holder: ast.AST) -> str | None:
        """The SDK's marker for an argument that is not given, where the file can already import the SDK."""
        if holder is not self._request.call or self._request.route.name != "sdk":
            return None
        name = "NOT_GIVEN" if self.sdk_is_before(_HAS_OMIT) else "omit"
        if scope_of(holder).owner("anthropic") and not _is_for_typing_only(
            scope_of(holder).module.globals("anthropic")
        ):
            return f"anthropic.{name}"
        body = module_of(holder).source.tree.body
        if any(isinstance(statement, ast.ImportFrom) and statement.module == "anthropic" for statement in body):
            self._plan.draft(holder).imports["anthropic", name] = None
            return name
        return None

    def read(self, entry: Entry) -> str:
        """Code for the argument's value at the call."""
        if entry.holder is self._request.body:
            return ref(entry.value)
        spread = spread_of(self._request)
        if spread is None or not tree.is_plain(spread):
            raise Refusal("its arguments are built in another place and shared", entry.value)
        return f"{ref(spread)}[{quoted(str(entry.key))}]"

    def override(self, entry: Entry, code: str | None, needs: Can = Can.NOTHING) -> None:
        is_nested = "." in str(entry.key) or (entry.key_node is not None and entry not in self._request.entries)
        is_sometimes = code is not None and not (self._request.is_unconditional(entry) and self._is_in_every(entry))
        if spread_of(self._request) is None or is_nested or is_sometimes:
            raise Refusal("the argument is shared with requests to other models", entry.value)
        self._overrides[str(entry.key)] = code.replace(OLD, self.read(entry)) if code and OLD in code else code
        self._override_needs |= needs

    def adjust_if_given(self, key: str, code: str, needs: Can) -> None:
        self._overrides[key] = code
        self._optional.add(key)
        self._override_needs |= needs

    def default_within(self, key: str, name: str, code: str, needs: Can) -> None:
        """Gives a key to a dict argument that some paths set and some do not, unless it has that key."""
        spread = spread_of(self._request)
        if not (spread and tree.is_plain(spread) and all(spread in e.through for e in self._request.given(key))):
            raise Refusal(f"`{key}` is set only on some paths", self._request.call)
        self._overrides[key] = f"{{{quoted(name)}: {code}, **{ref(spread)}.get({quoted(key)}, {{}})}}"
        self._override_needs |= needs

    def _is_in_every(self, entry: Entry) -> bool:
        """Whether each dict that the request's arguments can come in has this very entry."""
        request, spread = self._request, spread_of(self._request)
        dicts = [v for v in request.tracer.values(spread, request.frame) if isinstance(v, Built)] if spread else []
        entries = (request.tracer.containers.entries(each) for each in {d.node: d for d in dicts}.values())
        holding = [any(own.value is entry.value for own in found) for found in entries]
        return entry.key == "messages" or all(holding) or not any(holding)

    def settle(self) -> None:
        for entry in self._removed:
            # An `extra_body={...}` that has lost its last key goes too.
            holder = entry.holder
            is_wrapper = isinstance(parent(holder), ast.keyword) and holder is not self._request.body
            if isinstance(holder, ast.Dict) and is_wrapper and self._plan.draft(holder).is_emptied(holder):
                self._plan.draft(holder).remove_item(holder)
        if not (self._overrides and (spread := spread_of(self._request))):
            return
        if self._is_spent(spread) and not self._plan.turn(self._request).reads_later(spread):
            self._plan.draft(spread).before(tree.statement_of(spread), self._adjusting_statements(spread))
        else:
            self._plan.draft(spread).replace(spread, self._adjusted(spread), sets_argument=True)

    def _is_spent(self, spread: ast.expr) -> bool:
        """Whether the dict is made for this one call and never read again, so that it can be changed in place."""
        statement, reaching = tree.statement_of(spread), self._request.tracer.reaching
        bindings = reaching.bindings(spread) if isinstance(spread, ast.Name) and tree.function_of(spread) else []
        if len(bindings) != 1 or scope_of(bindings[0]) is not scope_of(spread) or "system" in self._overrides:
            return False
        made = bindings[0]
        is_own = getattr(parent(made), "kwarg", None) is made or isinstance(tree.assigned_value(made), ast.Dict)
        is_typed = "dict" not in tree.shape(getattr(parent(made), "annotation", None) or ast.Name("dict")).lower()
        others = (read for read in reaching.reads(made, tree.dotted(spread)) if not tree.contains(statement, read))
        is_last = all(tree.start(read) < tree.start(statement) for read in others)
        is_once = all(tree.contains(loop, made) for loop in tree.loops_around(spread))
        return is_own and not is_typed and is_last and is_once and not isinstance(statement, ast.If | ast.While)

    def _adjusting_statements(self, spread: ast.expr) -> str:
        lines = [
            f"{ref(spread)}.pop({quoted(key)}, None)" if code is None else f"{ref(spread)}[{quoted(key)}] = {code}"
            for key, code in self._overrides.items()
        ]
        code = "\n".join(
            f"if {quoted(key)} in {ref(spread)}:\n    {line}" if key in self._optional else line
            for key, line in zip(self._overrides, lines, strict=True)
        )
        test = self._override_gate(spread)
        return f"if {test}:\n{indent(code, '    ')}" if test else code

    def _adjusted(self, spread: ast.expr) -> str:
        dropped = [quoted(key) for key, code in self._overrides.items() if code is None]
        items = {key: f"{quoted(key)}: {code}" for key, code in self._overrides.items() if code is not None}
        changed = [
            f"**({{{item}}} if {quoted(key)} in {ref(spread)} else {{}})" if key in self._optional else item
            for key, item in items.items()
        ]
        code = tight(spread)
        if dropped:
            test = f"!= {dropped[0]}" if len(dropped) == 1 else f"not in ({', '.join(dropped)})"
            code = f"{{k: v for k, v in {code}.items() if k {test}}}"
        if changed:
            code = f"{{**{code}, {', '.join(changed)}}}"
        test = self._override_gate(spread)
        return f"({code} if {test} else {branch(spread)})" if test else code

    def _override_gate(self, spread: ast.expr) -> str:
        twins = self._plan.survey.sent_by(self._request.call)
        is_gated = any(not twin.models.moving or twin.models.needs_gate(self._override_needs) for twin in twins)
        return self._plan.gates.test(self._request, spread, twins) if is_gated else ""


def _statement_setting(entry: Entry) -> ast.stmt | None:
    """The statement that does nothing but set the key."""
    if isinstance(entry.holder, ast.stmt):
        return entry.holder
    call = parent(entry.holder) if isinstance(entry.holder, ast.Dict) else entry.holder
    statement = parent(call) if call else None
    count = len(entry.holder.values if isinstance(entry.holder, ast.Dict) else getattr(call, "keywords", ()))
    is_only = tree.called_name(call) == "setdefault" or (tree.called_name(call) == "update" and count == 1)
    return statement if isinstance(statement, ast.Expr) and is_only else None


def _is_for_typing_only(bindings: list[ast.AST]) -> bool:
    return bool(bindings) and all("TYPE_CHECKING" in str([ast.unparse(t) for t, _ in tree.guards(b)]) for b in bindings)
