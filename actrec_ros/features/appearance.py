"""Appearance features after Mandal (2016): a crop of the person, projected by PCA."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from actrec_ros.data import Array, FeatureMatrix
from actrec_ros.features.appearance_crops import FixedCrop, ScaledCrop
from actrec_ros.features.base import DescriptorExtractor, FeatureSequence
from actrec_ros.features.pca import Subspace, fit_subspace
from actrec_ros.sampling import subsample_uniformly

_CROPS: dict[str, type[ScaledCrop | FixedCrop]] = {"default": ScaledCrop, "published": FixedCrop}
_MAX_SAMPLE_COUNT = 3000  # Adjacent steps are near duplicates, so more would only slow the fit.


class AppearanceFeatures:
    name = "pca"
    subspace: Subspace

    def __init__(self, variant: str = "default", components: int | None = None) -> None:
        self.variant = variant
        self.components = components or 80
        self._crop = _CROPS[variant]
        self.rate_hz = self._crop.rate_hz
        self.mirrored = variant != "published"

    def create_extractor(self) -> DescriptorExtractor:
        return self._crop()

    def fit(self, clips: Sequence[FeatureSequence], labels: Sequence[int]) -> AppearanceFeatures:
        by_label: dict[int, list[FeatureMatrix]] = defaultdict(list)
        for steps, label in zip(clips, labels, strict=True):
            by_label[label].extend(steps)
        count = max(_MAX_SAMPLE_COUNT // len(by_label), 2)
        classes = [np.concatenate(subsample_uniformly(steps, count)) for steps in by_label.values()]
        self.subspace = fit_subspace(classes, self.components)
        return self

    def transform(self, descriptors: FeatureMatrix) -> FeatureMatrix:
        return self.subspace.transform(descriptors)

    def get_component_images(self) -> Array:
        """(components, h, w). For the scaled crop: the silhouette and its change, side by side."""
        height, width = self._crop.image_shape
        pixels = self.subspace.components[:, : self._crop.image_count * height * width]
        stack = pixels.reshape(len(pixels), self._crop.image_count, height, width)
        return stack.transpose(0, 2, 1, 3).reshape(len(pixels), height, -1)

    def to_arrays(self) -> dict[str, Array]:
        mean, components = self.subspace
        return {"variant": np.array(self.variant), "mean": mean, "components": components}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array]) -> AppearanceFeatures:
        mean, components = arrays["mean"], arrays["components"]
        features = cls(str(arrays["variant"]), len(components))
        size = features._crop.descriptor_size
        if not mean.shape == components.shape[1:] == (size,):
            raise ValueError(
                f"expected PCA mean and components of shapes ({size},) and (n, {size}), "
                f"got {mean.shape} and {components.shape}"
            )
        features.subspace = Subspace(mean, components)
        return features
