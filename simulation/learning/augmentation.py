"""Data augmentation of a track's body features, float32 (steps, `body.FEATURE_COUNT`)."""

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.features import body
from simulation.common import Rng


def mirror_features(features: Array) -> Array:
    """Return the features of the same images flipped left to right."""
    features = features.copy()
    position, framing = features[:, body.POSITION], features[:, body.FRAMING]
    position[:, [0, 2, 4]] = -position[:, [2, 0, 4]]
    framing[:, [0, 2]] = framing[:, [2, 0]]
    features[:, body.SECOND_MOMENTS][:, 1] *= -1
    features[:, body.FLOW][:, [0, 5, 8]] *= -1
    motion = features[:, body.MOTION].reshape(-1, body.MOTION_CELLS, body.MOTION_CELLS, 3)
    features[:, body.MOTION] = (motion[:, :, ::-1] * [1, -1, 1]).reshape(len(features), -1)
    shape = features[:, body.SHAPE].reshape(-1, body.SHAPE_SIDE, body.SHAPE_SIDE)
    features[:, body.SHAPE] = shape[:, :, ::-1].reshape(len(features), -1)
    return features


def transpose_features(features: Array) -> Array:
    """Approximate the features of the same images with x and y exchanged."""
    features = features.copy()
    for columns, order in (
        (body.POSITION, [1, 0, 3, 2, 5, 4, 6]),
        (body.SECOND_MOMENTS, [2, 1, 0]),
        (body.FRAMING, [1, 0, 3, 2, 4, 5]),
        (body.FLOW, [1, 0, 2, 3, 4, 5, 6, 7, 9, 8]),
    ):
        features[:, columns] = features[:, columns][:, order]
    flow = features[:, body.FLOW]
    flow[:, 2:4] += flow[:, 1:2] - flow[:, 0:1]  # The extremes along x are not measured.
    flow[:, 5] *= -1
    motion = features[:, body.MOTION].reshape(-1, body.MOTION_CELLS, body.MOTION_CELLS, 3)
    features[:, body.MOTION] = motion.swapaxes(1, 2)[..., [0, 2, 1]].reshape(len(features), -1)
    shape = features[:, body.SHAPE].reshape(-1, body.SHAPE_SIDE, body.SHAPE_SIDE)
    features[:, body.SHAPE] = shape.swapaxes(1, 2).reshape(len(features), -1)
    return features


def scale_body_width(features: Array, scale: float) -> Array:
    """Approximate the features of an upright body of `scale` times the width and equal height."""
    features, side = features.copy(), body.SHAPE_SIDE
    affine = np.array([[scale, 0, (1 - scale) * (side - 1) / 2], [0, 1, 0]])
    shape = features[:, body.SHAPE].reshape(-1, side)
    features[:, body.SHAPE] = cv2.warpAffine(shape, affine, shape.shape[::-1]).reshape(
        len(features), -1
    )
    features[:, body.POSITION] *= [scale, 1, scale, 1, scale, 1, scale**0.5]
    features[:, body.SECOND_MOMENTS] *= [scale**2, scale, 1]
    features[:, body.FLOW][:, [0, 8]] *= scale
    return features


def perturb_silhouettes(rng: Rng, features: Array) -> Array:
    """Randomly erode the silhouettes, or dilate them as loose clothes and blur do."""
    features, side = features.copy(), body.SHAPE_SIDE
    shape = features[:, body.SHAPE].reshape(-1, side, side)
    growth = rng.uniform(-0.3, 0.7)
    morphology = cv2.dilate if growth > 0 else cv2.erode
    # A zero row between the steps keeps each silhouette from dilating into the next.
    stacked = np.pad(shape, ((0, 0), (0, 1), (0, 0))).reshape(-1, side)
    morphed = morphology(stacked, cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    morphed = morphed.reshape(len(features), side + 1, side)[:, :side].reshape(len(features), -1)
    original_area = features[:, body.SHAPE].sum(axis=1) + 1e-3
    features[:, body.SHAPE] += abs(growth) * (morphed - features[:, body.SHAPE])
    features[:, body.POSITION][:, 6] *= np.sqrt(features[:, body.SHAPE].sum(axis=1) / original_area)
    return features


def add_feature_noise(rng: Rng, features: Array, lengths: list[int]) -> None:
    """Add noise and dropout, in place, to the projected features of concatenated tracks."""

    def repeat_per_track(values: Array) -> Array:
        return values.astype(np.float32).repeat(lengths)[:, None]

    track_count = len(lengths)
    # Real people measure short: hair returns no depth, and the intrinsics may be inexact.
    features[:, body.EXTENT][:, :6] *= repeat_per_track(rng.uniform(0.8, 1.12, track_count))
    features[:, body.EXTENT] *= repeat_per_track(rng.random(track_count) > 0.04)
    features[:, body.FLOW][:, :7] *= repeat_per_track(rng.uniform(0.8, 1.2, track_count))
    position = features[:, body.POSITION]
    jitter = rng.standard_normal(position.shape, np.float32)
    position += repeat_per_track(rng.uniform(0, 0.04, track_count)) * position[:, 6:] * jitter
    position[:, 0:6:2] *= repeat_per_track(rng.uniform(0.87, 1.15, track_count))
    position[:, 2:4] = np.maximum(position[:, 2:4], position[:, :2])
    # Rendered outlines and textures are the least realistic features, so they are dropped out.
    features[:, body.MOTION] *= repeat_per_track(rng.random(track_count) > 0.3)
    features[:, body.SHAPE.start :] *= repeat_per_track(rng.random(track_count) > 0.3)
