"""A camera's computer and the alert node's, as two network namespaces joined by a veth pair."""

import os
import shutil
import subprocess

import pytest

from actrec_ros.nodes.launching.launch_plan import build_node_specs

ADDRESSES = {"camera": "192.0.2.1", "alerts": "192.0.2.2"}
DDS_LEASE_DURATION_S = 20


def run_ip(*arguments):
    subprocess.run(["ip", *arguments], check=True, capture_output=True)


@pytest.fixture
def hosts():
    """The namespace of each host. They reach each other and nothing else."""
    if not shutil.which("ip") or os.environ.get("ROS_DISTRO") == "humble":
        pytest.skip("this needs iproute2, and a ROS that knows ROS_STATIC_PEERS")
    hosts = {}
    try:
        for host in ADDRESSES:
            name = f"actrec-{host}-{os.getpid()}"
            try:
                run_ip("netns", "add", name)
            except subprocess.CalledProcessError:
                pytest.skip("this user may not create network namespaces")
            hosts[host] = name
        peer = ("peer", "name", "veth0", "netns", hosts["alerts"])
        run_ip("-n", hosts["camera"], "link", "add", "veth0", "type", "veth", *peer)
        for host, name in hosts.items():
            run_ip("-n", name, "address", "add", f"{ADDRESSES[host]}/24", "dev", "veth0")
            run_ip("-n", name, "link", "set", "lo", "up")
            run_ip("-n", name, "link", "set", "veth0", "up")
        yield hosts
    finally:
        for name in hosts.values():
            run_ip("netns", "delete", name)


@pytest.mark.parametrize(
    "extra_outage_s", [0, DDS_LEASE_DURATION_S], ids=["short", "past_dds_lease"]
)
def test_fall_is_delivered_after_link_outage(hosts, graph, demo_path, extra_outage_s):
    def start_node(host, node):
        peers = {"ROS_STATIC_PEERS": ";".join(ADDRESSES.values())}
        return graph.start_process(
            ["ip", "netns", "exec", hosts[host], *node.build_command()], peers
        )

    def set_link(state):
        run_ip("-n", hosts["camera"], "link", "set", "veth0", state)

    parameters = {"alerts.lost_after_s": 2.0, "alerts.page": False}
    nodes = build_node_specs({"recording": str(demo_path), "rate": "2", "room": "hall"}, parameters)
    started = {
        n.name: start_node("alerts" if n.name == "fall_alert" else "camera", n) for n in nodes
    }
    alerts, player = started["fall_alert"], started["player"]
    graph.wait_until(lambda: "playing" in player.output)
    graph.spin_for(1.5)
    log_offset = len(alerts.output)
    set_link("down")

    graph.wait_until(lambda: "monitoring lost" in alerts.output[log_offset:].lower())
    graph.wait_until(lambda: player.poll() is not None)
    graph.spin_for(extra_outage_s)
    assert "detected" not in alerts.output
    set_link("up")
    graph.wait_until(lambda: "confirmed" in alerts.output)
    assert alerts.output.count("detected") == 1
