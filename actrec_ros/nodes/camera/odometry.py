"""Whether the robot that carries the camera is moving, from `odom`."""

from __future__ import annotations

import math
import time

from nav_msgs.msg import Odometry

from actrec_ros.nodes import qos
from actrec_ros.nodes.runtime.base import ActrecNode
from actrec_ros.nodes.runtime.executor import LatestMessage

_TIMEOUT_S = 1.0


class OdometryMonitor:
    def __init__(self, node: ActrecNode) -> None:
        self._node = node
        self._odometry = LatestMessage(node, Odometry, "odom", qos.LATEST_BEST_EFFORT)

    def is_robot_moving(self) -> bool:
        odometry = self._odometry.take_latest()
        if odometry is None or time.monotonic() - self._odometry.taken_at > _TIMEOUT_S:
            return False
        settings, twist = self._node.settings.camera, odometry.twist.twist
        speed, turn_rate = (math.hypot(v.x, v.y, v.z) for v in (twist.linear, twist.angular))
        return speed >= settings.moving_speed_m_s or turn_rate >= settings.turning_speed_rad_s
