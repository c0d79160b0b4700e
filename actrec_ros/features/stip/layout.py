"""The column layout of an interest point's row. PCA leaves the first seven columns unchanged."""

from itertools import accumulate, pairwise

from actrec_ros.data import FeatureMatrix

X, Y, RADIUS = 0, 1, 2  # The point and the support of its descriptors, in frame pixels.
MOTION = 3  # The magnitude of the temporal gradient.
POSITION = slice(4, 7)  # Right of, below and in front of the body's center, in body lengths.


def _allocate_slices(*sizes: int) -> tuple[slice, ...]:
    return tuple(slice(*ends) for ends in pairwise(accumulate(sizes, initial=POSITION.stop)))


HOG, HOF, DEPTH_FLOW, CHANGE, HISTORY = _allocate_slices(72, 90, 36, 72, 24)  # See descriptors.py.
PUBLISHED = (HOG, HOF)  # The classifier's input in the published variant.
REDUCED = _allocate_slices(24, 24, 20)  # In the default variant: 3D motion, shape change, history.


def get_descriptor_slices(features: FeatureMatrix) -> tuple[slice, ...]:
    """PUBLISHED or REDUCED, by the column count of `features`; empty for other feature types."""
    column_count = features.shape[1]
    return next((slices for slices in (PUBLISHED, REDUCED) if slices[-1].stop == column_count), ())
