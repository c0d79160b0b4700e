"""Random changes of viewpoint and of image quality."""

import math
from dataclasses import replace

import cv2
import numpy as np

from actrec_ros.data import Array
from detector_training.examples import UNLABELED, Example


def warp_example(example: Example, size: tuple[int, int], rng: np.random.Generator) -> Example:
    """Return a copy of `size` (width, height): cropped or shrunk, tilted and perhaps mirrored."""
    source_size = np.array(example.image.shape[1::-1])
    zoom = rng.choice([1, rng.uniform(1, 1.8), rng.uniform(0.55, 1)], p=[0.4, 0.35, 0.25])
    scale = zoom * (size / source_size).max()
    image = example.image
    if scale < 0.7:  # `warpAffine` does not average.
        image = cv2.blur(image, (2, 2))
    matrix = cv2.getRotationMatrix2D((0, 0), rng.normal(0, 4), scale)
    matrix[0] *= rng.choice([1, -1]) * math.exp(rng.normal(0, 0.05))
    center = np.array(size) / 2 + rng.uniform(-0.5, 0.5, 2) * (scale * source_size - size)
    matrix[:, 2] = center - matrix[:, :2] @ source_size / 2

    def warp_labels(labels: Array, fill_value: float) -> Array:
        return cv2.warpAffine(labels, matrix, size, None, cv2.INTER_NEAREST, 0, (fill_value,))

    predicted_floor = example.predicted_floor
    if predicted_floor is not None:
        predicted_floor = warp_labels(cv2.resize(predicted_floor, source_size.tolist()), 0)
    return replace(
        example,
        image=cv2.warpAffine(image, matrix, size, borderValue=cv2.mean(image)),
        instance_map=warp_labels(example.instance_map, 0),
        instances=list(example.instances),
        floor=warp_labels(example.floor, UNLABELED),
        predicted_floor=predicted_floor,
    )


def degrade_image(image: Array, rng: np.random.Generator) -> Array:
    """Grey or infrared-like, dim or overexposed, blurred, noisy and compressed, each at random."""
    height, width = image.shape[:2]
    mixing = np.diag(np.exp(rng.normal(0, 0.08, 3)))
    if rng.random() < 0.25:  # In near infrared, brightness has little to do with colour.
        mixing = np.tile(rng.dirichlet([1, 1, 2]), (3, 1))
    gain = math.exp(rng.normal(0, 0.15) + rng.choice([0, -1.0, 0.45], p=[0.7, 0.15, 0.15]))
    image = cv2.transform(image, mixing * gain)
    haze = rng.uniform(0, 60) * (rng.random() < 0.2)
    curve = haze + (255 - haze) * np.linspace(0, 1, 256) ** math.exp(rng.normal(0, 0.25))
    image = cv2.LUT(image, curve.astype(np.uint8))
    if rng.random() < 0.3:
        factor = rng.uniform(0.4, 0.9)
        small = cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        image = cv2.resize(small, (width, height))
    if rng.random() < 0.12:
        image = cv2.blur(image, rng.permutation([1, rng.integers(3, 9)]).tolist())
    if rng.random() < 0.3:
        noise = rng.standard_normal((height, width, 1), np.float32) * rng.uniform(1, 7)
        image = np.clip(image + noise, 0, 255).astype(np.uint8)
    if rng.random() < 0.3:
        quality = [cv2.IMWRITE_JPEG_QUALITY, int(rng.integers(25, 80))]
        image = cv2.imdecode(cv2.imencode(".jpg", image, quality)[1], cv2.IMREAD_COLOR)
    return image
