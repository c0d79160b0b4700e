"""Renders depth images of a room of boxes and ellipsoids with known geometry."""

from dataclasses import dataclass, replace

import numpy as np
import pytest

from actrec_ros.data import Frame, Intrinsics
from actrec_ros.segmentation.stage import Segmenter
from actrec_ros.settings import Settings


@dataclass(frozen=True)
class SyntheticCamera:
    """A camera above the origin. x is to its right, y ahead and z up, in metres."""

    height: float = 1.5
    pitch: float = 0.25
    yaw: float = 0.0
    roll: float = 0.0
    size: tuple[int, int] = (160, 120)
    scale: float = 1.0
    """Scales the whole scene, as for a small robot."""

    replace_fields = replace

    @staticmethod
    def make_standing_person(x, y):
        return [
            ("ellipsoid", (x, y, 1.58), (0.09, 0.1, 0.12)),
            ("ellipsoid", (x, y, 1.15), (0.23, 0.13, 0.38)),
            *(("ellipsoid", (x + side, y, 0.48), (0.09, 0.09, 0.48)) for side in (-0.1, 0.1)),
        ]

    @staticmethod
    def make_lying_person(x, y):
        return [
            ("ellipsoid", (x + 0.73, y, 0.11), (0.12, 0.09, 0.11)),
            ("ellipsoid", (x + 0.3, y, 0.14), (0.38, 0.23, 0.14)),
            *(("ellipsoid", (x - 0.37, y + side, 0.1), (0.48, 0.09, 0.1)) for side in (-0.1, 0.1)),
        ]

    @property
    def intrinsics(self):
        width, height = self.size
        focal = 0.8 * max(self.size)
        return Intrinsics(focal, focal, (width - 1) / 2, (height - 1) / 2)

    @property
    def axes(self):
        """The optical frame's x, y and z axes, as rows."""
        cos, sin = np.cos(self.pitch), np.sin(self.pitch)
        pitched = np.array([[1, 0, 0], [0, -sin, -cos], [0, cos, -sin]])
        return _make_z_rotation(self.roll) @ pitched @ _make_z_rotation(self.yaw)

    def render_depth(self, solids=(), seed=0):
        """Return uint16 millimeters, with noise proportional to depth squared."""
        rows, columns = np.indices(self.size[::-1])
        fx, fy, cx, cy = self.intrinsics
        rays = np.dstack([(columns - cx) / fx, (rows - cy) / fy, np.ones(rows.shape)])
        rays = rays @ self.axes + 1e-9
        origin = np.array([0, 0, self.height])
        depth = ((np.where(rays > 0, (2.5, 5, 3.2), (-2.5, -3, 0)) - origin) / rays).min(axis=2)
        for solid_type, center, half_size in solids:
            intersect = _intersect_ellipsoid if solid_type == "ellipsoid" else _intersect_box
            depth = np.minimum(depth, intersect((origin - center) / half_size, rays / half_size))
        depth *= self.scale
        depth += np.random.default_rng(seed).normal(0, 0.001, depth.shape) * depth**2
        return np.rint(1000 * depth).astype(np.uint16)

    def render_frames(self, get_solids, duration_s, fps=10, start=0.0):
        for index in range(round(start * fps), round((start + duration_s) * fps)):
            image = self.render_depth(get_solids(index / fps), index)
            yield Frame(image, round(index / fps * 1e9), self.intrinsics)


def _make_z_rotation(angle):
    cos, sin = np.cos(angle), np.sin(angle)
    return np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])


def _intersect_ellipsoid(origin, rays):
    a, b = (rays**2).sum(axis=2), rays @ origin
    discriminant = b**2 - a * (origin @ origin - 1)
    return np.where((discriminant > 0) & (b < 0), (-b - np.sqrt(np.abs(discriminant))) / a, np.inf)


def _intersect_box(origin, rays):
    entry_distance = ((-np.sign(rays) - origin) / rays).max(axis=2)
    exit_distance = ((np.sign(rays) - origin) / rays).min(axis=2)
    return np.where((entry_distance > 0) & (entry_distance < exit_distance), entry_distance, np.inf)


@pytest.fixture
def camera():
    return SyntheticCamera()


@pytest.fixture
def segment_frames():
    def segment_frames(frames, **settings):
        segmenter = Segmenter(Settings(**settings))
        return [segmenter.process(frame) for frame in frames]

    return segment_frames
