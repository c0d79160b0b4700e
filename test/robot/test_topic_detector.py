import math
from types import SimpleNamespace as Fields

import numpy as np
import pytest

from actrec_ros.data import DetectorStatus, Frame
from actrec_ros.messages import to_time_fields
from actrec_ros.robot.topic_detector import TopicDetector

IMAGE = np.zeros((120, 160), np.uint8)
PERIOD_NS = 10**8


def build_message(index, x=50.0, class_id="person", score=0.8):
    """The fields of a Detection2DArray with one 20×40 box, for frame `index`."""
    bbox = Fields(center=Fields(position=Fields(x=x, y=60.0)), size_x=20.0, size_y=40.0)
    results = [Fields(hypothesis=Fields(class_id=class_id, score=score))]
    header = Fields(stamp=Fields(**to_time_fields(index * PERIOD_NS)))
    return Fields(header=header, detections=[Fields(bbox=bbox, results=results)])


def process_frame(detector, index, *messages):
    detector.add_frame(Frame(IMAGE, index * PERIOD_NS), messages)
    return detector.collect_keyframes(index / 10)


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({}, [(40, 40, 20, 40)]),
        ({"class_id": "0"}, [(40, 40, 20, 40)]),
        ({"class_id": "Person", "x": 0.0}, [(0, 40, 10, 40)]),
        ({"class_id": "dog"}, []),
        ({"x": 1e300}, []),
        ({"x": math.nan}, []),
        ({"score": math.nan}, []),
    ],
)
def test_only_valid_person_boxes_are_decoded(fields, expected):
    (keyframe,) = process_frame(TopicDetector(), 1, build_message(1, **fields))
    assert [detection.box for detection in keyframe.detections] == expected


def test_boxes_are_rotated_with_image():
    (keyframe,) = process_frame(TopicDetector(90), 1, build_message(1))
    assert keyframe.detections[0].box == (40, 40, 40, 20)


@pytest.mark.parametrize("seed", range(5))
def test_early_late_and_missing_messages_keep_their_frames(seed):
    rng, detector, keyframe_count = np.random.default_rng(seed), TopicDetector(), 0
    arrivals = {index: index + rng.integers(-3, 30) for index in range(100) if rng.random() < 0.8}
    for now in range(100):
        messages = [build_message(i, 20.0 + i) for i, arrival in arrivals.items() if arrival == now]
        for keyframe in process_frame(detector, now, *messages):
            index = keyframe.stamp_ns // PERIOD_NS
            assert 0 <= now - index <= 20
            assert keyframe.detections[0].box.x == 10 + index
            keyframe_count += 1
        assert detector.status is DetectorStatus.OK
    assert keyframe_count > 25


@pytest.mark.parametrize("stamp_offset", [None, -25, 10**6])
def test_detector_is_silent_until_message_matches_frame(stamp_offset):
    detector = TopicDetector()
    for index in range(100, 140):
        messages = [build_message(index + stamp_offset)] if stamp_offset else []
        assert not process_frame(detector, index, *messages)
    assert detector.status is DetectorStatus.SILENT
    assert bool(detector.unmatched_count) == bool(stamp_offset)
    assert process_frame(detector, 140, build_message(139))
    assert detector.status is DetectorStatus.OK
