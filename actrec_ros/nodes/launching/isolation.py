"""An exclusive localhost ROS domain, so that no staged fall reaches the network."""

from __future__ import annotations

import contextlib
import os
import socket
from collections.abc import Iterator

from actrec_ros.errors import ActrecError
from actrec_ros.nodes.middleware import is_zenoh

_DOMAIN_IDS = range(101, 60, -1)
"""Descending from the highest ID whose ports are below Linux's ephemeral range."""


@contextlib.contextmanager
def reserve_private_domain() -> Iterator[dict[str, str]]:
    """Lock a domain against other demos and tests, and yield the environment that selects it."""
    localhost_only = {"ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST", "ROS_STATIC_PEERS": ""}
    if os.environ.get("ROS_DISTRO") == "humble":
        localhost_only = {"ROS_LOCALHOST_ONLY": "1"}
    if is_zenoh():  # It ignores those variables, and needs a router.
        localhost_only["RMW_IMPLEMENTATION"] = "rmw_fastrtps_cpp"
    for domain in _DOMAIN_IDS:
        if str(domain) == os.environ.get("ROS_DOMAIN_ID"):
            continue
        with socket.socket(socket.AF_UNIX) as lock:
            try:
                # A name in Linux's abstract namespace is released however the process exits.
                lock.bind(f"\0actrec-domain-{domain}")
            except OSError:
                continue
            yield {**localhost_only, "ROS_DOMAIN_ID": str(domain), "ROS_DISCOVERY_SERVER": ""}
            return
    raise ActrecError(f"all {len(_DOMAIN_IDS)} ROS domains for demos and tests are in use")
