"""Reads each room's section of the parameter file, which ROS applies only in that namespace."""

from __future__ import annotations

import logging
import sys
from collections.abc import Iterable
from itertools import pairwise
from typing import Any

from rclpy.node import Node

from actrec_ros.errors import SettingError
from actrec_ros.settings.files import read_values

_NO_ROOM_NAMESPACE = "/no room"  # Not a valid ROS name, so only wildcards match it.
logger = logging.getLogger(__name__)


def read_room_overrides(node: Node, topics: Iterable[str]) -> dict[str, dict[str, Any]]:
    """Return, by topic, the values that are specific to its namespace. Errors are logged."""
    path = node.get_parameter("params_file").value
    paths = [path] if path else [b for a, b in pairwise(sys.argv) if a == "--params-file"]
    overrides: dict[str, dict[str, Any]] = {topic: {} for topic in topics}
    for topic, values in overrides.items():
        namespace = topic.rpartition("/")[0] or "/"
        for path in paths if namespace != node.get_namespace() else ():
            try:
                shared = read_values(path, namespace=_NO_ROOM_NAMESPACE)
                own = read_values(path, namespace=namespace)
            except SettingError as error:
                logger.error("%s. %s uses the alert node's own parameters.", error, namespace)
            else:
                values |= {name: value for name, value in own.items() if value != shared.get(name)}
        values.pop("alerts.replay", None)
    return overrides
