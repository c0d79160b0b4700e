import numpy as np
import pytest

from actrec_ros.data import BoundingBox, PersonCrop, Track
from actrec_ros.features.appearance import AppearanceFeatures
from actrec_ros.training.dataset import Clip
from actrec_ros.training.examples import ExampleExtractor
from actrec_ros.training.tracks import TrackStep, _compute_saliency, select_main_track

EXTRACTOR = ExampleExtractor(AppearanceFeatures(), 15, mirror=True)


def make_track(start, end, x, saliency):
    box = BoundingBox(x, 0, 40, 100)
    return [TrackStep(n / 10, box, None, None, saliency, None) for n in range(start, end)]


def test_main_track_links_across_gaps_and_ignores_bystanders():
    first, middle, last = (
        make_track(0, 10, 0, 5),
        make_track(12, 30, 30, 9),
        make_track(28, 40, 50, 5),
    )
    bystander, passer_by = make_track(0, 60, 60, 1), make_track(41, 50, 600, 5)
    chain = select_main_track([bystander, last, passer_by, first, middle, []])
    assert chain == first + middle + last[2:]


def test_saliency_is_lower_for_foliage_than_moving_limb():
    def make_crop(mask):
        mask = np.uint8(255) * np.kron(mask, np.ones((6, 6), np.uint8))
        return PersonCrop(Track(1, BoundingBox(0, 0, 72, 72)), mask, mask, (0, 0, 72, 72))

    leaves = np.random.default_rng(0).random((2, 12, 12)) < 0.35
    body = np.zeros((2, 12, 12), bool)
    body[:, :, :8] = True
    body[0, 1:4] = body[1, 6:9] = True
    assert _compute_saliency(*map(make_crop, body)) > _compute_saliency(*map(make_crop, leaves))


def test_extractor_keeps_clip_after_brief_occlusion(render_clip, make_frames):
    images = list(render_clip("wave"))
    images[10:13] = [np.zeros_like(images[0])] * 3
    (example,) = EXTRACTOR.extract_clips(make_frames(images), [Clip("clip", "wave")])
    assert len(example.steps) == 27


def test_extractor_mirrored_steps_match_flipped_frames(render_clip, make_frames):
    images, clips = list(render_clip("kick")), [Clip("clip", "kick")]
    (example,) = EXTRACTOR.extract_clips(make_frames(images), clips)
    (flipped,) = EXTRACTOR.extract_clips(make_frames(p[:, ::-1].copy() for p in images), clips)
    np.testing.assert_allclose(example.mirrored, flipped.steps, atol=0.02)


def test_extractor_slices_by_time_and_stops_after_last_clip(render_clip, make_frames):
    stream = iter(make_frames(render_clip("wave", seconds=5)))
    clips = [Clip("long", "b", start=2, end=3), Clip("long", "a", start=0.4, end=1)]
    first, second = EXTRACTOR.extract_clips(stream, clips)
    assert first.times == pytest.approx(np.arange(6, 15) / 15)
    assert second.times == pytest.approx(np.arange(30, 45) / 15)
    assert len(list(stream)) == 29
