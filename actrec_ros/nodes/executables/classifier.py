"""The classifier node: converts features to each person's activity, posture and fall state."""

from __future__ import annotations

from typing import Any

from actrec_ros import msg
from actrec_ros.classifier_stage import ClassifierStage
from actrec_ros.data import Monitoring
from actrec_ros.messages import Origin
from actrec_ros.models import load_builtin_model
from actrec_ros.nodes import conversions, qos
from actrec_ros.nodes.executables.stage import StageNode
from actrec_ros.nodes.outputs.activity import ActivityPublisher
from actrec_ros.nodes.runtime.base import ERROR, DiagnosticResult
from actrec_ros.nodes.runtime.process import run_node
from actrec_ros.nodes.runtime.sessions import SessionFilter
from actrec_ros.nodes.runtime.subscriber import FrameSubscriber

_UPSTREAM_TIMEOUT_S = 10.0


class ClassifierNode(StageNode):
    def __init__(self) -> None:
        super().__init__("classifier", ("camera.timeout_s", "falls", "zones", "robot.ros4hri"))

    def configure(self) -> None:
        load_builtin_model(self.sensor)  # Preload, so that the first track does not stall.
        self._stage = ClassifierStage(self.settings, self.load_custom_model())

    def start(self) -> None:
        self._session = None
        self._origin: Origin | None = None
        self._publisher = ActivityPublisher(self, self.sensor)
        sessions = SessionFilter(self.settings.camera.chain_id, self.room)
        self._subscriber = FrameSubscriber(self, self._on_features, self._on_timeout, sessions)
        self._subscriber.subscribe(msg.SceneFeatures, self.get_topic_name("features"), qos.STAGES)
        self.on_settings_changed()

    def on_settings_changed(self) -> None:
        self._stage.settings = self.settings

    def get_diagnostics(self) -> DiagnosticResult:
        result = self._subscriber.get_diagnostics()
        timeout_s = _UPSTREAM_TIMEOUT_S + self.settings.camera.timeout_s
        if self._subscriber.silence_duration_s > timeout_s:
            message = "the segmentation or features node is silent: check that both are active"
            return DiagnosticResult(ERROR, message, result.values)
        return result

    def _on_features(self, message: Any) -> None:
        features = conversions.features_from_message(message)
        self._origin = origin = conversions.origin_from_message(message.moment)
        if message.moment.session != self._session:
            self._session = message.moment.session
            self._stage.reset()
            self._publisher.end_tracks(features.moment, origin)
        if features.moment.monitoring == Monitoring.NO_FRAMES:
            self._publisher.publish_no_frames(features.moment, origin)
        else:
            self._publisher.publish(self._stage.process(features), origin)

    def _on_timeout(self) -> None:
        # The origin comes from segmentation, so the first state also proves a complete chain.
        if self._origin:
            self._publisher.publish_no_frames(self.create_no_frames_info(), self._origin)


def main() -> int:
    return run_node(ClassifierNode)
