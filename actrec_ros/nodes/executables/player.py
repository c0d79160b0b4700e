"""The player node: publishes a recording, until its end, or a live camera on the image topics."""

from __future__ import annotations

import heapq
import itertools
import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from rclpy.duration import Duration
from rclpy.qos import DurabilityPolicy, QoSProfile
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Empty

from actrec_ros.data import Frame, Monitoring, Sensor
from actrec_ros.errors import SettingError
from actrec_ros.messages import set_fields, to_nanoseconds, to_time_fields
from actrec_ros.msg import ActivityState
from actrec_ros.nodes import qos
from actrec_ros.nodes.camera import topics
from actrec_ros.nodes.conversions import image_to_message
from actrec_ros.nodes.launching.launch_plan import open_recordings
from actrec_ros.nodes.runtime.base import WARN, ActrecNode, DiagnosticResult
from actrec_ros.nodes.runtime.executor import restart_timer
from actrec_ros.nodes.runtime.process import run_node
from actrec_ros.recordings import Recording
from actrec_ros.settings.camera import PLAYER_PARAMETERS
from actrec_ros.settings.urls import extract_secrets

_MAX_IN_FLIGHT = 8  # Well below every queue depth in the chain.
_RESPONSE_TIMEOUT_S = 20.0
_STARTUP_WARNING_DELAY_S = 15.0
_FINAL_ACK_TIMEOUT_S = 2
_POLL_PERIOD_S = 0.02
_MAX_FRAME_GAP_S = 60.0
_LATCHED_QOS = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class _Channel:
    """One camera of the recording, and the stamps of its frames that have no state yet."""

    def __init__(self, node: ActrecNode, recording: Recording) -> None:
        self.recording = recording
        self.topic = node.resolve_topic_name(topics.DEFAULT_TOPICS[recording.sensor])
        if not recording.is_live:
            node.create_publisher(Empty, self.topic + topics.REPLAY_MARKER_SUFFIX, 1)
        self.publisher = node.create_publisher(Image, self.topic, qos.STAGES)
        self.in_flight_stamps: deque[int] = deque()
        self.responded_at: float | None = None
        self._info_publisher = None
        if recording.is_live:
            return
        frames = iter(recording)
        first_frame = next(frames)
        self.frames = itertools.chain([first_frame], frames)
        if first_frame.intrinsics and recording.sensor is Sensor.DEPTH:
            topic = topics.list_camera_info_topics(node, self.topic)[0]
            self._info_publisher = node.create_publisher(CameraInfo, topic, _LATCHED_QOS)
            self._info_publisher.publish(_build_camera_info(first_frame, recording.frame_id))

    @property
    def is_chain_ready(self) -> bool:
        info = self._info_publisher
        if info and not (info.get_subscription_count() and info.wait_for_all_acked(Duration())):
            return False
        return self.responded_at is not None

    def on_state(self, state: Any) -> None:
        stamp_ns = to_nanoseconds(state.header.stamp)
        if state.monitoring != Monitoring.NO_FRAMES and stamp_ns in self.in_flight_stamps:
            while self.in_flight_stamps.popleft() != stamp_ns:
                pass
        if not self.in_flight_stamps or state.monitoring != Monitoring.NO_FRAMES:
            self.responded_at = time.monotonic()

    def has_in_flight(self, count: int) -> bool:
        """Return whether at least `count` frames are in flight. They expire after a timeout."""
        if self.responded_at and time.monotonic() - self.responded_at > _RESPONSE_TIMEOUT_S:
            self.in_flight_stamps.clear()
            self.responded_at = time.monotonic()
        return len(self.in_flight_stamps) >= count


class PlayerNode(ActrecNode):
    node_parameters = PLAYER_PARAMETERS

    def __init__(self) -> None:
        super().__init__("player")
        self._options = {name: self.get_parameter(name).value for name in PLAYER_PARAMETERS}

    def configure(self) -> None:
        if extract_secrets(self._options["recording"])[1]:
            raise SettingError("any node can read `recording`: write its password as ${VARIABLE}")
        names = ("recording", "sensor", "fps", "image_topic", "depth_topic")
        self._recordings = open_recordings(*(self._options[name] for name in names))
        self._is_live = self._recordings[0].is_live
        self._lockstep = self._options["lockstep"] and not self._is_live

    def start(self) -> None:
        self._channels = {each.sensor: _Channel(self, each) for each in self._recordings}
        if self._lockstep:
            self.create_subscription(ActivityState, "activity", self._on_state, qos.ACTIVITY)
        use_sim_time = self.get_parameter("use_sim_time").value
        self._clock_publisher = self.create_publisher(Clock, "/clock", 1) if use_sim_time else None
        self._started_at, self._published_count = time.monotonic(), 0
        self._playback, self._is_blocked = (
            self._play_camera() if self._is_live else self._play_frames(),
            False,
        )
        self._timer = self.create_steady_timer(_POLL_PERIOD_S, self._advance_playback)

    def get_diagnostics(self) -> DiagnosticResult:
        values = {"recording": self._options["recording"], "published": self._published_count}
        is_overdue = time.monotonic() - self._started_at > _STARTUP_WARNING_DELAY_S
        if is_overdue and not self._published_count:
            return DiagnosticResult(WARN, "waiting for the other nodes to connect", values)
        return DiagnosticResult(values=values)

    def _on_state(self, state: Any) -> None:
        for channel in self._channels.values():
            if channel.topic == state.source:
                channel.on_state(state)
                if self._is_blocked:
                    self._advance_playback()

    def _advance_playback(self) -> None:
        pause_s = next(self._playback, 0.0)
        self._is_blocked = pause_s is None
        restart_timer(self._timer, _POLL_PERIOD_S if pause_s is None else pause_s)

    def _play_camera(self) -> Iterator[float | None]:
        for frame in self._recordings[0].poll_frames():
            if frame:
                self._publish_frame(self._channels[frame.sensor], frame)
            yield 0.0

    def _play_frames(self) -> Iterator[float | None]:
        """Yield the seconds to pause, or None to wait for the other nodes."""
        while not self._is_connected():
            yield None
        yield self._options["settle_s"]
        self.get_logger().info(f"playing {self._options['recording']}")
        channels = self._channels.values()
        due_at, previous_ns = time.monotonic(), None
        for frame in heapq.merge(*(channel.frames for channel in channels), key=_get_recorded_ns):
            recorded_ns = _get_recorded_ns(frame)
            if previous_ns is not None:
                gap_s = min(max(recorded_ns - previous_ns, 0) / 1e9, _MAX_FRAME_GAP_S)
                due_at += gap_s / self._options["rate"]
            previous_ns = recorded_ns
            yield max(due_at - time.monotonic(), 0.0)
            channel = self._channels[frame.sensor]
            while channel.has_in_flight(_MAX_IN_FLIGHT):
                yield None
                due_at = time.monotonic()
            self._publish_frame(channel, frame)
        while any(channel.has_in_flight(1) for channel in channels):
            yield None
        for channel in channels:
            channel.publisher.wait_for_all_acked(Duration(seconds=_FINAL_ACK_TIMEOUT_S))
        self.get_logger().info(f"the recording has ended, after {self._published_count} frames")
        self.is_finished = True

    def _is_connected(self) -> bool:
        channels = self._channels.values()
        if not all(channel.publisher.get_subscription_count() for channel in channels):
            return False
        if not self._lockstep:
            return True
        subscribers = {each.node_name for each in self.get_subscriptions_info_by_topic("activity")}
        alerts_ready = "fall_alert" in subscribers or not self._options["wait_for_alerts"]
        return alerts_ready and all(channel.is_chain_ready for channel in channels)

    def _publish_frame(self, channel: _Channel, frame: Frame) -> None:
        stamp_ns = frame.stamp_ns
        if self._clock_publisher:
            self._clock_publisher.publish(set_fields(Clock(), {"clock": to_time_fields(stamp_ns)}))
        message = image_to_message(frame.image, stamp_ns, channel.recording.frame_id)
        channel.publisher.publish(message)
        self._published_count += 1
        if self._lockstep:
            channel.in_flight_stamps.append(stamp_ns)


def _get_recorded_ns(frame: Frame) -> int:
    return frame.stamp_ns if frame.arrival_ns is None else frame.arrival_ns


def _build_camera_info(frame: Frame, frame_id: str) -> CameraInfo:
    assert frame.intrinsics
    fx, fy, cx, cy = map(float, frame.intrinsics)
    height, width = frame.image.shape
    info = CameraInfo(width=width, height=height, k=[fx, 0.0, cx, 0.0, fy, cy, 0.0, 0.0, 1.0])
    info.header.frame_id = frame_id
    return info


def main() -> int:
    return run_node(PlayerNode)
