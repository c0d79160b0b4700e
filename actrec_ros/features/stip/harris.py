"""Online Harris3D, with surround suppression and rejection of static points."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.data import Array


@dataclass(frozen=True)
class HarrisConfig:
    max_point_count: int = 40
    trace_weight: float = 0.0005  # k
    derivative_sigma_px: float = 0.8
    integration_sigma_px: float = 1.0
    min_response: float = 1e-10
    min_temporal_gradient: float = 0.03
    suppression_weight: float = 2.5  # α
    ring_radii_px: tuple[int, int] = (6, 15)


CONFIG = HarrisConfig()
_INNER_PX, _OUTER_PX = CONFIG.ring_radii_px
_GRID = np.mgrid[-_OUTER_PX : _OUTER_PX + 1 : 3, -_OUTER_PX : _OUTER_PX + 1 : 3].reshape(2, -1).T
RING_OFFSETS = np.array([(y, x) for y, x in _GRID if _INNER_PX <= np.hypot(y, x) <= _OUTER_PX])
_KERNEL_1X3, _KERNEL_3X3 = np.ones((1, 3), np.uint8), np.ones((3, 3), np.uint8)


class Points(NamedTuple):
    y: Array  # (n,) integer pixels.
    x: Array
    motion: Array  # (n,) float32 magnitude of the temporal gradient.


class Harris3D:
    """Detects the strongest space-time corners, `delay_steps` after they occur.

    As published, a corner is a local maximum in x, y and time. The default needs a maximum in x
    only, which gives many more points and needs no later step.
    """

    def __init__(self, published: bool, suppression: bool) -> None:
        self.delay_steps = 2 if published else 1
        self._published, self._suppression = published, suppression
        self._previous: tuple[Array, list[Array]] | None = None
        self._recent: deque[tuple[Array, list[Array]]] = deque(maxlen=3)

    def detect_points(self, image: Array) -> Points:
        """Process the next (h, w) float32 image of the stream."""
        moments = self._compute_moments(image)
        response = compute_harris_response(*moments)
        if self._published:
            self._recent.extend([(response, moments)] * (1 if self._recent else 3))
            maxima = cv2.dilate(np.max([step[0] for step in self._recent], axis=0), _KERNEL_3X3)
            response, moments = self._recent[1]
        else:
            maxima = cv2.dilate(response, _KERNEL_1X3)
        xx, yy, tt, xy, _, _ = moments
        peaks = np.flatnonzero((response >= maxima) & (response > CONFIG.min_response))
        # Limit before suppressing, or weaker points would replace the suppressed ones.
        peaks = peaks[np.argsort(-response.take(peaks), kind="stable")[: CONFIG.max_point_count]]
        if self._suppression:
            peaks = peaks[tt.take(peaks) > CONFIG.min_temporal_gradient**2]
            peaks = peaks[apply_surround_suppression(xx, yy, xy, *np.divmod(peaks, image.shape[1]))]
        y, x = np.divmod(peaks, image.shape[1])
        return Points(y, x, np.sqrt(tt.take(peaks)))

    def _compute_moments(self, image: Array) -> list[Array]:
        """The entries xx, yy, tt, xy, xt and yt of μ, over the last three images."""
        smooth = cv2.GaussianBlur(image, (5, 5), CONFIG.derivative_sigma_px)
        previous = self._previous[0] if self._previous else smooth
        dx, dy = compute_gradients((smooth + previous) / 2)
        dt = smooth - previous
        products = [dx * dx, dy * dy, dt * dt, dx * dy, dx * dt, dy * dt]
        pairs = zip(products, self._previous[1] if self._previous else products, strict=True)
        means = [cv2.addWeighted(new, 1 / 2, old, 1 / 2, 0) for new, old in pairs]
        self._previous = smooth, products
        return [cv2.GaussianBlur(mean, (5, 5), CONFIG.integration_sigma_px) for mean in means]


def compute_gradients(image: Array) -> tuple[Array, Array]:
    """Central differences in x and y."""
    return (
        cv2.Sobel(image, cv2.CV_32F, 1, 0, ksize=1, scale=1 / 2),
        cv2.Sobel(image, cv2.CV_32F, 0, 1, ksize=1, scale=1 / 2),
    )


def compute_harris_response(
    xx: Array, yy: Array, tt: Array, xy: Array, xt: Array, yt: Array
) -> Array:
    """det(μ) − k·trace³(μ), from the six entries of the second-moment matrix μ."""
    determinant = xx * (yy * tt - yt * yt) - xy * (xy * tt - 2 * xt * yt) - yy * xt * xt
    trace = xx + yy + tt
    return determinant - CONFIG.trace_weight * trace * trace * trace


def apply_surround_suppression(xx: Array, yy: Array, xy: Array, y: Array, x: Array) -> Array:
    """(n,) bool: whether M − α·t > 0 at each point; t is the mean of M′·|cos(θ − θ′)| on a ring.

    M and θ come from μ, because the unsmoothed gradient vanishes at the center of a hand.
    """
    magnitude, direction = np.sqrt(xx + yy), cv2.phase(xx - yy, 2 * xy) / 2
    dx, dy = (
        cv2.copyMakeBorder(component, *[_OUTER_PX] * 4, cv2.BORDER_REPLICATE)
        for component in cv2.polarToCart(magnitude, direction)
    )
    centers = (y + _OUTER_PX) * dx.shape[1] + x + _OUTER_PX
    ring = centers[:, None] + RING_OFFSETS @ (dx.shape[1], 1)
    # The dot product of two gradients is M·M′·cos(θ − θ′), so both sides are multiplied by M.
    dots = dx.take(ring) * dx.take(centers)[:, None] + dy.take(ring) * dy.take(centers)[:, None]
    weight = CONFIG.suppression_weight / len(RING_OFFSETS)
    return magnitude[y, x] ** 2 > weight * np.abs(dots).sum(axis=1)
