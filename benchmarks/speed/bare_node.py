"""The minimum cost of a Python node: it takes each message, and at most forwards its stamp.

python -m benchmarks.speed.bare_node INPUT_TOPIC [OUTPUT_TOPIC]
"""

import contextlib
import sys
from typing import Any

import rclpy
from actrec_ros.msg import ActivityState, Scene, SceneFeatures
from rclpy.signals import SignalHandlerOptions
from sensor_msgs.msg import Image

from actrec_ros.messages import set_fields, to_nanoseconds, to_time_fields
from actrec_ros.nodes import qos
from actrec_ros.nodes.camera import large_frames
from actrec_ros.nodes.runtime.executor import spin_while

MESSAGE_TYPES = {
    "image": Image,
    "scene": Scene,
    "features": SceneFeatures,
    "activity": ActivityState,
}


def main(source: str, target: str = "") -> None:
    if source == "image":
        large_frames.configure_process()
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    node = rclpy.create_node(f"bare_{source}", start_parameter_services=False)
    publisher = node.create_publisher(MESSAGE_TYPES[target], target, qos.STAGES) if target else None
    response = MESSAGE_TYPES[target]() if target else None

    def on_message(message: Any) -> None:
        if publisher and response:
            stamp_ns = (
                to_nanoseconds(message.header.stamp)
                if source == "image"
                else message.moment.stamp_ns
            )
            if target == "activity":
                set_fields(response.header.stamp, to_time_fields(stamp_ns))
            else:
                response.moment.stamp_ns = stamp_ns
            publisher.publish(response)

    node.create_subscription(MESSAGE_TYPES[source], source, on_message, qos.STAGES)
    with contextlib.suppress(KeyboardInterrupt):
        spin_while(node, lambda: True)


if __name__ == "__main__":
    main(*sys.argv[1:])
