"""Grouped, stratified folds, so that no clip is tested on its own near duplicates."""

from __future__ import annotations

import warnings
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from sklearn.model_selection import StratifiedKFold

from actrec_ros.training.dataset import Clip


class Folds(NamedTuple):
    grouped_by: str  # `person`, `recording` or, within a single recording, `clip`.
    indices: list[int]  # The fold of each clip, from 0.


def assign_group_folds(clips: Sequence[Clip], max_folds: int) -> Folds:
    """Keep each person in one fold if every clip has one, and otherwise each recording."""
    groupings = {name: [getattr(clip, name) for clip in clips] for name in ("person", "recording")}
    grouped_by, groups = next(
        (
            (name, groups)
            for name, groups in groupings.items()
            if all(groups) and len(set(groups)) > 1
        ),
        ("clip", [str(clip) for clip in clips]),
    )
    # Each group is stratified by its first label; StratifiedGroupKFold needs scikit-learn 1.0.
    strata: dict[str, str] = {}
    for clip, group in sorted(zip(clips, groups, strict=True), key=lambda pair: pair[0].label):
        strata.setdefault(group, clip.label)
    names, labels = list(strata), list(strata.values())
    folds = {group: index % max_folds for index, group in enumerate(names)}
    # StratifiedKFold rejects data in which no label can reach every fold.
    if max(Counter(labels).values()) >= max_folds:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The least populated class|The number of unique")
            splits = enumerate(StratifiedKFold(max_folds).split(names, labels))
            folds = {names[index]: fold for fold, (_, held_out) in splits for index in held_out}
    return Folds(grouped_by, [folds[group] for group in groups])
