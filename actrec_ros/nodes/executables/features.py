"""The features node: converts person crops to the feature type that the model specifies."""

from __future__ import annotations

from typing import Any

from actrec_ros import msg
from actrec_ros.data import Monitoring, SceneFeatures
from actrec_ros.features.stage import FeatureStage
from actrec_ros.nodes import conversions, qos
from actrec_ros.nodes.executables.stage import StageNode
from actrec_ros.nodes.runtime.base import DiagnosticResult
from actrec_ros.nodes.runtime.process import run_node
from actrec_ros.nodes.runtime.sessions import SessionFilter
from actrec_ros.nodes.runtime.subscriber import FrameSubscriber


class FeaturesNode(StageNode):
    def __init__(self) -> None:
        super().__init__("features")

    def configure(self) -> None:
        self._stage = FeatureStage(self.settings, self.load_custom_model())

    def start(self) -> None:
        self._session = None
        self._publisher = self.create_stage_publisher(msg.SceneFeatures, "features")
        sessions = SessionFilter(self.settings.camera.chain_id, self.room)
        self._subscriber = FrameSubscriber(self, self._on_scene, sessions=sessions)
        self._subscriber.subscribe(msg.Scene, self.get_topic_name("scene"), qos.STAGES)

    def get_diagnostics(self) -> DiagnosticResult:
        return self._subscriber.get_diagnostics()

    def _on_scene(self, message: Any) -> None:
        if message.moment.session != self._session:
            self._session = message.moment.session
            self._stage.reset()
        scene = conversions.scene_from_message(message)
        has_no_frames = scene.moment.monitoring == Monitoring.NO_FRAMES
        features = SceneFeatures(scene.moment) if has_no_frames else self._stage.process(scene)
        self._publisher.publish(conversions.features_to_message(features, message.moment))


def main() -> int:
    return run_node(FeaturesNode)
