"""Test harness: real nodes in subprocesses, and a probe node, in a private ROS domain."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar
from unittest import mock

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile
from rclpy.signals import SignalHandlerOptions

from actrec_ros.nodes.launching.isolation import reserve_private_domain
from actrec_ros.nodes.launching.launch_plan import NodeSpec, build_node_specs

T = TypeVar("T")
TIMEOUT_S = 90.0


class Process(subprocess.Popen):
    """A child in a process group of its own, whose output goes to a file."""

    def __init__(self, command: Sequence[str], log_path: Path, env: Mapping[str, str]) -> None:
        self.log_path = log_path
        with log_path.open("wb") as file:
            super().__init__(
                command,
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=file,
                env={**os.environ, **env},
                start_new_session=True,
            )

    @property
    def output(self) -> str:
        return self.log_path.read_text(errors="replace")

    def stop(self, signal_number: int = signal.SIGINT) -> int:
        """Send a signal and return the exit status."""
        self.send_signal(signal_number)
        return self.wait(TIMEOUT_S)


class Graph:
    """The probe's callbacks run only inside `wait_until`, `spin_for` and `call_service`."""

    def __init__(self, output_directory: Path) -> None:
        self.output_directory = output_directory
        self.processes: list[Process] = []
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context, signal_handler_options=SignalHandlerOptions.NO)
        self.node = rclpy.create_node("probe", context=self.context, start_parameter_services=False)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)

    def start_process(
        self, command: Sequence[Any], env: Mapping[str, str] | None = None
    ) -> Process:
        log_path = self.output_directory / f"{len(self.processes)}-{Path(command[0]).name}.log"
        self.processes.append(Process([str(argument) for argument in command], log_path, env or {}))
        return self.processes[-1]

    def start_node(
        self,
        executable: str,
        parameters: Mapping[str, Any] | None = None,
        *,
        namespace: str = "/",
        remappings: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Process:
        """Start one executable under its default node name."""
        spec = NodeSpec(executable, executable, namespace, parameters or {}, remappings or {})
        return self.start_process(spec.build_command(), env)

    def launch_nodes(
        self,
        parameters: Mapping[str, Any] | None = None,
        env: Mapping[str, str] | None = None,
        **arguments: Any,
    ) -> dict[str, Process]:
        """Start the nodes that the launch file would, and return the processes by node name."""
        nodes = build_node_specs(
            {name: str(value) for name, value in arguments.items()}, parameters
        )
        return {node.name: self.start_spec(node, env) for node in nodes}

    def start_spec(self, node: NodeSpec, env: Mapping[str, str] | None = None) -> Process:
        return self.start_process(node.build_command(), {**node.environment, **(env or {})})

    def collect_messages(
        self, message_type: type, topic: str, qos: QoSProfile | int = 10_000
    ) -> list[Any]:
        """Return a list to which each received message is appended."""
        messages: list[Any] = []
        self.node.create_subscription(
            message_type, topic, lambda message: messages.append(message), qos
        )
        return messages

    def create_publisher(
        self,
        message_type: type,
        topic: str,
        qos: QoSProfile | int = 1000,
        subscriber_count: int = 1,
    ) -> Any:
        """Create a publisher, and wait until it has `subscriber_count` subscribers."""
        publisher = self.node.create_publisher(message_type, topic, qos)
        self.wait_until(lambda: publisher.get_subscription_count() >= subscriber_count)
        return publisher

    def call_service(self, service_type: Any, service: str, **request: Any) -> Any:
        client = self.node.create_client(service_type, service)
        self.wait_until(client.service_is_ready)
        future = client.call_async(service_type.Request(**request))
        self.wait_until(future.done)
        self.node.destroy_client(client)
        return future.result()

    def wait_until(self, condition: Callable[[], T], timeout_s: float = TIMEOUT_S) -> T:
        """Return the condition's first true value, or fail with every process's output."""
        deadline = time.monotonic() + timeout_s
        while not (result := condition()):
            if time.monotonic() > deadline:
                logs = "".join(
                    f"\n--- {p.log_path.name}\n{p.output[-3000:]}" for p in self.processes
                )
                raise TimeoutError(f"condition not met after {timeout_s} s{logs}")
            self._executor.spin_once(timeout_sec=0.02)
        return result

    def spin_for(self, duration_s: float) -> None:
        deadline = time.monotonic() + duration_s
        while (remaining_s := deadline - time.monotonic()) > 0:
            self._executor.spin_once(timeout_sec=remaining_s)

    def close(self) -> None:
        # A clean shutdown releases the shared memory that DDS holds.
        for process in self.processes:
            process.send_signal(signal.SIGINT)
        for process in self.processes:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        self._executor.shutdown()
        self.node.destroy_node()
        self.context.shutdown()


@contextlib.contextmanager
def open_private_graph(output_directory: Path) -> Iterator[Graph]:
    """Yield a graph without recipients, with `output_directory` for logs and as ROS_HOME."""
    with (
        reserve_private_domain() as domain,
        mock.patch.dict(os.environ, domain, ROS_HOME=str(output_directory)),
    ):
        for name in ("ACTREC_NOTIFY", "ACTREC_PING_URL", "ACTREC_MQTT_URL"):
            os.environ.pop(name, None)
        with contextlib.closing(Graph(output_directory)) as graph:
            yield graph
