"""The model file: a zip archive of `model.json` and NumPy arrays. Loading it runs no code.

The arrays are `features/<name>.npy` and `classifier/<name>.npy`. A change that an older release
would misread increments VERSION, and every older version stays readable.
"""

from __future__ import annotations

import io
import json
import math
import os
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np

from actrec_ros.classification.model import Calibration, Model
from actrec_ros.classification.registry import CLASSIFIERS, FEATURES, RegistryEntry
from actrec_ros.data import Sensor
from actrec_ros.errors import ModelError

FORMAT = "actrec-model"
VERSION = 1
MAX_BYTES = 512 * 2**20  # Uncompressed. A model of 30 labels takes a few megabytes.

_HEADER_NAME = "model.json"
_ZIP_MAGIC = b"PK\x03\x04"
_MAX_RATE_HZ = 1000
_CALIBRATION_FIELDS = {  # Stored key: attribute of Calibration.
    "sharpness": "inverse_temperature",
    "threshold": "threshold",
    "spread": "scale",
    "offsets": "offsets",
}
_CORRUPTION_ERRORS = (
    zipfile.BadZipFile, zlib.error, EOFError, LookupError, ValueError, TypeError, AttributeError,
    ArithmeticError, RuntimeError, MemoryError, OSError,
)  # fmt: skip


def build_header(model: Model) -> dict[str, Any]:
    """Return the content of `model.json`: everything except the arrays."""
    return {
        "format": FORMAT,
        "version": VERSION,
        "sensor": Sensor(model.sensor).value,
        "rate_hz": model.rate_hz,
        "labels": list(model.labels),
        "features": model.features.name,
        "classifier": model.classifier.name,
        "calibration": _serialize_calibration(model.calibration),
        "clip_calibration": _serialize_calibration(model.clip_calibration),
        "extends_builtin": model.extends_builtin,
        "whole_frame": model.whole_frame,
        "info": model.info,
    }


def save_model(model: Model, path: str | os.PathLike[str]) -> None:
    """Replace `path` atomically, so that a crash leaves the old file."""
    members = {_HEADER_NAME: json.dumps(build_header(model), indent=1).encode()}
    for part in ("features", "classifier"):
        for name, array in getattr(model, part).to_arrays().items():
            buffer = io.BytesIO()
            np.save(buffer, array, allow_pickle=False)
            members[f"{part}/{name}.npy"] = buffer.getvalue()
    _check_size(path, sum(map(len, members.values())))
    try:
        with _open_atomically(Path(path)) as file, zipfile.ZipFile(file, "w") as archive:
            for name, content in members.items():
                archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)
    except OSError as error:
        raise ModelError(f"{path}: cannot write the model: {error.strerror}") from error


def load_model(path: str | os.PathLike[str]) -> Model:
    """Raise ModelError if the file is missing, not a model, damaged, too new or too large."""
    try:
        with Path(path).expanduser().open("rb") as file:
            _check_size(path, os.fstat(file.fileno()).st_size)
            if file.read(len(_ZIP_MAGIC)) != _ZIP_MAGIC:
                raise _create_format_error(path)
            try:
                with zipfile.ZipFile(file) as archive:
                    return _read_model(path, archive)
            except _CORRUPTION_ERRORS as error:
                raise ModelError(
                    f"{path}: the model file is damaged ({error}); copy or train it again"
                ) from error
    except OSError as error:
        raise ModelError(f"{path}: cannot read the model: {error.strerror}") from error


@contextmanager
def _open_atomically(path: Path) -> Iterator[IO[bytes]]:
    temporary_path = path.parent / f".{uuid.uuid4().hex}.part"
    try:
        with temporary_path.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


def _read_model(path: object, archive: zipfile.ZipFile) -> Model:
    _check_size(path, sum(member.file_size for member in archive.infolist()))
    header = json.loads(archive.read(_HEADER_NAME)) if _HEADER_NAME in archive.namelist() else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise _create_format_error(path)
    if header["version"] > VERSION:
        raise ModelError(
            f"{path}: the model file has version {header['version']}, newer than this release "
            f"reads (up to {VERSION}); update actrec_ros"
        )
    labels = tuple(header["labels"])
    if not labels or not all(isinstance(label, str) for label in labels):
        raise ValueError(f"labels must be a non-empty list of strings, got {labels}")
    if not 0 < header["rate_hz"] <= _MAX_RATE_HZ:
        raise ValueError(f"rate_hz must be in (0, {_MAX_RATE_HZ}], got {header['rate_hz']}")
    return Model(
        sensor=Sensor(header["sensor"]),
        rate_hz=float(header["rate_hz"]),
        labels=labels,
        features=_read_part(path, archive, "features", header["features"], FEATURES),
        classifier=_read_part(path, archive, "classifier", header["classifier"], CLASSIFIERS),
        calibration=_read_calibration(header["calibration"], len(labels)),
        clip_calibration=_read_calibration(header["clip_calibration"], len(labels)),
        extends_builtin=bool(header["extends_builtin"]),
        whole_frame=bool(header["whole_frame"]),
        info=dict(header["info"]),
    )


def _read_part(
    path: object, archive: zipfile.ZipFile, part: str, name: str, registry: dict[str, RegistryEntry]
) -> Any:
    if name not in registry:
        raise ModelError(
            f"{path}: the model needs the {part} {name!r}, and this release has only "
            f"{', '.join(registry)}; update actrec_ros"
        )
    arrays = {}
    for member in archive.namelist():
        if member.startswith(f"{part}/"):
            array = np.lib.format.read_array(io.BytesIO(archive.read(member)), allow_pickle=False)
            if array.dtype.kind == "f" and np.isnan(array).any():
                raise ValueError(f"{member} contains NaN")
            arrays[member.removeprefix(f"{part}/").removesuffix(".npy")] = array
    return registry[name].load_class().from_arrays(arrays)


def _serialize_calibration(calibration: Calibration) -> dict[str, Any]:
    return {key: getattr(calibration, name) for key, name in _CALIBRATION_FIELDS.items()}


def _read_calibration(values: dict[str, Any], label_count: int) -> Calibration:
    result = Calibration(**{_CALIBRATION_FIELDS[key]: value for key, value in values.items()})
    numbers = (result.inverse_temperature, result.threshold or 0.0, result.scale, *result.offsets)
    is_valid = all(map(math.isfinite, numbers)) and result.scale > 0
    if not is_valid or len(result.offsets) not in (0, label_count):
        raise ValueError(f"invalid calibration for {label_count} labels: {values}")
    return replace(result, offsets=tuple(result.offsets))


def _check_size(path: object, size: int) -> None:
    if size > MAX_BYTES:
        raise ModelError(
            f"{path}: {size / 2**20:.0f} MB is too large for a model; "
            f"the limit is {MAX_BYTES // 2**20} MB"
        )


def _create_format_error(path: object) -> ModelError:
    return ModelError(f"{path}: not an actrec model file; `actrec train` creates one")
