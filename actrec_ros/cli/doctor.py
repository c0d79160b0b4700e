"""`actrec doctor`: check the installation or a camera, and give a remedy for each fault."""

from __future__ import annotations

import argparse
import os
import platform
import shutil
from collections.abc import Iterator
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from actrec_ros import __version__
from actrec_ros.cli import options
from actrec_ros.errors import SettingError

CheckResult = tuple[str, str]
"""Severity (`ok`, `note` or `fault`), and the observation with its remedy."""

_LIBRARIES = (
    # Module, purpose, severity if missing, and pip package.
    ("numpy", "everything", "fault", "numpy"),
    ("cv2", "everything", "fault", "opencv-python-headless"),
    ("yaml", "parameters", "fault", "pyyaml"),
    ("tqdm", "the command line", "fault", "tqdm"),
    ("scipy", "training", "note", "scipy"),
    ("av", "video files", "note", "av"),
    ("rosbags", "bags", "note", "rosbags"),
    ("apprise", "notifications", "note", "apprise"),
    ("paho.mqtt", "MQTT", "note", "paho-mqtt"),
)
_MIN_SHARED_MEMORY_BYTES = 40 * 2**20
_MIN_DURATION_S, _MAX_DURATION_S = 0.5, 600.0
_DEFAULT_DURATION_S, _DEFAULT_PLACEMENT_DURATION_S = 3.0, 60.0


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("topics", nargs="*", metavar="TOPIC", help="image topic (default: all)")
    parser.add_argument("--topic", action="append", default=[], help="the same, as in `actrec run`")
    parser.add_argument(
        "--seconds", type=float, help="how long to sample (default: 3, or 60 with --placement)"
    )
    placement = parser.add_argument_group("placement check")
    placement.add_argument(
        "--placement",
        metavar="SOURCE",
        help="check instead how a camera is placed, while someone walks about: "
        "a recording, a camera's URL or device, or an image topic",
    )
    placement.add_argument(
        "--output",
        type=Path,
        default="placement.png",
        metavar="FILE",
        help="the annotated image (placement.png)",
    )
    placement.add_argument("--fps", type=float, metavar="N", help="the rate of untimed frames (30)")
    options.add_parameter_arguments(placement)


def main(args: argparse.Namespace) -> int:
    default_s = _DEFAULT_PLACEMENT_DURATION_S if args.placement else _DEFAULT_DURATION_S
    duration_s = default_s if args.seconds is None else args.seconds
    if not _MIN_DURATION_S <= duration_s <= _MAX_DURATION_S:
        limits = f"from {_MIN_DURATION_S:g} to {_MAX_DURATION_S:g}"
        raise SettingError(f"--seconds is {duration_s:g}; it must be {limits}")
    if args.placement:
        from actrec_ros.cli.doctor_placement import run_placement_check

        results = run_placement_check(args, duration_s)
    elif any(Path(name).is_file() or "://" in name for name in args.topics):
        raise SettingError("TOPIC is a file or a URL; to check one, use --placement SOURCE")
    else:
        results = _run_checks([*args.topics, *args.topic], duration_s)
    fault_count = 0
    for level, text in results:
        fault_count += level == "fault"
        print(f"{level.upper() if level == 'fault' else level:6}{text}", flush=True)
    print(f"Faults found: {fault_count}." if fault_count else "No faults found.")
    return 1 if fault_count else 0


def _run_checks(topics: list[str], duration_s: float) -> Iterator[CheckResult]:
    yield "ok", f"actrec {__version__} on Python {platform.python_version()}"
    library_results = list(_check_libraries())
    yield from library_results
    if any(level == "fault" for level, _ in library_results):
        return
    yield _check_builtin_models()
    if find_spec("rclpy") is None:
        remedy = "for the nodes, source your ROS workspace or scripts/setup.bash"
        level = "fault" if topics else "note"
        yield level, f"no ROS 2 in this shell, so no camera is checked: {remedy}"
        return
    yield from _check_ros()
    from actrec_ros.nodes.camera.inspection import inspect_graph

    yield from inspect_graph(topics, duration_s)


def _check_libraries() -> Iterator[CheckResult]:
    for module, purpose, level, package in _LIBRARIES:
        try:
            version = getattr(import_module(module), "__version__", "")
        except ImportError as error:
            remedy = f"pip install {package}, or for a colcon build run scripts/install"
            yield level, f"{module}, needed for {purpose}: {error}; {remedy}"
        else:
            yield "ok", f"{module} {version}".strip()


def _check_builtin_models() -> CheckResult:
    import numpy as np

    from actrec_ros.data import Frame, Sensor
    from actrec_ros.models import load_builtin_model
    from actrec_ros.pipeline import Pipeline

    try:
        for sensor in Sensor:
            load_builtin_model(sensor)
        for shape, dtype in (((120, 160, 3), np.uint8), ((120, 160), np.uint16)):
            Pipeline().process(Frame(np.full(shape, 100, dtype), 0))
    except Exception as error:
        return "fault", f"the built-in models do not run ({error}): install actrec_ros again"
    return "ok", "the built-in colour and depth models run"


def _check_ros() -> Iterator[CheckResult]:
    domain = os.environ.get("ROS_DOMAIN_ID") or "0"
    yield "ok", f"ROS 2 {os.environ.get('ROS_DISTRO', '')}, domain {domain}"
    try:
        import_module("actrec_ros.msg").ActivityState.__import_type_support__()
    except ImportError:
        yield "fault", "actrec_ros.msg is not built: run colcon build, and source the workspace"
    try:
        import_module("cv_bridge").CvBridge().encoding_to_cvtype2("bgr8")
    except Exception as error:
        remedy = "install it with rosdep, and keep the NumPy and OpenCV installed with ROS"
        yield "fault", f"cv_bridge, needed for `overlay` and recording:=, fails ({error}): {remedy}"
    if find_spec("launch_ros") is None:
        yield "note", "this ROS has no `ros2 launch`: scripts/demo starts the same nodes"
    shared_memory = Path("/dev/shm")
    if (
        shared_memory.exists()
        and (free_bytes := shutil.disk_usage(shared_memory).free) < _MIN_SHARED_MEMORY_BYTES
    ):
        remedy = "in Docker, add --shm-size=512m"
        yield (
            "note",
            f"/dev/shm has {free_bytes >> 20} MB free, too little for large frames: {remedy}",
        )
