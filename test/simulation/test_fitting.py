import numpy as np
import pytest

pytest.importorskip("torch")
pytest.importorskip("numba")

from actrec_ros.classification.model_file import load_model, save_model
from actrec_ros.classification.network import DILATIONS, NetworkClassifier
from actrec_ros.classification.network_inputs import project_silhouettes
from actrec_ros.data import ACTIVITIES, POSTURES, VIEWS, Sensor
from actrec_ros.features import body
from simulation.build_models import assemble_model
from simulation.learning.batches import MAX_SEQUENCE_LENGTH, BatchSampler, build_batch
from simulation.learning.examples import Example
from simulation.learning.fitting import fit_network

SEQUENCE_LENGTHS = [MAX_SEQUENCE_LENGTH, 1, sum(DILATIONS) + 5]


def sample_features(rng, step_count):
    features = rng.random((step_count, body.FEATURE_COUNT), np.float32)
    features[:, body.POSITION][:, :2] -= 1
    return features


@pytest.fixture(scope="module")
def sampler():
    rng = np.random.default_rng(0)
    class_counts = [len(ACTIVITIES), len(POSTURES), len(VIEWS), 2, 2, 2]
    return BatchSampler(
        [
            Example(sample_features(rng, 100), rng.integers(class_counts, size=(100, 6)), False)
            for _ in range(6)
        ]
    )


@pytest.fixture(scope="module")
def networks(sampler):
    return [fit_network(sampler, seed, update_count=10) for seed in range(2)]


def compute_both_logits(classifier, networks):
    """Return the logits of NumPy step by step, and of PyTorch on the concatenated sequences."""
    rng = np.random.default_rng(1)
    sequences = [sample_features(rng, length) for length in SEQUENCE_LENGTHS]
    actual = []
    for features in sequences:
        scorer = classifier.create_scorer()
        actual += [np.concatenate(scorer.compute_outputs(step[None])) for step in features]
    projected = project_silhouettes(np.vstack(sequences), classifier.shape_basis)
    unused = np.empty(0)
    batch = build_batch(projected, SEQUENCE_LENGTHS, labels=unused, weights=unused)
    expected = np.mean([network(batch).detach().numpy() for network in networks], axis=0)
    assert expected.std(axis=0).min() > 0.02, "the logits must depend on the inputs"
    return np.array(actual), expected


def test_numpy_inference_with_float32_weights_matches_pytorch(sampler, networks):
    arrays = {name: value[None] for name, value in networks[0].to_arrays().items()}
    classifier = NetworkClassifier({"shape_basis": sampler.shape_basis, **arrays})
    np.testing.assert_allclose(*compute_both_logits(classifier, networks[:1]), atol=1e-4)


def test_saved_float16_ensemble_matches_mean_of_pytorch_networks(sampler, networks, tmp_path):
    path = tmp_path / "model.actrec"
    save_model(assemble_model(Sensor.COLOR, 6, sampler.shape_basis, networks), path)
    classifier = load_model(path).classifier
    np.testing.assert_allclose(*compute_both_logits(classifier, networks), atol=5e-3)
