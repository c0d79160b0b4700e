"""Renders one random scene, runs the product's stages on it, and labels each step of each track."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from actrec_ros.data import (
    ACTIVITIES,
    POSTURES,
    VIEWS,
    Array,
    Frame,
    Intrinsics,
    PersonCrop,
    Sensor,
)
from actrec_ros.features.stage import FeatureStage
from actrec_ros.segmentation.stage import Segmenter
from actrec_ros.settings import Settings
from simulation.common import Rng, Split, sample_bernoulli, sample_choice
from simulation.learning.domain_randomization import (
    Camouflage,
    IndirectLighting,
    SilhouetteThreshold,
    sample_crowd_scene,
    sample_plant_scene,
    sample_wheelchair_scene,
)
from simulation.learning.multi_activity_scenes import sample_multi_activity_scene
from simulation.scenes import (
    ROBOT_HEIGHT_M,
    UNSTAGED_KINDS,
    RenderedFrame,
    Scene,
    everyday_life,
    random_scene,
)

NO_LABEL = -1
ACTIVITY_COLUMN, POSTURE_COLUMN, VIEW_COLUMN, PERSON_COLUMN, ON_FLOOR_COLUMN, FALL_COLUMN = range(6)
_HARD_KIND_WEIGHTS = {
    "lie_on_floor": 4,
    "sit_on_floor": 1,
    "seated_on_floor": 1,
    "get_low": 2,
    "lie_on_bed": 2,
    "to_lens": 2,
    "crowd": 2.5,
    "wave": 1.5,
    "fall_staged": 3.5,
    "fall_chair": 6,
    "walk": 2.5,
    "bend": 1.5,
}
"""Scene kinds that are oversampled relative to `KINDS`."""
_HARD_DEPTH_KIND_WEIGHTS = {
    "seated_on_floor": 4,
    "sit_on_floor": 2,
    "leave_floor": 1,
    "chair_pushed": 1.5,
}


@dataclass(frozen=True)
class _LabelingConfig:
    min_overhead_pitch_rad: float = 1.3
    fall_start_s: float = 0.15  # Start of the positive fall label, after the landing.
    fall_end_s: float = 1.2
    fall_masked_s: float = 3.0  # Other steps of a fall have no fall label until this time.
    min_observed_fall_s: float = 0.1  # A track must start this long before the landing.
    min_kept_overlap: float = 0.1  # Fraction of a track's mask that its actor covers.
    min_new_overlap: float = 0.15
    min_visible_fraction: float = 0.15


_CONFIG = _LabelingConfig()


class Example(NamedTuple):
    """The training data of one track."""

    features: Array
    """float16 (steps, `body.FEATURE_COUNT`)"""
    labels: Array
    """int8 (steps, 6), in the order of the network's outputs."""
    is_overhead: bool
    """Seen from the ceiling, where the image has no up or down."""


def generate_multi_activity_examples(seed: int, sensor: Sensor) -> list[Example]:
    """Return the tracks of the multi-activity scene with this `seed`."""
    rng = np.random.default_rng([seed, 3])
    if seed % 8 == 7:  # Only these scenes have rests longer than the network's receptive field.
        return _extract_tracks(
            rng, everyday_life(seed, 35, "train"), sensor, robot=False, is_presegmented=False
        )
    robot = sample_bernoulli(rng, 0.08)
    return _extract_tracks(
        rng, sample_multi_activity_scene(seed, robot), sensor, robot, is_presegmented=False
    )


def generate_examples(seed: int, sensor: Sensor, split: Split = "train") -> list[Example]:
    """Return the tracks of the single-action scene with this `seed`."""
    rng = np.random.default_rng([seed, split == "test"])
    robot = sample_bernoulli(rng, 0.07)
    is_presegmented = sample_bernoulli(rng, 0.1)
    kind = (
        sample_choice(rng, (None, "wave", "walk", "bend"), (5, 2, 2, 1))
        if is_presegmented
        else None
    )
    if not is_presegmented and sample_bernoulli(rng, 0.35):
        kind = sample_choice(rng, list(_HARD_KIND_WEIGHTS), list(_HARD_KIND_WEIGHTS.values()))
    if sensor is Sensor.DEPTH and (kind == "crowd" or sample_bernoulli(rng, 0.08)):
        # Crowds are rendered from beyond the range of a depth camera.
        kind = sample_choice(
            rng, list(_HARD_DEPTH_KIND_WEIGHTS), list(_HARD_DEPTH_KIND_WEIGHTS.values())
        )
    if sensor is Sensor.COLOR and seed % 5 == 0:
        # The view of someone who waves can be learned only from clean silhouettes.
        kind, is_presegmented = "wave", True
    if seed % 40 == 39:
        scene, robot, is_presegmented = sample_wheelchair_scene(rng, split), False, False
    elif seed % 40 == 19:
        scene, robot, is_presegmented = sample_plant_scene(rng, split), False, False
    elif seed % 5 == 2:
        scene = random_scene(seed, kind=sample_choice(rng, UNSTAGED_KINDS), split=split)
        robot, is_presegmented = False, False
    elif kind == "crowd":
        scene, robot = sample_crowd_scene(rng, split), False
    else:
        scene = random_scene(seed, kind=kind, split=split, robot=robot)
    return _extract_tracks(rng, scene, sensor, robot, is_presegmented)


def _extract_tracks(
    rng: Rng, scene: Scene, sensor: Sensor, robot: bool, is_presegmented: bool
) -> list[Example]:
    # Falls are slowed and other actions sped up: their speeds overlap more in real recordings.
    time_scale = rng.uniform(0.9, 1.35) if scene.falls else rng.uniform(0.72, 1.15)
    fps = sample_choice(rng, (10, 15, 7.5, 5), (11, 5, 2, 2))
    settings = Settings(subject_height_m=ROBOT_HEIGHT_M if robot else 1.7)
    segmenter, feature_stage = Segmenter(settings), FeatureStage(settings)
    features: dict[int, list[Array]] = defaultdict(list)
    labels: dict[int, list[tuple[int, ...]]] = defaultdict(list)
    actor_indices: dict[int, int | None] = {}
    first_seen_s: dict[int, float] = {}
    for rendered, frame in _render_frames(rng, scene, sensor, fps, time_scale, is_presegmented):
        segmented = segmenter.process(frame)
        extracted = feature_stage.process(segmented)
        for person, person_features in zip(segmented.people, extracted.people, strict=True):
            track_id = person.track.id
            if len(person_features.body):
                actor_indices[track_id] = _match_actor(
                    person, rendered, actor_indices.get(track_id)
                )
                label = _label_step(
                    scene,
                    rendered,
                    actor_indices[track_id],
                    first_seen_s.setdefault(track_id, rendered.stamp),
                )
                features[track_id].append(person_features.body)
                labels[track_id] += [label] * len(person_features.body)
    is_overhead = bool(scene.camera.pitch > _CONFIG.min_overhead_pitch_rad)
    return [
        Example(
            np.vstack(features[track_id]).astype(np.float16),
            np.array(labels[track_id], np.int8),
            is_overhead,
        )
        for track_id in features
    ]


def _render_frames(
    rng: Rng, scene: Scene, sensor: Sensor, fps: float, time_scale: float, is_presegmented: bool
) -> Iterator[tuple[RenderedFrame, Frame]]:
    size = scene.camera.compute_image_size(sample_choice(rng, (192 * 144, 160 * 120), (1, 3)))
    intrinsics = Intrinsics(*scene.camera.intrinsics(size)) if sample_bernoulli(rng, 0.6) else None
    effect = sample_choice(rng, (None, IndirectLighting(rng), Camouflage(rng)), (4.5, 4, 1.5))
    apply_effect = SilhouetteThreshold(rng) if is_presegmented else effect
    for rendered in scene.render(sensor.value, fps * time_scale, size):
        image = rendered.image
        if is_presegmented and sensor is Sensor.DEPTH:
            image = image * (rendered.instance_map == 1)
        elif apply_effect and sensor is Sensor.COLOR:
            image = apply_effect(rendered)
        yield rendered, Frame(image, round(rendered.stamp * time_scale * 1e9), intrinsics)


def _match_actor(
    person: PersonCrop, rendered: RenderedFrame, previous_index: int | None
) -> int | None:
    """Return the track's actor index; `previous_index` is kept while it overlaps the mask."""
    if not person.track.seen:
        return previous_index
    left, top, width, height = (round(value) for value in person.patch_box)
    instances = rendered.instance_map[top : top + height, left : left + width]
    instances = cv2.resize(instances, person.mask.shape[::-1], interpolation=cv2.INTER_NEAREST)
    counts = np.bincount(instances[person.mask > 0], minlength=len(rendered.actors) + 2)
    fractions = counts[1:] / max(counts.sum(), 1)
    if previous_index is not None and fractions[previous_index] > _CONFIG.min_kept_overlap:
        return previous_index
    return int(fractions.argmax()) if fractions.max() > _CONFIG.min_new_overlap else None


def _label_step(
    scene: Scene, rendered: RenderedFrame, actor_index: int | None, first_seen_s: float
) -> tuple[int, ...]:
    if actor_index is None or not rendered.actors[actor_index].is_person:
        during_fall = any(
            0 < rendered.stamp - fall.start < _CONFIG.fall_masked_s for fall in scene.falls
        )
        fall_label = NO_LABEL if during_fall and actor_index is None else 0
        return NO_LABEL, NO_LABEL, NO_LABEL, 0, 0, fall_label
    ground_truth, fall_label = rendered.actors[actor_index], 0
    for fall in scene.falls:
        since_landing_s = rendered.stamp - fall.landing
        if (
            fall.actor == actor_index
            and fall.start < rendered.stamp
            and since_landing_s < _CONFIG.fall_masked_s
        ):
            is_observed = first_seen_s < fall.landing - _CONFIG.min_observed_fall_s
            is_positive = _CONFIG.fall_start_s <= since_landing_s <= _CONFIG.fall_end_s
            fall_label = 1 if is_observed and is_positive else NO_LABEL
    names = zip(
        (ground_truth.activity, ground_truth.posture, ground_truth.view),
        (ACTIVITIES, POSTURES, VIEWS),
        strict=True,
    )
    class_indices = (
        class_names.index(name)
        if name and ground_truth.visible_fraction > _CONFIG.min_visible_fraction
        else NO_LABEL
        for name, class_names in names
    )
    return *class_indices, 1, ground_truth.on_floor, fall_label
