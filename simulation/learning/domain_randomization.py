"""Image effects and scenes that disturb a background model in real rooms."""

from collections import deque
from dataclasses import replace

import cv2
import numpy as np

from actrec_ros.data import Array
from simulation import props
from simulation.common import (
    MOTION_RATE_HZ,
    Rng,
    Split,
    build_yaw_matrix,
    sample_bernoulli,
    sample_choice,
)
from simulation.motion import upright, wheelchair
from simulation.rendering.camera import Camera, place_camera
from simulation.scene_builder import build_scene, collect_path_points
from simulation.scenes import RenderedFrame, Scene

_DOWNSCALE_FACTOR = 4


class IndirectLighting:
    """People darken or brighten walls and furniture well away from themselves.

    The effect lags behind them, so that some remains after they have left the image.
    """

    def __init__(self, rng: Rng) -> None:
        self._scale = rng.uniform(0.8, 2.2), rng.uniform(0.3, 1.4)
        self._shear = rng.normal(0, 0.5)
        self._offset = rng.normal(0, 0.2), rng.normal(0.05, 0.12)
        self._blur = sample_choice(rng, (0.6, 1.2, 2.5, 4))
        self._attenuation = rng.uniform(-0.15, 0.55) * rng.uniform(0.7, 1.3, 3)
        self._recent_masks = deque[Array](maxlen=sample_choice(rng, (1, 4, 8)))

    def __call__(self, frame: RenderedFrame) -> Array:
        row_count, column_count = frame.instance_map.shape
        size = column_count // _DOWNSCALE_FACTOR, row_count // _DOWNSCALE_FACTOR
        actor_mask = (frame.instance_map > 0).astype(np.float32)
        self._recent_masks.append(cv2.resize(actor_mask, size, interpolation=cv2.INTER_AREA))
        linear = np.array([[self._scale[0], self._shear], [0, self._scale[1]]])
        pivot = np.array(size) * (0.5, 0.85)
        translation = pivot - linear @ pivot + np.array(size) * self._offset
        shadow_mask = cv2.warpAffine(
            self._recent_masks[0], np.column_stack([linear, translation]), size
        )
        shadow_mask = cv2.resize(
            cv2.GaussianBlur(shadow_mask, (0, 0), self._blur), (column_count, row_count)
        ) * (1 - actor_mask)
        gains = cv2.merge(
            [1 - shadow_mask * np.float32(attenuation) for attenuation in self._attenuation]
        )
        return cv2.multiply(frame.image, gains, dtype=cv2.CV_8U)


class Camouflage:
    """Blends people into the background in a band of the image: dark trousers, dark sofa."""

    def __init__(self, rng: Rng) -> None:
        top = rng.uniform(0.35, 0.75)
        self._band = top, top + rng.uniform(0.15, 0.6)
        self._background_weight = rng.uniform(0.7, 0.97)
        self._background: Array | None = None

    def __call__(self, frame: RenderedFrame) -> Array:
        self._background = frame.image.copy() if self._background is None else self._background
        cv2.copyTo(frame.image, (frame.instance_map == 0).view(np.uint8), self._background)
        band = slice(*(round(fraction * len(frame.image)) for fraction in self._band))
        image = frame.image.copy()
        image[band] = cv2.addWeighted(
            self._background[band],
            self._background_weight,
            image[band],
            1 - self._background_weight,
            0,
        )
        return image


class SilhouetteThreshold:
    """Renders the first actor as a blurred and thresholded silhouette, often without hands."""

    def __init__(self, rng: Rng) -> None:
        self._blur, self._threshold = rng.uniform(0.3, 1.0) / 18, rng.uniform(0.35, 0.75)

    def __call__(self, frame: RenderedFrame) -> Array:
        actor_mask = (frame.instance_map == 1).astype(np.float32)
        blurred = cv2.GaussianBlur(actor_mask, (0, 0), self._blur * max(actor_mask.sum(), 1) ** 0.5)
        return (blurred > self._threshold).astype(np.uint8) * 255


def sample_crowd_scene(rng: Rng, split: Split) -> Scene:
    """Several people who cross, meet and part, near the camera or far from it."""
    duration_s, distance = 7.0, rng.uniform(4, 18)
    clips = []
    for _ in range(rng.integers(2, 6)):
        clip = (upright.sample_walk if sample_bernoulli(rng, 0.85) else upright.sample_stand)(
            rng, split, duration_s
        )
        clip = clip.slice_time(0, duration_s)
        position = rng.normal(0, distance / 9, 3) * [1, 1, 0]
        clips.append(clip.set_pose(position, rng.uniform(0, 7), len(clip.root) // 2))
    height = rng.uniform(1, 1 + distance / 2.5)
    pitch = float(np.arctan2(height - 1, distance))
    camera = Camera(-distance, 0, height, 0, pitch, field_of_view=rng.uniform(0.8, 1.3))
    return build_scene(rng, "crowd", duration_s, clips, camera)


def sample_wheelchair_scene(rng: Rng, split: Split) -> Scene:
    """Someone rides in, and perhaps falls out. The chair stays part of their silhouette."""
    ride_duration_s = rng.uniform(3.5, 4.5)
    clip = wheelchair.ride_and_fall(
        rng, split, ride_duration_s, np.array([-rng.uniform(1.5, 3), 0, 0])
    )
    clip = clip.hold_last_pose(rng, 3, 2)
    duration_s = clip.falls[0][1] + 2
    if sample_bernoulli(rng, 0.25):
        duration_s, clip = ride_duration_s, replace(clip, falls=())
    camera = place_camera(
        rng,
        clip.points[[round(ride_duration_s * MOTION_RATE_HZ), -1]],
        collect_path_points([clip]),
        (),
    )
    return build_scene(
        rng,
        "wheelchair",
        duration_s,
        [clip],
        camera,
        props=[props.build_wheelchair(clip, ride_duration_s)],
    )


def sample_plant_scene(rng: Rng, split: Split) -> Scene:
    """A plant of a person's size sways, and perhaps someone walks by."""
    duration_s, branches = 7.0, props.build_plant(rng, np.zeros(3))
    subject_points = np.array([[[0, 0, 0.1], [0, 0, 1.4]]])
    clips = []
    if sample_bernoulli(rng, 0.4):
        walk, yaw = (
            upright.sample_walk(rng, split, duration_s).slice_time(0, duration_s),
            rng.uniform(0, 7),
        )
        clips.append(walk.set_pose(build_yaw_matrix(yaw)[:, 1], yaw, len(walk.root) // 2))
    camera = place_camera(
        rng, subject_points, collect_path_points(clips) if clips else subject_points[0], ()
    )
    return build_scene(rng, "plant", duration_s, clips, camera, props=branches)
