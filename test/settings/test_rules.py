import re
from pathlib import Path

import pytest

from actrec_ros.errors import SettingError
from actrec_ros.settings.files import load_settings
from actrec_ros.settings.rules import Rule


def load_text(tmp_path, text, **options):
    (tmp_path / "params.yaml").write_text(text, encoding="utf-8")
    return load_settings(tmp_path / "params.yaml", **options)


def test_manual_examples_load(tmp_path):
    manual = (Path(__file__).parents[2] / "docs/daily-life.md").read_text(encoding="utf-8")
    blocks = re.findall(r"```yaml\n(.*?)```", manual, re.DOTALL)
    rules = [rule for block in blocks for rule in load_text(tmp_path, block).rules]
    assert [(rule.title, rule.window_s, rule.deadline_s) for rule in rules] == [
        ("Out of bed", (23 * 3600, 7 * 3600), 0),
        ("No movement by 10:00", (6 * 3600, 4 * 3600), 4 * 3600),
        ("Call for help", (0, 86400), 0),
    ]


@pytest.mark.parametrize(
    "hours", ["22:00-06:00", "22-6", "22.00 \u2013 6.00", "10 PM to 6am", "22:00:00 - 06:00:00"]
)
def test_hours_as_typed(tmp_path, hours):
    (rule,) = load_text(tmp_path, f"Rules:\n  Night Exit:\n    Hours: {hours}").rules
    assert (rule.title, rule.window_s) == ("Night exit", (22 * 3600, 8 * 3600))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rules.a.hours: 22:00", "line 1: rules.a: hours is '22:00'"),
        ("rules.a.by: 25:00", "'25:00' is not a time of day"),
        ("rules.a.by: 11:00\nrules.a.hours: 6-10", "params.yaml: rules.a: by is 11:00"),
        ("rules.a.duration: 5", "did you mean rules.a.duration_s"),
        ("rules.a.duration_s: 10 min", "must be of type float"),
        ("rules:\n  - zone: bed", "unknown parameter rules"),
        ("rules.a.zone: bde\nzones.named: 'bed: 0,0 1,0 1,1'", "defines only bed"),
    ],
)
def test_invalid_rule_names_its_cause(tmp_path, text, message):
    with pytest.raises(SettingError, match=message):
        load_text(tmp_path, text)


def test_room_section_overrides_one_value_of_a_common_rule(tmp_path):
    text = "/**:\n  ros__parameters:\n    rules.a: {activity: help, duration_s: 5}\n"
    text += "/hall/**:\n  ros__parameters:\n    rules.a.duration_s: 9\n"
    for namespace, duration_s in (("hall", 9), ("bath", 5)):
        expected = (Rule("a", activity="help", duration_s=duration_s),)
        assert load_text(tmp_path, text, namespace=namespace).rules == expected
