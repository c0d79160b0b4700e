"""Detects that a fallen person has got up, or had not fallen."""

from __future__ import annotations

from dataclasses import dataclass

from actrec_ros.data import BoundingBox
from actrec_ros.features.body import RATE_HZ


@dataclass(frozen=True)
class RecoveryConfig:
    landing_duration_s: float = 1.0  # The landing box follows the track for this long.
    max_landing_overlap_ratio: float = 0.75  # Of the landing box's area.
    max_fall_probability: float = 0.2
    upright_duration_s: float = 1.0
    upright_probability: float = 0.5
    max_upright_floor_probability: float = 0.25
    off_floor_duration_s: float = 2.0
    off_floor_probability: float = 0.1
    retraction_window_s: float = 3.5  # Too short for a helper or a blanket to arrive.
    retraction_duration_s: float = 0.7
    retraction_probability_ratio: float = 0.4  # Floor probability over 1 - peak fall probability.
    min_retraction_probability: float = 0.01
    counter_penalty_steps: int = 3  # Subtracted from a counter when its condition is false.


class RecoveryDetector:
    """After the retraction window, only steps away from the landing box count.

    A blanket or a helper can resemble a standing person, but the track then still covers that box.
    """

    def __init__(self, config: RecoveryConfig, box: BoundingBox, fall_probability: float) -> None:
        self.has_left_floor = False
        self._config, self._landing_box, self._peak_probability = config, box, fall_probability
        self._step_count = self._upright_steps = self._off_floor_steps = self._retraction_steps = 0

    def update(
        self, box: BoundingBox, is_reliable: bool, upright: float, on_floor: float, fall: float
    ) -> bool:
        """Add one step's three probabilities. Return True on recovery or retraction."""
        config = self._config
        self._step_count += 1
        is_landing = self._step_count <= config.landing_duration_s * RATE_HZ
        if is_landing and upright < config.upright_probability:
            self._landing_box = box
        is_valid = is_reliable and fall < config.max_fall_probability
        if self._step_count <= config.retraction_window_s * RATE_HZ:
            self._peak_probability = max(self._peak_probability, fall)
            limit = config.retraction_probability_ratio * (1 - self._peak_probability)
            is_refuted = is_valid and on_floor < max(limit, config.min_retraction_probability)
            self._retraction_steps = self._count_step(self._retraction_steps, is_refuted)
        overlap = box.compute_intersection_area(self._landing_box)
        is_valid &= overlap < config.max_landing_overlap_ratio * self._landing_box.area
        is_upright = is_valid and upright > config.upright_probability
        is_upright &= on_floor < config.max_upright_floor_probability
        is_off_floor = is_valid and on_floor < config.off_floor_probability
        self._upright_steps = self._count_step(self._upright_steps, is_upright)
        self._off_floor_steps = self._count_step(self._off_floor_steps, is_off_floor)
        self.has_left_floor |= self._off_floor_steps >= config.off_floor_duration_s * RATE_HZ
        is_retracted = self._retraction_steps >= config.retraction_duration_s * RATE_HZ
        return is_retracted or self._upright_steps >= config.upright_duration_s * RATE_HZ

    def _count_step(self, count: int, condition: bool) -> int:
        return count + 1 if condition else max(count - self._config.counter_penalty_steps, 0)
