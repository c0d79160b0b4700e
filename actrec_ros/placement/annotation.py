"""Draws the placement check's measurements and findings on the room's median image."""

from __future__ import annotations

from collections.abc import Sequence

import cv2

from actrec_ros.data import Array, BoundingBox
from actrec_ros.overlay.canvas import STYLE, Canvas, Color, FrameRenderer, compute_display_size
from actrec_ros.placement.checks import FAULT, NOTE, OK, Finding, find_cut_off, locate_feet
from actrec_ros.placement.survey import Survey

_LEVEL_COLORS = {OK: (80, 175, 60), NOTE: (0, 200, 255), FAULT: (30, 30, 220)}
_PERSON_COLOR = (255, 200, 70)
_FOOT_RADIUS_FRACTION = 0.004  # Of the image's width.
_MAX_FOOT_COUNT = 400
_LEGEND_HEIGHT_FRACTION = 0.1  # Of the image's longer side.


def draw_placement(survey: Survey, findings: Sequence[Finding]) -> Array:
    """Return a BGR image, with the findings' topics below it."""
    size = survey.frame_info.size
    image = FrameRenderer().render_image(survey.compute_background(), compute_display_size(*size))
    canvas = Canvas(image, size)
    if (floor_mask := survey.compute_floor_mask()) is not None:
        mask = floor_mask.astype("uint8")
        canvas.tint_mask(mask, (0, 0, *size), _LEVEL_COLORS[OK], STYLE.floor_opacity)
    walking = [sample for sample in survey.list_walker_samples() if sample.is_walking]
    walking = walking[:: len(walking) // _MAX_FOOT_COUNT + 1]
    for (x, y), is_cut_off in zip(
        locate_feet(walking), find_cut_off(survey, walking)[0], strict=True
    ):
        color = _LEVEL_COLORS[FAULT] if is_cut_off else _PERSON_COLOR
        canvas.draw_circle(x, y - 2, _FOOT_RADIUS_FRACTION * size[0], color)
    if walking:
        boxes = sorted((sample.box for sample in walking), key=lambda box: box.height)
        _draw_box(canvas, boxes[len(boxes) // 2], "typical person", _PERSON_COLOR)
    for finding in findings:
        for region in finding.regions:
            _draw_box(canvas, region, "keeps changing", _LEVEL_COLORS[finding.level])
    return _append_legend(canvas.image, findings)


def _draw_box(canvas: Canvas, box: BoundingBox, label: str, color: Color) -> None:
    x, y, width, height = box
    canvas.draw_polygon([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], color)
    canvas.draw_label([label], *canvas.scale_point(x, y), color, STYLE.zone_font_scale)


def _append_legend(image: Array, findings: Sequence[Finding]) -> Array:
    height, width = image.shape[:2]
    image = cv2.copyMakeBorder(
        image, 0, round(_LEGEND_HEIGHT_FRACTION * max(height, width)), 0, 0, cv2.BORDER_CONSTANT
    )
    canvas = Canvas(image, (width, len(image)))
    for level in (OK, NOTE, FAULT):
        if topics := [finding.topic for finding in findings if finding.level == level]:
            text = f"{level}: {', '.join(topics)}"
            canvas.draw_label([text], 0, canvas.height, _LEVEL_COLORS[level], STYLE.zone_font_scale)
    return canvas.image
