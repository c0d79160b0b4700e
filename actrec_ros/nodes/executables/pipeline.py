"""Segmentation, features and classifier in one node, for small robots."""

from __future__ import annotations

from actrec_ros import msg
from actrec_ros.data import Frame
from actrec_ros.models import load_builtin_model
from actrec_ros.nodes import conversions
from actrec_ros.nodes.camera import large_frames
from actrec_ros.nodes.executables.segmentation import SegmentationNode
from actrec_ros.nodes.outputs.activity import ActivityPublisher
from actrec_ros.nodes.outputs.overlay import OverlayFrame
from actrec_ros.nodes.runtime.process import run_node
from actrec_ros.pipeline import Pipeline


class PipelineNode(SegmentationNode):
    def __init__(self) -> None:
        super().__init__("pipeline", ("falls", "robot.ros4hri"))

    def configure(self) -> None:
        load_builtin_model(self.sensor)  # Preload, so that the first track does not stall.
        self._model = self.load_custom_model()

    def start(self) -> None:
        super().start()
        self._pipeline = Pipeline(self.settings, self._model, **self.segmenter_options)
        self.segmenter = self._pipeline.segmenter
        self._features_publisher = self.create_stage_publisher(msg.SceneFeatures, "features")
        self._publisher = ActivityPublisher(self, self.sensor)

    def on_settings_changed(self) -> None:
        self._pipeline.classifier.settings = self.settings

    def process_frame(self, frame: Frame) -> OverlayFrame:
        scene, features, states = self._pipeline.process(frame)
        self.publish_scene(scene)
        if self._features_publisher.get_subscription_count():
            info = conversions.frame_info_to_message(scene.moment, self.camera.origin, self.session)
            self._features_publisher.publish(conversions.features_to_message(features, info))
        self._publisher.publish(states, self.camera.origin)
        return OverlayFrame(frame.image, scene, features, states)

    def on_timeout(self) -> None:
        super().on_timeout()
        self._publisher.publish_no_frames(self.create_no_frames_info(), self.camera.origin)


def main() -> int:
    large_frames.configure_process()
    return run_node(PipelineNode)
