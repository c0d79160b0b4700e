from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("numba")

from actrec_ros.data import Sensor
from actrec_ros.workers import WorkerPool
from simulation.learning import dataset
from simulation.source_digest import compute_source_digest, find_source_files

ROOT = Path(__file__).parents[2]


def test_source_digest_changes_only_with_imported_code(tmp_path):
    (tmp_path / "entry.py").write_text("import json, direct")
    (tmp_path / "direct.py").write_text("def run():\n    import indirect")
    (tmp_path / "indirect.py").write_text("LIMIT = 1")
    original = compute_source_digest("entry", tmp_path)
    (tmp_path / "unrelated.py").write_text("LIMIT = 2")
    assert compute_source_digest("entry", tmp_path) == original
    (tmp_path / "indirect.py").write_text("LIMIT = 2")
    assert compute_source_digest("entry", tmp_path) != original


def test_dataset_digest_covers_rendering_and_stages_but_not_fitting():
    covered = set(find_source_files(dataset.__name__))
    for directory in ("simulation/motion", "simulation/rendering", "actrec_ros/segmentation"):
        # Only the depth floor network's examples use the clutter.
        assert {p for p in (ROOT / directory).rglob("*.py") if p.name != "clutter.py"} <= covered
    assert {ROOT / "simulation/labels.py", ROOT / "actrec_ros/features/body.py"} <= covered
    assert ROOT / "simulation/learning/fitting.py" not in covered


def test_render_dataset_reuses_cache_until_digest_changes(data_dir, monkeypatch, tmp_path):
    pytest.importorskip("mujoco")
    rendered_seeds, generate_examples = [], dataset.generate_examples

    def record_seed(seed, sensor):
        rendered_seeds.append(seed)
        return generate_examples(seed, sensor)

    monkeypatch.setattr(dataset, "generate_examples", record_seed)
    arguments = Sensor.COLOR, range(2), WorkerPool(), tmp_path / "cache"
    rendered, cached = dataset.render_dataset(*arguments), dataset.render_dataset(*arguments)
    assert rendered
    assert rendered_seeds == [0, 1]
    np.testing.assert_equal(cached, rendered)

    monkeypatch.setattr(dataset, "compute_source_digest", lambda module_name: "changed")
    dataset.render_dataset(*arguments)
    assert rendered_seeds == [0, 1, 0, 1]
