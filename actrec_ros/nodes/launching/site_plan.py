"""Maps a parameter file with a `/ROOM/**` section per room to the nodes of the whole site."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from actrec_ros.errors import ActrecError, SettingError
from actrec_ros.nodes.launching.launch_plan import (
    NodeSpec,
    build_alert_spec,
    build_node_specs,
    check_ros_name,
)
from actrec_ros.settings.files import NODE_NAMES, list_node_patterns


class SitePlan(NamedTuple):
    nodes: list[NodeSpec]
    """A chain for each valid room, then the fall-alert node."""
    errors: list[str]
    """One message for each room that is not started."""


def build_site_plan(params_file: str, parameters: Mapping[str, Any] | None = None) -> SitePlan:
    """An error outside the rooms' sections raises ActrecError. The fall-alert node also expects
    the rooms that have errors, so that caregivers learn that they are not monitored."""
    if not params_file:
        raise SettingError("params_file:= is required: a parameter file with a section per room")
    alert_node = build_alert_spec({"params_file": params_file}, parameters)
    patterns = list_node_patterns(params_file)
    namespaces = [each for each in dict.fromkeys(map(_get_namespace, patterns)) if each]
    if not namespaces:
        raise SettingError(f"{params_file} has no room: add a section such as `/kitchen/**:`")
    nodes, errors = [], []
    names = _split_list(alert_node.parameters.get("alerts.rooms", ""), ",")
    topics = _split_list(alert_node.parameters.get("alerts.topics", "").replace(",", " "), " ")
    for namespace in namespaces:
        own_patterns = [pattern for pattern in patterns if _get_namespace(pattern) == namespace]
        name = next(filter(None, map(patterns.get, own_patterns)), namespace.strip("/"))
        name = name.replace(",", "")  # Lists of rooms are separated by commas.
        try:
            check_ros_name(namespace, f"{params_file}: ", "; `room:` takes any text")
            topics.append(f"{namespace}/activity")
            if namespace in own_patterns:
                raise SettingError(f"the section {namespace} names no node; write {namespace}/**")
            arguments = {"params_file": params_file, "namespace": namespace, "room": name}
            nodes += build_node_specs({**arguments, "chained": "1", "alerts": "0"}, parameters)
        except (ActrecError, OSError) as error:
            errors.append(f"the room {name} is not started: {error}")
        names.append(name)
    lists = {
        "alerts.rooms": ", ".join(dict.fromkeys(names)),
        "alerts.topics": " ".join(dict.fromkeys(topics)),
    }
    alert_node = replace(alert_node, parameters={**alert_node.parameters, **lists})
    return SitePlan([*nodes, alert_node], errors)


def _get_namespace(node_pattern: str) -> str:
    """Return the room's namespace that a section is for; empty if it is not for one room."""
    namespace, _, node = node_pattern.rpartition("/")
    if "*" not in node and node not in NODE_NAMES:
        namespace = node_pattern  # `/kitchen:` is a mistake for `/kitchen/**:`.
    return "" if "*" in namespace else namespace


def _split_list(text: str, separator: str) -> list[str]:
    return [item.strip() for item in text.split(separator) if item.strip()]
