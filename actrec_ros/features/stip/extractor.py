"""Detection and description of the interest points of one track."""

from __future__ import annotations

import numpy as np

from actrec_ros.data import FeatureMatrix, FrameInfo, PersonCrop
from actrec_ros.features.stip import layout
from actrec_ros.features.stip.descriptors import CELL_PX, HistogramBuffer
from actrec_ros.features.stip.harris import Harris3D
from actrec_ros.features.stip.normalization import BODY_PX, BodyNormalizer, FrameNormalizer


class PointExtractor:
    """Computes one float32 row per point (see `layout`), buffering only the last eight steps."""

    def __init__(self, published: bool, suppression: bool) -> None:
        self._normalizer: BodyNormalizer | FrameNormalizer | None = None
        self._detector = Harris3D(published, suppression)
        self._histograms = HistogramBuffer()
        self._column_count = (layout.HOF if published else layout.HISTORY).stop

    def compute_descriptors(self, person: PersonCrop, frame_info: FrameInfo) -> FeatureMatrix:
        if self._normalizer is None:
            is_full_frame = person.track.box == (0, 0, *frame_info.size) and person.mask.all()
            self._normalizer = FrameNormalizer() if is_full_frame else BodyNormalizer()
        crop = self._histograms.append_crop(self._normalizer.normalize_crop(person, frame_info))
        y, x, motion = self._detector.detect_points(crop.image)
        if not len(y):
            return np.zeros((0, self._column_count), np.float32)
        height, width = crop.image.shape
        offsets = np.column_stack([x - (width - 1) / 2, y - (height - 1) / 2])
        positions = np.column_stack([offsets / BODY_PX, crop.relative_depth[y, x]])
        columns = [
            offsets * crop.scale + crop.center,
            np.full(len(y), 3 * CELL_PX / 2 * crop.scale),
            motion,
            positions - self._normalizer.update_origin(positions, motion),
            *self._histograms.compute_descriptors(y, x),
        ]
        return np.column_stack(columns)[:, : self._column_count].astype(np.float32)
