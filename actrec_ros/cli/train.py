"""`actrec train`: train a model on labeled recordings."""

from __future__ import annotations

import argparse
import shlex

from actrec_ros.cli import training_options as options
from actrec_ros.cli.info import format_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("-o", "--output", required=True, metavar="FILE", help="the model to write")
    parser.add_argument(
        "--extend-builtin",
        dest="extends_builtin",
        action="store_true",
        help="report the built-in activities wherever none of your labels matches",
    )
    options.add_training_options(parser, "method")


def main(args: argparse.Namespace) -> int:
    from actrec_ros.classification.model_file import save_model
    from actrec_ros.training.fitting import train_model

    output = options.validate_output_path("--output", args.output, args)
    settings = options.load_input_settings(args)
    dataset = options.open_input_dataset(args)
    model = train_model(
        dataset, options.build_training_config(args), settings, options.create_worker_pool(args)
    )
    save_model(model, output)
    print(format_model(model))
    print(f"\nWrote {output}. To use it in a graph:")
    argument = shlex.quote(f"model:={output.resolve()}")
    print(f"  ros2 launch actrec_ros actrec.launch.py sensor:={model.sensor.value} {argument}")
    return 0
