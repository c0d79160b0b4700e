"""The built-in color model on the Weizmann silhouettes, which it was not fitted to.

python -m benchmarks.builtin_weizmann
"""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from actrec_ros.data import Frame, State
from actrec_ros.pipeline import Pipeline
from benchmarks.data import get_data_directory
from benchmarks.weizmann import FPS, read_silhouette_clips

_ACTIVITIES = {"walk": "walking", "bend": "bending", "wave1": "arms_moving", "wave2": "arms_moving"}
_VIEWS = {"walk": "side", "run": "side", "wave1": "frontal", "wave2": "frontal", "jack": "frontal"}
_MAX_BENDING_HEIGHT_RATIO = 0.8
"""A person is bending while their silhouette is below this fraction of its maximum height."""


def classify_windows(frames: list[Frame]) -> list[State]:
    """Return the state of each frame with a full second of history."""
    pipeline = Pipeline()
    return [pipeline.process(frame).states[0] for frame in frames][FPS - 1 :]


def main() -> None:
    results: dict[str, list[bool]] = defaultdict(list)
    for clip, frames in read_silhouette_clips(get_data_directory()):
        action = clip.label
        states = classify_windows(frames) if action in _ACTIVITIES | _VIEWS else []
        if action == "bend":
            max_height = max(np.count_nonzero(frame.image.any(axis=1)) for frame in frames)
            states = [
                state
                for state in states
                if state.track.box.height < _MAX_BENDING_HEIGHT_RATIO * max_height
            ]
        if activity := _ACTIVITIES.get(action):
            results[f"{action} as {activity}"] += [state.activity == activity for state in states]
        if view := _VIEWS.get(action):
            results[f"{action} as {view}"] += [state.view == view for state in states]
    for name, is_correct in sorted(results.items()):
        print(f"{name}: {np.mean(is_correct):.1%} of {len(is_correct)} windows")


if __name__ == "__main__":
    main()
