"""The base class of the segmentation, features, classifier and pipeline nodes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from actrec_ros.data import FrameInfo, Monitoring, Sensor
from actrec_ros.errors import SettingError
from actrec_ros.nodes import qos
from actrec_ros.nodes.launching.launch_plan import get_chain_name, load_optional_model
from actrec_ros.nodes.runtime.base import ActrecNode

if TYPE_CHECKING:
    from actrec_ros.classification.model import Model

_CAMERA_PARAMETERS = ("camera.sensor", "camera.max_backlog_s", "camera.replay", "camera.chain_id")


class StageNode(ActrecNode):
    def __init__(self, name: str, sections: tuple[str, ...] = ()) -> None:
        super().__init__(name, (*_CAMERA_PARAMETERS, *sections))
        if self.settings.camera.sensor == "both":
            raise SettingError(
                "camera.sensor is both, and one node serves one sensor: use the launch file, "
                "or start the nodes twice, with color and with depth"
            )
        self.sensor = Sensor.DEPTH if self.settings.camera.sensor == "depth" else Sensor.COLOR

    @property
    def is_replay(self) -> bool:
        """Whether the node is configured for a replay. Single frames may be marked too."""
        return bool(self.settings.camera.replay or self.get_parameter("use_sim_time").value)

    def get_topic_name(self, name: str) -> str:
        return get_chain_name(name, self.sensor)

    def create_stage_publisher(self, message_type: type, name: str) -> Any:
        return self.create_publisher(message_type, self.get_topic_name(name), qos.STAGES)

    def create_no_frames_info(self) -> FrameInfo:
        """Return a NO_FRAMES placeholder, stamped with the node's clock."""
        stamp_ns = self.get_clock().now().nanoseconds
        status = Monitoring.NO_FRAMES
        return FrameInfo(stamp_ns, 0.0, self.sensor, (0, 0), status, is_replay=self.is_replay)

    def load_custom_model(self) -> Model | None:
        """Load the `model` parameter's file; None selects the built-in model."""
        return load_optional_model(self.settings.model, self.sensor)
