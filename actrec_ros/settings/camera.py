"""Parameters of the node life cycle and the camera input. The command line ignores them."""

from dataclasses import dataclass

from actrec_ros.settings.fields import Parameter, declare_parameter

MIN_RATE_FRACTION = 0.9
MAX_CHAIN_ID = 2**31 - 1
AUTOSTART_PARAMETER = Parameter(
    True, "Configure and activate at once. Turn it off under a lifecycle manager."
)

PLAYER_PARAMETERS = {
    "recording": Parameter("", "A video, an image directory, a bag, or a live camera."),
    "sensor": Parameter(
        "",
        "Which of a bag's cameras to play. Empty: its only one.",
        choices=("", "color", "depth", "both"),
    ),
    "image_topic": Parameter("", "The colour topic to take from a bag that has several."),
    "depth_topic": Parameter("", "The depth topic to take from a bag that has several."),
    "fps": Parameter(
        0.0, "The rate of frames without times. 0: the default.", unit="Hz", limits=(0.0, 1000.0)
    ),
    "rate": Parameter(1.0, "Playback speed; 2 is twice real time.", limits=(0.01, 1000.0)),
    "lockstep": Parameter(
        False,
        "Start when `activity` shows a complete chain, and slow down rather than lose a frame.",
    ),
    "settle_s": Parameter(
        3.0,
        "Delay after the chain connects: DDS takes seconds to discover other subscribers.",
        unit="s",
        limits=(0.0, 600.0),
    ),
    "wait_for_alerts": Parameter(False, "In lockstep, also wait for a node named fall_alert."),
}


@dataclass(frozen=True)
class CameraSettings:
    sensor: str = declare_parameter(
        "auto",
        "The input: `image`, `depth`, or both, for which the launch file starts two chains. "
        "`auto` is what the launch arguments imply, or else color.",
        choices=("auto", "color", "depth", "both"),
    )
    url: str = declare_parameter(
        "",
        "A colour camera to read directly, in place of `image`: an RTSP or HTTP MJPEG URL, or a "
        "device such as /dev/video0. `${NAME}` is replaced by that environment variable.",
    )
    image_topic: str = declare_parameter("", "The colour camera's topic. Empty: `image`.")
    depth_topic: str = declare_parameter("", "The depth camera's topic. Empty: `depth`.")
    replay: bool = declare_parameter(
        False, "Mark all states as a replay, which contacts nobody. `recording:=` sets this."
    )
    chain_id: int = declare_parameter(
        0,
        "Shared by the nodes of one chain, to tell it from others in the same namespace. "
        "0: the launch file picks one at random.",
        limits=(0, MAX_CHAIN_ID),
    )
    transport: str = declare_parameter(
        "auto",
        "The image transport. `auto` selects raw images where they are published, else "
        "compressed ones; `compressed` also stands for compressedDepth, and saves bandwidth.",
        choices=("auto", "raw", "compressed"),
    )
    timeout_s: float = declare_parameter(
        0.7, "Time without a frame after which that is reported.", unit="s", limits=(0.2, 60.0)
    )
    least_rate_hz: float = declare_parameter(
        5.0,
        "Frame rate below which a warning says that falls may be missed.",
        unit="Hz",
        limits=(0.0, 100.0),
        live=True,
    )
    max_backlog_s: float = declare_parameter(
        0.2,
        "Maximum backlog of a node. Beyond it, frames are dropped evenly and counted.",
        unit="s",
        limits=(0.01, 3600.0),
    )
    moving_speed_m_s: float = declare_parameter(
        0.03,
        "Speed on `odom` from which the robot counts as moving.",
        unit="m/s",
        limits=(0.001, 10.0),
        live=True,
    )
    turning_speed_rad_s: float = declare_parameter(
        0.03,
        "Rate of turn on `odom` from which the robot counts as moving.",
        unit="rad/s",
        limits=(0.001, 10.0),
        live=True,
    )

    def is_rate_too_low(self, rate_hz: float) -> bool:
        """Compare with a margin: a camera set to `least_rate_hz` measures slightly less."""
        return rate_hz < MIN_RATE_FRACTION * self.least_rate_hz
