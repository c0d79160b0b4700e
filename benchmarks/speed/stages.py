"""The rows of the table that need no ROS, as JSON. This runs in the peers' environment."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import mediapipe
import numpy as np

from actrec_ros.classification.model import Model
from actrec_ros.data import Array, Frame, Sensor
from actrec_ros.pipeline import Pipeline
from actrec_ros.training.config import TrainingConfig
from actrec_ros.training.fitting import fit_model
from benchmarks import dtw_speed, interest_point_speed
from benchmarks.data import get_data_directory
from benchmarks.depth_actions import extract_examples, list_msr_trials
from benchmarks.depth_clips import list_depth_clips, read_depth_frames
from benchmarks.fall_clips import limit_frame_rate
from benchmarks.speed.footage import FPS, VGA, crop_and_resize, load_images, measure_cpu_ms

UR_CLIPS = ("fall-01-cam0", "fall-03-cam0", "adl-01-cam0", "adl-05-cam0")
HOME_CLIPS = ("Subject 1/Fall/13.mp4", "Subject 3/ADL/07.mp4")
ROOM_CLIPS = {
    "fixed": "le2i_coffee_room/coffee_room_02_video_6[159].mp4",  # 131 s of daily activities.
    "moving": "tapaswi_classroom/sitting_*.mp4",
}


def compare_with_pose(
    color_images: Sequence[Array], own_images: Sequence[Array], model: Model | None
) -> Array:
    """Return our CPU ms, MediaPipe's and the frame count, over frames where both track a person."""
    with mediapipe.solutions.pose.Pose(model_complexity=1) as pose:
        rgb = (cv2.cvtColor(image, cv2.COLOR_BGR2RGB) for image in color_images)
        their_ms, poses = measure_cpu_ms(
            lambda frame: bool(pose.process(frame.image).pose_landmarks), rgb
        )
    pipeline = Pipeline(model=model)

    def has_track(frame: Frame) -> bool:
        return bool(pipeline.process(frame).scene.people)

    our_ms, people = measure_cpu_ms(has_track, own_images)
    counted = np.logical_and(poses, people)
    counted[0] = False  # Each loads its model then.
    return np.array([our_ms[counted].sum(), their_ms[counted].sum(), counted.sum()])


def fit_stip_model(data_directory: Path) -> Model:
    """Fit with `actrec train`'s defaults for depth, on MSRAction3D's 20 actions."""
    trials = [trial for trial in list_msr_trials(data_directory) if trial.is_training][::5]
    config = TrainingConfig("stip").resolve_defaults(Sensor.DEPTH, 20)
    return fit_model(extract_examples(trials, config.create_features()), config, Sensor.DEPTH)


def main() -> None:
    data_directory, round_count = get_data_directory(), int(sys.argv[1])
    ur = [load_images(data_directory / f"urfall/colour/{name}.mp4") for name in UR_CLIPS]
    homes = [load_images(data_directory / "gmdcsa24" / name) for name in HOME_CLIPS]
    clips = {clip.name: clip for clip in list_depth_clips(data_directory)}
    depths = [
        [
            crop_and_resize(frame.image, VGA)
            for frame in limit_frame_rate(read_depth_frames(clips[name]), FPS)
        ]
        for name in UR_CLIPS
    ]
    rooms = {
        row: [load_images(path) for path in sorted((data_directory / "rooms").glob(pattern))]
        for row, pattern in ROOM_CLIPS.items()
    }
    rows = {}
    for row, pairs, model in (
        *((row, [(clip, clip) for clip in clips], None) for row, clips in rooms.items()),
        ("colour", [(clip, clip) for clip in ur + homes], None),
        ("depth", list(zip(ur, depths, strict=True)), fit_stip_model(data_directory)),
    ):
        totals = [
            np.sum([compare_with_pose(*pair, model) for pair in pairs], axis=0)
            for _ in range(round_count)
        ]
        own_ms, peer_ms, count = np.median(totals, axis=0)
        rows[row] = own_ms / count, peer_ms / count
    rows["dtw"] = dtw_speed.compare_speed(dtw_speed.read_feature_steps(data_directory), 5_000)
    rows["points"] = interest_point_speed.compare_speed(data_directory)
    print(json.dumps(rows))


if __name__ == "__main__":
    main()
