"""The types passed between stages: Frame → Scene → SceneFeatures → State."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from enum import Enum, IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from actrec_ros.errors import ImageError

Array = NDArray[Any]
FeatureMatrix = NDArray[np.float32]
"""The features of one time step, shape (n, d): n is 1 for a crop, any for interest points."""

NO_TRACK_ID = 0
"""The track id of a state that describes only the camera. People are numbered from 1."""
FULL_FRAME_TRACK_ID = 2**32 - 1
"""The track id of the full frame, for models trained on full frames."""
UNKNOWN = "unknown"
ACTIVITIES = ("standing", "walking", "arms_moving", "bending", "sitting", "lying", "falling")
POSTURES = ("upright", "sitting", "bending", "lying")
VIEWS = ("frontal", "half_profile", "side")

MIN_IMAGE_SIDE_PX = 16
MAX_IMAGE_SIDE_PX = 8192


def check_image_size(width: int, height: int) -> None:
    if min(width, height) < MIN_IMAGE_SIDE_PX or max(width, height) > MAX_IMAGE_SIDE_PX:
        raise ImageError(
            f"unsupported image size {width}×{height}: "
            f"each side must be from {MIN_IMAGE_SIDE_PX} to {MAX_IMAGE_SIDE_PX} pixels"
        )


class Sensor(str, Enum):
    COLOR = "color"
    DEPTH = "depth"


class Monitoring(IntEnum):
    """Whether the camera could have seen a fall. Only with OK is an empty scene an empty room."""

    OK = 0
    CANNOT_SEE = 1
    CAMERA_MOVING = 2
    NO_FRAMES = 3
    FROZEN = 4
    LOW_FRAME_RATE = 5
    WRONG_ROTATION = 6
    WRONG_DEPTH_SCALE = 7


class DetectorStatus(IntEnum):
    """Unless OK, colour misses people who keep still, and falls while the camera moves."""

    OK = 0  # Also for depth and masks, which need no detector.
    DISABLED = 1
    NO_WEIGHTS = 2
    SILENT = 3  # Another node's detections have stopped.


class BoundingBox(NamedTuple):
    """A rectangle in pixels, from its top left corner."""

    x: int
    y: int
    width: int
    height: int

    @property
    def area(self) -> int:
        return self.width * self.height

    def to_slices(self, margin: int = 0) -> tuple[slice, slice]:
        """The (row, column) index of the box, padded by `margin` pixels."""
        x, y, width, height = self
        rows = slice(max(y - margin, 0), y + height + margin)
        return rows, slice(max(x - margin, 0), x + width + margin)

    def compute_distance(self, other: BoundingBox) -> float:
        """The distance between the nearest points of two boxes; 0 if they touch."""
        x_px = max(self.x - other.x - other.width, other.x - self.x - self.width, 0)
        y_px = max(self.y - other.y - other.height, other.y - self.y - self.height, 0)
        return math.hypot(x_px, y_px)

    def compute_intersection_area(self, other: BoundingBox) -> int:
        x_px = min(self.x + self.width, other.x + other.width) - max(self.x, other.x)
        y_px = min(self.y + self.height, other.y + other.height) - max(self.y, other.y)
        return max(x_px, 0) * max(y_px, 0)

    def compute_iou(self, other: BoundingBox) -> float:
        intersection = self.compute_intersection_area(other)
        return intersection / max(self.area + other.area - intersection, 1)

    def compute_shape_change(self, other: BoundingBox) -> float:
        """The largest change of the top edge, width or height, relative to the longer side."""
        changes = self.y - other.y, self.width - other.width, self.height - other.height
        return max(map(abs, changes)) / max(self.width, self.height, 1)

    def compute_union(self, other: BoundingBox) -> BoundingBox:
        x, y = min(self.x, other.x), min(self.y, other.y)
        right = max(self.x + self.width, other.x + other.width)
        return BoundingBox(x, y, right - x, max(self.y + self.height, other.y + other.height) - y)


class Intrinsics(NamedTuple):
    """A pinhole camera, in pixels of the frame that it comes with."""

    fx: float
    fy: float
    cx: float
    cy: float


class Extent(NamedTuple):
    """A body measured against the floor, in metres."""

    max_height: float
    median_height: float
    min_height: float  # Of the lowest visible point.
    length: float  # The longer side of the footprint.
    width: float
    support_height: float  # Of the surface under the body: 0 on the floor, about 0.5 on a bed.


class Appearance(NamedTuple):
    """What the person detector saw of a track, in the last keyframe in which it found it."""

    time: float  # The keyframe's `FrameInfo.time`.
    is_current: bool  # The track has not changed its shape since.
    floor_probability: float  # NaN from a detector that gives only boxes.
    posture_probabilities: tuple[float, ...]  # In the order of POSTURES.
    view_probabilities: tuple[float, ...] = ()  # In the order of VIEWS.


@dataclass(frozen=True)
class Frame:
    """One image: (h, w, 3) uint8 BGR, (h, w) uint8 grey, or (h, w) uint16 millimetres."""

    image: Array
    stamp_ns: int
    intrinsics: Intrinsics | None = None
    arrival_ns: int | None = None
    """Arrival time on any steady clock; replaces stamps that do not advance."""
    robot_moving: bool = False
    """Odometry reports that the robot is moving."""
    is_replay: bool = False
    """From a recording: its falls must contact nobody."""

    @property
    def sensor(self) -> Sensor:
        return Sensor.DEPTH if self.image.dtype == np.uint16 else Sensor.COLOR


@dataclass(frozen=True)
class FrameInfo:
    """Per-frame metadata, passed unchanged from segmentation through every later stage."""

    stamp_ns: int
    """The camera's own stamp."""
    time: float
    """Seconds from the first frame. Monotonic, even if the stamps are not."""
    sensor: Sensor
    size: tuple[int, int]
    """Width and height of the frame."""
    monitoring: Monitoring = Monitoring.OK
    view_changed: bool = False
    """The camera no longer points where it did at first, so drawn zones are stale."""
    is_replay: bool = False
    detector: DetectorStatus = DetectorStatus.OK
    camera_offset: tuple[float, float] | None = None
    """While a colour camera moves: the background's accumulated x and y shift, in pixels."""


@dataclass(frozen=True)
class Track:
    """The location of one person."""

    id: int
    box: BoundingBox
    position: tuple[float, float, float] | None = None
    """Metres in the camera's optical frame: x right, y down, z forward."""
    extent: Extent | None = None
    seen: bool = True
    """False while occluded or not monitored; the other fields then hold their last values."""
    ended: bool = False
    """True once, on the last report of this track."""
    appearance: Appearance | None = None


@dataclass(frozen=True)
class PersonCrop:
    """A track with an image crop of the person and their surroundings."""

    track: Track
    patch: Array
    """(h, w) uint8 grey or uint16 millimetres, usually coarser than the frame."""
    mask: Array
    """(h, w) uint8: 255 on the person, 0 elsewhere."""
    patch_box: tuple[float, float, float, float]
    """The x, y, width and height that the patch covers, in pixels of the frame."""


@dataclass(frozen=True)
class Scene:
    """The result of segmentation."""

    moment: FrameInfo
    people: tuple[PersonCrop, ...] = ()


@dataclass(frozen=True)
class PersonFeatures:
    """The time steps due at one frame: none, one or, after a gap, several."""

    track: Track
    body: FeatureMatrix
    """One row per step: the input of the posture and fall network."""
    steps: tuple[FeatureMatrix, ...] = ()
    """One array per step: the input of a custom model."""


@dataclass(frozen=True)
class SceneFeatures:
    """The result of feature extraction."""

    moment: FrameInfo
    people: tuple[PersonFeatures, ...] = ()


@dataclass(frozen=True)
class Fall:
    id: str
    """Unique across tracks, cameras and restarts."""
    stamp_ns: int


@dataclass(frozen=True)
class State:
    """What one person is doing: the content of an ActivityState message."""

    moment: FrameInfo
    track: Track = Track(NO_TRACK_ID, BoundingBox(0, 0, 0, 0))
    activity: str = UNKNOWN
    confidence: float = 0.0
    probabilities: dict[str, float] = field(default_factory=dict)
    view: str = UNKNOWN
    posture: str = UNKNOWN
    on_floor: bool = False
    """Down on the floor, outside any rest zone, whether or not a fall was seen."""
    fall: Fall | None = None
    """Their last fall, repeated until this same person is seen upright again."""
    zones_stale: bool = False
    fall_probability: float = 0.0
    """What `falls.threshold` is compared with."""
    zone: str = ""
    """The named zone that the person is in, if any."""
