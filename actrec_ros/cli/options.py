"""Options shared by several commands, and the inputs that they specify."""

from __future__ import annotations

import argparse
import contextlib
import logging
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from actrec_ros.errors import ActrecError

if TYPE_CHECKING:
    from tqdm import tqdm

    from actrec_ros.classification.model import Model
    from actrec_ros.data import Sensor
    from actrec_ros.recordings import Recording
    from actrec_ros.settings import Settings

logger = logging.getLogger(__name__)
_FPS_RELATIVE_TOLERANCE = 0.05


def add_recording_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recording",
        metavar="RECORDING",
        help="a video file, a directory of numbered images, a bag, or a live camera: "
        "an RTSP or HTTP MJPEG URL, a device, or its number",
    )
    add_reader_arguments(parser)


def add_reader_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--fps", type=float, metavar="N", help="the rate of untimed frames (30)")
    parser.add_argument("--topic", metavar="NAME", help="the image topic, if a bag has several")


def add_parameter_arguments(parser: argparse._ActionsContainer) -> None:
    parser.add_argument("--params", metavar="FILE", help="the same YAML file as the nodes take")
    parser.add_argument(
        "--namespace", metavar="NAME", help="the namespace to read, if that file has several"
    )


def load_model_and_sensor(
    settings: Settings, model_path: str, parameter_path: str | None
) -> tuple[Model | None, Sensor | None, str]:
    """Return the custom model, the required sensor, and the origin of that requirement."""
    from actrec_ros.classification.model_file import load_model
    from actrec_ros.data import Sensor

    if model_path:
        model = load_model(model_path)
        return model, model.sensor, f"the model {model_path}"
    sensor = next((sensor for sensor in Sensor if sensor == settings.camera.sensor), None)
    return None, sensor, f"camera.sensor in {parameter_path}"


def warn_about_frame_rate(recording: Recording, settings: Settings, fps: float | None) -> None:
    if fps and abs(fps - recording.fps) > _FPS_RELATIVE_TOLERANCE * fps:
        logger.warning("--fps is ignored: %s has its own timestamps", recording.name)
    if settings.camera.is_rate_too_low(recording.fps):
        logger.warning(
            "%s has %.1f frames a second; below %g, falls may be missed",
            recording.name, recording.fps, settings.camera.least_rate_hz,
        )  # fmt: skip


def open_input_recording(
    args: argparse.Namespace, sensor: Sensor | None, required_by: str
) -> Recording:
    from actrec_ros.recordings import WrongSensorError, open_recording

    try:
        return open_recording(args.recording, fps=args.fps, topic=args.topic, sensor=sensor)
    except WrongSensorError as error:
        raise ActrecError(f"{error} by {required_by}") from error


@contextlib.contextmanager
def show_progress(recording: Recording) -> Iterator[tqdm]:
    """Wrap the frames in a progress bar, drawn on a terminal only and below log messages.

    A live camera yields None for each second without a frame.
    """
    from tqdm import tqdm
    from tqdm.contrib.logging import logging_redirect_tqdm

    bar = tqdm(
        recording.poll_frames(),
        total=recording.frame_count,
        unit=" frames",
        leave=False,
        disable=None,
    )
    with bar, logging_redirect_tqdm():
        yield bar


def check_output_path(option: str, output: Path, *inputs: str | Path | None) -> None:
    for path in filter(None, inputs):
        if output.exists() and Path(path).exists() and output.samefile(path):
            raise ActrecError(f"{option} {output} would overwrite an input; choose another name")
