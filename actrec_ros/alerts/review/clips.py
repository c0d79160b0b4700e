"""Opt-in clips: one ZIP file of encoded frames per incident, named by their time."""

from __future__ import annotations

import logging
import shutil
import time
import zipfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from actrec_ros.settings.alerts import AlertSettings

FORMAT_VERSION = 1
MIN_FREE_BYTES = 200 * 10**6  # Reserved for the journal.
logger = logging.getLogger(__name__)


class Clip(NamedTuple):
    """`kind` is `silhouette`, `color` or `depth`. Frames are JPEG or PNG, and 16-bit for depth."""

    kind: str
    frames: Sequence[tuple[float, bytes]]


class ClipStore:
    """No method raises on a disk error: `problem` describes it."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.problem = ""

    def has_clip(self, incident_id: str) -> bool:
        with suppress(OSError):
            return incident_id.isalnum() and self._get_path(incident_id).is_file()
        return False

    def read_clip(self, incident_id: str) -> Clip | None:
        if not self.has_clip(incident_id):
            return None
        try:
            with zipfile.ZipFile(self._get_path(incident_id)) as archive:
                version, kind = archive.comment.decode().split()
                if int(version) > FORMAT_VERSION:
                    raise ValueError(f"version {version} needs a later release")
                frames = [(float(Path(n).stem), archive.read(n)) for n in archive.namelist()]
        except (OSError, ValueError, zipfile.BadZipFile) as error:
            logger.warning("The clip of incident %s cannot be read: %s", incident_id, error)
            return None
        return Clip(kind, frames)

    def write_clip(self, incident_id: str, clip: Clip, settings: AlertSettings) -> None:
        partial_path = self.directory / f"{incident_id}.partial"
        suffix = "jpg" if clip.kind == "color" else "png"
        try:
            self.directory.mkdir(mode=0o700, parents=True, exist_ok=True)
            if shutil.disk_usage(self.directory).free < MIN_FREE_BYTES:
                raise OSError(f"less than {MIN_FREE_BYTES // 10**6} MB of the disk is free")
            with zipfile.ZipFile(partial_path, "w") as archive:
                archive.comment = f"{FORMAT_VERSION} {clip.kind}".encode()
                for time_s, data in dict(clip.frames).items():
                    archive.writestr(f"{time_s:+.3f}.{suffix}", data)
            partial_path.replace(self._get_path(incident_id))
            self.problem = ""
        except OSError as error:
            self.problem = f"the clip of incident {incident_id} was not stored: {error}"
            logger.error("%s", self.problem)
            with suppress(OSError):
                partial_path.unlink()
        self.delete_expired_clips(settings)

    def delete_expired_clips(self, settings: AlertSettings) -> None:
        with suppress(OSError):
            paths = [*self.directory.glob("*.zip"), *self.directory.glob("*.partial")]
            files = [(path.stat(), path) for path in paths]
            total_bytes = 0
            for stat, path in sorted(files, key=lambda file: -file[0].st_mtime_ns):
                total_bytes += stat.st_size
                is_old = time.time() - stat.st_mtime > settings.clip_max_age_days * 86400
                if is_old or total_bytes > settings.clip_max_total_mb * 1e6:
                    path.unlink()

    def _get_path(self, incident_id: str) -> Path:
        return self.directory / f"{incident_id}.zip"
