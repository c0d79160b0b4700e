"""Gaussian mixtures, and the two classifiers that are built on them."""

import numpy as np
import pytest
from scipy.special import logsumexp, softmax
from scipy.stats import multivariate_normal

from actrec_ros.classification.fisher import FisherClassifier
from actrec_ros.classification.fisher_encoding import FisherEncoder, compute_temporal_weights
from actrec_ros.classification.gmm import AdaptedGmmClassifier
from actrec_ros.classification.mixture import DiagonalGmm, GmmConfig
from actrec_ros.classification.mixture_inputs import DescriptorLayout
from actrec_ros.errors import DatasetError

ACTIONS = [(0, 1), (2, 3), (4, 5)]
FACTORIES = {
    # Fewer components than prototypes, as in real data: an exact fit has only noise as gradient.
    "fisher": lambda: FisherClassifier(components=2),
    "gmm": AdaptedGmmClassifier,
    "published": lambda: AdaptedGmmClassifier("published"),
}


@pytest.fixture(scope="module", params=FACTORIES)
def classifier(request, fit_classifier):
    return fit_classifier(FACTORIES[request.param](), ACTIONS)


def make_random_gmm(rng):
    return DiagonalGmm(rng.dirichlet([5] * 3), rng.normal(size=(3, 4)), rng.uniform(0.3, 2, (3, 4)))


@pytest.mark.parametrize("seed", range(3))
def test_gmm_densities_match_scipy(seed):
    rng = np.random.default_rng(seed)
    gmm, rows = make_random_gmm(rng), rng.normal(0, 3, (20, 4))
    normals = map(multivariate_normal, gmm.means, gmm.variances)
    logs = np.transpose([normal.logpdf(rows) for normal in normals]) + np.log(gmm.weights)
    np.testing.assert_allclose(gmm.compute_log_likelihoods(rows), logsumexp(logs, axis=1))
    np.testing.assert_allclose(gmm.compute_posteriors(rows), softmax(logs, axis=1), atol=1e-9)


def test_gmm_fit_recovers_two_clusters():
    rng = np.random.default_rng(0)
    rows = np.vstack([rng.normal(-3, 1, (1500, 2)), rng.normal(3, 0.5, (500, 2))])
    gmm = DiagonalGmm.fit(rows, 2, rng)
    expected = np.array([[0.75, -3, -3, 1, 1], [0.25, 3, 3, 0.25, 0.25]])
    expected[:, 3:] += GmmConfig().regularization_ratio * rows.var(axis=0).mean()
    np.testing.assert_allclose(gmm.to_table()[np.argsort(-gmm.weights)], expected, atol=0.1)


@pytest.mark.parametrize("row_count", [1, 100])
def test_gmm_fit_on_identical_rows_is_finite(row_count):
    rows = np.ones((row_count, 3), np.float32)
    assert np.isfinite(
        DiagonalGmm.fit(rows, 4, np.random.default_rng(0)).compute_log_likelihoods(rows)
    ).all()


def test_map_adaptation_moves_only_occupied_components():
    background = DiagonalGmm(np.array([0.5, 0.5]), np.array([[-10.0], [10.0]]), np.ones((2, 1)))
    adapted = background.adapt_map(np.random.default_rng(0).normal(11, 1, (1000, 1)))
    np.testing.assert_allclose(adapted.means[:, 0], [-10, 11], atol=0.1)
    assert adapted.weights[1] > 0.95


def test_fisher_gradients_match_finite_differences():
    rng = np.random.default_rng(0)
    gmm, steps = make_random_gmm(rng), [rng.normal(size=(count, 4)) for count in (3, 0, 5)]
    gradients, _ = FisherEncoder(
        DescriptorLayout(has_points=False, uses_position=False), [gmm]
    ).compute_gradients(steps)
    scales = np.sqrt(gmm.variances / gmm.weights[:, None]).ravel()
    for index, delta in enumerate(1e-6 * np.eye(12).reshape(12, 3, 4)):
        shifted = DiagonalGmm(gmm.weights, gmm.means + delta, gmm.variances)
        differences = [
            (shifted.compute_log_likelihoods(r) - gmm.compute_log_likelihoods(r)).sum()
            for r in steps
        ]
        expected = np.array(differences) / 1e-6 * scales[index]
        np.testing.assert_allclose(gradients[:, index], expected, atol=1e-3)


def test_classifier_labels_new_clips_at_any_speed(classifier, make_clip):
    rng = np.random.default_rng(2)
    for label, prototypes in enumerate(ACTIONS):
        for steps in (10, 30, 200):
            assert (
                classifier.score_clip(make_clip(rng, prototypes, steps)).label_scores.argmax()
                == label
            )


def test_unseen_class_has_lower_in_distribution_score(classifier, make_clip):
    rng = np.random.default_rng(2)
    known = [
        classifier.score_clip(make_clip(rng, prototypes)).in_distribution_score
        for prototypes in ACTIONS
    ]
    assert classifier.score_clip(make_clip(rng, (8, 9))).in_distribution_score < min(known)


def test_scorer_follows_action_changes(classifier, make_clip, make_idle_steps):
    rng, scorer = np.random.default_rng(2), classifier.create_scorer()
    for label, prototypes in enumerate(ACTIONS):
        *_, scores = map(scorer.score_step, make_clip(rng, prototypes))
        assert scores.label_scores.argmax() == label
    *_, idle_scores = map(scorer.score_step, make_idle_steps(classifier.window_steps))
    assert (
        idle_scores is None
        or idle_scores.in_distribution_score < 0.2 * scores.in_distribution_score
    )


def test_array_round_trip_keeps_scores(classifier, make_clip):
    clip = make_clip(np.random.default_rng(2), ACTIONS[0])
    restored = type(classifier).from_arrays(classifier.to_arrays())
    before, after = (each.score_clip(clip) for each in (classifier, restored))
    np.testing.assert_allclose(after.label_scores, before.label_scores, atol=1e-4)
    assert after.in_distribution_score == pytest.approx(before.in_distribution_score, abs=1e-4)


@pytest.mark.parametrize("name", FACTORIES)
def test_fit_without_motion_raises_with_remedy(name, make_idle_steps):
    with pytest.raises(DatasetError, match=r"no clip contains motion.*--features pca"):
        FACTORIES[name]().fit([make_idle_steps(20), make_idle_steps(20)], [0, 1])


@pytest.mark.parametrize("name", FACTORIES)
def test_fit_accepts_one_label_without_motion(name, make_clip, make_idle_steps):
    rng = np.random.default_rng(0)
    clips = [make_clip(rng, ACTIONS[0]), make_clip(rng, ACTIONS[1]), make_idle_steps(20)]
    scores = FACTORIES[name]().fit(clips, [0, 1, 2]).score_clip(make_clip(rng, ACTIONS[1]))
    assert np.isfinite(scores.label_scores).all()
    assert scores.label_scores.argmax() == 1


def test_fisher_distinguishes_reversed_action(fit_classifier, make_clip):
    actions = [(0, 1, 2), (2, 1, 0)]
    classifier, rng = fit_classifier(FACTORIES["fisher"](), actions), np.random.default_rng(2)
    assert [
        classifier.score_clip(make_clip(rng, prototypes)).label_scores.argmax()
        for prototypes in actions
    ] == [0, 1]


def test_fisher_score_ignores_idle_steps(fit_classifier, make_clip, make_idle_steps):
    classifier, clip = (
        fit_classifier(FACTORIES["fisher"](), ACTIONS),
        make_clip(np.random.default_rng(2), (0, 1)),
    )
    padded_clip = make_idle_steps(9) + clip[:5] + make_idle_steps(7) + clip[5:]
    expected, actual = (classifier.score_clip(steps).label_scores for steps in (clip, padded_clip))
    np.testing.assert_allclose(actual, expected, atol=1e-3)


def test_fisher_scorer_matches_batch_encoding(fit_classifier, make_clip):
    classifier = fit_classifier(FACTORIES["fisher"](), ACTIONS)
    encoder, scorer = classifier.encoder, classifier.create_scorer()
    steps = make_clip(np.random.default_rng(2), (0, 3, 4, 1), steps=50)
    for count, scores in list(enumerate(map(scorer.score_step, steps), 1))[3:]:
        gradients, motion = encoder.compute_gradients(steps[:count][-classifier.window_steps :])
        vector = encoder.encode_gradients(gradients, compute_temporal_weights(motion))
        expected = classifier.window_ridge.score_vector(vector)
        np.testing.assert_allclose(scores.label_scores, expected.label_scores, atol=1e-3)
