"""The three stages chained directly, as the command line and the single node use them."""

from __future__ import annotations

from typing import NamedTuple

from actrec_ros.classification.model import Model
from actrec_ros.classification.model_file import load_model
from actrec_ros.classifier_stage import ClassifierStage
from actrec_ros.data import Frame, Scene, SceneFeatures, State
from actrec_ros.features.stage import FeatureStage
from actrec_ros.segmentation.detector.base import PersonDetector
from actrec_ros.segmentation.stage import Segmenter
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides


class Result(NamedTuple):
    scene: Scene
    features: SceneFeatures
    states: list[State]


class Pipeline:
    """Classifies the activity of each person in one camera's frames.

    Without a model it uses the file in `settings.model`, or else the built-in one.
    """

    def __init__(
        self,
        settings: Settings | None = None,
        model: Model | None = None,
        detector: PersonDetector | None = None,
    ) -> None:
        settings = settings or Settings()
        if model is None and settings.model:
            model = load_model(settings.model)
        if model and model.whole_frame:
            settings = apply_overrides(settings, {"segmentation.whole_frame": True})
        self.segmenter = Segmenter(settings, detector=detector)
        self.features = FeatureStage(settings, model)
        self.classifier = ClassifierStage(settings, model)

    def process(self, frame: Frame) -> Result:
        scene = self.segmenter.process(frame)
        features = self.features.process(scene)
        return Result(scene, features, self.classifier.process(features))

    def reset(self) -> None:
        for stage in (self.segmenter, self.features, self.classifier):
            stage.reset()
