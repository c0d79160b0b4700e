"""Spatiotemporal action localization in one track's untrimmed feature sequence."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from actrec_ros.classification.fisher import FisherClassifier
from actrec_ros.classification.fisher_encoding import compute_temporal_weights
from actrec_ros.classification.gmm import AdaptedGmmClassifier
from actrec_ros.classification.localization_search import Segment, select_boxes, select_segments
from actrec_ros.data import Array, BoundingBox, FeatureMatrix
from actrec_ros.features.base import FeatureSequence
from actrec_ros.features.stip import layout


@dataclass(frozen=True)
class LocalizationConfig:
    grid_side_cells: int = 8
    box_cost_ratio: float = 0.1  # Of a typical training clip's score.
    step_cost_ratio: float = 0.02  # Of a typical step's score; keeps a box from spanning a pause.
    stride_steps: int = 2
    length_range_windows: tuple[float, float] = (0.4, 2.0)  # Of the candidate segments.
    length_count: int = 12
    min_label_score: float = 0.2
    chunk_steps: int = 256
    trim_motion_fraction: float = 0.005  # Trimmed from each end of a segment, with the idle steps.


_CONFIG = LocalizationConfig()


class LocalizedAction(NamedTuple):
    label: int
    start: int  # Step index.
    end: int  # Exclusive.
    box: BoundingBox | None  # Around the points that support the label; None without points.


def localize_actions(
    classifier: AdaptedGmmClassifier | FisherClassifier, steps: FeatureSequence
) -> list[LocalizedAction]:
    """Return actions that do not overlap in time, in chronological order."""
    if not any(map(len, steps)):
        return []
    if isinstance(classifier, FisherClassifier):
        segments = select_segments(_score_candidates(classifier, steps))
        return [_refine_segment(classifier, steps, segment) for segment in segments]
    # As published: the boxes with the greatest sum of point scores.
    grid = _Grid(steps, classifier.layout.has_points)
    boxes = select_boxes(
        (grid.sum_scores(step, classifier.score_points(step)) for step in steps),
        box_cost=_CONFIG.box_cost_ratio * classifier.mean_step_score * classifier.window_steps,
        step_cost=_CONFIG.step_cost_ratio * classifier.mean_step_score,
    )
    return [
        LocalizedAction(*box[:3], grid.compute_box(np.concatenate(steps[box.start : box.end]), box))
        for box in boxes
    ]


def _score_candidates(
    classifier: FisherClassifier, steps: FeatureSequence
) -> Iterator[list[tuple[float, Segment]]]:
    """Score each segment as a whole, since a Fisher vector's score is not a sum over points.

    The gain grows with the motion, so neither splitting an action nor adding idle steps raises it.
    """
    encoder, stride = classifier.encoder, _CONFIG.stride_steps
    ratios = np.geomspace(*_CONFIG.length_range_windows, _CONFIG.length_count)
    lengths = (
        np.unique(np.maximum(ratios * classifier.window_steps // stride, 1).astype(int)) * stride
    )
    for chunk in range(0, len(steps), _CONFIG.chunk_steps):
        first, last = max(chunk - lengths[-1], 0), min(chunk + _CONFIG.chunk_steps, len(steps))
        gradients, motion = encoder.compute_gradients(steps[first:last])
        for end in range(chunk + 1, last + 1):
            candidates = []
            is_on_stride = (len(steps) - end) % stride == 0
            for start in np.unique(np.maximum(end - lengths, 0)).tolist() if is_on_stride else ():
                span = slice(start - first, end - first)
                weights = compute_temporal_weights(motion[span])
                vector = encoder.encode_gradients(gradients[span], weights)
                scores = classifier.clip_ridge.weights @ vector
                gain = (scores.max() - _CONFIG.min_label_score) * np.sqrt(motion[span]).sum()
                candidates.append((float(gain), Segment(int(scores.argmax()), start, end)))
            yield candidates


def _refine_segment(
    classifier: FisherClassifier, steps: FeatureSequence, segment: Segment
) -> LocalizedAction:
    """Trim idle steps, and find the box around the points that contribute most."""
    encoder, steps = classifier.encoder, steps[segment.start : segment.end]
    motion = np.cumsum([encoder.layout.get_motion(step).sum() for step in steps])
    fraction = _CONFIG.trim_motion_fraction
    first, last = np.searchsorted(motion, motion[-1] * np.array([fraction, 1 - fraction]))
    features, grid = np.concatenate(steps), _Grid(steps, encoder.layout.has_points)
    scores = encoder.compute_contributions(steps, classifier.clip_ridge.weights[segment.label])
    # Nearly all contributions are positive, so half their mean is subtracted to limit the box.
    sums = grid.sum_scores(features, scores[:, None] - scores.mean() / 2)
    (best,) = select_boxes([sums], 0, 0) or [segment]
    start, end = segment.start + int(first), segment.start + int(last) + 1
    return LocalizedAction(segment.label, start, end, grid.compute_box(features, best))


class _Grid:
    """Cells over the image region that contains points; a single cell for other features."""

    def __init__(self, steps: FeatureSequence, has_points: bool) -> None:
        self._side = _CONFIG.grid_side_cells if has_points else 1
        positions = np.concatenate([step[:, [layout.X, layout.Y]] for step in steps])
        self._origin = positions.min(axis=0)
        self._cell_size = (positions.max(axis=0) - self._origin + 1) / self._side

    def sum_scores(self, features: FeatureMatrix, scores: Array) -> Array:
        x, y = self._compute_cell_indices(features)
        sums = np.zeros((self._side, self._side, scores.shape[1]))
        np.add.at(sums, (y, x), scores)
        return sums.transpose(2, 0, 1)

    def compute_box(self, features: FeatureMatrix, segment: Segment) -> BoundingBox | None:
        x, y = self._compute_cell_indices(features)
        inside = features[np.isin(x, segment.columns) & np.isin(y, segment.rows)]
        if self._side == 1 or not len(inside):
            return None
        positions = np.floor(inside[:, [layout.X, layout.Y]])
        return BoundingBox(*map(int, (*positions.min(axis=0), *(np.ptp(positions, axis=0) + 1))))

    def _compute_cell_indices(self, features: FeatureMatrix) -> Array:
        cells = (features[:, [layout.X, layout.Y]] - self._origin) // self._cell_size
        return np.minimum(cells, self._side - 1).astype(int).T
