"""All parameters of the nodes and the command line. Imports neither NumPy nor OpenCV."""

from dataclasses import dataclass, field

from actrec_ros.settings.alerts import AlertSettings
from actrec_ros.settings.camera import CameraSettings
from actrec_ros.settings.depth import DepthSettings
from actrec_ros.settings.detector import DetectorSettings
from actrec_ros.settings.fields import declare_named_sections, declare_parameter
from actrec_ros.settings.history import HistorySettings
from actrec_ros.settings.mqtt import MqttSettings
from actrec_ros.settings.robot import RobotSettings
from actrec_ros.settings.rules import Rule
from actrec_ros.settings.scene import FallSettings, SegmentationSettings
from actrec_ros.settings.zones import ZoneSettings


@dataclass(frozen=True)
class Settings:
    room: str = declare_parameter(
        "", "The room's name in states and alerts. Empty: the node's namespace."
    )
    model: str = declare_parameter(
        "", "A model file from `actrec train`. Empty: the built-in model."
    )
    subject_height_m: float = declare_parameter(
        1.7, "Standing height of the monitored people; about 0.6 for a small humanoid robot.",
        unit="m", limits=(0.2, 2.5),
    )  # fmt: skip
    camera: CameraSettings = field(default_factory=CameraSettings)
    segmentation: SegmentationSettings = field(default_factory=SegmentationSettings)
    detector: DetectorSettings = field(default_factory=DetectorSettings)
    depth: DepthSettings = field(default_factory=DepthSettings)
    falls: FallSettings = field(default_factory=FallSettings)
    zones: ZoneSettings = field(default_factory=ZoneSettings)
    robot: RobotSettings = field(default_factory=RobotSettings)
    alerts: AlertSettings = field(default_factory=AlertSettings)
    mqtt: MqttSettings = field(default_factory=MqttSettings)
    history: HistorySettings = field(default_factory=HistorySettings)
    rules: tuple[Rule, ...] = declare_named_sections(Rule)
