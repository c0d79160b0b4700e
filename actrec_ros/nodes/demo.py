"""Run the nodes on a recording, without `launch`, and print what they publish."""

from __future__ import annotations

import argparse
import contextlib
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from typing import Any

import rclpy
from rclpy.signals import SignalHandlerOptions

from actrec_ros.data import NO_TRACK_ID, Monitoring
from actrec_ros.errors import ActrecError
from actrec_ros.formatting import format_track_name
from actrec_ros.messages import to_nanoseconds
from actrec_ros.msg import ActivityState, FallAlert
from actrec_ros.nodes import qos
from actrec_ros.nodes.launching.isolation import reserve_private_domain
from actrec_ros.nodes.launching.launch_plan import LAUNCH_ARGUMENTS, NodeSpec, build_node_specs
from actrec_ros.nodes.runtime.executor import spin_while

_FINAL_ALERT_TIMEOUT_S = 1.0
_CONFIRMATION_TIMEOUT_S = 130.0
_SHUTDOWN_TIMEOUT_S = 10.0


class ConsoleReporter:
    """Prints each change of activity, and each alert."""

    def __init__(self) -> None:
        self.pending_incident_ids: set[str] = set()
        self.has_alerted = False
        self._last_text: dict[tuple[str, int], str] = {}
        self._first_stamp_ns: int | None = None

    def on_state(self, state: Any) -> None:
        if state.monitoring == Monitoring.NO_FRAMES:
            return
        stamp_ns = to_nanoseconds(state.header.stamp)
        self._first_stamp_ns = stamp_ns if self._first_stamp_ns is None else self._first_stamp_ns
        if state.track_id == NO_TRACK_ID:
            status = Monitoring(state.monitoring).name.lower().replace("_", " ")
            text = "nobody in view" if state.monitoring == Monitoring.OK else status
        else:
            self._last_text.pop((state.source, NO_TRACK_ID), None)
            activity = "gone" if state.track_ended else state.activity
            text = f"{format_track_name(state.track_id)}: {activity}"
        if self._last_text.get((state.source, state.track_id)) != text:
            self._last_text[state.source, state.track_id] = text
            print(f"{(stamp_ns - self._first_stamp_ns) / 1e9:7.1f} s  {text}", flush=True)

    def on_alert(self, alert: Any) -> None:
        self.has_alerted = True
        self.pending_incident_ids.discard(alert.incident_id)
        if alert.status == FallAlert.DETECTED:
            self.pending_incident_ids.add(alert.incident_id)
        name, incident_type = format_track_name(alert.track_id), alert.kind.replace("_", " ")
        print(f"FALL ALERT  {name}: {incident_type} {alert.status}", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/demo", description=__doc__)
    parser.add_argument("recording", help="a video, an image directory, a bag, or a live camera")
    parser.add_argument("assignments", nargs="*", metavar="NAME:=VALUE", help="launch arguments")
    args = parser.parse_args()
    arguments = dict(argument.partition(":=")[::2] for argument in args.assignments)
    if unknown := set(arguments) - set(LAUNCH_ARGUMENTS):
        parser.error(f"unknown: {', '.join(unknown)}; expected {', '.join(LAUNCH_ARGUMENTS)}")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGHUP, signal.default_int_handler)
    try:
        nodes = build_node_specs({**arguments, "recording": args.recording}, {"alerts.page": False})
        with reserve_private_domain() as environment:
            os.environ.update(environment)
            print(
                f"Starting {', '.join(node.name for node in nodes)} on this machine alone, "
                f"with ROS_DOMAIN_ID={environment['ROS_DOMAIN_ID']}. Nobody is contacted.",
                flush=True,
            )
            _run_and_report(nodes)
    except ActrecError as error:
        print(f"demo: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 0


def _run_and_report(nodes: Sequence[NodeSpec]) -> None:
    rclpy.init(args=[], signal_handler_options=SignalHandlerOptions.NO)
    listener, reporter = rclpy.create_node("demo", namespace=nodes[0].namespace), ConsoleReporter()
    listener.create_subscription(ActivityState, "activity", reporter.on_state, qos.ACTIVITY)
    listener.create_subscription(FallAlert, "fall_alert", reporter.on_alert, qos.ALERTS)
    with _start_nodes(nodes) as processes:

        def is_playing() -> bool:
            for name, process in processes.items():
                if process.poll():
                    raise ActrecError(f"the {name} node exited with status {process.returncode}")
            return processes["player"].returncode is None

        spin_while(listener, is_playing)
        ended_at = time.monotonic()

        def is_awaiting_alert() -> bool:
            is_pending = bool(reporter.pending_incident_ids)
            timeout_s = _CONFIRMATION_TIMEOUT_S if is_pending else _FINAL_ALERT_TIMEOUT_S
            return not is_playing() and time.monotonic() - ended_at < timeout_s

        spin_while(listener, is_awaiting_alert)
    if not reporter.has_alerted:
        print("The recording has ended without a fall.")
    listener.destroy_node()
    rclpy.shutdown()


@contextlib.contextmanager
def _start_nodes(nodes: Sequence[NodeSpec]) -> Iterator[dict[str, subprocess.Popen[bytes]]]:
    processes = {}
    try:
        for node in nodes:
            command = [*node.build_command(), "--log-level", "error"]
            processes[node.name] = subprocess.Popen(command, env={**os.environ, **node.environment})
        yield processes
    finally:
        for process in processes.values():
            process.terminate()
        for process in processes.values():
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(_SHUTDOWN_TIMEOUT_S)
            process.kill()


if __name__ == "__main__":
    sys.exit(main())
