"""Depth units, camera rotation and the input mode."""

from dataclasses import replace

import numpy as np
import pytest

from actrec_ros.data import Frame, Monitoring
from actrec_ros.settings.depth import DepthSettings
from actrec_ros.settings.scene import SegmentationSettings


def render_walk(camera, duration_s=3):
    def get_solids(time):
        return camera.make_standing_person(0.6 * time - 1, 3)

    return camera.render_frames(get_solids, duration_s, fps=5)


def render_single_object(camera, **fields):
    """One object is in range for a second, then nothing is."""
    image = camera.render_depth(camera.make_standing_person(0, 3))
    image *= image < camera.render_depth() - 300
    return [Frame(image * (i < 5), i * 2 * 10**8, camera.intrinsics, **fields) for i in range(20)]


@pytest.mark.parametrize("scale", [0.1, 0.5, 2, 4, 10])
def test_wrong_unit_is_reported_and_corrected_by_unit_m(camera, segment_frames, caplog, scale):
    frames = [replace(f, image=(f.image * float(scale)).astype("u2")) for f in render_walk(camera)]
    assert segment_frames(frames)[-1].moment.monitoring == Monitoring.WRONG_DEPTH_SCALE
    assert "depth.unit_m" in caplog.text
    scene = segment_frames(frames, depth=DepthSettings(unit_m=0.001 / scale))[-1]
    assert scene.moment.monitoring == Monitoring.OK
    assert scene.people[0].track.extent.max_height == pytest.approx(1.7, abs=0.08)


@pytest.mark.parametrize("rotation_deg", [90, 180, 270])
def test_rotated_camera_is_reported_with_its_correction(
    camera, segment_frames, caplog, rotation_deg
):
    frames = [
        Frame(np.rot90(frame.image, rotation_deg // 90).copy(), frame.stamp_ns)
        for frame in render_walk(camera, duration_s=4.2)
    ]
    assert segment_frames(frames)[-1].moment.monitoring == Monitoring.WRONG_ROTATION
    assert f"segmentation.rotation_deg to {rotation_deg}" in caplog.text
    scenes = segment_frames(frames, segmentation=SegmentationSettings(rotation_deg=rotation_deg))
    assert scenes[-1].moment.monitoring == Monitoring.OK


def test_single_object_on_live_camera_is_not_presegmented(camera, segment_frames):
    scenes = segment_frames(render_single_object(camera, arrival_ns=0))
    assert {scene.moment.monitoring for scene in scenes} == {Monitoring.CANNOT_SEE}
    assert not any(scene.people for scene in scenes)


@pytest.mark.parametrize(("input_mode", "arrival_ns"), [("auto", None), ("presegmented", 0)])
def test_last_presegmented_track_ends(camera, segment_frames, input_mode, arrival_ns):
    frames = render_single_object(camera, arrival_ns=arrival_ns)
    scenes = segment_frames(frames, segmentation=SegmentationSettings(input_mode=input_mode))
    assert scenes[4].people
    assert not scenes[-1].people
