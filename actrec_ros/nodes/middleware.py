"""What differs between ROS distributions and middleware implementations. Imports no ROS."""

import os
from collections.abc import Mapping

FAST_DDS_2_DISTROS = ("humble", "iron", "jazzy")


def get_profile_variable(environ: Mapping[str, str] = os.environ) -> str:
    """Return the variable that names a Fast DDS profile file; Fast DDS 3 renamed it."""
    prefix = "FASTRTPS" if environ.get("ROS_DISTRO") in FAST_DDS_2_DISTROS else "FASTDDS"
    return f"{prefix}_DEFAULT_PROFILES_FILE"


def is_zenoh(environ: Mapping[str, str] = os.environ) -> bool:
    return "zenoh" in environ.get("RMW_IMPLEMENTATION", "")


def format_best_effort_remedy(environ: Mapping[str, str] = os.environ) -> str:
    """Return the remedy for large frames that a best-effort camera loses."""
    remedy = (
        "the camera publishes best effort, and large frames are then lost in transport. "
        "Make the driver publish reliably"
    )
    if is_zenoh(environ):
        return remedy
    if "cyclone" in environ.get("RMW_IMPLEMENTATION", ""):
        return f"{remedy}, or raise net.core.rmem_max and Cyclone DDS's SocketReceiveBufferSize"
    return (
        f"{remedy}, or start the driver with {get_profile_variable(environ)} "
        "set to actrec_ros's config/fastdds_large_images.xml"
    )


def format_discovery_hint(environ: Mapping[str, str] = os.environ) -> str:
    """Return what another process needs in order to be discovered."""
    hint = "with the same ROS_DOMAIN_ID and RMW_IMPLEMENTATION"
    router_hint = ", and Zenoh's router: ros2 run rmw_zenoh_cpp rmw_zenohd"
    return hint + router_hint if is_zenoh(environ) else hint
