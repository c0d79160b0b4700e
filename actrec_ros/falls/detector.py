"""Decides one track's posture, falls and recoveries from the network's outputs."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from actrec_ros.classification.base import sigmoid, softmax
from actrec_ros.classification.network import NetworkOutputs
from actrec_ros.data import (
    ACTIVITIES,
    POSTURES,
    UNKNOWN,
    VIEWS,
    Appearance,
    Array,
    Fall,
    FrameInfo,
    Monitoring,
    Track,
)
from actrec_ros.falls.appearance_fusion import AppearanceFusion, FusionConfig
from actrec_ros.falls.recovery import RecoveryConfig, RecoveryDetector
from actrec_ros.falls.score_filter import FallScoreFilter, ScoreFilterConfig
from actrec_ros.falls.zones import compute_zone_fraction
from actrec_ros.settings import Settings

_ON_FEET_INDICES = [ACTIVITIES.index(name) for name in ("standing", "walking", "arms_moving")]
_UPRIGHT_INDEX = POSTURES.index("upright")
_ACTIVITY_POSTURES = [
    POSTURES.index(a) if a in POSTURES else _UPRIGHT_INDEX for a in ACTIVITIES[:-1]
]
"""The posture of each activity but the last, `falling`."""
_VIEW_SPANS_DEG = np.array([27, 36, 27])
"""The prior of each of VIEWS. Dividing by it removes the bias towards half profile."""


@dataclass(frozen=True)
class FallDetectorConfig:
    """`_bh` is in body heights. `_weight` is one step's weight in an exponential moving average."""

    posture_weight: float = 0.6  # Also for the activity.
    view_weight: float = 0.4
    floor_weight: float = 0.3
    min_on_feet_probability: float = 0.5
    min_floor_probability: float = 0.5
    min_keyframe_floor_probability: float = 0.6
    appearance_weight: float = 0.75
    max_median_height_bh: float = 0.3  # Of a person who lies or sits on the floor.
    max_support_height_bh: float = 0.15  # A higher supporting surface is furniture.
    min_floor_zone_fraction: float = 0.5
    min_rest_zone_fraction: float = 0.7
    score_filter: ScoreFilterConfig = ScoreFilterConfig()  # noqa: RUF009
    fusion: FusionConfig = FusionConfig()  # noqa: RUF009
    recovery: RecoveryConfig = RecoveryConfig()  # noqa: RUF009


class FallDetector:
    """Call `update` once per step of one track, at `body.RATE_HZ`.

    Attributes:
        probability: The filtered fall probability that is compared with `falls.threshold`.
        fall: The latest fall, until the person recovers.
        activity_probabilities: Smoothed, float32, shape (len(ACTIVITIES),).
    """

    def __init__(self, config: FallDetectorConfig | None = None) -> None:
        self.probability = 0.0
        self.fall: Fall | None = None
        self.activity_probabilities = self._postures = self._views = np.zeros(0, np.float32)
        self._activities = self._network_postures = self._network_views = self._views
        self._floor_probability = 0.0
        self._config = config or FallDetectorConfig()
        self._filter = FallScoreFilter(self._config.score_filter)
        self._fusion = AppearanceFusion(self._config.fusion)
        self._recovery: RecoveryDetector | None = None

    @property
    def posture(self) -> str:
        """One of POSTURES; never `upright` between a fall and the recovery."""
        probabilities = self._postures.copy()
        if self.fall:
            probabilities[_UPRIGHT_INDEX] = -1
        return POSTURES[int(probabilities.argmax())] if len(probabilities) else UNKNOWN

    @property
    def view(self) -> str:
        return VIEWS[int(self._views.argmax())] if len(self._views) else UNKNOWN

    def update(
        self,
        outputs: NetworkOutputs,
        track: Track,
        info: FrameInfo,
        settings: Settings,
        is_isolated: bool,
    ) -> None:
        """`is_isolated` is False while another person's box touches this track's box."""
        config = self._config
        if track.seen or not len(self._postures):
            self._smooth_outputs(outputs)
            self._apply_appearance(track.appearance)
        on_feet = self._activities[_ON_FEET_INDICES].sum()
        is_on_feet, fall = on_feet > config.min_on_feet_probability, sigmoid(outputs.fall.item())
        fall = self._filter.update(fall, is_on_feet, is_isolated, track, info)
        self.probability = self._fusion.update(fall, track, info)
        if self._recovery:
            is_reliable = track.seen and is_isolated and info.monitoring == Monitoring.OK
            upright, on_floor = softmax(outputs.posture)[_UPRIGHT_INDEX], self._floor_probability
            # A keyframe that still shows the person down rules out a recovery.
            if (seen := track.appearance) and (seen.is_current or info.camera_offset):
                upright = min(upright, seen.posture_probabilities[_UPRIGHT_INDEX])
                on_floor = np.fmax(on_floor, seen.floor_probability)
            if self._recovery.update(track.box, is_reliable, upright, on_floor, fall):
                self.fall = self._recovery = None
                self.probability = 0.0
                self._fusion.clear_steps()
        if self.probability >= settings.falls.threshold and not self._is_down():
            # Camera motion resembles a fall, so it needs confirmation by the measured height.
            is_valid = info.monitoring == Monitoring.OK or (
                info.monitoring == Monitoring.CAMERA_MOVING and self._is_low(track, settings)
            )
            if is_valid and not self._is_in_rest_zone(track, info, settings):
                self.fall = Fall(uuid.uuid4().hex, info.stamp_ns)
                self._recovery = RecoveryDetector(config.recovery, track.box, self.probability)

    def is_on_floor(
        self, track: Track, info: FrameInfo, settings: Settings, is_person: bool
    ) -> bool:
        """Return `State.on_floor`: after a fall, by measured height, or by floor zone."""
        if self._is_down():
            return True
        if not is_person or self._is_in_rest_zone(track, info, settings):
            return False
        config = self._config
        if track.extent:
            max_support_height_m = config.max_support_height_bh * settings.subject_height_m
            return (
                self._is_low(track, settings)
                and track.extent.support_height < max_support_height_m
                and self._floor_probability > config.min_floor_probability
                and self.posture in ("lying", "sitting")
            )
        fraction = compute_zone_fraction(settings.zones.floor, track.box, info.size)
        is_inside = fraction > config.min_floor_zone_fraction and not _are_zones_stale(info)
        if is_inside and self.posture == "lying":
            return True
        is_seen_down = (self._fusion.floor_probability or 0) > config.min_keyframe_floor_probability
        return is_seen_down and self.posture in ("lying", "sitting")

    def _apply_appearance(self, appearance: Appearance | None) -> None:
        """While it is current, the detector's posture outweighs the network's."""
        self.activity_probabilities = self._activities
        self._postures, self._views = self._network_postures, self._network_views
        if not (appearance and appearance.view_probabilities):
            return
        config = self._config
        weight = config.appearance_weight * appearance.is_current
        self._views = _mix(self._views / self._views.sum(), appearance.view_probabilities, weight)
        self._postures = _mix(self._postures, appearance.posture_probabilities, weight)
        # Each posture's probability is shared among its activities as the network shares it.
        activities = self._activities + np.float32(1e-4)
        totals = np.bincount(_ACTIVITY_POSTURES, activities[:-1])
        shares = (appearance.posture_probabilities / totals)[_ACTIVITY_POSTURES] * activities[:-1]
        falling = activities[-1]
        self.activity_probabilities = _mix(activities, [*shares * (1 - falling), falling], weight)

    def _smooth_outputs(self, outputs: NetworkOutputs) -> None:
        config = self._config
        self._activities, self._network_postures, self._network_views = (
            mean + np.float32(weight) * (value - mean) if len(mean) else value
            for mean, value, weight in (
                (self._activities, softmax(outputs.activity), config.posture_weight),
                (self._network_postures, softmax(outputs.posture), config.posture_weight),
                (self._network_views, softmax(outputs.view) / _VIEW_SPANS_DEG, config.view_weight),
            )
        )
        change = sigmoid(outputs.on_floor.item()) - self._floor_probability
        self._floor_probability += config.floor_weight * change

    def _is_down(self) -> bool:
        """Return whether the person fell and has not left the floor since, e.g. onto a chair."""
        return self._recovery is not None and not self._recovery.has_left_floor

    def _is_low(self, track: Track, settings: Settings) -> bool:
        max_height_m = self._config.max_median_height_bh * settings.subject_height_m
        return track.extent is not None and track.extent.median_height < max_height_m

    def _is_in_rest_zone(self, track: Track, info: FrameInfo, settings: Settings) -> bool:
        fraction = compute_zone_fraction(settings.zones.rest, track.box, info.size)
        return fraction > self._config.min_rest_zone_fraction and not _are_zones_stale(info)


def _are_zones_stale(info: FrameInfo) -> bool:
    return info.view_changed or info.camera_offset is not None


def _mix(first: Array, second: Sequence[float], weight: float) -> Array:
    return first + np.float32(weight) * (np.array(second, np.float32) - first)
