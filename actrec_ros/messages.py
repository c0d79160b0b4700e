"""Conversion between State and ActivityState without ROS, shared by the nodes and bag I/O."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from actrec_ros.data import (
    BoundingBox,
    DetectorStatus,
    Fall,
    FrameInfo,
    Intrinsics,
    Monitoring,
    Sensor,
    State,
    Track,
)


class Origin(NamedTuple):
    """The room, resolved image topic, coordinate frame and geometry of a camera's states."""

    room: str
    source: str
    frame_id: str
    intrinsics: Intrinsics | None = None
    """Of the unrotated image."""
    rotation_deg: int = 0


def read_message_definition(name: str) -> str:
    """Return the text of msg/`name`.msg."""
    return (Path(__file__).with_name("definitions") / f"{name}.msg").read_text(encoding="utf-8")


def to_time_fields(stamp_ns: int) -> dict[str, int]:
    sec, nanosec = divmod(int(stamp_ns), 10**9)
    return {"sec": sec, "nanosec": nanosec}


def to_box_fields(box: BoundingBox) -> dict[str, int]:
    """Return the fields of a sensor_msgs/RegionOfInterest."""
    x, y, width, height = (max(0, int(value)) for value in box)
    return {"x_offset": x, "y_offset": y, "width": width, "height": height, "do_rectify": False}


def to_point_fields(point: Sequence[float] | None) -> dict[str, float]:
    """Return the fields of a geometry_msgs/Point; zeros for None."""
    return dict(zip("xyz", map(float, point or (0, 0, 0)), strict=True))


def to_nanoseconds(time: Any) -> int:
    """Convert a builtin_interfaces/Time."""
    return time.sec * 10**9 + time.nanosec


def to_state_fields(state: State, origin: Origin) -> dict[str, Any]:
    """Return every ActivityState field as a Python value, with a dict per nested message."""
    frame_info, track, fall = state.moment, state.track, state.fall
    return {
        "header": {"stamp": to_time_fields(frame_info.stamp_ns), "frame_id": origin.frame_id},
        "room": origin.room,
        "source": origin.source,
        "sensor": frame_info.sensor.value,
        "monitoring": int(frame_info.monitoring),
        "zones_stale": bool(state.zones_stale),
        "track_id": int(track.id),
        "track_ended": bool(track.ended),
        "hidden": not track.seen,
        "activity": str(state.activity),
        "confidence": float(state.confidence),
        "labels": [str(label) for label in state.probabilities],
        "probabilities": [float(value) for value in state.probabilities.values()],
        "view": str(state.view),
        "box": to_box_fields(track.box),
        "has_position": track.position is not None,
        "position": to_point_fields(track.position),
        "height": float(track.extent.max_height) if track.extent else 0.0,
        "posture": str(state.posture),
        "on_floor": bool(state.on_floor),
        "fall_id": fall.id if fall else "",
        "fall_time": to_time_fields(fall.stamp_ns if fall else 0),
        "fall_probability": float(state.fall_probability),
        "zone": state.zone,
        "replay": bool(frame_info.is_replay),
        "detector": int(frame_info.detector),
        "view_changed": bool(frame_info.view_changed),
        "image_width": int(frame_info.size[0]),
        "image_height": int(frame_info.size[1]),
        "rotation_deg": origin.rotation_deg,
        "intrinsics": [float(value) for value in origin.intrinsics or ()],
    }


def set_fields(message: Any, fields: dict[str, Any]) -> Any:
    """Set a message's fields from nested dicts, and return it."""
    for name, value in fields.items():
        if isinstance(value, dict):
            set_fields(getattr(message, name), value)
        else:
            setattr(message, name, value)
    return message


def read_origin(message: Any, frame_id: str) -> Origin:
    """Read the Origin of an ActivityState or a Moment, which store `frame_id` differently."""
    has_intrinsics = len(message.intrinsics) == len(Intrinsics._fields)
    intrinsics = Intrinsics(*message.intrinsics) if has_intrinsics else None
    return Origin(message.room, message.source, frame_id, intrinsics, message.rotation_deg)


def state_from_message(message: Any) -> State:
    """Convert an ActivityState from this or any other recognizer.

    The message has no extent, and `moment.time` is its stamp in seconds. An
    unknown `monitoring` value maps to CANNOT_SEE, never to OK.
    """
    stamp_ns = to_nanoseconds(message.header.stamp)
    sensor = Sensor.DEPTH if message.sensor == Sensor.DEPTH else Sensor.COLOR
    is_known = message.monitoring in list(Monitoring)
    monitoring = Monitoring(message.monitoring) if is_known else Monitoring.CANNOT_SEE
    is_known = message.detector in list(DetectorStatus)
    detector = DetectorStatus(message.detector) if is_known else DetectorStatus.SILENT
    box, point = message.box, message.position
    return State(
        FrameInfo(
            stamp_ns,
            stamp_ns / 1e9,
            sensor,
            (message.image_width, message.image_height),
            monitoring,
            message.view_changed,
            message.replay,
            detector,
        ),
        Track(
            message.track_id,
            BoundingBox(box.x_offset, box.y_offset, box.width, box.height),
            position=(point.x, point.y, point.z) if message.has_position else None,
            seen=not message.hidden,
            ended=message.track_ended,
        ),
        activity=message.activity,
        confidence=message.confidence,
        probabilities=dict(zip(message.labels, map(float, message.probabilities), strict=False)),
        view=message.view,
        posture=message.posture,
        on_floor=message.on_floor,
        fall=Fall(message.fall_id, to_nanoseconds(message.fall_time)) if message.fall_id else None,
        zones_stale=message.zones_stale,
        fall_probability=message.fall_probability,
        zone=message.zone,
    )
