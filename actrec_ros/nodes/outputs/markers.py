"""RViz markers for depth tracks: a sphere per person, with the activity label above it."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from visualization_msgs.msg import Marker, MarkerArray

from actrec_ros.data import State
from actrec_ros.messages import Origin, set_fields, to_time_fields
from actrec_ros.nodes import qos
from actrec_ros.nodes.runtime.base import ActrecNode

_NORMAL_COLOR = {"r": 0.2, "g": 0.75, "b": 0.35, "a": 0.9}
_FALLEN_COLOR = {"r": 0.95, "g": 0.15, "b": 0.15, "a": 0.9}
_SPHERE_DIAMETER_M, _TEXT_HEIGHT_M, _TEXT_OFFSET_M = 0.3, 0.18, 0.35
_LIFETIME_NS = 10**9


class MarkerPublisher:
    def __init__(self, node: ActrecNode) -> None:
        self._publisher = node.create_publisher(MarkerArray, "markers", qos.LATEST)

    def publish(self, states: Sequence[State], origin: Origin) -> None:
        if self._publisher.get_subscription_count():
            markers = [marker for state in states for marker in _build_markers(state, origin)]
            self._publisher.publish(MarkerArray(markers=markers))


def _build_markers(state: State, origin: Origin) -> Iterator[Marker]:
    track = state.track
    if track.position is None:
        return
    x, y, z = map(float, track.position)
    text = f"{track.id}: {state.activity}" + (", fallen" if state.fall else "")
    for name, marker_type, size, offset in (
        ("body", Marker.SPHERE, _SPHERE_DIAMETER_M, 0.0),
        ("label", Marker.TEXT_VIEW_FACING, _TEXT_HEIGHT_M, _TEXT_OFFSET_M),
    ):
        fields = {
            "header": {"stamp": to_time_fields(state.moment.stamp_ns), "frame_id": origin.frame_id},
            "ns": f"{origin.source}/{name}",
            "id": track.id,
            "type": marker_type,
            "action": Marker.DELETE if track.ended else Marker.ADD,
            "pose": {"position": {"x": x, "y": y - offset, "z": z}},  # y points down.
            "scale": dict.fromkeys("xyz", size),
            "color": _FALLEN_COLOR if state.fall or state.on_floor else _NORMAL_COLOR,
            "lifetime": to_time_fields(_LIFETIME_NS),
            "text": text,
        }
        yield set_fields(Marker(), fields)
