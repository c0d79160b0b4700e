"""`actrec evaluate`: score a model, or cross-validate a method."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from actrec_ros.cli import training_options as options
from actrec_ros.errors import ActrecError, ModelError

if TYPE_CHECKING:
    from actrec_ros.training.results import Evaluation

_LABEL_KEYS = ("clips", "precision", "recall", "turned_down")  # The JSON keys of a LabelScore.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--model",
        metavar="FILE",
        help="the model to score; without it, cross-validate by person or by recording",
    )
    mode.add_argument(
        "--folds",
        type=options.create_integer_parser(2, 100),
        metavar="N",
        help="maximum number of folds (5)",
    )
    parser.add_argument("--report", metavar="FILE", help="also write a self-contained HTML page")
    parser.add_argument("--json", action="store_true", help="print one line of JSON")
    options.add_training_options(parser, "method, without --model")


def main(args: argparse.Namespace) -> int:
    report = args.report and options.validate_output_path("--report", args.report, args)
    evaluation = _score_model(args) if args.model else _cross_validate(args)
    print(json.dumps(_format_json(evaluation)) if args.json else _format_text(evaluation))
    if report:
        from actrec_ros.training.report import render_report

        page = render_report(evaluation, Path(args.dataset).resolve().name)
        report.write_text(page, encoding="utf-8", errors="replace")
    return 0


def _score_model(args: argparse.Namespace) -> Evaluation:
    from actrec_ros.classification.model_file import load_model
    from actrec_ros.classification.registry import FEATURES
    from actrec_ros.training.evaluation import evaluate_model
    from actrec_ros.training.examples import ExampleExtractor

    for name in filter(vars(args).get, options.CONFIG_OPTIONS):
        raise ActrecError(f"--{name.replace('_', '-')} conflicts with --model, which fixes it")
    model = load_model(args.model)
    if not FEATURES[model.features.name].trainable:
        raise ModelError(f"{args.model}: a built-in model is evaluated with `actrec run`")
    dataset, pool = options.open_input_dataset(args), options.create_worker_pool(args)
    if dataset.sensor is not model.sensor:
        raise ModelError(
            f"{args.model}: the model is for a {model.sensor.value} camera, "
            f"but {args.dataset} holds {dataset.sensor.value} recordings"
        )
    extractor = ExampleExtractor(
        model.features,
        model.rate_hz,
        options.load_input_settings(args),
        whole_frame=model.whole_frame,
        thumbnails=bool(args.report),
    )
    return evaluate_model(model, extractor.extract_dataset(dataset, pool), pool)


def _cross_validate(args: argparse.Namespace) -> Evaluation:
    from actrec_ros.training.evaluation import cross_validate
    from actrec_ros.training.fitting import read_examples

    dataset, pool = options.open_input_dataset(args), options.create_worker_pool(args)
    config, examples = read_examples(
        dataset,
        options.build_training_config(args),
        options.load_input_settings(args),
        pool,
        bool(args.report),
    )
    return cross_validate(examples, config, dataset.sensor, args.folds or 5, pool)


def _format_json(evaluation: Evaluation) -> dict[str, Any]:
    return {
        "event": "evaluation",
        "clips": len(evaluation.results),
        **{metric.key: metric.value for metric in evaluation.metrics},
        "held_out_by": evaluation.held_out_by,
        "folds": evaluation.folds,
        "labels": {
            label: dict(zip(_LABEL_KEYS, score, strict=True))
            for label, score in evaluation.label_scores.items()
        },
        "mistakes": [
            {
                "clip": str(result.clip),
                "expected": result.expected,
                "answer": result.predicted_label,
            }
            for result in evaluation.results
            if not result.is_correct
        ],
    }


def _format_text(evaluation: Evaluation) -> str:
    scores = evaluation.label_scores
    width = max(len("Label"), *map(len, scores))
    lines = [f"{'Label':<{width}}  Clips  Precision  Recall  Rejected"]
    for label, (count, precision, recall, rejected) in scores.items():
        shown = "-" if precision is None else f"{precision:.0%}"
        lines.append(f"{label:<{width}}  {count:5}  {shown:>9}  {recall:6.0%}  {rejected:8}")
    lines += ["", evaluation.method]
    lines += [f"{m.title + ':':<17}{m.value:6.1%} {m.description}" for m in evaluation.metrics]
    return "\n".join(lines)
