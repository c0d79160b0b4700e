"""Measure the size of a simulated history of one room, and the time of `actrec report` on it.

    python -m benchmarks.history_size [--days N] [--output-directory DIRECTORY]

`routine` is a daily routine with a change about every minute of the day. `worst` changes in every
step, which is the most that the format stores.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import cycle
from pathlib import Path
from random import Random

from actrec_ros.history.store import STEP_S, Interval, Label, RoomActivity, open_history
from actrec_ros.settings.rules import DAY_S

_ROOM = "Bedroom"
_BED, _UPRIGHT = Label(RoomActivity.IN_BED, "bed"), Label(RoomActivity.UPRIGHT)
_CHAIR, _EMPTY = Label(RoomActivity.SEATED, "chair"), Label(RoomActivity.EMPTY)
_READING = _CHAIR._replace(activity="reading")


def simulate_routine(start_s: int, end_s: int) -> Iterator[Interval]:
    random = Random(0)
    episodes: list[Sequence[Label | None]]  # None is unmonitored.
    while start_s < end_s:
        if 7 <= datetime.fromtimestamp(start_s).hour < 22:
            episodes = [[_CHAIR, _READING] * 12, [_UPRIGHT] * 6, [_EMPTY] * 20, [None] * 90]
            labels = random.choices(episodes, (20, 30, 8, 0.2))[0]
        else:
            labels = random.choices([[_BED] * 30, [_UPRIGHT, *[_EMPTY] * 6, _UPRIGHT]], (9, 1))[0]
        for label in labels:
            duration_s = STEP_S * random.randint(1, 7)
            if label:
                yield Interval(_ROOM, start_s, duration_s, label)
            start_s += duration_s


def simulate_worst_case(start_s: int, end_s: int) -> Iterator[Interval]:
    random, groups = Random(0), cycle(((_BED, _UPRIGHT), (_READING, _EMPTY)))
    for step_s in range(start_s, end_s, STEP_S):
        yield Interval(_ROOM, step_s, STEP_S, random.choice(next(groups)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=365)
    parser.add_argument("--output-directory", type=Path, help="keep the files there")
    args = parser.parse_args()
    end_s = int(time.time()) // STEP_S * STEP_S
    with tempfile.TemporaryDirectory() as temporary:
        directory = args.output_directory or Path(temporary)
        for name, simulate in (("routine", simulate_routine), ("worst", simulate_worst_case)):
            history, page = directory / f"{name}.sqlite3", directory / f"{name}.html"
            with open_history(history, create=True) as store:
                intervals = simulate(end_s - args.days * DAY_S, end_s)
                store.write_intervals(intervals, {_ROOM: args.days})
            command = [sys.executable, "-m", "actrec_ros", "report", f"--days={args.days}"]
            command += [f"--history={history}", f"--output={page}"]
            before, started_at = os.times(), time.monotonic()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            cpu_s = sum(os.times()[2:4]) - sum(before[2:4])
            print(
                f"{name}: history {history.stat().st_size / 1e6:.1f} MB, "
                f"page {page.stat().st_size / 1e6:.1f} MB, "
                f"report {cpu_s:.1f} s CPU, {time.monotonic() - started_at:.1f} s elapsed"
            )


if __name__ == "__main__":
    main()
