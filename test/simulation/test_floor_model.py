import numpy as np
import pytest

from actrec_ros.segmentation.depth.floor_people import compute_probabilities


def test_numpy_network_matches_torch():
    torch = pytest.importorskip("torch")
    from simulation.build_floor_model import FloorNetwork

    torch.manual_seed(0)
    network, inputs = FloorNetwork(), torch.randn(1, 8, 37, 50)
    network(inputs)  # Changes the batch normalization statistics.
    expected = torch.sigmoid(network.eval()(inputs))[0].detach().numpy()
    actual = compute_probabilities(inputs[0].numpy().transpose(1, 2, 0), network.to_arrays())
    np.testing.assert_allclose(actual[::4, ::4], expected, atol=1e-4)
