from dataclasses import replace

from actrec_ros.classifier_stage import ClassifierStage
from actrec_ros.data import Frame
from actrec_ros.pipeline import Pipeline
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides
from simulation.scenes import random_scene


def test_states_carry_fall_probability_and_zone():
    values = {"zones.named": "Lounge: 0,0 1,0 1,1 0,1", "detector.source": "none"}
    settings = apply_overrides(Settings(), values)
    pipeline, results = Pipeline(settings), []
    for frame in random_scene(0, kind="lean_on_wall").render("depth", 10, (160, 120)):
        results.append(pipeline.process(Frame(frame.image, round(frame.stamp * 1e9))))
        reported = {s.track.id: s for s in results[-1].states if s.track.id and not s.track.ended}
        for track_id, state in reported.items():
            assert state.fall_probability == pipeline.classifier.get_fall_probabilities()[track_id]
    people = [state for result in results for state in result.states if state.track.id]
    assert {state.zone for state in people} == {"lounge"}
    assert max(state.fall_probability for state in people) > 0

    stage = ClassifierStage(settings)
    moved = [
        replace(r.features, moment=replace(r.features.moment, view_changed=True)) for r in results
    ]
    assert {(s.zone, s.zones_stale) for each in moved for s in stage.process(each)} == {("", True)}
