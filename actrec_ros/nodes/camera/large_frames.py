"""Process settings, applied before rclpy.init, that reduce latency and CPU for large frames."""

import ctypes
import os
from collections.abc import MutableMapping
from pathlib import Path

from actrec_ros.nodes.middleware import FAST_DDS_2_DISTROS

_PROFILE_VARIABLE = "FASTRTPS_DEFAULT_PROFILES_FILE"
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_MMAP_THRESHOLD_BYTES = 32 * 2**20


def configure_process() -> None:
    select_dds_profile(os.environ)
    raise_malloc_thresholds()


def select_dds_profile(environ: MutableMapping[str, str]) -> None:
    """Select large_frames.xml, for faster retransmission, unless the user has set a profile."""
    # Fast DDS 3 names the setting differently, and would reject the file.
    if environ.get("ROS_DISTRO") in FAST_DDS_2_DISTROS and not environ.get(_PROFILE_VARIABLE):
        environ[_PROFILE_VARIABLE] = str(Path(__file__).with_suffix(".xml"))


def raise_malloc_thresholds() -> None:
    """Stop glibc from returning frame buffers to the kernel, to be page-faulted in again.

    That costs as much as segmenting an empty room. The values are glibc's dynamic maxima.
    """
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(_M_MMAP_THRESHOLD, _MMAP_THRESHOLD_BYTES)
        mallopt(_M_TRIM_THRESHOLD, 2 * _MMAP_THRESHOLD_BYTES)
