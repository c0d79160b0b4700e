"""The built-in `PersonDetector`: backbone and heads, on a worker thread."""

from __future__ import annotations

import logging
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from pathlib import Path

import numpy as np

from actrec_ros.data import DetectorStatus, Frame
from actrec_ros.errors import ModelError
from actrec_ros.segmentation.detector import heads
from actrec_ros.segmentation.detector.backbone import Backbone, resize_to_grid
from actrec_ros.segmentation.detector.base import Keyframe
from actrec_ros.segmentation.detector.decoding import decode_people
from actrec_ros.segmentation.detector.weights import (
    find_weights,
    get_weights_directory,
    prepare_weights,
)
from actrec_ros.settings.detector import DetectorSettings

_log = logging.getLogger(__name__)

PATCH_COUNT = 192
RESULT_DELAY_S = 0.25
"""Results apply this long after their frame in stamp time, so replays and live runs agree."""
_MIN_PERSON_SCORE = 0.58
_RETRY_INTERVAL_S = 300.0
_LIMITS = (
    "Without it, a colour camera misses people who keep still from the start, long lies outside "
    "floor zones, and falls while it moves."
)
_load_heads = cache(heads.Heads)


class BuiltinDetector:
    """Weights load at the first request. Only a recording's frames ever wait for a result.

    With `wait_for_download=False`, missing weights are downloaded in the background.
    """

    def __init__(self, settings: DetectorSettings, wait_for_download: bool = True) -> None:
        self._settings, self._wait_for_download = settings, wait_for_download
        self._directory = get_weights_directory(settings.weights_directory)
        self._worker = ThreadPoolExecutor(1, "person_detector")
        self._backbone: Backbone | None = None
        self._load_attempted_at: float | None = None
        self._pending: Future[Keyframe] | None = None
        self._due_at, self._is_live = 0.0, False

    @property
    def status(self) -> DetectorStatus:
        is_missing = self._load_attempted_at is not None and self._backbone is None
        return DetectorStatus.NO_WEIGHTS if is_missing else DetectorStatus.OK

    def request_keyframe(self, frame: Frame, time: float) -> bool:
        self._is_live = frame.arrival_ns is not None and not frame.is_replay
        if self._backbone is None:
            self._start_loading(time)
        if self._backbone is None or self._pending:
            return False
        self._pending = self._worker.submit(
            self.detect_people, replace(frame, image=frame.image.copy())
        )
        self._due_at = time + RESULT_DELAY_S
        return True

    def collect_keyframes(self, time: float) -> list[Keyframe]:
        pending, remaining_s = self._pending, self._due_at - time
        if not pending or 0 < remaining_s <= RESULT_DELAY_S + 1e-6:  # Beyond that, time restarted.
            return []
        if self._is_live and not pending.done():
            return []
        self._pending = None
        return [pending.result()]

    def detect_people(self, frame: Frame) -> Keyframe:
        """Analyze one colour frame now, in the calling thread."""
        backbone = _open_backbone(self._directory)
        heads_path = Path(self._settings.heads).expanduser() if self._settings.heads else None
        tokens = backbone.compute_tokens(resize_to_grid(frame.image, PATCH_COUNT))
        outputs = _load_heads(heads_path or heads.BUILTIN_PATH).compute_outputs(*tokens)
        is_floor, is_furniture = np.moveaxis(outputs[..., heads.REGIONS] > 0, -1, 0)
        people = decode_people(outputs, (frame.image.shape[1], frame.image.shape[0]))
        floor_mask = (is_floor & ~is_furniture) * np.uint8(255)
        return Keyframe(frame.stamp_ns, people, floor_mask, _MIN_PERSON_SCORE)

    def _start_loading(self, time: float) -> None:
        attempted_at = self._load_attempted_at
        if attempted_at is not None and abs(time - attempted_at) < _RETRY_INTERVAL_S:
            return
        self._load_attempted_at = time
        if self._wait_for_download or find_weights(self._directory):
            self._load_backbone()
        else:
            _log.warning("Downloading the person detector to %s. %s", self._directory, _LIMITS)
            threading.Thread(target=self._load_backbone, daemon=True).start()

    def _load_backbone(self) -> None:
        try:
            self._backbone = _open_backbone(self._directory)
        except (ModelError, ImportError) as error:
            _log.warning("No person detector: %s. Run `actrec download`. %s", error, _LIMITS)


@cache
def _open_backbone(directory: Path) -> Backbone:
    """One session serves every camera in the process."""
    return Backbone(prepare_weights(directory))
