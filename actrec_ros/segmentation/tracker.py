"""Multi-person tracking for every sensor: track life cycle, timeouts, IDs and capacity."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from typing import Any, Generic, TypeVar

from actrec_ros.data import NO_TRACK_ID, Appearance
from actrec_ros.segmentation.detection import Detection, SegmentationResult

ModelT = TypeVar("ModelT")
TrackProposal = tuple[Detection, float]
"""A detection that matched no track, and its confirmation delay in seconds."""

_TIME_TOLERANCE_S = 1e-3


class TrackStatus(Enum):
    TENTATIVE = auto()  # Within its confirmation delay, and not reported.
    CONFIRMED = auto()  # Observed in the current frame.
    LOST = auto()  # Not observed in the current frame, and reported as last observed.


@dataclass(frozen=True)
class TrackTimeouts:
    """A track expires once it has been lost, or stationary, for longer than these."""

    lost_s: float = math.inf
    stationary_s: float = math.inf


@dataclass(eq=False)
class TrackState(Generic[ModelT]):
    """One track. Times are in seconds."""

    detection: Detection
    """The latest observation."""
    model: ModelT
    """The associator's appearance and motion model."""
    status: TrackStatus
    confirmed_at: float
    """In the future for a tentative track."""
    observed_at: float
    moved_at: float
    is_person: bool = False
    """Verified as a person, and therefore exempt from the stationary timeout."""
    track_id: int = NO_TRACK_ID
    """Assigned when the track is first reported."""
    appearance: Appearance | None = None

    @property
    def is_visible(self) -> bool:
        return self.status is TrackStatus.CONFIRMED


class Associator(ABC, Generic[ModelT]):
    """The sensor-specific part of tracking: the matching cost and each track's model."""

    @abstractmethod
    def create_model(self, detection: Detection, time: float) -> ModelT: ...

    @abstractmethod
    def associate_detections(self, tracker: Tracker[ModelT], result: Any) -> list[TrackProposal]:
        """Call `tracker.update_track` for each track found in `result`, and propose new tracks."""

    @abstractmethod
    def get_timeouts(self, track: TrackState[ModelT]) -> TrackTimeouts: ...

    def start_frame(self, result: SegmentationResult) -> None:
        """Called first in every frame, including one that could not be segmented."""

    def update_model(self, track: TrackState[ModelT]) -> None:
        """Update `track.model` from a new `track.detection`."""

    def refine_tracks(self, tracker: Tracker[ModelT]) -> None:
        """Post-process a frame's tracks, including the new ones, before timeouts apply."""

    def matches_tentative(self, track: TrackState[ModelT], detection: Detection) -> bool:
        """Whether `detection` continues a tentative track of the previous frame."""
        return track.detection.box.compute_intersection_area(detection.box) > 0

    def get_priority(self, track: TrackState[ModelT]) -> tuple[float, ...]:
        """Sort key: above `max_people` the lowest is evicted, and of equals the newest."""
        return ()


class Tracker(Generic[ModelT]):
    """`update` processes a frame. The other methods apply evidence from any source."""

    def __init__(
        self,
        associator: Associator[ModelT],
        max_people: int,
        track_ids: Iterator[int] | None = None,
    ) -> None:
        self.tracks: list[TrackState[ModelT]] = []
        """Confirmed and lost tracks, oldest first."""
        self.tentative_tracks: list[TrackState[ModelT]] = []
        self.time = 0.0
        self._associator = associator
        self._max_people = max_people
        self._track_ids = track_ids or itertools.count(1)
        self._lost_timeout_start = -math.inf

    def update(self, result: SegmentationResult, time: float) -> list[TrackState[ModelT]]:
        """Advance to the frame at `time` (seconds), and return the tracks that expired.

        In a frame that could not be segmented, every track is lost, and its timeouts are paused.
        """
        elapsed_s, self.time = time - self.time, time
        self._associator.start_frame(result)
        for track in self.tracks:
            track.status = TrackStatus.LOST
        if result.detections is None:
            self.restart_lost_timeouts(time)
            for track in self.tracks:
                track.moved_at = min(track.moved_at + elapsed_s, time)
            return []
        self._confirm_proposals(self._associator.associate_detections(self, result))
        self._associator.refine_tracks(self)
        return self.remove_tracks(self._is_expired)

    def start_track(
        self, detection: Detection, time: float | None = None, is_person: bool = False
    ) -> TrackState[ModelT]:
        """Start a confirmed track, or a lost one if `time` precedes the current frame."""
        time = self.time if time is None else time
        status = TrackStatus.LOST if time < self.time else TrackStatus.CONFIRMED
        track = self._create_track(detection, status, time)
        track.is_person = is_person
        self.tracks.append(track)
        if len(self.tracks) > self._max_people:
            self.tracks.remove(min(reversed(self.tracks), key=self._get_priority))
        return track

    def update_track(self, track: TrackState[ModelT], detection: Detection) -> None:
        """Record an observation of `track` in the current frame."""
        track.detection, track.observed_at = detection, self.time
        track.status = TrackStatus.CONFIRMED
        self._associator.update_model(track)

    def remove_tracks(
        self, predicate: Callable[[TrackState[ModelT]], bool]
    ) -> list[TrackState[ModelT]]:
        """Remove and return the tracks that satisfy `predicate`."""
        removed = [track for track in self.tracks if predicate(track)]
        self.tracks = [track for track in self.tracks if track not in removed]
        return removed

    def restart_lost_timeouts(self, time: float) -> None:
        self._lost_timeout_start = time

    def report_tracks(self) -> list[TrackState[ModelT]]:
        """Return the tracks with IDs. One that ends within its first frame consumes no ID."""
        for track in self.tracks:
            if track.track_id == NO_TRACK_ID:
                track.track_id = next(self._track_ids)
        return self.tracks

    def _create_track(
        self, detection: Detection, status: TrackStatus, time: float
    ) -> TrackState[ModelT]:
        model = self._associator.create_model(detection, time)
        return TrackState(detection, model, status, time, time, time)

    def _confirm_proposals(self, proposals: list[TrackProposal]) -> None:
        """A tentative track must be proposed in every frame until its delay has elapsed."""
        previous, self.tentative_tracks = self.tentative_tracks, []
        for detection, delay_s in proposals:
            matches = [t for t in previous if self._associator.matches_tentative(t, detection)]
            confirmed_at = min([self.time + delay_s, *(t.confirmed_at for t in matches)])
            if self.time >= confirmed_at - _TIME_TOLERANCE_S:
                self.start_track(detection)
            else:
                track = self._create_track(detection, TrackStatus.TENTATIVE, self.time)
                track.confirmed_at = confirmed_at
                self.tentative_tracks.append(track)

    def _get_priority(self, track: TrackState[ModelT]) -> tuple[float, ...]:
        return not self._is_expired(track), *self._associator.get_priority(track)

    def _is_expired(self, track: TrackState[ModelT]) -> bool:
        timeouts = self._associator.get_timeouts(track)
        lost_s = self.time - max(track.observed_at, self._lost_timeout_start)
        if not track.is_visible and lost_s > timeouts.lost_s:
            return True
        return not track.is_person and self.time - track.moved_at > timeouts.stationary_s


def make_inclusive(timeout_s: float) -> float:
    """Return a timeout that expires at exactly `timeout_s`, instead of after it."""
    return math.nextafter(timeout_s, -math.inf)
