"""Renders single depth frames of cluttered rooms, with the mask of anybody on the floor."""

from dataclasses import replace

import cv2
import numpy as np

from actrec_ros.data import Frame, Intrinsics
from actrec_ros.segmentation.depth.blobs import DepthFrame
from actrec_ros.segmentation.depth.camera import DepthCamera
from actrec_ros.segmentation.depth.floor import Floor
from actrec_ros.segmentation.depth.floor_people import compute_inputs
from actrec_ros.segmentation.depth.planes import Plane
from actrec_ros.settings import Settings
from simulation.actions import ACTIONS, ActionContext
from simulation.common import Array, Rng, Split, sample_bernoulli, sample_choice
from simulation.motion import skeleton
from simulation.motion.clip import Clip, Seat
from simulation.rendering.camera import Camera, place_camera
from simulation.rendering.clutter import sample_clutter
from simulation.rendering.room import place_furniture
from simulation.scene import RenderedFrame, Scene
from simulation.scene_builder import build_scene, create_rng
from simulation.unstaged import UNSTAGED_RECIPES

INPUT_QUANTIZATION = 127
IGNORED_LABEL = -1
_SIZE = (160, 120)
_VIEW_COUNT = 4
_MIN_VISIBLE_FRACTION = 0.3
_KIND_WEIGHTS = {
    "fall_standing": 5,
    "fall_walking": 2,
    "fall_staged": 3,
    "fall_chair": 3,
    "fall_roll_off": 2.5,
    "fall_bed_edge": 1,
    "fall_to_sitting": 4,
    "fall_wall_slide": 4,
    "lie_on_floor": 2,
    "seated_on_floor": 2,
    "in_bed": 3,
    "sit_in_bed": 1,
    "seated": 3,
    "walk": 1.5,
    "get_low": 1.5,
    "bend": 1,
}


def generate_floor_examples(seed: int, split: Split = "train") -> list[tuple[Array, Array]]:
    """Return the int8 inputs (h, w, 8) and labels (h, w) of several views of one scene."""
    rng = create_rng(seed, split, "floor people")
    scene = sample_still_scene(ActionContext(rng, split))
    examples = []
    for rendered in scene.render("depth", 1, _SIZE):
        frame = _create_depth_frame(rng, scene.get_camera(rendered.stamp), rendered.image)
        inputs = np.rint(compute_inputs(frame) * INPUT_QUANTIZATION).astype(np.int8)
        examples.append((inputs, _label_pixels(rendered)))
    return examples


def sample_still_scene(context: ActionContext) -> Scene:
    """Return a cluttered room with one motionless person, and another viewpoint in each second."""
    rng = context.rng
    kind = sample_choice(rng, list(_KIND_WEIGHTS), list(_KIND_WEIGHTS.values()))
    action = (ACTIONS[kind][1] if kind in ACTIONS else UNSTAGED_RECIPES[kind].sample_action)(
        context
    )
    time = (action.start + action.end) / 2
    if kind.startswith(("fall_", "lie_")):
        time = action.end + rng.uniform(0, 2)
    pose = action.clip.slice_time(time, time + 0.1).freeze_first_pose()
    if not pose.seats and sample_bernoulli(rng, 0.4):
        pose = replace(pose, seats=(_sample_adjacent_furniture(rng, pose),))
    camera = place_camera(rng, pose.points, pose.points[0], pose.seats, overhead_weight=0.5)
    world_scale = (1.45 + 0.5 * rng.beta(2, 2)) / skeleton.HEIGHT_M
    camera = replace(camera, aspect=4 / 3)
    views = [_sample_view(rng, camera, pose.root[0]) for _ in range(_VIEW_COUNT - 1)] + [camera]
    scene = build_scene(
        rng,
        kind,
        _VIEW_COUNT,
        [pose],
        camera,
        world_scale=world_scale,
        occluded=sample_bernoulli(rng, 0.15),
        camera_path=np.array([view.position for view in views]),
    )
    solids = [scene.room.solids]
    for x, y in pose.root[0, :2] + rng.normal(0, 1.3, (rng.integers(8), 2)):
        if np.linalg.norm(pose.points[0, :, :2] - (x, y), axis=1).min() > 0.65:
            solids.append(place_furniture(sample_clutter(rng), x, y, rng.uniform(0, 7)))
    return replace(
        scene,
        room=replace(scene.room, solids=np.vstack(solids)),
        camera_trajectory=lambda time: views[int(time)],
    )


def _sample_adjacent_furniture(rng: Rng, pose: Clip) -> Seat:
    """Return a wall or a piece of furniture that touches the body, or nearly."""
    seat_type, height, depth, width = sample_choice(
        rng,
        (
            ("wall", 2.5, 0.15, 3),
            ("cupboard", 0.9, 0.5, 1),
            ("sofa", 0.42, 0.7, 2),
            ("bed", 0.5, 1, 2),
        ),
    )
    yaw = rng.uniform(0, 7)
    direction = np.array([np.cos(yaw), np.sin(yaw)])
    distance = ((pose.root[0] - pose.points[0])[:, :2] @ direction).max() + rng.uniform(0.05, 0.3)
    x, y = pose.root[0, :2] - direction * distance
    return Seat(seat_type, height, depth, width, x, y, yaw)


def _sample_view(rng: Rng, camera: Camera, target: Array) -> Camera:
    """Return another view of `target`, mostly from a robot's height and from the same side."""
    bearing = np.arctan2(camera.y - target[1], camera.x - target[0]) + rng.normal(0, 0.35)
    distance = rng.uniform(1.3, 4.8)
    height = rng.uniform(0.3, 1.4 if sample_bernoulli(rng, 0.75) else 2.3)
    pitch = rng.uniform(0.2 * (height > 1.4), 1) * np.arctan2(height, distance)
    x, y = target[:2] + distance * np.array([np.cos(bearing), np.sin(bearing)])
    yaw = bearing + np.pi + rng.uniform(-0.45, 0.45) * camera.field_of_view
    return replace(camera, x=x, y=y, height=height, yaw=yaw, pitch=pitch)


def _sample_noise_field(rng: Rng, cell_size_px: int) -> Array:
    knots = rng.normal(size=(_SIZE[1] // cell_size_px + 1, _SIZE[0] // cell_size_px + 1))
    return np.asarray(cv2.resize(knots.astype(np.float32), _SIZE, interpolation=cv2.INTER_CUBIC))


def _create_depth_frame(rng: Rng, camera: Camera, image: Array) -> DepthFrame:
    """Add warping, holes, coarse quantization, and an error of the floor plane."""
    depth_mm = image * (1 + rng.uniform(0, 0.01) * _sample_noise_field(rng, 30))
    if sample_bernoulli(rng, 0.35):
        holes = _sample_noise_field(rng, 20) + 0.6 * _sample_noise_field(rng, 4)
        depth_mm *= holes < rng.uniform(0.7, 1.8)
    step_mm = sample_choice(rng, (1, 1, 16, 25))
    image = (np.rint(depth_mm / step_mm) * step_mm).astype(np.uint16)
    sensor = DepthCamera(Frame(image, 0, Intrinsics(*camera.intrinsics(_SIZE))), Settings())
    normal = (camera.axes[:, 2] + rng.normal(0, 0.006, 3)).astype(np.float32)
    distance = camera.height / sensor.subject_height_m + rng.normal(0, 0.007)
    floor = Floor(Plane(normal / np.linalg.norm(normal), distance))
    return DepthFrame(sensor, floor, sensor.filter_depth(image), 0.0)


def _label_pixels(rendered: RenderedFrame) -> Array:
    truth = rendered.actors[0]
    is_ambiguous = truth.on_floor and truth.visible_fraction < _MIN_VISIBLE_FRACTION
    label = IGNORED_LABEL if is_ambiguous else int(truth.on_floor)
    return np.asarray((rendered.instance_map == 1) * np.int8(label))
