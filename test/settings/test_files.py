from pathlib import Path

import pytest

from actrec_ros.errors import SettingError
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import iterate_parameters
from actrec_ros.settings.files import load_settings, read_values
from actrec_ros.settings.reference import GENERATED_FILES

ROOT = Path(__file__).parents[2]
CANONICAL_FILE = """\
/**:
  ros__parameters:
    room: Küche
    falls:
      threshold: 0.4
    alerts:
      confirm_after_s: 6.0
    segmentation:
      whole_frame: true
      max_people: 3
"""
EXPECTED_VALUES = {
    "room": "Küche",
    "falls.threshold": 0.4,
    "alerts.confirm_after_s": 6.0,
    "segmentation.whole_frame": True,
    "segmentation.max_people": 3,
}
MULTI_ROOM_FILE = """\
/**:
  ros__parameters: {falls.threshold: 0.4, use_sim_time: true}
/hall/**:
  ros__parameters: {room: Hall, falls.threshold: 0.3}
upstairs:
  bed:
    classifier:
      ros__parameters: {room: Bed}
fall_alert:
  ros__parameters: {alerts.confirm_after_s: 9}
"""


@pytest.fixture
def write_file(tmp_path):
    def write_text(text, encoding="utf-8"):
        (tmp_path / "my.yaml").write_bytes(text.encode(encoding))
        return tmp_path / "my.yaml"

    return write_text


@pytest.mark.parametrize("name", GENERATED_FILES)
def test_generated_files_are_current(name):
    is_current = (ROOT / name).read_text(encoding="utf-8") == GENERATED_FILES[name]()
    assert is_current, "run `python -m actrec_ros.settings.reference`"


def test_sample_file_gives_all_defaults_in_namespace():
    values = read_values(ROOT / "config/actrec.yaml", node="/upstairs/bed/classifier")
    assert values == {name: parameter.default for name, parameter in iterate_parameters(Settings())}


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("\n", "\r\n"),
        ("\n", "  \n\n"),
        ("/**:", "# My robot\n---\n/**:"),
        ("/**:", "classifier:"),
        ("/**:\n  ros__parameters:\n", ""),
        ("/**:\n", ""),
        ("ros__parameters", "ROS_Parameters"),
        ("falls:\n      threshold", "falls.threshold"),
        ("max_people", "Max-People"),
        ("6.0", "6"),
        ("6.0", "6e0"),
        ("3\n", "3.0\n"),
        ("0.4", "0,4"),
        ("0.4", '"0.4"'),
        ("true", "TRUE"),
        ("true", "'yes'"),
        ("Küche", "“Küche”"),
        (": ", ":\N{NO-BREAK SPACE}"),
        ("    room", "    zones:\n    room"),
    ],
)
def test_format_variants_give_same_values(write_file, old, new):
    values = read_values(write_file(CANONICAL_FILE.replace(old, new)))
    assert values == EXPECTED_VALUES
    assert list(map(type, values.values())) == list(map(type, EXPECTED_VALUES.values()))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_byte_order_marks_are_accepted(write_file, encoding):
    assert read_values(write_file(CANONICAL_FILE, encoding)) == EXPECTED_VALUES


@pytest.mark.parametrize("room", ["007", "No", "1.10", "12:30"])
def test_string_values_are_not_coerced(write_file, room):
    assert load_settings(write_file(f"room: {room}")).room == room


def test_empty_file_gives_defaults_and_warning(write_file, caplog):
    assert load_settings(write_file("# nothing\n")) == load_settings(None) == Settings()
    assert "sets no parameter" in caplog.text


@pytest.mark.parametrize(
    ("old", "new", "expected_error"),
    [
        ("threshold", "treshold", r"line 5: .*falls\.treshold; did you mean falls\.threshold"),
        ("0.4", "7", "line 5: .*from 0.05 to 0.99"),
        ("0.4", "nan", "line 5: .*from 0.05 to 0.99"),
        ("0.4", "", "line 5: falls.threshold"),
        ("0.4", "[0.4]", "line 5: falls.threshold"),
        ("6.0", "1,000", "line 7: .*two ways"),
        ("3\n", "2.5\n", "line 10: .*max_people"),
        ("true", "maybe", "line 9: .*whole_frame"),
        ("    room", "    room: Hall\n    room", "room is set differently in line 3.*line 4"),
        ("room: Küche", "zones.rest: 0,0 1,1", "line 3: .*three or more corners"),
        ("    falls", "   falls", "line 4: not valid YAML"),
        ("room: Küche", "room: &a {room: *a}", "an alias refers to itself"),
        ("  ", "\t", "line 2: .*not tabs"),
        ("/**:", "My robot\n\n/**:", "line 3: .*start other text with #"),
    ],
)
def test_invalid_value_error_names_file_line_and_cause(write_file, old, new, expected_error):
    with pytest.raises(SettingError, match=rf"my\.yaml: {expected_error}"):
        read_values(write_file(CANONICAL_FILE.replace(old, new)))


def test_unreadable_files_raise_setting_error(write_file, tmp_path):
    with pytest.raises(SettingError, match="No such file"):
        read_values(tmp_path / "gone.yaml")
    with pytest.raises(SettingError, match="UTF-8"):
        read_values(write_file(CANONICAL_FILE, "cp1252"))
    with pytest.raises(SettingError, match="at most"):
        read_values(write_file(CANONICAL_FILE * 10_000))


def test_sections_apply_to_matching_nodes(write_file):
    path = write_file(MULTI_ROOM_FILE)
    assert read_values(path, node="/hall/features") == {"room": "Hall", "falls.threshold": 0.3}
    assert read_values(path, node="/upstairs/bed/features") == {"falls.threshold": 0.4}
    assert read_values(path, node="/upstairs/bed/classifier")["room"] == "Bed"
    assert read_values(path, node="/hall/fall_alert")["alerts.confirm_after_s"] == 9
    assert read_values(path, node="/features", include_node_parameters=True)["use_sim_time"] is True


def test_multi_room_file_requires_namespace(write_file):
    path = write_file(MULTI_ROOM_FILE)
    with pytest.raises(SettingError, match="--namespace"):
        load_settings(path)
    bed = load_settings(path, namespace="upstairs/bed")
    assert (bed.room, bed.falls.threshold, bed.alerts.confirm_after_s) == ("Bed", 0.4, 9)
    assert load_settings(path, namespace="/hall/").falls.threshold == 0.3
