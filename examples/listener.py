#!/usr/bin/env python3
"""Log each change of activity: a template for a custom subscriber."""

import contextlib

import rclpy
from actrec_ros.msg import ActivityState
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node


class ActivityListener(Node):
    def __init__(self):
        super().__init__("activity_listener")
        self.activities = {}
        self.create_subscription(ActivityState, "activity", self.on_state, 100)

    def on_state(self, state):
        track_key = state.source, state.track_id
        if state.monitoring != ActivityState.MONITORING_OK:
            self.get_logger().warning(f"{state.source} is not monitored", throttle_duration_sec=10)
        if state.track_id == ActivityState.NOBODY or state.track_ended:
            self.activities.pop(track_key, None)
        elif self.activities.get(track_key) != state.activity:
            self.activities[track_key] = state.activity
            self.get_logger().info(f"person {state.track_id}: {state.activity}")


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(ActivityListener())
