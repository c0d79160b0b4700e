"""Converts results to the fields of standard messages; a nested message is a dict."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Any

from actrec_ros.data import FULL_FRAME_TRACK_ID, NO_TRACK_ID, State
from actrec_ros.messages import Origin, to_point_fields, to_time_fields
from actrec_ros.robot.geometry import compute_approach_pose, get_camera_box
from actrec_ros.settings.robot import RobotSettings

if TYPE_CHECKING:
    from actrec_ros.alerts.incidents.incident import Location

_BODY_POSTURES = {"upright": 1, "sitting": 2, "bending": 3, "lying": 4}
"""hri_msgs/BodyPosture's STANDING, SITTING, CROUCHING and LAYING; 0 is OTHER."""


def is_visible_person(state: State) -> bool:
    track = state.track
    return track.seen and not track.ended and track.id not in (NO_TRACK_ID, FULL_FRAME_TRACK_ID)


def build_header_fields(state: State, origin: Origin) -> dict[str, Any]:
    return {"stamp": to_time_fields(state.moment.stamp_ns), "frame_id": origin.frame_id}


def build_detection_fields(state: State, origin: Origin) -> dict[str, Any]:
    """Return a vision_msgs/Detection2D without its `results`."""
    x, y, width, height = map(float, get_camera_box(state, origin))
    center = {"position": {"x": x + width / 2, "y": y + height / 2}}
    return {
        "header": build_header_fields(state, origin),
        "id": str(state.track.id),
        "bbox": {"center": center, "size_x": width, "size_y": height},
    }


def build_hypothesis_fields(state: State) -> list[dict[str, Any]]:
    """Return vision_msgs/ObjectHypothesisWithPose entries: the person, then their activity."""
    pose = {"pose": {"position": to_point_fields(state.track.position)}}
    return [
        {"hypothesis": {"class_id": class_id, "score": float(score)}, "pose": pose}
        for class_id, score in (("person", 1), (str(state.activity), state.confidence))
    ]


def build_roi_fields(state: State, origin: Origin) -> dict[str, Any]:
    """Return an hri_msgs/NormalizedRegionOfInterest2D."""
    x, y, width, height = map(float, get_camera_box(state, origin))
    image_width, image_height = state.moment.size[:: -1 if origin.rotation_deg % 180 else 1]
    return {
        "header": build_header_fields(state, origin),
        "xmin": x / image_width,
        "ymin": y / image_height,
        "xmax": min((x + width) / image_width, 1.0),
        "ymax": min((y + height) / image_height, 1.0),
        "c": 1.0,
    }


def build_posture_fields(state: State, origin: Origin) -> dict[str, Any]:
    """Return an hri_msgs/BodyPosture."""
    posture = _BODY_POSTURES.get(state.posture, 0)
    return {"header": build_header_fields(state, origin), "posture": posture}


def build_approach_fields(
    location: Location, settings: RobotSettings, stamp_ns: int
) -> dict[str, Any] | None:
    """Return a geometry_msgs/PoseStamped; None unless `location` is in the fixed frame."""
    if not (location.is_fixed and location.camera_xy):
        return None
    x, y, yaw = compute_approach_pose(
        location[:2], location.camera_xy, settings.approach_distance_m
    )
    return {
        "header": {"stamp": to_time_fields(stamp_ns), "frame_id": location.frame_id},
        "pose": {
            "position": to_point_fields((x, y, 0)),
            "orientation": {"z": math.sin(yaw / 2), "w": math.cos(yaw / 2)},
        },
    }
