import re
import subprocess
import sys
from pathlib import Path

import pytest

import actrec_ros

ROOT = Path(__file__).parents[1]
PAGE = (ROOT / "docs/python.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", actrec_ros.__all__)
def test_public_name_exists_and_is_documented(name):
    assert getattr(actrec_ros, name).__name__ == name
    assert f"`{name}" in PAGE


def test_package_import_does_not_load_numpy():
    code = "import sys, actrec_ros; sys.exit('numpy' in sys.modules or hasattr(actrec_ros, 'x'))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


def test_python_examples_confirm_demo_fall(tmp_path, monkeypatch, capsys):
    (tmp_path / "room.mp4").symlink_to(ROOT / "demo/fall.mp4")
    monkeypatch.chdir(tmp_path)
    for example in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL):
        exec(example, {})
    assert "fall confirmed" in capsys.readouterr().out
    assert (tmp_path / "last.png").exists()
