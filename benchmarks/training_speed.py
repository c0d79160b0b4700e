"""`actrec train` with its defaults on directories of real depth clips.

python -m benchmarks.training_speed [--clips N ...]

MSRAction3D has 556 clips. For more, some are duplicated.
"""

from __future__ import annotations

import argparse
import shutil
import tempfile
from pathlib import Path

from actrec_ros.sampling import subsample_uniformly
from benchmarks.command_speed import measure_command
from benchmarks.data import get_data_directory
from benchmarks.depth_actions import MSR_FPS, export_trial, list_msr_trials


def write_clips(root: Path, count: int) -> None:
    trials = subsample_uniformly(list_msr_trials(get_data_directory()), count)
    for trial in trials:
        export_trial(trial, root)
    for clip in (
        subsample_uniformly(sorted(root.glob("*/*")), count - len(trials))
        if count > len(trials)
        else ()
    ):
        shutil.copytree(clip, f"{clip}_again")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, nargs="+", default=[100, 1000])
    print("| Clips | Clock, s | CPU, s | Memory, MB |\n|---|---|---|---|")
    for count in parser.parse_args().clips:
        with tempfile.TemporaryDirectory() as directory:
            write_clips(Path(directory, "clips"), count)
            clip_count = len(list(Path(directory).glob("clips/*/*")))
            usage = measure_command(f"train clips --fps {MSR_FPS} --output model", Path(directory))
        print(f"| {clip_count:,} | {' | '.join(f'{value:.0f}' for value in usage)} |", flush=True)


if __name__ == "__main__":
    main()
