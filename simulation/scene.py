"""A renderable scene, and the labelled frames that it produces."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Literal

import cv2
import numpy as np

from simulation.actors import Person, Prop
from simulation.common import MOTION_RATE_HZ, Array
from simulation.labels import classify_views
from simulation.motion import skeleton
from simulation.rendering.camera import Camera
from simulation.rendering.renderer import Renderer
from simulation.rendering.room import Room
from simulation.rendering.sensors import (
    ColorSensor,
    ColorSensorConfig,
    DepthSensor,
    DepthSensorConfig,
)
from simulation.rendering.shapes import COLUMN_COUNT

_POSE_BATCH_SIZE = 64
_OCCLUSION_TOLERANCE_M = 0.15


@dataclass(frozen=True)
class GroundTruth:
    """One actor's state in one frame. Labels are None where they do not apply.

    `box` is (x, y, width, height) of the visible pixels. `visible_fraction` counts the landmarks
    that are inside the image and not occluded by furniture.
    """

    is_person: bool
    box: tuple[int, int, int, int] | None
    visible_fraction: float
    activity: str | None = None
    posture: str | None = None
    on_floor: bool = False
    view: str | None = None
    head_height_m: float = 0.0


@dataclass(frozen=True)
class RenderedFrame:
    """One frame at `stamp` seconds, with the ground truth of each actor.

    `image` is uint8 BGR (H, W, 3), or uint16 millimetres (H, W) with 0 for invalid depth.
    `instance_map` is uint8 (H, W): 0 for the room, and i + 1 for actor i.
    """

    stamp: float
    image: Array
    actors: list[GroundTruth]
    instance_map: Array


@dataclass(frozen=True)
class Fall:
    """A ground-truth fall: the actor's index, and the start and landing times in seconds."""

    actor: int
    start: float
    landing: float


@dataclass(frozen=True)
class Scene:
    """Actors in a room, and the camera that observes them.

    The geometry is built for a body 1.70 m tall; `world_scale` converts it to metres.
    `illumination` maps a time to a brightness factor, and `camera_trajectory` to the unscaled
    camera, if it moves.
    """

    kind: str
    duration_s: float
    actors: tuple[Person | Prop, ...]
    room: Room
    unscaled_camera: Camera
    world_scale: float = 1.0
    color_config: ColorSensorConfig = field(default_factory=ColorSensorConfig)
    depth_config: DepthSensorConfig = field(default_factory=DepthSensorConfig)
    seed: int = 0
    illumination: Callable[[float], float] | None = None
    camera_trajectory: Callable[[float], Camera] | None = None

    @property
    def camera(self) -> Camera:
        """The camera at the start, in metres."""
        return self.unscaled_camera.scale_position(self.world_scale)

    def get_camera(self, stamp: float) -> Camera:
        """Return the camera at `stamp` seconds, in metres."""
        camera = self.camera_trajectory(stamp) if self.camera_trajectory else self.unscaled_camera
        return camera.scale_position(self.world_scale)

    @property
    def body_height_m(self) -> float:
        """The height of the people."""
        return skeleton.HEIGHT_M * self.world_scale

    @property
    def falls(self) -> list[Fall]:
        """Every ground-truth fall."""
        return [
            Fall(index, start, landing)
            for index, actor in enumerate(self.actors)
            if isinstance(actor, Person)
            for start, landing in actor.clip.falls
        ]

    def render(
        self,
        sensor: Literal["color", "depth"],
        fps: float = 10,
        size: tuple[int, int] | None = None,
    ) -> Iterator[RenderedFrame]:
        """Yield the frames at `size` (width, height), by default `Camera.compute_image_size()`."""
        if sensor not in ("color", "depth"):
            raise ValueError(f"sensor must be 'color' or 'depth'; got {sensor!r}")
        size = size or self.unscaled_camera.compute_image_size()
        rng = np.random.default_rng(self.seed)
        color_sensor = ColorSensor(self.color_config, rng, fps)
        depth_sensor = DepthSensor(
            self.depth_config, rng, size, self.unscaled_camera.intrinsics(size)[0]
        )
        renderer = Renderer(self.room, self.unscaled_camera, size)
        trajectory = self.camera_trajectory
        stamps = np.arange(max(round(self.duration_s * fps), 1)) / fps
        for times in np.split(stamps, range(_POSE_BATCH_SIZE, len(stamps), _POSE_BATCH_SIZE)):
            poses = [actor.compute_poses(times) for actor in self.actors]
            solids = np.concatenate(
                [np.empty((len(times), 0, COLUMN_COUNT)), *(pose[0] for pose in poses)], axis=1
            )
            solid_counts = [pose[0].shape[1] for pose in poses]
            instance_ids = np.repeat(range(1, len(poses) + 1), solid_counts)
            solid_to_instance = np.append(instance_ids, 0).astype(np.uint8)
            views = [
                classify_views(axes, points[:, 0] - renderer.camera.position)
                for _, points, axes in poses
            ]
            for frame_index, stamp in enumerate(times.tolist()):
                camera = trajectory(stamp) if trajectory else renderer.camera
                if camera != renderer.camera:
                    renderer = Renderer(self.room, camera, size)
                depth, solid_indices = renderer.cast_rays(solids[frame_index])
                if sensor == "color":
                    ideal_image = renderer.render_color(solids[frame_index], depth, solid_indices)
                    image = color_sensor.capture_image(
                        ideal_image, self.illumination(stamp) if self.illumination else 1.0
                    )
                else:
                    image = depth_sensor.capture_depth(
                        depth, renderer.surface_indices, solid_indices >= 0, self.world_scale
                    )
                instance_map = solid_to_instance.take(solid_indices)
                ground_truths = [
                    self._compute_ground_truth(
                        actor,
                        stamp,
                        poses[index][1][frame_index],
                        views[index][frame_index],
                        instance_map == index + 1,
                        renderer,
                    )
                    for index, actor in enumerate(self.actors)
                ]
                yield RenderedFrame(stamp, image, ground_truths, instance_map)

    def _compute_ground_truth(
        self,
        actor: Person | Prop,
        stamp: float,
        points: Array,
        view: str,
        mask: Array,
        renderer: Renderer,
    ) -> GroundTruth:
        x, y, width, height = cv2.boundingRect(mask.view(np.uint8))
        box = (x, y, width, height) if width else None
        image_size = mask.shape[1], mask.shape[0]
        column, row, z, in_image = renderer.camera.project_points(points, image_size)
        rows, columns = np.rint([row[in_image], column[in_image]]).astype(int)
        is_unoccluded = z[in_image] < renderer.depth[rows, columns] + _OCCLUSION_TOLERANCE_M
        visible_fraction = float(is_unoccluded.sum() / len(points)) if box else 0.0
        if isinstance(actor, Prop):
            return GroundTruth(False, box, visible_fraction)
        labels = actor.labels
        frame_index = min(round(stamp * MOTION_RATE_HZ), len(labels.activity) - 1)
        head_height_m = float(points[skeleton.HEAD, 2] * self.world_scale)
        return GroundTruth(
            True,
            box,
            visible_fraction,
            labels.activity[frame_index],
            labels.posture[frame_index],
            bool(labels.on_floor[frame_index]),
            view,
            head_height_m,
        )
