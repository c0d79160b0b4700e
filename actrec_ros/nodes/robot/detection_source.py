"""`detector:=topic`: the subscription to another node's detections."""

from __future__ import annotations

from rclpy.qos import QoSProfile, ReliabilityPolicy
from vision_msgs.msg import Detection2DArray

from actrec_ros.data import DetectorStatus, Frame
from actrec_ros.nodes.runtime.base import ActrecNode
from actrec_ros.nodes.runtime.executor import MessageQueue
from actrec_ros.robot.topic_detector import MAX_PENDING_COUNT, TopicDetector

_QOS = QoSProfile(depth=MAX_PENDING_COUNT, reliability=ReliabilityPolicy.BEST_EFFORT)


class DetectionSource:
    def __init__(self, node: ActrecNode) -> None:
        self.detector = TopicDetector(node.settings.segmentation.rotation_deg)
        self._queue = MessageQueue(node, Detection2DArray, "detections", _QOS)

    def add_frame(self, frame: Frame) -> None:
        self.detector.add_frame(frame, self._queue.take_messages())

    def get_problem(self) -> str:
        """Return why the detector is silent, with the remedy; empty if it is not."""
        if self.detector.status is DetectorStatus.OK:
            return ""
        topic = self._queue.subscription.topic_name
        if self.detector.unmatched_count:
            return (
                f"the stamps on {topic} match no frame of the last 2 s: "
                "the detector must copy the image's header, and answer within that time"
            )
        return (
            f"no vision_msgs/Detection2DArray arrives on {topic}: start the detector, make it "
            "publish empty results too, or select its topic with detections:="
        )
