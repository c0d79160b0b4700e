"""`actrec info`: what a model file holds."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from actrec_ros.classification.model import Model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help="a file from `actrec train`")
    parser.add_argument("--json", action="store_true", help="print one line of JSON")


def main(args: argparse.Namespace) -> int:
    from actrec_ros.classification.model_file import build_header, load_model

    model = load_model(args.model)
    print(
        json.dumps({"event": "model", **build_header(model)}) if args.json else format_model(model)
    )
    return 0


def format_model(model: Model) -> str:
    info = dict(model.info)
    clips, accuracy = info.pop("clips", None), info.pop("held_out_accuracy", None)
    held_out_by = info.pop("held_out_by", None)
    if model.extends_builtin:
        fallback = "the built-in activity"
    else:
        fallback = "the top label" if model.calibration.threshold is None else "unknown"
    fields = {
        "sensor": model.sensor.value + (", whole frames" if model.whole_frame else ""),
        "features": f"{model.features.name}, {model.rate_hz:g} steps a second",
        "classifier": model.classifier.name,
        "with no match": fallback,
        "held-out accuracy": accuracy is not None and f"{accuracy:.1%} of clips, by {held_out_by}",
        **info,
    }
    lines = [
        f"{name.replace('_', ' ').capitalize() + ':':<23} {'yes' if value is True else value}"
        for name, value in fields.items()
        if value
    ]
    counts = clips if isinstance(clips, dict) else {}
    lines.append("Labels, with their clips:" if counts else "Labels:")
    lines += [f"  {label:<21} {counts.get(label, '')}".rstrip() for label in model.labels]
    return "\n".join(lines)
