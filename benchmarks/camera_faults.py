"""Simulated camera faults, applied to the (h, w, 3) uint8 frames of real clips."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import cv2
import numpy as np

from actrec_ros.data import Array, Frame

Fault = Callable[[Array, float], Array]
"""Maps an image and its time in seconds to the faulty image."""


def apply_faults(frames: Iterable[Frame], *faults: Fault) -> Iterator[Frame]:
    for frame in frames:
        image = frame.image
        for fault in faults:
            image = fault(image, frame.stamp_ns / 1e9)
        yield replace(frame, image=image)


def limit_to_interval(fault: Fault, start_s: float, end_s: float = math.inf) -> Fault:
    """The fault's own time starts at `start_s`."""
    return lambda image, time: fault(image, time - start_s) if start_s <= time < end_s else image


def create_dimmer(gain: float, noise_std: float = 1.5) -> Fault:
    """Scale the pixel values, and add seeded sensor noise in gray levels."""
    rng, noise = np.random.default_rng(0), np.random.default_rng(1).normal(0, noise_std, 2**21)
    noise = noise.astype(np.float32)

    def dim_image(image: Array, time: float) -> Array:
        offset = rng.integers(noise.size - image.size)
        sample = noise[offset : offset + image.size].reshape(image.shape)
        return cv2.addWeighted(image, gain, sample, 1, 0, dtype=cv2.CV_8U)

    return dim_image


def draw_clock(image: Array, time: float, position: tuple[float, float] = (0.45, 0.07)) -> Array:
    """Burn in a running clock. `position` is in fractions of the image size."""
    height, width = image.shape[:2]
    text = f"2020-02-02 10:{int(time) // 60:02}:{int(time) % 60:02}"
    origin = round(position[0] * width), round(position[1] * height)
    return cv2.putText(image.copy(), text, origin, 0, width / 800, (255,) * 3, 1 + width // 480)


def draw_lamp(image: Array, time: float) -> Array:
    """Add a saturated lamp with a halo."""
    height, width = image.shape[:2]
    lamp = cv2.circle(np.zeros((48, 64, 3), np.uint8), (12, 14), 5, (255,) * 3, cv2.FILLED)
    return cv2.add(image, cv2.resize(lamp | cv2.GaussianBlur(lamp, (0, 0), 3), (width, height)))


def create_cover(gray_level: float, duration_s: float, quarter_turns: int = 0) -> Fault:
    """Slide a defocused cloth with soft folds over the lens, by default from the top."""

    def cover_lens(image: Array, time: float) -> Array:
        image = np.rot90(image, quarter_turns).copy()
        y, x = np.indices(image.shape[:2]) / image.shape[1]
        cloth = gray_level * (1 + 0.15 * np.sin(9 * x + 5 * y))
        row_count = round(len(image) * time / duration_s)
        image[:row_count] = cloth[:row_count, :, None]
        return np.ascontiguousarray(np.rot90(image, -quarter_turns))

    return cover_lens


def create_smear(start_fraction: float) -> Fault:
    """Repeat one row down to the bottom of the image, as decoders do after packet loss."""

    def smear_image(image: Array, time: float) -> Array:
        start_row = round(start_fraction * len(image))
        return image[np.minimum(np.arange(len(image)), start_row)]

    return smear_image


def convert_to_night_mode(image: Array, time: float) -> Array:
    """Monochrome, with other reflectances and the falloff of an infrared illuminator."""
    y, x = np.ogrid[-1 : 1 : image.shape[0] * 1j, -1 : 1 : image.shape[1] * 1j]
    gray = (40 + 0.6 * image[..., 2]) * (1 - 0.35 * (x**2 + y**2))
    return cv2.cvtColor(gray.astype(np.uint8), cv2.COLOR_GRAY2BGR)


def create_spider_web(seed: int) -> Fault:
    """A monochrome image behind a bright, defocused strand that sways."""
    rng = np.random.default_rng(seed)
    center, slope, period_s = rng.uniform(0.15, 0.85), rng.uniform(-0.2, 0.2), rng.uniform(1, 2.5)
    amplitude, half_width = rng.uniform(0.02, 0.05), rng.uniform(0.007, 0.016)
    opacity = rng.uniform(0.4, 0.8)

    def draw_web(image: Array, time: float) -> Array:
        y, x = np.ogrid[-0.5 : 0.5 : image.shape[0] * 1j, 0 : 1 : image.shape[1] * 1j]
        offset = x - center - slope * y - amplitude * math.sin(2 * math.pi * time / period_s)
        alpha = opacity * np.exp(-0.5 * (offset.astype(np.float32) / half_width) ** 2)
        gray = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
        return cv2.cvtColor(cv2.convertScaleAbs(gray + alpha * (255 - gray)), cv2.COLOR_GRAY2BGR)

    return draw_web
