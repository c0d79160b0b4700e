"""Drawing primitives for the overlay, on an image scaled to a readable size."""

from __future__ import annotations

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from actrec_ros.data import Array

Color = tuple[int, int, int]
WHITE, BLACK = (255, 255, 255), (0, 0, 0)

_MIN_SIDE_PX, _MAX_SIDE_PX = 640, 1280
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_BGR_TO_LUMA = (0.11, 0.59, 0.3)


@dataclass(frozen=True)
class OverlayStyle:
    font_scale: float = 0.5
    banner_font_scale: float = 0.7
    zone_font_scale: float = 0.4
    clock_font_scale: float = 0.45
    detail_font_ratio: float = 0.8  # Of a label's later lines to its first.
    max_dark_luma: int = 120  # Text is white on a darker background.
    floor_opacity: float = 0.25
    person_opacity: float = 0.3
    recovery_banner_duration_s: float = 3.0
    default_depth_range_mm: tuple[int, int] = (500, 5000)
    min_depth_span_mm: int = 300
    depth_range_update_rate: float = 0.05  # Per frame; low, so that brightness does not flicker.


STYLE = OverlayStyle()


def compute_display_size(width: int, height: int) -> tuple[int, int]:
    """Large enough for text and small enough to send; even, as video encoders need."""
    longer_side = max(width, height)
    scale = min(max(longer_side, _MIN_SIDE_PX), _MAX_SIDE_PX) / longer_side
    return 2 * max(round(width * scale / 2), 1), 2 * max(round(height * scale / 2), 1)


class FrameRenderer:
    """Converts any frame to BGR. Depth is gray, brighter when nearer, and black where invalid."""

    def __init__(self) -> None:
        self._depth_range_mm: Array | None = None

    def render_image(self, image: Array, size: tuple[int, int]) -> Array:
        if image.dtype == np.uint16:
            image = self._shade_depth(cv2.resize(image, size, interpolation=cv2.INTER_NEAREST))
        else:
            image = cv2.resize(image, size)
        return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2BGR)

    def _shade_depth(self, depth: Array) -> Array:
        sample = depth[::16, ::16]
        if sample.any():
            current = np.percentile(sample[sample > 0], (2, 98))
            previous = current if self._depth_range_mm is None else self._depth_range_mm
            self._depth_range_mm = previous + STYLE.depth_range_update_rate * (current - previous)
        near, far = (
            STYLE.default_depth_range_mm if self._depth_range_mm is None else self._depth_range_mm
        )
        gain = 190 / max(far - near, STYLE.min_depth_span_mm)
        gray = cv2.addWeighted(depth, -gain, depth, 0, 235 + gain * near, dtype=cv2.CV_8U)
        return np.maximum(gray, 30) * (depth > 0)


class Canvas:
    """Coordinates are in pixels of the frame, whatever the size of the displayed image."""

    def __init__(self, image: Array, frame_size: tuple[int, int]) -> None:
        self.image = image.copy()
        self._background = image
        self.height, self.width = image.shape[:2]
        self._scale = np.array([self.width, self.height]) / frame_size
        self._text_scale = max(self.width, self.height) / _MIN_SIDE_PX
        self._thickness = int(self._text_scale + 0.5)
        self._label_boxes: list[tuple[int, int, int, int]] = []

    def scale_point(self, x: float, y: float) -> tuple[int, int]:
        return round(x * self._scale[0]), round(y * self._scale[1])

    def tint_mask(
        self, mask: Array, box: Sequence[float], color: Color, opacity: float, outline: bool = False
    ) -> None:
        """Tint the nonzero pixels of `mask`, which covers `box`, replacing any earlier tint."""
        x, y, width, height = box
        (left, top), (right, bottom) = (
            self.scale_point(x, y),
            self.scale_point(x + width, y + height),
        )
        area = np.s_[max(top, 0) : bottom, max(left, 0) : right]
        region = self.image[area]
        if not region.size or not mask.size:
            return
        smooth = cv2.resize(cv2.compare(mask, 0, cv2.CMP_GT), region.shape[1::-1])
        _, inside = cv2.threshold(smooth, 127, 255, cv2.THRESH_BINARY)
        blend = np.column_stack([np.eye(3) * (1 - opacity), np.multiply(color, opacity)])
        cv2.copyTo(cv2.transform(self._background[area], blend), inside, region)
        if outline:
            contours, _ = cv2.findContours(inside, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
            cv2.drawContours(region, contours, -1, color, self._thickness, cv2.LINE_AA)

    def draw_polygon(
        self, corners: Sequence[Sequence[float]], color: Color, weight: int = 1
    ) -> None:
        points = np.array([self.scale_point(x, y) for x, y in corners], np.int32)
        cv2.polylines(self.image, [points], True, color, weight * self._thickness, cv2.LINE_AA)

    def draw_circle(self, x: float, y: float, radius: float, color: Color) -> None:
        size = max(round(radius * self._scale[0]), 2)
        cv2.circle(self.image, self.scale_point(x, y), size, color, self._thickness, cv2.LINE_AA)

    def draw_label(
        self, lines: Sequence[str], x: int, y: int, color: Color, size: float = STYLE.font_scale
    ) -> None:
        """Draw boxed text with its bottom left near display pixel (x, y), avoiding other labels."""
        lines = [_strip_accents(line) for line in lines]
        sizes = [
            size * self._text_scale * (STYLE.detail_font_ratio if index else 1)
            for index in range(len(lines))
        ]
        thickness = self._thickness * (2 if size >= STYLE.banner_font_scale else 1)
        padding = round(4 * self._text_scale)
        width = 2 * padding + max(
            cv2.getTextSize(line, _FONT, size, thickness)[0][0]
            for line, size in zip(lines, sizes, strict=True)
        )
        line_heights = [round(32 * size) for size in sizes]
        height = sum(line_heights) + padding
        left = max(min(x, self.width - width), 0)
        top = self._find_free_row(left, y - height, width, height)
        self._label_boxes.append((left, top, width, height))
        cv2.rectangle(self.image, (left, top, width, height), color, cv2.FILLED)
        text_color = BLACK if np.dot(color, _BGR_TO_LUMA) > STYLE.max_dark_luma else WHITE
        for line, size, line_height in zip(lines, sizes, line_heights, strict=True):
            top += line_height
            origin = left + padding, top - round(5 * size)
            cv2.putText(self.image, line, origin, _FONT, size, text_color, thickness, cv2.LINE_AA)

    def _find_free_row(self, left: int, top: int, width: int, height: int) -> int:
        """Find the row nearest to `top` at which a label overlaps no earlier label."""
        others = [
            (y, y + h) for x, y, w, h in self._label_boxes if x < left + width and left < x + w
        ]
        top = max(min(top, self.height - height), 0)
        rows = [top, *(end + 2 for _, end in others), *(start - height - 2 for start, _ in others)]
        free = [
            row
            for row in rows
            if 0 <= row <= self.height - height
            and all(row >= end or row + height <= start for start, end in others)
        ]
        return min(free, key=lambda row: abs(row - top), default=top)


def _strip_accents(text: str) -> str:
    """Drop accents, which OpenCV's font lacks."""
    letters = unicodedata.normalize("NFKD", text.replace("_", " ").replace("ß", "ss"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
