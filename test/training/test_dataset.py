import numpy as np
import pytest

from actrec_ros.errors import DatasetError
from actrec_ros.training.dataset import Clip, open_dataset
from actrec_ros.training.folds import assign_group_folds


@pytest.fixture
def add_clip(tmp_path, render_clip, write_sequence):
    return lambda name, **options: write_sequence(
        tmp_path / name, render_clip("wave", seconds=0.2, **options)
    )


def test_open_dataset_reads_labels_and_people_from_directories(tmp_path, add_clip, caplog):
    for name in ("Wave/a01_s02_e01", "wave/Subject 10", "Unknown/anna/take1", "sit/clips3"):
        add_clip(name)
    for name in (".DS_Store", "notes.txt", "sit/Thumbs.db", "sit/._clip.mp4"):
        (tmp_path / name).touch()
    assert open_dataset(tmp_path, fps=15).clips == [
        Clip("Unknown/anna/take1", "unknown", "anna"),
        Clip("Wave/a01_s02_e01", "Wave", "2"),
        Clip("sit/clips3", "sit", ""),
        Clip("wave/Subject 10", "Wave", "10"),
    ]
    assert not caplog.records


def test_open_dataset_applies_person_pattern(tmp_path, add_clip):
    add_clip("wave/Anna_2")
    assert open_dataset(tmp_path, fps=15, person_pattern="^([a-z]+)_").clips[0].person == "anna"


@pytest.mark.parametrize("entry", [".", "monday", "monday.csv"])
def test_open_dataset_reads_sibling_table(tmp_path, add_clip, entry):
    add_clip("monday")
    (tmp_path / "monday.csv").write_text("start,end,label\n0,1,wave\n2,3,sit\n")
    expected = [Clip("monday", "wave", "", 0, 1), Clip("monday", "sit", "", 2, 3)]
    assert open_dataset(tmp_path / entry, fps=1).clips == expected


def test_open_dataset_reads_table_of_several_recordings(tmp_path, add_clip, caplog):
    for name in ("monday", "tuesday", "forgotten"):
        add_clip(name)
    table = "file,person,start,end,label\nMonday,Ann,0,1,wave\ntuesday,Bo,0,1,wave\n"
    (tmp_path / "labels.csv").write_text(table)
    expected = [Clip("monday", "wave", "ann", 0, 1), Clip("tuesday", "wave", "bo", 0, 1)]
    assert open_dataset(tmp_path, fps=1).clips == expected
    assert "forgotten: skipped" in caplog.text


def test_open_dataset_names_cause_of_invalid_input(tmp_path, add_clip):
    def assert_rejected(path, message):
        with pytest.raises(DatasetError, match=message):
            open_dataset(path, fps=1)

    assert_rejected(tmp_path / "missing", "no such file")
    assert_rejected(tmp_path, "no labeled recordings")
    add_clip("wave/one")
    add_clip("wave/two", depth=True)
    assert_rejected(tmp_path / "wave", "no labeled recordings")
    assert_rejected(tmp_path, "wave/one is color and wave/two is depth")
    (tmp_path / "wave/labels.csv").write_text("start,end,label\n0,1,wave\n")
    assert_rejected(tmp_path / "wave", "cannot determine which recording")


def test_folds_group_by_person_then_recording():
    clips = [Clip(f"{label}{n}", label, person=str(n % 3)) for label in "ab" for n in range(6)]
    assert assign_group_folds(clips, 5) == ("person", [0, 1, 2] * 4)

    segments = [Clip(name, label, start=n) for name in "xy" for n, label in enumerate("ab")]
    assert assign_group_folds(segments, 5) == ("recording", [0, 0, 1, 1])


@pytest.mark.parametrize(
    ("expected", "names"),
    [
        ("2", ["s02", "P2", "wave p-2", "s2take1", "a01s02e01", "a01_s02_e01"]),
        ("2", ["wave_1080p_01_s2", "take1person2", "s1_subject_2", "s2_10s_3"]),
        ("", ["wave_1080p_01", "1920x1080p30", "wave720p60", "wave_1080_p_01", "wave_10s_2"]),
        ("", ["30fps_1", "Ann's 2", "après 2", "cafe\u0301s 3", "s1_p2", "S001C001P002"]),
    ],
)
def test_open_dataset_parses_only_unambiguous_person_ids(tmp_path, add_clip, expected, names):
    for name in names:
        add_clip(f"wave/{name}")
    people = {clip.recording: clip.person for clip in open_dataset(tmp_path, fps=15).clips}
    assert people == {f"wave/{name}": expected for name in names}


@pytest.mark.filterwarnings("error")
def test_folds_are_nonempty_grouped_and_stratified_for_random_datasets():
    rng = np.random.default_rng(0)
    for _ in range(100):
        max_folds, counts = int(rng.integers(2, 7)), rng.integers(2, 12, rng.integers(1, 6))
        recordings = [(label, take) for label, count in enumerate(counts) for take in range(count)]
        clips = [Clip(f"{label}_{take}", str(label)) for label, take in recordings] * 2
        indices = assign_group_folds(clips, max_folds).indices
        assert indices[: len(recordings)] == indices[len(recordings) :]
        table = np.zeros((len(counts), min(max_folds, len(recordings))), int)
        np.add.at(table, ([label for label, _ in recordings], indices[: len(recordings)]), 1)
        assert table.sum(axis=0).all()
        assert np.ptp(table, axis=1).max() <= 1
