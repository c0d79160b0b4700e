import numpy as np
import pytest

from actrec_ros.errors import DatasetError
from actrec_ros.tables import MAX_BYTES
from actrec_ros.training.label_file import read_spans, validate_spans

CLEAN = "start,end,label\n0,4.5,wave\n65,75.25,café break\n"
EXPECTED = [(0, 4.5, "wave"), (65, 75.25, "café break")]


@pytest.fixture
def read_labels(tmp_path):
    def read_labels(content, duration_s=100):
        path = tmp_path / "labels.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return [span[:3] for span in validate_spans(path, read_spans(path), duration_s)]

    return read_labels


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.upper(),
        CLEAN.replace("é", "e\u0301").replace(" ", "\xa0"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", "\t"),
        "sep=;\n" + CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("4.5", '"4,5"').replace("75.25", '"75,25"'),
        "Kitchen, Monday,\n,,\n\n" + CLEAN + ",,\n# checked\n",
        CLEAN + CLEAN,
        CLEAN.replace("label\n", "label\n(s),(s),\n").replace("wave", "wave."),
        CLEAN.replace("65", "6.50E+01"),
        CLEAN.partition("\n")[2],
        "Kitchen\n0;4,5;wave\n65;75,25;café break",
        ",Action,Note,End time (s),Start [mm:ss]\n,café break,x,1:15.25,01:05\n,wave,,4.5 s,0:00",
        "start,end,label\n12:00:00 AM,0:00:04.500,wave\n00:01:05,00:01:15.25,café break\n",
    ],
)
def test_label_file_reads_each_format_variant(read_labels, text):
    assert read_labels(text) == EXPECTED


@pytest.mark.parametrize("end", ["1,200.5", "1.200,5", "1 200,5", "20:00,5"])
def test_label_file_parses_unambiguous_thousands(read_labels, end):
    assert read_labels(f"start;end;label\n0;{end};wave", duration_s=None) == [(0, 1200.5, "wave")]


def test_label_file_reads_spreadsheet_hours_as_minutes(read_labels):
    text = "start,end,label\n00:05:00,01:30:00,wave\n"
    assert read_labels(text, duration_s=100) == [(5, 90, "wave")]
    assert read_labels(text, duration_s=6000) == [(300, 5400, "wave")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        ("start,end,label\n", "no rows"),
        ("start_frame,end_frame,label\n1,20,wave", "no header"),
        ("start,end,label,class\n1,2,a,b", "two columns"),
        (CLEAN + "80,,wave", "line 4 has no end"),
        (CLEAN + "80,nan,wave", "line 4: 'nan' is not a time"),
        (CLEAN + "-1,2,wave", "line 4: '-1' is not a time"),
        (CLEAN + "1:20,1:75,wave", "line 4: '1:75' is not a time"),
        (CLEAN + "90,80,wave", "line 4: end 80 is not after"),
        (CLEAN + "80,5,90,5,wave", "line 4 has more than the 3 columns"),
        (CLEAN + "70,80,wave", "lines 3 and 4 overlap"),
        (CLEAN + "80,2400,wave", "line 4 ends at 2400 s, but the recording lasts 100.0 s"),
        ("start;end;label\n1.200;1.260;wave", "line 2: 1.200 could be a fraction or thousands"),
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        (CLEAN.encode("utf-16"), "CSV UTF-8"),
        pytest.param(b"\n" * (MAX_BYTES + 1), "the limit is 5 MB", id="huge"),
    ],
)
def test_label_file_names_cause_of_invalid_content(read_labels, content, message):
    with pytest.raises(DatasetError, match=f"labels.csv: .*{message}"):
        read_labels(content)


def test_label_file_with_random_typos_is_valid_or_rejected(read_labels):
    rng, accepted = np.random.default_rng(0), 0
    for _ in range(500):
        letters = list(CLEAN)
        for index in rng.integers(len(letters), size=2):
            letters[index] = rng.choice(list(',;:."\n\t 09e-\0'))
        try:
            spans = read_labels("".join(letters))
        except DatasetError:
            continue
        accepted += 1
        assert all(0 <= start < end <= 101 and label for start, end, label in spans)
    assert accepted > 10
