"""Runs the commands on the training page."""

import re
import shlex
from importlib.util import find_spec
from pathlib import Path

import pytest

from actrec_ros.cli.main import main
from actrec_ros.training.label_file import read_spans

PAGE = (Path(__file__).parents[2] / "docs/training.md").read_text(encoding="utf-8")


def list_commands(program):
    lines = "".join(re.findall(r"```bash\n(.*?)```", PAGE, re.DOTALL)).splitlines()
    return [shlex.split(line) for line in lines if line.startswith(program)]


@pytest.fixture
def tutorial_directory(tmp_path, monkeypatch, render_clip, write_sequence):
    for label in ("wave", "kick"):
        for person in (1, 2, 3):
            write_sequence(
                tmp_path / f"clips/{label}/s{person}_take1", render_clip(label, person, depth=True)
            )
    write_sequence(tmp_path / "new_clip", render_clip("wave", 4, depth=True, seconds=3))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def test_tutorial_actrec_commands_succeed(tutorial_directory, capsys):
    printed = {}
    for arguments in list_commands("actrec"):
        assert main(arguments[1:]) == 0
        printed[arguments[1]] = capsys.readouterr().out
    assert "wave" in printed["run"]
    assert re.search(r"Accuracy: +100", printed["evaluate"])
    assert "kick" in printed["info"]
    assert "Confusion matrix" in (tutorial_directory / "report.html").read_text(encoding="utf-8")


def test_tutorial_launch_publishes_custom_labels(tutorial_directory, request):
    """Without `ros2 launch`, the same arguments start the nodes that it would."""
    pytest.importorskip("rclpy")
    messages = pytest.importorskip("actrec_ros.msg")
    graph = request.getfixturevalue("graph")
    assert main(list_commands("actrec train")[0][1:]) == 0
    states = graph.collect_messages(messages.ActivityState, list_commands("ros2 topic echo")[0][3])
    (launch,) = list_commands("ros2 launch")
    if find_spec("launch_ros"):
        graph.start_process(launch)
    else:
        graph.launch_nodes(**dict(word.split(":=") for word in launch[4:]))
    (state, *_) = graph.wait_until(lambda: [state for state in states if state.activity == "wave"])
    assert list(state.labels) == ["kick", "wave"]


def test_tutorial_label_table_parses(tmp_path):
    (tmp_path / "monday.csv").write_text(re.search(r"```csv\n(.*?)```", PAGE, re.DOTALL)[1])
    spans = [span[:3] for span in read_spans(tmp_path / "monday.csv")]
    assert spans == [(2, 14, "wave"), (20, 31.5, "kick"), (35, 48, "wave")]
