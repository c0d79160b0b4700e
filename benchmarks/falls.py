"""Detected falls and false alarms on the public color clips, scored as `actrec score` does.

python -m benchmarks.falls [--altered]
python -m benchmarks.falls --mediapipe    (in an environment with mediapipe==0.10.21 and av)
"""

from __future__ import annotations

import argparse
import statistics
from collections.abc import Iterable, Mapping

from actrec_ros.data import Frame
from actrec_ros.scoring.metrics import group_scores, score_recording
from actrec_ros.scoring.replay import Replay, replay_frames
from actrec_ros.scoring.report import format_errors, format_table
from actrec_ros.settings import Settings
from benchmarks.data import get_data_directory
from benchmarks.fall_clips import PERTURBATIONS, SIDE, FallClip, list_fall_clips
from benchmarks.pose_rule import replay_pose_rule


def replay_pipeline(frames: Iterable[Frame]) -> Replay:
    return replay_frames(frames, Settings())[0]


def print_results(title: str, replays: Mapping[FallClip, Replay]) -> None:
    """Print the metrics of each group, the delay from the first lying frame, and wrong clips."""
    scores = {clip: score_recording(clip.recording, replay) for clip, replay in replays.items()}
    print(format_table(title, group_scores(list(scores.values()), "room")))
    delays_s = [
        alarm.time_s - clip.lying_s
        for clip, score in scores.items()
        for _, alarm in score.matches
        if clip.lying_s and clip.group == SIDE
    ]
    if delays_s:
        print(f"Median delay from the first lying frame: {statistics.median(delays_s):.2f} s")
    for clip, score in scores.items():
        if not score.is_correct:
            print(f"{clip.name}: {format_errors(score)}")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--altered", action="store_true", help="also mirrored, smaller, dimmer...")
    parser.add_argument("--mediapipe", action="store_true", help="score the peer instead")
    args = parser.parse_args()
    clips = list_fall_clips(get_data_directory())
    replay = replay_pose_rule if args.mediapipe else replay_pipeline
    for name, perturb in list(PERTURBATIONS.items())[: None if args.altered else 1]:
        print_results(name, {clip: replay(perturb(clip.read_frames())) for clip in clips})


if __name__ == "__main__":
    main()
