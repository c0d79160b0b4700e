"""What to train: the feature and classifier types, and their options."""

from __future__ import annotations

from dataclasses import dataclass, replace

from actrec_ros.classification.base import TrainableClassifier
from actrec_ros.classification.registry import CLASSIFIERS, FEATURES
from actrec_ros.data import Sensor
from actrec_ros.errors import DatasetError
from actrec_ros.features.base import TrainableFeatures


@dataclass(frozen=True)
class TrainingConfig:
    features: str = ""
    """A registry key, as is `classifier`; empty selects the default for the sensor."""
    classifier: str = ""
    variant: str = "default"
    components: int | None = None
    """The size of the PCA with `dtw`; otherwise the number of Gaussians."""
    whole_frame: bool = False
    extends_builtin: bool = False

    def resolve_defaults(self, sensor: Sensor, label_count: int) -> TrainingConfig:
        """Return a copy with `features` and `classifier` set."""
        if self.whole_frame and self.extends_builtin:
            raise DatasetError(
                "--extend-builtin cannot go with --whole-frame: built-in activities need a person"
            )
        # Only template matching can separate a single class from everything else.
        is_one_class = label_count < 2
        if is_one_class and self.classifier not in ("", "dtw"):
            raise DatasetError(
                f"--classifier {self.classifier} needs two labels or more; "
                "add a directory `unknown` with clips of anything else, or use dtw"
            )
        uses_templates = is_one_class or self.classifier == "dtw"
        uses_points = self.whole_frame or (sensor is Sensor.DEPTH and not uses_templates)
        features = self.features or ("stip" if uses_points else "pca")
        gmm_classifier = "gmm" if self.variant == "published" else "fisher"
        classifier = self.classifier or (
            "dtw" if features == "pca" or is_one_class else gmm_classifier
        )
        return replace(self, features=features, classifier=classifier)

    def create_features(self) -> TrainableFeatures:
        has_pca_size = (self.features, self.classifier) == ("pca", "dtw")
        options = {"components": self.components} if has_pca_size else {}
        return FEATURES[self.features].load_class()(variant=self.variant, **options)

    def create_classifier(self, rate_hz: float) -> TrainableClassifier:
        classifier_class = CLASSIFIERS[self.classifier].load_class()
        if self.classifier == "dtw":
            return classifier_class(window_steps=round(rate_hz))
        return classifier_class(variant=self.variant, components=self.components)
