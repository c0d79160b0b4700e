"""UR Fall's depth clips in a wrong unit or rotated: each fall must be caught or not monitored.

python -m benchmarks.depth_scale [--fps 15]
"""

from __future__ import annotations

import argparse
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from actrec_ros.data import Array, Frame, Monitoring
from actrec_ros.pipeline import Pipeline
from benchmarks.data import get_data_directory
from benchmarks.depth_clips import list_depth_clips, read_depth_frames
from benchmarks.fall_clips import limit_frame_rate

SCALES = (0.1, 0.2, 0.25, 0.35, 0.5, 0.7, 1, 1.4, 2, 3, 4, 10)
_HOLD_FRAME_COUNT = 10
_FAULTS = (Monitoring.CANNOT_SEE, Monitoring.WRONG_DEPTH_SCALE, Monitoring.WRONG_ROTATION)


def scale_depth(scale: float, image: Array) -> Array:
    """Multiply the depths; those that overflow become holes, as in a driver."""
    scaled = np.rint(image * np.float32(scale))
    return (scaled * (scaled <= np.iinfo(np.uint16).max)).astype(np.uint16)


def classify_outcome(frames: Iterable[Frame], transform: Callable[[Array], Array]) -> str:
    """Return "caught", "not monitoring" at the end of the clip, or "missed"."""
    pipeline, is_caught = Pipeline(), False
    for frame in frames:
        states = pipeline.process(replace(frame, image=transform(frame.image).copy())).states
        is_caught |= any(state.fall for state in states)
    if is_caught:
        return "caught"
    return "not monitoring" if states[0].moment.monitoring in _FAULTS else "missed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--fps", type=float, default=15)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    clips = []
    for clip in list_depth_clips(get_data_directory()):
        if clip.start_s is not None:
            *frames, last = limit_frame_rate(read_depth_frames(clip), args.fps)
            stamps = last.stamp_ns + 10**8 * np.arange(_HOLD_FRAME_COUNT)
            clips.append(frames + [replace(last, stamp_ns=int(stamp)) for stamp in stamps])
    transforms: dict[str, Callable[[Array], Array]] = {
        **{f"depth × {scale}": partial(scale_depth, scale) for scale in SCALES},
        **{f"rotated by {90 * count}°": partial(np.rot90, k=count) for count in (1, 2, 3)},
    }
    for name, transform in transforms.items():
        outcomes = Counter(classify_outcome(frames, transform) for frames in clips)
        print(f"{name:16}", ", ".join(f"{n} {key}" for key, n in sorted(outcomes.items())))


if __name__ == "__main__":
    main()
