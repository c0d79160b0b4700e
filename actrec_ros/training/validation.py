"""The fits behind one model: on all samples, without each fold, and without some labels."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from actrec_ros.classification.base import Classifier, Scores
from actrec_ros.features.base import FeatureSequence
from actrec_ros.sampling import subsample_uniformly
from actrec_ros.training.calibration import ValidationScore, ValidationScores
from actrec_ros.training.config import TrainingConfig
from actrec_ros.workers import WorkerPool

FOLD_COUNT = 3
_NEVER_HELD_OUT = -1
_MAX_WINDOWS_PER_SPLIT = 2000
_MIN_LABELS_FOR_ONE_SPLIT = 12  # A third of this many labels gives enough unseen-class samples.


class Sample(NamedTuple):
    steps: FeatureSequence
    mirrored: FeatureSequence
    label: int
    fold: int


@dataclass
class FitResult:
    classifiers: list[Classifier] = field(default_factory=list)  # Only those fitted to all samples.
    clips: ValidationScores = field(default_factory=ValidationScores)
    windows: ValidationScores = field(default_factory=ValidationScores)

    def extend(self, other: FitResult) -> None:
        self.classifiers += other.classifiers
        self.clips.extend(other.clips)
        self.windows.extend(other.windows)

    @property
    def validation_accuracy(self) -> float:
        return self.windows.accuracy or self.clips.accuracy


class _Split(NamedTuple):
    mirror: bool
    held_out_fold: int | None = None
    held_out_labels: Sequence[int] = ()


class CrossValidator:
    def __init__(self, config: TrainingConfig, rate_hz: float, samples: list[Sample]) -> None:
        self._config, self._rate_hz, self._samples = config, rate_hz, samples
        self._segments = _spread_over_folds(samples, min_step_count=round(rate_hz))
        self._labels = labels = sorted({sample.label for sample in samples})
        count = 1 if len(labels) >= _MIN_LABELS_FOR_ONE_SPLIT else min(len(labels), FOLD_COUNT)
        self._unseen_sets = [labels[first::FOLD_COUNT] for first in range(count) if labels[1:]]

    def run_splits(self, mirror_options: Sequence[bool], pool: WorkerPool) -> dict[bool, FitResult]:
        splits = [split for mirror in mirror_options for split in self._generate_splits(mirror)]
        fits = {mirror: FitResult() for mirror in mirror_options}
        for split, fit in zip(splits, pool.map(self._run_split, splits, "Training"), strict=True):
            fits[split.mirror].extend(fit)
        return fits

    def run_outer_fold(self, mirror: bool, fold: int) -> FitResult:
        """For a caller that holds out clips itself: fit all samples, and score one unseen set."""
        fit = self._run_split(_Split(mirror))
        if sets := self._unseen_sets:
            fit.extend(self._run_split(_Split(mirror, held_out_labels=sets[fold % len(sets)])))
        return fit

    def _generate_splits(self, mirror: bool) -> Iterator[_Split]:
        yield _Split(mirror)
        for fold in sorted({segment.fold for segment in self._segments} - {_NEVER_HELD_OUT}):
            yield _Split(mirror, held_out_fold=fold)
        yield from (_Split(mirror, held_out_labels=labels) for labels in self._unseen_sets)

    def _run_split(self, split: _Split) -> FitResult:
        mirror, fold, unseen_labels = split
        if fold is not None:
            classifier = self._fit_classifier([s for s in self._segments if s.fold != fold], mirror)
            held_out = [segment for segment in self._segments if segment.fold == fold]
            clips, windows = self._score_samples(classifier, held_out)
            return FitResult([], ValidationScores(clips), ValidationScores(windows))
        if not unseen_labels:
            return FitResult([self._fit_classifier(self._samples, mirror)])

        known = [label for label in self._labels if label not in unseen_labels]
        kept = [s._replace(label=known.index(s.label)) for s in self._samples if s.label in known]
        unseen = [sample for sample in self._samples if sample.label not in known]
        clips, windows = (
            [ValidationScore(scores, known[scores.label_scores.argmax()]) for scores, _ in scored]
            for scored in self._score_samples(self._fit_classifier(kept, mirror), unseen)
        )
        return FitResult([], ValidationScores(unseen=clips), ValidationScores(unseen=windows))

    def _fit_classifier(self, samples: list[Sample], mirror: bool) -> Classifier:
        clips, labels = [s.steps for s in samples], [s.label for s in samples]
        if mirror:
            clips, labels = clips + [s.mirrored for s in samples], labels * 2
        return self._config.create_classifier(self._rate_hz).fit(clips, labels)

    def _score_samples(
        self, classifier: Classifier, samples: list[Sample]
    ) -> tuple[list[ValidationScore], list[ValidationScore]]:
        """Return the scores of whole clips, and of streaming windows."""
        clips = [(classifier.score_clip(sample.steps), sample.label) for sample in samples]
        windows: list[ValidationScore] = []
        max_count = _MAX_WINDOWS_PER_SPLIT * len(samples) // sum(len(s.steps) for s in samples)
        for sample in subsample_uniformly(samples, max(max_count, len(self._labels))):
            step_scores = list(map(classifier.create_scorer().score_step, sample.steps))
            windows += select_window_scores(step_scores, sample.label, self._rate_hz)
        return [ValidationScore(scores, label) for scores, label in clips if scores], windows


def select_window_scores(
    step_scores: Sequence[Scores | None], label: int, rate_hz: float
) -> list[ValidationScore]:
    """Keep one clip's window scores after a warm-up of a second, or half the clip."""
    warm_up_count = min(round(rate_hz), len(step_scores) // 2)
    return [ValidationScore(scores, label) for scores in step_scores[warm_up_count:] if scores]


def _spread_over_folds(samples: list[Sample], min_step_count: int) -> list[Sample]:
    """Leave every label training data, whichever fold is held out.

    A label confined to one fold is reassigned clip by clip. A label's only clip is split into
    segments or, if it is too short for that, never held out.
    """
    segments = []
    for label in sorted({sample.label for sample in samples}):
        group = [sample for sample in samples if sample.label == label]
        if len(group) == 1:
            count = min(len(group[0].steps) // min_step_count, FOLD_COUNT)
            group = _split_sample(group[0], count or 1)
        if len(group) == 1:
            group = [group[0]._replace(fold=_NEVER_HELD_OUT)]
        elif len({sample.fold for sample in group}) == 1:
            group = [sample._replace(fold=index % FOLD_COUNT) for index, sample in enumerate(group)]
        segments += group
    return segments


def _split_sample(sample: Sample, count: int) -> list[Sample]:
    size = -(-len(sample.steps) // count)
    slices = [slice(start, start + size) for start in range(0, len(sample.steps), size)]
    return [sample._replace(steps=sample.steps[s], mirrored=sample.mirrored[s]) for s in slices]
