"""The ROS 2 nodes. No other package imports rclpy."""

from actrec_ros.threads import use_one_thread

use_one_thread()
