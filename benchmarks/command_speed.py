"""Every command on a small input and on one ten times as large, start-up included.

python -m benchmarks.command_speed [--only WORD]
"""

from __future__ import annotations

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from actrec_ros.recordings import open_recording
from actrec_ros.sampling import subsample_uniformly
from benchmarks.data import get_data_directory
from benchmarks.depth_actions import MSR_FPS, export_trial, list_msr_trials
from benchmarks.writers import write_bag, write_image_sequence, write_video

FRAME_COUNT, CLIP_COUNT, SCALE_FACTOR = 135, 10, 10
ACTION_COUNT = 4
COMMANDS = (
    "run video.mp4",
    "run video.mp4 --overlay seen.mp4",
    "run bag",
    "run bag --output-bag states",
    f"train clips --fps {MSR_FPS} --output model",
    f"evaluate clips --fps {MSR_FPS} --model model",
    f"evaluate clips --fps {MSR_FPS} --model model --wrapper_code page.html",
    f"evaluate clips --fps {MSR_FPS}",
    f"locate joined --fps {MSR_FPS} --model model",
)


class ResourceUsage(NamedTuple):
    wall_time_s: float
    cpu_s: float
    """Over all processes."""
    memory_mb: float
    """The peak of the largest process."""


def measure_command(command: str, directory: Path) -> ResourceUsage:
    # A child's peak memory starts from its parent's, so a small wrapper process spawns it.
    wrapper_code = (
        "import os,sys; _,s,u = os.wait4(os.spawnv(os.P_NOWAIT, sys.argv[1], sys.argv[1:]), 0)"
    )
    wrapper_code += "; print(u.ru_utime + u.ru_stime, u.ru_maxrss / 1024); sys.exit(s != 0)"
    argv = [
        sys.executable,
        "-c",
        wrapper_code,
        sys.executable,
        "-m",
        "actrec_ros",
        *command.split(),
    ]
    env = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1])}
    started = time.monotonic()
    output = subprocess.check_output(argv, cwd=directory, env=env, text=True)
    return ResourceUsage(time.monotonic() - started, *map(float, output.split()[-2:]))


def write_inputs(directory: Path, scale: int) -> None:
    """The Intel clip as a video and a bag, and MSRAction3D's clips one by one and joined."""
    data_directory = get_data_directory()
    video = open_recording(data_directory / "intel/one-by-one-person-detection.mp4")
    images = [frame.image for frame in itertools.islice(video, FRAME_COUNT * scale)]
    write_video(directory / "video", images, video.fps)
    write_bag(directory / "bag", images, "MCAP", fps=video.fps)
    trials = [
        trial
        for trial in list_msr_trials(data_directory)
        if trial.clip.label <= f"action{ACTION_COUNT:02}"
    ]
    trials = subsample_uniformly(trials, CLIP_COUNT * scale)
    for trial in trials:
        export_trial(trial, directory / "clips")
    joined_images = (image for trial in trials for image in trial.read_images())
    write_image_sequence(
        directory / "joined", list(itertools.islice(joined_images, FRAME_COUNT * scale)), ".png"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default="", help="the commands that contain this, and `train`")
    only = parser.parse_args().only
    with tempfile.TemporaryDirectory() as small, tempfile.TemporaryDirectory() as large:
        write_inputs(Path(small), 1)
        write_inputs(Path(large), SCALE_FACTOR)
        print("| `actrec` | Small, s | Large, s | Small, MB | Large, MB |\n|---|---|---|---|---|")
        for command in COMMANDS:
            if only in command or command.startswith("train"):
                a, b = (measure_command(command, Path(directory)) for directory in (small, large))
                cells = f"{a.cpu_s:.1f} | {b.cpu_s:.1f} | {a.memory_mb:.0f} | {b.memory_mb:.0f}"
                print(f"| `{command.replace(f' --fps {MSR_FPS}', '')}` | {cells} |", flush=True)
        print(f"\n`actrec --help`: {measure_command('--help', Path(small)).cpu_s:.2f} s")


if __name__ == "__main__":
    main()
