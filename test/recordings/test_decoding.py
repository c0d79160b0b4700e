import array
import contextlib
import struct
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from actrec_ros.errors import ImageError
from actrec_ros.recordings.decoding import (
    decode_camera_info,
    decode_compressed,
    decode_file,
    decode_image,
    decode_message,
)

# Red, green, blue and gray bars, with a ramp from top to bottom.
BGR = np.repeat([[[20, 20, 200], [20, 200, 20], [200, 20, 20], [120, 120, 120]]], 16, axis=1)
BGR = (BGR + np.arange(48)[:, None, None]).astype(np.uint8)
AWAY_FROM_EDGES = np.s_[3:-3, 8::16]
DEPTH = np.random.default_rng(1).integers(400, 8000, (48, 64)).astype(np.uint16)
DEPTH[10:20, 5:30] = 0


def make_raw_message(pixels, encoding, **changes):
    fields = {
        "height": pixels.shape[0],
        "width": pixels.shape[1],
        "encoding": encoding,
        "is_bigendian": 0,
        "step": pixels[0].nbytes,
        "data": array.array("B", pixels.tobytes()),
    }
    return SimpleNamespace(**fields | changes)


def make_compressed_message(data, image_format):
    return SimpleNamespace(format=image_format, data=array.array("B", data))


def encode_file(pixels, suffix=".png"):
    return cv2.imencode(suffix, pixels)[1].tobytes()


def encode_bayer(order):
    pixels = np.empty(BGR.shape[:2], np.uint8)
    for index, letter in enumerate(order):
        cell = np.s_[index // 2 :: 2, index % 2 :: 2]
        pixels[cell] = BGR[cell][..., "bgr".index(letter)]
    return pixels


def encode_yuv(order):
    """BT.601 in video range, packed (such as "yuyv") or with one chroma plane ("uv" or "vu")."""
    b, g, r = np.moveaxis(BGR / 255, 2, 0)
    planes = {
        "y": 16 + 65.481 * r + 128.553 * g + 24.966 * b,
        "u": 128 - 37.797 * r - 74.203 * g + 112 * b,
        "v": 128 + 112 * r - 93.786 * g - 18.214 * b,
    }
    if len(order) == 2:
        chroma = np.dstack([planes[name][::2, ::2] for name in order]).reshape(24, 64)
        return np.vstack([planes["y"], chroma]).round().astype(np.uint8)
    parts = [planes[name][:, order[:offset].count(name) :: 2] for offset, name in enumerate(order)]
    return np.dstack(parts).reshape(48, 64, 2).round().astype(np.uint8)


def add_alpha(pixels):
    return np.dstack([pixels, np.full(pixels.shape[:2], 255, np.uint8)])


COLOR_MESSAGES = {
    "rgb8": make_raw_message(BGR[..., ::-1], "rgb8"),
    "bgr8": make_raw_message(BGR, "bgr8"),
    "8UC3": make_raw_message(BGR, "8UC3"),
    "rgba8": make_raw_message(add_alpha(BGR[..., ::-1]), "rgba8"),
    "bgra8": make_raw_message(add_alpha(BGR), "bgra8"),
    "rgb16": make_raw_message(BGR[..., ::-1].astype(np.uint16) * 257, "rgb16"),
    **{
        order: make_raw_message(encode_bayer(order), f"bayer_{order}8")
        for order in ("rggb", "bggr", "gbrg", "grbg")
    },
    "bayer16": make_raw_message(encode_bayer("grbg").astype(np.uint16) * 257, "bayer_grbg16"),
    **{name: make_raw_message(encode_yuv("yuyv"), name) for name in ("yuyv", "yuv422_yuy2")},
    **{name: make_raw_message(encode_yuv("uyvy"), name) for name in ("uyvy", "yuv422")},
    "nv12": make_raw_message(encode_yuv("uv"), "nv12", height=48),
    "nv21": make_raw_message(encode_yuv("vu"), "nv21", height=48),
    "nv12 with chroma in its step": make_raw_message(encode_yuv("uv"), "nv12", height=48, step=96),
    "jpeg": make_compressed_message(encode_file(BGR, ".jpg"), "rgb8; jpeg compressed bgr8"),
    "jpg": make_compressed_message(encode_file(BGR, ".jpg"), "jpg"),
    "padded jpeg": make_compressed_message(encode_file(BGR, ".jpg") + bytes(100), "jpeg"),
    "png": make_compressed_message(encode_file(BGR), "png"),
    "png with alpha": make_compressed_message(
        encode_file(add_alpha(BGR)), "bgra8; png compressed bgra8"
    ),
    "png in rgb order": make_compressed_message(
        encode_file(BGR[..., ::-1]), "rgb8; png compressed rgb8"
    ),
    "bayer png": make_compressed_message(
        encode_file(encode_bayer("rggb")), "bayer_rggb8; png compressed "
    ),
}


@pytest.mark.parametrize("name", COLOR_MESSAGES)
def test_decode_message_gives_same_image_for_each_color_encoding(name):
    image = decode_message(COLOR_MESSAGES[name])
    assert (image.shape, image.dtype) == (BGR.shape, np.uint8)
    assert np.abs(image.astype(int) - BGR)[AWAY_FROM_EDGES].max() <= 3


def test_decode_message_keeps_gray_single_channel():
    gray = BGR[..., 0]
    assert np.array_equal(decode_image(make_raw_message(gray, "mono8")), gray)
    assert np.array_equal(
        decode_compressed(make_compressed_message(encode_file(gray), "mono8; png compressed ")),
        gray,
    )


# PyPI's copy of cv_bridge handles neither bayer_grbg8 nor 16UC1.
@pytest.mark.parametrize(
    "encoding", ["rgb8", "bgr8", "rgba8", "bgra8", "rggb", "bggr", "gbrg", "mono8", "mono16"]
)
def test_decode_image_matches_cv_bridge(encoding):
    bridge = pytest.importorskip("cv_bridge").CvBridge()
    rng = np.random.default_rng(2)
    channels = {"rgb8": (3,), "bgr8": (3,), "rgba8": (4,), "bgra8": (4,)}.get(encoding, ())
    dtype = np.uint16 if "16" in encoding else np.uint8
    pixels = rng.integers(0, np.iinfo(dtype).max, (48, 64, *channels), dtype)
    is_bayer = encoding.isalpha()
    message = bridge.cv2_to_imgmsg(pixels, f"bayer_{encoding}8" if is_bayer else encoding)
    expected = bridge.imgmsg_to_cv2(message, "bgr8" if channels or is_bayer else "passthrough")
    assert np.array_equal(decode_image(message), expected)


def test_decode_image_lists_known_encodings_for_unknown_one():
    with pytest.raises(ImageError, match=r"'yuv9'.*rgb8.*nv12.*16UC1"):
        decode_image(make_raw_message(BGR, "yuv9"))


@pytest.mark.parametrize(
    "message",
    [
        make_raw_message(DEPTH, "16UC1"),
        make_raw_message(DEPTH, "mono16"),
        make_raw_message(DEPTH.astype(">u2"), "16UC1", is_bigendian=1),
        make_raw_message((DEPTH / 1000).astype("<f4"), "32FC1"),
        make_raw_message((DEPTH / 1000).astype(">f4"), "32FC1", is_bigendian=1),
        make_compressed_message(encode_file(DEPTH), "16UC1; png compressed "),
        make_compressed_message(bytes(12) + encode_file(DEPTH), "16UC1; compressedDepth"),
        make_compressed_message(bytes(12) + encode_file(DEPTH), "16UC1; compressedDepth png"),
    ],
)
def test_decode_message_gives_millimeters_for_each_depth_encoding(message):
    image = decode_message(message)
    assert image.dtype == np.uint16
    assert np.array_equal(image, DEPTH)


def test_decode_image_zeroes_invalid_depth():
    meters = np.full((16, 16), 2.5, np.float32)
    meters[0, :6] = np.nan, np.inf, -np.inf, 0, -1, 70
    image = decode_image(make_raw_message(meters, "32FC1"))
    assert image[0, :7].tolist() == [0, 0, 0, 0, 0, 0, 2500]


def encode_rvl(pixels):
    """A slow, obvious encoder."""
    values, numbers, previous, offset = pixels.ravel().tolist(), [], 0, 0
    while offset < len(values):
        for is_valid in (False, True):
            start = offset
            while offset < len(values) and bool(values[offset]) == is_valid:
                offset += 1
            numbers.append(offset - start)
        for value in values[start:offset]:
            numbers.append(2 * abs(value - previous) - (value < previous))
            previous = value
    digits = ""
    for number in numbers:
        while number > 7:
            digits, number = f"{digits}{8 + number % 8:x}", number // 8
        digits += str(number)
    words = [
        int(digits[offset : offset + 8].ljust(8, "0"), 16) for offset in range(0, len(digits), 8)
    ]
    return struct.pack(f"<II{len(words)}I", *pixels.shape[::-1], *words)


@pytest.mark.parametrize("hole_fraction", [0, 0.01, 0.5, 0.99, 1])
@pytest.mark.parametrize("image_format", ["16UC1; compressedDepth rvl", "16UC1; compressedDepth"])
def test_decode_rvl_is_lossless(hole_fraction, image_format):
    rng = np.random.default_rng(3)
    pixels = rng.integers(1, 2 ** rng.integers(1, 17, (31, 47))).astype(np.uint16)
    pixels[rng.random(pixels.shape) < hole_fraction] = 0
    assert np.array_equal(
        decode_compressed(make_compressed_message(bytes(12) + encode_rvl(pixels), image_format)),
        pixels,
    )


@pytest.mark.parametrize(
    ("codec", "encode"), [("", encode_file), (" png", encode_file), (" rvl", encode_rvl)]
)
def test_decode_compressed_float_depth_is_within_quantization(codec, encode):
    a = 100 * 101  # The transport's defaults: 10 m at most, quantised about 100 m.
    b = 1 - a / 10
    with np.errstate(divide="ignore"):
        stored = np.where(DEPTH > 0, a / (DEPTH / 1000) + b, 0).astype(np.uint16)
    data = struct.pack("<iff", 0, a, b) + encode(stored)
    image = decode_compressed(make_compressed_message(data, f"32FC1; compressedDepth{codec}"))
    assert np.all(np.abs(image.astype(int) - DEPTH) <= 1 + DEPTH.astype(float) ** 2 / a / 1000)
    assert np.array_equal(image == 0, DEPTH == 0)


def test_decode_compressed_rejects_jpeg_depth():
    with pytest.raises(ImageError, match="compressedDepth"):
        decode_compressed(
            make_compressed_message(
                encode_file(BGR[..., 0], ".jpg"), "16UC1; jpeg compressed mono8"
            )
        )


@pytest.mark.parametrize("is_bigendian", [0, 1])
def test_decode_image_handles_partial_pixel_padding(is_bigendian):
    rows = np.random.default_rng(4).integers(0, 256, (308, 1248), np.uint8)
    image = decode_image(make_raw_message(rows, "bgr8", width=410, is_bigendian=is_bigendian))
    assert np.array_equal(image, rows[:, :1230].reshape(308, 410, 3))


def test_decode_image_handles_odd_depth_padding():
    rows = np.pad(DEPTH.view(np.uint8), ((0, 0), (0, 1)))
    assert np.array_equal(decode_image(make_raw_message(rows, "16UC1", width=64)), DEPTH)


@pytest.mark.parametrize(
    ("message", "message_pattern"),
    [
        (make_raw_message(BGR, "bgr8", step=0), "64×48.*step 0"),
        (make_raw_message(BGR, "bgr8", data=bytes(100)), "100 bytes.*9216 bytes"),
        (make_raw_message(BGR, "bgr8", width=0, height=0, data=b""), "0×0"),
        (make_raw_message(encode_yuv("uv")[:, :63], "nv12", height=48), "even"),
        (
            make_compressed_message(encode_file(BGR, ".jpg")[:-60], "jpeg"),
            r"64×48 JPEG is truncated after \d+ bytes",
        ),
        (make_compressed_message(encode_file(BGR)[:-60], "png"), "64×48 PNG is truncated"),
        (make_compressed_message(b"", "jpeg"), "0 bytes"),
        (
            make_compressed_message(
                bytes(12) + encode_rvl(DEPTH)[:-40], "16UC1; compressedDepth rvl"
            ),
            "3072 pixels",
        ),
    ],
)
def test_decode_message_reports_sizes_of_corrupt_message(message, message_pattern):
    with pytest.raises(ImageError, match=message_pattern):
        decode_message(message)


def test_decode_message_rejects_oversized_header():
    png, jpeg = bytearray(encode_file(BGR)), bytearray(encode_file(BGR, ".jpg"))
    struct.pack_into(">II", png, 16, 30_000, 20_000)
    struct.pack_into(">HH", jpeg, jpeg.index(b"\xff\xc0") + 5, 20_000, 30_000)
    for message in (
        make_raw_message(BGR, "bgr8", width=30_000, height=20_000),
        make_compressed_message(png, "png"),
        make_compressed_message(jpeg, "jpeg"),
        make_compressed_message(
            bytes(12) + struct.pack("<II", 30_000, 20_000), "16UC1; compressedDepth rvl"
        ),
    ):
        with pytest.raises(ImageError, match=r"30000×20000.*8192"):
            decode_message(message)


@pytest.mark.parametrize(
    ("data", "image_format"),
    [
        (encode_file(BGR, ".jpg"), "jpeg"),
        (struct.pack("<iff", 0, 1e4, -1e3) + encode_file(DEPTH), "32FC1; compressedDepth"),
        (struct.pack("<iff", 0, 1e4, -1e3) + encode_rvl(DEPTH), "32FC1; compressedDepth rvl"),
    ],
    ids=["jpeg", "png", "rvl"],
)
def test_decode_compressed_raises_only_image_error_on_corrupt_bytes(data, image_format):
    rng = np.random.default_rng(5)
    for _ in range(300):
        corrupt = bytearray(data)
        offset = rng.integers(0, rng.choice([40, len(data) - 12]))
        corrupt[offset : offset + 8] = rng.choice([rng.bytes(8), b"\xff" * 8, b"\xf7" * 8])
        with contextlib.suppress(ImageError):
            assert decode_compressed(make_compressed_message(corrupt, image_format)).dtype in (
                np.uint8,
                np.uint16,
            )


def test_decode_camera_info_scales_to_frame_size():
    region = SimpleNamespace(x_offset=0, y_offset=0, width=0, height=0)
    info = SimpleNamespace(k=[500, 0, 320, 0, 510, 240, 0, 0, 1], width=640, height=480, roi=region)
    assert decode_camera_info(info, 320, 240) == (250, 255, 160, 120)
    info.k = [0] * 9
    assert decode_camera_info(info, 320, 240) is None


@pytest.mark.parametrize(("signature", "order"), [(b"II*\0", "<"), (b"MM\0*", ">")])
def test_oversized_tiff_is_refused_from_its_header(signature, order):
    entries = struct.pack(f"{order}IH HHIHxx HHII", 8, 2, 256, 3, 1, 20000, 257, 4, 1, 20001)
    with pytest.raises(ImageError, match="20000×20001"):
        decode_file(signature + entries)


def test_tiff_is_decoded_and_each_truncation_is_refused(color_images):
    data = cv2.imencode(".tiff", color_images[0][:16, :16])[1].tobytes()
    assert np.array_equal(decode_file(data), color_images[0][:16, :16])
    for size in range(4, len(data) // 2, 7):
        with pytest.raises(ImageError):
            decode_file(data[:size])
