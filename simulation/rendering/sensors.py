"""Noise models that turn ideal images into those of real colour and depth cameras."""

from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from simulation.common import Array, Rng, sample_bernoulli, sample_choice


@cache
def _get_noise_buffer(length: int) -> Array:
    return np.random.default_rng(0).standard_normal(length + 2**19, np.float32)


def _sample_noise(rng: Rng, shape: tuple[int, ...]) -> Array:
    """Return standard normal noise as a random slice of a buffer, which is faster than sampling."""
    length, start = int(np.prod(shape)), int(rng.integers(2**19))
    return _get_noise_buffer(length)[start : start + length].reshape(shape)


@dataclass(frozen=True)
class ColorSensorConfig:
    """The noise model of one colour camera. Brightness and noise are in 8-bit levels.

    `target_brightness` is the mean that auto-exposure aims for, and `exposure_adaptation` the
    fraction of a brightness change that it compensates. `temporal_blend` is the weight of the
    previous frame, as in denoisers.
    """

    target_brightness: float = 125.0
    channel_gains: tuple[float, float, float] = (1.0, 1.0, 1.0)
    saturation: float = 1.0
    noise_std: float = 1.5
    blur_px: float = 0.5
    exposure_adaptation: float = 0.0
    flicker_std: float = 0.0
    temporal_blend: float = 0.0
    jpeg_quality: int = 0

    @classmethod
    def sample_random(cls, rng: Rng) -> "ColorSensorConfig":
        """Return a camera by day, in a dim room, or in monochrome night mode."""
        is_dim = sample_bernoulli(rng, 0.15)
        blue, green, red = np.exp(rng.normal(0, (0.08, 0.02, 0.06)))
        return cls(
            target_brightness=rng.uniform(35, 80) if is_dim else rng.uniform(90, 155),
            channel_gains=(blue, green, red),
            saturation=0.0
            if sample_bernoulli(rng, 0.3 if is_dim else 0.02)
            else rng.uniform(0.55, 1.15),
            noise_std=rng.uniform(2, 6) if is_dim else rng.uniform(0.4, 3),
            blur_px=rng.uniform(0.45, 0.95),
            exposure_adaptation=sample_choice(rng, (0, rng.uniform(0.4, 1.5))),
            flicker_std=sample_choice(rng, (0, 0.002, 0.01), (3, 2, 0.5)),
            temporal_blend=sample_choice(rng, (0, rng.uniform(0.1, 0.35)), (3, 1)),
            jpeg_quality=int(rng.integers(55, 92)) if sample_bernoulli(rng, 0.25) else 0,
        )


class ColorSensor:
    """Applies exposure, blur, noise and compression to a stream of ideal images."""

    def __init__(self, config: ColorSensorConfig, rng: Rng, fps: float) -> None:
        self._config, self._rng, self._fps = config, rng, fps
        gray = np.tile([0.114, 0.587, 0.299], (3, 1))
        self._color_matrix = (
            gray + config.saturation * (np.diag(config.channel_gains) - gray)
        ).astype(np.float32)
        self._first_mean = 0.0
        self._correction = 1.0
        self._previous_image: Array | None = None

    def capture_image(self, ideal_image: Array, illumination: float) -> Array:
        """Return uint8 BGR for a float32 image (H, W, 3) lit at `illumination` times normal."""
        config = self._config
        mean = max(float(ideal_image[::6, ::6].mean()), 1.0)
        self._first_mean = self._first_mean or mean
        target_correction = min(
            (self._first_mean / max(mean * illumination, 1.0)) ** config.exposure_adaptation, 2.0
        )
        self._correction += (target_correction - self._correction) * (1 - np.exp(-1.2 / self._fps))
        gain = config.target_brightness / self._first_mean * illumination * self._correction
        gain *= 1 + config.flicker_std * self._rng.normal()
        image = cv2.transform(ideal_image, self._color_matrix * np.float32(gain))
        if self._previous_image is not None and config.temporal_blend:
            previous_weight = (
                config.temporal_blend ** (10 / self._fps)
                if self._fps < 10
                else config.temporal_blend
            )
            image = cv2.addWeighted(
                image, 1 - previous_weight, self._previous_image, previous_weight, 0
            )
        self._previous_image = image
        image = cv2.GaussianBlur(image, (3, 3), config.blur_px)
        noise = _sample_noise(self._rng, image.shape)
        noisy_image = cv2.addWeighted(image, 1, noise, config.noise_std, 0, dtype=cv2.CV_8U)
        if config.jpeg_quality:
            encoded = cv2.imencode(
                ".jpg", noisy_image, [cv2.IMWRITE_JPEG_QUALITY, config.jpeg_quality]
            )[1]
            return np.asarray(cv2.imdecode(encoded, cv2.IMREAD_COLOR))
        return np.asarray(noisy_image)


@dataclass(frozen=True)
class DepthSensorConfig:
    """The noise model of one depth camera. Noise and quantization grow with distance squared.

    `noise_at_1m` and `step_at_1m` are in metres. `baseline_m` sets the width of the projector
    shadow beside near objects. `surface_dropout_rate` of the room's surfaces, and
    `patch_dropout_fraction` of its area, return no depth.
    """

    noise_at_1m: float = 0.0015
    step_at_1m: float = 0.0028
    min_range_m: float = 0.4
    max_range_m: float = 8.0
    baseline_m: float = 0.075
    edge_dropout_rate: float = 0.3
    pixel_dropout_rate: float = 0.002
    surface_dropout_rate: float = 0.0
    patch_dropout_fraction: float = 0.0

    @classmethod
    def sample_random(cls, rng: Rng) -> "DepthSensorConfig":
        """Return a camera somewhere between a good time-of-flight one and a poor stereo one."""
        return cls(
            noise_at_1m=rng.uniform(0.0006, 0.003),
            step_at_1m=rng.uniform(0.0005, 0.0035),
            min_range_m=rng.uniform(0.3, 0.7),
            max_range_m=rng.uniform(6, 10),
            baseline_m=sample_choice(rng, (0, 0.05, 0.075)),
            edge_dropout_rate=rng.uniform(0.05, 0.6),
            pixel_dropout_rate=sample_choice(rng, (0.0005, 0.005, 0.04), (5, 3, 1)),
            surface_dropout_rate=rng.uniform(0, 0.1),
            patch_dropout_fraction=sample_choice(rng, (0, 0.02, 0.08)),
        )


class DepthSensor:
    """Applies noise, quantization and dropout to a stream of ideal depth images."""

    def __init__(
        self, config: DepthSensorConfig, rng: Rng, size: tuple[int, int], focal: float
    ) -> None:
        """Choose the surfaces and patches that this camera cannot measure."""
        self._config, self._rng, self._size, self._focal = config, rng, size, focal
        self._dropped_surfaces = rng.random(1024) < config.surface_dropout_rate
        self._dropped_surfaces[:6] = False
        patches = self._sample_smooth_noise(10)
        self._patches = (
            patches - np.quantile(patches, 1 - config.patch_dropout_fraction)
            if config.patch_dropout_fraction
            else patches - 9
        )
        self._rows, self._columns = np.indices(size[::-1], np.float32)

    def _sample_smooth_noise(self, cell_size_px: int) -> Array:
        width, height = self._size
        return np.asarray(
            cv2.resize(
                _sample_noise(self._rng, (height // cell_size_px + 2, width // cell_size_px + 2)),
                self._size,
            )
        )

    def capture_depth(
        self, depth: Array, surface_indices: Array, actor_mask: Array, world_scale: float
    ) -> Array:
        """Return uint16 millimetres (H, W), 0 if invalid, for `depth` * `world_scale` metres.

        `surface_indices` identifies the room's solids, and `actor_mask` is where actors hide them.
        """
        config = self._config
        jitter_x, jitter_y = self._sample_smooth_noise(2), self._sample_smooth_noise(3)
        # Sampling a little off each pixel makes edges noisy in space and time.
        z = cv2.remap(
            depth,
            self._columns + 0.45 * jitter_x,
            self._rows + 0.45 * jitter_y,
            cv2.INTER_NEAREST,
            borderMode=cv2.BORDER_REPLICATE,
        )
        disparity = 1 / (z * np.float32(world_scale))
        uniform_samples = self._rng.random(z.shape, np.float32)
        edges = cv2.morphologyEx(z, cv2.MORPH_GRADIENT, np.ones((2, 2), np.uint8)) > 0.08 * z
        holes = (uniform_samples < config.pixel_dropout_rate) | (
            edges & (uniform_samples < config.edge_dropout_rate)
        )
        holes |= ~actor_mask & (
            self._dropped_surfaces.take(surface_indices) | (self._patches + 0.1 * jitter_y > 0)
        )
        projector_columns = (
            self._columns
            + np.float32(self._focal * config.baseline_m * min(world_scale, 1)) * disparity
        )
        holes |= projector_columns < np.maximum.accumulate(projector_columns, axis=1) - 0.5
        disparity += config.noise_at_1m * (
            self._sample_smooth_noise(3) + 0.5 * _sample_noise(self._rng, z.shape)
        )
        disparity = np.rint(disparity / config.step_at_1m) * config.step_at_1m
        holes |= (disparity < 1 / config.max_range_m) | (
            disparity > 1 / (config.min_range_m * min(world_scale, 1))
        )
        return np.asarray((1000 / np.maximum(disparity, 0.02) * ~holes).astype(np.uint16))
