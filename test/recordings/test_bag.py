import contextlib
import shutil
import sqlite3
import tracemalloc

import numpy as np
import pytest

from actrec_ros.data import Sensor
from actrec_ros.errors import RecordingError
from actrec_ros.recordings import open_recording

STORAGE_FORMATS = [
    ("mcap", None),
    ("mcap", "storage"),
    ("mcap", "message"),
    ("mcap", "file"),
    ("sqlite3", None),
    ("sqlite3", "message"),
    ("sqlite3", "file"),
    ("ros1", None),
    ("ros1", "lz4"),
    ("ros1", "bz2"),
]


@pytest.fixture(scope="module")
def depth_images(color_images):
    return [image[..., 0].astype(np.uint16) * 20 for image in color_images]


def read_images(recording):
    return [frame.image for frame in recording]


def find_storage_file(bag):
    return bag if bag.is_file() else next(f for f in bag.iterdir() if f.suffix != ".yaml")


def build_bag_path(directory, storage):
    return directory / ("café #1.bag" if storage == "ros1" else "café #1")


@pytest.mark.parametrize(("storage", "compression"), STORAGE_FORMATS)
def test_bag_reads_each_storage_and_compression(
    tmp_path, color_images, write_bag, caplog, storage, compression
):
    bag = write_bag(tmp_path / "a.bag" if storage == "ros1" else tmp_path / "a",
                    {"/cam/image": color_images}, storage, compression)  # fmt: skip
    bag = bag.rename(build_bag_path(tmp_path, storage))
    for path in (bag, find_storage_file(bag)):
        recording = open_recording(path)
        assert np.array_equal(read_images(recording), color_images)
        assert np.diff([frame.stamp_ns for frame in recording]).tolist() == [40_000_000] * 11
        assert (recording.topic, recording.frame_id) == ("/cam/image", "cam")
        assert (recording.frame_count, round(recording.fps)) == (12, 25)
    assert not caplog.text


@pytest.mark.parametrize(("storage", "compression"), [("mcap", None), ("sqlite3", "file")])
def test_bag_reads_split_parts_in_order(tmp_path, color_images, write_bag, storage, compression):
    (tmp_path / "bag").mkdir()
    for n, image in enumerate(color_images):
        part = write_bag(tmp_path / f"bag_{n}", {"/cam/image": [image]}, storage, compression, n)
        shutil.move(find_storage_file(part), tmp_path / "bag")
    assert np.array_equal(read_images(open_recording(tmp_path / "bag")), color_images)


@pytest.mark.parametrize(("storage", "compression"), STORAGE_FORMATS)
def test_bag_recovers_frames_when_truncated(tmp_path, write_bag, caplog, storage, compression):
    color_images = list(np.random.default_rng(0).integers(0, 256, (16, 240, 320, 3), np.uint8))
    bag = tmp_path / ("a.bag" if storage == "ros1" else "a")
    file = find_storage_file(write_bag(bag, {"/cam/image": color_images}, storage, compression))
    if bag.is_dir():
        (bag / "metadata.yaml").unlink()
    file.write_bytes(file.read_bytes()[: file.stat().st_size * 3 // 4])
    recovered = read_images(open_recording(bag))
    assert 8 <= len(recovered) < 16
    assert np.array_equal(recovered, color_images[: len(recovered)])
    assert caplog.text.count("truncated") == 1

    file.write_bytes(file.read_bytes()[:200])
    with pytest.raises(RecordingError, match="truncated"):
        open_recording(bag)


def test_bag_reads_write_ahead_log(tmp_path, color_images, write_bag):
    file = find_storage_file(
        write_bag(tmp_path / "open", {"/cam/image": color_images[:1]}, "sqlite3")
    )
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript(
            "PRAGMA journal_mode = WAL; INSERT INTO messages (topic_id, timestamp, data) "
            "SELECT topic_id, timestamp + 1, data FROM messages;"
        )
        shutil.copytree(tmp_path / "open", tmp_path / "crashed")
    assert len(read_images(open_recording(tmp_path / "crashed"))) == 2


def test_bag_streams_with_bounded_memory(tmp_path, write_bag):
    bag = write_bag(tmp_path / "a", {"/cam/image": [np.ones((240, 320, 3), np.uint8)] * 200})
    recording = open_recording(bag)
    tracemalloc.start()
    count = sum(1 for _ in recording)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 200
    assert peak < find_storage_file(bag).stat().st_size / 4


def test_bag_selects_stream_by_sensor_or_topic(tmp_path, color_images, depth_images, write_bag):
    topics = {
        "/color/image/compressed": color_images,
        "/color/camera_info": 70.0,
        "/depth/image/compressedDepth": depth_images,
        "/depth/camera_info": 50.0,
    }
    bag = write_bag(tmp_path / "a", topics)
    with pytest.raises(RecordingError, match=r"(?s)--topic.*/color/image.*/depth/image.*depth, 64"):
        open_recording(bag)
    with pytest.raises(RecordingError, match=r"(?s)no images on /typo.*/color/image"):
        open_recording(bag, topic="/typo")
    for options in ({"sensor": Sensor.DEPTH}, {"topic": "depth/image"}):
        frames = list(open_recording(bag, **options))
        assert np.array_equal(read_images(frames), depth_images)
        assert frames[0].intrinsics == (50, 50, 32, 24)
    assert np.array_equal(read_images(open_recording(bag, sensor=Sensor.COLOR)), color_images)


def test_bag_ignores_camera_info_of_other_camera(tmp_path, depth_images, write_bag):
    bag = write_bag(tmp_path / "a", {"/depth/image": depth_images, "/color/camera_info": 70.0})
    assert next(iter(open_recording(bag))).intrinsics is None


def test_bag_selects_one_transport_of_single_camera(tmp_path, color_images, write_bag):
    topics = {
        "/cam/image": color_images,
        "/cam/image/compressed": color_images,
        "/overlay": color_images,
    }
    assert open_recording(write_bag(tmp_path / "a", topics)).topic == "/cam/image"
    topics["/cam/image"] = color_images[:3]
    assert open_recording(write_bag(tmp_path / "b", topics)).topic == "/cam/image/compressed"


def test_bag_without_images_raises(tmp_path, write_bag):
    with pytest.raises(RecordingError, match="no images"):
        open_recording(write_bag(tmp_path / "a", {"/cam/camera_info": 70.0}))


def test_bag_drops_and_logs_corrupt_messages(tmp_path, color_images, write_bag, caplog):
    corrupt = [np.zeros_like(color_images[0])] * 5
    recording = open_recording(write_bag(tmp_path / "a", {"/cam/image": corrupt + color_images}))
    assert np.array_equal(read_images(recording), color_images)
    assert recording.dropped_count == 5
    assert caplog.text.count("64×48 bgr8 image has step 0") == 3
    assert "5 images in total" in caplog.text


def test_bag_decodes_real_driver_recordings(data_dir):
    pytest.importorskip("rosbags")

    def read_first_frame(name, **options):
        return next(iter(open_recording(data_dir / "bags" / name, **options)))

    depth_images = read_first_frame("ctu_vras/raw.bag", sensor=Sensor.DEPTH).image
    assert depth_images.any()
    assert np.array_equal(read_first_frame("ctu_vras/compressedDepth.bag").image, depth_images)
    assert np.array_equal(
        read_first_frame("ctu_vras/compressed.bag", sensor=Sensor.DEPTH).image, depth_images
    )
    for camera in ("hand_color", "hand_mono", "frontleft"):
        raw, jpeg = (
            read_first_frame(f"ctu_vras/{name}.bag", topic=f"/spot/camera/{camera}/image").image
            for name in ("raw", "compressed")
        )
        assert np.abs(raw.astype(int) - jpeg).mean() < 6
    with pytest.raises(RecordingError, match=r"(?s)--topic.*frontleft.*hand_color.*hand_mono"):
        read_first_frame("ctu_vras/raw.bag")

    assert read_first_frame("fiducials/aruco_images.bag").image.shape == (960, 1280, 3)
    realsense = read_first_frame("librealsense/single_depth_color_640x480.bag", sensor=Sensor.DEPTH)
    assert (realsense.image.shape, round(realsense.intrinsics.fx)) == ((480, 640), 390)


@pytest.mark.parametrize(
    "message_type", ["sensor_msgs/msg/CompressedImage", "foxglove_msgs/msg/CompressedVideo"]
)
def test_bag_with_h264_topic_is_refused_by_name(tmp_path, message_type):
    from rosbags import rosbag2
    from rosbags.typesys import Stores, get_types_from_msg, get_typestore

    store = get_typestore(Stores.ROS2_JAZZY)
    store.register(
        get_types_from_msg("std_msgs/Header header\nstring format\nuint8[] data", message_type)
    )
    header = store.types["std_msgs/msg/Header"](
        store.types["builtin_interfaces/msg/Time"](1, 0), ""
    )
    message = store.types[message_type](header, "h264", np.array([0, 0, 0, 1, 103], np.uint8))
    with rosbag2.Writer(tmp_path / "bag", version=8) as writer:
        connection = writer.add_connection("/video", message_type, typestore=store)
        writer.write(connection, 1, store.serialize_cdr(message, message_type))
    with pytest.raises(RecordingError, match=r"/video.*H\.264.*raw or JPEG"):
        open_recording(tmp_path / "bag")
