"""Builds the built-in models from rendered scenes: `python -m simulation.build_models`."""

import argparse
import math
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from actrec_ros.classification.model import Calibration, Model
from actrec_ros.classification.model_file import save_model
from actrec_ros.classification.network import NetworkClassifier
from actrec_ros.data import ACTIVITIES, Array, Sensor
from actrec_ros.features.body import RATE_HZ, BodyFeatures
from actrec_ros.models import get_builtin_model_path
from actrec_ros.workers import WorkerPool, get_core_count
from simulation.learning.batches import BatchSampler
from simulation.learning.dataset import render_dataset
from simulation.learning.fitting import Network, fit_network

SCENE_COUNTS = {Sensor.COLOR: 6400, Sensor.DEPTH: 3000}
MULTI_ACTIVITY_SCENE_COUNTS = {Sensor.COLOR: 2400, Sensor.DEPTH: 2100}
NETWORK_COUNTS = {Sensor.COLOR: 4, Sensor.DEPTH: 3}
UPDATE_COUNTS = {Sensor.COLOR: 10000, Sensor.DEPTH: 5000}
_MIN_KNOWN_PROBABILITY = 0.35
_UNKNOWN_LOG_PROBABILITY_SCALE = 0.2


def assemble_model(
    sensor: Sensor, scene_count: int, shape_basis: Array, networks: Sequence[Network]
) -> Model:
    """Return the ensemble of `networks` as a model with float16 weights."""
    members = [network.to_arrays() for network in networks]
    arrays = {
        name: np.stack([member[name] for member in members]).astype(np.float16)
        for name in members[0]
    }
    classifier = NetworkClassifier({"shape_basis": shape_basis, **arrays})
    calibration = Calibration(
        threshold=math.log(_MIN_KNOWN_PROBABILITY), scale=_UNKNOWN_LOG_PROBABILITY_SCALE
    )
    info = {"built in": f"trained on {scene_count} rendered scenes and no real footage"}
    return Model(
        sensor, RATE_HZ, ACTIVITIES, BodyFeatures(), classifier, calibration, calibration, info=info
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sensor", type=Sensor, help="color or depth (default: both)")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--scenes", type=int, help="single-action scenes (default: as shipped)")
    parser.add_argument(
        "--keep", type=Path, metavar="DIRECTORY", help="cache the rendered examples here"
    )
    parser.add_argument("--jobs", type=int, default=get_core_count(), help="rendering processes")
    args = parser.parse_args()
    workers = WorkerPool(args.jobs, show_progress=True)
    for sensor in [args.sensor] if args.sensor else Sensor:
        single_count = args.scenes or SCENE_COUNTS[sensor]
        multi_count = single_count * MULTI_ACTIVITY_SCENE_COUNTS[sensor] // SCENE_COUNTS[sensor]
        examples = []
        for scene_count, multi_activity in ((single_count, False), (multi_count, True)):
            seeds = range(args.seed, args.seed + scene_count)
            examples += render_dataset(sensor, seeds, workers, args.keep, multi_activity)
        sampler = BatchSampler(examples)
        seeds = range(args.seed, args.seed + NETWORK_COUNTS[sensor])
        networks = [fit_network(sampler, seed, UPDATE_COUNTS[sensor]) for seed in seeds]
        model = assemble_model(sensor, single_count + multi_count, sampler.shape_basis, networks)
        save_model(model, get_builtin_model_path(sensor))


if __name__ == "__main__":
    main()
