"""The built-in models on rendered scenes with held-out rooms and motion capture.

python -m benchmarks.simulated life|robot [--sensor color|depth] [--jobs N]
"""

from __future__ import annotations

import argparse
from collections import Counter
from collections.abc import Iterator
from functools import partial

from actrec_ros.alerts.incidents.incident import IncidentStatus
from actrec_ros.alerts.incidents.tracker import IncidentTracker
from actrec_ros.data import Frame, Intrinsics, Sensor, State
from actrec_ros.pipeline import Pipeline
from actrec_ros.settings import Settings
from actrec_ros.workers import WorkerPool, get_core_count
from simulation.scenes import ROBOT_HEIGHT_M, RenderedFrame, Scene, everyday_life, random_scene

_FPS = 10
_ROOM_COUNT, _ROOM_DURATION_S = 24, 300
_ROBOT_SCENE_TYPES = ("walk", "wave", "bend", "fall_standing")
_ROBOT_ACTIVITIES = ("walking", "arms_moving", "bending", "falling")


def process_scene(
    scene: Scene, sensor: Sensor, settings: Settings
) -> Iterator[tuple[RenderedFrame, list[State]]]:
    pipeline, intrinsics = Pipeline(settings), Intrinsics(*scene.camera.intrinsics())
    for frame in scene.render(sensor.value, _FPS):
        yield (
            frame,
            pipeline.process(Frame(frame.image, round(frame.stamp * 1e9), intrinsics)).states,
        )


def count_false_alarms(sensor: Sensor, seed: int) -> Counter[str]:
    """Count incidents in five minutes of daily activities without a fall."""
    settings, counts = Settings(), Counter(minutes=_ROOM_DURATION_S // 60, detected=0, confirmed=0)
    tracker = IncidentTracker(settings.alerts)
    for frame, states in process_scene(everyday_life(seed, _ROOM_DURATION_S), sensor, settings):
        for state in states:
            statuses = [event.status for event in tracker.update(state, frame.stamp)]
            counts.update(
                status.value for status in statuses if status is not IncidentStatus.RECOVERED
            )
    return counts


def count_robot_results(sensor: Sensor, seed: int) -> Counter[str]:
    """Count, by true activity, the frames after the first second with the robot mostly visible."""
    scene_type = _ROBOT_SCENE_TYPES[seed % len(_ROBOT_SCENE_TYPES)]
    scene = random_scene(seed, kind=scene_type, split="test", robot=True)
    counts, fall_detected = Counter[str](), False
    for frame, states in process_scene(scene, sensor, Settings(subject_height_m=ROBOT_HEIGHT_M)):
        truth = frame.actors[0]
        fall_detected |= any(state.fall for state in states)
        if (
            truth.activity in _ROBOT_ACTIVITIES
            and truth.visible_fraction > 0.8
            and frame.stamp >= 1
        ):
            counts[f"{truth.activity} frames"] += 1
            counts[f"{truth.activity} correct"] += any(s.activity == truth.activity for s in states)
    name = "scenes with a fall" if scene.falls else "scenes with none"
    return counts + Counter({name: 1, f"{name}, alerted": int(fall_detected)})


def main() -> None:
    trials = {"life": (count_false_alarms, _ROOM_COUNT), "robot": (count_robot_results, 120)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=trials)
    parser.add_argument("--sensor", type=Sensor, default=Sensor.COLOR)
    parser.add_argument("--jobs", type=int, default=get_core_count())
    args = parser.parse_args()
    trial, scene_count = trials[args.trial]
    workers, total = WorkerPool(args.jobs, show_progress=True), Counter[str]()
    for counts in workers.map(partial(trial, args.sensor), range(scene_count), args.trial):
        total.update(counts)
    for name, count in sorted(total.items()):
        print(f"{name}: {count}")


if __name__ == "__main__":
    main()
