"""Runs a node as a process: startup, logging and shutdown."""

from __future__ import annotations

import logging
import os
import signal
import tempfile
from collections.abc import Callable
from pathlib import Path

import rclpy
from rclpy.lifecycle import TransitionCallbackReturn
from rclpy.logging import get_logger
from rclpy.signals import SignalHandlerOptions

from actrec_ros.errors import ActrecError, explain_missing_module
from actrec_ros.nodes.runtime.base import ActrecNode
from actrec_ros.nodes.runtime.executor import spin_while


class _RosLogHandler(logging.Handler):
    """Forwards `logging` records to the node's logger."""

    def __init__(self, node: ActrecNode) -> None:
        super().__init__()
        self._logger = node.get_logger()

    def emit(self, record: logging.LogRecord) -> None:
        # rclpy binds one severity to each call site.
        if record.levelno >= logging.ERROR:
            self._logger.error(self.format(record))
        elif record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def _ensure_writable_log_directory() -> None:
    """rclpy.init fails if it cannot create its log file, as on a read-only ROS_HOME."""
    ros_home = Path(os.environ.get("ROS_HOME") or "~/.ros")
    try:
        log_directory = Path(os.environ.get("ROS_LOG_DIR") or ros_home / "log").expanduser()
        log_directory.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=log_directory).close()
    except OSError as error:
        os.environ["ROS_LOG_DIR"] = tempfile.mkdtemp(prefix="actrec_log_")
        logging.getLogger(__name__).warning(
            "%s; logging to %s instead", error, os.environ["ROS_LOG_DIR"]
        )


def run_node(create_node: Callable[[], ActrecNode]) -> int:
    """Run a node until SIGINT, SIGTERM or `is_finished`, and return the exit status."""
    received_signals: list[int] = []
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(
            signal_number, lambda signal_number, _: received_signals.append(signal_number)
        )
    _ensure_writable_log_directory()
    rclpy.init(signal_handler_options=SignalHandlerOptions.NO)
    node = None
    try:
        node = create_node()
        logger = logging.getLogger("actrec_ros")
        logger.addHandler(_RosLogHandler(node))
        logger.setLevel(logging.INFO)
        if node.get_parameter("autostart").value:
            for transition in (node.trigger_configure, node.trigger_activate):
                if transition() != TransitionCallbackReturn.SUCCESS:
                    return 1
        spin_while(node, lambda: not (received_signals or node.is_finished))
    except (ActrecError, ModuleNotFoundError) as error:
        message = str(error) if isinstance(error, ActrecError) else explain_missing_module(error)
        (node.get_logger() if node else get_logger("actrec_ros")).fatal(message)
        return 1
    finally:
        if node:
            node.stop_if_active()
            node.destroy_node()
        rclpy.shutdown()
    return 0
