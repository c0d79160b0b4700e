"""The speed table, and the other measurements of docs/speed.md.

    python -m benchmarks.speed --peer PYTHON

PYTHON belongs to an environment with requirements/peers.txt.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess

from benchmarks.data import get_data_directory
from benchmarks.speed import executor, graphs, growth

ROWS = {
    "fixed": ("Fixed colour camera, two minutes of daily life", "MediaPipe Pose", 8),
    "moving": ("Hand-held colour camera", "MediaPipe Pose", 2),
    "colour": ("Colour, short clips around falls", "MediaPipe Pose", 5),
    "depth": ("Depth with interest points, the same", "MediaPipe Pose", 2.5),
    "separate": ("Four nodes, summed", "A MediaPipe node", 2),
    "chained": ("The `pipeline` node", "A MediaPipe node", 2.5),
    "memory": ("The `pipeline` node's memory", "A MediaPipe node", 2),
    "dtw": ("DTW against 5,000 template frames", "dtaidistance", 50),
    "points": ("Interest points and descriptors", "SciPy Harris3D", 10),
}


def report_table(args: argparse.Namespace) -> None:
    command = [args.peer, "-m", "benchmarks.speed.stages", str(args.rounds)]
    results = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    results |= graphs.compare_with_peer(get_data_directory(), args.peer, args.seconds, args.rounds)
    print("| Work | Ours | Against | Theirs | Ratio | Goal |\n|---|---|---|---|---|---|")
    for name, (work, peer, goal) in ROWS.items():
        own_cost, peer_cost = results[name]
        template = "{:.0f} MB" if name == "memory" else "{:.3g} ms"
        ratio = f"{peer_cost / own_cost:.1f}×"
        own_text, peer_text = template.format(own_cost), template.format(peer_cost)
        print(f"| {work} | {own_text} | {peer} | {peer_text} | {ratio} | {goal}× |")


PARTS = {
    "table": report_table,
    "growth": lambda args: growth.report_growth(get_data_directory(), args.rounds),
    "idle": lambda args: graphs.report_idle(get_data_directory(), args.seconds),
    "empty": lambda args: graphs.report_empty_room(get_data_directory(), args.seconds, args.rounds),
    "delay": lambda args: graphs.report_delay(get_data_directory(), args.seconds),
    "executor": lambda args: executor.report_savings(
        get_data_directory(), args.seconds, args.rounds
    ),
    "cameras": lambda args: graphs.report_cameras(get_data_directory(), args.seconds, args.cameras),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--peer", help="a Python that has requirements/peers.txt")
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--seconds", type=float, default=8.0, help="of each run on a graph")
    parser.add_argument("--rounds", type=int, default=3, help="of which the median is shown")
    parser.add_argument("--cameras", type=int, nargs="+", default=[8, 10, 12, 16, 20, 24])
    args = parser.parse_args()
    if "table" in args.parts and not args.peer:
        parser.error("the table needs --peer")
    print(f"Load before the start: {os.getloadavg()[0]:.1f} on {os.cpu_count()} cores")
    for part in args.parts:
        PARTS[part](args)


if __name__ == "__main__":
    main()
