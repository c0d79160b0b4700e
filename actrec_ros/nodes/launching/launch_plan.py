"""Maps launch arguments to the nodes to start; shared by the launch file and the demo."""

from __future__ import annotations

import re
import secrets
import site
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from ament_index_python.packages import get_package_prefix

from actrec_ros.data import Sensor
from actrec_ros.errors import ModelError, SettingError
from actrec_ros.settings import Settings
from actrec_ros.settings.camera import MAX_CHAIN_ID, PLAYER_PARAMETERS
from actrec_ros.settings.fields import apply_overrides
from actrec_ros.settings.files import read_values
from actrec_ros.settings.urls import extract_secrets, is_url, redact_url

if TYPE_CHECKING:
    from actrec_ros.classification.model import Model
    from actrec_ros.recordings import Recording

LAUNCH_ARGUMENTS = {
    "sensor": "color, depth or both. Default: what the other arguments imply, or else color.",
    "camera": "A live colour camera to read directly: an RTSP or HTTP MJPEG URL, or a device.",
    "image": "The colour camera's topic; with a bag, the one to play. Default: image.",
    "depth": "The depth camera's topic; with a bag, the one to play. Default: depth.",
    "camera_info": "The camera's calibration; depth's if there are two. Default: beside it.",
    "odom": "The robot's odometry. Default: odom.",
    "detector": "What finds people by appearance: builtin, topic or none. Default: builtin.",
    "detections": "Another node's Detection2DArray topic. It implies detector:=topic.",
    "recording": "A video, image directory or bag to play. Nobody is contacted.",
    "fps": "The frame rate of an image directory, or of a video without timestamps.",
    "rate": "Playback speed of the recording. Default: 1.",
    "model": "A model file from `actrec train`. Default: the built-in model.",
    "params_file": "A YAML file of parameters. An argument overrides it.",
    "namespace": "The namespace of all nodes and topics.",
    "room": "The room's name in states and alerts. Default: the namespace.",
    "chained": "true: one node in place of segmentation, features and classifier. Default: false.",
    "alerts": "false: start no fall-alert node, as one runs elsewhere. Default: true.",
    "autostart": "false: leave the nodes to a lifecycle manager. Default: true.",
    "use_sim_time": "true: follow /clock. Nobody is contacted. Default: false.",
}
"""Name to description. Each value is a string, empty when omitted."""
_LOCKSTEP_MAX_BACKLOG_S = 3600.0  # Effectively unlimited: playback must drop no frame.


@dataclass(frozen=True)
class NodeSpec:
    executable: str
    name: str
    namespace: str = "/"
    parameters: Mapping[str, Any] = field(default_factory=dict)
    remappings: Mapping[str, str] = field(default_factory=dict)
    environment: Mapping[str, str] = field(default_factory=dict, repr=False)
    """Variables to add. They hold the secrets, which would be visible in a command line."""

    @property
    def respawn(self) -> bool:
        return self.executable != "player"

    def build_ros_arguments(self) -> list[str]:
        """Strings are quoted, so that a room named 101 is not parsed as an integer."""
        arguments = []
        for name, value in self.parameters.items():
            style = '"' if isinstance(value, str) else None
            text = yaml.safe_dump(value, default_style=style, width=2**30).splitlines()[0]
            arguments += ["-p", f"{name}:={text}"]
        for name, target in self.remappings.items():
            arguments += ["-r", f"{name}:={target}"]
        return arguments

    def build_command(self) -> list[str]:
        """Return the command line that starts the node without `launch`."""
        program = Path(get_package_prefix("actrec_ros"), "lib", "actrec_ros", self.executable)
        names = ["-r", f"__node:={self.name}", "-r", f"__ns:={self.namespace}"]
        return [str(program), "--ros-args", *names, *self.build_ros_arguments()]


def get_chain_name(name: str, sensor: Sensor) -> str:
    """Prefix a node or inner topic name, so that color and depth chains do not collide."""
    return f"depth_{name}" if sensor is Sensor.DEPTH else name


def open_recordings(
    path: str, sensor: str, fps: float = 0.0, image_topic: str = "", depth_topic: str = ""
) -> list[Recording]:
    """Open one recording per requested sensor; if `sensor` is empty, the only one in `path`."""
    # `ros2 launch` runs outside the environment of scripts/install; see CMakeLists.txt.
    site.addsitedir(str(Path(__file__).parents[2] / "libraries"))
    from actrec_ros.recordings import open_recording

    if not path:
        raise SettingError("recording is empty: name a video, an image directory or a bag")
    topics = {Sensor.COLOR: image_topic, Sensor.DEPTH: depth_topic, None: ""}
    sensors: Sequence[Sensor | None] = _parse_sensors(sensor)
    return [
        open_recording(path, fps=fps or None, topic=topics[each] or None, sensor=each)
        for each in sensors or [None]
    ]


def build_node_specs(
    arguments: Mapping[str, str], parameters: Mapping[str, Any] | None = None
) -> list[NodeSpec]:
    """Return the nodes to start, with `parameters` set in each. Invalid input raises ActrecError
    here, once, instead of in every node at every respawn."""
    return _LaunchPlan(arguments, parameters or {}).build_nodes()


def build_alert_spec(
    arguments: Mapping[str, str], parameters: Mapping[str, Any] | None = None
) -> NodeSpec:
    """Return only the fall-alert node."""
    return _LaunchPlan(arguments, parameters or {}).build_alert_node()


class _LaunchPlan:
    def __init__(self, arguments: Mapping[str, str], parameters: Mapping[str, Any]) -> None:
        self._arguments = {name: arguments.get(name, "").strip() for name in LAUNCH_ARGUMENTS}
        self._namespace = "/" + self._parse_ros_name("namespace").strip("/")
        strings = {key: self._arguments[key] for key in ("room", "model") if self._arguments[key]}
        self._overrides = {**parameters, **strings}
        for name in ("autostart", "use_sim_time"):
            if self._arguments[name]:
                self._overrides[name] = self._parse_bool(name, False)
        self._remappings = {
            name: self._parse_ros_name(name)
            for name in ("image", "depth", "camera_info", "odom", "detections")
            if self._arguments[name]
        }
        self._overrides |= self._parse_input_arguments()
        self._chain_id = 1 + secrets.randbelow(MAX_CHAIN_ID)
        self._stages: tuple[str, ...] = ("segmentation", "features", "classifier")
        if self._parse_bool("chained", False):
            self._stages = ("pipeline",)

    def build_nodes(self) -> list[NodeSpec]:
        sensor = self._infer_sensor()
        player = self._build_player(sensor) if self._arguments["recording"] else None
        sensors = _parse_sensors(player.parameters["sensor"] if player else sensor or "color")
        nodes = [node for each in sensors for node in self._build_chain(each, len(sensors) == 1)]
        if self._parse_bool("alerts", True):
            nodes.append(self.build_alert_node())
        return [*nodes, player] if player else nodes

    def build_alert_node(self) -> NodeSpec:
        values = self._read_node_parameters("fall_alert")
        values = {k: v for k, v in values.items() if k not in ("model", "camera.url")}
        if self._arguments["recording"]:
            values["alerts.replay"] = True
        if path := self._arguments["params_file"]:
            values["params_file"] = str(Path(path).expanduser().resolve())
        return NodeSpec("fall_alert", "fall_alert", self._namespace, values)

    def _parse_input_arguments(self) -> dict[str, Any]:
        """Return the parameters by which the input arguments override `params_file`."""
        arguments, values = self._arguments, {}
        for name in ("image", "recording"):
            if arguments[name] and arguments["camera"]:
                raise SettingError(f"camera:= and {name}:= are two inputs; give only one")
        if arguments["camera"] or arguments["image"] or arguments["recording"]:
            values["camera.url"] = arguments["camera"]
        for name in ("image", "depth"):
            if arguments[name] or arguments["recording"]:
                values[f"camera.{name}_topic"] = ""
        if arguments["detector"] or arguments["detections"]:
            values["detector.source"] = arguments["detector"].lower() or "topic"
        apply_overrides(Settings(), values)
        return values

    def _infer_sensor(self) -> str:
        """Return color, depth or both; empty if no argument or parameter implies one."""
        arguments, values = self._arguments, self._read_node_parameters(self._stages[0])
        requested = arguments["sensor"].lower().replace("colour", "color")
        requested = requested or values.get("camera.sensor", "")
        if requested and requested != "auto":
            return apply_overrides(Settings(), {"camera.sensor": requested}).camera.sensor
        has_color = (
            arguments["image"] or values.get("camera.url") or values.get("camera.image_topic")
        )
        has_depth = arguments["depth"] or values.get("camera.depth_topic")
        if has_color or has_depth:
            return "color" if not has_depth else "both" if has_color else "depth"
        model = load_optional_model(values.get("model"))
        return model.sensor.value if model else ""

    def _build_chain(self, sensor: Sensor, is_only_chain: bool) -> list[NodeSpec]:
        names = [get_chain_name(stage, sensor) for stage in self._stages]
        values = [self._read_node_parameters(name) for name in names]
        # A chain has one model and one room, whichever node params_file assigns them to.
        shared: dict[str, Any]
        shared = {key: each[key] for each in values for key in ("model", "room") if key in each}
        model = load_optional_model(shared.get("model"), sensor if is_only_chain else None)
        if model and model.sensor is not sensor:
            shared["model"], model = "", None
        if model:
            shared["model"] = str(Path(shared["model"]).expanduser().resolve())
        if model and model.whole_frame:
            shared["segmentation.whole_frame"] = True
        if self._arguments["recording"] and not self._is_live:
            shared |= {"camera.max_backlog_s": _LOCKSTEP_MAX_BACKLOG_S, "camera.transport": "raw"}
            shared |= {"camera.least_rate_hz": 0.0} if self._arguments["rate"] else {}
        shared["camera.sensor"] = sensor.value
        chain_ids = [each["camera.chain_id"] for each in values if each.get("camera.chain_id")]
        shared["camera.chain_id"] = chain_ids[0] if chain_ids else self._chain_id
        if self._arguments["recording"]:
            shared["camera.replay"] = True
        url, *_ = [each.pop("camera.url", "") for each in values]
        environments: list[dict[str, str]] = [{} for _ in names]
        if url and sensor is Sensor.COLOR:
            values[0]["camera.url"], environments[0] = _check_camera(url)
        elif url and is_only_chain:
            raise SettingError("camera.url or camera:= is a colour camera, but the sensor is depth")
        for name in ("camera.image_topic", "camera.depth_topic"):
            check_ros_name(values[0].get(name, ""), f"{name}: ")
        remappings = dict(self._remappings)
        if not is_only_chain:
            remappings["overlay"] = get_chain_name("overlay", sensor)
        return [
            NodeSpec(stage, name, self._namespace, node_values | shared, remappings, environment)
            for stage, name, node_values, environment in zip(
                self._stages, names, values, environments, strict=True
            )
        ]

    def _build_player(self, sensor: str) -> NodeSpec:
        arguments = self._arguments
        source, environment = extract_secrets(arguments["recording"])
        values: dict[str, Any] = {"recording": source, "lockstep": True}
        values |= {name: self._parse_number(name) for name in ("fps", "rate") if arguments[name]}
        # These arguments select topics of the recording.
        values |= {f"{name}_topic": self._remappings.pop(name, "") for name in ("image", "depth")}
        # The player's own topics are private, so that no live chain receives a replayed frame.
        for name in ("image", "depth", "camera_info", "odom"):
            self._remappings.setdefault(name, f"replay_{self._chain_id:x}/{name}")
        options = values.get("fps", 0.0), values["image_topic"], values["depth_topic"]
        recordings = open_recordings(arguments["recording"], sensor, *options)
        self._is_live = recordings[0].is_live
        values["sensor"] = sensor or recordings[0].sensor.value
        values["wait_for_alerts"] = self._parse_bool("alerts", True)
        file_values = self._read_node_parameters("player")
        values |= {k: v for k, v in file_values.items() if k == "use_sim_time"}
        return NodeSpec("player", "player", self._namespace, values, self._remappings, environment)

    def _read_node_parameters(self, node: str) -> dict[str, Any]:
        path, full_name = self._arguments["params_file"], f"{self._namespace.rstrip('/')}/{node}"
        values = read_values(path, node=full_name, include_node_parameters=True) if path else {}
        return values | self._overrides

    def _parse_bool(self, name: str, default: bool) -> bool:
        text = self._arguments[name].lower()
        value = {"": default, "1": True, "0": False, **yaml.SafeLoader.bool_values}.get(text)
        if value is None:
            raise SettingError(f"{name}:={self._arguments[name]}: it must be true or false")
        return value

    def _parse_number(self, name: str) -> float:
        try:
            value = float(self._arguments[name].replace(",", "."))
            return PLAYER_PARAMETERS[name].validate_value(name, value)
        except ValueError as error:
            raise SettingError(f"{name}:={self._arguments[name]}: it must be a number") from error

    def _parse_ros_name(self, name: str) -> str:
        hint = "; room:= takes any text" if name == "namespace" else ""
        if is_url(self._arguments[name]):
            hint = "; camera:= takes a URL"
        check_ros_name(self._arguments[name], f"{name}:=", hint)
        return self._arguments[name].rstrip("/")


def check_ros_name(text: str, error_prefix: str, error_hint: str = "") -> None:
    if not re.fullmatch(r"/?([A-Za-z_]\w*(/|$))*", text, re.ASCII):
        raise SettingError(
            f"{error_prefix}{redact_url(text)}: a ROS name has only letters, digits, _ and /, "
            f"and no part of it starts with a digit{error_hint}"
        )


def _check_camera(url: str) -> tuple[str, dict[str, str]]:
    """Validate `url` without connecting, and return the result of `extract_secrets`."""
    from actrec_ros.recordings.stream import CameraStream

    CameraStream(url)
    return extract_secrets(url)


def _parse_sensors(name: str) -> list[Sensor]:
    return [sensor for sensor in Sensor if name in (sensor.value, "both")]


def load_optional_model(path: str | None, sensor: Sensor | None = None) -> Model | None:
    """Load the model at `path`, if set. Raise ModelError unless it matches a given `sensor`."""
    if not path:
        return None
    from actrec_ros.classification.model_file import load_model

    model = load_model(path)
    if sensor and model.sensor is not sensor:
        raise ModelError(f"{path} is a {model.sensor.value} model; camera.sensor is {sensor.value}")
    return model
