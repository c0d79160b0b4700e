"""Settings as described, range-checked ROS parameters."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from operator import attrgetter

import rclpy.parameter
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.node import Node

from actrec_ros.errors import SettingError
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import (
    Parameter,
    apply_overrides,
    find_parameter,
    iterate_parameters,
)
from actrec_ros.settings.urls import redact_url

_SETTINGS_PARAMETERS = dict(iterate_parameters(Settings()))


def declare_parameters(
    node: Node, sections: Sequence[str], node_parameters: Mapping[str, Parameter]
) -> Settings:
    """Declare `node_parameters`, `sections` and top-level settings; return effective settings.

    One file serves every node, so another node's parameters are validated but not declared. An
    unknown name is logged, and an invalid value raises SettingError.
    """
    overrides = node._parameter_overrides
    for name, parameter in node_parameters.items():
        value = overrides[name].value if name in overrides else parameter.default
        value = parameter.validate_value(name, value)
        node.declare_parameter(name, value, _build_descriptor(parameter), ignore_override=True)
    settings = Settings()
    for name, override in overrides.items():
        if node.has_parameter(name) or name.startswith("qos_overrides."):
            continue
        try:
            settings = apply_overrides(settings, {name: override.value})
        except SettingError as error:
            # Ignoring one misspelt key of a rule would change what the rule alerts on.
            if name in _SETTINGS_PARAMETERS or name.startswith("rules."):
                raise
            node.get_logger().error(f"{error} (ignored)")
    for name, parameter in _SETTINGS_PARAMETERS.items():
        if name in sections or name.rpartition(".")[0] in ("", *sections):
            value = attrgetter(name)(settings)
            value = redact_url(value) if name == "camera.url" else value
            node.declare_parameter(name, value, _build_descriptor(parameter), ignore_override=True)
    for name, override in overrides.items():
        declared = find_parameter(settings, name) if name.startswith("rules.") else None
        if declared and "rules" in sections:
            value = declared.validate_value(name, override.value)
            node.declare_parameter(name, value, _build_descriptor(declared), ignore_override=True)
    return settings


def apply_changes(settings: Settings, changes: Iterable[rclpy.parameter.Parameter]) -> Settings:
    """Return `settings` with `changes` applied, or raise SettingError."""
    values = {each.name: each.value for each in changes if each.name in _SETTINGS_PARAMETERS}
    return apply_overrides(settings, values)


def _build_descriptor(parameter: Parameter) -> ParameterDescriptor:
    unit = f" [{parameter.unit}]" if parameter.unit else ""
    descriptor = ParameterDescriptor(
        description=parameter.description + unit,
        additional_constraints=", ".join(parameter.choices),
        read_only=not parameter.live,
        # Lets `ros2 param set` pass 1 for 1.0; `apply_changes` validates the type.
        dynamic_typing=parameter.live and isinstance(parameter.default, float),
    )
    if parameter.limits:
        minimum, maximum = map(type(parameter.default), parameter.limits)
        bounds = {"from_value": minimum, "to_value": maximum}
        if isinstance(parameter.default, float):
            descriptor.floating_point_range = [FloatingPointRange(**bounds)]
        else:
            descriptor.integer_range = [IntegerRange(**bounds, step=1)]
    return descriptor
