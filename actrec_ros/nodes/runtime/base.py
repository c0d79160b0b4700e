"""The node base class: lifecycle, parameters and diagnostics."""

from __future__ import annotations

import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType
from rclpy.impl.implementation_singleton import rclpy_implementation
from rclpy.lifecycle import LifecycleNode, LifecycleState, TransitionCallbackReturn

from actrec_ros.errors import ActrecError, SettingError, explain_missing_module
from actrec_ros.nodes.runtime import parameters
from actrec_ros.settings.camera import AUTOSTART_PARAMETER
from actrec_ros.settings.fields import Parameter

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_NO_CLOCK_MESSAGE = "use_sim_time is set, but nothing is on /clock: play with --clock, or unset it"
_DIAGNOSTICS_PERIOD_S = 1.0
_CLOCK_TIMEOUT_S = 3.0
_WARNING_REPEAT_GAP_S = 30.0
"""An intermittent warning is logged again only after it has been absent this long."""


@dataclass(frozen=True)
class DiagnosticResult:
    """A node's entry in /diagnostics. Above level OK, `message` includes the remedy."""

    level: bytes = OK
    message: str = "running"
    values: dict[str, Any] = field(default_factory=dict)


class ActrecNode(LifecycleNode):
    """A lifecycle node whose subclasses implement the hooks `configure`, `start` and `stop`.

    Publishers, subscriptions, services and timers created while active are destroyed on
    deactivation, so `stop` need not do that.
    """

    node_parameters: ClassVar[Mapping[str, Parameter]] = {}
    """Parameters outside Settings, which do not belong in a file shared by all nodes."""

    def __init__(self, name: str, sections: tuple[str, ...] = ()) -> None:
        """`sections` are the sections or single parameters of Settings that this node uses."""
        super().__init__(name)
        node_parameters = {"autostart": AUTOSTART_PARAMETER, **self.node_parameters}
        self.settings = parameters.declare_parameters(self, sections, node_parameters)
        self.add_on_set_parameters_callback(self._on_parameters)
        self.is_finished = False  # Set to exit the process.
        self._steady_clock = Clock(clock_type=ClockType.STEADY_TIME)
        self._permanent_entities: set[Any] | None = None
        self._last_warning, self._last_warning_at = "", 0.0
        for service in self.services:
            if service.srv_type is ChangeState:
                service.callback = partial(self._on_change_state, service.callback)

    def configure(self) -> None:
        """On configuration: load and validate whatever may raise ActrecError."""

    def start(self) -> None:
        """On activation: create publishers, subscriptions, services and timers."""

    def stop(self) -> None:
        """On deactivation and before the process exits, while publishing still works."""

    def on_settings_changed(self) -> None:
        """While active, after a live parameter has changed `self.settings`."""

    def get_diagnostics(self) -> DiagnosticResult:
        """Called at 1 Hz while active. A new warning or error is also logged."""
        return DiagnosticResult()

    @property
    def room(self) -> str:
        return self.settings.room or self.get_namespace().strip("/")

    def create_steady_timer(self, period_s: float, callback: Callable[[], None]) -> Any:
        """Create a timer that is independent of simulated time."""
        return self.create_timer(period_s, callback, clock=self._steady_clock)

    def on_configure(self, state: LifecycleState) -> TransitionCallbackReturn:
        return self._run_hook(self.configure)

    def on_activate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self._permanent_entities = set(self._get_entity_destructors())
        self._activated_at = time.monotonic()
        self._diagnostics_publisher = self.create_publisher(DiagnosticArray, "/diagnostics", 1)
        self.create_steady_timer(_DIAGNOSTICS_PERIOD_S, self._publish_diagnostics)
        result = self._run_hook(self.start)
        if result != TransitionCallbackReturn.SUCCESS:
            self._destroy_temporary_entities()
        return result

    def on_deactivate(self, state: LifecycleState) -> TransitionCallbackReturn:
        self.stop_if_active()
        return TransitionCallbackReturn.SUCCESS

    on_shutdown = on_deactivate

    def stop_if_active(self) -> None:
        if self._permanent_entities is not None:
            self._run_hook(self.stop)
            self._destroy_temporary_entities()

    def _on_change_state(
        self, change_state: Callable[..., Any], request: Any, response: Any
    ) -> Any:
        """On an invalid transition id, Humble's and Jazzy's rclpy raise out of the executor."""
        try:
            return change_state(request, response)
        except rclpy_implementation.RCLError:
            self.get_logger().warning(f"refused the invalid transition {request.transition.id}")
            response.success = False
            return response

    def _get_entity_destructors(self) -> dict[Any, Callable[[Any], bool]]:
        entity_groups = (
            (self.timers, self.destroy_timer),
            (self.subscriptions, self.destroy_subscription),
            (self.services, self.destroy_service),
            (self.publishers, self.destroy_publisher),
        )
        return {entity: destroy for entities, destroy in entity_groups for entity in entities}

    def _destroy_temporary_entities(self) -> None:
        for entity, destroy in self._get_entity_destructors().items():
            if entity not in (self._permanent_entities or ()):
                destroy(entity)
        self._permanent_entities = None

    def _run_hook(self, hook: Callable[[], None]) -> TransitionCallbackReturn:
        # rclpy silently discards exceptions raised in a transition callback.
        try:
            try:
                hook()
            except ModuleNotFoundError as error:
                raise ActrecError(explain_missing_module(error)) from error
        except Exception as error:
            is_user_error = isinstance(error, ActrecError | OSError)
            self.get_logger().fatal(str(error) if is_user_error else traceback.format_exc())
            return TransitionCallbackReturn.FAILURE
        return TransitionCallbackReturn.SUCCESS

    def _on_parameters(self, changes: list[rclpy.Parameter]) -> SetParametersResult:
        try:
            self.settings = parameters.apply_changes(self.settings, changes)
        except SettingError as error:
            return SetParametersResult(successful=False, reason=str(error))
        if self._permanent_entities is not None:
            self.on_settings_changed()
        return SetParametersResult(successful=True)

    def _publish_diagnostics(self) -> None:
        result = self.get_diagnostics()
        has_clock_timed_out = time.monotonic() - self._activated_at > _CLOCK_TIMEOUT_S
        if has_clock_timed_out and not self.get_clock().now().nanoseconds:
            prefix = "" if result.level == OK else f"{result.message}. Also: "
            level = max(result.level, WARN)
            result = DiagnosticResult(level, prefix + _NO_CLOCK_MESSAGE, result.values)
        if result.level != OK:
            now = time.monotonic()
            has_recurred = now - self._last_warning_at > _WARNING_REPEAT_GAP_S
            if has_recurred or result.message != self._last_warning:
                self.get_logger().warning(result.message)
            self._last_warning, self._last_warning_at = result.message, now
        if self._diagnostics_publisher.get_subscription_count():
            status = DiagnosticStatus(
                level=result.level,
                name=f"actrec: {self.get_fully_qualified_name()}",
                message=result.message,
                hardware_id=self.room,
                values=[KeyValue(key=k, value=str(v)) for k, v in result.values.items()],
            )
            report = DiagnosticArray(status=[status])
            report.header.stamp = self.get_clock().now().to_msg()
            self._diagnostics_publisher.publish(report)
