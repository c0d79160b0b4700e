"""Parameters of the person detector."""

from dataclasses import dataclass

from actrec_ros.settings.fields import declare_parameter


@dataclass(frozen=True)
class DetectorSettings:
    source: str = declare_parameter(
        "builtin",
        "What finds people by appearance in colour images: the built-in network, another node's "
        "detections, or nothing.",
        choices=("builtin", "topic", "none"),
    )
    weights_directory: str = declare_parameter(
        "", "Where `actrec download` keeps the detector's weights. Empty: the user's cache."
    )
    heads: str = declare_parameter(
        "", "A file from `python -m detector_training`. Empty: the heads in the package."
    )
