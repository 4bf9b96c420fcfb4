"""The reader for YAML. It works from events, so no tag is ever constructed and no nesting overflows a stack."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from fable_migrate.project.config.values import LIST_ITEM, Group, Node, Scalar
from fable_migrate.project.limits import MAX_CONFIG_DEPTH, MAX_CONFIG_NODES, UnreadableError, too_deep, too_many_values

# An anchor, a tag or a block scalar's header, with any comment after it.
_BEFORE_VALUE = re.compile(r"(?:(?:[&!]\S*|[|>][-+\d]*)(?:\s+|\#[^\r\n\x85\u2028\u2029]*)*+)*")


@dataclass
class _Open:
    group: Group
    is_mapping: bool
    anchor: str | None
    key: str | None = None

    def add(self, node: Node) -> None:
        if self.is_mapping and self.key is None:
            self.key = node.value if isinstance(node, Scalar) else "?"
        else:
            self.group.items.append((LIST_ITEM if self.key is None else self.key, node))
            self.key = None


def read_yaml(text: str) -> Group:
    """The documents of a stream share the top of the key path."""
    import yaml

    stack = [_Open(Group(), is_mapping=False, anchor=None)]
    anchors: dict[str | None, Node] = {}
    merged = 0
    try:
        for event in yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader)):
            if isinstance(event, yaml.CollectionStartEvent):
                stack.append(_Open(Group(), isinstance(event, yaml.MappingStartEvent), event.anchor))
                if len(stack) > MAX_CONFIG_DEPTH:
                    raise too_deep(MAX_CONFIG_DEPTH)
            elif isinstance(event, yaml.CollectionEndEvent):
                closed = stack.pop()
                merged += _merge_keys(closed.group)
                if merged > MAX_CONFIG_NODES:
                    raise too_many_values()
                anchors[closed.anchor] = closed.group
                stack[-1].add(closed.group)
            elif isinstance(event, yaml.ScalarEvent):
                anchors[event.anchor] = _scalar(text, event)
                stack[-1].add(anchors[event.anchor])
            elif isinstance(event, yaml.AliasEvent):
                stack[-1].add(anchors.get(event.anchor, Group()))
    except yaml.MarkedYAMLError as error:
        line = f" at line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UnreadableError(f"not valid YAML{line}") from None
    except (yaml.YAMLError, UnicodeError):
        raise UnreadableError("not valid YAML: it holds a control character or is not UTF-8") from None
    return Group([("", document) for _, document in stack[0].group.items])


def _scalar(text: str, event: Any) -> Scalar:
    before = _BEFORE_VALUE.match(text, event.start_mark.index, event.end_mark.index)
    assert before
    quotes = event.style in ("'", '"')
    value = event.value.strip() if event.style in ("|", ">") else event.value
    return Scalar(value, before.end() + quotes, event.end_mark.index - quotes)


def _merge_keys(mapping: Group) -> int:
    """Replaces `<<` by the entries that it brings in, and returns how many they are."""
    sources = [node for key, node in mapping.items if key == "<<" and isinstance(node, Group)]
    if not sources:
        return 0
    own = [(key, node) for key, node in mapping.items if key != "<<"]
    inherited: dict[str, Node] = {}
    for key, node in (item for source in sources for item in source.items):
        for name, value in node.items if key == LIST_ITEM and isinstance(node, Group) else [(key, node)]:
            inherited.setdefault(name, value)
    for key, _ in own:
        inherited.pop(key, None)
    mapping.items = [*inherited.items(), *own]
    return len(inherited)
