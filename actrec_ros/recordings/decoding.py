"""Decoding image messages and image files to the arrays of a `Frame`, without ROS.

Color is (h, w, 3) uint8 BGR or (h, w) uint8 gray; depth is (h, w) uint16 millimeters, 0 if invalid.
A message is anything with the fields of its sensor_msgs type, from rclpy or from a bag.
"""

from __future__ import annotations

import re
import struct
from typing import Any, NamedTuple

import cv2
import numpy as np

from actrec_ros.data import Array, Intrinsics, check_image_size
from actrec_ros.errors import ImageError
from actrec_ros.recordings.rvl import decode_rvl

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_JPEG_SIGNATURE = b"\xff\xd8"
_JPEG_FRAME_MARKERS = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}
_TIFF_BYTE_ORDERS = {b"II*\0": "<", b"MM\0*": ">"}
_TIFF_SIZE_TAGS = (256, 257)
_TIFF_SHORT_TYPE = 3
_VIDEO_CODECS = re.compile(r"[hx]\.?26[45]|hevc|\bavc|vp[89]|av1", re.IGNORECASE)
VIDEO_TOPIC_ERROR = (
    "is encoded video, such as H.264, which is not supported in messages; "
    "use the camera's raw or JPEG topic, or convert it with `image_transport republish`"
)
_DEPTH_HEADER = struct.Struct("<iff")
_MAX_DEPTH_M = 65.535  # The range of uint16 millimeters.


class _Layout(NamedTuple):
    dtype: str
    channels: int
    conversion: int | None = None


# OpenCV names a Bayer pattern after its second row and column, ROS after its first.
_BAYER = {
    "rggb": cv2.COLOR_BayerBG2BGR,
    "bggr": cv2.COLOR_BayerRG2BGR,
    "gbrg": cv2.COLOR_BayerGR2BGR,
    "grbg": cv2.COLOR_BayerGB2BGR,
}
_ENCODINGS = {
    "rgb8": _Layout("u1", 3, cv2.COLOR_RGB2BGR),
    "bgr8": _Layout("u1", 3),
    "rgba8": _Layout("u1", 4, cv2.COLOR_RGBA2BGR),
    "bgra8": _Layout("u1", 4, cv2.COLOR_BGRA2BGR),
    "rgb16": _Layout("u2", 3, cv2.COLOR_RGB2BGR),
    "bgr16": _Layout("u2", 3),
    "mono8": _Layout("u1", 1),
    "8UC1": _Layout("u1", 1),
    "8UC3": _Layout("u1", 3),
    "8UC4": _Layout("u1", 4, cv2.COLOR_BGRA2BGR),
    **{f"bayer_{order}8": _Layout("u1", 1, code) for order, code in _BAYER.items()},
    **{f"bayer_{order}16": _Layout("u2", 1, code) for order, code in _BAYER.items()},
    "yuyv": _Layout("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "yuv422_yuy2": _Layout("u1", 2, cv2.COLOR_YUV2BGR_YUY2),
    "uyvy": _Layout("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "yuv422": _Layout("u1", 2, cv2.COLOR_YUV2BGR_UYVY),
    "nv12": _Layout("u1", 1, cv2.COLOR_YUV2BGR_NV12),
    "nv21": _Layout("u1", 1, cv2.COLOR_YUV2BGR_NV21),
    "16UC1": _Layout("u2", 1),
    "mono16": _Layout("u2", 1),
    "32FC1": _Layout("f4", 1),
}
_LAYOUTS = {name.lower(): layout for name, layout in _ENCODINGS.items()}
_DEPTH_ENCODINGS = ("16uc1", "mono16", "32fc1")


def get_base_topic(topic: str) -> str:
    """Strip the suffix that image_transport appends for a compressed transport."""
    return re.sub(r"(?<=.)/compressed(Depth)?$", "", topic)


def is_output_topic(topic: str) -> bool:
    """Return whether an image topic is one that this package publishes, and so no camera."""
    return bool({"overlay", "depth_overlay", "clip_frames"} & set(topic.split("/")))


def decode_message(message: Any) -> Array:
    """Decode an Image or a CompressedImage, whichever it is."""
    return decode_image(message) if hasattr(message, "encoding") else decode_compressed(message)


def decode_image(message: Any) -> Array:
    """Decode a sensor_msgs/Image. The result may share the message's memory: do not write to it."""
    encoding, width, height = message.encoding.lower(), message.width, message.height
    layout = _LAYOUTS.get(encoding)
    if layout is None:
        raise ImageError(f"unknown encoding {message.encoding!r}; known: {', '.join(_ENCODINGS)}")
    check_image_size(width, height)
    data = np.frombuffer(message.data, np.uint8)
    dtype = np.dtype((">" if message.is_bigendian else "<") + layout.dtype)
    rows, step, row_bytes = height, message.step, width * layout.channels * dtype.itemsize
    if encoding in ("nv12", "nv21"):
        rows = height * 3 // 2
        if data.size == step * height == width * rows:
            step = width  # Some drivers count the chroma plane into `step`.
    if step < row_bytes or data.size < step * (rows - 1) + row_bytes:
        raise ImageError(
            f"a {width}×{height} {message.encoding} image has step {step} and {data.size} bytes; "
            f"it needs a step of {row_bytes} or more and {max(step, row_bytes) * rows} bytes"
        )
    packed: Array = np.ascontiguousarray(
        np.ndarray((rows, row_bytes), np.uint8, data, 0, (step, 1))
    )
    pixels = np.require(packed.view(dtype), dtype.newbyteorder("="), "A")
    if layout.channels > 1:
        pixels = pixels.reshape(rows, width, layout.channels)
    if layout.conversion is not None:
        pixels = _convert_color(pixels, layout.conversion, message.encoding)
    return _convert_to_frame_units(pixels)


def decode_compressed(message: Any) -> Array:
    """Decode a sensor_msgs/CompressedImage of the `compressed` or `compressedDepth` transport."""
    data = bytes(message.data)
    encoding, _, codec = (part.strip() for part in message.format.lower().partition(";"))
    if "compresseddepth" in message.format.lower():
        return _decode_compressed_depth(data, encoding, codec)
    if _VIDEO_CODECS.search(message.format):
        raise ImageError(f"format {message.format!r} {VIDEO_TOPIC_ERROR}")
    pixels = decode_file(data, cv2.IMREAD_IGNORE_ORIENTATION)
    if encoding in _DEPTH_ENCODINGS and pixels.dtype != np.uint16:
        raise ImageError(
            f"format {message.format!r} has reduced depth to 8 bits; use the compressedDepth topic"
        )
    if "compressed rgb" in codec and pixels.ndim == 3:
        return cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
    pattern = _BAYER.get(encoding.removeprefix("bayer_")[:4])
    if pattern is not None and pixels.ndim == 2:
        return _convert_to_frame_units(_convert_color(pixels, pattern, encoding))
    return pixels


def decode_file(data: bytes, flags: int = 0) -> Array:
    """Decode the content of an image file; `flags` are added to those of `cv2.imdecode`."""
    _check_header(data)
    flags |= cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH
    try:
        pixels = cv2.imdecode(np.frombuffer(data, np.uint8), flags)
    except cv2.error:
        pixels = None
    if pixels is None:
        raise ImageError(
            f"its {len(data)} bytes are not a complete JPEG, PNG or other known format"
        )
    check_image_size(pixels.shape[1], pixels.shape[0])
    return _convert_to_frame_units(pixels)


def decode_camera_info(message: Any, width: int, height: int) -> Intrinsics | None:
    """Scale a sensor_msgs/CameraInfo to frames of the given size; None if it is uncalibrated."""
    matrix = message.k if hasattr(message, "k") else message.K  # Upper case in ROS 1.
    fx, _, cx, _, fy, cy = map(float, matrix[:6])
    if not (fx > 0 and fy > 0 and np.isfinite([fx, fy, cx, cy]).all()):
        return None
    roi = message.roi
    scale_x = width / (roi.width or message.width or width)
    scale_y = height / (roi.height or message.height or height)
    return Intrinsics(
        fx * scale_x, fy * scale_y, (cx - roi.x_offset) * scale_x, (cy - roi.y_offset) * scale_y
    )


def _convert_color(pixels: Array, conversion: int, encoding: str) -> Array:
    try:
        return cv2.cvtColor(pixels, conversion)
    except cv2.error as error:
        raise ImageError(
            f"{pixels.shape[0]} rows of {pixels.shape[1]} pixels cannot be {encoding}, "
            "which needs even sizes"
        ) from error


def _convert_to_frame_units(pixels: Array) -> Array:
    if pixels.dtype == np.uint8 or (pixels.dtype == np.uint16 and pixels.ndim == 2):
        return pixels
    if pixels.dtype == np.uint16:
        return (pixels >> 8).astype(np.uint8)
    if pixels.dtype == np.float32 and pixels.ndim == 2:
        # NaN fails both comparisons, so it becomes invalid, like ±Inf and out-of-range values.
        meters = np.where((pixels > 0) & (pixels < _MAX_DEPTH_M), pixels, np.float32(0))
        return (meters * np.float32(1000) + np.float32(0.5)).astype(np.uint16)
    raise ImageError(f"its pixels are {pixels.dtype}; color is 8-bit, depth 16-bit or float32")


def _decode_compressed_depth(data: bytes, encoding: str, codec: str) -> Array:
    body = data[_DEPTH_HEADER.size :]
    if len(body) < 8:
        raise ImageError(f"a compressedDepth image has only {len(data)} bytes")
    if "rvl" in codec or ("png" not in codec and not body.startswith(_PNG_SIGNATURE)):
        width, height = struct.unpack_from("<II", body)
        check_image_size(width, height)
        stored = decode_rvl(body[8:], width * height).reshape(height, width)
    else:
        stored = decode_file(body)
    if stored.dtype != np.uint16:
        raise ImageError("a compressedDepth image holds 8-bit pixels; depth has 16 bits")
    if encoding != "32fc1":
        return stored
    _, depth_scale, depth_offset = _DEPTH_HEADER.unpack_from(data)
    with np.errstate(all="ignore"):
        meters = np.float32(depth_scale) / (stored.astype(np.float32) - np.float32(depth_offset))
    meters[stored == 0] = 0
    return _convert_to_frame_units(meters)


def _read_tiff_size(data: bytes, byte_order: str) -> tuple[int, int]:
    try:
        (offset,) = struct.unpack_from(f"{byte_order}I", data, 4)
        (entry_count,) = struct.unpack_from(f"{byte_order}H", data, offset)
        entries = data[offset + 2 : offset + 2 + 12 * entry_count]
        values = {
            tag: struct.unpack_from(byte_order + ("H" if kind == _TIFF_SHORT_TYPE else "I"), value)
            for tag, kind, _, value in struct.iter_unpack(f"{byte_order}HHI4s", entries)
        }
        width, height = (values[tag][0] for tag in _TIFF_SIZE_TAGS)
    except (struct.error, KeyError) as error:
        raise ImageError(f"a TIFF of {len(data)} bytes has no complete header") from error
    return width, height


def _check_header(data: bytes) -> None:
    """Reject an oversized PNG, JPEG or TIFF, and a truncated one that OpenCV would fill in."""
    if byte_order := _TIFF_BYTE_ORDERS.get(data[:4]):
        check_image_size(*_read_tiff_size(data, byte_order))
    elif data.startswith(_PNG_SIGNATURE) and len(data) >= 24:
        width, height = struct.unpack_from(">II", data, 16)
        check_image_size(width, height)
        if data.rfind(b"IEND") < 0:
            raise ImageError(f"a {width}×{height} PNG is truncated after {len(data)} bytes")
    elif data.startswith(_JPEG_SIGNATURE):
        offset = 2
        while offset + 9 <= len(data):
            marker, length, _, height, width = struct.unpack_from(">xBHBHH", data, offset)
            if marker in _JPEG_FRAME_MARKERS:
                check_image_size(width, height)
                if data.rfind(b"\xff\xd9", offset) < 0:
                    raise ImageError(
                        f"a {width}×{height} JPEG is truncated after {len(data)} bytes"
                    )
                return
            offset += 1 if marker == 0xFF else 2 + length
