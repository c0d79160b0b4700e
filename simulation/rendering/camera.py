"""A pinhole camera, and its random placement."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from simulation.common import Array, Rng, build_yaw_matrix, sample_bernoulli, sample_choice
from simulation.motion.clip import Seat

DEFAULT_PIXEL_COUNT = 192 * 144


@dataclass(frozen=True)
class Camera:
    """Lengths are in metres and angles in radians. Pitch is positive downwards.

    `field_of_view` spans the image's longer side, and `aspect` is width over height.
    """

    x: float
    y: float
    height: float
    yaw: float
    pitch: float
    roll: float = 0.0
    field_of_view: float = 1.2
    aspect: float = 4 / 3

    @property
    def position(self) -> Array:
        """The optical centre (3,)."""
        return np.array([self.x, self.y, self.height])

    @property
    def axes(self) -> Array:
        """The optical frame's x, y and z axes in the world frame, as rows (3, 3)."""
        cos, sin = np.cos(self.pitch), np.sin(self.pitch)
        pitched = np.array([[0, -1, 0], [-sin, 0, -cos], [cos, 0, -sin]])
        return np.asarray(build_yaw_matrix(self.roll) @ pitched @ build_yaw_matrix(-self.yaw))

    def compute_image_size(self, pixel_count: int = DEFAULT_PIXEL_COUNT) -> tuple[int, int]:
        """Return an even width and height with `aspect` and about `pixel_count` pixels."""
        height = (pixel_count / self.aspect) ** 0.5
        return 2 * round(height * self.aspect / 2), 2 * round(height / 2)

    def intrinsics(self, size: tuple[int, int] | None = None) -> tuple[float, float, float, float]:
        """Return fx, fy, cx and cy for an image's width and height."""
        width, height = size or self.compute_image_size()
        focal = float(max(width, height) / 2 / np.tan(self.field_of_view / 2))
        return focal, focal, (width - 1) / 2, (height - 1) / 2

    def project_points(
        self, points: Array, size: tuple[int, int]
    ) -> tuple[Array, Array, Array, Array]:
        """Return the column, row and depth of points (..., 3), and which are in the image."""
        focal, _, cx, cy = self.intrinsics(size)
        x, y, z = np.moveaxis((points - self.position) @ self.axes.T, -1, 0)
        column, row = focal * x / np.maximum(z, 1e-3) + cx, focal * y / np.maximum(z, 1e-3) + cy
        return column, row, z, (z > 0.05) & (abs(column - cx) <= cx) & (abs(row - cy) <= cy)

    def scale_position(self, factor: float) -> "Camera":
        """Return the same view of a world that is larger by a factor."""
        return replace(self, x=self.x * factor, y=self.y * factor, height=self.height * factor)


@dataclass(frozen=True)
class _Mount:
    """Ranges of a mount type: height, distance, and the minimum visible fraction of the body."""

    height: tuple[float, float]
    distance: tuple[float, float]
    visible_fraction: tuple[float, float]
    aim: str = "person"


_MOUNT_WEIGHTS = {
    _Mount((0.3, 0.7), (1.5, 5.5), (0.6, 1)): 8,
    _Mount((0.7, 1.4), (1.6, 6), (0.8, 1)): 14,
    _Mount((0.6, 1.4), (2, 6), (0.7, 1), "level"): 12,
    _Mount((0.7, 1.4), (1.4, 3.6), (0.15, 0.7), "level"): 12,
    _Mount((1.4, 2), (1.6, 6), (0.8, 1)): 12,
    _Mount((2, 2.8), (1.2, 6), (0.8, 1)): 17,
    _Mount((0.4, 2.6), (1.2, 3), (0.3, 0.75)): 10,
    _Mount((2.4, 3.1), (0, 1.3), (0.6, 1), "down"): 15,
}


def _sample_candidate(
    rng: Rng, mount: _Mount, center: Array, bearing: float, aspect: float
) -> Camera:
    fov = np.radians(
        rng.uniform(60 if mount.aim == "down" else 50, 90 if sample_bernoulli(rng, 0.6) else 72)
    )
    height = rng.uniform(*mount.height)
    distance = np.interp(rng.beta(1.2, 2.4), (0, 1), mount.distance)
    yaw = bearing + np.pi + rng.uniform(-0.3, 0.3) * fov * min(aspect, 1)
    pitch = np.arctan2(height - rng.uniform(0.45, 1.3), distance) + rng.normal(0, 0.07)
    if mount.aim == "level":
        pitch = rng.normal(0.03, 0.05)
    elif mount.aim == "down":
        pitch, yaw = np.pi / 2 - abs(rng.normal(0, 0.08)), rng.uniform(-np.pi, np.pi)
    x, y = center[:2] + distance * np.array([np.cos(bearing), np.sin(bearing)])
    return Camera(x, y, height, yaw, pitch, rng.normal(0, 0.03), fov, aspect)


def place_camera(
    rng: Rng,
    subject_points: Array,
    path: Array,
    seats: Sequence[Seat],
    *,
    show_all: bool = False,
    overhead_weight: float = 1.0,
) -> Camera:
    """Return a random camera that shows enough (`show_all`: 90%) of `subject_points` (T, N, 3).

    It keeps clear of `path` (N, 3) and `seats`, and mostly faces the seats' fronts.
    `overhead_weight` multiplies the sampling weight of the ceiling mount.
    """
    weights = [
        weight
        * (not show_all or option.visible_fraction[1] == 1)
        * (overhead_weight if option.aim == "down" else 1)
        for option, weight in _MOUNT_WEIGHTS.items()
    ]
    mount = sample_choice(rng, list(_MOUNT_WEIGHTS), weights)
    min_visible, max_visible = (0.9, 1) if show_all else mount.visible_fraction
    aspect = sample_choice(rng, (4 / 3, 16 / 9, 9 / 16, 3 / 4), (5, 3.6, 0.9, 0.5))
    if mount.aim == "down" and sample_bernoulli(
        rng, 0.35
    ):  # The action may start outside the image.
        subject_points = subject_points[-2:]
    candidates = []
    for _ in range(60):
        bearing = rng.uniform(-np.pi, np.pi)
        if seats and seats[0].seat_type in ("wall", "cupboard"):
            bearing = seats[0].yaw + bearing * 0.42
        elif seats and (seats[0].seat_type in ("bed", "sofa") or sample_bernoulli(rng, 0.6)):
            bearing = seats[0].yaw + bearing * 0.52
        camera = _sample_candidate(rng, mount, subject_points.mean(axis=(0, 1)), bearing, aspect)
        visible_fractions = camera.project_points(subject_points, camera.compute_image_size())[
            3
        ].mean(axis=1)
        path_distance = np.linalg.norm(path[:, :2] - camera.position[:2], axis=1).min()
        collides = path_distance < 0.7 or any(
            seat.contains_points(camera.position, 0.4) for seat in seats
        )
        cost = max(
            min_visible - visible_fractions.min(),
            visible_fractions.min() - max_visible,
            0.55 - visible_fractions.max(),
            0,
        )
        candidates.append((cost + (collides and camera.height < 2.1), camera))
        if not candidates[-1][0]:
            break
    return min(candidates, key=lambda candidate: candidate[0])[1]
