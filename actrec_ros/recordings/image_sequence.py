"""A directory of numbered images: 8-bit is color, 16-bit is depth in millimeters."""

from __future__ import annotations

import functools
import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path

from actrec_ros.data import Frame
from actrec_ros.errors import ImageError, RecordingError
from actrec_ros.recordings.base import DEFAULT_FPS, Recording, prefetch_map
from actrec_ros.recordings.decoding import decode_file

logger = logging.getLogger(__name__)

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".pgm", ".ppm", ".webp"}
_MAX_OUTLIER_RATIO = 0.1
_NUMBER = re.compile(r"(\d+)")
_TIMESTAMP = re.compile(r"\d+\.\d+")


def is_image(path: Path) -> bool:
    # macOS writes a hidden "._1.png" beside each file on a non-native file system.
    return path.suffix.lower() in SUFFIXES and not path.name.startswith(".")


class ImageSequence(Recording):
    def __init__(self, path: Path, fps: float | None) -> None:
        super().__init__(path)
        self._files = _list_numbered_images(path)
        self.frame_count = len(self._files)
        self.fps = fps or _assume_default_fps()
        self.sensor = self._read_first_frame().sensor

    def _read_frames(self) -> Iterator[Frame | ImageError]:
        return prefetch_map(self._decode_frame, range(len(self._files)))

    def _decode_frame(self, index: int) -> Frame | ImageError:
        file, stamp_ns = self._files[index], round(index * 1e9 / self.fps)
        try:
            return Frame(decode_file(file.read_bytes()), stamp_ns, arrival_ns=stamp_ns)
        except (ImageError, OSError) as error:
            return ImageError(f"{file.name}: {error}")


@functools.cache  # Warns once, however many sequences a dataset has.
def _assume_default_fps() -> float:
    logger.warning(
        "assuming %g frames a second for image sequences; set --fps to change it", DEFAULT_FPS
    )
    return DEFAULT_FPS


def _list_numbered_images(directory: Path) -> list[Path]:
    """List the one series of file names that differ only in their numbers, in numeric order."""
    series: dict[str, list[tuple[list[Decimal], Path]]] = defaultdict(list)
    for file in filter(is_image, directory.iterdir()):
        is_timestamp = _TIMESTAMP.fullmatch(file.stem)
        parts = ["", file.stem, ""] if is_timestamp else _NUMBER.split(file.stem.casefold())
        if len(parts) > 1:
            series["N".join(parts[::2])].append((list(map(Decimal, parts[1::2])), file))
    if not series:
        raise RecordingError(
            f"{directory}: it holds neither numbered images (such as 1.png, 2.png) nor a bag"
        )
    longest, *others = sorted(series.values(), key=len, reverse=True)
    outliers = [file for other in others for _, file in other]
    if len(outliers) > _MAX_OUTLIER_RATIO * len(longest):
        raise RecordingError(
            f"{directory}: it mixes series of images, such as {min(longest)[1].name} and "
            f"{min(others[0])[1].name}; give each series a directory of its own"
        )
    if outliers:
        logger.warning(
            "%s: skipped %d images whose names do not match the series, such as %s",
            directory, len(outliers), outliers[0].name,
        )  # fmt: skip
    return [file for _, file in sorted(longest)]
