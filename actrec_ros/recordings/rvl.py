"""RVL, the lossless depth codec of compressedDepth (Wilson 2017).

The stream is a list of numbers: a count of zero pixels, a count of valid ones, the zigzag-coded
difference of each valid pixel from the one before, and so on. Each number takes one or more
nibbles of three bits and a "continuation" flag, packed from the top of little-endian words.
"""

import numpy as np

from actrec_ros.data import Array
from actrec_ros.errors import ImageError


def decode_rvl(data: bytes, pixel_count: int) -> Array:
    """Return the pixels as a (pixel_count,) uint16 array."""
    numbers = _decode_numbers(data)
    runs: list[int] = []
    is_difference = np.ones(len(numbers), bool)
    index = decoded_count = 0
    while decoded_count < pixel_count and index + 2 <= len(numbers):
        zero_count, valid_count = numbers[index : index + 2].tolist()
        runs += (zero_count, valid_count)
        is_difference[index : index + 2] = False
        index += 2 + valid_count
        decoded_count += zero_count + valid_count
    if decoded_count != pixel_count or index > len(numbers):
        raise ImageError(f"{len(data)} bytes of RVL do not hold the stated {pixel_count} pixels")
    zigzag = numbers[:index][is_difference[:index]]
    pixels = np.zeros(pixel_count, np.uint16)
    is_valid = np.repeat(np.arange(len(runs)) % 2 == 1, runs)
    pixels[is_valid] = np.cumsum((zigzag >> 1) ^ -(zigzag & 1))
    return pixels


def _decode_numbers(data: bytes) -> Array:
    octets = np.frombuffer(data, "<u4", len(data) // 4).astype(">u4").view(np.uint8)
    nibbles = np.stack([octets >> 4, octets & 15], axis=1).ravel()
    ends = np.flatnonzero(nibbles < 8)
    numbers = nibbles[ends].astype(np.int32)
    # Work back from each number's last nibble, which is its highest; few numbers are long.
    pending = np.arange(len(ends))
    for offset in range(1, 10):
        index = ends[pending] - offset
        has_more = (index >= 0) & (nibbles.take(index, mode="clip") >= 8)
        pending = pending[has_more]
        numbers[pending] = numbers[pending] << 3 | nibbles[index[has_more]] & 7
    return numbers
