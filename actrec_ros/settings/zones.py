"""Parameters of the zones, and the parsers of their polygons."""

from dataclasses import dataclass
from typing import NamedTuple

from actrec_ros.errors import SettingError
from actrec_ros.settings.fields import declare_parameter, normalize_name

Polygon = list[tuple[float, float]]


class NamedZone(NamedTuple):
    name: str
    polygon: Polygon


@dataclass(frozen=True)
class ZoneSettings:
    floor: str = declare_parameter(
        "",
        "Where lying means being on the floor, for a colour camera. Polygons are separated by `;`, "
        "corners by spaces, and a corner is `x,y` in fractions of the image from its top left.",
        live=True,
    )
    rest: str = declare_parameter(
        "", "Beds and sofas, where lying never alerts; written like `floor`.", live=True
    )
    named: str = declare_parameter(
        "",
        "Zones for `ActivityState.zone`, rules and the history. Written like `floor`, with a name "
        "before each polygon: `bed: x,y x,y x,y; door: x,y x,y x,y`.",
        live=True,
    )

    def __post_init__(self) -> None:
        parse_polygons(self.floor)
        parse_polygons(self.rest)
        parse_named_zones(self.named)


def parse_polygons(text: str) -> list[Polygon]:
    """Parse `x,y x,y x,y; x,y ...`, where x and y are fractions of the image size."""
    zones = []
    for zone in filter(str.strip, text.split(";")):
        try:
            pairs = (corner.split(",") for corner in zone.replace(", ", ",").split())
            corners = [(float(x), float(y)) for x, y in pairs]
        except ValueError as error:
            raise SettingError(f"zone {zone.strip()!r}: write each corner like 0.1,0.9") from error
        if len(corners) < 3 or not all(0 <= value <= 1 for pair in corners for value in pair):
            raise SettingError(
                f"zone {zone.strip()!r}: it needs three or more corners, with x and y from 0 to 1"
            )
        zones.append(corners)
    return zones


def parse_named_zones(text: str) -> list[NamedZone]:
    """Parse `name: x,y x,y x,y; name: ...`. Names are normalised to lower case, and may repeat."""
    zones = []
    for zone in filter(str.strip, text.split(";")):
        name, _, corners = zone.partition(":")
        if not name.strip() or "," in name or not corners.strip() or ":" in corners:
            raise SettingError(
                f"zone {zone.strip()!r}: write a named zone like `bed: 0.1,0.5 0.4,0.5 0.4,0.9`, "
                "with `;` between zones"
            )
        zones.append(NamedZone(normalize_name(name), parse_polygons(corners)[0]))
    return zones
