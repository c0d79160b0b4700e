"""Feature and classifier types, by the name that model files and options use.

To add a type, implement the interface in `features.base` or `classification.base` and register
the class here. Its module is imported only when a model needs it.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any, NamedTuple


class RegistryEntry(NamedTuple):
    module: str
    class_name: str
    trainable: bool = True  # Whether `actrec train` accepts it.

    def load_class(self) -> Any:
        return getattr(import_module(f"actrec_ros.{self.module}"), self.class_name)


FEATURES = {
    "pca": RegistryEntry("features.appearance", "AppearanceFeatures"),
    "stip": RegistryEntry("features.stip", "InterestPoints"),
    "body": RegistryEntry("features.body", "BodyFeatures", trainable=False),
}
CLASSIFIERS = {
    "dtw": RegistryEntry("classification.dtw", "DtwClassifier"),
    "gmm": RegistryEntry("classification.gmm", "AdaptedGmmClassifier"),
    "fisher": RegistryEntry("classification.fisher", "FisherClassifier"),
    "network": RegistryEntry("classification.network", "NetworkClassifier", trainable=False),
}


def list_trainable(registry: dict[str, RegistryEntry]) -> list[str]:
    return [name for name, entry in registry.items() if entry.trainable]
