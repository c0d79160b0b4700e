"""`actrec locate`: when and where each action happens in an untrimmed recording."""

from __future__ import annotations

import argparse
import json
from typing import TYPE_CHECKING

from actrec_ros.cli import options
from actrec_ros.errors import ActrecError, ModelError

if TYPE_CHECKING:
    from actrec_ros.locating import Action


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_recording_arguments(parser)
    parser.add_argument(
        "--model", metavar="FILE", required=True, help="a gmm or fisher model from `actrec train`"
    )
    options.add_parameter_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print each action as a line of JSON")


def main(args: argparse.Namespace) -> int:
    from actrec_ros.classification.model_file import load_model
    from actrec_ros.locating import locate_actions
    from actrec_ros.settings.files import load_settings

    settings = load_settings(args.params, namespace=args.namespace)
    model = load_model(args.model)
    if model.classifier.name not in ("gmm", "fisher"):
        raise ModelError(
            f"{args.model}: its classifier is {model.classifier.name}, which cannot locate; "
            "train with --classifier fisher or gmm"
        )
    recording = options.open_input_recording(args, model.sensor, f"the model {args.model}")
    if recording.is_live:
        raise ActrecError(
            f"{args.recording}: expected a finite recording, not a webcam; use `actrec run`"
        )
    with options.show_progress(recording) as frames:
        actions = locate_actions(frames, model, settings)
    if not args.json:
        print(
            "  Start      End  Track  Confidence  Box (x, y, w, h)      Activity"
            if actions
            else "Found no action."
        )
    for action in actions:
        print(_format_json(action) if args.json else _format_text(action))
    return 0


def _format_json(action: Action) -> str:
    times = {"start": round(action.start, 3), "end": round(action.end, 3)}
    label = {"activity": action.activity, "confidence": round(action.confidence, 3)}
    details = {"track": action.track, **label, "box": action.box}
    return json.dumps({"event": "action", **times, **details})


def _format_text(action: Action) -> str:
    box = ", ".join(map(str, action.box))
    return (
        f"{action.start:7.2f}  {action.end:7.2f}  {action.track:5}  "
        f"{action.confidence:10.0%}  {box:20}  {action.activity}"
    )
