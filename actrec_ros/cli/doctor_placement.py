"""`actrec doctor --placement`: surveys a recording, a live camera or an image topic."""

from __future__ import annotations

import argparse
import sys
import time
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path

import cv2

from actrec_ros.cli import options
from actrec_ros.errors import ActrecError
from actrec_ros.placement.annotation import draw_placement
from actrec_ros.placement.checks import check_placement
from actrec_ros.placement.survey import Survey
from actrec_ros.recordings import open_recording
from actrec_ros.settings.files import load_settings

_IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg")


def run_placement_check(args: argparse.Namespace, duration_s: float) -> Iterator[tuple[str, str]]:
    """Yield each finding's severity and text, and write the annotated image."""
    output: Path = args.output
    if output.suffix.lower() not in _IMAGE_SUFFIXES or not output.parent.is_dir():
        raise ActrecError(f"--output is {output}; expected a .png or .jpg in an existing directory")
    options.check_output_path("--output", output, args.placement, args.params)
    survey = Survey(load_settings(args.params, namespace=args.namespace))
    if _is_topic(args.placement):
        from actrec_ros.nodes.camera.inspection import read_topic_frames

        _print_instruction(duration_s)
        read_topic_frames(args.placement, duration_s, survey.add_frame)
    else:
        _survey_recording(survey, args, duration_s)
    if not survey.frame_count:
        raise ActrecError(f"no frame arrived within {duration_s:g} s")
    findings = check_placement(survey)
    for finding in findings:
        yield finding.level, f"{finding.topic}: {finding.text}"
    output.write_bytes(cv2.imencode(output.suffix, draw_placement(survey, findings))[1].tobytes())
    yield "ok", f"annotated image: {output}"


def _is_topic(source: str) -> bool:
    """A missing file in an existing directory, or with an extension, is not a topic."""
    path = Path(source)
    has_topic_form = source.startswith("/") and not (path.suffix or path.exists())
    is_in_directory = len(path.parts) > 2 and path.parent.is_dir()
    return has_topic_form and not is_in_directory and find_spec("rclpy") is not None


def _survey_recording(survey: Survey, args: argparse.Namespace, duration_s: float) -> None:
    topic = args.topic[0] if args.topic else None
    recording = open_recording(args.placement, fps=args.fps, topic=topic)
    if recording.is_live:
        _print_instruction(duration_s)
    deadline = time.monotonic() + duration_s
    with options.show_progress(recording) as frames:
        for frame in frames:
            if frame:
                survey.add_frame(frame)
            if time.monotonic() > deadline if recording.is_live else survey.duration_s > duration_s:
                break


def _print_instruction(duration_s: float) -> None:
    print(f"Walk about the whole room for {duration_s:g} s.", file=sys.stderr, flush=True)
