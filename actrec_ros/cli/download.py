"""`actrec download`: fetch and prepare the person detector's weights."""

from __future__ import annotations

import argparse

from actrec_ros.segmentation.detector.weights import (
    SOURCE_NAME,
    get_weights_directory,
    prepare_weights,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--directory",
        default="",
        help="where to keep the weights, as in the parameter detector.weights_directory; a "
        f"{SOURCE_NAME} in it replaces the download (default: the user's cache)",
    )


def main(args: argparse.Namespace) -> int:
    print(f"The person detector is ready: {prepare_weights(get_weights_directory(args.directory))}")
    return 0
