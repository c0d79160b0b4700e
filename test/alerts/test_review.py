"""Outcomes, evidence, clips, their export, and suggested rest zones."""

import csv
import json
import os
from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.alerts.review import clips
from actrec_ros.alerts.review.frames import encode_camera_frame
from actrec_ros.cli.main import main
from actrec_ros.recordings import open_recording
from actrec_ros.scoring.labels import read_labels
from actrec_ros.settings.alerts import AlertSettings

COLOR_IMAGE = np.full((120, 160, 3), 90, np.uint8)


def record_fall(harness, image=COLOR_IMAGE):
    """Twelve seconds upright, then twelve on the floor, with a clip frame for each state."""

    def run_with_frames(report):
        for _ in range(24):
            harness.run_for(0.5, report)
            frame = encode_camera_frame(image)
            harness.manager.add_clip_frame("/activity", "/color", harness.stamp_ns, *frame)

    run_with_frames(harness.make_up_report(fall_probability=0.1))
    run_with_frames(harness.make_down_report(fall=harness.make_fall(), fall_probability=0.9))
    return harness.incidents[-1].id


def test_resolve_reaches_node_and_show_prints_evidence(harness, capsys, special_character_name):
    incident_id, note = record_fall(harness.start()), special_character_name
    arguments = ["--outcome", "false_alarm", "--note", note, "--by", "Ann"]
    assert main(["alerts", "resolve", incident_id, *arguments]) == 0
    harness.run_for(1)
    assert (harness.incidents[0].outcome, harness.statuses[-1]) == ("false_alarm", "acknowledged")
    capsys.readouterr()
    main(["alerts", "show", incident_id, "--json"])
    shown = json.loads(capsys.readouterr().out)
    keys = "acknowledged_by", "outcome", "note", "fall_probability"
    assert [shown[key] for key in keys] == ["Ann", "false_alarm", note, 0.9]
    assert [sample["time_s"] for sample in shown["evidence"]] == list(np.arange(-10, 10.5, 0.5))
    main(["alerts", "show", incident_id])
    assert "+0.5s  0.90 ##" in capsys.readouterr().out
    main(["alerts", "list", "--csv"])
    (row,) = csv.DictReader(capsys.readouterr().out.splitlines(keepends=True))
    assert row["note"] == f"'{note}"


@pytest.mark.parametrize("image", [COLOR_IMAGE, np.full((120, 160), 2345, np.uint16)])
def test_camera_clip_plays_and_exports_as_scorable_recording(harness, tmp_path, image):
    incident_id = record_fall(harness.start(), image)
    harness.manager.resolve(incident_id, "fall")
    assert len(harness.start().manager.archive.get_clip(incident_id)) == 41
    assert main(["alerts", "export", str(tmp_path / "export")]) == 0
    (recording,) = read_labels(tmp_path / "export/labels.csv")
    assert recording.labels == (("fall", 9.0),)
    frames = list(open_recording(tmp_path / "export" / recording.name))
    assert (len(frames), frames[-1].stamp_ns - frames[0].stamp_ns) == (41, 20 * 10**9)
    assert np.abs(frames[0].image.astype(int) - image).max() <= 3


def test_full_disk_loses_clip_but_not_alert(harness, monkeypatch):
    monkeypatch.setattr(clips, "MIN_FREE_BYTES", 2**62)
    incident_id = record_fall(harness.start())
    archive = harness.start().manager.archive
    assert (archive.get_incident(incident_id).is_open, archive.has_clip(incident_id)) == (
        True,
        False,
    )


def test_clips_are_deleted_by_age_and_total_size(tmp_path):
    store, settings = clips.ClipStore(tmp_path / "clips"), AlertSettings(clip_max_total_mb=1.0)
    for age_days, name in [(3, "a"), (2, "b"), (1, "c")]:
        store.write_clip(name, clips.Clip("color", [(0.0, bytes(400_000))]), settings)
        path = store.directory / f"{name}.zip"
        os.utime(path, (0, path.stat().st_mtime - age_days * 86400))
    assert list(map(store.has_clip, "abc")) == [False, True, True]
    store.delete_expired_clips(replace(settings, clip_max_age_days=1.5))
    assert list(map(store.has_clip, "abc")) == [False, False, True]


def test_rest_zone_is_suggested_and_applies_only_while_accepted(harness):
    def try_fall(name, outcome=None, x=100):
        count = len(harness.incidents)
        harness.run_for(8, harness.make_down_report(fall=harness.make_fall(name), x=x))
        harness.run_for(3, harness.make_up_report())
        if outcome:
            harness.manager.resolve(harness.incidents[-1].id, outcome)
        return any(incident.falls[0][1] == name for incident in harness.incidents[count:])

    harness.start()
    for name in "abc":
        assert harness.manager.archive.get_rest_zones() == []
        try_fall(name, "false_alarm")
    (zone,) = harness.manager.archive.get_rest_zones()
    assert try_fall("suggested")
    harness.manager.accept_rest_zone(zone.id, "Ann")
    harness.start()
    assert (try_fall("inside"), try_fall("outside", x=400)) == (False, True)
    harness.manager.dismiss_rest_zone(zone.id)
    assert try_fall("dismissed")
    assert harness.manager.archive.get_rest_zones() == []
