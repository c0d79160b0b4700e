"""The fall-alert node: turns states into alerts and notifications, and serves the web page."""

from __future__ import annotations

import dataclasses
import logging
import os
from collections.abc import Mapping
from functools import partial
from typing import ClassVar

from rclpy.exceptions import InvalidTopicNameException

from actrec_ros.alerts.delivery.notifications import format_room_name
from actrec_ros.alerts.incidents.incident import AcknowledgeError, Incident, IncidentEvent
from actrec_ros.alerts.incidents.ros_fields import build_alert_fields
from actrec_ros.alerts.manager import AlertManager
from actrec_ros.alerts.mqtt.bridge import start_mqtt_bridge
from actrec_ros.alerts.page.server import start_page_server
from actrec_ros.alerts.paths import get_journal_path
from actrec_ros.alerts.storage.instance_lock import InstanceLock
from actrec_ros.daily_life import DailyLifeMonitor
from actrec_ros.data import State
from actrec_ros.errors import SettingError
from actrec_ros.history.report import render_report
from actrec_ros.messages import set_fields, state_from_message
from actrec_ros.msg import ActivityState, FallAlert
from actrec_ros.nodes import qos
from actrec_ros.nodes.alerts.bag_playback import BagPlaybackDetector
from actrec_ros.nodes.alerts.clip_frames import subscribe_clip_frames
from actrec_ros.nodes.alerts.room_settings import read_room_overrides
from actrec_ros.nodes.robot.positioning import Positioning
from actrec_ros.nodes.runtime.base import ERROR, WARN, ActrecNode, DiagnosticResult
from actrec_ros.nodes.runtime.process import run_node
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import Parameter, apply_overrides
from actrec_ros.srv import Acknowledge

_TICK_PERIOD_S = 0.5
logger = logging.getLogger(__name__)


class FallAlertNode(ActrecNode):
    node_parameters: ClassVar[Mapping[str, Parameter]] = {
        "params_file": Parameter("", "The file with each room's section. Empty: --params-file.")
    }

    def __init__(self) -> None:
        super().__init__("fall_alert", sections=("alerts", "mqtt", "robot", "history", "rules"))

    def start(self) -> None:
        """Stand by while an identical node runs, as after a second launch in one namespace."""
        settings = self._get_node_settings().alerts
        environment = [os.environ.get(name, "") for name in ("ROS_DOMAIN_ID", "ACTREC_NOTIFY")]
        topics = self._resolve_activity_topics()
        identity = self.get_fully_qualified_name(), topics, settings.recipients_file, environment
        self._instance_lock = InstanceLock(get_journal_path(settings), identity)
        self._is_serving = False
        if settings.replay or self._instance_lock.acquire():
            self._start_serving()
        else:
            logger.info("Another alert node serves these topics; taking over when it exits.")
            self._standby_timer = self.create_steady_timer(_TICK_PERIOD_S, self._try_takeover)

    def _try_takeover(self) -> None:
        if self._instance_lock.acquire():
            self._standby_timer.cancel()
            self._start_serving()

    def _start_serving(self) -> None:
        settings, topics = self._get_node_settings().alerts, self._resolve_activity_topics()
        self._topic_overrides = read_room_overrides(self, topics)
        self._topic_settings = self._build_topic_settings()
        self._bag_playback = BagPlaybackDetector(self)
        self._is_replay = settings.replay
        self._positioning = Positioning(self)
        self._publisher = self.create_publisher(FallAlert, "fall_alert", qos.ALERTS)
        self._crops = None
        if settings.picture != "none":
            from actrec_ros.nodes.outputs.attachments import CropCache  # Imports OpenCV.

            self._crops = CropCache(self, topics, settings.picture)
        placeholder_rooms = {
            topic: self._topic_overrides[topic].get("room") or _get_topic_room(topic)
            for topic in set(topics) - {self.resolve_topic_name("activity")}
        }
        self._manager = AlertManager(
            settings,
            node_name=self.get_fully_qualified_name(),
            placeholder_rooms={"": self.room} | placeholder_rooms,
            topic_settings=self._topic_settings,
            publish_event=self._publish_event,
            get_attachment=self._get_attachment,
        )
        self._daily_life = DailyLifeMonitor(self._manager, self.settings, self._topic_settings)
        report = partial(render_report, self.settings) if self._daily_life.has_history else None
        token = os.environ.get("ACTREC_PAGE_TOKEN", "").strip()
        self._page = start_page_server(self._manager, token, report) if settings.page else None
        for topic in topics:
            on_state = partial(self._on_state, topic)
            self.create_subscription(ActivityState, topic, on_state, qos.ACTIVITY)
            on_fall = partial(self._on_retained_fall, topic)
            self.create_subscription(ActivityState, f"{topic}/falls", on_fall, qos.RETAINED_FALLS)
            if (clip_type := self._topic_settings[topic].alerts.clip) != "none":
                subscribe_clip_frames(self, topic, clip_type, self._manager.add_clip_frame)
        self.create_service(Acknowledge, "acknowledge", self._on_acknowledge)
        self.create_steady_timer(_TICK_PERIOD_S, self._manager.tick)
        self.create_steady_timer(_TICK_PERIOD_S, self._daily_life.tick)
        url, name = os.environ.get("ACTREC_MQTT_URL", "").strip(), self.get_fully_qualified_name()
        self._mqtt = start_mqtt_bridge(self._manager, self.settings.mqtt, url, name)
        if self._mqtt:
            self.create_steady_timer(_TICK_PERIOD_S, self._mqtt.tick)
        self._is_serving = True

    def stop(self) -> None:
        if not self._is_serving:
            return
        if self._page:
            self._page.close()
        if self._mqtt:
            self._mqtt.close()
        self._manager.close()
        self._daily_life.close()
        self._instance_lock.release()

    def on_settings_changed(self) -> None:
        if not self._is_serving:
            return
        self._topic_settings = self._build_topic_settings()
        self._manager.set_settings(self._get_node_settings().alerts, self._topic_settings)

    def get_diagnostics(self) -> DiagnosticResult:
        if not self._is_serving:
            return DiagnosticResult(message="standing by for an identical alert node")
        overview = self._manager.get_overview()
        values: dict[str, object] = {"open incidents": sum(i.is_open for i in overview.incidents)}
        for room, _ in overview.rooms:
            status = "monitored" if room.is_monitored else "not monitored"
            values[format_room_name(room.name)] = status
        if overview.problems:
            return DiagnosticResult(ERROR, "; ".join(overview.problems), values)
        if overview.lost_rooms:
            names = ", ".join(map(format_room_name, overview.lost_rooms))
            return DiagnosticResult(WARN, f"not monitored: {names}", values)
        return DiagnosticResult(values=values)

    def _get_node_settings(self) -> Settings:
        is_replay = self.settings.alerts.replay or self.get_parameter("use_sim_time").value
        return apply_overrides(self.settings, {"alerts.replay": is_replay})

    def _build_topic_settings(self) -> dict[str, Settings]:
        settings = self._get_node_settings()
        return {t: apply_overrides(settings, each) for t, each in self._topic_overrides.items()}

    def _resolve_activity_topics(self) -> list[str]:
        names = ["activity", *self.settings.alerts.topics.replace(",", " ").split()]
        try:
            return sorted({self.resolve_topic_name(name) for name in names})
        except (InvalidTopicNameException, RuntimeError, ValueError) as error:
            raise SettingError(
                f"alerts.topics is {self.settings.alerts.topics!r}; "
                "it must list topics, such as /kitchen/activity /hall/activity"
            ) from error

    def _read_state(self, topic: str, message: ActivityState) -> tuple[State, str, str]:
        """Return the state, its room and its source."""
        # Another recognizer may leave these empty; the topic then identifies it.
        room, source = (
            message.room or _get_topic_room(topic),
            message.source or topic.removesuffix("/falls"),
        )
        state = state_from_message(message)
        frame_info = state.moment
        is_marked = self._is_replay or frame_info.is_replay
        if not is_marked and self._bag_playback.is_replayed(topic, source, frame_info.stamp_ns):
            frame_info = dataclasses.replace(frame_info, is_replay=True)
            state = dataclasses.replace(state, moment=frame_info)
        return state, room, source

    def _on_state(self, topic: str, message: ActivityState) -> None:
        state, room, source = self._read_state(topic, message)
        location = self._positioning.locate_person(state, message, source)
        self._manager.update(state, room, source, topic, location)
        self._daily_life.update(state, room, source, topic)

    def _on_retained_fall(self, topic: str, message: ActivityState) -> None:
        self._manager.add_retained_fall(*self._read_state(f"{topic}/falls", message))

    def _on_acknowledge(
        self, request: Acknowledge.Request, response: Acknowledge.Response
    ) -> Acknowledge.Response:
        try:
            incident = self._manager.acknowledge(request.incident_id, request.by)
            response.success, response.message = True, f"incident {incident.id} is acknowledged"
        except AcknowledgeError as error:
            response.success, response.message = False, str(error)
        return response

    def _publish_event(self, event: IncidentEvent) -> None:
        fields = build_alert_fields(event, self.get_clock().now().nanoseconds, self._is_replay)
        self._publisher.publish(set_fields(FallAlert(), fields))
        self._positioning.publish_goal(event)

    def _get_attachment(self, incident: Incident) -> bytes | None:
        return self._crops.get_attachment(incident.source, incident.track) if self._crops else None


def _get_topic_room(topic: str) -> str:
    return topic.removesuffix("/falls").rpartition("/")[0].strip("/")


def main() -> int:
    return run_node(FallAlertNode)
