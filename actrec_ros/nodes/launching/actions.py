"""The `launch` actions that both launch files consist of. Only they import this module."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from launch.actions import DeclareLaunchArgument, GroupAction, OpaqueFunction
from launch_ros.actions import Node

from actrec_ros.nodes.launching.launch_plan import NodeSpec

_RESPAWN_DELAY_S = 1.0


def create_launch_group(arguments: Mapping[str, str], create_nodes: Callable[[Any], Any]) -> Any:
    """Declare `arguments` in a scope, so that their defaults do not reach an including file."""
    declarations = [
        DeclareLaunchArgument(name, default_value="", description=description)
        for name, description in arguments.items()
    ]
    return GroupAction([*declarations, OpaqueFunction(function=create_nodes)])


def create_node_actions(nodes: Iterable[NodeSpec]) -> list[Any]:
    return [
        Node(
            package="actrec_ros",
            executable=node.executable,
            name=node.name,
            namespace=node.namespace,
            ros_arguments=node.build_ros_arguments(),
            additional_env=dict(node.environment),
            respawn=node.respawn,
            respawn_delay=_RESPAWN_DELAY_S,
            output="screen",
        )
        for node in nodes
    ]
