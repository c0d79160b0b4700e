"""Carries masks from one (h, w) uint8 grey image to another by sparse optical flow."""

from __future__ import annotations

import cv2
import numpy as np

from actrec_ros.data import Array
from actrec_ros.segmentation.color.components import draw_masks
from actrec_ros.segmentation.detection import Detection

_MIN_POINT_COUNT = 5
_MAX_POINT_COUNT = 40
_MAX_SCALE_STEP = 1.15
_MAX_MATCH_ERROR = 25.0  # Mean absolute difference of the matched windows, in grey levels.


def estimate_camera_shift(previous: Array, current: Array, background_mask: Array) -> Array | None:
    """Return the background's median (x, y) displacement, or None if too little of it matches."""
    corners = cv2.goodFeaturesToTrack(previous, _MAX_POINT_COUNT, 0.01, 8, mask=background_mask)
    if corners is None or len(corners) < _MIN_POINT_COUNT:
        return np.zeros(2)  # A blank wall shows no motion.
    start, end = _track_points(previous, current, corners)
    return np.median(end - start, axis=0) if 4 * len(start) >= len(corners) else None


def propagate_detection(detection: Detection, previous: Array, current: Array) -> Detection | None:
    """Move, turn and scale the mask as its pixels did. None if it has left the image."""
    mask = draw_masks([detection], previous.shape)
    points = cv2.findNonZero(mask)
    points = points[:: len(points) // _MAX_POINT_COUNT + 1].astype(np.float32)
    start, end = _track_points(previous, current, points)
    if len(start) < _MIN_POINT_COUNT:
        return detection
    matrix = cv2.estimateAffinePartial2D(start, end, method=cv2.LMEDS, refineIters=0)[0]
    if matrix is None or not 1 / _MAX_SCALE_STEP < np.hypot(*matrix[:, 0]) < _MAX_SCALE_STEP:
        matrix = np.column_stack([np.eye(2), np.median(end - start, axis=0)])
    return Detection.from_mask(
        cv2.warpAffine(mask, matrix, mask.shape[::-1], flags=cv2.INTER_NEAREST)
    )


def _track_points(previous: Array, current: Array, points: Array) -> tuple[Array, Array]:
    """Return the (n, 2) positions in both images of the points that were found again."""
    criteria = cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.05
    points = points.reshape(-1, 1, 2)
    moved, status, errors = cv2.calcOpticalFlowPyrLK(
        previous, current, points, points.copy(), winSize=(11, 11), maxLevel=3, criteria=criteria
    )
    is_found = (status.ravel() > 0) & (errors.ravel() < _MAX_MATCH_ERROR)
    return points[is_found, 0], moved[is_found, 0]
