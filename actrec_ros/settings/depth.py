"""Parameters of depth segmentation."""

from dataclasses import dataclass

from actrec_ros.settings.fields import declare_parameter


@dataclass(frozen=True)
class DepthSettings:
    field_of_view_deg: float = declare_parameter(
        58.0,
        "Horizontal field of view, used without camera_info.",
        unit="degrees",
        limits=(20.0, 150.0),
    )
    unit_m: float = declare_parameter(
        0.001,
        "The length of one unit of a 16-bit depth image. Leave it as it is for 32FC1 in metres.",
        unit="m",
        limits=(0.00001, 0.1),
    )
