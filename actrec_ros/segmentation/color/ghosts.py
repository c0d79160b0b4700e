"""Detects false foreground that the background model should learn immediately.

Recordings start with people in view, so the initial background contains them, and leaves a ghost
when they move. In a ghost, the image has the colors of the surroundings and the background does
not; and its outline is an edge in the background only. An illumination patch has no sharp outline.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.image_ops import KERNEL_3X3, compute_morphological_gradient

_SURROUND_KERNEL = np.ones((17, 17), np.uint8)
_CLOSING_KERNEL = np.ones((7, 7), np.uint8)
_CHANNELS, _BINS, _RANGES = [0, 1, 2], [16, 16, 16], [0, 256] * 3


@dataclass(frozen=True)
class GhostThresholds:
    """Pairs are for a component with the colors of its surroundings, and for any other."""

    min_color_likelihood_ratio: float = 1.4
    min_exposed_fractions: tuple[float, float] = (0.15, 0.6)
    min_edge_ratios: tuple[float, float] = (0.8, 1.5)  # Background to image.
    min_illumination_exposed_fraction: float = 0.25
    max_illumination_edge_log: float = 5.0
    max_illumination_change_log: int = 70


_THRESHOLDS = GhostThresholds()


class ImageLayers(NamedTuple):
    """uint8 log intensities: (h, w, 3) BGR, (h, w) gray and its morphological gradient."""

    color: Array
    gray: Array
    edges: Array


def detect_ghosts(
    current: ImageLayers,
    reference: ImageLayers,
    foreground: Array,
    stationary: Array,
    gradient: Array,
) -> Array:
    """Return the (h, w) uint8 mask of ghosts and illumination patches in `stationary` foreground.

    `gradient` is the morphological gradient of the difference between the two images.
    """
    limits = _THRESHOLDS
    # Holes in a body are excluded: the background model may contain its clothes there.
    background = ~cv2.morphologyEx(foreground, cv2.MORPH_CLOSE, _CLOSING_KERNEL)
    surroundings = cv2.dilate(foreground, _SURROUND_KERNEL) & background
    histogram = cv2.calcHist([current.color], _CHANNELS, surroundings, _BINS, _RANGES)
    histogram = cv2.Mat(np.sqrt(histogram), wrap_channels=False)
    likelihood, reference_likelihood = (
        cv2.calcBackProject([layers.color], _CHANNELS, histogram, _RANGES, 3)
        for layers in (current, reference)
    )
    min_likelihood = cv2.multiply(reference_likelihood, limits.min_color_likelihood_ratio)
    similar = stationary & cv2.medianBlur(cv2.compare(likelihood, min_likelihood, cv2.CMP_GT), 3)

    # Components with the colors of their surroundings get the highest labels.
    (dissimilar_count, labels), (similar_count, similar_labels) = (
        cv2.connectedComponents(mask, connectivity=4, ltype=cv2.CV_16U)
        for mask in (stationary & ~similar, similar)
    )
    cv2.add(similar_labels, dissimilar_count - 1, labels, similar)
    label_count = similar_count + dissimilar_count - 1
    is_similar = np.arange(label_count) >= dissimilar_count

    # Edges are sampled just outside each component, where both images have the same texture.
    outline = np.flatnonzero(cv2.dilate(stationary, KERNEL_3X3) & ~stationary & background)
    outline_labels = cv2.dilate(labels, KERNEL_3X3).ravel()[outline]
    is_border = compute_morphological_gradient(labels) > 0
    perimeters = np.bincount(labels[is_border], minlength=label_count)
    exposed = np.bincount(outline_labels, minlength=label_count)
    edge_sums, reference_edge_sums, gradient_sums = (
        np.bincount(outline_labels, image.ravel()[outline], label_count)
        for image in (current.edges, reference.edges, gradient)
    )
    # The interior of a moving body is stationary too, but borders on foreground.
    is_ghost = exposed > np.where(is_similar, *limits.min_exposed_fractions) * perimeters
    is_ghost &= reference_edge_sums > edge_sums * np.where(is_similar, *limits.min_edge_ratios)
    is_illumination = exposed > limits.min_illumination_exposed_fraction * perimeters
    is_illumination &= gradient_sums < limits.max_illumination_edge_log * exposed

    # A body may lie in its own shadow, so only changes that light can explain are removed.
    max_contrasts = np.where(is_ghost, 255, is_illumination * limits.max_illumination_change_log)
    max_contrasts[0] = 0
    contrast = cv2.max(cv2.absdiff(current.gray, reference.gray), cv2.multiply(gradient, 7))
    max_contrast = np.take(max_contrasts.astype(np.uint8), labels)
    return cv2.compare(cv2.min(contrast, 254), max_contrast, cv2.CMP_LT)
