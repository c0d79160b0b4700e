"""A chain for each room of a parameter file, and one fall-alert node. See docs/site.md."""

from launch.logging import get_logger

from actrec_ros.nodes.launching.actions import create_launch_group, create_node_actions
from actrec_ros.nodes.launching.site_plan import build_site_plan
from launch import LaunchDescription

ARGUMENTS = {"params_file": "A YAML file of parameters, with a /ROOM/** section for each room."}


def create_nodes(context):
    plan = build_site_plan(context.launch_configurations["params_file"])
    for message in plan.errors:
        get_logger("actrec_ros").error(message)
    return create_node_actions(plan.nodes)


def generate_launch_description():
    return LaunchDescription([create_launch_group(ARGUMENTS, create_nodes)])
