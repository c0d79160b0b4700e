"""A test robot: publishes odometry, tf and a camera's calibration, and another node's boxes."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import Any

from geometry_msgs.msg import TransformStamped
from nav_msgs.msg import Odometry
from sensor_msgs.msg import CameraInfo

from actrec_ros.messages import set_fields, to_point_fields, to_time_fields
from actrec_ros.nodes import qos
from benchmarks.live.camera import FRAME_ID
from benchmarks.live.graph import Graph

_ODOM_ORIGIN_XY = (3.0, -2.0)


class RobotPublisher:
    """The tree is map → odom → base_link → the camera. `mount` is a translation and quaternion."""

    def __init__(
        self,
        graph: Graph,
        mount: Sequence[Iterable[float]],
        intrinsics: Sequence[float],
        size: tuple[int, int],
    ) -> None:
        from tf2_msgs.msg import TFMessage

        fx, fy, cx, cy = map(float, intrinsics)
        info = CameraInfo(width=size[0], height=size[1], k=[fx, 0, cx, 0, fy, cy, 0, 0, 1.0])
        info.header.frame_id = FRAME_ID
        graph.create_publisher(CameraInfo, "camera_info", qos.ALERTS).publish(info)
        camera = _build_transform("base_link", FRAME_ID, 0, *mount)
        static = graph.create_publisher(TFMessage, "/tf_static", qos.ALERTS)
        static.publish(TFMessage(transforms=[camera]))
        self._tf = graph.create_publisher(TFMessage, "/tf")
        self._odometry = graph.create_publisher(Odometry, "odom")
        self._previous: tuple[int, Sequence[float]] | None = None

    def publish_pose(self, stamp_ns: int, pose: Sequence[float]) -> None:
        """`pose` is x, y and yaw of base_link in the map."""
        (x, y, yaw), (odom_x, odom_y) = pose, _ODOM_ORIGIN_XY
        rotation = 0, 0, math.sin(yaw / 2), math.cos(yaw / 2)
        transforms = [
            _build_transform("map", "odom", stamp_ns, (odom_x, odom_y, 0), (0, 0, 0, 1)),
            _build_transform("odom", "base_link", stamp_ns, (x - odom_x, y - odom_y, 0), rotation),
        ]
        self._tf.publish(self._tf.msg_type(transforms=transforms))
        odometry = Odometry()
        if self._previous:
            elapsed_s, previous = (stamp_ns - self._previous[0]) / 1e9, self._previous[1]
            odometry.twist.twist.linear.x = math.dist(pose[:2], previous[:2]) / elapsed_s
            odometry.twist.twist.angular.z = (yaw - previous[2]) / elapsed_s
        self._odometry.publish(odometry)
        self._previous = stamp_ns, pose


def build_detections(stamp_ns: int, boxes: Iterable[Sequence[float]]) -> Any:
    """Return a Detection2DArray with one person for each (x, y, width, height)."""
    from vision_msgs.msg import Detection2D, Detection2DArray, ObjectHypothesisWithPose

    person = {"hypothesis": {"class_id": "person", "score": 0.9}}
    message = set_fields(Detection2DArray(), {"header": {"stamp": to_time_fields(stamp_ns)}})
    for box in boxes:
        x, y, width, height = map(float, box)
        center = {"position": {"x": x + width / 2, "y": y + height / 2}}
        fields = {
            "bbox": {"center": center, "size_x": width, "size_y": height},
            "results": [set_fields(ObjectHypothesisWithPose(), person)],
        }
        message.detections.append(set_fields(Detection2D(), fields))
    return message


def _build_transform(
    parent: str, child: str, stamp_ns: int, translation: Iterable[float], rotation: Iterable[float]
) -> Any:
    fields = {
        "header": {"stamp": to_time_fields(stamp_ns), "frame_id": parent},
        "child_frame_id": child,
        "transform": {
            "translation": to_point_fields(tuple(translation)),
            "rotation": dict(zip("xyzw", map(float, rotation), strict=True)),
        },
    }
    return set_fields(TransformStamped(), fields)
