import itertools

import numpy as np
import pytest

from actrec_ros.classification.fisher import FisherClassifier
from actrec_ros.classification.gmm import AdaptedGmmClassifier
from actrec_ros.classification.localization import localize_actions
from actrec_ros.classification.localization_search import Segment, select_boxes, select_segments

ACTIONS = [(0, 1), (2, 3), (4, 5)]


def list_spans(length):
    return list(itertools.combinations(range(length + 1), 2))


def enumerate_selections(start, end):
    """Yield every set of non-overlapping segments between `start` and `end`."""
    yield []
    for first, last in itertools.combinations(range(start, end + 1), 2):
        yield from ([(first, last), *suffix] for suffix in enumerate_selections(last, end))


def compute_reference_gain(gains, steps):
    return max(
        sum(gains.get(span, -np.inf) for span in selection)
        for selection in enumerate_selections(0, steps)
    )


def assert_no_overlap(actual):
    assert all(one.end <= other.start for one, other in itertools.pairwise(actual))


@pytest.mark.parametrize("seed", range(30))
def test_select_boxes_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    steps, labels, side = rng.integers(1, (8, 4, 4))
    grids = rng.normal(-0.3, 1, (steps, labels, side, side))
    if seed % 2:
        grids = grids.round()  # Ties, and cells without points.
    box_cost, step_cost = rng.choice([0, 0.5, 2]), rng.choice([0, 0.3])

    def compute_gain(label, start, end, rows, columns):
        inside = grids[start:end, label][:, rows][:, :, columns]
        return inside.sum() - box_cost - step_cost * (end - start)

    sides = [range(*span) for span in list_spans(side)]
    shapes = list(itertools.product(range(labels), sides, sides))
    gains = {
        span: max(compute_gain(label, *span, rows, columns) for label, rows, columns in shapes)
        for span in list_spans(steps)
    }
    actual = select_boxes(grids, box_cost, step_cost)
    assert_no_overlap(actual)
    assert sum(compute_gain(*box) for box in actual) == pytest.approx(
        compute_reference_gain(gains, steps)
    )


@pytest.mark.parametrize("seed", range(20))
def test_select_segments_matches_brute_force(seed):
    rng = np.random.default_rng(seed)
    steps = int(rng.integers(1, 9))
    gains = {span: rng.normal() for span in list_spans(steps) if rng.random() < 0.6}
    actual = select_segments(
        [(gain, Segment(0, *span)) for span, gain in gains.items() if span[1] == end]
        for end in range(1, steps + 1)
    )
    assert_no_overlap(actual)
    total = sum(gains[each.start, each.end] for each in actual)
    assert total == pytest.approx(compute_reference_gain(gains, steps))


@pytest.fixture(scope="module", params=["fisher", "gmm"])
def classifier(request, fit_classifier):
    fisher = request.param == "fisher"
    return fit_classifier(
        FisherClassifier(components=2) if fisher else AdaptedGmmClassifier(), ACTIONS
    )


@pytest.mark.parametrize("idle_step_count", [0, 245])
def test_localization_returns_interval_and_box_of_each_action(
    classifier, make_clip, make_idle_steps, idle_step_count
):
    """With 245 idle steps, an action list_spans a chunk boundary."""
    rng, steps, expected = np.random.default_rng(2), make_idle_steps(idle_step_count), []
    for label, center, gap in ((2, (50, 60), 0), (0, (200, 90), 30), (1, (120, 180), 5)):
        expected.append((label, len(steps), center))
        steps += make_clip(rng, ACTIONS[label], center=center) + make_idle_steps(gap)
    for actual, (label, start, center) in zip(
        localize_actions(classifier, steps), expected, strict=True
    ):
        assert actual.label == label
        np.testing.assert_allclose((actual.start, actual.end), (start, start + 20), atol=3)
        np.testing.assert_allclose(actual.box, (center[0] - 10, center[1] - 10, 20, 20), atol=8)


def test_box_excludes_distractor_motion(fit_classifier, make_clip):
    rng = np.random.default_rng(2)
    action, distractor = (
        make_clip(rng, ACTIONS[0], center=(50, 50)),
        make_clip(rng, (2, 4), center=(250, 50)),
    )
    steps = [np.vstack([rows, others[:1]]) for rows, others in zip(action, distractor, strict=True)]
    (actual,) = localize_actions(fit_classifier(AdaptedGmmClassifier(), ACTIONS), steps)
    assert actual.label == 0
    assert actual.box.x + actual.box.width < 70


@pytest.mark.parametrize("steps", [0, 40])
def test_localization_without_motion_returns_nothing(classifier, make_idle_steps, steps):
    assert localize_actions(classifier, make_idle_steps(steps)) == []
