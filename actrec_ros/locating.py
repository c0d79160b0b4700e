"""Action localization in a whole recording, for every track, in seconds and pixels."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from actrec_ros.classification.localization import localize_actions
from actrec_ros.classification.model import Model
from actrec_ros.data import UNKNOWN, BoundingBox, FeatureMatrix, Frame, FrameInfo, PersonCrop
from actrec_ros.settings import Settings
from actrec_ros.training.tracks import TrackStep, extract_tracks

_MAX_GAP_S = 1.0  # No action spans a longer interval in which its track is not visible.


class Action(NamedTuple):
    """`start` and `end` are seconds from the first frame. `confidence` < 0.5 means `unknown`."""

    start: float
    end: float
    track: int
    activity: str
    confidence: float
    box: BoundingBox


def locate_actions(frames: Iterable[Frame], model: Model, settings: Settings) -> list[Action]:
    """Return the actions sorted by start. The model's classifier must be `gmm` or `fisher`."""
    segmentation = replace(settings.segmentation, whole_frame=model.whole_frame)
    settings = replace(settings, segmentation=segmentation)
    features: Any = _TransformingExtractor(model)
    tracks = extract_tracks(frames, features, model.rate_hz, settings)
    return locate_actions_in_tracks(tracks, model)


def locate_actions_in_tracks(tracks: dict[int, list[TrackStep]], model: Model) -> list[Action]:
    """Like `locate_actions`, for tracks whose features are already transformed."""
    classifier: Any = model.classifier
    calibration, actions = model.clip_calibration, []
    for track_id, track_steps in tracks.items():
        for steps in _split_at_gaps(track_steps):
            features = [step.features for step in steps]
            for label, start, end, box in localize_actions(classifier, features):
                activity, scores = model.labels[label], classifier.score_clip(features[start:end])
                if activity != UNKNOWN:
                    times = steps[start].time, steps[end - 1].time + 1 / model.rate_hz
                    confidence = model.predict(scores, whole_clip=True).probabilities[activity]
                    unknown = calibration.compute_unknown_probability(scores) if scores else 1.0
                    box = box or reduce(
                        BoundingBox.compute_union, [s.box for s in steps[start:end]]
                    )
                    confidence *= 1 - unknown
                    actions.append(Action(*times, track_id, activity, confidence, box))
    return sorted(actions)


class _TransformingExtractor:
    """Both Features and its DescriptorExtractor. Transforming at once saves 75% of the memory."""

    def __init__(self, model: Model) -> None:
        self._model, self._extractor = model, model.features.create_extractor()

    def create_extractor(self) -> _TransformingExtractor:
        return _TransformingExtractor(self._model)

    def compute_descriptors(self, person: PersonCrop, info: FrameInfo) -> FeatureMatrix:
        return self._model.features.transform(self._extractor.compute_descriptors(person, info))


def _split_at_gaps(steps: Sequence[TrackStep]) -> Iterator[Sequence[TrackStep]]:
    gaps = np.flatnonzero(np.diff([step.time for step in steps]) > _MAX_GAP_S) + 1
    return (steps[start:end] for start, end in pairwise([0, *gaps, len(steps)]))
