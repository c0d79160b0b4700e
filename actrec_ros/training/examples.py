"""Turning labeled clips into the features of their main person."""

from __future__ import annotations

import logging
import math
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from actrec_ros.data import Array, FeatureMatrix, Frame
from actrec_ros.features.base import Features
from actrec_ros.recordings import Recording
from actrec_ros.sampling import subsample_uniformly
from actrec_ros.settings import Settings
from actrec_ros.training.dataset import Clip, Dataset
from actrec_ros.training.tracks import TrackStep, extract_tracks, select_main_track
from actrec_ros.workers import WorkerPool

logger = logging.getLogger(__name__)

_THUMBNAIL_COUNT = 5
_MIN_FRAMES_FOR_PROGRESS = 600


@dataclass(frozen=True)
class Example:
    """A clip's raw descriptors. `steps` is empty if no person was found; `times` is in seconds."""

    clip: Clip
    steps: Sequence[FeatureMatrix]
    times: Sequence[float]
    mirrored: Sequence[FeatureMatrix] = ()
    thumbnails: Sequence[Array] = ()


@dataclass(frozen=True)
class ExampleExtractor:
    features: Features
    rate_hz: float
    settings: Settings = field(default_factory=Settings)
    whole_frame: bool = False
    mirror: bool = False  # Also extract descriptors from each clip's mirror image.
    thumbnails: bool = False

    def extract_dataset(self, dataset: Dataset, pool: WorkerPool) -> list[Example]:
        """Read each recording once, and log the clips in which no person was found."""
        clips: dict[str, list[Clip]] = defaultdict(list)
        for clip in dataset.clips:
            clips[clip.recording].append(clip)
        jobs = [(index, dataset.recordings[name], clips[name]) for index, name in enumerate(clips)]
        batches = pool.map(partial(self._run_job, pool), jobs, "Reading recordings")
        examples = [example for batch in batches for example in batch]
        for example in examples:
            if not example.steps:
                logger.warning("found no person in %s", example.clip)
        return examples

    def extract_clips(self, frames: Iterable[Frame], clips: Sequence[Clip]) -> list[Example]:
        """Return an example for each of one recording's clips, which must not overlap."""
        clips = sorted(clips, key=lambda clip: clip.start)
        starts, ends = [clip.start for clip in clips], [-math.inf, *(clip.end for clip in clips)]
        segmentation = replace(self.settings.segmentation, whole_frame=self.whole_frame)
        tracks = extract_tracks(
            frames,
            self.features,
            self.rate_hz,
            replace(self.settings, segmentation=segmentation),
            mirror=self.mirror,
            thumbnails=self.thumbnails,
            is_labeled=lambda time: time < ends[bisect_right(starts, time)],
            end_time_s=max(ends),
        ).values()
        return [
            _build_example(clip, select_main_track(_slice_steps(clip, t) for t in tracks))
            for clip in clips
        ]

    def _run_job(self, pool: WorkerPool, job: tuple[int, Recording, list[Clip]]) -> list[Example]:
        job_index, recording, clips = job
        frame_count = recording.frame_count
        if frame_count is not None and frame_count < _MIN_FRAMES_FOR_PROGRESS:
            return self.extract_clips(recording, clips)
        line = 1 + job_index % pool.process_count
        with pool.create_progress_bar(recording, clips[0].recording, frame_count, line) as frames:
            return self.extract_clips(frames, clips)


def _slice_steps(clip: Clip, steps: list[TrackStep]) -> list[TrackStep]:
    first, last = (
        bisect_left(steps, time, key=lambda s: s.time) for time in (clip.start, clip.end)
    )
    return steps[first:last]


def _build_example(clip: Clip, steps: list[TrackStep]) -> Example:
    return Example(
        clip,
        [step.features for step in steps],
        [step.time for step in steps],
        [step.mirrored for step in steps if step.mirrored is not None],
        subsample_uniformly(
            [step.thumbnail for step in steps if step.thumbnail is not None], _THUMBNAIL_COUNT
        ),
    )
