"""What a user would otherwise write: one rclpy node that runs MediaPipe Pose on `image`.

It runs in MediaPipe's own environment, and imports ROS from the directories given as arguments.
"""

import contextlib
import sys
from typing import Any


def main() -> None:
    sys.path += sys.argv[1:]
    import mediapipe
    import numpy as np
    import rclpy
    from geometry_msgs.msg import PointStamped
    from rclpy.executors import ExternalShutdownException
    from sensor_msgs.msg import Image

    rclpy.init(args=[])
    node = rclpy.create_node("peer")
    pose = mediapipe.solutions.pose.Pose(model_complexity=1)
    publisher = node.create_publisher(PointStamped, "pose", 100)

    def on_image(image: Any) -> None:
        rgb = np.frombuffer(image.data, np.uint8).reshape(image.height, image.width, 3)
        landmarks = pose.process(rgb).pose_landmarks
        nose = PointStamped(header=image.header)
        nose.point.y = landmarks.landmark[0].y if landmarks else -1.0
        publisher.publish(nose)

    node.create_subscription(Image, "image", on_image, 30)
    with contextlib.suppress(KeyboardInterrupt, ExternalShutdownException):
        rclpy.spin(node)


if __name__ == "__main__":
    main()
