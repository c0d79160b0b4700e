"""People who are on the floor from the first depth frame, in real frames or on simulated patrols.

python -m benchmarks.depth_floor real|patrol [--passes 50] [--fps 10]
"""

from __future__ import annotations

import argparse
import statistics
from collections import Counter
from collections.abc import Iterator

import numpy as np

from actrec_ros.data import Frame, Intrinsics
from actrec_ros.pipeline import Pipeline
from benchmarks.data import get_data_directory
from benchmarks.depth_clips import list_depth_clips, read_adhikari_frames, read_depth_frames
from simulation.patrol import PATROL_SUBJECTS, patrol_pass

_HOLD_S, _HOLD_FPS, _NOISE_MM = 4, 5, 10
_ADHIKARI_STRIDE = 20
_MIN_ON_FLOOR_S = 1.0
_SUBJECT_CYCLE = (*PATROL_SUBJECTS[:1] * 4, *PATROL_SUBJECTS[1:2] * 3, *PATROL_SUBJECTS[2:])


def is_on_floor_when_held(frame: Frame) -> bool:
    """Repeat one frame with slight noise from a fresh state, and return the final `on_floor`."""
    pipeline, rng = Pipeline(), np.random.default_rng(0)
    for index in range(_HOLD_S * _HOLD_FPS):
        noise = rng.integers(_NOISE_MM, size=frame.image.shape, dtype=np.uint16)
        image = (frame.image + noise) * (frame.image > 0)
        states = pipeline.process(Frame(image, index * 10**9 // _HOLD_FPS)).states
    return any(state.on_floor for state in states)


def list_real_frames() -> Iterator[tuple[Frame, str]]:
    data_directory = get_data_directory()
    for clip in list_depth_clips(data_directory):
        *_, last = read_depth_frames(clip)
        yield last, "UR Fall, end of " + ("everyday clip" if clip.start_s is None else "fall")
    for frame, label in list(read_adhikari_frames(data_directory))[::_ADHIKARI_STRIDE]:
        yield frame, f"Adhikari, {label}"


def run_pass(seed: int, subject: str, fps: float) -> float | None:
    """Return the horizontal error in meters once a track has been on the floor for a second."""
    patrol, pipeline, frame_counts = patrol_pass(seed, subject), Pipeline(), Counter[int]()
    intrinsics = Intrinsics(*patrol.scene.camera.intrinsics())
    for rendered in patrol.scene.render("depth", fps):
        frame = Frame(rendered.image, round(rendered.stamp * 1e9), intrinsics, robot_moving=True)
        for state in pipeline.process(frame).states:
            track = state.track
            frame_counts[track.id] += bool(state.on_floor and track.seen)
            if frame_counts[track.id] > _MIN_ON_FLOOR_S * fps:
                camera = patrol.scene.get_camera(rendered.stamp)
                position = np.array(track.position) @ camera.axes + camera.position
                error = position - patrol.get_person_position(rendered.stamp)
                return float(np.linalg.norm(error[:2]))
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("trial", choices=("real", "patrol"))
    parser.add_argument("--passes", type=int, default=50)
    parser.add_argument("--fps", type=float, default=10)
    args = parser.parse_args()
    if args.trial == "real":
        results = [(label, is_on_floor_when_held(frame)) for frame, label in list_real_frames()]
    else:
        results, errors_m = [], []
        for seed in range(args.passes):
            subject = _SUBJECT_CYCLE[seed % len(_SUBJECT_CYCLE)]
            error_m = run_pass(seed, subject, args.fps)
            results.append((subject, error_m is not None))
            errors_m += [] if error_m is None else [error_m]
            print(f"Pass {seed}, {subject}: position error {error_m}", flush=True)
        print(f"Median position error: {statistics.median(errors_m or [np.nan]):.2f} m")
    for label, count in sorted(Counter(label for label, _ in results).items()):
        print(f"{label}: {results.count((label, True))} of {count} on the floor")


if __name__ == "__main__":
    main()
