"""The result of each clip in an evaluation, and the metrics computed from them."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sklearn.metrics import precision_recall_fscore_support

from actrec_ros.classification.model import Prediction
from actrec_ros.data import UNKNOWN, Array
from actrec_ros.features.base import Features
from actrec_ros.training.dataset import Clip

NO_PERSON_FOUND = "(nobody found)"


@dataclass(frozen=True)
class ClipResult:
    clip: Clip
    expected: str  # The clip's label, or `unknown` if the model was not trained on it.
    prediction: Prediction
    ranking: list[str]  # Labels by descending score; empty if the clip could not be scored.
    timeline: list[tuple[float, str]]
    """Each step's time in seconds, with the activity that the live path would publish."""
    thumbnails: Sequence[Array]

    @property
    def predicted_label(self) -> str:
        """The top label. The rejection threshold applies only where `unknown` is expected."""
        if not self.timeline:
            return NO_PERSON_FOUND
        if self.expected == UNKNOWN or not self.ranking:
            return self.prediction.activity
        return self.ranking[0]

    @property
    def is_correct(self) -> bool:
        return self.predicted_label == self.expected

    @property
    def is_rejected(self) -> bool:
        """The top label is correct, but the clip was rejected as out of distribution."""
        return self.is_correct and self.prediction.activity != self.expected


class LabelScore(NamedTuple):
    clip_count: int
    precision: float | None  # None if the label was never predicted.
    recall: float
    rejected_count: int


class Metric(NamedTuple):
    key: str
    title: str
    value: float
    description: str


_METRICS = {
    "accuracy": ("Accuracy", "of clips have the correct label as their top label"),
    "strict_accuracy": ("Strict accuracy", "are also not rejected as unknown"),
    "top_two_accuracy": ("Top two", "have the correct label in their top two"),
    "live_accuracy": ("Live", "of steps would be published with the correct label"),
}


@dataclass(frozen=True)
class Evaluation:
    """A clip in which no person was found counts as misclassified."""

    results: list[ClipResult]
    features: Features  # Of the model; after cross-validation, of the first fold's.
    classifier: str
    held_out_by: str | None = None
    folds: int | None = None

    @property
    def accuracy(self) -> float:
        """The fraction of clips whose top label is correct, as papers report it."""
        return _compute_fraction(result.is_correct for result in self.results)

    @property
    def strict_accuracy(self) -> float:
        """Accuracy with rejected clips counted as misclassified."""
        return _compute_fraction(
            result.is_correct and not result.is_rejected for result in self.results
        )

    @property
    def top_two_accuracy(self) -> float:
        return _compute_fraction(r.is_correct or r.expected in r.ranking[:2] for r in self.results)

    @property
    def live_accuracy(self) -> float:
        """The fraction of steps at which `activity` would be correct, including warm-up."""
        return _compute_fraction(
            activity == r.expected for r in self.results for _, activity in r.timeline
        )

    @property
    def metrics(self) -> list[Metric]:
        return [
            Metric(key, title, getattr(self, key), description)
            for key, (title, description) in _METRICS.items()
        ]

    @property
    def method(self) -> str:
        text = f"{len(self.results)} clips, {self.features.name} with {self.classifier}"
        if self.folds:
            text += f", cross-validated by {self.held_out_by} in {self.folds} folds"
        return text + "."

    @property
    def confusion(self) -> Counter[tuple[str, str]]:
        """Clip counts by expected and predicted label."""
        return Counter((result.expected, result.predicted_label) for result in self.results)

    @property
    def label_scores(self) -> dict[str, LabelScore]:
        expected = [result.expected for result in self.results]
        predicted = [result.predicted_label for result in self.results]
        rejected = Counter(result.expected for result in self.results if result.is_rejected)
        labels = sorted(set(expected))
        table = precision_recall_fscore_support(expected, predicted, labels=labels, zero_division=0)
        scores = {}
        for label, precision, recall, _, count in zip(labels, *table, strict=True):
            precision = precision if label in predicted else None
            scores[label] = LabelScore(int(count), precision, recall, rejected[label])
        return scores


def _compute_fraction(flags: Iterable[bool]) -> float:
    counts = Counter(flags)
    return counts[True] / max(counts.total(), 1)
