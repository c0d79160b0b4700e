"""The built-in models, one for each sensor, trained on rendered scenes only."""

from functools import cache
from pathlib import Path

from actrec_ros.classification.model import Model
from actrec_ros.classification.model_file import load_model
from actrec_ros.data import Sensor


def get_builtin_model_path(sensor: Sensor) -> Path:
    return Path(__file__).with_name(f"{sensor.value}.actrec")


@cache
def load_builtin_model(sensor: Sensor) -> Model:
    return load_model(get_builtin_model_path(sensor))
