"""The sensor-independent track life cycle, with an associator that matches overlapping boxes."""

import numpy as np
import pytest

from actrec_ros.data import BoundingBox
from actrec_ros.segmentation.detection import Detection, SegmentationResult
from actrec_ros.segmentation.tracker import Associator, Tracker, TrackStatus, TrackTimeouts

IMAGE = np.zeros((120, 160), np.uint8)


class OverlapAssociator(Associator):
    def __init__(self, delay_s=0.0, **timeouts):
        self.delay_s, self.timeouts = delay_s, TrackTimeouts(**timeouts)

    def create_model(self, detection, time):
        return None

    def get_timeouts(self, track):
        return self.timeouts

    def get_priority(self, track):
        return (track.detection.box.area,)

    def associate_detections(self, tracker, result):
        proposals = []
        for detection in result.detections:
            if matches := [t for t in tracker.tracks if self.matches_tentative(t, detection)]:
                tracker.update_track(matches[0], detection)
            else:
                proposals.append((detection, self.delay_s))
        return proposals


def make_detection(x, height=40):
    return Detection(BoundingBox(x, 0, 10, height))


def update_tracker(tracker, time, detections):
    tracker.update(SegmentationResult(IMAGE, detections), time)
    return {track.track_id: track.status for track in tracker.report_tracks()}


def test_tracker_confirms_track_after_uninterrupted_delay():
    tracker, detections = Tracker(OverlapAssociator(delay_s=2), 8), [make_detection(0)]
    for time, visible in enumerate([True, True, False, True, True]):
        assert update_tracker(tracker, time, detections * visible) == {}
        assert [t.status for t in tracker.tentative_tracks] == [TrackStatus.TENTATIVE] * visible
    assert update_tracker(tracker, 5, detections) == {1: TrackStatus.CONFIRMED}


@pytest.mark.parametrize(("occlusion_s", "expected_id"), [(2, 1), (3, 2)])
def test_tracker_keeps_id_until_lost_timeout(occlusion_s, expected_id):
    tracker = Tracker(OverlapAssociator(lost_s=2), 8)
    update_tracker(tracker, 0, [make_detection(0)])
    assert update_tracker(tracker, 1, []) == {1: TrackStatus.LOST}
    update_tracker(tracker, occlusion_s, [])
    assert update_tracker(tracker, 4, [make_detection(2)]) == {expected_id: TrackStatus.CONFIRMED}


def test_tracker_expires_nothing_in_unsegmented_frames():
    tracker = Tracker(OverlapAssociator(lost_s=2), 8)
    update_tracker(tracker, 0, [make_detection(0)])
    assert update_tracker(tracker, 50, None) == {1: TrackStatus.LOST}
    tracker.restart_lost_timeouts(50)
    assert update_tracker(tracker, 52, []) == {1: TrackStatus.LOST}
    assert update_tracker(tracker, 53, []) == {}


def test_tracker_expires_stationary_track_unless_verified():
    tracker = Tracker(OverlapAssociator(stationary_s=3), 8)
    detections = [make_detection(0), make_detection(50)]
    unverified = tracker.start_track(detections[0])
    person = tracker.start_track(detections[1], is_person=True)
    assert tracker.update(SegmentationResult(IMAGE, detections), 3) == []
    assert tracker.update(SegmentationResult(IMAGE, detections), 4) == [unverified]
    assert tracker.tracks == [person]


def test_tracker_evicts_lowest_priority_without_consuming_id():
    tracker = Tracker(OverlapAssociator(), 2)
    detections = [make_detection(0, 50), make_detection(20, 10), make_detection(40, 30)]
    assert list(update_tracker(tracker, 0, detections)) == [1, 2]
    assert [track.detection.box.height for track in tracker.tracks] == [50, 30]


@pytest.mark.parametrize("seed", range(5))
def test_tracker_never_reuses_id_or_exceeds_capacity(seed):
    rng, tracker = np.random.default_rng(seed), Tracker(OverlapAssociator(lost_s=1), 3)
    previous_ids, max_id = set(), 0
    for time in range(100):
        detections = [make_detection(*rng.integers(1, 120, 2)) for _ in range(rng.integers(6))]
        track_ids = set(update_tracker(tracker, time, detections))
        assert len(track_ids) == len(tracker.tracks) <= 3
        assert all(track_id > max_id for track_id in track_ids - previous_ids)
        previous_ids, max_id = track_ids, max(track_ids | {max_id})
    assert max_id > 10
