"""The feature stage: from each person's crop to feature matrices at a fixed rate."""

from __future__ import annotations

from typing import Protocol

import numpy as np

from actrec_ros.data import (
    FULL_FRAME_TRACK_ID,
    FrameInfo,
    PersonCrop,
    PersonFeatures,
    Scene,
    SceneFeatures,
    Track,
)
from actrec_ros.features import body
from actrec_ros.features.base import Features
from actrec_ros.features.resampling import FixedRateSampler
from actrec_ros.settings import Settings

_EMPTY_FEATURES = np.zeros((0, body.FEATURE_COUNT), np.float32)


class FeatureModel(Protocol):
    """The part of a custom model that this stage uses."""

    @property
    def features(self) -> Features: ...

    @property
    def rate_hz(self) -> float: ...

    def applies_to_track(self, track: Track) -> bool: ...


class FeatureStage:
    def __init__(self, settings: Settings, model: FeatureModel | None = None) -> None:
        self.settings = settings
        self._model = model
        self.reset()

    def reset(self) -> None:
        self._tracks: dict[int, _TrackExtractor] = {}

    def process(self, scene: Scene) -> SceneFeatures:
        """One `PersonFeatures` per person, in order. The state of absent tracks is dropped."""
        previous, self._tracks = self._tracks, {}
        people = []
        for person in scene.people:
            track = person.track
            if track.ended:
                people.append(PersonFeatures(track, _EMPTY_FEATURES))
                continue
            model = self._model if self._model and self._model.applies_to_track(track) else None
            self._tracks[track.id] = previous.get(track.id) or _TrackExtractor(self.settings, model)
            people.append(self._tracks[track.id].compute_features(person, scene.moment))
        return SceneFeatures(scene.moment, tuple(people))


class _TrackExtractor:
    def __init__(self, settings: Settings, model: FeatureModel | None) -> None:
        self._body = body.BodyDescriptorExtractor(settings.subject_height_m)
        self._body_sampler = FixedRateSampler(body.RATE_HZ)
        self._model = model
        if model:
            self._extractor = model.features.create_extractor()
            self._sampler = FixedRateSampler(model.rate_hz)

    def compute_features(self, person: PersonCrop, frame_info: FrameInfo) -> PersonFeatures:
        rows, is_person = _EMPTY_FEATURES, person.track.id != FULL_FRAME_TRACK_ID
        if is_person and (count := self._body_sampler.count_due_steps(frame_info.time)):
            rows = self._body.compute_descriptors(person, frame_info).repeat(count, axis=0)
        if not self._model:
            return PersonFeatures(person.track, rows)
        count = self._sampler.count_due_steps(frame_info.time)
        steps = (self._extractor.compute_descriptors(person, frame_info) for _ in range(count))
        return PersonFeatures(person.track, rows, tuple(map(self._model.features.transform, steps)))
