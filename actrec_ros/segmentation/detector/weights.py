"""Downloads the backbone's weights, converts them once, and verifies the result."""

from __future__ import annotations

import hashlib
import os
import tempfile
import zlib
from pathlib import Path

from actrec_ros.errors import ModelError

REPOSITORY = "facebook/dinov2-small"
REVISION = "ed25f3a31f01632728cabb09d1542f84ab7b0056"
SOURCE_NAME = "model.safetensors"
_SOURCE_SHA256 = "ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1"
_CONVERTED_PREFIX = "dinov2-small-v1"
"""Followed by the file's own CRC-32. Raise the version when `convert_backbone` changes."""


def get_weights_directory(configured: str = "") -> Path:
    cache = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache")
    return (Path(configured) if configured else cache / "actrec_ros/detector").expanduser()


def find_weights(directory: Path) -> Path | None:
    """Return the converted backbone in `directory`, unless it is missing or damaged."""
    paths = directory.glob(f"{_CONVERTED_PREFIX}-*.onnx")
    return next((path for path in paths if path.name == _build_name(path.read_bytes())), None)


def prepare_weights(directory: Path) -> Path:
    """Return `find_weights`, after converting a `SOURCE_NAME` there, or a download, if needed."""
    if path := find_weights(directory):
        return path
    try:
        from safetensors.numpy import load

        from actrec_ros.segmentation.detector.conversion import convert_backbone

        directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=directory) as temporary:
            model = convert_backbone(load(_read_source(directory, temporary)))
            partial_path = Path(temporary, "converted")
            partial_path.write_bytes(model)
            path = partial_path.replace(directory / _build_name(model))
        for damaged in set(directory.glob(f"{_CONVERTED_PREFIX}-*.onnx")) - {path}:
            damaged.unlink(missing_ok=True)
    except ModelError:
        raise
    except Exception as error:  # The hub client's errors have no common base class.
        raise ModelError(f"cannot prepare {REPOSITORY} in {directory}: {error}") from error
    return path


def _read_source(directory: Path, download_directory: str) -> bytes:
    local_path = directory / SOURCE_NAME
    if local_path.exists() and _has_checksum(data := local_path.read_bytes()):
        return data
    from huggingface_hub import hf_hub_download

    name = hf_hub_download(REPOSITORY, SOURCE_NAME, revision=REVISION, local_dir=download_directory)
    if not _has_checksum(data := Path(name).read_bytes()):
        raise ModelError(f"the download of {REPOSITORY} does not have SHA-256 {_SOURCE_SHA256}")
    return data


def _has_checksum(source: bytes) -> bool:
    return hashlib.sha256(source).hexdigest() == _SOURCE_SHA256


def _build_name(model: bytes) -> str:
    return f"{_CONVERTED_PREFIX}-{zlib.crc32(model):08x}.onnx"
