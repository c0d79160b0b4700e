"""Runs every test in this directory once per seed in SEEDS, and counts the passes.

All seeds must pass, unless a `min_passes` marker records a known weakness.
"""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pytest

from actrec_ros.alerts.incidents.tracker import IncidentTracker
from actrec_ros.data import NO_TRACK_ID, Frame, Intrinsics
from actrec_ros.pipeline import Pipeline
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides

SEEDS = range(3)


def pytest_configure(config):
    config.addinivalue_line("markers", "min_passes(count): seeds on which a scene test must pass")


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    marker = pyfuncitem.get_closest_marker("min_passes")
    min_passes = marker.args[0] if marker else len(SEEDS)
    parameters = pyfuncitem.callspec.params if hasattr(pyfuncitem, "callspec") else {}
    failures = {}
    for seed in SEEDS:
        try:
            pyfuncitem.obj(partial(pyfuncitem.funcargs["run_scenario"], seed), **parameters)
        except AssertionError as error:
            failures[seed] = error
    if len(SEEDS) - len(failures) < min_passes:
        message = f"failed on seeds {list(failures)}; {min_passes} of {len(SEEDS)} must pass"
        raise AssertionError(message) from next(iter(failures.values()))
    return True


@dataclass
class ScenarioResult:
    scene: object
    states: list
    events: list  # (time, status, track ID) of each incident event.

    @property
    def landing_time(self):
        return self.scene.falls[0].landing

    @property
    def statuses(self):
        return [status for _, status, _ in self.events]

    def get_states(self, start, end=math.inf):
        return [state for state in self.states if start <= state.moment.stamp_ns / 1e9 < end]

    def get_person_states(self, start=0, end=math.inf):
        return [state for state in self.get_states(start, end) if state.track.id != NO_TRACK_ID]


@pytest.fixture(scope="session")
def run_scenario(data_dir):
    """Render a scenario, and pass it through the pipeline and the incident tracker."""
    from simulation.scenes import field_case

    def run(seed, case, sensor, duration_s, fps=5, overrides=None, transform=iter, drop_rate=0):
        scene = field_case(case, seed)
        scene = replace(scene, duration_s=min(scene.duration_s, duration_s))
        intrinsics, rng = Intrinsics(*scene.camera.intrinsics()), np.random.default_rng(seed)
        rendered = (each for each in scene.render(sensor, fps) if rng.random() >= drop_rate)
        frames = (Frame(each.image, round(each.stamp * 1e9), intrinsics) for each in rendered)
        settings = apply_overrides(Settings(), overrides or {})
        pipeline, tracker = Pipeline(settings), IncidentTracker(settings.alerts)
        result = ScenarioResult(scene, [], [])
        for frame in transform(frames):
            time = frame.stamp_ns / 1e9
            for state in pipeline.process(frame).states:
                result.states.append(state)
                for event in tracker.update(state, time):
                    result.events.append((time, event.status.value, event.incident.track))
        return result

    return run
