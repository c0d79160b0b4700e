"""Decides whether a track is a person, as opposed to a pet, a door or a chair."""

from __future__ import annotations

import math
from dataclasses import dataclass

from actrec_ros.data import Array, Sensor
from actrec_ros.features.body import FLOW, RATE_HZ


@dataclass(frozen=True)
class PersonScoreConfig:
    prior_logit: float = 1.5  # Output for an uninformative track, since most tracks are people.
    min_total_logit: float = -12.0
    decision_total_logit: float = 2.0  # Hysteresis: `is_person` changes beyond ± this value.
    confident_total_logit: float = 60.0  # Above this, `static_timeout_s` does not apply.
    latch_total_logit: float = 150.0
    static_timeout_s: float = 4.0  # Under `alerts.found_after_s`, or a resting pet would alert.


class PersonScoreAccumulator:
    """Sums the network's person logits over the steps in which one track is visible."""

    def __init__(self, config: PersonScoreConfig | None = None) -> None:
        self.is_person = False
        self._config = config or PersonScoreConfig()
        self._total, self._static_step_count = 0.0, 0

    def update(self, logit: float, features: Array, sensor: Sensor) -> None:
        """Add one step. `features` is its body feature row, shape (`body.FEATURE_COUNT`,)."""
        config = self._config
        # Depth shows the shape of a static object; color shows only that one is present.
        is_informative = sensor is Sensor.DEPTH or features[FLOW].any()
        self._static_step_count = 0 if is_informative else self._static_step_count + 1
        timed_out = self._static_step_count > config.static_timeout_s * RATE_HZ
        if is_informative:
            self._total = max(self._total + logit - config.prior_logit, config.min_total_logit)
        elif timed_out and self._total < config.confident_total_logit:
            self._total, self.is_person = 0.0, False
        if self._total > config.latch_total_logit:
            self.latch()
        if abs(self._total) > config.decision_total_logit:
            self.is_person = self._total > 0

    def latch(self) -> None:
        """Set `is_person` permanently, so that hours of lying or sitting cannot clear it."""
        self._total, self.is_person = math.inf, True
