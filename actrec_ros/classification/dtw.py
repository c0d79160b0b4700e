"""Nearest neighbor under subsequence dynamic time warping (DTW), over a sliding window.

The window may match any segment of any template. Each step of the window is paired with one
template frame, which is the same as the last one, the next, or the one after: the activity may
pause, or run at up to twice the template's speed. A match costs its mean Euclidean distance.

All templates are concatenated in one matrix, so a step takes one matrix-vector product and three
array operations, however many templates there are.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from actrec_ros.classification.base import Scores
from actrec_ros.data import Array, FeatureMatrix
from actrec_ros.features.base import FeatureSequence
from actrec_ros.sampling import subsample_uniformly

_GAP_FRAMES = 2  # Unmatchable frames before each template: one more than a match can skip.
_MAX_TEMPLATE_WINDOWS = 4
_BATCH_STEPS = 64
_MIN_COST = 1e-3


class DtwClassifier:
    name = "dtw"

    def __init__(self, window_steps: int = 15, max_frames: int = 10_000) -> None:
        """`max_frames` bounds the total template length, hence the model size and cost per step."""
        self.window_steps = window_steps
        self.max_frames = max_frames

    def fit(self, clips: Sequence[FeatureSequence], labels: Sequence[int]) -> DtwClassifier:
        by_label: list[list[Array]] = [[] for _ in range(max(labels) + 1)]
        for steps, label in zip(clips, labels, strict=True):
            by_label[label].extend(self._split_clip(_average_rows(steps)))
        selected = _limit_templates(by_label, self.max_frames)
        templates = [template for group in selected for template in group]
        return self._set_templates(
            np.concatenate(templates),
            np.array([len(template) for template in templates]),
            np.array([len(group) for group in selected]),
        )

    def create_scorer(self) -> DtwScorer:
        return DtwScorer(self)

    def score_windows(self, steps: FeatureSequence) -> list[Scores]:
        """Score every full window of a clip, or the whole clip if it is shorter than a window."""
        scorer, scores = self.create_scorer(), []
        for start in range(0, len(steps), _BATCH_STEPS):
            batch = _average_rows(steps[start : start + _BATCH_STEPS])
            for count, distances in enumerate(self.compute_distances(batch), start + 1):
                scorer.update_costs(distances)
                if count >= min(self.window_steps, len(steps)):
                    scores.append(scorer.compute_scores())
        return scores

    def score_clip(self, steps: FeatureSequence) -> Scores | None:
        return pool_scores(self.score_windows(steps)) if len(steps) else None

    def compute_distances(self, vectors: Array) -> Array:
        """Return (n, column_count) distances from (n, d) `vectors` to the frames; inf in gaps."""
        squares = vectors @ self._scaled_frames
        squares += self._squared_norms
        squares += np.einsum("ij,ij->i", vectors, vectors)[:, None]
        return np.sqrt(np.abs(squares, out=squares), out=squares)

    def to_arrays(self) -> dict[str, Array]:
        return {
            "window_steps": np.array(self.window_steps),
            "frames": self._frames,
            "lengths": self._lengths,
            "templates_per_label": self._counts,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> DtwClassifier:
        frames, lengths, counts = arrays["frames"], arrays["lengths"], arrays["templates_per_label"]
        if lengths.sum() != len(frames) or counts.sum() != len(lengths) or counts.min() < 1:
            raise ValueError("frames, lengths and templates_per_label are inconsistent")
        return cls(int(arrays["window_steps"]))._set_templates(frames, lengths, counts)

    def _split_clip(self, vectors: Array) -> Iterator[Array]:
        """Split a long clip for subsampling, with an overlap that keeps every window intact."""
        max_length, overlap = _MAX_TEMPLATE_WINDOWS * self.window_steps, self.window_steps
        for start in range(0, max(len(vectors) - overlap, 1), max_length - overlap):
            yield vectors[start : start + max_length]

    def _set_templates(self, frames: Array, lengths: Array, counts: Array) -> DtwClassifier:
        self._frames, self._lengths, self._counts = frames, lengths, counts
        self.column_count = len(frames) + _GAP_FRAMES * len(lengths)
        indices = np.arange(len(frames)) + _GAP_FRAMES * np.repeat(
            np.arange(len(lengths)) + 1, lengths
        )
        self._scaled_frames = np.zeros((frames.shape[1], self.column_count), np.float32)
        self._scaled_frames[:, indices] = -2 * frames.T
        self._squared_norms = np.full(self.column_count, np.inf, np.float32)
        self._squared_norms[indices] = np.einsum("ij,ij->i", frames, frames)
        starts = np.cumsum(lengths + _GAP_FRAMES) - lengths
        self.label_starts = starts[np.cumsum(counts) - counts]
        return self


class DtwScorer:
    def __init__(self, classifier: DtwClassifier) -> None:
        self._classifier = classifier
        # Row k, column j: the cheapest match of the latest k + 1 steps that ends on frame j.
        self._costs = np.zeros((classifier.window_steps, classifier.column_count), np.float32)
        self._best = np.zeros_like(self._costs[1:])
        self._step_count = 0

    def score_step(self, features: FeatureMatrix) -> Scores | None:
        """Return None until half the window is filled."""
        self.update_costs(self._classifier.compute_distances(_average_rows([features]))[0])
        return self.compute_scores() if 2 * self._step_count >= len(self._costs) else None

    def update_costs(self, distances: Array) -> None:
        # The shifts cross row boundaries; the values that wrap around fall into a gap.
        previous, best = self._costs[:-1].reshape(-1), self._best.reshape(-1)[2:]
        np.minimum(previous[2:], previous[1:-1], out=best)
        np.minimum(best, previous[:-2], out=best)
        np.add(self._best, distances, out=self._costs[1:])
        self._costs[0] = distances
        self._step_count = min(self._step_count + 1, len(self._costs))

    def compute_scores(self) -> Scores:
        """Return the negative log of each label's minimum cost, so that only ratios matter."""
        totals = np.minimum.reduceat(
            self._costs[self._step_count - 1], self._classifier.label_starts
        )
        return _create_scores(-np.log(totals / self._step_count + _MIN_COST))


def pool_scores(windows: Sequence[Scores]) -> Scores:
    """Average the scores of a clip's windows."""
    return _create_scores(np.mean([scores.label_scores for scores in windows], axis=0))


def _create_scores(label_scores: Array) -> Scores:
    """The in-distribution score is the best label score plus its margin over the second best."""
    top = np.sort(label_scores)[-2:].tolist()
    return Scores(label_scores, top[-1] + (top[-1] - top[0]))


def _average_rows(steps: FeatureSequence) -> Array:
    """Return one row per step: the mean of its rows, or zeros if it has none."""
    rows = [step[0] if len(step) == 1 else step.sum(axis=0) / max(len(step), 1) for step in steps]
    return np.array(rows, np.float32)


def _limit_templates(by_label: list[list[Array]], budget: int) -> list[list[Array]]:
    """Divide `budget` frames equally among the labels, and redistribute unused quota."""
    sizes = [sum(map(len, group)) for group in by_label]
    selected = list(by_label)
    for index, label in enumerate(np.argsort(sizes, kind="stable")):
        quota = budget / (len(sizes) - index)
        count = int(len(by_label[label]) * min(quota / sizes[label], 1))
        selected[label] = subsample_uniformly(by_label[label], max(count, 1))
        while len(selected[label]) > 1 and sum(map(len, selected[label])) > quota:
            selected[label] = subsample_uniformly(by_label[label], len(selected[label]) - 1)
        budget -= sum(map(len, selected[label]))
    return selected
