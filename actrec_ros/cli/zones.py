"""`actrec zones`: write a page on which to draw zones over a snapshot."""

from __future__ import annotations

import argparse
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from actrec_ros.cli import options
from actrec_ros.errors import ActrecError, ImageError, RecordingError
from actrec_ros.settings.urls import is_url, redact_url

if TYPE_CHECKING:
    from actrec_ros.data import Array


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_recording_arguments(parser)
    parser.add_argument(
        "--at", type=float, default=1.0, metavar="SECONDS", help="when to take the snapshot (1)"
    )
    options.add_parameter_arguments(parser)
    parser.add_argument(
        "--output", type=Path, default="zones.html", metavar="FILE", help="the page (zones.html)"
    )
    parser.epilog = "RECORDING may also be one image. Zones in --params are shown for editing."


def main(args: argparse.Namespace) -> int:
    from actrec_ros.overlay.zone_editor import get_pattern_namespace, render_editor_page
    from actrec_ros.segmentation.rotation import rotate_image
    from actrec_ros.settings.files import load_settings, read_node_sections

    options.check_output_path("--output", args.output, args.recording, args.params)
    if args.output.suffix.lower() not in (".html", ".htm"):
        raise ActrecError(
            f"--output {args.output} must end in .html: it is the page, "
            "from which you then save the parameter file"
        )
    settings = load_settings(args.params, namespace=args.namespace)
    sections = read_node_sections(args.params) if args.params else {}
    namespaces = sorted(set(map(get_pattern_namespace, sections)) - {""})
    page = render_editor_page(
        rotate_image(_read_snapshot(args), settings.segmentation.rotation_deg),
        Path(redact_url(args.recording)).name,
        settings.zones,
        sections,
        _select_namespace(args, namespaces),
    )
    args.output.write_text(page, encoding="utf-8")
    print(f"Open this page in a browser and click the corners:\n{args.output.absolute().as_uri()}")
    return 0


def _select_namespace(args: argparse.Namespace, namespaces: list[str]) -> str:
    """`namespaces` are those named in `args.params`: one at most, without `args.namespace`."""
    if args.namespace is None:
        return namespaces[0] if namespaces else ""
    namespace = args.namespace.strip("/")
    if namespaces and not any(fnmatchcase(namespace, pattern) for pattern in ["", *namespaces]):
        raise ActrecError(
            f"--namespace {args.namespace} is not in {args.params}, which has "
            f"{', '.join(namespaces)}; for a new room, add its section first"
        )
    return namespace


def _read_snapshot(args: argparse.Namespace) -> Array:
    """Read the frame at `args.at` seconds, or the last frame."""
    from actrec_ros.recordings import open_recording
    from actrec_ros.recordings.decoding import decode_file
    from actrec_ros.recordings.image_sequence import is_image

    path = Path(args.recording)
    if is_image(path) and not is_url(args.recording):
        try:
            return decode_file(path.read_bytes())
        except ImageError as error:
            raise RecordingError(f"{path}: {error}") from error
    start_ns = None
    for frame in open_recording(args.recording, fps=args.fps, topic=args.topic):
        time_ns = frame.arrival_ns or 0
        start_ns = time_ns if start_ns is None else start_ns
        if time_ns - start_ns >= args.at * 1e9:
            break
    return frame.image
