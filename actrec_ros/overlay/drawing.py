"""What the overlay shows, and in which colors."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from actrec_ros.data import (
    FULL_FRAME_TRACK_ID,
    NO_TRACK_ID,
    UNKNOWN,
    Array,
    Monitoring,
    PersonCrop,
    Scene,
    SceneFeatures,
    State,
)
from actrec_ros.features.stip import layout
from actrec_ros.formatting import format_duration
from actrec_ros.overlay.canvas import STYLE, Canvas, Color, FrameRenderer, compute_display_size
from actrec_ros.segmentation.rotation import rotate_image
from actrec_ros.settings import Settings
from actrec_ros.settings.zones import parse_named_zones, parse_polygons

# BGR. Orange and red are reserved for alerts.
_TRACK_COLORS = ((255, 200, 70), (130, 230, 120), (240, 160, 220), (200, 230, 60), (255, 170, 160))
_GRAY, _DARK_GRAY, _POINT_COLOR = (170, 170, 170), (50, 50, 50), (0, 255, 255)
_FLOOR_COLOR, _REST_COLOR, _NAMED_COLOR = (80, 175, 60), (220, 110, 150), (232, 155, 43)
_ALERT_COLORS = {"detected": (0, 165, 255), "confirmed": (30, 30, 220), "recovered": (60, 130, 30)}
_WARNING_COLOR = (0, 220, 255)


class Overlay:
    """Draws one camera's frames in order."""

    def __init__(self, settings: Settings | None = None) -> None:
        self.settings = settings or Settings()
        self._renderer = FrameRenderer()
        self._recovered_at: dict[int, float] = {}
        self._points: dict[int, Array] = {}

    def draw(
        self,
        image: Array,
        scene: Scene,
        states: Sequence[State] = (),
        *,
        features: SceneFeatures | None = None,
        floor: Array | None = None,
        alerts: Mapping[int, str] | None = None,
    ) -> Array:
        """Return a new (h, w, 3) uint8 BGR image whose longer side is from 640 to 1280 pixels.

        `image` is the camera's frame, at any size, and `floor` a mask over the upright frame.
        `alerts` gives the status of each track's latest incident; without it, a fall in a state is
        shown as detected.
        """
        frame_info = scene.moment
        image = rotate_image(image, self.settings.segmentation.rotation_deg)
        canvas = Canvas(
            self._renderer.render_image(image, compute_display_size(*frame_info.size)),
            frame_info.size,
        )
        states_by_track = {
            state.track.id: state for state in states if state.track.id != NO_TRACK_ID
        }
        if alerts is None:
            alerts = {track: "detected" for track, state in states_by_track.items() if state.fall}
        alerts = self._drop_expired_alerts(alerts, frame_info.time)
        people = [person for person in scene.people if not person.track.ended]
        colors = [_select_color(person, alerts) for person in people]

        if floor is not None:
            canvas.tint_mask(floor, (0, 0, *frame_info.size), _FLOOR_COLOR, STYLE.floor_opacity)
        for person, color in zip(people, colors, strict=True):
            _draw_body(canvas, person, color)
        if features:
            self._draw_points(canvas, features)
        zone_labels = self._draw_zones(canvas, scene)
        # Text is drawn last, in order of priority, since each label avoids earlier ones.
        _draw_status(canvas, scene, alerts, bool(people))
        for person, color in zip(people, colors, strict=True):
            lines = _format_caption(person, states_by_track.get(person.track.id))
            canvas.draw_label(lines, *canvas.scale_point(*person.track.box[:2]), color)
        for name, position, color in zone_labels:
            canvas.draw_label([name], *position, color, STYLE.zone_font_scale)
        return canvas.image

    def _drop_expired_alerts(self, alerts: Mapping[int, str], time: float) -> dict[int, str]:
        """Drop the recoveries whose banner has expired."""
        self._recovered_at = since = {
            track: self._recovered_at.get(track, time)
            for track, status in alerts.items()
            if status == "recovered"
        }
        return {
            track: status
            for track, status in alerts.items()
            if status in _ALERT_COLORS
            and time - since.get(track, time) < STYLE.recovery_banner_duration_s
        }

    def _draw_points(self, canvas: Canvas, features: SceneFeatures) -> None:
        # Steps arrive at the model's rate, so the last points persist between them.
        self._points = {
            person.track.id: person.steps[-1] if person.steps else self._points[person.track.id]
            for person in features.people
            if person.track.seen and (person.steps or person.track.id in self._points)
        }
        for points in self._points.values():
            if layout.get_descriptor_slices(points):
                for x, y, radius in points[:, [layout.X, layout.Y, layout.RADIUS]].tolist():
                    canvas.draw_circle(x, y, radius / 6, _POINT_COLOR)

    def _draw_zones(self, canvas: Canvas, scene: Scene) -> list[tuple[str, tuple[int, int], Color]]:
        zones, is_stale = self.settings.zones, scene.moment.view_changed
        labels = []
        for name, polygon, zone_color in (
            *(("floor zone", polygon, _FLOOR_COLOR) for polygon in parse_polygons(zones.floor)),
            *(("rest zone", polygon, _REST_COLOR) for polygon in parse_polygons(zones.rest)),
            *((*zone, _NAMED_COLOR) for zone in parse_named_zones(zones.named)),
        ):
            color = _GRAY if is_stale else zone_color
            corners = np.multiply(polygon, scene.moment.size).tolist()
            canvas.draw_polygon(corners, color, weight=2)
            caption = f"{name}, stale" if is_stale else name
            labels.append((caption, canvas.scale_point(*min(corners, key=sum)), color))
        return labels


def _select_color(person: PersonCrop, alerts: Mapping[int, str]) -> Color:
    track = person.track
    if alerts.get(track.id) in ("detected", "confirmed"):
        return _ALERT_COLORS[alerts[track.id]]
    return _TRACK_COLORS[(track.id - 1) % len(_TRACK_COLORS)] if track.seen else _GRAY


def _draw_body(canvas: Canvas, person: PersonCrop, color: Color) -> None:
    x, y, width, height = person.track.box
    if person.track.seen and person.track.id != FULL_FRAME_TRACK_ID:
        canvas.tint_mask(person.mask, person.patch_box, color, STYLE.person_opacity, outline=True)
    canvas.draw_polygon([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], color)


def _format_caption(person: PersonCrop, state: State | None) -> list[str]:
    track = person.track
    name = "picture:" if track.id == FULL_FRAME_TRACK_ID else f"#{track.id}"
    if state is None:
        return [name]
    confidence = "" if state.activity == UNKNOWN else f" {state.confidence:.0%}"
    details = [
        "" if track.seen else "hidden",
        "" if state.view == UNKNOWN else f"{state.view} view",
        "on the floor" if state.on_floor else "",
        f"{np.linalg.norm(track.position):.1f} m away" if track.position else "",
    ]
    lines = [f"{name} {state.activity}{confidence}", ", ".join(filter(None, details))]
    return list(filter(None, lines))


def _draw_status(canvas: Canvas, scene: Scene, alerts: Mapping[int, str], has_people: bool) -> None:
    for track, status in list(alerts.items())[-3:]:
        text = f"#{track} RECOVERED" if status == "recovered" else f"#{track} FALL {status.upper()}"
        canvas.draw_label([text], 0, 0, _ALERT_COLORS[status], STYLE.banner_font_scale)
    is_degraded = scene.moment.monitoring != Monitoring.OK
    if is_degraded:
        canvas.draw_label(
            [scene.moment.monitoring.name], 0, 0, _WARNING_COLOR, STYLE.banner_font_scale
        )
    note = "" if has_people or is_degraded else "  nobody in view"
    canvas.draw_label(
        [format_duration(scene.moment.time) + note],
        0,
        canvas.height,
        _DARK_GRAY,
        STYLE.clock_font_scale,
    )
