import math

import numpy as np
import pytest

from actrec_ros.classification.dtw import DtwClassifier, pool_scores


def compute_reference_cost(window, template):
    """Mean distance along the minimum-cost path, which starts and ends anywhere in the template."""
    costs = [math.dist(window[0], frame) for frame in template]
    for step in window[1:]:
        costs = [
            math.dist(step, frame) + min(costs[max(index - 2, 0) : index + 1])
            for index, frame in enumerate(template)
        ]
    return min(costs) / len(window)


def make_random_clip(rng, length, size=4):
    return list(rng.normal(size=(length, 1, size)).astype(np.float32))


def get_costs(scores):
    return np.exp(-scores.label_scores) - 1e-3


@pytest.mark.parametrize("seed", range(12))
def test_streaming_scorer_matches_reference(seed):
    rng = np.random.default_rng(seed)
    size = int(rng.integers(1, 8))
    labels = [*range(3), *rng.integers(3, size=4)]
    clips = [make_random_clip(rng, rng.integers(1, 4 * size + 1)) for _ in labels]
    scorer = DtwClassifier(size).fit(clips, labels).create_scorer()
    query = make_random_clip(rng, 20)

    for count, rows in enumerate(query, 1):
        scores = scorer.score_step(rows)
        if count < size / 2:
            assert scores is None
            continue
        recent = np.concatenate(query[:count][-size:])
        costs = np.array([compute_reference_cost(recent, np.concatenate(clip)) for clip in clips])
        expected = [costs[np.equal(labels, label)].min() for label in range(3)]
        np.testing.assert_allclose(get_costs(scores), expected, rtol=1e-3)


def test_clip_score_is_mean_of_full_windows():
    rng = np.random.default_rng(0)
    classifier = DtwClassifier(5).fit([make_random_clip(rng, 12) for _ in range(2)], [0, 1])
    query = make_random_clip(rng, 150)
    streamed = list(map(classifier.create_scorer().score_step, query))[4:]
    np.testing.assert_allclose(
        classifier.score_clip(query).label_scores, pool_scores(streamed).label_scores, atol=1e-4
    )
    assert classifier.score_clip(query[:1]) is not None
    assert classifier.score_clip([]) is None


@pytest.mark.parametrize("speed", [0.5, 1, 2])
def test_template_segment_matches_at_half_to_double_speed(speed):
    template = make_random_clip(np.random.default_rng(1), 100)
    size = 6
    length = round(size / max(speed, 1))
    classifier = DtwClassifier(size).fit([template], [0])
    for start in range(90):
        query = [template[start + int(step * speed)] for step in range(length)]
        assert get_costs(classifier.score_clip(query))[0] < 0.01


def test_match_never_spans_two_templates():
    first, second = (list(np.full((3, 1, 1), value, np.float32)) for value in (0, 10))
    classifier = DtwClassifier(4).fit([first, second], [0, 0])
    assert get_costs(classifier.score_clip(first[:2] + second[:2]))[0] == pytest.approx(5, 1e-3)


def test_frame_limit_keeps_templates_of_rare_label():
    rng = np.random.default_rng(2)
    clips = [make_random_clip(rng, 3000), *(make_random_clip(rng, 30) for _ in range(101))]
    classifier = DtwClassifier(10, max_frames=600).fit(clips, [0, *[1] * 100, 2])
    assert 500 < len(classifier.to_arrays()["frames"]) <= 600
    assert get_costs(classifier.score_clip(clips[-1]))[2] < 0.01


def test_interest_points_are_averaged_per_step():
    points = np.array([[0, 2], [2, 4]], np.float32)
    classifier = DtwClassifier(2).fit([[points, points[:0]]], [0])
    query = [np.array([[1, 3]], np.float32), np.zeros((1, 2), np.float32)]
    assert get_costs(classifier.score_clip(query))[0] < 0.01
