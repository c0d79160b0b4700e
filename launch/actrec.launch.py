"""One camera's chain and the fall-alert node. `--show-args` lists the arguments."""

from actrec_ros.nodes.launching.actions import create_launch_group, create_node_actions
from actrec_ros.nodes.launching.launch_plan import LAUNCH_ARGUMENTS, build_node_specs
from launch import LaunchDescription


def create_nodes(context):
    arguments = {name: context.launch_configurations[name] for name in LAUNCH_ARGUMENTS}
    # An including launch file may have pushed a namespace, which parameter files must match too.
    if not arguments["namespace"].startswith("/"):
        pushed_namespace = context.launch_configurations.get("ros_namespace", "")
        arguments["namespace"] = f"{pushed_namespace.rstrip('/')}/{arguments['namespace']}"
    return create_node_actions(build_node_specs(arguments))


def generate_launch_description():
    return LaunchDescription([create_launch_group(LAUNCH_ARGUMENTS, create_nodes)])
