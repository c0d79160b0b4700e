"""Lays out an incident's evidence in SVG user units, for templates/plot.html."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, NamedTuple

from actrec_ros.data import UNKNOWN

if TYPE_CHECKING:
    from actrec_ros.alerts.review.evidence import Evidence

_PLOT_WIDTH = 240.0
_PLOT_HEIGHT = 80.0
_MIN_HALF_RANGE_S = 10.0
_MAX_SAMPLE_GAP_S = 1.5  # A longer interval is a gap in the track, and is left blank.


class PostureRun(NamedTuple):
    label: str
    start_s: float
    end_s: float


class Plot(NamedTuple):
    """x is 0 at the incident's time; y is 0 at the baseline and `-height` at the maximum."""

    width: float
    height: float
    units_per_second: float
    probability_lines: list[str]  # Each is a `points` attribute.
    box_height_lines: list[str]
    threshold: float | None
    peak_probability: float
    posture_labels: list[str]
    posture_runs: list[PostureRun]


def build_plot(evidence: Evidence) -> Plot:
    """`evidence.samples` must not be empty."""
    samples = evidence.samples
    scale = _PLOT_WIDTH / 2 / max(_MIN_HALF_RANGE_S, *(abs(sample.time_s) for sample in samples))
    max_box_height = max(1, *(sample.box.height for sample in samples))
    segments = [[samples[0]]]
    for previous, sample in itertools.pairwise(samples):
        if sample.time_s - previous.time_s > _MAX_SAMPLE_GAP_S:
            segments.append([])
        segments[-1].append(sample)

    def format_point(time_s: float, fraction: float) -> str:
        return f"{time_s * scale:.1f},{-fraction * _PLOT_HEIGHT:.1f}"

    runs: list[PostureRun] = []
    for segment in segments:
        for sample, following in itertools.pairwise([*segment, segment[-1]]):
            label, start_s = "on floor" if sample.on_floor else sample.posture, sample.time_s
            if runs and (runs[-1].label, runs[-1].end_s) == (label, start_s):
                start_s = runs.pop().start_s
            if label != UNKNOWN:
                runs.append(PostureRun(label, start_s, following.time_s))
    return Plot(
        _PLOT_WIDTH,
        _PLOT_HEIGHT,
        scale,
        [" ".join(format_point(s.time_s, s.fall_probability) for s in part) for part in segments],
        [
            " ".join(format_point(s.time_s, s.box.height / max_box_height) for s in part)
            for part in segments
        ],
        evidence.threshold,
        max(sample.fall_probability for sample in samples),
        list(dict.fromkeys(run.label for run in runs)),
        runs,
    )
