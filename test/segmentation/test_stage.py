import numpy as np
import pytest

from actrec_ros.data import FULL_FRAME_TRACK_ID, BoundingBox, Frame, Monitoring
from actrec_ros.errors import ImageError
from actrec_ros.segmentation.passthrough import MaskSegmenter
from actrec_ros.segmentation.stage import Segmenter
from actrec_ros.segmentation.timestamps import TimestampSanitizer
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides

TIMES_S = np.arange(60) / 10


def make_mask(scale=1):
    image = np.zeros((120 * scale, 160 * scale), np.uint8)
    image[20 * scale : 100 * scale, 60 * scale : 80 * scale] = 255
    return image


def sanitize_stamps(stamps_s):
    sanitizer = TimestampSanitizer()
    frames = (Frame(None, round(s * 1e9), arrival_ns=i * 10**8) for i, s in enumerate(stamps_s))
    return tuple(zip(*map(sanitizer.advance_time, frames), strict=True))


def get_track_endings(scene):
    return [(person.track.id, person.track.ended) for person in scene.people]


@pytest.mark.parametrize("stamp_s", [0, 1_800_000_000])
def test_sanitizer_uses_arrival_time_for_constant_stamps(stamp_s, caplog):
    times, restarts = sanitize_stamps([stamp_s] * len(TIMES_S))
    assert (times, any(restarts)) == (pytest.approx(TIMES_S), False)
    assert caplog.text.count("arrival time") == 1


def test_sanitizer_ignores_isolated_early_stamps():
    times, restarts = sanitize_stamps(100 + TIMES_S - 0.7 * (np.arange(len(TIMES_S)) % 15 == 14))
    assert (times, any(restarts)) == (pytest.approx(TIMES_S), False)


def test_sanitizer_restarts_on_replay_loop():
    times, restarts = sanitize_stamps(np.tile(100 + TIMES_S[:20], 3))
    assert (times, np.flatnonzero(restarts).tolist()) == (pytest.approx(TIMES_S), [20, 40])


@pytest.mark.parametrize("seed", range(10))
def test_sanitizer_time_is_monotonic(seed):
    steps = np.random.default_rng(seed).choice([0.1, 0.1, 0, -0.5, -5, 2, 500], 200)
    assert np.diff(sanitize_stamps(np.cumsum(steps))[0]).min() >= 0


@pytest.mark.parametrize(("scale", "stamp_s"), [(2, 10.1), (1, 0)], ids=["new size", "loop"])
def test_segmenter_ends_tracks_on_restart_without_reusing_ids(scale, stamp_s):
    segmenter = Segmenter(apply_overrides(Settings(), {"segmentation.whole_frame": True}))
    frames = [(1, 10), (scale, stamp_s), (scale, stamp_s + 0.1)]
    scenes = [segmenter.process(Frame(make_mask(n), round(s * 1e9))) for n, s in frames]
    assert list(map(get_track_endings, scenes)) == [
        [(1, False), (FULL_FRAME_TRACK_ID, False)],
        [(1, True), (2, False), (FULL_FRAME_TRACK_ID, True)],
        [(2, False), (FULL_FRAME_TRACK_ID, False)],
    ]
    assert scenes[-1].people[0].track.box == BoundingBox(*np.multiply((60, 20, 20, 80), scale))


def test_monitor_reports_frozen_until_image_changes():
    segmenter = Segmenter(Settings())
    images = [make_mask()] * 12 + [make_mask()[:, ::-1]]
    scenes = [segmenter.process(Frame(image, n * 10**9)) for n, image in enumerate(images)]
    frozen = [scene.moment.time for scene in scenes if scene.moment.monitoring == Monitoring.FROZEN]
    assert frozen == [10, 11]


@pytest.mark.parametrize(
    "image", [np.zeros((32, 32)), np.zeros((32, 32, 4), "u1"), make_mask()[:8]]
)
def test_segmenter_rejects_invalid_image(image):
    with pytest.raises(ImageError, match="unsupported image"):
        Segmenter(Settings()).process(Frame(image, 0))


def test_segmenter_selects_mask_input_after_black_frames():
    segmenter = Segmenter(Settings())
    images = [make_mask() * 0, make_mask(), make_mask() * 0]
    scenes = [segmenter.process(Frame(image, n * 10**8)) for n, image in enumerate(images)]
    assert list(map(get_track_endings, scenes)) == [[], [(1, False)], [(1, True)]]
    statuses = [scene.moment.monitoring for scene in scenes]
    assert statuses == [Monitoring.CANNOT_SEE, Monitoring.OK, Monitoring.OK]


def test_segmenter_uses_injected_implementation():
    frame = Frame(make_mask() // 2 + 60, 0)
    assert not Segmenter(Settings()).process(frame).people
    (person,) = Segmenter(Settings(), create_segmenter=MaskSegmenter).process(frame).people
    assert person.track.box == (60, 20, 20, 80)
