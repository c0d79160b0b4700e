import dataclasses

import numpy as np
import pytest
from actrec_ros.msg import ActivityState
from rclpy.serialization import deserialize_message, serialize_message

from actrec_ros import data
from actrec_ros.messages import Origin, set_fields, state_from_message, to_state_fields
from actrec_ros.nodes import conversions

ORIGIN = Origin("hall", "/hall/depth", "optical", data.Intrinsics(52.5, 52.0, 31.5, 23.5), 180)
EXTENT = data.Extent(*(0.1 * n + 1 / 3 for n in range(len(data.Extent._fields))))
APPEARANCE = data.Appearance(1 / 7, True, 0.9, (0.1, 0.2, 0.3, 0.4), (0.5, 0.3, 0.2))
TRACK = data.Track(
    7, data.BoundingBox(1, 2, 3, 4), (0.1, -0.2, 2.3), EXTENT, False, True, APPEARANCE
)
FRAME_INFO = data.FrameInfo(
    1_700_000_000_123_456_789,
    1 / 3,
    data.Sensor.DEPTH,
    (64, 48),
    data.Monitoring.FROZEN,
    view_changed=True,
    is_replay=True,
    detector=data.DetectorStatus.SILENT,
    camera_offset=(1.5, -2.5),
)
PIXELS = np.arange(24).reshape(4, 6)
PERSON = data.PersonCrop(
    TRACK, (PIXELS * 999).astype(np.uint16), PIXELS.astype(np.uint8), (0.1, 0.2, 0.3, 0.4)
)
MATRIX = (PIXELS / 7).astype(np.float32)
FEATURES = data.PersonFeatures(TRACK, MATRIX, (MATRIX.T, MATRIX[:0]))


def round_trip(message):
    return deserialize_message(serialize_message(message), type(message))


@pytest.mark.parametrize("example", [TRACK, FRAME_INFO, PERSON, FEATURES], ids=type)
def test_examples_set_every_dataclass_field(example):
    for field in dataclasses.fields(example):
        assert getattr(example, field.name) is not field.default, field.name


def test_scene_round_trip_is_lossless():
    minimal_crop = dataclasses.replace(PERSON, track=data.Track(8, data.BoundingBox(0, 0, 6, 4)))
    scene = data.Scene(FRAME_INFO, (PERSON, minimal_crop))
    message = round_trip(conversions.scene_to_message(scene, ORIGIN, 2**63))
    actual = conversions.scene_from_message(message)
    np.testing.assert_equal(dataclasses.asdict(actual), dataclasses.asdict(scene))
    assert conversions.origin_from_message(message.moment) == ORIGIN


def test_features_round_trip_is_lossless():
    features = data.SceneFeatures(FRAME_INFO, (FEATURES,))
    frame_info = conversions.frame_info_to_message(FRAME_INFO, ORIGIN, 1)
    actual = conversions.features_from_message(
        round_trip(conversions.features_to_message(features, frame_info))
    )
    np.testing.assert_equal(dataclasses.asdict(actual), dataclasses.asdict(features))


def test_state_round_trip_sets_every_message_field():
    probabilities = {"lying": 0.75, "sitting": 0.25}
    state = data.State(
        FRAME_INFO, TRACK, "lying", 0.75, probabilities, "side", "lying", True, data.Fall("f", 5)
    )
    state = dataclasses.replace(state, fall_probability=0.5, zone="bed")
    fields = to_state_fields(state, ORIGIN)
    assert fields.keys() == ActivityState.get_fields_and_field_types().keys()
    actual = state_from_message(round_trip(set_fields(ActivityState(), fields)))
    assert actual.track == dataclasses.replace(TRACK, extent=None, appearance=None)
    assert dataclasses.replace(actual, moment=FRAME_INFO, track=TRACK) == state
    unpublished = {"time": FRAME_INFO.time, "camera_offset": FRAME_INFO.camera_offset}
    assert dataclasses.replace(actual.moment, **unpublished) == FRAME_INFO


def test_unknown_monitoring_value_is_not_ok():
    assert state_from_message(ActivityState(monitoring=99)).moment.monitoring != data.Monitoring.OK
