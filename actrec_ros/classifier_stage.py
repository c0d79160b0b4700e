"""The classifier stage: converts SceneFeatures to one State per person."""

from __future__ import annotations

from typing import cast

from actrec_ros.classification.model import Model, Prediction
from actrec_ros.classification.network import NetworkClassifier, compute_activity_scores
from actrec_ros.classification.person_score import PersonScoreAccumulator
from actrec_ros.data import UNKNOWN, FrameInfo, PersonFeatures, SceneFeatures, Sensor, State
from actrec_ros.errors import ModelError
from actrec_ros.falls.detector import FallDetector
from actrec_ros.falls.zones import find_named_zone
from actrec_ros.models import load_builtin_model
from actrec_ros.settings import Settings


class ClassifierStage:
    """The built-in model always decides posture and falls; `model` replaces only the activities."""

    def __init__(self, settings: Settings, model: Model | None = None) -> None:
        self.settings = settings
        self._model = model
        self.reset()

    def reset(self) -> None:
        self._tracks: dict[int, _TrackClassifier] = {}

    def get_fall_probabilities(self) -> dict[int, float]:
        """Return each active track's current `FallDetector.probability`, by track ID."""
        return {track_id: each.detector.probability for track_id, each in self._tracks.items()}

    def process(self, features: SceneFeatures) -> list[State]:
        """Return one state per person, or a single state without a track if there is none."""
        frame_info, settings, model = features.moment, self.settings, self._model
        if model and model.sensor is not frame_info.sensor:
            raise ModelError(
                f"the model was trained on {model.sensor.value} images, "
                f"but the input is {frame_info.sensor.value}"
            )
        zones = settings.zones
        zones_stale = frame_info.view_changed and bool(zones.floor or zones.rest or zones.named)
        previous, self._tracks = self._tracks, {}
        states = []
        for person in features.people:
            track = person.track
            custom = model if model and model.applies_to_track(track) else None
            classifier = previous.get(track.id) or _TrackClassifier(frame_info.sensor, custom)
            if not track.ended:
                self._tracks[track.id] = classifier
            is_isolated = not any(
                track.box.compute_distance(other.track.box) == 0
                for other in features.people
                if other is not person and other.track.id in previous
                if previous[other.track.id].person_score.is_person
            )
            classifier.update(person, frame_info, settings, is_isolated)
            detector, is_person = classifier.detector, classifier.person_score.is_person
            # A custom model may classify any object, so its tracks are always reported.
            if is_person or custom or (track.ended and classifier.was_reported):
                classifier.was_reported = True
                on_floor = detector.is_on_floor(track, frame_info, settings, is_person)
                body = detector.view, detector.posture, on_floor, detector.fall, zones_stale
                named = "" if zones_stale else zones.named
                zone = find_named_zone(named, track.box, frame_info.size, classifier.zone)
                classifier.zone = zone
                details = *body, float(detector.probability), zone
                activity, confidence, scores = classifier.prediction
                states.append(State(frame_info, track, activity, confidence, scores, *details))
        return states or [State(frame_info, zones_stale=zones_stale)]


class _TrackClassifier:
    def __init__(self, sensor: Sensor, custom: Model | None) -> None:
        builtin = load_builtin_model(sensor)
        self.detector, self.person_score = FallDetector(), PersonScoreAccumulator()
        self.was_reported, self.zone = False, ""
        self._builtin, self._custom = builtin, custom
        self._network = cast(NetworkClassifier, builtin.classifier).create_scorer()
        self._custom_scorer = custom.classifier.create_scorer() if custom else None
        self._builtin_prediction = builtin.predict(None)
        self._custom_prediction = (custom or builtin).predict(None)

    def update(
        self, person: PersonFeatures, frame_info: FrameInfo, settings: Settings, is_isolated: bool
    ) -> None:
        for row in person.body:
            outputs = self._network.compute_outputs(row[None])
            self.detector.update(outputs, person.track, frame_info, settings, is_isolated)
            if self.detector.fall or person.track.appearance:
                self.person_score.latch()
            elif person.track.seen:
                self.person_score.update(outputs.person.item(), row, frame_info.sensor)
        if len(person.body):
            scores = compute_activity_scores(self.detector.activity_probabilities)
            self._builtin_prediction = self._builtin.predict(scores)
        if self._custom and self._custom_scorer:
            for step in person.steps:
                self._custom_prediction = self._custom.predict(self._custom_scorer.score_step(step))

    @property
    def prediction(self) -> Prediction:
        custom, builtin = self._custom_prediction, self._builtin_prediction
        if not (self._custom and self._custom.extends_builtin):
            return custom if self._custom else builtin
        selected = builtin if custom.activity == UNKNOWN else custom
        zeros = dict.fromkeys([*builtin.probabilities, *custom.probabilities], 0.0)
        return selected._replace(probabilities=zeros | selected.probabilities)
