"""The fall-alert node's locations: from tf to `FallAlert.position` and `approach_pose`."""

from __future__ import annotations

from typing import Any

from geometry_msgs.msg import PoseStamped

from actrec_ros.alerts.incidents.incident import (
    IncidentEvent,
    IncidentStatus,
    IncidentType,
    Location,
)
from actrec_ros.data import State
from actrec_ros.errors import explain_missing_module
from actrec_ros.messages import read_origin, set_fields
from actrec_ros.nodes import qos
from actrec_ros.nodes.runtime.base import ActrecNode
from actrec_ros.robot.geometry import Transform
from actrec_ros.robot.locator import PersonLocator
from actrec_ros.robot.standard_fields import build_approach_fields


class Positioning:
    def __init__(self, node: ActrecNode) -> None:
        self._node = node
        # Volatile: a subscriber that starts later must not drive to an old goal.
        self._publisher = node.create_publisher(PoseStamped, "approach_pose", qos.STAGES)
        self._locator = PersonLocator(node.settings.robot, self._lookup_transform)
        self._first_stamp_ns: int | None = None
        self._reported_problems: set[str] = set()
        self._transforms, self._import_problem = None, ""
        try:
            from actrec_ros.nodes.robot.transforms import TransformSource

            self._transforms = TransformSource(node)
        except ModuleNotFoundError as error:
            self._import_problem = explain_missing_module(error)
            if node.settings.robot.areas:
                self._warn_once("tf2", f"robot.areas is ignored: {self._import_problem}")

    def locate_person(self, state: State, message: Any, source: str) -> Location | None:
        """`message` is the ActivityState of `state`."""
        origin = read_origin(message, message.header.frame_id)._replace(source=source)
        self._locator.settings = self._node.settings.robot
        location = self._locator.locate_person(state, origin)
        if location and location.is_fixed:
            first_ns = location.stamp_ns if self._first_stamp_ns is None else self._first_stamp_ns
            self._first_stamp_ns = min(first_ns, location.stamp_ns)
        elif (state.on_floor or state.fall) and state.track.seen:
            self._explain_failure(source, bool(state.track.position or origin.intrinsics))
        return location

    def publish_goal(self, event: IncidentEvent) -> None:
        """Only for a confirmed person on the floor, located since this node started."""
        status, incident = event
        location, first_ns = incident.location, self._first_stamp_ns
        is_new = location and first_ns is not None and location.stamp_ns >= first_ns
        is_down = incident.kind in (IncidentType.FALL, IncidentType.LONG_LIE)
        # A recording must not move a real robot, but a simulated one may.
        is_allowed = not incident.is_replay or self._node.get_parameter("use_sim_time").value
        if location and is_new and is_down and is_allowed and status is IncidentStatus.CONFIRMED:
            now_ns = self._node.get_clock().now().nanoseconds
            if fields := build_approach_fields(location, self._node.settings.robot, now_ns):
                self._publisher.publish(set_fields(PoseStamped(), fields))

    def _lookup_transform(self, target: str, source: str, stamp_ns: int) -> Transform | None:
        if self._transforms is None:
            return None
        return self._transforms.lookup_transform(target, source, stamp_ns)

    def _explain_failure(self, source: str, has_geometry: bool) -> None:
        """A fixed camera needs no map position, so nothing is logged unless /tf is published."""
        if not self._node.count_publishers("/tf"):
            return
        prefix = f"no position in {self._node.settings.robot.fixed_frame} for {source}"
        if self._transforms is None:
            self._warn_once("tf2", f"{prefix}: {self._import_problem}")
        elif not has_geometry:
            self._warn_once(f"{source} info", f"{prefix}: it has no calibrated camera_info")
        else:
            cause = self._transforms.last_error or (
                "expected tf for the image's frame_id, an optical frame (z forward, y down) "
                "above robot.floor_height_m"
            )
            self._warn_once(f"{source} tf", f"{prefix}: {cause}")

    def _warn_once(self, key: str, text: str) -> None:
        if key not in self._reported_problems:
            self._reported_problems.add(key)
            self._node.get_logger().warning(text)
