import cv2
import numpy as np
import pytest

from actrec_ros.data import Sensor
from actrec_ros.errors import RecordingError
from actrec_ros.recordings import is_recording, open_recording


def read_images(recording):
    return [frame.image for frame in recording]


@pytest.mark.parametrize("name", ["{}.png", "{}.JPG", "salle à manger {}.png", "cam0-d-{:03}.PNG"])
def test_image_sequence_ignores_unrelated_files(tmp_path, color_images, write_sequence, name):
    directory = write_sequence(tmp_path / "séjour 2", color_images, name)
    for ignored_name in (".DS_Store", "Thumbs.db", "labels.csv", "._1.png", "preview.png"):
        (directory / ignored_name).write_text("not an image")
    recording = open_recording(directory, fps=10)
    assert np.array_equal(read_images(recording), color_images)
    assert [frame.stamp_ns for frame in recording] == [n * 10**8 for n in range(12)]
    assert (recording.sensor, recording.frame_count, recording.dropped_count) == (
        Sensor.COLOR,
        12,
        0,
    )


def test_image_sequence_orders_timestamp_names_numerically(tmp_path, color_images):
    for name, image in zip(["9.95", "10.0", "10.05", "10.1", "10.15"], color_images, strict=False):
        cv2.imwrite(str(tmp_path / f"{name}.png"), image)
    assert np.array_equal(read_images(open_recording(tmp_path, fps=20)), color_images[:5])


def test_image_sequence_reads_16_bit_as_depth(tmp_path, write_sequence):
    depth = [np.full((24, 32), 1000 + n, np.uint16) for n in range(3)]
    recording = open_recording(write_sequence(tmp_path, depth), fps=30)
    assert recording.sensor is Sensor.DEPTH
    assert np.array_equal(read_images(recording), depth)


def test_image_sequence_drops_corrupt_file_and_keeps_stamps(
    tmp_path, color_images, write_sequence, caplog
):
    (write_sequence(tmp_path, color_images[:3]) / "0001.png").write_bytes(b"")
    recording = open_recording(tmp_path, fps=10)
    assert [frame.stamp_ns for frame in recording] == [10**8, 2 * 10**8]
    assert recording.dropped_count == 1
    assert "0001.png" in caplog.text


def test_image_sequence_rejects_mixed_series(tmp_path, color_images, write_sequence):
    write_sequence(tmp_path, color_images, "rgb_{}.png")
    write_sequence(tmp_path, color_images, "depth_{}.png")
    with pytest.raises(RecordingError, match=r"mixes.*_1\.png and .*_1\.png"):
        open_recording(tmp_path, fps=30)


def test_open_recording_names_cause_of_invalid_input(tmp_path, color_images, write_sequence):
    with pytest.raises(RecordingError, match="neither numbered images"):
        open_recording(tmp_path)
    write_sequence(tmp_path, color_images)
    for path, options, message_pattern in [
        (tmp_path / "gone", {}, "gone: No such file"),
        (tmp_path / "0001.png", {}, "single image"),
        (tmp_path, {"fps": 0}, "--fps is 0"),
        (tmp_path, {"fps": float("nan")}, "--fps is nan"),
        (tmp_path, {"sensor": Sensor.DEPTH}, "holds color images, but depth is required"),
        ("97", {}, "/dev/video97"),
    ]:
        with pytest.raises(RecordingError, match=message_pattern):
            open_recording(path, **options)


def test_is_recording_ignores_unrelated_files(tmp_path, color_images, write_sequence):
    write_sequence(tmp_path / "frames", color_images[:1])
    (tmp_path / "empty").mkdir()
    for name in ("a.MP4", "b.mcap", "c.bag", "._a.MP4", "notes.txt", "labels.csv"):
        (tmp_path / name).touch()
    found = {path.name for path in tmp_path.iterdir() if is_recording(path)}
    assert found == {"frames", "a.MP4", "b.mcap", "c.bag"}
