"""The parser of parameter files, for the nodes, the launch file and the command line.

It accepts ROS syntax (`/**`, node names, namespaces, nested or dotted keys), a plain file with
no `ros__parameters`, and the forms in which people type values: `1` for `1.0`, `2,5`, `"true"`.
"""

from __future__ import annotations

import contextlib
import logging
import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import yaml

from actrec_ros.errors import SettingError
from actrec_ros.settings import Settings
from actrec_ros.settings.document import parse_document
from actrec_ros.settings.fields import (
    Parameter,
    apply_overrides,
    find_parameter,
    iterate_parameters,
)
from actrec_ros.settings.rules import check_rule_zones

logger = logging.getLogger(__name__)

NODE_NAMES = {"fall_alert", "player"} | {
    prefix + stage
    for prefix in ("", "depth_")
    for stage in ("segmentation", "features", "classifier", "pipeline")
}
_MARKER = "ros__parameters"
_NODE_PARAMETERS = ("use_sim_time", "autostart")
_IGNORED_PARAMETERS = ("start_type_description_service", "qos_overrides")
_ALL_NODES = "/**"


class _Entry(NamedTuple):
    node_pattern: str  # A fully qualified node name, with optional wildcards.
    name: str  # Empty for a section without parameters, or with a SettingError as its value.
    value: Any
    line: int


def load_settings(
    path: str | os.PathLike[str] | None, *, node: str | None = None, namespace: str | None = None
) -> Settings:
    """Return the defaults, overridden by the file at `path` if given; see `read_values`."""
    values = read_values(path, node=node, namespace=namespace) if path else {}
    return apply_overrides(Settings(), values)


def read_values(
    path: str | os.PathLike[str],
    *,
    node: str | None = None,
    namespace: str | None = None,
    include_node_parameters: bool = False,
) -> dict[str, Any]:
    """Return a file's validated values by dotted name, each of its parameter's type.

    With `node`, a full name such as `/hall/classifier`, these are the values for that node. With
    `namespace`, they are those for any node in it. With neither, all sections apply. A named
    section overrides a wildcard. `include_node_parameters` adds `use_sim_time` and `autostart`.
    Only the sections that apply are validated, so that one room's error stops no other.
    """
    path = Path(path).expanduser()
    try:
        file_entries = _read_entries(path)
        if not any(entry.name for entry in file_entries):
            logger.warning("%s sets no parameter", path)
        if node is None and namespace is None:
            entries = _validate_entries(file_entries)
            _require_single_namespace([e for e in entries if e.name not in _NODE_PARAMETERS])
        else:
            entries = _validate_entries(_select_entries(file_entries, node, namespace))
        _check_rule_zones(entries, file_entries)
        if not include_node_parameters:
            entries = [entry for entry in entries if entry.name not in _NODE_PARAMETERS]
        values = _merge_entries(entries)
        apply_overrides(Settings(), {k: v for k, v in values.items() if k not in _NODE_PARAMETERS})
        return values
    except SettingError as error:
        raise SettingError(f"{path}: {error}") from error


def read_node_sections(path: str | os.PathLike[str]) -> dict[str, dict[str, Any]]:
    """Return all the validated values of a file, by node pattern and then by dotted name."""
    sections: dict[str, dict[str, Any]] = {}
    for entry in _validate_entries(_read_entries(Path(path).expanduser())):
        sections.setdefault(entry.node_pattern, {})[entry.name] = entry.value
    return sections


def list_node_patterns(path: str | os.PathLike[str]) -> dict[str, str]:
    """Return each section's node pattern with its `room`, if set. Nothing is validated."""
    path = Path(path).expanduser()
    try:
        entries = _read_entries(path)
    except SettingError as error:
        raise SettingError(f"{path}: {error}") from error
    rooms = {e.node_pattern: str(e.value.value).strip() for e in entries if e.name == "room"}
    return {entry.node_pattern: rooms.get(entry.node_pattern, "") for entry in entries}


def _read_entries(path: Path) -> list[_Entry]:
    document = parse_document(path)
    try:
        entries = list(_iterate_entries(document.tree, "", None))
    except RecursionError as error:
        raise SettingError("an alias refers to itself") from error
    return entries + [_Entry(pattern, "", error, 0) for pattern, error in document.errors.items()]


def _check_rule_zones(entries: list[_Entry], file_entries: list[_Entry]) -> None:
    """A rule may name a zone of any room in the file."""
    rules = [entry for entry in entries if entry.name.startswith("rules.")]
    zones = []
    for entry in file_entries if rules else ():
        if entry.name == "zones.named":
            with contextlib.suppress(SettingError):
                zones += _validate_entries([entry])
    check_rule_zones((entry.name, entry.value) for entry in rules + zones)


def _iterate_entries(
    tree: yaml.Node | None, node_pattern: str, name: str | None
) -> Iterator[_Entry]:
    """Walk the file. `name` is None while the keys are still namespaces and node names."""
    if tree is None:
        return
    line = tree.start_mark.line + 1
    if not isinstance(tree, yaml.MappingNode):
        if name is not None:
            yield _Entry(node_pattern or _ALL_NODES, name, tree, line)
        elif tree.value:
            error = SettingError(f"line {line}: expected lines of the form `name: value`")
            yield _Entry(node_pattern or _ALL_NODES, "", error, line)
        elif node_pattern:
            yield _Entry(node_pattern, "", tree, line)
        return
    for key, value in tree.value:
        segment = str(key.value).strip()
        if segment == "<<":
            yield from _iterate_entries(value, node_pattern, name)
        elif name is None and _is_marker(segment):
            yield from _iterate_entries(value, node_pattern, "")
        elif name is None and (segment.startswith(("/", "*")) or _has_marker(value)):
            yield from _iterate_entries(value, f"{node_pattern}/{segment.strip('/')}", None)
        else:
            segment = re.sub(r"[\s-]+", "_", segment.lower())
            yield from _iterate_entries(
                value, node_pattern, f"{name}.{segment}" if name else segment
            )


def _is_marker(segment: str) -> bool:
    return segment.lower() in (_MARKER, "ros_parameters")


def _has_marker(tree: yaml.Node) -> bool:
    return isinstance(tree, yaml.MappingNode) and any(
        _is_marker(str(key.value)) or _has_marker(value) for key, value in tree.value
    )


def _validate_entries(entries: Iterable[_Entry]) -> list[_Entry]:
    parameters = iterate_parameters(Settings(), section_name="NAME")
    sections = {name.partition(".")[0] for name, _ in parameters if "." in name}
    validated = []
    for entry in entries:
        name, value = entry.name, entry.value
        if isinstance(value, SettingError):
            raise value
        if not (name or value.value):
            continue
        if name.partition(".")[0] in _IGNORED_PARAMETERS or (name in sections and not value.value):
            continue
        try:
            if name in _NODE_PARAMETERS:
                parameter = Parameter(False, "")
                value = parameter.validate_value(name, _convert_value(value, parameter))
            else:
                declared = find_parameter(Settings(), name)
                value = _convert_value(value, declared) if declared else None
                apply_overrides(Settings(), {name: value})
        except SettingError as error:
            raise SettingError(f"line {entry.line}: {error}") from error
        validated.append(entry._replace(value=value))
    return validated


def _convert_value(tree: yaml.Node, parameter: Parameter) -> Any:
    """Convert to the parameter's type, or return the raw value for validation to reject."""
    if not isinstance(tree, yaml.ScalarNode):
        return [item.value for item in tree.value]
    text, value_type = tree.value.strip().strip("“”„"), type(parameter.default)
    if value_type is str:
        if tree.tag.endswith(":null"):
            return ""
        return next((c for c in parameter.choices if c.lower() == text.lower()), text)
    if value_type is bool:
        return yaml.SafeLoader.bool_values.get(text.lower(), text)
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", text):
        raise SettingError(
            f"{text} can be read in two ways; write {text.replace(',', '.')} "
            f"or {text.replace(',', '')}"
        )
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return text
    return int(number) if value_type is int and number.is_integer() else number


def _require_single_namespace(entries: list[_Entry]) -> None:
    namespaces = {entry.node_pattern.rpartition("/")[0] for entry in entries}
    named = sorted(namespace for namespace in namespaces if namespace.strip("/*"))
    if len(named) > 1:
        raise SettingError(f"it has parameters for {', '.join(named)}; choose one with --namespace")


def _select_entries(entries: list[_Entry], node: str | None, namespace: str | None) -> list[_Entry]:
    selected = [entry for entry in entries if _matches_node(entry.node_pattern, node, namespace)]
    if node is None and any(entry.node_pattern.rpartition("/")[0].strip("/*") for entry in entries):
        # Beside rooms, `kitchen:` is a mistake for `/kitchen/**:`, not a node of every room.
        names = {"*", "**", *NODE_NAMES}
        return [e for e in selected if e.node_pattern.count("/") > 1 or e.node_pattern[1:] in names]
    return selected


def _matches_node(node_pattern: str, node: str | None, namespace: str | None) -> bool:
    wildcards = {"**": "(/[^/]+)*", "*": "/[^/]+"}
    parts = [wildcards.get(part, "/" + re.escape(part)) for part in node_pattern.split("/") if part]
    if node_pattern.count("/") == 1:
        # ROS ties a bare node name to the root, so such a file would do nothing in a namespace.
        parts.insert(0, wildcards["**"])
    if node is None:
        node = f"{namespace}/any"
        if not node_pattern.endswith("*"):
            parts[-1] = wildcards["*"]
    return bool(re.fullmatch("".join(parts), re.sub("/+", "/", f"/{node}")))


def _merge_entries(entries: list[_Entry]) -> dict[str, Any]:
    def compute_specificity(entry: _Entry) -> int:
        return sum(part not in ("", "*", "**") for part in entry.node_pattern.split("/"))

    selected: dict[str, _Entry] = {}
    for entry in sorted(entries, key=compute_specificity, reverse=True):
        first = selected.setdefault(entry.name, entry)
        if compute_specificity(first) == compute_specificity(entry) and first.value != entry.value:
            raise SettingError(
                f"{entry.name} is set differently in line {first.line} ({first.node_pattern}) "
                f"and line {entry.line} ({entry.node_pattern})"
            )
    return {name: entry.value for name, entry in selected.items()}
