"""Training images from the simulator, which alone gives exact floors, views and robots."""

import numpy as np

from detector_training.examples import RENDERED, Example, Instance
from simulation.common import Split
from simulation.rendering.renderer import Renderer
from simulation.scenes import UNSTAGED_KINDS, random_scene

BASIC_SEEDS, UNSTAGED_SEEDS, HARD_SEEDS = range(400), range(400, 520), range(520, 940)
_PIXEL_SCALE = 1.5
_FRAME_RATE_HZ = 0.6
_ROBOT_STRIDE = 5
_STILL_UNSTAGED_KINDS = [kind for kind in UNSTAGED_KINDS if "moving_camera" not in kind]
_HARD_KINDS = (
    *("in_bed", "in_bed", "in_bed", "lie_on_bed", "lie_on_bed", "sit_in_bed", "get_low", "get_low"),
    *("seated_on_floor", "on_floor", "cat", "coat", "chair_pushed", "empty"),
)
"""Scenes that are easily taken for a person on the floor, and that person for contrast."""
_MIN_VISIBLE_FRACTION = 0.25


def render_examples(seeds: range, is_validation: bool = False) -> list[Example]:
    """Return a few frames of each seed's random scene."""
    return [example for seed in seeds for example in _render_scene(seed, is_validation)]


def _render_scene(seed: int, is_validation: bool) -> list[Example]:
    split: Split = "test" if is_validation else "train"
    if seed in BASIC_SEEDS:
        scene = random_scene(seed, split=split, robot=seed % _ROBOT_STRIDE == 0)
    else:
        kinds = _HARD_KINDS if seed in HARD_SEEDS else _STILL_UNSTAGED_KINDS
        scene = random_scene(seed, kind=kinds[seed % len(kinds)], split=split)
    scale = 1 if seed in HARD_SEEDS else _PIXEL_SCALE
    width, height = (round(scale * n) for n in scene.unscaled_camera.compute_image_size())
    is_floor = Renderer(scene.room, scene.unscaled_camera, (width, height)).surface_indices == 0
    examples = []
    for frame in scene.render("color", _FRAME_RATE_HZ, (width, height)):
        instances = [
            Instance("person", truth.posture, truth.on_floor if truth.posture else None, truth.view)
            if truth.is_person and truth.visible_fraction >= _MIN_VISIBLE_FRACTION
            else Instance("ignore" if truth.is_person else "prop")
            for truth in frame.actors
        ]
        floor = (is_floor & (frame.instance_map == 0)).astype(np.int8)
        examples.append(
            Example(RENDERED, frame.image, frame.instance_map, instances, floor, is_validation)
        )
    return examples
