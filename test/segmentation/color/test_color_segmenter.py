"""ColorSegmenter and its associator, on 10 Hz sequences."""

import numpy as np
import pytest

from actrec_ros.data import BoundingBox, Frame, Monitoring
from actrec_ros.segmentation.camera_monitor import CameraMonitor
from actrec_ros.segmentation.color.segmenter import ColorSegmenter
from actrec_ros.segmentation.detection import Detection
from actrec_ros.segmentation.stage import Segmenter
from actrec_ros.segmentation.tracker import Tracker
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides


def segment_images(images):
    segmenter = Segmenter(apply_overrides(Settings(), {"detector.source": "none"}))
    return [segmenter.process(Frame(image, n * 10**8)) for n, image in enumerate(images)]


def get_boxes(scene):
    return {p.track.id: p.track.box for p in scene.people if not p.track.ended}


def get_statuses(scenes):
    return {scene.moment.monitoring for scene in scenes}


def make_box(x):
    return BoundingBox(x, 40, 16, 60)


@pytest.fixture
def walk_images(render_image):
    """An empty room, then a person who walks to x = 70."""
    return [render_image(), *(render_image(x) for x in range(10, 71, 4))]


@pytest.mark.parametrize("channels", [np.s_[...], np.s_[..., 1]], ids=["bgr", "gray"])
def test_segmenter_tracks_walking_person(walk_images, channels):
    scenes = segment_images(image[channels].copy() for image in walk_images)
    assert get_boxes(scenes[0]) == {}
    assert list(map(get_boxes, scenes[2:])) == [{1: make_box(x)} for x in range(14, 71, 4)]
    assert get_statuses(scenes) == {Monitoring.OK}


def test_segmenter_keeps_person_who_stops(render_image, walk_images):
    scenes = segment_images(walk_images + [render_image(70) for _ in range(100)])
    assert get_boxes(scenes[-1]) == {1: make_box(70)}
    assert scenes[-1].people[0].track.seen


def test_segmenter_absorbs_object_that_never_translates(render_image):
    scenes = segment_images([render_image(), *(render_image(70) for _ in range(60))])
    assert get_boxes(scenes[30]) == {1: make_box(70)}
    assert not scenes[-1].people


@pytest.mark.parametrize(("occluded_count", "expected_id"), [(10, 1), (20, 2)])
def test_segmenter_keeps_id_after_short_occlusion_only(
    render_image, walk_images, occluded_count, expected_id
):
    occluded = [render_image() for _ in range(occluded_count)]
    scenes = segment_images([*walk_images, *occluded, render_image(74)])
    assert not scenes[len(walk_images)].people[0].track.seen
    assert get_boxes(scenes[-1]) == {expected_id: make_box(74)}


def test_segmenter_keeps_ids_when_people_cross(render_image):
    images = [render_image(), *(render_image(x, 144 - x) for x in range(6, 131, 2))]
    scenes = segment_images(images)
    first_ids = {box.x: track_id for track_id, box in get_boxes(scenes[1]).items()}
    assert get_boxes(scenes[-1]) == {first_ids[6]: make_box(130), first_ids[138]: make_box(14)}


def test_segmenter_keeps_track_through_blackout(render_image, walk_images):
    dark = [render_image(70, gain=0.01) for _ in range(30)]
    scenes = segment_images([*walk_images, *dark, render_image(70)])
    assert get_statuses(scenes[-31:-1]) == {Monitoring.CANNOT_SEE}
    assert [(p.track.id, p.track.seen) for p in scenes[-2].people] == [(1, False)]
    assert [(p.track.id, p.track.seen) for p in scenes[-1].people] == [(1, True)]


def test_segmenter_compensates_camera_shake(render_image):
    scenes = segment_images(render_image(pan_px=pan_px) for pan_px in [2, 2, 4, 0, 3, 2] * 3)
    assert get_statuses(scenes) == {Monitoring.OK}
    assert not any(scene.people for scene in scenes)


def test_segmenter_relearns_background_after_pan(render_image, walk_images):
    panned = [render_image(pan_px=pan_px) for pan_px in [25, 55] + [85] * 12 + [0] * 12]
    scenes = segment_images(walk_images + panned)[len(walk_images) :]
    assert get_statuses(scenes[:9]) == {Monitoring.CAMERA_MOVING}
    assert get_statuses([scenes[13], scenes[-1]]) == {Monitoring.OK}
    assert (scenes[13].moment.view_changed, scenes[13].people) == (True, ())
    assert not scenes[-1].moment.view_changed


def test_associator_accepts_external_detections_while_camera_moves(render_image):
    segmenter = ColorSegmenter(Settings(), CameraMonitor())
    tracker = Tracker(segmenter.create_associator(), 8)
    result = segmenter.segment_frame(Frame(render_image(20), 0, robot_moving=True), 0, tracker)
    assert result.detections is None
    tracker.update(result, 0)
    track = tracker.start_track(Detection(make_box(20)))
    tracker.update_track(track, Detection(make_box(60)))
    assert (track.model.area, track.model.has_translated) == (16 * 60, True)


@pytest.mark.parametrize(("is_person", "expected_x"), [(True, [60, 76]), (False, [60])])
def test_associator_merges_touching_tracks_unless_verified(render_image, is_person, expected_x):
    segmenter = ColorSegmenter(Settings(), CameraMonitor())
    tracker = Tracker(segmenter.create_associator(), 8)
    tracker.update(segmenter.segment_frame(Frame(render_image(), 0), 0, tracker), 0)
    for x in (60, 76):
        tracker.start_track(Detection(make_box(x)), is_person=is_person)
    tracker.update(segmenter.segment_frame(Frame(render_image(60, 76), 0), 0.1, tracker), 0.1)
    assert [track.detection.box.x for track in tracker.tracks] == expected_x
