"""Runs the README's commands that need no ROS; test/nodes runs the demo and the launch file."""

import re
import shlex
from pathlib import Path

import pytest

from actrec_ros.cli.main import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "simulation/README.md", *sorted(ROOT.glob("docs/*.md"))]


def test_readme_command_confirms_demo_fall(monkeypatch, capsys):
    (line,) = re.findall(r"^actrec .*", PAGES[0].read_text(encoding="utf-8"), re.MULTILINE)
    monkeypatch.chdir(ROOT)
    assert main(shlex.split(line, comments=True)[1:]) == 0
    assert re.search("walking.*arms_moving.*FALL CONFIRMED", capsys.readouterr().out, re.DOTALL)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_doc_links_resolve(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]
