"""A simulated robot drives past one person a pass, in real time, on a real graph. Needs tf2_ros.

python -m benchmarks.patrol depth|color [--passes N] [--rounds N] [--jobs N]
"""

from __future__ import annotations

import argparse
import math
import multiprocessing
import statistics
import tempfile
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

from actrec_ros.msg import ActivityState, FallAlert

from actrec_ros.data import Frame
from actrec_ros.messages import to_nanoseconds
from actrec_ros.nodes import qos
from benchmarks.live.camera import CameraPublisher
from benchmarks.live.graph import open_private_graph
from benchmarks.live.robot import RobotPublisher
from simulation.patrol import PATROL_SUBJECTS, patrol_pass

_FPS = 10
_SIZE = 320, 240
_SETTLE_S = 8.0
"""After the last frame, for a pending confirmation."""
_SUBJECT_CYCLE = ("lying_on_floor", *PATROL_SUBJECTS)
_MIN_VISIBLE_FRACTION = 0.5


class PassResult(NamedTuple):
    seed: int
    subject: str
    incident_count: int
    error_m: float | None
    """Horizontal, from the confirmed alert's position in the map to the body's centre."""
    delay_s: float | None
    """From the first frame that shows half of the person to the confirmation."""


def run_pass(args: argparse.Namespace, seed: int) -> PassResult:
    subject = _SUBJECT_CYCLE[seed % len(_SUBJECT_CYCLE)]
    patrol = patrol_pass(seed, subject, args.split, round_count=args.rounds)
    rendered = list(patrol.scene.render(args.sensor, _FPS, _SIZE))
    visible = (f.stamp for f in rendered if f.actors[0].visible_fraction >= _MIN_VISIBLE_FRACTION)
    with tempfile.TemporaryDirectory() as directory, open_private_graph(Path(directory)) as graph:
        graph.launch_nodes({"alerts.page": False}, sensor=args.sensor, chained=True)
        states = graph.collect_messages(ActivityState, "activity")
        alerts = graph.collect_messages(FallAlert, "fall_alert", qos.ALERTS)
        camera = CameraPublisher(graph, "depth" if args.sensor == "depth" else "image")
        robot = RobotPublisher(graph, patrol.mount, patrol.scene.camera.intrinsics(_SIZE), _SIZE)
        graph.wait_until(lambda: states and graph.node.count_subscribers("activity") > 1)
        start_ns = time.time_ns()

        def drive() -> Iterator[Frame]:
            for frame in rendered:
                stamp_ns = start_ns + round(frame.stamp * 1e9)
                robot.publish_pose(stamp_ns, patrol.get_base_pose(frame.stamp))
                yield Frame(frame.image, stamp_ns)

        camera.play_frames(drive(), states, 1 / _FPS)
        graph.spin_for(_SETTLE_S)
    confirmed = [alert for alert in alerts if alert.status == FallAlert.CONFIRMED]
    error_m = delay_s = None
    if confirmed:
        header, position = confirmed[0].header, confirmed[0].position
        delay_s = (to_nanoseconds(header.stamp) - start_ns) / 1e9 - next(visible, 0.0)
        expected = patrol.get_person_position(0.0)[:2]
        if position.header.frame_id == "map":
            error_m = math.dist((position.point.x, position.point.y), expected)
    incident_count = len({alert.incident_id for alert in confirmed})
    return PassResult(seed, subject, incident_count, error_m, delay_s)


def print_summary(results: list[PassResult]) -> None:
    print("| Subject | Passes | No incident | One | Several | Median error | Median delay |")
    print("|---|---|---|---|---|---|---|")
    for subject in PATROL_SUBJECTS:
        rows = [result for result in results if result.subject == subject]
        counts = [sum(min(row.incident_count, 2) == count for row in rows) for count in range(3)]
        errors = [math.inf if r.error_m is None else r.error_m for r in rows if r.incident_count]
        delays = [row.delay_s for row in rows if row.delay_s is not None]
        medians = ["", ""]
        if errors:
            medians = [f"{statistics.median(errors):.2f} m", f"{statistics.median(delays):.1f} s"]
        print("|", " | ".join(map(str, [subject, len(rows), *counts, *medians])), "|")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sensor", choices=("depth", "color"))
    parser.add_argument("--passes", type=int, default=102, help="half have a person on the floor")
    parser.add_argument("--rounds", type=int, default=1, help="drives past each person")
    parser.add_argument("--jobs", type=int, default=2, help="graphs that run at once")
    parser.add_argument("--split", choices=("train", "test"), default="test")
    args, results = parser.parse_args(), []
    with multiprocessing.get_context("spawn").Pool(args.jobs) as pool:
        for result in pool.imap_unordered(partial(run_pass, args), range(args.passes)):
            print(result, flush=True)
            results.append(result)
    print_summary(results)


if __name__ == "__main__":
    main()
