"""Activity recognition and fall alerts from a colour or depth camera.

The names in `__all__` are the public interface. Each is imported when it is first used, so that
importing this package, or its messages, loads neither NumPy nor OpenCV.
"""

from importlib import import_module
from pkgutil import extend_path
from typing import Any

__version__ = "0.1.0"

# In a checkout, `actrec_ros.msg` and `.srv` lie in the colcon build, in a package of this name.
__path__ = extend_path(__path__, __name__)

_MODULES = {
    "ActrecError": "errors",
    "Frame": "data",
    "IncidentTracker": "alerts.incidents.tracker",
    "Overlay": "overlay",
    "Pipeline": "pipeline",
    "Sensor": "data",
    "Settings": "settings",
    "State": "data",
    "load_model": "classification.model_file",
    "load_settings": "settings.files",
    "open_recording": "recordings",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
