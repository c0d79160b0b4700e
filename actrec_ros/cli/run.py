"""`actrec run`: processes a recording or a live camera with the same stages as the nodes."""

from __future__ import annotations

import argparse
import contextlib
import sys
from pathlib import Path

from actrec_ros.cli import options
from actrec_ros.errors import ActrecError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_recording_arguments(parser)
    parser.add_argument("--model", metavar="FILE", help="a model from `actrec train`")
    options.add_parameter_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print every state, as JSON Lines")
    parser.add_argument("--overlay", type=Path, metavar="FILE.mp4", help="write an annotated video")
    parser.add_argument(
        "--output-bag", type=Path, metavar="DIR", help="write `activity` and `fall_alert` to a bag"
    )


def main(args: argparse.Namespace) -> int:
    from actrec_ros.alerts.incidents.tracker import IncidentTracker
    from actrec_ros.cli.run_outputs import open_bag_output, open_video_output
    from actrec_ros.cli.run_reports import JsonReport, TextReport
    from actrec_ros.pipeline import Pipeline
    from actrec_ros.settings.files import load_settings

    _check_outputs(args)
    settings = load_settings(args.params, namespace=args.namespace)
    model_path = args.model or settings.model
    model, sensor, required_by = options.load_model_and_sensor(settings, model_path, args.params)
    recording = options.open_input_recording(args, sensor, required_by)
    options.warn_about_frame_rate(recording, settings, args.fps)
    pipeline, tracker = Pipeline(settings, model), IncidentTracker(settings.alerts)
    room = settings.room or (args.namespace or "").strip("/")
    source = recording.topic or recording.name
    with contextlib.ExitStack() as stack:
        outputs = []
        if args.overlay:
            outputs.append(open_video_output(args.overlay, settings, recording, pipeline, stack))
        if args.output_bag:
            outputs.append(open_bag_output(args, room, source, recording, stack))
        bar = stack.enter_context(options.show_progress(recording))
        write = bar.write if sys.stdout.isatty() else lambda text: print(text, flush=True)
        report = (JsonReport if args.json else TextReport)(write)
        for frame in bar:
            if frame is None:
                report.write_outage()
                continue
            result = pipeline.process(frame)
            events = [
                event
                for state in result.states
                for event in tracker.update(state, state.moment.time, room, source)
            ]
            report.write_frame(result.states, events)
            for write_output in outputs:
                write_output(frame, result, events)
        events = tracker.finish()
        for write_output in outputs:
            write_output(frame, None, events)
        report.write_summary(events, recording.dropped_count)
    return 0


def _check_outputs(args: argparse.Namespace) -> None:
    if args.overlay:
        if args.overlay.suffix.lower() != ".mp4":
            raise ActrecError(f"--overlay {args.overlay}: the name must end in .mp4")
        options.check_output_path("--overlay", args.overlay, args.recording)
    if args.output_bag and args.output_bag.exists():
        raise ActrecError(f"--output-bag {args.output_bag} exists already; name a new directory")
