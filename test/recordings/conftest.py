"""Writers of small recordings in every format that the package reads."""

from fractions import Fraction

import cv2
import numpy as np
import pytest


@pytest.fixture(scope="session")
def color_images():
    """Twelve color images that compress badly and all differ."""
    return list(np.random.default_rng(0).integers(0, 256, (12, 48, 64, 3), np.uint8))


@pytest.fixture(scope="session")
def write_sequence():
    def write(directory, images, name="{:04}.png"):
        directory.mkdir(exist_ok=True)
        for number, image in enumerate(images, 1):
            (directory / name.format(number)).write_bytes(cv2.imencode(".png", image)[1].tobytes())
        return directory

    return write


@pytest.fixture(scope="session")
def write_video():
    import av

    def write(path, images, times_ms=None, codec="libx264rgb", pixel_format="bgr24"):
        with av.open(str(path), "w") as container:
            options = {"crf": "0", "bf": "0"} if "264" in codec else {}
            stream = container.add_stream(codec, rate=25, options=options)
            context = stream.codec_context
            context.height, context.width = images[0].shape[:2]
            context.pix_fmt, context.time_base = pixel_format, Fraction(1, 1000)
            for index, image in enumerate(images):
                frame = av.VideoFrame.from_ndarray(image, format=pixel_format)
                frame.pts = times_ms[index] if times_ms else 40 * index
                frame.time_base = Fraction(1, 1000)
                container.mux(stream.encode(frame))
            container.mux(stream.encode(None))
        return path

    return write


@pytest.fixture(scope="session")
def write_bag():
    """`topics` maps a name to images, or a camera_info's name to its focal length."""
    pytest.importorskip("rosbags")
    from rosbags import rosbag1, rosbag2
    from rosbags.typesys import Stores, get_typestore

    stores = {True: get_typestore(Stores.ROS1_NOETIC), False: get_typestore(Stores.ROS2_JAZZY)}

    def write(path, topics, storage="mcap", compression=None, start=0, fps=25, stamped=True):
        is_ros1 = storage == "ros1"
        store = stores[is_ros1]
        if is_ros1:
            writer = rosbag1.Writer(path)
            writer.chunk_threshold = 20_000
            if compression:
                writer.set_compression(writer.CompressionFormat[compression.upper()])
        else:
            plugin = rosbag2.StoragePlugin[storage.upper()]
            writer = rosbag2.Writer(path, version=8, storage_plugin=plugin)
            if compression:
                mode = rosbag2.CompressionMode[compression.upper()]
                writer.set_compression(mode, rosbag2.CompressionFormat.ZSTD)
        records = []
        for topic, content in topics.items():
            for index, item in enumerate(content if isinstance(content, list) else [content]):
                time_ns = 1_700_000_000 * 10**9 + round((start + index) * 1e9 / fps)
                message = build_message(store.types, is_ros1, topic, item, time_ns * stamped)
                records.append((time_ns + 1000, topic, message))
        serialize = store.serialize_ros1 if is_ros1 else store.serialize_cdr
        with writer:
            connections = {}
            for time_ns, topic, message in sorted(records, key=lambda record: record[0]):
                message_type = message.__msgtype__
                if topic not in connections:
                    connections[topic] = writer.add_connection(topic, message_type, typestore=store)
                writer.write(connections[topic], time_ns, serialize(message, message_type))
        return path

    return write


def build_message(types, is_ros1, topic, item, stamp_ns):
    stamp = types["builtin_interfaces/msg/Time"](*divmod(stamp_ns, 10**9))
    header = types["std_msgs/msg/Header"](*[0] * is_ros1, stamp, topic.split("/")[1])
    if topic.endswith("camera_info"):
        matrix = np.array([item, 0, 32, 0, item, 24, 0, 0, 1], float)
        region = types["sensor_msgs/msg/RegionOfInterest"](0, 0, 0, 0, False)
        return types["sensor_msgs/msg/CameraInfo"](
            header, 48, 64, "", np.zeros(0), matrix, np.zeros(9), np.zeros(12), 0, 0, region
        )
    if "compressed" in topic:
        is_jpeg = "jpeg" in topic
        data = cv2.imencode(".jpg" if is_jpeg else ".png", item)[1].ravel()
        image_format = "bgr8; jpeg compressed bgr8" if is_jpeg else "png"
        if topic.endswith("Depth"):
            data, image_format = (
                np.concatenate([np.zeros(12, np.uint8), data]),
                "16UC1; compressedDepth",
            )
        return types["sensor_msgs/msg/CompressedImage"](header, image_format, data)
    encoding = "16UC1" if item.dtype == np.uint16 else "bgr8"
    data = np.frombuffer(item.tobytes(), np.uint8)
    step = item[0].nbytes if item.any() else 0  # A black image stands for a corrupt message.
    return types["sensor_msgs/msg/Image"](header, *item.shape[:2], encoding, 0, step, data)
