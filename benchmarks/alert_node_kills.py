"""Kills each node of a live chain in turn around real falls, and restarts it as the launch does.

Each fall must reach a webhook, either as an alert or as a notice that the room was not watched.
"""

from __future__ import annotations

import argparse
import itertools
import random
import signal
import tempfile
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import cast

from actrec_ros.msg import ActivityState
from sensor_msgs.msg import Image

from actrec_ros.data import Monitoring
from actrec_ros.nodes.conversions import image_to_message
from actrec_ros.recordings import open_recording
from actrec_ros.scoring.labels import FALL, read_labels
from actrec_ros.scoring.replay import repeat_frame
from benchmarks.alert_servers import Webhook
from benchmarks.live.graph import Graph, open_private_graph

NODES = ("segmentation", "features", "classifier", "fall_alert")
FPS = 15.0
RESPAWN_DELAY_S = 1.0  # As in the launch file.
KILL_OFFSETS_S = (-1.0, 3.0)  # From the start of the fall.
HOLD_DURATION_S = 60.0


def run_fall(graph: Graph, path: Path, victim: str, kill_at_s: float) -> str:
    """Return `alert`, `notice`, `silent`, or `invalid` if a message preceded the kill."""
    frames = list(open_recording(path))
    with closing(Webhook()) as webhook:
        env = {"ACTREC_NOTIFY": webhook.url}
        nodes = graph.launch_nodes({"alerts.page": False, "alerts.report_within_s": 600.0}, env)
        camera = graph.create_publisher(Image, "image")
        states = graph.collect_messages(ActivityState, "activity")
        for frame in repeat_frame(frames[0], 120.0, FPS):
            camera.publish(image_to_message(frame.image, time.time_ns(), "camera"))
            graph.spin_for(1 / FPS)
            if graph.node.count_subscribers("activity") < 2:
                states.clear()
            if sum(state.monitoring == Monitoring.OK for state in states) > FPS:
                break
        started_at, is_killed, is_respawned = time.monotonic(), False, False
        for frame in itertools.chain(frames, repeat_frame(frames[-1], HOLD_DURATION_S, FPS)):
            time_s = (frame.stamp_ns - frames[0].stamp_ns) / 1e9
            graph.spin_for(started_at + time_s - time.monotonic())
            camera.publish(image_to_message(frame.image, time.time_ns(), "camera"))
            if not is_killed and webhook.received:
                return "invalid"
            if not is_killed and time_s >= kill_at_s:
                nodes[victim].stop(signal.SIGKILL)
                is_killed = True
            if not is_respawned and time_s >= kill_at_s + RESPAWN_DELAY_S:
                graph.start_process(cast(list[str], nodes[victim].args), env)
                is_respawned = True
            if any(title.startswith(("Fall", "Person on the floor")) for title in webhook.titles):
                return "alert"
        return "notice" if any("lost" in title for title in webhook.titles) else "silent"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("labels", type=Path, help="a table of colour clips, as for `actrec score`")
    parser.add_argument("--falls", type=int, default=52)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    rng = random.Random(args.seed)
    falls = [
        (recording.name, label.start_s)
        for recording in read_labels(args.labels)
        for label in recording.labels[:1]
        if label.kind == FALL
    ]
    rng.shuffle(falls)
    counts: Counter[str] = Counter()
    trials = zip(itertools.cycle(falls), itertools.cycle(NODES))
    for (name, start_s), victim in itertools.islice(trials, args.falls):
        offset_s = rng.uniform(*KILL_OFFSETS_S)
        with (
            tempfile.TemporaryDirectory() as directory,
            open_private_graph(Path(directory)) as graph,
        ):
            result = run_fall(graph, args.labels.parent / name, victim, start_s + offset_s)
        counts[result] += 1
        print(f"{result:8} {victim:13} {offset_s:+.1f} s  {name}", flush=True)
    print(dict(counts))
    return 1 if counts["silent"] else 0


if __name__ == "__main__":
    raise SystemExit(main())
