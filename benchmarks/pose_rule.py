"""The peer method: MediaPipe Pose, and a rule on the shoulders and hips."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Iterable
from contextlib import closing
from itertools import pairwise

import cv2
import numpy as np

from actrec_ros.data import Array, Frame
from actrec_ros.scoring.replay import HOLD_DURATION_S, Alarm, Replay, repeat_frame
from benchmarks.fall_clips import limit_frame_rate

_SHOULDERS, _HIPS = (11, 12), (23, 24)
_FPS = 15
_DEBOUNCE_S = 3.0
"""Positive frames at most this far apart are one alarm."""


class PoseRule:
    """A fall: the trunk leans 45° or more, and within a second the shoulders dropped by more than
    its length and the hips by more than a third of it."""

    def __init__(self) -> None:
        import mediapipe

        self._pose = mediapipe.solutions.pose.Pose(model_complexity=1)
        self._history: deque[tuple[float, Array, Array]] = deque()

    def close(self) -> None:
        self._pose.close()

    def detect_fall(self, frame: Frame) -> bool:
        landmarks = self._pose.process(cv2.cvtColor(frame.image, cv2.COLOR_BGR2RGB)).pose_landmarks
        if not landmarks:
            return False
        time_s, size = frame.stamp_ns / 1e9, frame.image.shape[1::-1]
        shoulders, hips = (
            np.mean([(landmarks.landmark[i].x, landmarks.landmark[i].y) for i in pair], axis=0)
            * size
            for pair in (_SHOULDERS, _HIPS)
        )
        self._history.append((time_s, shoulders, hips))
        while self._history[0][0] < time_s - 1:
            self._history.popleft()
        trunk_x, trunk_y = hips - shoulders
        return abs(trunk_x) >= trunk_y and any(
            shoulders[1] - s[1] > math.dist(s, h) and hips[1] - h[1] > math.dist(s, h) / 3
            for _, s, h in self._history
        )


def replay_pose_rule(frames: Iterable[Frame]) -> Replay:
    """Run the rule, holding the last frame as `replay_frames` does. It confirms no alarm."""
    with closing(PoseRule()) as rule:
        stamps_ns = []
        for frame in limit_frame_rate(frames, _FPS):
            if rule.detect_fall(frame):
                stamps_ns.append(frame.stamp_ns)
        held_frames = repeat_frame(frame, HOLD_DURATION_S, _FPS)
        stamps_ns += [held.stamp_ns for held in held_frames if rule.detect_fall(held)]
    intervals = pairwise([-math.inf, *(stamp_ns / 1e9 for stamp_ns in stamps_ns)])
    alarms = [Alarm(end_s) for start_s, end_s in intervals if end_s - start_s > _DEBOUNCE_S]
    return Replay(frame.stamp_ns / 1e9, alarms)
