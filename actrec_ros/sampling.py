"""Subsampling, to bound the cost of later processing."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeVar

_Item = TypeVar("_Item")


def subsample_uniformly(items: Sequence[_Item], max_count: int) -> list[_Item]:
    """Return at most `max_count` items, in order and evenly spaced."""
    count = min(max_count, len(items))
    return [items[(2 * index + 1) * len(items) // (2 * count)] for index in range(count)]
