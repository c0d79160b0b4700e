"""Temporal filtering of the network's fall probability, with vetoes for known artifacts."""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass

from actrec_ros.classification.network_inputs import HISTORY_LENGTH
from actrec_ros.data import FrameInfo, Track


@dataclass(frozen=True)
class ScoreFilterConfig:
    mean_step_count: int = 3  # Averaged, so that one bad mask is not a fall.
    exit_step_count: int = 6  # The minimum over these replaces the mean for an exiting track.
    min_size_ratio: float = 0.145  # Of sqrt(image area). Smaller is a hand, or too distant.
    border_width_ratio: float = 0.02  # Of the image width.
    max_exit_width_ratio: float = 0.6  # Of the track's recent maximum size.
    max_occluded_size_ratio: float = 0.5  # Of the track's recent maximum size.


class FallScoreFilter:
    def __init__(self, config: ScoreFilterConfig) -> None:
        self._config = config
        self._probabilities = deque([0.0] * config.exit_step_count, config.exit_step_count)
        self._sizes_px = deque[int](maxlen=HISTORY_LENGTH)
        self._isolated_step_count = HISTORY_LENGTH

    def update(
        self, probability: float, on_feet: bool, is_isolated: bool, track: Track, info: FrameInfo
    ) -> float:
        """Return the filtered `probability`. `on_feet` refers to the last visible step."""
        config, (x, _, width, height), (columns, rows) = self._config, track.box, info.size
        self._sizes_px.append(max(width, height))
        size = max(self._sizes_px)
        # A person who exits at the side, or passes behind another, briefly leaves a low, small box.
        at_border = min(x, columns - x - width) <= config.border_width_ratio * columns
        self._isolated_step_count = self._isolated_step_count + 1 if is_isolated else 0
        has_shrunk = self._sizes_px[-1] < config.max_occluded_size_ratio * size
        is_exiting = at_border and width < config.max_exit_width_ratio * size
        is_exiting |= has_shrunk and self._isolated_step_count < HISTORY_LENGTH
        is_too_small = size < config.min_size_ratio * math.sqrt(columns * rows)
        is_vetoed = on_feet or is_too_small or (is_exiting and not track.seen)
        self._probabilities.append(0.0 if is_vetoed else probability)
        if is_exiting:
            return min(self._probabilities)
        return sum(list(self._probabilities)[-config.mean_step_count :]) / config.mean_step_count
