"""Publishes falls to the real alert node while killing it at random and injecting server faults.

Each fall has a unique room, which identifies its messages. As by a real classifier, it is
republished until the node has received it. Publishing then stops within a second, usually at
once, so only the journal can preserve the incident.
"""

from __future__ import annotations

import argparse
import random
import re
import signal
import tempfile
import time
from contextlib import closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from actrec_ros.msg import ActivityState, FallAlert

from actrec_ros.nodes import qos
from benchmarks.alert_servers import MailServer, Server, Webhook
from benchmarks.live.graph import Graph, open_private_graph

PARAMETERS = {
    "alerts.page": False,
    "alerts.confirm_after_s": 1.0,
    "alerts.escalate_after_s": 3600.0,
    "alerts.lost_after_s": 3600.0,
}


class FaultResult(NamedTuple):
    incident_count: int
    kill_count: int
    lost_count: int
    """Falls that the mail server or the webhook never received."""
    duplicate_count: int
    split_count: int
    """Falls that were reported under more than one incident id."""


def inject_faults(graph: Graph, incident_count: int, seed: int, batch_size: int = 7) -> FaultResult:
    """The seed fixes the faults and their order; their exact timing depends on the machine."""
    rng = random.Random(seed)
    rooms = [f"room-{number}" for number in range(incident_count)]
    alerts = graph.collect_messages(FallAlert, "fall_alert", 10_000)
    states = graph.create_publisher(ActivityState, "activity", qos.ACTIVITY, subscriber_count=0)
    with closing(MailServer()) as mail, closing(Webhook()) as webhook:
        servers = mail, webhook
        env = {"ACTREC_NOTIFY": f"{mail.url} {webhook.url}"}
        batch_starts = range(0, incident_count, batch_size)
        remaining_s: dict[str, float] = {}

        def publish_falls(duration_s: float) -> None:
            end = time.monotonic() + duration_s
            while (now := time.monotonic()) < end:
                alerted_rooms = {alert.room for alert in alerts}
                for room in list(remaining_s):
                    if room in alerted_rooms:
                        remaining_s[room] -= 0.1
                    if remaining_s[room] < 0:
                        del remaining_s[room]
                    else:
                        states.publish(_create_fall_state(room))
                graph.spin_for(min(0.1, end - now))

        def has_alert(rooms: list[str]) -> bool:
            publish_falls(0.1)
            return any(alert.room in rooms for alert in alerts)

        for start in batch_starts:
            node = graph.start_node("fall_alert", PARAMETERS, env=env)
            batch_rooms = rooms[start : start + batch_size]
            durations_s = {room: rng.choice([0.0, 0.0, rng.random()]) for room in batch_rooms}
            lifetime_s = rng.uniform(0.0, 3.0)
            if rng.random() < 0.15:
                publish_falls(lifetime_s / 3)  # Killed while it starts.
                remaining_s |= durations_s
            else:
                remaining_s |= durations_s
                graph.wait_until(partial(has_alert, batch_rooms))
                for _ in range(2):
                    for server in servers:
                        _set_random_fault(server, rng)
                    publish_falls(lifetime_s / 2)
            node.stop(signal.SIGKILL)

        for server in servers:
            server.start()
            server.failing, server.delay_s = False, 0.0
        graph.start_node("fall_alert", PARAMETERS, env=env)

        def are_all_delivered() -> bool:
            publish_falls(0.2)
            return all(len(_get_incident_ids(server)) == incident_count for server in servers)

        with suppress(TimeoutError):
            graph.wait_until(are_all_delivered, 90 + incident_count)
        by_mail, by_webhook = map(_get_incident_ids, servers)

    published = [{alert.incident_id for alert in alerts if alert.room == room} for room in rooms]
    delivered = [(by_mail.get(room, []), by_webhook.get(room, [])) for room in rooms]
    return FaultResult(
        incident_count,
        len(batch_starts),
        lost_count=sum(not all(id_lists) for id_lists in delivered),
        duplicate_count=sum(max(len(ids) - 1, 0) for id_lists in delivered for ids in id_lists),
        split_count=sum(
            len({*a, *b, *c}) > 1 for (a, b), c in zip(delivered, published, strict=True)
        ),
    )


def _create_fall_state(room: str) -> Any:
    return ActivityState(room=room, track_id=1, posture="lying", fall_id=f"fall in {room}")


def _set_random_fault(server: Server, rng: random.Random) -> None:
    mode, delay_s = (
        rng.choice(["healthy", "healthy", "stopped", "slow", "failing"]),
        rng.uniform(0.5, 10),
    )
    if mode == "stopped":
        server.close()
    else:
        server.start()
    server.failing, server.delay_s = mode == "failing", delay_s if mode == "slow" else 0.0


def _get_incident_ids(server: Server) -> dict[str, list[str]]:
    """The incident id of each alert received, by room."""
    ids: dict[str, list[str]] = {}
    for title, body, *_ in server.received:
        if title.startswith("Fall in "):
            ids.setdefault(title.split()[-1], []).extend(re.findall(r"Incident\s(\w+)", body))
    return ids


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--incidents", type=int, default=210)
    parser.add_argument("--seed", type=int, default=1)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory, open_private_graph(Path(directory)) as graph:
        result = inject_faults(graph, args.incidents, args.seed)
    for name, count in result._asdict().items():
        print(f"{name:16} {count}")
    return 1 if result.lost_count or result.split_count else 0


if __name__ == "__main__":
    raise SystemExit(main())
