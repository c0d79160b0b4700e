"""A trained model: features, classifier, and the calibration from scores to a prediction."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from actrec_ros.classification.base import Classifier, Scores, sigmoid, softmax
from actrec_ros.data import FULL_FRAME_TRACK_ID, UNKNOWN, Array, Sensor, Track
from actrec_ros.features.base import Features


class Prediction(NamedTuple):
    activity: str  # The most probable label, or `unknown`.
    confidence: float  # The probability of `activity`.
    probabilities: dict[str, float]  # Per label, given that it is not `unknown`; they sum to 1.


@dataclass(frozen=True)
class Calibration:
    """The defaults suit scores that are log-probabilities, and never predict `unknown`."""

    inverse_temperature: float = 1.0  # Multiplies the label scores before the softmax.
    threshold: float | None = None  # A lower in-distribution score is `unknown`.
    scale: float = 1.0  # Of the logistic function around `threshold`, in the same unit.
    offsets: tuple[float, ...] = ()  # Added to `threshold` per label, as their variances differ.

    def compute_probabilities(self, label_scores: Array) -> Array:
        """Convert scores of shape (..., label_count) to float64 probabilities."""
        return softmax(self.inverse_temperature * np.asarray(label_scores, dtype=np.float64))

    def compute_unknown_probability(self, scores: Scores) -> float:
        """Return a probability that exceeds 0.5 where the prediction is `unknown`."""
        if self.threshold is None:
            return 0.0
        offset = self.offsets[int(scores.label_scores.argmax())] if self.offsets else 0.0
        return sigmoid((self.threshold + offset - scores.in_distribution_score) / self.scale)


@dataclass(frozen=True)
class Model:
    sensor: Sensor
    rate_hz: float  # Steps per second; frames are resampled to it.
    labels: tuple[str, ...]
    features: Features
    classifier: Classifier
    calibration: Calibration = Calibration()  # For sliding windows.
    clip_calibration: Calibration = Calibration()  # For whole clips.
    extends_builtin: bool = False  # Report the built-in activity instead of `unknown`.
    whole_frame: bool = False  # Classify the full frame, and people with the built-in model.
    info: dict[str, Any] = field(default_factory=dict)  # JSON metadata for `actrec info`.

    def applies_to_track(self, track: Track) -> bool:
        return self.whole_frame == (track.id == FULL_FRAME_TRACK_ID)

    def predict(self, scores: Scores | None, *, whole_clip: bool = False) -> Prediction:
        if scores is None:
            return Prediction(UNKNOWN, 0.0, dict.fromkeys(self.labels, 1 / len(self.labels)))
        calibration = self.clip_calibration if whole_clip else self.calibration
        values = calibration.compute_probabilities(scores.label_scores)
        probabilities = dict(zip(self.labels, values.tolist(), strict=True))
        unknown_probability = calibration.compute_unknown_probability(scores)
        if unknown_probability > 0.5:
            return Prediction(UNKNOWN, unknown_probability, probabilities)
        best_label = self.labels[int(values.argmax())]
        return Prediction(best_label, probabilities[best_label], probabilities)
