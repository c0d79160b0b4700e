"""Render the demo recording: python -m simulation.demo --output demo/fall.mp4"""

import argparse
from pathlib import Path

import av
import cv2
import numpy as np

from simulation.actors import Person
from simulation.common import Rng
from simulation.motion import falls, furniture, mocap, upright
from simulation.motion.clip import Clip
from simulation.rendering import bodies, furnishings, shapes
from simulation.rendering.camera import Camera
from simulation.rendering.room import Room, place_furniture
from simulation.rendering.sensors import ColorSensorConfig
from simulation.rendering.shapes import build_box, build_material
from simulation.scene import Scene

IMAGE_SIZE, FPS = (480, 360), 15
_YAW_TO_CAMERA = -np.pi / 2


def _build_motion(rng: Rng) -> Clip:
    """Walk in, stand, wave, bend, walk on, trip, and stay down."""
    walk = mocap.load_clip("12_01")
    walk = (
        walk.slice_time(0.2, 2.4, 1.15)
        .set_pose(np.array([-1.2, 0.1, 0]), 0, -1)
        .hold_first_pose(rng, 0.4)
    )
    clip = upright.walk_to(
        rng, "train", walk, np.array([-1.05, 0, 0]), _YAW_TO_CAMERA
    ).hold_last_pose(rng, 1.2, 2)
    clip = clip.append_clip(upright.sample_wave(rng, 2, "overhead"))
    clip = clip.append_clip(
        upright.sample_bend(rng, 0.7).set_pose(clip.root[-1], -0.3), 0.8, align=False
    )
    clip = clip.append_clip(
        mocap.load_clip("12_01").slice_time(0.5, 1.7, 1.15).set_pose(clip.root[-1], 0), align=False
    )
    clip = clip.append_clip(falls.load_fall("trip", "test", 7), 0.25).hold_last_pose(rng, 6, 0.5)
    return clip.slice_time(0, clip.falls[0][1] + 6)


def _build_living_room(rng: Rng) -> Room:
    wall, white = (
        build_material((196, 214, 224), noise_amplitude=0.02),
        build_material((238, 240, 242), noise_amplitude=0),
    )
    shell = [
        build_box(
            (-5, -5, -0.1),
            (5, 2, 0),
            build_material((105, 150, 192), (85, 125, 168), shapes.PLANKS, 0.14, 0.05),
        ),
        build_box((-5, -5, 2.7), (5, 2, 2.8), white),
        build_box((-5, 1.9, 0), (5, 2, 2.7), wall),
        build_box((3, -5, 0), (3.1, 2, 2.7), wall),
        build_box((-5, 1.88, 0), (3, 1.9, 0.1), white),
        build_box((0.6, 1.87, 1.05), (2, 1.9, 2.2), white),
        *(
            build_box(
                (x, 1.86, 1.1),
                (x + 0.62, 1.9, 2.15),
                build_material((210, 195, 170), (210, 205, 200), shapes.GLOW, 0.5, 0),
            )
            for x in (0.65, 1.33)
        ),
        build_box(
            (-2.6, 1.86, 0),
            (-1.75, 1.9, 2.05),
            build_material((70, 110, 155), noise_amplitude=0.06),
        ),
        build_box(
            (-0.9, 1.87, 1.35),
            (-0.2, 1.9, 1.85),
            build_material((150, 120, 60), (130, 190, 220), shapes.BLOTCHES, 0.2),
        ),
    ]
    sofa = place_furniture(
        furnishings.build_seat(rng, furniture.sample_seat(rng, "sofa")), 1.2, 0.95, _YAW_TO_CAMERA
    )
    sofa[:, shapes.COLOR :] = build_material((125, 140, 120), noise_amplitude=0.08)
    cabinet = place_furniture(
        furnishings.build_cupboard(rng, 0.4, 0.9, 0.85), -0.8, 1.48, _YAW_TO_CAMERA
    )
    lamp = np.array([-0.5, -1.8, 2.4, 0.6, 0.7])
    return Room(np.vstack([shell, sofa, cabinet]), lamp, np.array([0.25, 0.5, -0.83]), 0.2, 0.08, 0)


def build_demo_scene(seed: int = 0) -> Scene:
    """Return the scene of the demo recording."""
    motion_rng, room_rng, body_rng = (
        np.random.default_rng([seed, stream_index]) for stream_index in range(3)
    )
    clip = _build_motion(motion_rng)
    outfit = bodies.Outfit(
        build_material((55, 55, 175), noise_amplitude=0.12),
        build_material((95, 60, 40), noise_amplitude=0.12),
    )
    camera = Camera(0.25, -3.9, 1.6, np.pi / 2, 0.2, field_of_view=1.15)
    actor = Person(bodies.sample_human_body(body_rng, outfit, girth=1.0), clip)
    color_config = ColorSensorConfig(target_brightness=150, noise_std=2)
    return Scene(
        "demo",
        clip.duration_s,
        (actor,),
        _build_living_room(room_rng),
        camera,
        color_config=color_config,
    )


def write_video(scene: Scene, path: Path) -> None:
    """Render a scene with 2x supersampling, and encode it as H.264."""
    with av.open(str(path), "w") as container:
        options = {"crf": "21", "threads": "1"}
        stream = container.add_stream(
            "libx264", FPS, options, width=IMAGE_SIZE[0], height=IMAGE_SIZE[1]
        )
        for frame in scene.render("color", FPS, (2 * IMAGE_SIZE[0], 2 * IMAGE_SIZE[1])):
            image = cv2.resize(frame.image, IMAGE_SIZE, interpolation=cv2.INTER_AREA)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, format="bgr24")))
        container.mux(stream.encode())


def main() -> None:
    """Run the command."""
    parser = argparse.ArgumentParser(description="Render the demo recording.")
    parser.add_argument("--output", type=Path, required=True, help="the .mp4 file to write")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if not arguments.output.parent.is_dir():
        parser.error(f"--output: the directory {arguments.output.parent} does not exist")
    try:
        scene = build_demo_scene(arguments.seed)
    except FileNotFoundError as error:
        parser.error(str(error))
    write_video(scene, arguments.output)


if __name__ == "__main__":
    main()
