"""Parameters of segmentation and fall detection."""

from dataclasses import dataclass

from actrec_ros.errors import SettingError
from actrec_ros.settings.fields import declare_parameter


@dataclass(frozen=True)
class SegmentationSettings:
    whole_frame: bool = declare_parameter(
        False,
        "Pass on the whole frame as one more track, for a model trained with `--whole-frame`. "
        "The launch file sets this from the model.",
    )
    max_people: int = declare_parameter(
        8, "Maximum number of tracks; the largest are kept.", limits=(1, 32)
    )
    frozen_after_s: float = declare_parameter(
        10.0,
        "Time for which one image must repeat, apart from a clock, to count as frozen. It is "
        "doubled or more for a compressed stream that repeats a still room between keyframes.",
        unit="s",
        limits=(1.0, 600.0),
    )
    rotation_deg: int = declare_parameter(
        0,
        "Clockwise rotation that makes the camera's image upright: 0, 90, 180 or 270. "
        "Boxes, zones and the overlay refer to the rotated image.",
        unit="°",
        limits=(0, 270),
    )
    input_mode: str = declare_parameter(
        "auto",
        "`scene` for a camera; `presegmented` for white silhouettes on black, or depth with a zero "
        "background. `auto` decides from the first frames.",
        choices=("auto", "scene", "presegmented"),
    )

    def __post_init__(self) -> None:
        if self.rotation_deg % 90:
            raise SettingError(
                f"segmentation.rotation_deg is {self.rotation_deg}; it must be 0, 90, 180 or 270"
            )


@dataclass(frozen=True)
class FallSettings:
    threshold: float = declare_parameter(
        0.5,
        "Probability from which a fall is reported. Lower values raise recall and false alarms.",
        limits=(0.05, 0.99),
        live=True,
    )
