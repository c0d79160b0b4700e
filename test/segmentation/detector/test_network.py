"""The backbone, heads and decoder of the built-in detector, and its weights on disk."""

import shutil
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest

from actrec_ros import Pipeline, Settings, open_recording
from actrec_ros.data import DetectorStatus
from actrec_ros.errors import ModelError
from actrec_ros.segmentation.detector import heads, weights
from actrec_ros.segmentation.detector.backbone import PATCH_SIZE_PX, resize_to_grid
from actrec_ros.segmentation.detector.decoding import decode_people
from actrec_ros.settings.fields import apply_overrides


def build_outputs(boxes, rows=12, columns=16):
    """Ideal outputs for people who fill `boxes`, given in patches."""
    outputs = np.full((rows, columns, heads.OUTPUT_COUNT), -9, np.float32)
    for left, top, width, height in boxes:
        for y in range(top, top + height):
            for x in range(left, left + width):
                distances = np.array(
                    [x - left, y - top, left + width - x - 1, top + height - y - 1]
                )
                outputs[y, x, heads.BOX] = np.log(distances + 0.5 + heads.BOX_OFFSET)
                outputs[y, x, heads.MASK] = outputs[y, x, heads.SCORE] = 9
    return outputs


@pytest.mark.parametrize("seed", range(20))
def test_decoder_separates_touching_people(seed):
    rng = np.random.default_rng(seed)
    edges = np.cumsum(rng.integers(2, 4, rng.integers(2, 6)))
    boxes = [
        (int(left), int(rng.integers(0, 4)), int(right - left), int(rng.integers(3, 8)))
        for left, right in pairwise(edges)
    ]
    people = decode_people(build_outputs(boxes), (160, 120))
    actual = sorted(person.box for person in people)
    np.testing.assert_allclose(actual, np.multiply(boxes, 10), atol=2)  # Masks are interpolated.


@pytest.mark.parametrize("seed", range(10))
def test_decoder_returns_disjoint_masks_for_random_outputs(seed):
    outputs = np.random.default_rng(seed).normal(0, 3, (9, 7, heads.OUTPUT_COUNT)).astype("f4")
    counts = np.zeros((50, 61), int)
    for person in decode_people(outputs, (61, 50)):
        counts[person.box.to_slices()] += person.mask > 0
        assert sum(person.posture_probabilities.values()) == pytest.approx(1, abs=1e-5)
    assert counts.max() == 1


@pytest.mark.parametrize("shape", [(480, 640, 3), (16, 8192), (8192, 16), (16, 16, 3)])
def test_resize_gives_whole_patches_for_any_shape(shape):
    height, width, channel_count = resize_to_grid(np.zeros(shape, np.uint8), 192).shape
    assert (height % PATCH_SIZE_PX, width % PATCH_SIZE_PX, channel_count) == (0, 0, 3)
    assert 128 <= height * width / PATCH_SIZE_PX**2 <= 256


def test_numpy_heads_match_pytorch(tmp_path):
    torch = pytest.importorskip("torch")
    from detector_training.network import HeadNetwork

    torch.manual_seed(0)
    network = HeadNetwork().eval()
    heads.save_heads(tmp_path / "h.npz", {k: v.numpy() for k, v in network.state_dict().items()})
    class_token, tokens = torch.randn(1, 384), torch.randn(1, 5, 7, 384)
    actual = heads.Heads(tmp_path / "h.npz").compute_outputs(
        class_token[0].numpy(), tokens[0].numpy()
    )
    np.testing.assert_allclose(actual, network(class_token, tokens)[0].detach(), atol=0.01)


def test_heads_of_later_version_are_refused(tmp_path):
    np.savez(tmp_path / "h.npz", version=2)
    with pytest.raises(ModelError, match="version 2"):
        heads.Heads(tmp_path / "h.npz")


def test_damaged_weights_are_not_found(detector_weights, tmp_path):
    path = tmp_path / detector_weights.name
    shutil.copy(detector_weights, path)
    assert weights.find_weights(tmp_path) == path
    path.write_bytes(path.read_bytes()[:-1000])
    assert weights.find_weights(tmp_path) is None


def test_download_with_wrong_checksum_is_refused(tmp_path, monkeypatch):
    hub = pytest.importorskip("huggingface_hub")
    pytest.importorskip("onnx")
    (tmp_path / "download").write_bytes(b"partial")
    monkeypatch.setattr(hub, "hf_hub_download", lambda *_, **__: tmp_path / "download")
    with pytest.raises(ModelError, match="SHA-256"):
        weights.prepare_weights(tmp_path / "weights")
    assert not list((tmp_path / "weights").iterdir())


def test_pipeline_runs_and_warns_without_weights(tmp_path, caplog):
    (tmp_path / "file").touch()
    settings = apply_overrides(Settings(), {"detector.weights_directory": f"{tmp_path}/file/x"})
    frame = next(iter(open_recording(Path(__file__).parents[3] / "demo/fall.mp4")))
    (state,) = Pipeline(settings).process(frame).states
    assert state.moment.detector is DetectorStatus.NO_WEIGHTS
    assert "actrec download" in caplog.text
