"""Runs one of our nodes on rclpy's own executor, for comparison.

python -m benchmarks.speed.stock_node EXECUTABLE [--ros-args ...]
"""

import sys
from collections.abc import Callable
from importlib import import_module
from unittest import mock

from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node

from actrec_ros.nodes.runtime import process

WAIT_TIMEOUT_S = 0.25


def spin_while(node: Node, condition: Callable[[], bool]) -> None:
    executor = SingleThreadedExecutor(context=node.context)
    executor.add_node(node)
    while condition():
        executor.spin_once(timeout_sec=WAIT_TIMEOUT_S)
    executor.shutdown()


if __name__ == "__main__":
    with mock.patch.object(process, "spin_while", spin_while):
        sys.exit(import_module(f"actrec_ros.nodes.executables.{sys.argv[1]}").main())
