"""The files that `actrec run` writes. Each imports its library only when requested."""

from __future__ import annotations

import argparse
import contextlib
from collections.abc import Callable, Sequence
from pathlib import Path

from actrec_ros.alerts.incidents.incident import IncidentEvent
from actrec_ros.data import Frame
from actrec_ros.messages import Origin
from actrec_ros.pipeline import Pipeline, Result
from actrec_ros.recordings import Recording
from actrec_ros.settings import Settings

OutputWriter = Callable[[Frame, Result | None, Sequence[IncidentEvent]], None]
"""Writes one frame's result and events. The final call has the last frame and no result."""


def open_bag_output(
    args: argparse.Namespace,
    room: str,
    source: str,
    recording: Recording,
    stack: contextlib.ExitStack,
) -> OutputWriter:
    from actrec_ros.recordings.bag_writer import BagWriter

    origin = Origin(room, source, recording.frame_id)
    writer = BagWriter(args.output_bag, origin, args.namespace or "")
    stack.callback(writer.close)

    def write_output(frame: Frame, result: Result | None, events: Sequence[IncidentEvent]) -> None:
        # Reusing the input's arrival times lets both bags be played together.
        time_ns = frame.stamp_ns if recording.is_live else frame.arrival_ns or 0
        writer.write(time_ns, result.states if result else (), events)

    return write_output


def open_video_output(
    path: Path,
    settings: Settings,
    recording: Recording,
    pipeline: Pipeline,
    stack: contextlib.ExitStack,
) -> OutputWriter:
    from actrec_ros.overlay import Overlay
    from actrec_ros.recordings.video_writer import VideoWriter

    overlay, writer = Overlay(settings), VideoWriter(path, recording.fps)
    stack.callback(writer.close)
    alerts: dict[int, str] = {}

    def write_output(frame: Frame, result: Result | None, events: Sequence[IncidentEvent]) -> None:
        alerts.update((event.incident.track, event.status.value) for event in events)
        if result:
            image = overlay.draw(
                frame.image,
                result.scene,
                result.states,
                features=result.features,
                floor=pipeline.segmenter.floor_mask,
                alerts=alerts,
            )
            writer.write(image, result.scene.moment.time)

    return write_output
