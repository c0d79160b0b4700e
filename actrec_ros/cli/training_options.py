"""The options that `actrec train` and `actrec evaluate` share."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from actrec_ros.classification.registry import CLASSIFIERS, FEATURES, list_trainable
from actrec_ros.cli.options import add_parameter_arguments, check_output_path
from actrec_ros.errors import ActrecError

if TYPE_CHECKING:
    from actrec_ros.settings import Settings
    from actrec_ros.training.config import TrainingConfig
    from actrec_ros.training.dataset import Dataset
    from actrec_ros.workers import WorkerPool

CONFIG_OPTIONS = ("features", "classifier", "variant", "components", "whole_frame")


def add_training_options(parser: argparse.ArgumentParser, method_title: str) -> None:
    parser.add_argument(
        "dataset",
        metavar="DIR",
        help="clips in DIR/<label>/, or long recordings, each beside a CSV of start, end and label",
    )
    reading = parser.add_argument_group("reading")
    reading.add_argument("--fps", type=float, metavar="N", help="rate of image sequences (30)")
    reading.add_argument("--topic", metavar="NAME", help="the camera's topic in bags")
    add_parameter_arguments(reading)
    reading.add_argument(
        "--person",
        metavar="REGEX",
        help="finds the person in a clip's name; s01, p2 and subject_3 are found without it",
    )
    reading.add_argument(
        "--jobs", type=create_integer_parser(1, 256), metavar="N", help="processes (one a core)"
    )
    method = parser.add_argument_group(method_title)
    method.add_argument(
        "--features", choices=list_trainable(FEATURES), help="default: pca; stip for depth"
    )
    method.add_argument(
        "--classifier", choices=list_trainable(CLASSIFIERS), help="default: dtw; fisher for stip"
    )
    method.add_argument(
        "--variant", choices=("default", "published"), help="published: as in the papers"
    )
    method.add_argument(
        "--components",
        type=create_integer_parser(1, 1024),
        metavar="N",
        help="size of the PCA with dtw; number of Gaussians with gmm and fisher",
    )
    method.add_argument(
        "--whole-frame", action="store_true", help="describe the whole image, not a person in it"
    )


def create_integer_parser(minimum: int, maximum: int) -> Callable[[str], int]:
    def parse_integer(text: str) -> int:
        if not (text.isdecimal() and minimum <= int(text) <= maximum):
            raise argparse.ArgumentTypeError(f"{text!r} is not an integer in {minimum}..{maximum}")
        return int(text)

    return parse_integer


def validate_output_path(option: str, text: str, args: argparse.Namespace) -> Path:
    """Reject an unwritable path before training starts."""
    path = Path(text).expanduser()
    if path.is_dir():
        raise ActrecError(f"{option} {text}: this is a directory; give a file name")
    if not (path.parent.is_dir() and os.access(path.parent, os.W_OK)):
        raise ActrecError(f"{option} {text}: the directory {path.parent} is missing or read-only")
    check_output_path(option, path, args.dataset, args.params, vars(args).get("model"))
    return path


def open_input_dataset(args: argparse.Namespace) -> Dataset:
    from actrec_ros.training.dataset import open_dataset

    return open_dataset(args.dataset, fps=args.fps, topic=args.topic, person_pattern=args.person)


def load_input_settings(args: argparse.Namespace) -> Settings:
    from actrec_ros.settings.files import load_settings

    return load_settings(args.params, namespace=args.namespace)


def build_training_config(args: argparse.Namespace) -> TrainingConfig:
    from actrec_ros.training.config import TrainingConfig

    names = (*CONFIG_OPTIONS, "extends_builtin")
    return TrainingConfig(**{name: vars(args)[name] for name in names if vars(args).get(name)})


def create_worker_pool(args: argparse.Namespace) -> WorkerPool:
    from actrec_ros.workers import WorkerPool, get_core_count

    return WorkerPool(args.jobs or get_core_count(), show_progress=True)
