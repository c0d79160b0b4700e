"""Errors that a user can fix. The command line and the nodes show them without a traceback."""

import os

_PIP_PACKAGES = {
    "apprise": "apprise",
    "av": "av",
    "flask": "flask",
    "huggingface_hub": "huggingface_hub",
    "jinja2": "jinja2",
    "onnx": "onnx",
    "onnxruntime": "onnxruntime",
    "paho": "paho-mqtt",
    "prometheus_client": "prometheus-client",
    "rosbags": "rosbags",
    "safetensors": "safetensors",
    "sklearn": "scikit-learn",
    "waitress": "waitress",
}
_ROS_PACKAGES = {
    "hri_msgs": "hri-msgs",
    "tf2_msgs": "tf2-ros-py",
    "tf2_py": "tf2-ros-py",
    "tf2_ros": "tf2-ros-py",
    "vision_msgs": "vision-msgs",
}


class ActrecError(Exception):
    """Its message names the file or option, the actual value and the expected one."""


class SettingError(ActrecError):
    """A parameter or a parameter file is invalid."""


class ImageError(ActrecError):
    """One image is invalid; later images may be valid."""


class RecordingError(ActrecError):
    """A video, image directory or bag cannot be read."""


class ModelError(ActrecError):
    """A model file is corrupt, of another format or a later version, or for another sensor."""


class DatasetError(ActrecError):
    """A data set or its labels cannot be trained on or evaluated."""


def explain_missing_module(error: ModuleNotFoundError) -> str:
    """Return what to install. Re-raise `error` if its module is no optional dependency."""
    module, distro = (error.name or "").partition(".")[0], os.environ.get("ROS_DISTRO")
    if module in _ROS_PACKAGES:
        package = f"ros-{distro or '$ROS_DISTRO'}-{_ROS_PACKAGES[module]}"
        return f"the ROS package {module} is missing: sudo apt install {package}"
    if module not in _PIP_PACKAGES:
        raise error
    message = f"a required library is missing: pip install {_PIP_PACKAGES[module]}"
    return (
        f"{message}, or for a colcon build run actrec_ros's scripts/install" if distro else message
    )
