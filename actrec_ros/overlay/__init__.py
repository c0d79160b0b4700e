"""The stages' results, drawn on the frame: for the `overlay` topic and `actrec run --overlay`."""

from actrec_ros.overlay.drawing import Overlay

__all__ = ["Overlay"]
