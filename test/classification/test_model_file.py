import io
import json
import os
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from actrec_ros.classification import model_file
from actrec_ros.classification.base import Scores
from actrec_ros.classification.model import Calibration
from actrec_ros.classification.model_file import build_header, load_model, save_model
from actrec_ros.errors import ModelError

VERSION_1 = Path(__file__).with_name("version-1.actrec")


def write_modified_model(directory, members=(), **header):
    """Copy the version 1 file with members or header fields replaced; None removes a member."""
    with zipfile.ZipFile(VERSION_1) as archive:
        contents = {name: archive.read(name) for name in archive.namelist()}
    contents["model.json"] = json.dumps(json.loads(contents["model.json"]) | header)
    path = directory / "changed.actrec"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in (contents | dict(members)).items():
            if content is not None:
                archive.writestr(name, content)
    return path


def encode_array(array):
    buffer = io.BytesIO()
    np.save(buffer, array)
    return buffer.getvalue()


def test_save_and_load_round_trip_is_identical(tmp_path):
    model = replace(load_model(VERSION_1), labels=("saludó", "挥手"), extends_builtin=True)
    save_model(model, tmp_path / "a")
    loaded = load_model(tmp_path / "a")
    save_model(loaded, tmp_path / "b")
    assert build_header(loaded) == build_header(model)
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()


def test_load_expands_home_directory(monkeypatch):
    monkeypatch.setenv("HOME", str(VERSION_1.parent))
    assert load_model(f"~/{VERSION_1.name}").labels == load_model(VERSION_1).labels


def test_failed_save_keeps_old_file_and_removes_temporary_file(tmp_path, monkeypatch):
    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "model"
    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", raise_disk_full)
    with pytest.raises(ModelError, match="No space left"):
        save_model(load_model(VERSION_1), path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"version": 2}, "version 2, newer"),
        ({"format": "other"}, "not an actrec model"),
        ({"members": {"model.json": None}}, "not an actrec model"),
        ({"classifier": "forest"}, "needs the classifier 'forest'"),
        ({"rate_hz": 0}, "damaged"),
        ({"labels": []}, "damaged"),
        ({"sensor": "sonar"}, "damaged"),
        ({"calibration": {"spread": 0}}, "damaged"),
        ({"members": {"features/mean.npy": None}}, "damaged"),
        ({"members": {"features/mean.npy": encode_array(np.zeros(3))}}, "damaged"),
        (
            {"members": {"classifier/frames.npy": encode_array(np.array([np.nan]))}},
            "contains NaN",
        ),
        (
            {"members": {"features/mean.npy": encode_array(np.array([{}]))}},
            "allow_pickle=False",
        ),
    ],
)
def test_invalid_file_error_names_path_and_cause(tmp_path, change, message):
    with pytest.raises(ModelError, match=f"changed.actrec: .*{message}"):
        load_model(write_modified_model(tmp_path, **change))


def test_load_rejects_empty_file_missing_file_and_directory(tmp_path):
    (tmp_path / "empty").touch()
    for name, message in {"empty": "not an actrec", "missing": "No such", ".": "directory"}.items():
        with pytest.raises(ModelError, match=message):
            load_model(tmp_path / name)


def test_load_checks_size_before_decompression(tmp_path, monkeypatch):
    path = write_modified_model(tmp_path, {"features/padding.npy": bytes(3 * 2**20)})
    monkeypatch.setattr(model_file, "MAX_BYTES", 2**20)
    with pytest.raises(ModelError, match="3 MB is too large"):
        load_model(path)


def test_corrupted_file_is_rejected_or_loads_unchanged(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "model"
    save_model(load_model(VERSION_1), path)
    original, rejected_count = path.read_bytes(), 0
    for trial in range(300):
        content = bytearray(original)
        # The zip central directory is at the end.
        offset = int(rng.integers(len(content) - 600 if trial % 2 else 0, len(content)))
        content[offset] ^= 1 << int(rng.integers(8))
        path.write_bytes(content[:offset] if trial % 5 == 0 else content)
        try:
            save_model(load_model(path), path)
        except ModelError:
            rejected_count += 1
        else:
            assert path.read_bytes() == original
    assert rejected_count > 150


def test_predict_returns_unknown_below_threshold():
    model = replace(load_model(VERSION_1), labels=("a", "b"), calibration=Calibration(1, -2, 0.5))
    scores = np.log([0.25, 0.75])
    activity, confidence, probabilities = model.predict(Scores(scores, -1.9))
    assert (activity, confidence) == ("b", pytest.approx(0.75))
    assert probabilities == pytest.approx({"a": 0.25, "b": 0.75})
    assert model.predict(Scores(scores, -2.1)).activity == "unknown"
    assert model.predict(Scores(scores, -1e9)) == ("unknown", 1.0, probabilities)
    assert model.predict(None) == ("unknown", 0.0, {"a": 0.5, "b": 0.5})
