"""Falls, postures and motionless people in the public rooms, with the person detector.

python -m benchmarks.detector --heads DIRECTORY [--parts ...] [--stride N]

DIRECTORY is the output of `python -m detector_training`. Each room that the shipped heads were
fitted to is then scored with the heads that left it out.
"""

from __future__ import annotations

import argparse
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from actrec_ros import Frame, IncidentTracker, Pipeline, Settings, open_recording
from actrec_ros.data import VIEWS, BoundingBox
from actrec_ros.scoring.labels import FALL, LabeledRecording, read_labels
from actrec_ros.scoring.metrics import (
    MAX_DELAY_S,
    RecordingScore,
    get_min_duration_s,
    group_scores,
    score_recording,
)
from actrec_ros.scoring.replay import HOLD_DURATION_S, repeat_frame, replay_frames
from actrec_ros.scoring.report import format_errors, format_table
from actrec_ros.segmentation.detection import Detection
from actrec_ros.segmentation.detector.builtin import BuiltinDetector
from actrec_ros.settings.fields import apply_overrides
from actrec_ros.workers import WorkerPool, get_core_count
from benchmarks.camera_effects import CAMERA_MOTIONS, move_camera, render_infrared
from benchmarks.data import get_data_directory
from detector_training import sources
from detector_training.examples import ACTIVITY_POSTURES, INTERVAL_MARGIN_S, load_stills

_STILL_FPS, _PASS_FPS, _PASS_DURATION_S = 5, 10, 12
_VALIDATION_SEEDS = range(150)
_MIN_MATCH_IOU = 0.5


def get_settings(heads_directory: Path | None, name: str) -> Settings:
    room = name.partition("/")[0]
    for fold, rooms in sources.HELD_OUT_ROOMS.items():
        if heads_directory and room in rooms:
            path = heads_directory / f"{fold}.npz"
            return apply_overrides(Settings(), {"detector.heads": str(path)})
    return Settings()


def read_frames(name: str) -> Iterator[Frame]:
    return iter(open_recording(get_data_directory() / "rooms" / name))


def list_posture_intervals() -> list[tuple[str, float, float, str]]:
    """The clip, start, end and posture of each of the GMDCSA-24 authors' intervals."""
    rows = sources.read_table(get_data_directory() / "rooms/activities.csv")
    return [
        (row["file"], float(row["start_s"]), float(row["end_s"]), posture)
        for row in rows
        if (posture := ACTIVITY_POSTURES.get(row["activity"]))
    ]


def score_clip(heads: Path | None, effect: str, recording: LabeledRecording) -> RecordingScore:
    frames: Iterable[Frame] = read_frames(recording.name)
    hold_s = HOLD_DURATION_S
    if effect:  # The effect continues while the last frame is held.
        clip = list(frames)
        fps = (len(clip) - 1) * 1e9 / (clip[-1].stamp_ns - clip[0].stamp_ns)
        frames, hold_s = chain(clip, repeat_frame(clip[-1], hold_s, fps)), 0
        frames = (
            move_camera(frames, effect) if effect in CAMERA_MOTIONS else render_infrared(frames)
        )
    settings = get_settings(heads, recording.name)
    (replay,) = replay_frames(frames, settings, (), hold_s, get_min_duration_s(recording))
    return score_recording(recording, replay)


def count_postures(heads: Path | None, name: str) -> Counter[tuple[str, str]]:
    """Count (expected, reported) for the largest person of each frame inside an interval."""
    intervals = [interval[1:] for interval in list_posture_intervals() if interval[0] == name]
    pipeline, counts = Pipeline(get_settings(heads, name)), Counter[tuple[str, str]]()
    for frame in read_frames(name):
        state = max(pipeline.process(frame).states, key=lambda state: state.track.box.area)
        for start_s, end_s, posture in intervals:
            if start_s + INTERVAL_MARGIN_S < state.moment.time < end_s - INTERVAL_MARGIN_S:
                counts[posture, state.posture if state.track.id else "nobody"] += 1
    return counts


def time_first_alert(heads: Path | None, motion: str, still: tuple[str, float]) -> float | None:
    """Show only the clip's frame at a time (its last if later), and return the alert's delay."""
    name, time_s = still
    (frame,) = deque((f for f in read_frames(name) if f.stamp_ns <= time_s * 1e9), maxlen=1)
    frame = replace(frame, stamp_ns=0)
    frames = repeat_frame(frame, MAX_DELAY_S, _STILL_FPS)
    if motion:
        frames = move_camera(repeat_frame(frame, _PASS_DURATION_S, _PASS_FPS), motion)
    settings = get_settings(heads, name)
    pipeline, incidents = Pipeline(settings), IncidentTracker(settings.alerts)
    for state in chain.from_iterable(pipeline.process(frame).states for frame in frames):
        if incidents.update(state, state.moment.time):
            return state.moment.time
    return None


def report_views() -> None:
    from detector_training.rendering import render_examples

    detector = BuiltinDetector(Settings().detector)
    stills = [example for example in load_stills(get_data_directory()) if example.is_validation]
    for title, examples in (
        ("stills", stills),
        ("rendered", render_examples(_VALIDATION_SEEDS, True)),
    ):
        counts = Counter[tuple[str, str]]()
        for example in examples:
            people = detector.detect_people(Frame(example.image, 0)).detections
            for index, instance in enumerate(example.instances, 1):
                truth = Detection.from_mask((example.instance_map == index).view("u1"))
                if truth and instance.view and instance.posture == "upright":
                    counts[instance.view, _find_view(truth.box, people)] += 1
        for view in VIEWS:
            total = sum(count for (expected, _), count in counts.items() if expected == view)
            found = total - counts[view, ""]
            print(f"View {view}, {title}: {counts[view, view]} right of {found} found of {total}")


def _find_view(box: BoundingBox, people: Iterable[Detection]) -> str:
    for person in people:
        if box.compute_iou(person.box) >= _MIN_MATCH_IOU and (views := person.view_probabilities):
            return max(views, key=views.__getitem__)
    return ""


def main() -> None:
    parts = ("falls", "postures", "motionless", "passing", *CAMERA_MOTIONS, "infrared", "views")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--heads", type=Path)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--stride", type=int, default=1, help="use only every Nth clip")
    parser.add_argument("--jobs", type=int, default=get_core_count())
    args = parser.parse_args()
    pool, step = WorkerPool(args.jobs), slice(None, None, args.stride)
    recordings = read_labels(get_data_directory() / "rooms/labels.csv")
    falls = [r for r in recordings if any(label.kind == FALL for label in r.labels)]
    intervals = list_posture_intervals()

    def report_alerts(title: str, motion: str, stills: list[tuple[str, float]]) -> None:
        delays_s = pool.map(partial(time_first_alert, args.heads, motion), stills[step], title)
        alerts = sorted(delay_s for delay_s in delays_s if delay_s is not None)
        median = f", median delay {alerts[len(alerts) // 2]:.1f} s" if alerts else ""
        print(f"{title}: an alert in {len(alerts)} of {len(delays_s)}{median}", flush=True)

    for part in args.parts:
        if part == "views":
            report_views()
        elif part == "postures":
            names = sorted({interval[0] for interval in intervals})[step]
            counts = sum(pool.map(partial(count_postures, args.heads), names, part), Counter())
            right = sum(count for (expected, actual), count in counts.items() if expected == actual)
            print(f"Postures: {right / counts.total():.1%} of {counts.total()} frames; {counts}")
        elif part == "passing":
            report_alerts("On the floor, camera panning", "pan", [(r.name, 999) for r in falls])
        elif part == "motionless":
            report_alerts("Motionless on the floor", "", [(r.name, 999) for r in falls])
            report_alerts("Motionless in bed, seated or standing", "", _list_resting(intervals))
        else:
            effect = "" if part == "falls" else part
            clips = [r for r in falls if r.camera == "fixed"] if effect else recordings
            scores = pool.map(partial(score_clip, args.heads, effect), clips[step], part)
            for score in (score for score in scores if not score.is_correct):
                print(f"{score.recording.name}: {format_errors(score)}")
            groups = group_scores(scores, "room") | group_scores(scores, "camera")
            print(format_table(part, groups), flush=True)


def _list_resting(intervals: list[tuple[str, float, float, str]]) -> list[tuple[str, float]]:
    """The middle of each interval, except in the clips where someone rests on the floor."""
    on_floor = {row["file"] for row in sources.read_clip_postures() if row["on_floor"] == "yes"}
    return [
        (name, (start_s + end_s) / 2)
        for name, start_s, end_s, _ in intervals
        if name not in on_floor and end_s - start_s >= 1
    ]


if __name__ == "__main__":
    main()
