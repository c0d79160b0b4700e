"""Scripted test scenarios of the situations in which fall detectors fail in real homes.

Each has default sensor settings, so that it tests only the named difficulty. The action is at the
origin, seen from -y. People enter from the left unless the case needs them present from the start.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from simulation import props
from simulation.actors import Person, Prop
from simulation.common import Array, Rng, sample_choice, smoothstep
from simulation.motion import falls, floor, furniture, upright, wheelchair
from simulation.motion.clip import Clip, Seat
from simulation.rendering import bodies, shapes
from simulation.rendering.camera import Camera
from simulation.rendering.sensors import ColorSensorConfig, DepthSensorConfig
from simulation.scene import Scene
from simulation.scene_builder import build_scene, create_rng

_LEFT, _RIGHT, _CENTER = np.array([-3.4, 0, 0]), np.array([3.4, 0.3, 0]), np.zeros(3)
_YAW_TO_CAMERA = -np.pi / 2
_SEAT_POSITION = np.array([0, 0.7, 0])
_DWELL_S = 25.0


@dataclass(frozen=True)
class _Scenario:
    people: tuple[Clip, ...] = ()
    moving_props: tuple[Prop, ...] = ()
    seats: tuple[Seat, ...] = ()
    light_keyframes: tuple[tuple[float, float], ...] = ((0, 1),)
    camera_move: tuple[float, float, Array] | None = None
    """Start and duration in seconds, and the change in (x, y, yaw, pitch)."""
    duration_s: float = 0.0
    low_sun: bool = False


def _append_walk(rng: Rng, previous_clip: Clip, target_position: Array, yaw: float = 0) -> Clip:
    return upright.walk_to(rng, "test", previous_clip, target_position, yaw)


def _sample_entrance(
    rng: Rng, target_position: Array = _CENTER, yaw: float = 0, origin: Array = _LEFT
) -> Clip:
    waiting = upright.sample_stand(rng, "test", 1).set_pose(
        origin, np.arctan2(*(target_position - origin)[1::-1]), -1
    )
    return _append_walk(rng, waiting, target_position, yaw)


def _sample_fall(rng: Rng, dwell_s: float = _DWELL_S, previous_clip: Clip | None = None) -> Clip:
    style = sample_choice(rng, ("forwards", "backwards", "sideways"))
    previous_clip = previous_clip or _sample_entrance(rng).hold_last_pose(rng, 1)
    return previous_clip.append_clip(falls.sample_fall(rng, "test", style)).hold_last_pose(
        rng, dwell_s, 0.2
    )


def _move_to_seat(clip: Clip) -> Clip:
    """Move a clip that is defined around a seat at the origin to `_SEAT_POSITION`."""
    return clip.transform_rigid(_YAW_TO_CAMERA, _SEAT_POSITION)


def _enter_and_sit(rng: Rng, seat: Seat, duration_s: float = 1.4) -> Clip:
    sitting = _move_to_seat(furniture.sit_down(rng, seat, duration_s))
    return _sample_entrance(rng, sitting.root[0] * [1, 1, 0], _YAW_TO_CAMERA).append_clip(
        sitting, align=False
    )


def _enter_and_lie(rng: Rng, seat: Seat) -> Clip:
    lying = _move_to_seat(furniture.lie_down(rng, seat, 3))
    return _enter_and_sit(rng, seat).hold_last_pose(rng, 1).append_clip(lying, align=False)


def _build_roll_off(rng: Rng) -> _Scenario:
    fall = falls.load_fall("roll_off", "test", int(rng.integers(falls.BANK_SIZE["test"])))
    resting = (
        _enter_and_lie(rng, fall.seats[0])
        .hold_last_pose(rng, 6)
        .append_clip(
            _move_to_seat(fall).freeze_first_pose().hold_last_pose(rng, 5), 2.5, align=False
        )
    )
    return _Scenario(
        (resting.append_clip(_move_to_seat(fall), align=False).hold_last_pose(rng, _DWELL_S, 0.2),)
    )


def _build_seated_exit(rng: Rng) -> _Scenario:
    rising = _move_to_seat(
        furniture.sit_down(rng, furniture.sample_seat(rng, "chair"), 1.4)
    ).reverse_time()
    return _Scenario(
        (_append_walk(rng, rising.hold_first_pose(rng, 3), _RIGHT).hold_last_pose(rng, _DWELL_S),)
    )


def _sample_pass_through(rng: Rng, action_clip: Clip | None = None) -> Clip:
    """Walk in, perform `action_clip` or stand, and walk out."""
    clip = _sample_entrance(rng).append_clip(action_clip or upright.sample_stand(rng, "test", 3))
    return _append_walk(rng, clip, _RIGHT).hold_last_pose(rng, 8)


def _build_light_drop(rng: Rng, after_landing_s: float, brightness: float = 1 / 3) -> _Scenario:
    clip = _sample_fall(rng, previous_clip=_sample_entrance(rng).hold_last_pose(rng, 3))
    start_s = clip.falls[0][1] + after_landing_s
    return _Scenario((clip,), light_keyframes=((start_s, 1), (start_s + 0.001, brightness)))


def _build_two_people(rng: Rng) -> _Scenario:
    """One person gets up from a chair, crosses the other's path, and walks on as they fall."""
    rising = furniture.sit_down(rng, furniture.sample_seat(rng, "chair"), 1.3).reverse_time()
    rising = rising.transform_rigid(_YAW_TO_CAMERA, np.array([1.5, 1.6, 0])).hold_first_pose(
        rng, 3, 4
    )
    other_clip = _append_walk(
        rng,
        _append_walk(rng, rising, np.array([-1.5, 1.2, 0]), np.pi),
        _LEFT + np.array([-1, 1.2, 0]),
        np.pi,
    )
    falling_clip = _sample_fall(
        rng, previous_clip=_sample_entrance(rng, np.array([0.6, -0.3, 0])).hold_first_pose(rng, 2)
    )
    return _Scenario((falling_clip, other_clip))


def _build_helper(rng: Rng, *, blanket: bool) -> _Scenario:
    fallen = _sample_fall(rng, 35)
    beside = fallen.root[-1] * [1, 1, 0] + [0, 0.6, 0]
    helper = _sample_entrance(rng, beside, _YAW_TO_CAMERA, _RIGHT).hold_first_pose(
        rng, fallen.falls[0][1] + 5
    )
    blankets = (props.build_blanket(rng, fallen, helper.duration_s + 2),) if blanket else ()
    helper = (
        helper.hold_last_pose(rng, 2, 3)
        .append_clip(upright.sample_bend(rng, 2))
        .hold_last_pose(rng, 8, 3)
    )
    return _Scenario((fallen, _append_walk(rng, helper, _RIGHT)), blankets)


def _build_walking_frame(rng: Rng) -> _Scenario:
    walking = _sample_entrance(rng).scale_speed(0.5).hold_last_pose(rng, 2)
    clip = walking.append_clip(falls.sample_fall(rng, "test", "backwards")).hold_last_pose(
        rng, _DWELL_S, 0.2
    )
    return _Scenario((clip,), (props.build_walking_frame(clip, walking.duration_s),))


def _build_wheelchair(rng: Rng) -> _Scenario:
    clip = wheelchair.ride_and_fall(rng, "test", 9, _LEFT).hold_last_pose(rng, _DWELL_S, 0.2)
    return _Scenario((clip,), (props.build_wheelchair(clip, 9),))


def _build_cat(rng: Rng) -> _Scenario:
    sofa = furniture.sample_seat(rng, "sofa").transform_rigid(_YAW_TO_CAMERA, _SEAT_POSITION)
    cat = props.build_cat(rng, np.array([0, 0.9, sofa.height]), _YAW_TO_CAMERA, 2)
    return _Scenario(moving_props=(cat,), seats=(sofa,), duration_s=_DWELL_S)


def _build_prop_only(prop: Prop) -> _Scenario:
    return _Scenario(moving_props=(prop,), duration_s=_DWELL_S)


def _build_camera_motion(rng: Rng, duration_s: float, *pose_delta: float) -> _Scenario:
    """The camera moves while somebody stands there; they walk on once it has stopped."""
    standing = _sample_entrance(rng).hold_last_pose(rng, 7 + duration_s, 3)
    clip = _append_walk(rng, _append_walk(rng, standing, np.array([-1.2, 0.3, 0])), _RIGHT)
    return _Scenario(
        (clip,),
        camera_move=(standing.duration_s - duration_s - 4, duration_s, np.array(pose_delta)),
    )


def _build_camera_approach(rng: Rng, y: float) -> _Scenario:
    return _Scenario(
        (
            _append_walk(
                rng, _sample_entrance(rng), np.array([0.1, y, 0]), _YAW_TO_CAMERA
            ).hold_last_pose(rng, 15, 2),
        )
    )


def _wrap_single_person(motion: Callable[[Rng], Clip]) -> Callable[[Rng], _Scenario]:
    return lambda rng: _Scenario((motion(rng),))


def _append_dwell(clip: Clip, rng: Rng) -> Clip:
    return clip.hold_last_pose(rng, _DWELL_S, 0.5)


_SCENARIOS: dict[str, Callable[[Rng], _Scenario]] = {
    "fall": _wrap_single_person(_sample_fall),
    "fall-and-recover": _wrap_single_person(
        lambda rng: _append_walk(
            rng, floor.get_up(rng, _sample_fall(rng, 3), 4).hold_last_pose(rng, 5, 3), _RIGHT
        )
    ),
    "long-lie": _wrap_single_person(lambda rng: _sample_fall(rng, 600)),
    "seated-leaves": _build_seated_exit,
    "chair-moved": lambda rng: _build_prop_only(props.build_pushed_chair(rng, _CENTER, 0, 2)),
    "door-opens": lambda rng: _build_prop_only(
        props.build_door(rng, np.array([0.6, 1.2, 0]), np.pi / 2, 2)
    ),
    "light-drop": lambda rng: _Scenario(
        (_sample_pass_through(rng),), light_keyframes=((5, 1), (5.001, 1 / 3))
    ),
    "light-drop-before-fall": lambda rng: _build_light_drop(rng, -2.5),
    "light-drop-while-down": lambda rng: _build_light_drop(rng, 8),
    "blackout-while-down": lambda rng: _build_light_drop(rng, 8, 0),
    "exposure-drift": lambda rng: _Scenario(
        (_sample_pass_through(rng),), light_keyframes=((3, 1), (5, 1.3), (9, 1.3), (11, 0.9))
    ),
    "long-shadow": lambda rng: _Scenario((_sample_pass_through(rng),), low_sun=True),
    "screen-flickers": lambda rng: _build_prop_only(
        props.build_screen(rng, np.array([0.3, 1, 1.1]), _YAW_TO_CAMERA)
    ),
    "curtain-moves": lambda rng: _build_prop_only(
        props.build_curtain(rng, np.array([0.3, 1, 2.1]), _YAW_TO_CAMERA)
    ),
    "lie-on-bed": _wrap_single_person(
        lambda rng: _append_dwell(_enter_and_lie(rng, furniture.sample_seat(rng, "bed")), rng)
    ),
    "lie-on-sofa": _wrap_single_person(
        lambda rng: _append_dwell(_enter_and_lie(rng, furniture.sample_seat(rng, "sofa")), rng)
    ),
    "roll-off": _build_roll_off,
    "tie-shoe": _wrap_single_person(
        lambda rng: _sample_pass_through(rng, upright.sample_crouch(rng, 12, "shoe"))
    ),
    "squat": _wrap_single_person(
        lambda rng: _sample_pass_through(rng, upright.sample_crouch(rng, 5, "squat"))
    ),
    "drop-into-chair": _wrap_single_person(
        lambda rng: _append_dwell(
            _enter_and_sit(rng, furniture.sample_seat(rng, "chair"), 0.6), rng
        )
    ),
    "get-up-from-floor": _wrap_single_person(
        lambda rng: _append_walk(
            rng,
            floor.lie_down(rng, 4)
            .reverse_time()
            .set_pose(_CENTER, 0, -1)
            .hold_first_pose(rng, 2, 4),
            _RIGHT,
        )
    ),
    "up-to-lens": lambda rng: _build_camera_approach(rng, -3.1),
    "out-under-lens": lambda rng: _build_camera_approach(rng, -4.4),
    "two-people": _build_two_people,
    "cat": _build_cat,
    "coat": lambda rng: _build_prop_only(props.build_coat(rng, _CENTER, _YAW_TO_CAMERA, 2)),
    "already-down": _wrap_single_person(
        lambda rng: (
            floor.lie_down(rng, 3)
            .set_pose(_CENTER, 0, -1)
            .reverse_time()
            .freeze_first_pose()
            .hold_last_pose(rng, 180, 10)
        )
    ),
    "sinks-slowly": _wrap_single_person(
        lambda rng: (
            _sample_entrance(rng).append_clip(floor.lie_down(rng, 9)).hold_last_pose(rng, 180, 3)
        )
    ),
    "camera-turns": lambda rng: _build_camera_motion(rng, 2, 0, 0, 0.3, 0),
    "camera-drives": lambda rng: _build_camera_motion(rng, 3, 0.5, 0.6, 0, 0),
    "camera-bumped": lambda rng: _build_camera_motion(rng, 0.15, 0.01, 0, 0.06, 0.04),
    "helper": partial(_build_helper, blanket=False),
    "blanket": partial(_build_helper, blanket=True),
    "walking-frame": _build_walking_frame,
    "wheelchair": _build_wheelchair,
}
FIELD_CASES = tuple(_SCENARIOS)
"""The names that `field_case` takes."""


def field_case(name: str, seed: int = 0) -> Scene:
    """Return the scenario `name`. `seed` varies the room, the people and the motion's details."""
    if name not in _SCENARIOS:
        raise ValueError(f"name must be one of {', '.join(_SCENARIOS)}; got {name!r}")
    rng = create_rng(seed, "test", name)
    scenario = _SCENARIOS[name](rng)
    height = 2.2 if name == "out-under-lens" else rng.uniform(1.3, 2.2)
    camera = Camera(0, -3.7, height, np.pi / 2, np.arctan2(height - 0.6, 3.7), field_of_view=1.1)
    duration_s = scenario.duration_s or max(clip.duration_s for clip in scenario.people)
    scene = build_scene(
        rng,
        name,
        duration_s,
        scenario.people,
        camera,
        props=scenario.moving_props,
        seats=scenario.seats,
    )
    room = replace(scene.room, floor_reflectance=0.0, shadow_strength=0.25)
    if scenario.low_sun:
        room = replace(
            room,
            light_direction=np.array([0.75, 0.55, -0.37]),
            shadow_strength=0.5,
            shadow_blur=0.03,
        )
    people = [
        Person(bodies.sample_human_body(rng, _sample_contrasting_outfit(rng, room.colors)), clip)
        for clip in scenario.people
    ]
    return replace(
        scene,
        actors=(*people, *scenario.moving_props),
        room=room,
        color_config=ColorSensorConfig(noise_std=2.0),
        depth_config=DepthSensorConfig(),
        illumination=lambda time: float(np.interp(time, *np.transpose(scenario.light_keyframes))),
        camera_trajectory=partial(_interpolate_camera, camera, *scenario.camera_move)
        if scenario.camera_move
        else None,
    )


def _sample_contrasting_outfit(rng: Rng, room_colors: list[Array]) -> bodies.Outfit:
    choices = [shapes.sample_color(rng) for _ in range(12)]
    choices.sort(key=lambda color: -np.linalg.norm(color - room_colors, axis=1).min())
    return bodies.Outfit(
        shapes.sample_fabric(rng, choices[0]), shapes.sample_fabric(rng, choices[1], 0)
    )


def _interpolate_camera(
    camera: Camera, start: float, duration_s: float, pose_delta: Array, time: float
) -> Camera:
    x, y, yaw, pitch = pose_delta * smoothstep(np.array((time - start) / duration_s))
    return replace(
        camera, x=camera.x + x, y=camera.y + y, yaw=camera.yaw + yaw, pitch=camera.pitch + pitch
    )
