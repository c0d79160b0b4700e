"""Dynamic programming for the best set of boxes or segments that do not overlap in time."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from actrec_ros.data import Array


class Segment(NamedTuple):
    """The steps in [start, end), optionally limited to `rows` and `columns` of a grid."""

    label: int
    start: int
    end: int
    rows: range = range(0)
    columns: range = range(0)


def select_boxes(grids: Iterable[Array], box_cost: float, step_cost: float) -> list[Segment]:
    """Return the boxes that maximize the sum of scores minus costs.

    Each step has a grid of scores, shape (labels, side, side). The best box that ends with a step
    either extends the previous step's or starts there, so one pass over all labels and rectangles
    is exact. Liu and Wang's branch and bound finds one box per search, in unbounded time.
    """
    total = 0.0
    backpointers: list[Segment | None] = []
    for step, grid in enumerate(grids):
        if step == 0:
            cells = np.arange(grid.shape[1])
            ranges = [range(first, last + 1) for first in cells for last in cells[first:]]
            masks = np.array([np.isin(cells, each) for each in ranges], np.float64)
            running = np.full((len(grid), len(ranges), len(ranges)), -np.inf)
            starts = np.zeros(running.shape, np.int32)
        np.putmask(starts, running <= total - box_cost, step)
        np.maximum(running, total - box_cost, out=running)
        running += masks @ grid @ masks.T - step_cost
        best = label, rows, columns = np.unravel_index(running.argmax(), running.shape)
        backpointers.append(None)
        if running[best] > total:
            total = running[best]
            start = int(starts[best])
            backpointers[-1] = Segment(int(label), start, step + 1, ranges[rows], ranges[columns])
    return _trace_segments(backpointers)


def select_segments(candidates: Iterable[Sequence[tuple[float, Segment]]]) -> list[Segment]:
    """Maximize the total gain, given for each step the (gain, segment) pairs that end there."""
    totals = [0.0]
    backpointers: list[Segment | None] = []
    for ending in candidates:
        options = [(totals[segment.start] + gain, segment) for gain, segment in ending]
        total, last = max([(totals[-1], None), *options], key=lambda option: option[0])
        totals.append(total)
        backpointers.append(last)
    return _trace_segments(backpointers)


def _trace_segments(backpointers: Sequence[Segment | None]) -> list[Segment]:
    """`backpointers[i]` is the segment that ends at step i in the optimum up to that step."""
    selected, end = [], len(backpointers)
    while end > 0:
        if segment := backpointers[end - 1]:
            selected.append(segment)
        end = segment.start if segment else end - 1
    return selected[::-1]
