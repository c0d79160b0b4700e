"""The `overlay` topic. Nothing is drawn, imported or subscribed to until it has a subscriber."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from sensor_msgs.msg import Image

from actrec_ros import msg
from actrec_ros.data import Array, Scene, SceneFeatures, State
from actrec_ros.messages import Origin, state_from_message, to_nanoseconds
from actrec_ros.nodes import conversions, qos
from actrec_ros.nodes.runtime.base import ActrecNode

_MAX_PENDING_FRAMES = 10


@dataclass
class OverlayFrame:
    """A camera image and the stage results available for it."""

    image: Array
    scene: Scene
    features: SceneFeatures | None = None
    states: list[State] = field(default_factory=list)
    floor_mask: Array | None = None


class BannerTracker:
    """Selects the incident status to display per track, from its states and `fall_alert`."""

    def __init__(self) -> None:
        self._statuses: dict[tuple[str, int], str] = {}
        self._fallen_track_ids: set[int] = set()

    def on_alert(self, alert: Any) -> None:
        if alert.status != msg.FallAlert.ACKNOWLEDGED:
            self._statuses[alert.source, alert.track_id] = alert.status

    def get_banners(self, source: str, states: Sequence[State]) -> dict[int, str]:
        """`fall_alert` retains old alerts, so only a track displayed as fallen can recover."""
        banners = {}
        for state in states:
            track_id = state.track.id
            status = self._statuses.get((source, track_id), "")
            if status == msg.FallAlert.RECOVERED and not state.fall:
                if track_id in self._fallen_track_ids:
                    banners[track_id] = status
            elif state.fall or (state.on_floor and status):
                self._fallen_track_ids.add(track_id)
                is_current = status not in ("", msg.FallAlert.RECOVERED)
                banners[track_id] = status if is_current else msg.FallAlert.DETECTED
            if state.track.ended:
                self._fallen_track_ids.discard(track_id)
        return banners


class OverlayPublisher:
    """A frame without states is queued until the downstream nodes publish its results."""

    def __init__(self, node: ActrecNode, features_topic: str) -> None:
        self._node, self._features_topic = node, features_topic
        self._publisher = node.create_publisher(Image, "overlay", qos.LATEST)
        self._subscriptions: Sequence[Any] = ()
        self._pending_frames: deque[OverlayFrame] = deque()

    def publish(self, frame: OverlayFrame, origin: Origin) -> None:
        if not self._publisher.get_subscription_count():
            self._deactivate()
            return
        self._origin = origin
        if not self._subscriptions:
            self._activate(needs_states=not frame.states)
        self._pending_frames.append(frame)
        if frame.states or len(self._pending_frames) > _MAX_PENDING_FRAMES:
            self._draw_frame(self._pending_frames.popleft())

    def _activate(self, needs_states: bool) -> None:
        from actrec_ros.overlay import Overlay

        self._overlay, self._banners = Overlay(self._node.settings), BannerTracker()
        inputs: list[Any] = [(msg.FallAlert, "fall_alert", self._banners.on_alert, qos.ALERTS)]
        if needs_states:
            inputs += [
                (msg.SceneFeatures, self._features_topic, self._on_features, qos.STAGES),
                (msg.ActivityState, "activity", self._on_state, qos.ACTIVITY),
            ]
        self._subscriptions = [self._node.create_subscription(*each) for each in inputs]

    def _deactivate(self) -> None:
        for subscription in self._subscriptions:
            self._node.destroy_subscription(subscription)
        self._subscriptions = ()
        self._pending_frames.clear()

    def _find_pending_frame(self, stamp_ns: int) -> OverlayFrame | None:
        newest_first = reversed(self._pending_frames)
        return next((each for each in newest_first if each.scene.moment.stamp_ns == stamp_ns), None)

    def _on_features(self, message: Any) -> None:
        if frame := self._find_pending_frame(message.moment.stamp_ns):
            frame.features = conversions.features_from_message(message)

    def _on_state(self, message: Any) -> None:
        frame = self._find_pending_frame(to_nanoseconds(message.header.stamp))
        if message.source != self._origin.source or frame is None:
            return
        frame.states.append(state_from_message(message))
        # A state of a later frame implies that all earlier frames are complete.
        while self._pending_frames[0] is not frame:
            self._draw_frame(self._pending_frames.popleft())

    def _draw_frame(self, frame: OverlayFrame) -> None:
        self._overlay.settings = self._node.settings
        image = self._overlay.draw(
            frame.image,
            frame.scene,
            frame.states,
            features=frame.features,
            floor=frame.floor_mask,
            alerts=self._banners.get_banners(self._origin.source, frame.states),
        )
        stamp_ns, frame_id = frame.scene.moment.stamp_ns, self._origin.frame_id
        self._publisher.publish(conversions.image_to_message(image, stamp_ns, frame_id))
