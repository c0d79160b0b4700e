"""Exports resolved incidents with camera clips as recordings and a table for `actrec score`."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import closing
from fractions import Fraction
from pathlib import Path

import av
import cv2

from actrec_ros.alerts.incidents.incident import Incident, IncidentType, Outcome
from actrec_ros.alerts.listing import write_csv
from actrec_ros.alerts.review.clips import Clip, ClipStore
from actrec_ros.alerts.review.frames import decode_frame
from actrec_ros.errors import ActrecError
from actrec_ros.recordings.video_writer import VideoWriter
from actrec_ros.scoring.labels import FALL, NO_FALL, ON_FLOOR

TABLE_NAME = "labels.csv"
_COLUMNS = ("file", "kind", "fall_start_s", "room", "note")
_FALL_DURATION_S = 1.0  # Assumed: only the landing time is known.
_NOMINAL_FPS = 15  # Each frame keeps its own time.


def export_incidents(
    incidents: Iterable[Incident], clips: ClipStore, output_directory: Path
) -> int:
    """Return the number of recordings written. A drill counts as a fall."""
    table_path = output_directory / TABLE_NAME
    if table_path.exists():
        raise ActrecError(f"{table_path} exists, and may have been edited; give a new directory")
    rows = []
    for incident in incidents:
        clip = clips.read_clip(incident.id) if incident.is_person_down else None
        if not (clip and clip.frames and clip.kind != "silhouette"):
            continue
        output_directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        name = f"{incident.id}.{'mkv' if clip.kind == 'depth' else 'mp4'}"
        (_write_depth_video if clip.kind == "depth" else _write_color_video)(
            clip, output_directory / name
        )
        kind = FALL if incident.kind is IncidentType.FALL else ON_FLOOR
        kind = NO_FALL if incident.outcome is Outcome.FALSE_ALARM else kind
        start = f"{max(-clip.frames[0][0] - _FALL_DURATION_S, 0):.2f}" if kind == FALL else ""
        rows.append(
            dict(zip(_COLUMNS, (name, kind, start, incident.room, incident.note), strict=True))
        )
    if not rows:
        raise ActrecError(
            "no incident has both an outcome and a camera clip; "
            "set alerts.clip to camera, and record outcomes with `actrec alerts resolve`"
        )
    with table_path.open("w", newline="", encoding="utf-8-sig") as file:
        write_csv(file, _COLUMNS, rows)
    return len(rows)


def _write_color_video(clip: Clip, path: Path) -> None:
    with closing(VideoWriter(path, _NOMINAL_FPS)) as writer:
        for time_s, data in clip.frames:
            writer.write(decode_frame(data, cv2.IMREAD_COLOR), time_s - clip.frames[0][0])


def _write_depth_video(clip: Clip, path: Path) -> None:
    with av.open(str(path.absolute()), "w") as container:
        stream = container.add_stream("ffv1", rate=_NOMINAL_FPS)
        codec = stream.codec_context
        codec.height, codec.width = decode_frame(clip.frames[0][1]).shape
        codec.pix_fmt, codec.time_base = "gray16le", Fraction(1, 1000)
        for time_s, data in clip.frames:
            frame = av.VideoFrame.from_ndarray(decode_frame(data), format="gray16le")
            frame.pts, frame.time_base = round((time_s - clip.frames[0][0]) * 1000), codec.time_base
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
