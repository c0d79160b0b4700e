import struct

import cv2
import numpy as np
import pytest

from actrec_ros.data import Sensor
from actrec_ros.errors import RecordingError
from actrec_ros.recordings import open_recording


def test_video_preserves_pixels_and_timestamps(tmp_path, color_images, write_video):
    times_ms = [0, 33, 66, 200, 233, 500, 510, 520, 700, 733, 1500, 1533]
    recording = open_recording(write_video(tmp_path / "é 12:30.mp4", color_images, times_ms))
    assert [round(frame.stamp_ns / 1e6) for frame in recording] == times_ms
    assert np.array_equal([frame.image for frame in recording], color_images)
    assert recording.frame_count == 12


@pytest.mark.parametrize(("cos", "sin", "quarter_turns"), [(0, 1, -1), (-1, 0, 2), (0, -1, 1)])
def test_video_applies_rotation_tag(tmp_path, color_images, write_video, cos, sin, quarter_turns):
    path = write_video(tmp_path / "phone.mp4", color_images)
    data = bytearray(path.read_bytes())
    matrix = (value << 16 for value in (cos, sin, 0, -sin, cos))
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, *matrix)
    path.write_bytes(data)
    assert np.array_equal(
        next(iter(open_recording(path))).image, np.rot90(color_images[0], quarter_turns)
    )


def test_video_reads_16_bit_as_depth(tmp_path, color_images, write_video):
    depth = [image[..., 0].astype(np.uint16) * 20 for image in color_images]
    path = write_video(tmp_path / "depth.mkv", depth, codec="ffv1", pixel_format="gray16le")
    recording = open_recording(path)
    assert recording.sensor is Sensor.DEPTH
    assert np.array_equal([frame.image for frame in recording], depth)


def test_video_truncated_yields_start_or_raises(tmp_path, color_images, write_video):
    mkv, mp4 = (write_video(tmp_path / name, color_images) for name in ("a.mkv", "a.mp4"))
    for path in (mkv, mp4):
        path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    assert np.array_equal([frame.image for frame in open_recording(mkv)][:6], color_images[:6])
    with pytest.raises(RecordingError, match=r"a\.mp4.*truncated"):
        open_recording(mp4)


@pytest.mark.parametrize("name", ["notes.txt", "notes.mp4", "notes.yaml"])
@pytest.mark.parametrize("lines", [0, 500])
def test_video_rejects_text_files(tmp_path, name, lines):
    (tmp_path / name).write_text("not a video\n" * lines)
    with pytest.raises(RecordingError, match=f"{name}: not a video"):
        open_recording(tmp_path / name)


def test_video_rejects_oversized_frames(tmp_path, write_video):
    path = write_video(tmp_path / "wide.mkv", [np.zeros((16, 9000, 3), np.uint8)])
    with pytest.raises(RecordingError, match="9000×16"):
        open_recording(path)


def test_video_reads_uncompressed_avi(data_dir):
    frames = list(open_recording(data_dir / "weizmann/colour/ido_run.avi"))
    assert (len(frames), frames[0].image.shape) == (36, (144, 180, 3))
    assert frames[25].stamp_ns == 10**9


def test_video_frames_are_marked_as_replay(tmp_path, color_images, write_video):
    recording = open_recording(write_video(tmp_path / "a.mp4", color_images))
    assert all(frame.is_replay for frame in recording)


@pytest.mark.parametrize(("fps", "expected_fps"), [(None, 15), (10, 10)])
def test_raw_h264_uses_header_rate_unless_fps_is_given(data_dir, fps, expected_fps):
    recording = open_recording(data_dir / "faults/header_15_fps.h264", fps=fps)
    assert recording.fps == expected_fps
    assert list(recording)[expected_fps].stamp_ns == 10**9


def test_raw_mjpeg_warns_of_assumed_rate_and_obeys_fps(tmp_path, color_images, caplog):
    path = tmp_path / "camera.mjpeg"
    path.write_bytes(b"".join(cv2.imencode(".jpg", image)[1].tobytes() for image in color_images))
    assert list(open_recording(path, fps=5))[5].stamp_ns == 10**9
    assert "assuming" not in caplog.text
    open_recording(path)
    assert "assuming 25 frames a second" in caplog.text


@pytest.mark.parametrize("name", ["a.mkv", "a.avi"])
def test_video_warns_only_if_truncated(tmp_path, color_images, write_video, caplog, name):
    path = write_video(tmp_path / name, color_images)
    assert len(list(open_recording(path))) == 12
    assert not caplog.text
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    list(open_recording(path))
    assert f"{name} is truncated" in caplog.text
