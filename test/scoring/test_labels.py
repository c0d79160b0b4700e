import pytest

from actrec_ros.errors import DatasetError
from actrec_ros.scoring.labels import Label, LabeledRecording, read_labels


def parse_table(tmp_path, text):
    (tmp_path / "labels.csv").write_text(text)
    return read_labels(tmp_path / "labels.csv")


@pytest.mark.parametrize(
    "text",
    [
        "file,kind,fall_start_s,room\na/b.mp4,fall,1.5,Hall\nc,no_fall,,Hall\n"
        "a/b.mp4,fall,70,Hall\nd,on_floor,,\n",
        "My rooms\n\nRoom;File;Kind;Fall start (s)\nHall;a\\b.mp4;Fall;1,5\nhall;c;No fall;\n"
        ";./a/b.mp4;FALL;1:10\n;d;on-floor\n",
    ],
)
def test_read_labels_merges_rows_of_one_file(tmp_path, text):
    assert parse_table(tmp_path, text) == [
        LabeledRecording("a/b.mp4", (Label("fall", 1.5), Label("fall", 70)), "Hall"),
        LabeledRecording("c", (), "Hall"),
        LabeledRecording("d", (Label("on_floor", 0),)),
    ]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,fell,1,", "line 2: kind is 'fell'"),
        ("a,fall,,", "line 2: a fall needs fall_start_s"),
        ("a,fall,-1,", "line 2: '-1' is not a time"),
        ("a,fall,1,hall\na,fall,9,attic", "line 3: room is 'attic'"),
    ],
)
def test_read_labels_with_invalid_row_names_line(tmp_path, rows, message):
    with pytest.raises(DatasetError, match=message):
        parse_table(tmp_path, f"file,kind,fall_start_s,room\n{rows}\n")
