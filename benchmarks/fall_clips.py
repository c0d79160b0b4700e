"""The public color clips with and without falls, and perturbations of their frames."""

from __future__ import annotations

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import cv2

from actrec_ros.data import Array, Frame
from actrec_ros.recordings import open_recording
from actrec_ros.scoring.labels import FALL, Label, LabeledRecording

SIDE, EVERYDAY, CEILING, LONG = "side falls", "everyday", "ceiling falls", "long, no falls"
UR_FPS = 30
_VTEST_PATH = Path("/usr/share/doc/opencv-doc/examples/data/vtest.avi")


class FallClip(NamedTuple):
    name: str
    path: Path
    group: str
    start_s: float | None = None
    """The start of the fall; None for a clip without one."""
    lying_s: float | None = None

    @property
    def recording(self) -> LabeledRecording:
        labels = () if self.start_s is None else (Label(FALL, self.start_s),)
        return LabeledRecording(self.name, labels, room=self.group)

    def read_frames(self) -> Iterator[Frame]:
        return iter(open_recording(self.path))


def list_fall_clips(data_directory: Path) -> list[FallClip]:
    clips = [*list_ur_fall_clips(data_directory), *_list_gmdcsa_clips(data_directory / "gmdcsa24")]
    clips.append(FallClip("intel", data_directory / "intel/one-by-one-person-detection.mp4", LONG))
    if _VTEST_PATH.exists():  # From Debian's opencv-doc.
        clips.append(FallClip("vtest", _VTEST_PATH, LONG))
    return clips


def list_ur_fall_clips(data_directory: Path) -> Iterator[FallClip]:
    directory = data_directory / "urfall"
    with (directory / "labels/sequences.csv").open() as file:
        rows = {row["sequence"]: row for row in csv.DictReader(file)}
    for path in sorted(directory.glob("colour/*.mp4")):
        sequence, camera = path.stem.rsplit("-", 1)
        if sequence.startswith("adl"):
            yield FallClip(path.stem, path, EVERYDAY)
        else:
            start, lying = (
                (int(rows[sequence][f"first_{phase}_frame"]) - 1) / UR_FPS
                for phase in ("transition", "lying")
            )
            yield FallClip(path.stem, path, SIDE if camera == "cam0" else CEILING, start, lying)


def _list_gmdcsa_clips(directory: Path) -> Iterator[FallClip]:
    for path in sorted(directory.glob("*/*/*.mp4")):
        name = f"s{path.parts[-3][-1]}-{path.parent.name.lower()}-{path.stem}"
        if path.parent.name == "ADL":
            yield FallClip(name, path, EVERYDAY)
        else:
            annotations = path.parent.with_suffix(".csv").read_text()
            start = re.findall(
                rf"^{path.name}.*Fall\w* \(\w+\) ?\[ ?([\d.]+)", annotations, re.MULTILINE
            )
            yield FallClip(name, path, SIDE, float(start[0]))


def limit_frame_rate(frames: Iterable[Frame], fps: float) -> Iterator[Frame]:
    previous_slot = -1
    for frame in frames:
        if (slot := int(frame.stamp_ns / 1e9 * fps + 0.1)) > previous_slot:
            previous_slot = slot
            yield frame


def _map_images(
    transform: Callable[[Array], Array],
) -> Callable[[Iterable[Frame]], Iterable[Frame]]:
    return lambda frames: (replace(frame, image=transform(frame.image)) for frame in frames)


def _create_scaler(factor: float) -> Callable[[Array], Array]:
    return lambda image: cv2.resize(image, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)


PERTURBATIONS: dict[str, Callable[[Iterable[Frame]], Iterable[Frame]]] = {
    "as recorded": lambda frames: frames,
    "mirrored": _map_images(lambda image: cv2.flip(image, 1)),
    "0.6 times the size": _map_images(_create_scaler(0.6)),
    "half the light": _map_images(lambda image: image // 2),
    "15 fps": lambda frames: limit_frame_rate(frames, 15),
    "10 fps": lambda frames: limit_frame_rate(frames, 10),
    "5 fps": lambda frames: limit_frame_rate(frames, 5),
}
