#!/usr/bin/env python3
"""Hand each `approach_pose` to Nav2, so that the robot goes to a person on the floor."""

import contextlib

import rclpy
from action_msgs.msg import GoalStatus
from geometry_msgs.msg import PoseStamped
from rclpy.action import ActionClient
from rclpy.executors import ExternalShutdownException
from rclpy.node import Node

try:
    from nav2_msgs.action import NavigateToPose
except ModuleNotFoundError:
    raise SystemExit("nav2_msgs is missing: sudo apt install ros-$ROS_DISTRO-nav2-msgs") from None


class GoToPerson(Node):
    def __init__(self):
        super().__init__("go_to_person")
        self.client = ActionClient(self, NavigateToPose, "navigate_to_pose")
        self.create_subscription(PoseStamped, "approach_pose", self.on_pose, 1)

    def on_pose(self, pose):
        if not self.client.wait_for_server(timeout_sec=5.0):
            self.get_logger().error("navigate_to_pose has no server: start Nav2")
            return
        self.get_logger().info(f"going to {pose.pose.position.x:.2f}, {pose.pose.position.y:.2f}")
        future = self.client.send_goal_async(NavigateToPose.Goal(pose=pose))
        future.add_done_callback(self.on_response)

    def on_response(self, future):
        if future.result().accepted:
            future.result().get_result_async().add_done_callback(self.on_result)
        else:
            self.get_logger().error("Nav2 rejected the goal")

    def on_result(self, future):
        if future.result().status == GoalStatus.STATUS_SUCCEEDED:
            self.get_logger().info("arrived")
        else:
            self.get_logger().error(f"did not arrive: goal status {future.result().status}")


if __name__ == "__main__":
    rclpy.init()
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(GoToPerson())
