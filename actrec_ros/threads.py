"""Keep library thread pools from spinning: our arrays are too small to gain from them."""

import os

_THREAD_COUNT_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


def use_one_thread() -> None:
    """Call this before NumPy or OpenCV is imported. Variables that are already set are kept."""
    for name in _THREAD_COUNT_VARIABLES:
        os.environ.setdefault(name, "1")
