"""Measures the page's response times on a large journal, migrated from version 1.

python -m benchmarks.page_latency [--incidents 100000] [--requests 50]
"""

from __future__ import annotations

import argparse
import http.client
import logging
import sqlite3
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from actrec_ros.alerts.manager import AlertManager
from actrec_ros.alerts.page.server import start_page_server
from actrec_ros.settings.alerts import AlertSettings

_VERSION_1_JOURNAL = Path(__file__).parents[1] / "test/alerts/journal_v1.sql"
_CONFIRMED_INTERVAL = 10  # The other incidents are stumbles.


def write_journal(path: Path, incident_count: int) -> None:
    """Add `incident_count` incidents, one an hour up to now, with their index in hex as id."""
    start_s = time.time() - 3600 * incident_count
    with closing(sqlite3.connect(path)) as database, database:
        database.executescript(_VERSION_1_JOURNAL.read_text())
        for index in range(incident_count):
            incident_id, time_s = f"{index:010x}", start_s + 3600 * index
            confirmed_at = None if index % _CONFIRMED_INTERVAL else time_s + 4
            database.execute(
                "INSERT INTO incidents VALUES (?, '/fall_alert', 'fall', 'hall', '/color', 1, 0, "
                "'[100, 300, 120, 60]', 'lying', '[]', 0, 0, ?, ?, ?, ?)",
                (incident_id, time_s, confirmed_at, time_s + 5, time_s),
            )
            if confirmed_at:
                row = (incident_id, time_s + 30, "Ann")
                database.execute("INSERT INTO acknowledgements VALUES (?, ?, ?)", row)


def measure_request(port: int, path: str) -> tuple[float, float]:
    """Return the wall and CPU time of a GET in milliseconds, client and server together."""
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    with closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        response.read()
    if response.status != http.HTTPStatus.OK:
        raise RuntimeError(f"GET {path} returned {response.status}")
    return 1e3 * (time.perf_counter() - start_s), 1e3 * (time.process_time() - start_cpu_s)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--incidents", type=int, default=100_000)
    parser.add_argument("--requests", type=int, default=50)
    args = parser.parse_args()
    logging.disable()
    old_id = f"{args.incidents // 100:010x}"
    paths = ["/", "/history", f"/history?before={old_id}", f"/history?all=1&before={old_id}"]
    paths += [f"/incident?id={old_id}", "/rooms", "/status.json", "/metrics"]
    with tempfile.TemporaryDirectory() as directory:
        journal_path = Path(directory, "journal.sqlite3")
        write_journal(journal_path, args.incidents)
        settings = AlertSettings(journal_file=str(journal_path), page_port=0)
        environ = {"ROS_HOME": directory}
        manager = AlertManager(
            settings, node_name="/fall_alert", placeholder_rooms={}, environ=environ
        )
        page = start_page_server(manager, "")
        assert page is not None
        print("| URL | First, ms | Median, ms | Maximum of the rest, ms | Median CPU, ms |")
        with closing(manager), closing(page):
            for path in paths:
                manager.tick()
                times = np.array([measure_request(page.port, path) for _ in range(args.requests)])
                median_ms, median_cpu_ms = np.median(times, axis=0)
                values = times[0, 0], median_ms, times[1:, 0].max(), median_cpu_ms
                print(f"| `{path}` |", " | ".join(f"{value:.1f}" for value in values), "|")


if __name__ == "__main__":
    main()
