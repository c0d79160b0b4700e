"""A self-contained HTML page for drawing zones on a snapshot. It makes no requests."""

from __future__ import annotations

import base64
import json
import logging
import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import cv2
import yaml

from actrec_ros.data import Array
from actrec_ros.overlay.canvas import FrameRenderer, compute_display_size
from actrec_ros.settings.urls import extract_secrets
from actrec_ros.settings.zones import ZoneSettings, parse_named_zones, parse_polygons

logger = logging.getLogger(__name__)
Sections = Mapping[str, Mapping[str, Any]]  # Parameter values by node pattern and dotted name.


def render_editor_page(
    image: Array, title: str, zones: ZoneSettings, sections: Sections, namespace: str = ""
) -> str:
    """The page edits `zones`, and outputs `sections` with the result set for `namespace`."""
    snapshot = FrameRenderer().render_image(
        image, compute_display_size(image.shape[1], image.shape[0])
    )
    _, jpeg = cv2.imencode(".jpg", snapshot)
    data = {
        "title": title,
        "image": f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}",
        "initialZones": _list_zones(zones),
        "header": _format_header(sections, namespace),
    }
    template = Path(__file__).with_suffix(".html").read_text(encoding="utf-8")
    return template.replace("@DATA@", json.dumps(data).replace("<", "\\u003c"))


def get_pattern_namespace(node_pattern: str) -> str:
    """Return `a/b` for `/a/b/**` or `/a/b/classifier`, and "" for a pattern for any namespace."""
    namespace = node_pattern.rpartition("/")[0]
    return namespace.strip("/") if namespace.strip("/*") else ""


def _list_zones(zones: ZoneSettings) -> list[dict[str, Any]]:
    """A named zone with the corners of a floor or rest zone is listed as that zone's name."""
    items: list[dict[str, Any]] = [
        {"type": zone_type, "name": "", "corners": corners}
        for zone_type, text in (("floor", zones.floor), ("rest", zones.rest))
        for corners in parse_polygons(text)
    ]
    for name, corners in parse_named_zones(zones.named):
        if matches := [item for item in items if item["corners"] == corners and not item["name"]]:
            matches[0]["name"] = name
        else:
            items.append({"type": "named", "name": name, "corners": corners})
    return items


def _format_header(sections: Sections, namespace: str) -> str:
    """Return YAML that ends in the `zones:` key of `namespace`, for the page to append to."""
    target_pattern = _build_wildcard_pattern(namespace)
    result: dict[str, dict[str, Any]] = {}
    for pattern, values in sections.items():
        for name, value in values.items():
            if not name.startswith("zones."):
                is_url = name == "camera.url"
                kept_value = _replace_url_secrets(value, pattern) if is_url else value
                result.setdefault(pattern, {})[name] = kept_value
                continue
            # A section for one node would override the new zones, so zones move to wildcards.
            zone_pattern = _build_wildcard_pattern(get_pattern_namespace(pattern))
            if zone_pattern != target_pattern:
                result.setdefault(zone_pattern, {})[name] = value
    result[target_pattern] = {**result.pop(target_pattern, {}), "zones": None}
    document = {pattern: {"ros__parameters": values} for pattern, values in result.items()}
    return yaml.safe_dump(document, allow_unicode=True, sort_keys=False).removesuffix(" null\n")


def _replace_url_secrets(url: str, node_pattern: str) -> str:
    """Keep passwords out of the page, with a variable that is unique to the room."""
    template, secrets = extract_secrets(url)
    room = re.sub(r"\W", "_", get_pattern_namespace(node_pattern).upper(), flags=re.ASCII)
    for name in secrets:
        room_variable = f"{name}_{room}".rstrip("_")
        template = template.replace(f"${{{name}}}", f"${{{room_variable}}}")
        logger.warning(
            "The page leaves out the password in camera.url of %s: "
            "set %s, or put the password back in the saved file",
            node_pattern,
            room_variable,
        )
    return template


def _build_wildcard_pattern(namespace: str) -> str:
    return "/".join(["", *filter(None, namespace.split("/")), "**"])
