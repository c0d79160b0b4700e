"""Memory over a long run: the demo recording, looped, live and through `actrec run`.

    python -m benchmarks.live.soak live       # 30 minutes
    python -m benchmarks.live.soak offline    # a recording of 300 minutes, at 5 Hz

Each pass of 18 s has a fall, so tracks and incidents accumulate far faster than in use.
"""

from __future__ import annotations

import argparse
import itertools
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import av
import cv2

from actrec_ros.data import Array
from actrec_ros.recordings import open_recording
from actrec_ros.recordings.video_writer import VideoWriter
from benchmarks.live.usage import read_memory_mb

DEMO = Path(__file__).parents[2] / "demo/fall.mp4"
FPS = 15
OFFLINE_FPS = 5
SIZE = 320, 240
REPORTED_FRACTIONS = (0.1, 0.25, 0.5, 0.75, 1.0)


def load_demo_images() -> list[Array]:
    return [
        cv2.resize(frame.image, SIZE, interpolation=cv2.INTER_AREA)
        for frame in open_recording(DEMO)
    ]


def measure_live(output_directory: Path, minutes: float) -> dict[str, list[float]]:
    from actrec_ros.msg import FallAlert

    from benchmarks.live.camera import CameraPublisher
    from benchmarks.live.graph import open_private_graph

    with open_private_graph(output_directory) as graph:
        nodes = graph.launch_nodes({"alerts.page": False})
        nodes |= graph.launch_nodes(chained=True, alerts=False, namespace="one", image="/image")
        camera, alerts = CameraPublisher(graph), graph.collect_messages(FallAlert, "fall_alert")
        graph.wait_until(lambda: camera.publisher.get_subscription_count() == 2)
        memory: dict[str, list[float]] = {name: [] for name in nodes}
        started_at, frame_count = time.monotonic(), round(minutes * 60 * FPS)
        for index, image in zip(range(frame_count), itertools.cycle(load_demo_images())):
            graph.spin_for(started_at + index / FPS - time.monotonic())
            camera.publish_image(image)
            if index % (5 * FPS) == 0:
                for name, process in nodes.items():
                    memory[name].append(read_memory_mb(process.pid))
    print(f"{frame_count} frames, {len({alert.incident_id for alert in alerts})} incidents")
    return memory


def measure_offline(output_directory: Path, minutes: float) -> dict[str, list[float]]:
    video, frame_count = _write_looped_video(output_directory, minutes)
    with (output_directory / "events.txt").open("w+") as events:
        process = subprocess.Popen(
            [sys.executable, "-m", "actrec_ros", "run", video], stdout=events
        )
        memory = []
        while process.poll() is None:
            memory.append((read_memory_mb(process.pid), read_memory_mb(process.pid, "RssAnon")))
            time.sleep(1)
        events.seek(0)
        fall_count = events.read().count("FALL DETECTED")
    print(f"{frame_count} frames, {fall_count} falls, exit status {process.returncode}")
    resident, anonymous = zip(*(sizes for sizes in memory[:-1] if all(sizes)), strict=True)
    return {"actrec run": list(resident), "without libraries": list(anonymous)}


def _write_looped_video(output_directory: Path, minutes: float) -> tuple[Path, int]:
    """Encode one pass and repeat its packets; return the path and the frame count."""
    single_pass_path, looped_path = output_directory / "once.mp4", output_directory / "looped.mkv"
    frames = load_demo_images()[:: FPS // OFFLINE_FPS]
    writer = VideoWriter(single_pass_path, OFFLINE_FPS)
    for index, image in enumerate(frames):
        writer.write(image, index / OFFLINE_FPS)
    writer.close()
    pass_count = round(minutes * 60 * OFFLINE_FPS / len(frames))
    with av.open(str(looped_path), "w") as output:
        for pass_index in range(pass_count):
            with av.open(str(single_pass_path)) as source:
                if pass_index == 0:
                    stream = output.add_stream_from_template(source.streams.video[0])
                for packet in source.demux():
                    if packet.dts is not None and packet.pts is not None and packet.time_base:
                        shift = round(pass_index * len(frames) / OFFLINE_FPS / packet.time_base)
                        packet.pts, packet.dts = packet.pts + shift, packet.dts + shift
                        packet.stream = stream
                        output.mux(packet)
    return looped_path, pass_count * len(frames)


def print_memory_table(memory: dict[str, list[float]]) -> None:
    print(
        f"{'Resident MB after':18}" + "".join(f"{fraction:8.0%}" for fraction in REPORTED_FRACTIONS)
    )
    for name, sizes in memory.items():
        samples = (sizes[round(fraction * (len(sizes) - 1))] for fraction in REPORTED_FRACTIONS)
        print(f"{name:18}" + "".join(f"{size:8.1f}" for size in samples))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=("live", "offline"))
    parser.add_argument("--minutes", type=float)
    args = parser.parse_args()
    measure, minutes = (measure_live, 30) if args.mode == "live" else (measure_offline, 300)
    with tempfile.TemporaryDirectory() as output_directory:
        memory = measure(Path(output_directory), args.minutes or minutes)
    print_memory_table(memory)


if __name__ == "__main__":
    main()
