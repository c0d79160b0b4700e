"""CPU, memory, delay and capacity of the live graph, beside a MediaPipe node on the same topic."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from pathlib import Path
from statistics import median

import numpy as np
from actrec_ros.msg import ActivityState

from benchmarks.live.usage import read_cpu_time_s
from benchmarks.speed import growth
from benchmarks.speed.footage import FPS, HD, VGA, crop_and_resize, load_images
from benchmarks.speed.live_run import (
    REPLAY_PARAMETERS,
    SETUPS,
    RunResult,
    build_message_loop,
    measure_graph,
    open_temporary_graph,
)

CLIP = "urfall/colour/adl-01-cam0.mp4"
MAX_PROCESSES = 32
"""With localhost discovery, processes beyond this count do not discover each other."""


def compare_with_peer(
    data_directory: Path, peer: str, duration_s: float, round_count: int
) -> dict[str, tuple[float, float]]:
    """Return (ours, peer) per table row, and print the cost of each process."""
    messages = build_message_loop(load_images(data_directory / CLIP))
    runs: dict[str, list[RunResult]] = {setup: [] for setup in ("peer", *SETUPS)}
    for _, setup in itertools.product(range(round_count), runs):
        runs[setup].append(measure_graph(setup, messages, FPS, duration_s, peer=peer))
    print("Each process at 640×480 and 15 Hz: CPU a frame, and resident memory")
    cpu, memory = {}, {}
    for setup, results in runs.items():
        lost_count, person_fraction = (
            sum(run.lost_count for run in results),
            results[0].person_fraction,
        )
        print(f"  {setup}: {lost_count} frames lost, a person in {person_fraction:.0%}")
        cpu[setup] = {n: median(run.cpu_ms[n] for run in results) for n in results[0].cpu_ms}
        memory[setup] = results[-1].memory_mb
        for name, cost in cpu[setup].items():
            print(f"    {name:14}{cost:6.2f} ms{memory[setup][name]:6.0f} MB")
    return {
        "separate": (sum(cpu["separate"].values()), cpu["peer"]["peer"]),
        "chained": (cpu["chained"]["pipeline"], cpu["peer"]["peer"]),
        "memory": (memory["chained"]["pipeline"], memory["peer"]["peer"]),
    }


def report_delay(data_directory: Path, duration_s: float) -> None:
    print("Delay from publication to ActivityState at 30 Hz: median and 95th percentile")
    for size in (VGA, HD):
        messages = build_message_loop(load_images(data_directory / CLIP, size, 30))
        for setup in SETUPS:
            run = measure_graph(setup, messages, 30, duration_s)
            median_ms, p95_ms = np.percentile(run.delays_ms, [50, 95])
            print(
                f"  {size[0]}×{size[1]} {setup}: "
                f"{median_ms:.1f}, {p95_ms:.1f} ms; {run.lost_count} lost"
            )


def report_cameras(data_directory: Path, duration_s: float, counts: Sequence[int]) -> None:
    print("Cameras at 640×480 and 15 Hz, with their driver on the same cores")
    messages = build_message_loop(load_images(data_directory / CLIP))
    for setup in SETUPS:
        for count in counts:
            if count * (3 if setup == "separate" else 1) + 2 > MAX_PROCESSES:
                print(f"  {count} {setup}: not run, as it needs over {MAX_PROCESSES} processes")
                break
            run = measure_graph(setup, messages, FPS, duration_s, count)
            p95_ms, cores = np.percentile(run.delays_ms, 95), sum(run.cpu_ms.values()) * FPS / 1000
            print(
                f"  {count} {setup}: {run.lost_count} lost, "
                f"95% within {p95_ms:.0f} ms, {cores:.2f} cores"
            )
            if run.lost_count:
                break


def report_idle(data_directory: Path, duration_s: float) -> None:
    print("CPU seconds to start, and fraction of a core with no frames")
    with open_temporary_graph() as graph:
        processes = graph.launch_nodes(REPLAY_PARAMETERS) | graph.launch_nodes(
            chained=True, alerts=False, namespace="one"
        )
        states = [
            graph.collect_messages(ActivityState, topic) for topic in ("activity", "one/activity")
        ]
        graph.wait_until(lambda: all(states) and graph.node.count_publishers("fall_alert"))
        started = {name: read_cpu_time_s(process.pid) for name, process in processes.items()}
        graph.spin_for(duration_s)
        for name, process in processes.items():
            core_fraction = (read_cpu_time_s(process.pid) - started[name]) / duration_s
            print(f"  {name:14}{started[name]:5.2f} s{core_fraction:7.2%}")


def report_empty_room(data_directory: Path, duration_s: float, round_count: int) -> None:
    """Compare with the baseline of ROS itself: as many nodes, which only forward stamps."""
    empty = build_message_loop(
        [
            crop_and_resize(image, VGA)
            for image in growth.load_room(data_directory, "colour")[growth.EMPTY]
        ]
    )
    occupied = build_message_loop(load_images(data_directory / CLIP))
    print("At 640×480 and 15 Hz: CPU ms a frame, all nodes")
    for setup in SETUPS:
        cases = (setup, empty), (setup, occupied), (f"bare {setup}", empty)
        costs = [
            [sum(measure_graph(*case, FPS, duration_s).cpu_ms.values()) for case in cases]
            for _ in range(round_count)
        ]
        empty_ms, occupied_ms, baseline_ms = np.median(costs, axis=0)
        print(
            f"  {setup}: {empty_ms:.2f} empty, "
            f"{occupied_ms:.2f} occupied ({empty_ms / occupied_ms:.0%}), "
            f"{baseline_ms:.2f} with no work"
        )
