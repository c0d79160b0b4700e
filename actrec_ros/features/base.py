"""The interface of a feature type, as used by the stages, training and the model file."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Protocol

from actrec_ros.data import Array, FeatureMatrix, FrameInfo, PersonCrop

FeatureSequence = Sequence[FeatureMatrix]
"""One track's features over a clip: an (n, d) float32 array per time step."""


class DescriptorExtractor(Protocol):
    """Holds the state of one track. It depends on settings only, never on fitted parameters."""

    def compute_descriptors(self, person: PersonCrop, frame_info: FrameInfo) -> FeatureMatrix:
        """(n, descriptor size) float32. Called once per step, at the model's rate."""


class Features(Protocol):
    name: str  # The registry key, stored in model files.

    def create_extractor(self) -> DescriptorExtractor: ...

    def transform(self, descriptors: FeatureMatrix) -> FeatureMatrix:
        """Map (n, descriptor size) to the classifier's (n, d) float32 input."""

    def to_arrays(self) -> dict[str, Array]:
        """Settings and fitted parameters as numeric or string arrays. The keys are stored."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> Features: ...


class TrainableFeatures(Features, Protocol):
    rate_hz: float  # Steps per second.
    mirrored: bool  # Whether training adds horizontally flipped clips.

    def fit(self, clips: Sequence[FeatureSequence], labels: Sequence[int]) -> TrainableFeatures:
        """Fit `transform` to the descriptors of `clips`, given one class index per clip."""
