"""The segmentation node: converts camera frames to a crop of each tracked person."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from actrec_ros import msg
from actrec_ros.data import FULL_FRAME_TRACK_ID, DetectorStatus, Frame, Monitoring, Scene, Sensor
from actrec_ros.nodes import conversions
from actrec_ros.nodes.alerts.clip_frames import ClipFramePublisher
from actrec_ros.nodes.camera import large_frames
from actrec_ros.nodes.camera.source import CameraSource
from actrec_ros.nodes.executables.stage import StageNode
from actrec_ros.nodes.outputs.overlay import OverlayFrame, OverlayPublisher
from actrec_ros.nodes.runtime.base import OK, WARN, DiagnosticResult
from actrec_ros.nodes.runtime.process import run_node
from actrec_ros.nodes.runtime.sessions import create_session
from actrec_ros.segmentation.camera_monitor import STATUS_DESCRIPTIONS
from actrec_ros.segmentation.detector.builtin import BuiltinDetector
from actrec_ros.segmentation.stage import Segmenter

if TYPE_CHECKING:
    from actrec_ros.nodes.camera.direct import DirectCamera

_UNREPORTED_STATUSES = (Monitoring.OK, Monitoring.CAMERA_MOVING, Monitoring.NO_FRAMES)
"""A robot may drive, and the camera's own diagnostics explain missing frames."""
_DETECTOR_LIMITS = "people who keep still are not found, nor falls while the camera moves"
_DETECTOR_MESSAGES = {
    DetectorStatus.DISABLED: f"detector.source is none: {_DETECTOR_LIMITS}",
    DetectorStatus.NO_WEIGHTS: f"the person detector has no weights: {_DETECTOR_LIMITS}. "
    "Run `actrec download`, and restart",
}


class SegmentationNode(StageNode):
    def __init__(self, name: str = "segmentation", sections: tuple[str, ...] = ()) -> None:
        super().__init__(name, ("camera", "segmentation", "detector", "depth", "zones", *sections))

    def start(self) -> None:
        self._detections = None
        self.segmenter_options: dict[str, Any] = {}
        if self.settings.detector.source == "topic" and self.sensor is Sensor.COLOR:
            from actrec_ros.nodes.robot.detection_source import DetectionSource  # vision_msgs.

            self._detections = DetectionSource(self)
            self.segmenter_options["detector"] = self._detections.detector
        elif self.settings.detector.source == "builtin":
            detector = BuiltinDetector(self.settings.detector, wait_for_download=False)
            self.segmenter_options["detector"] = detector
        self.segmenter = Segmenter(self.settings, **self.segmenter_options)
        self.session = create_session(self.settings.camera.chain_id)
        self._scene_publisher = self.create_stage_publisher(msg.Scene, "scene")
        self.camera = self._open_camera()
        rotation_deg = self.settings.segmentation.rotation_deg
        self.camera.origin = self.camera.origin._replace(rotation_deg=rotation_deg)
        self._overlay = OverlayPublisher(self, self.get_topic_name("features"))
        self._clip_frames = ClipFramePublisher(self)
        self._monitoring = Monitoring.OK
        self._detector_status = DetectorStatus.OK
        self._track_count = 0

    def stop(self) -> None:
        self.camera.close()

    def on_settings_changed(self) -> None:
        self.segmenter.settings = self.settings

    def get_diagnostics(self) -> DiagnosticResult:
        result = self.camera.get_diagnostics()
        status = self._monitoring.name.lower()
        values = {**result.values, "monitoring": status, "tracks": self._track_count}
        values["detector"] = self._detector_status.name.lower()
        if result.level == OK and self._monitoring not in _UNREPORTED_STATUSES:
            return DiagnosticResult(WARN, STATUS_DESCRIPTIONS[self._monitoring], values)
        if result.level == OK and self._track_count >= self.settings.segmentation.max_people:
            message = (
                f"segmentation.max_people is {self._track_count}, and the limit is reached: "
                "raise it, or further people are not tracked"
            )
            return DiagnosticResult(WARN, message, values)
        if result.level == OK and self._detections and (problem := self._detections.get_problem()):
            return DiagnosticResult(WARN, f"{problem}. Until then, {_DETECTOR_LIMITS}", values)
        if result.level == OK and self._detector_status in _DETECTOR_MESSAGES:
            return DiagnosticResult(WARN, _DETECTOR_MESSAGES[self._detector_status], values)
        return DiagnosticResult(result.level, result.message, values)

    def process_frame(self, frame: Frame) -> OverlayFrame:
        scene = self.segmenter.process(frame)
        self.publish_scene(scene)
        return OverlayFrame(frame.image, scene)

    def publish_scene(self, scene: Scene) -> None:
        if self._scene_publisher.get_subscription_count():
            message = conversions.scene_to_message(scene, self.camera.origin, self.session)
            self._scene_publisher.publish(message)

    def on_timeout(self) -> None:
        self._monitoring = Monitoring.NO_FRAMES
        self.publish_scene(Scene(self.create_no_frames_info()))

    def _open_camera(self) -> CameraSource | DirectCamera:
        if not (self.settings.camera.url and self.sensor is Sensor.COLOR):
            return CameraSource(self, self.sensor, self._on_frame, self.on_timeout)
        from actrec_ros.nodes.camera.direct import DirectCamera  # Imports PyAV.

        return DirectCamera(self, self._on_frame, self.on_timeout)

    def _on_frame(self, frame: Frame) -> None:
        if self.is_replay:
            frame = replace(frame, is_replay=True)
        if self._detections:
            self._detections.add_frame(frame)
        overlay_frame = self.process_frame(frame)
        overlay_frame.floor_mask = self.segmenter.floor_mask
        self._monitoring = overlay_frame.scene.moment.monitoring
        self._detector_status = overlay_frame.scene.moment.detector
        tracks = [each.track for each in overlay_frame.scene.people if not each.track.ended]
        self._track_count = sum(track.id != FULL_FRAME_TRACK_ID for track in tracks)
        self._clip_frames.publish(frame.image, overlay_frame.scene, self.camera.origin)
        self._overlay.publish(overlay_frame, self.camera.origin)


def main() -> int:
    large_frames.configure_process()
    return run_node(SegmentationNode)
