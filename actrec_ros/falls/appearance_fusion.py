"""Combines the network's fall probability with what the person detector sees in keyframes."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

from actrec_ros.classification.base import sigmoid
from actrec_ros.data import POSTURES, Appearance, FrameInfo, Track

_UPRIGHT, _SITTING, _LYING = (POSTURES.index(name) for name in ("upright", "sitting", "lying"))


@dataclass(frozen=True)
class FusionConfig:
    """Evidence is a logit that is added to the network's."""

    window_s: float = 1.5  # A step's probability is reconsidered at each keyframe within it.
    keyframe_timeout_s: float = 1.0  # Without a keyframe by then, the network decides alone.
    max_keyframe_lead_s: float = 0.1
    floor_logit_offset: float = 1.0
    min_evidence: float = -4.0
    max_evidence: float = 0.0
    moving_evidence: float = -0.5  # The network was fitted to still cameras.
    max_up_floor_probability: float = 0.1
    min_down_probability: float = 0.6
    min_still_down_probability: float = 0.9  # Here the detector overrules the network.
    collapsed_height_ratio: float = 0.62  # Of the upright height. Lower than on a chair.
    min_collapsed_floor_probability: float = 0.08
    min_seated_s: float = 3.0
    still_descent_s: float = 1.2  # From up to down; a slower descent is taken as deliberate.
    moving_descent_s: float = 2.5  # Longer, since the network misses more.
    descent_tolerance_s: float = 0.25
    floor_weight: float = 0.6  # Of each keyframe, in a moving average.


class AppearanceFusion:
    """For one track. On a still camera, one that the detector never found is left to the network.

    Attributes:
        floor_probability: Averaged over keyframes; None until the detector has judged it.
    """

    def __init__(self, config: FusionConfig) -> None:
        self.floor_probability: float | None = None
        self._config = config
        self._steps = deque[tuple[float, float]]()  # Time, and the network's logit.
        self._keyframe_at = self._up_at = self._upright_at = -math.inf
        self._upright_height_px = 0
        self._descent_probability = 0.0

    def update(self, probability: float, track: Track, info: FrameInfo) -> float:
        """Return the fall probability, given the network's filtered `probability`."""
        config, appearance, is_moving = self._config, track.appearance, bool(info.camera_offset)
        if appearance is None:
            return 0.0 if is_moving else probability
        if appearance.time > self._keyframe_at:
            self._keyframe_at = appearance.time
            self._apply_keyframe(appearance, track.box.height, is_moving)
        if self._up_at >= appearance.time and appearance.is_current and not is_moving:
            self._up_at = info.time
        logit = _compute_logit(probability) + is_moving * config.moving_evidence
        self._steps.append((info.time, logit))
        while info.time - self._steps[0][0] > config.window_s:
            self._steps.popleft()
        logit = max(self._add_evidence(*step, appearance, info) for step in self._steps)
        return max(self._descent_probability, sigmoid(logit))

    def clear_steps(self) -> None:
        """Call after a recovery, so that the same fall is not reported again."""
        self._steps.clear()
        self._up_at, self._descent_probability = -math.inf, 0.0

    def _add_evidence(
        self, time: float, logit: float, appearance: Appearance, info: FrameInfo
    ) -> float:
        config = self._config
        if math.isnan(appearance.floor_probability):
            return logit if time == info.time and not info.camera_offset else -math.inf
        evidence = _compute_logit(appearance.floor_probability) + config.floor_logit_offset
        evidence = min(max(evidence, config.min_evidence), config.max_evidence)
        is_later = appearance.time >= time - config.max_keyframe_lead_s
        if is_later or (evidence >= 0 and appearance.is_current):
            return logit + evidence
        is_overdue = info.time - time >= config.keyframe_timeout_s and not info.camera_offset
        return logit if is_overdue else min(logit, 0) + config.min_evidence

    def _apply_keyframe(self, appearance: Appearance, height_px: int, is_moving: bool) -> None:
        """Update the probability that the person was up just before a keyframe showed them down."""
        config, postures = self._config, appearance.posture_probabilities
        down = appearance.floor_probability
        if math.isnan(down):  # A box alone, whose shape is used only for want of the network.
            down = postures[_LYING] * is_moving
        else:
            mean = down if self.floor_probability is None else self.floor_probability
            self.floor_probability = mean + config.floor_weight * (down - mean)
        is_upright = postures[_UPRIGHT] == max(postures)
        is_low = height_px < config.collapsed_height_ratio * self._upright_height_px
        # Sitting on the floor looks much like sitting on a chair, but is lower.
        is_collapsed = is_low and not is_upright and down >= config.min_collapsed_floor_probability
        self._descent_probability = 0.0
        is_low_enough = is_collapsed or down >= config.min_down_probability
        if is_low_enough if is_moving else down >= config.min_still_down_probability:
            limit_s = config.moving_descent_s if is_moving else config.still_descent_s
            margin_s = limit_s - (appearance.time - self._up_at)
            timeliness = sigmoid(margin_s / config.descent_tolerance_s)
            self._descent_probability = max(down, config.min_down_probability) * timeliness
        elif down <= config.max_up_floor_probability and not (is_low and not is_upright):
            if is_upright:
                self._upright_at, self._upright_height_px = appearance.time, height_px
            # Kneeling on the way to the floor resembles sitting, but does not last.
            has_settled = appearance.time - self._upright_at >= config.min_seated_s
            if is_upright or is_moving or (has_settled and postures[_SITTING] == max(postures)):
                self._up_at = appearance.time


def _compute_logit(probability: float) -> float:
    return math.log((probability + 1e-4) / (1 - probability + 1e-4))
