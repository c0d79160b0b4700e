"""The placement check on the public rooms: as recorded, and with one fault added at a time.

usage: python -m benchmarks.placement [--clips N] [--seconds S] [--rooms NAME ...] [--detector none]
"""

from __future__ import annotations

import argparse
import logging
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from actrec_ros.data import Array, Frame
from actrec_ros.placement.checks import FAULT, check_placement
from actrec_ros.placement.survey import Survey
from actrec_ros.recordings import open_recording
from actrec_ros.segmentation.rotation import rotate_image
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides
from benchmarks.data import get_data_directory
from benchmarks.fall_clips import limit_frame_rate

WELL_PLACED_ROOMS = (
    "airtlab", "gmdcsa_subject3", "intel_people", "intel_worker", "le2i_coffee_room", "le2i_home",
    "sbi_candela", "sbi_caviar1",
)  # fmt: skip
"""Model-labelled from two frames of each room: a fixed camera, the floor and whole bodies."""

Perturbation = Callable[[Iterable[Frame]], Iterable[Frame]]
_SHRUNK_PERSON_FRACTION = 0.14  # Of the image's height.
_LIGHT_FRACTION = 0.12
_CANDIDATE_CLIP_COUNT = 8


def survey_clip(path: Path, args: argparse.Namespace, perturb: Perturbation = iter) -> Survey:
    survey = Survey(apply_overrides(Settings(), {"detector.source": args.detector}))
    for frame in perturb(open_recording(path)):
        survey.add_frame(frame)
        if survey.duration_s > args.seconds:
            break
    return survey


def select_clips(room: str, args: argparse.Namespace) -> list[tuple[Path, Survey]]:
    """Survey the longest clips, and sort them by the time that someone walks, descending."""
    paths = sorted((get_data_directory() / "rooms" / room).glob("*.mp4"))
    paths.sort(key=lambda path: -(open_recording(path).frame_count or 0))
    clips = [(path, survey_clip(path, args)) for path in paths[:_CANDIDATE_CLIP_COUNT]]
    return sorted(clips, key=lambda clip: -sum(s.is_walking for s in clip[1].list_walker_samples()))


def list_faults(survey: Survey) -> list[str]:
    return [finding.topic for finding in check_placement(survey) if finding.level == FAULT]


def build_perturbations(original: Survey) -> dict[str, tuple[str, Perturbation]]:
    """Return the expected topic and the perturbation, by name. `original` must have a walker."""
    boxes = np.array([sample.box for sample in original.list_walker_samples()])
    width, height = original.frame_info.size
    knee_row = round(np.percentile(boxes[:, 1] + 0.7 * boxes[:, 3], 25))
    scale = _SHRUNK_PERSON_FRACTION * height / np.percentile(boxes[:, 3], 75)

    surroundings = cv2.resize(original.compute_background(), (width, height))

    def shrink_image(image: Array) -> Array:
        """The same image size, as from further away; the empty room fills the rest."""
        small = cv2.resize(image, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        rows, columns = small.shape[:2]
        result, top, left = surroundings.copy(), (height - rows) // 2, (width - columns) // 2
        result[top : top + rows, left : left + columns] = small
        return result

    def map_images(transform: Callable[[Array], Array]) -> Perturbation:
        return lambda frames: (replace(frame, image=transform(frame.image)) for frame in frames)

    return {
        "cropped": ("feet", map_images(lambda image: image[:knee_row])),
        "shrunk": ("size", map_images(shrink_image)),
        "dimmed": ("light", map_images(lambda i: cv2.convertScaleAbs(i, alpha=_LIGHT_FRACTION))),
        "turned 90°": ("rotation", map_images(lambda image: rotate_image(image, 90))),
        "turned 180°": ("rotation", map_images(lambda image: rotate_image(image, 180))),
        "3 fps": ("frame rate", lambda frames: limit_frame_rate(frames, 3)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--clips", type=int, default=2, help="of each room")
    parser.add_argument("--seconds", type=float, default=60.0, help="at most, of each clip")
    parser.add_argument("--rooms", nargs="+", default=WELL_PLACED_ROOMS)
    parser.add_argument("--detector", choices=("builtin", "none"), default="builtin")
    args = parser.parse_args()
    cv2.setNumThreads(1)
    logging.disable(logging.WARNING)
    correct: Counter[str] = Counter()
    totals: Counter[str] = Counter()
    for room in args.rooms:
        for path, original in select_clips(room, args)[: args.clips]:
            faults = list_faults(original)
            results = {"as recorded": (not faults, faults)}
            if "walk" not in faults:
                for name, (topic, perturb) in build_perturbations(original).items():
                    faults = list_faults(survey_clip(path, args, perturb))
                    results[name] = topic in faults, faults
            totals.update(results.keys())
            correct.update(name for name, (is_correct, _) in results.items() if is_correct)
            errors = [f"{name}: {faults}" for name, (ok, faults) in results.items() if not ok]
            print(f"{room}/{path.name}, {original.duration_s:.0f} s:", "; ".join(errors) or "right")
    print("\n| Input | Right |\n|---|---|")
    for name, total in totals.items():
        print(f"| {name} | {correct[name]} of {total} |")


if __name__ == "__main__":
    main()
