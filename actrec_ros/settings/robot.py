"""Parameters of a camera on a mobile robot."""

import math
import re
from dataclasses import dataclass

from actrec_ros.errors import SettingError
from actrec_ros.settings.fields import declare_parameter
from actrec_ros.settings.zones import NamedZone


@dataclass(frozen=True)
class RobotSettings:
    fixed_frame: str = declare_parameter(
        "map", "The tf frame of positions in alerts, of `areas` and of `approach_pose`; z is up."
    )
    floor_height_m: float = declare_parameter(
        0.0, "The floor's z in `fixed_frame`; negative where that frame is at the wheels' axle.",
        unit="m", limits=(-100.0, 100.0), live=True,
    )  # fmt: skip
    areas: str = declare_parameter(
        "",
        "Polygons in metres of `fixed_frame`, whose names are the rooms in notifications: "
        "`Kitchen: 0,0 4,0 4,3 0,3; Hall: x,y x,y x,y`. The first that contains the person counts.",
        live=True,
    )
    approach_distance_m: float = declare_parameter(
        1.5, "From `approach_pose` to the centre of the body, which may reach 1 m towards it.",
        unit="m", limits=(0.5, 5.0), live=True,
    )  # fmt: skip
    ros4hri: bool = declare_parameter(
        False, "Publish bodies and postures under `/humans/bodies` (REP-155). Needs `hri_msgs`."
    )

    def __post_init__(self) -> None:
        parse_areas(self.areas)


def parse_areas(text: str) -> list[NamedZone]:
    """Parse `name: x,y x,y x,y; ...`. Corners may be bracketed, as in a Nav2 footprint."""
    areas = []
    for area in filter(str.strip, re.split(r"[;\n]", text)):
        name, _, corners = area.rpartition(":")
        try:
            values = [float(value) for value in re.findall(r"[^\s,()\[\]]+", corners)]
            polygon = list(zip(values[::2], values[1::2], strict=True))
        except ValueError:
            values, polygon = [], []
        is_finite = all(map(math.isfinite, values))
        if not name.strip() or ":" in name or len(polygon) < 3 or not is_finite:
            raise SettingError(
                f"robot.areas has {area.strip()!r}; expected a name and three or more corners "
                "in metres, like `Kitchen: 0,0 4.5,0 4.5,3`, with `;` between areas"
            )
        areas.append(NamedZone(name.strip(), polygon))
    return areas
