"""Compares fall detection, with default settings, against the committed results in baseline.csv.

python -m benchmarks.baseline [--parts rooms urfall simulated] [--rooms PATTERN ...] [--update]

The exit status is 1 if any part detects fewer incidents or raises more false alarms.
"""

from __future__ import annotations

import argparse
import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import NamedTuple

from actrec_ros.data import Frame, Intrinsics, Sensor
from actrec_ros.recordings import open_recording
from actrec_ros.scoring.labels import FALL, ON_FLOOR, Label, LabeledRecording, read_labels
from actrec_ros.scoring.metrics import (
    MAX_DELAY_S,
    RecordingScore,
    get_min_duration_s,
    group_scores,
    score_recording,
)
from actrec_ros.scoring.replay import HOLD_DURATION_S, Alarm, Replay, replay_frames
from actrec_ros.scoring.report import format_errors, format_table
from actrec_ros.settings import Settings
from actrec_ros.workers import WorkerPool, get_core_count
from benchmarks.data import get_data_directory
from benchmarks.depth_clips import list_depth_clips, read_depth_frames
from benchmarks.fall_clips import list_ur_fall_clips
from simulation.scenes import FIELD_CASES, Scene, field_case

BASELINE_PATH = Path(__file__).with_name("baseline.csv")
_SEEDS = range(3)
_SCENE_FPS = 10
_MIN_SCENE_DURATION_S, _DURATION_AFTER_LANDING_S = 20, 8
_EXCLUDED_CASES = (
    "long-lie",  # Once shortened, it is the same as "fall".
    "sinks-slowly",  # It is neither a fall nor on the floor from the first frame.
)


class BenchmarkClip(NamedTuple):
    recording: LabeledRecording
    read_frames: Callable[[], Iterable[Frame]]
    hold_s: float = HOLD_DURATION_S


def list_room_clips(data_directory: Path) -> Iterator[BenchmarkClip]:
    for recording in read_labels(data_directory / "rooms/labels.csv"):
        name = f"rooms/{recording.name}"
        read_frames = partial(open_recording, data_directory / name)
        yield BenchmarkClip(replace(recording, name=name), read_frames)


def list_urfall_clips(data_directory: Path) -> Iterator[BenchmarkClip]:
    clips = [("color", clip, clip.read_frames) for clip in list_ur_fall_clips(data_directory)]
    clips += [("depth", c, partial(read_depth_frames, c)) for c in list_depth_clips(data_directory)]
    for sensor, clip, read_frames in clips:
        room = f"urfall_{sensor}_{clip.name.rpartition('-')[2]}"
        recording = replace(clip.recording, name=f"urfall/{sensor}/{clip.name}", room=room)
        yield BenchmarkClip(recording, read_frames)


def list_simulated_clips(data_directory: Path) -> Iterator[BenchmarkClip]:
    """The scenes continue past each fall, so their last frame is not held."""
    for case in (case for case in FIELD_CASES if case not in _EXCLUDED_CASES):
        for seed in _SEEDS:
            _, labels = _build_scene(case, seed)
            for sensor in Sensor:
                name = f"simulated/{sensor.value}/{case}/{seed}"
                recording = LabeledRecording(name, labels, f"simulated_{sensor.value}")
                yield BenchmarkClip(recording, partial(_render_frames, case, seed, sensor), 0)


def _build_scene(case: str, seed: int) -> tuple[Scene, tuple[Label, ...]]:
    scene = field_case(case, seed)
    if case == "already-down":
        return replace(scene, duration_s=MAX_DELAY_S), (Label(ON_FLOOR, 0),)
    ends_s = [fall.landing + _DURATION_AFTER_LANDING_S for fall in scene.falls]
    duration_s = min(scene.duration_s, max([_MIN_SCENE_DURATION_S, *ends_s]))
    labels = tuple(Label(FALL, float(fall.start)) for fall in scene.falls)
    return replace(scene, duration_s=duration_s), labels


def _render_frames(case: str, seed: int, sensor: Sensor) -> Iterator[Frame]:
    scene, _ = _build_scene(case, seed)
    intrinsics = Intrinsics(*scene.camera.intrinsics())
    for frame in scene.render(sensor.value, _SCENE_FPS):
        yield Frame(frame.image, round(frame.stamp * 1e9), intrinsics)


PARTS = {"rooms": list_room_clips, "urfall": list_urfall_clips, "simulated": list_simulated_clips}


def replay_clip(clip: BenchmarkClip) -> Replay:
    min_duration_s = get_min_duration_s(clip.recording) if clip.hold_s else 0
    return replay_frames(clip.read_frames(), Settings(), (), clip.hold_s, min_duration_s)[0]


def read_baseline(path: Path) -> dict[str, Replay]:
    """Each row has a clip's name, its duration, and its confirmed and unconfirmed alarm times."""
    replays = {}
    with path.open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            alarms = [Alarm(float(time_s), True) for time_s in row["confirmed_s"].split()]
            alarms += [Alarm(float(time_s)) for time_s in row["unconfirmed_s"].split()]
            alarms.sort(key=lambda alarm: alarm.time_s)
            replays[row["clip"]] = Replay(float(row["duration_s"]), alarms)
    return replays


def write_baseline(path: Path, replays: Mapping[str, Replay]) -> None:
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["clip", "duration_s", "confirmed_s", "unconfirmed_s"])
        for name, replay in sorted(replays.items()):
            times_s = (
                " ".join(str(a.time_s) for a in replay.alarms if a.confirmed == confirmed)
                for confirmed in (True, False)
            )
            writer.writerow([name, replay.duration_s, *times_s])


def compare_part(
    recordings: Sequence[LabeledRecording],
    baseline: Mapping[str, Replay],
    current: Mapping[str, Replay],
) -> bool:
    """Print the changed clips and both sets of metrics. Return whether the baseline holds."""
    for name in (r.name for r in recordings if r.name not in baseline):
        print(f"{name}: not in the baseline, so not compared")
    known = [recording for recording in recordings if recording.name in baseline]
    old, new = ([score_recording(r, run[r.name]) for r in known] for run in (baseline, current))
    for old_score, new_score in zip(old, new, strict=True):
        name = old_score.recording.name
        if baseline[name].alarms != current[name].alarms:
            before = _format_result(old_score, baseline[name])
            print(f"{name}: {before} -> {_format_result(new_score, current[name])}")
    for title, scores in (("Baseline", old), ("Current", new)):
        groups = group_scores(scores, "room") | group_scores(scores, "camera")
        print(format_table(title, groups | {"Total": scores}), end="\n\n", flush=True)
    return all(
        sum(len(getattr(score, errors)) for score in new)
        <= sum(len(getattr(score, errors)) for score in old)
        for errors in ("misses", "false_alarms")
    )


def _format_result(score: RecordingScore, replay: Replay) -> str:
    alarms = (f"{a.time_s} s{'' if a.confirmed else ' unconfirmed'}" for a in replay.alarms)
    return f"{format_errors(score) or 'correct'} ({', '.join(alarms) or 'no alarm'})"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--rooms", nargs="+", default=["*"], help="room names, such as 'le2i_*'")
    parser.add_argument("--update", action="store_true", help="store the selected clips' results")
    parser.add_argument("--jobs", type=int, default=get_core_count())
    args = parser.parse_args()
    baseline, pool = read_baseline(BASELINE_PATH), WorkerPool(args.jobs, show_progress=True)
    current: dict[str, Replay] = {}
    regressed_parts = []
    for part in args.parts:
        clips = [
            clip
            for clip in PARTS[part](get_data_directory())
            if any(fnmatch(clip.recording.room, pattern) for pattern in args.rooms)
        ]
        recordings = [clip.recording for clip in clips]
        replays = pool.map(replay_clip, clips, f"Scoring {part}")
        current.update(zip((recording.name for recording in recordings), replays, strict=True))
        if clips and not compare_part(recordings, baseline, current):
            regressed_parts.append(part)
    if not current:
        parser.error(f"no room matches {' '.join(args.rooms)}")
    print(f"Worse than the baseline: {', '.join(regressed_parts) or 'no part'}")
    if args.update:
        write_baseline(BASELINE_PATH, baseline | current)
    return int(bool(regressed_parts) and not args.update)


if __name__ == "__main__":
    raise SystemExit(main())
