"""The simulator's entry points. Motion capture is read from $ACTREC_DATA/cmu_mocap."""

from simulation.activity_sequences import everyday_life
from simulation.field_cases import FIELD_CASES, field_case
from simulation.random_scenes import KINDS, ROBOT_HEIGHT_M, UNSTAGED_KINDS, random_scene
from simulation.scene import Fall, GroundTruth, RenderedFrame, Scene

__all__ = [
    "FIELD_CASES",
    "KINDS",
    "ROBOT_HEIGHT_M",
    "UNSTAGED_KINDS",
    "Fall",
    "GroundTruth",
    "RenderedFrame",
    "Scene",
    "everyday_life",
    "field_case",
    "random_scene",
]
