import numpy as np
import pytest

from actrec_ros.features.stip import layout

FEATURE_COUNT = layout.REDUCED[-1].stop
PROTOTYPES = np.random.default_rng(0).normal(size=(12, FEATURE_COUNT))


@pytest.fixture(scope="session")
def make_clip():
    """Generate transformed interest points around `center` that visit `prototypes` in order."""

    def make(rng, prototypes, steps=20, center=(100, 100)):
        clip = []
        for step in range(steps):
            prototype = PROTOTYPES[prototypes[step * len(prototypes) // steps]]
            rows = rng.normal(prototype, 0.5, (rng.integers(3, 9), FEATURE_COUNT)).astype(
                np.float32
            )
            rows[:, [layout.X, layout.Y]] = center + rng.uniform(-10, 10, (len(rows), 2))
            rows[:, layout.MOTION] = rng.uniform(0.05, 0.2, len(rows))
            clip.append(rows)
        return clip

    return make


@pytest.fixture(scope="session")
def make_idle_steps():
    return lambda steps: [np.zeros((0, FEATURE_COUNT), np.float32)] * steps


@pytest.fixture(scope="session")
def fit_classifier(make_clip):
    """Fit a classifier to six clips of each action."""

    def fit(classifier, actions):
        rng, labels = np.random.default_rng(1), list(range(len(actions))) * 6
        return classifier.fit([make_clip(rng, actions[label]) for label in labels], labels)

    return fit
