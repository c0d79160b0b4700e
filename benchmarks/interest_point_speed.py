"""CPU time of interest points and their classifiers, against plain SciPy Harris3D.

python -m benchmarks.interest_point_speed
"""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import ndimage

from actrec_ros.classification.localization import localize_actions
from actrec_ros.data import Array, Scene
from actrec_ros.features.stip import InterestPoints
from actrec_ros.features.stip.harris import compute_harris_response
from actrec_ros.segmentation.stage import Segmenter
from actrec_ros.settings import SegmentationSettings, Settings
from actrec_ros.training.config import TrainingConfig
from benchmarks.cluttered_room import ClutteredRoom
from benchmarks.data import get_data_directory
from benchmarks.depth_actions import MSR_FPS, add_timestamps, extract_examples, list_msr_trials


def detect_scipy_harris_points(video: Array) -> Array:
    """Detection alone, at one scale, on a whole (t, h, w) clip."""
    smooth = ndimage.gaussian_filter(video.astype(np.float64), (1.5, 2, 2))
    dt, dy, dx = np.gradient(smooth)
    products = dx * dx, dy * dy, dt * dt, dx * dy, dx * dt, dy * dt
    strength = compute_harris_response(
        *(ndimage.gaussian_filter(product, (3, 4, 4)) for product in products)
    )
    return np.argwhere((strength == ndimage.maximum_filter(strength, 3)) & (strength > 0))


def measure_cpu_ms(function: Callable[..., Any], *arguments: Any) -> float:
    """Return the minimum CPU time of three runs."""
    times = []
    for _ in range(3):
        start = time.process_time()
        function(*arguments)
        times.append(time.process_time() - start)
    return 1000 * min(times)


def compute_scene_descriptors(features: InterestPoints, scenes: Sequence[Scene]) -> None:
    extractor = features.create_extractor()
    for scene in scenes:
        features.transform(extractor.compute_descriptors(scene.people[0], scene.moment))


def compare_speed(data_directory: Path, whole_frame: bool = False) -> tuple[float, float]:
    """Milliseconds a frame for our points and descriptors, and for SciPy's points alone."""
    trial, room = list_msr_trials(data_directory)[0], ClutteredRoom(data_directory, moving=False)
    (example,) = extract_examples([trial], InterestPoints())
    features = InterestPoints().fit([example.steps], [0])
    video = [room.render_background() for _ in range(5)] + [
        image for image, _ in room.composite_trial(trial)
    ]
    settings = Settings(segmentation=SegmentationSettings(whole_frame=whole_frame))
    segmenter = Segmenter(settings, find_people=not whole_frame)
    scenes = [
        scene for scene in map(segmenter.process, add_timestamps(video, MSR_FPS)) if scene.people
    ]
    our_ms = measure_cpu_ms(compute_scene_descriptors, features, scenes) / len(scenes)
    return our_ms, measure_cpu_ms(detect_scipy_harris_points, np.array(video)) / len(video)


def main() -> None:
    data_directory = get_data_directory()
    for title, whole_frame in (("One person", False), ("The whole frame", True)):
        our_ms, scipy_ms = compare_speed(data_directory, whole_frame)
        print(
            f"{title}: {our_ms:.2f} ms a step; SciPy {scipy_ms:.1f} ms, "
            f"{scipy_ms / our_ms:.1f}× as much"
        )

    trials = [
        trial for trial in list_msr_trials(data_directory) if trial.clip.person in ("1", "5")
    ][:100]
    examples = extract_examples(trials, InterestPoints())
    names = sorted({trial.clip.label for trial in trials})
    labels = [names.index(trial.clip.label) for trial in trials]
    features = InterestPoints().fit([example.steps for example in examples], labels)
    clips = [list(map(features.transform, example.steps)) for example in examples]
    steps = [rows for clip in clips[::4] for rows in clip]
    for classifier_name in ("fisher", "gmm"):
        classifier: Any = (
            TrainingConfig("stip", classifier_name)
            .create_classifier(features.rate_hz)
            .fit(clips, labels)
        )
        live_ms = measure_cpu_ms(
            lambda score_step: list(map(score_step, steps)), classifier.create_scorer().score_step
        )
        search_ms = [
            measure_cpu_ms(localize_actions, classifier, steps[:n]) / n for n in (100, len(steps))
        ]
        print(
            f"{classifier_name}: live {live_ms / len(steps):.2f} ms a step; "
            f"locating {search_ms[0]:.2f} ms "
            f"a step over 100 steps, {search_ms[1]:.2f} over {len(steps)}"
        )


if __name__ == "__main__":
    main()
