"""Checks that falls are caught or the camera is reported, and that healthy cameras are not.

python -m benchmarks.camera_health [--parts light rate rooms h264] [--stride N]

The faults are simulated on real clips. The exit status is 1 if a step accounts for under 90% of
the falls, or if a healthy stream is reported as CANNOT_SEE or FROZEN.
"""

from __future__ import annotations

import argparse
import io
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from actrec_ros.data import Array, Frame, Monitoring
from actrec_ros.pipeline import Pipeline
from actrec_ros.recordings import open_recording
from actrec_ros.scoring.labels import read_labels
from actrec_ros.scoring.replay import repeat_frame
from actrec_ros.segmentation.camera_monitor import CameraMonitor
from actrec_ros.segmentation.image_ops import convert_to_gray, downscale_image
from actrec_ros.settings import Settings
from actrec_ros.settings.fields import apply_overrides
from benchmarks import camera_faults as faults
from benchmarks.data import get_data_directory
from benchmarks.fall_clips import limit_frame_rate

_FPS, _HOLD_S, _FALL_DURATION_S = 15, 3.0, 2.0
_MIN_ACCOUNTED_FRACTION = 0.9
_LIGHT_PERCENTS = (100, 50, 30, 25, 20, 15, 10, 6, 3, 1)
_FRAME_RATES_HZ = (15, 10, 5, 4, 3, 2.5, 2, 1.5, 1)
_ENCODER_OPTIONS = ({"crf": "35"}, {"b": "32k", "g": "60"})
_FALSE_STATUSES = {Monitoring.CANNOT_SEE, Monitoring.FROZEN}

Transform = Callable[[Iterable[Frame]], Iterable[Frame]]
Clip = tuple[list[Frame], float]
"""The frames, and the start of the fall in seconds."""


def read_fall_clips(stride: int) -> list[Clip]:
    """Every `stride`-th fall from a fixed camera in rooms/, from 4 s before it, at 320 pixels."""
    directory, clips = get_data_directory() / "rooms", []
    recordings = [r for r in read_labels(directory / "labels.csv") if r.camera == "fixed"]
    for recording in [r for r in recordings if r.labels][::stride]:
        start_s = recording.labels[0].start_s
        frames = [
            Frame(downscale_image(frame.image, 320), frame.stamp_ns)
            for frame in open_recording(directory / recording.name)
            if -4 <= frame.stamp_ns / 1e9 - start_s <= 4
        ]
        clips.append(([*frames, *repeat_frame(frames[-1], _HOLD_S, _FPS)], start_s))
    return clips


def classify_fall(frames: Iterable[Frame], start_s: float, settings: Settings) -> str:
    """Return "caught", "reported" if not monitoring during most of the fall, or "missed"."""
    pipeline, is_unmonitored = Pipeline(settings), []
    for frame in frames:
        states, offset_s = pipeline.process(frame).states, frame.stamp_ns / 1e9 - start_s
        if offset_s >= -1 and any(state.fall for state in states):
            return "caught"
        if 0 <= offset_s <= _FALL_DURATION_S:
            is_unmonitored.append(states[0].moment.monitoring != Monitoring.OK)
    return "reported" if 2 * sum(is_unmonitored) >= max(len(is_unmonitored), 1) else "missed"


def run_sweep(clips: list[Clip], steps: dict[str, Transform], settings: Settings) -> bool:
    is_passed = True
    for name, transform in steps.items():
        outcomes = [
            classify_fall(transform(frames), start_s, settings) for frames, start_s in clips
        ]
        counts = (f"{outcomes.count(key)} {key}" for key in ("caught", "reported", "missed"))
        print(f"{name}: {', '.join(counts)}", flush=True)
        is_passed &= 1 - outcomes.count("missed") / len(clips) >= _MIN_ACCOUNTED_FRACTION
    return is_passed


def list_light_steps() -> dict[str, Transform]:
    overlays = {"": (), ", lamp and clock": (faults.draw_lamp, faults.draw_clock)}
    return {
        f"{percent}% light{name}": _create_transform(faults.create_dimmer(percent / 100), *overlay)
        for percent in _LIGHT_PERCENTS
        for name, overlay in overlays.items()
    }


def _create_transform(*image_faults: faults.Fault) -> Transform:
    return lambda frames: faults.apply_faults(frames, *image_faults)


def check_healthy_streams(streams: Iterable[tuple[str, Iterable[Frame]]]) -> bool:
    """Run `CameraMonitor` alone, and print the streams that it wrongly reports."""
    stream_count = false_count = frame_count = 0
    cpu_s, frozen_after_s = 0.0, Settings().segmentation.frozen_after_s
    for name, frames in streams:
        monitor, statuses = CameraMonitor(), set()
        for frame in frames:
            gray, start = convert_to_gray(downscale_image(frame.image, 160)), time.thread_time()
            monitor.start_frame(frame)
            monitor.check_color_visibility(gray)
            statuses.add(monitor.get_frame_info(frame, frozen_after_s).monitoring)
            cpu_s, frame_count = cpu_s + time.thread_time() - start, frame_count + 1
        stream_count += 1
        if statuses & _FALSE_STATUSES:
            false_count += 1
            print(f"{name}: {', '.join(status.name for status in statuses & _FALSE_STATUSES)}")
    print(f"{false_count} of {stream_count} reported; {cpu_s / frame_count * 1e3:.2f} ms per frame")
    return not false_count


def encode_empty_room(image: Array, duration_s: float, options: dict[str, str]) -> Iterator[Frame]:
    """Add sensor noise and a clock to a still `image`, and pass it through libx264."""
    import av

    buffer, add_noise = io.BytesIO(), faults.create_dimmer(1, noise_std=2)
    options = {"preset": "veryfast", "threads": "1", **options}
    with av.open(buffer, "w", format="h264") as container:
        height, width = image.shape[:2]
        stream: Any = container.add_stream("libx264", _FPS, options, width=width, height=height)
        for index in range(round(duration_s * _FPS)):
            noisy = faults.draw_clock(add_noise(image, 0), index / _FPS)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "bgr24")))
        container.mux(stream.encode())
    print(f"{options}: {buffer.tell() * 8 / duration_s / 1e3:.0f} kbit/s")
    buffer.seek(0)
    with av.open(buffer, "r", format="h264") as source:
        for index, frame in enumerate(source.decode(video=0)):
            yield Frame(frame.to_ndarray(format="bgr24"), round(index * 1e9 / _FPS))


def main() -> int:
    parts = ["light", "rate", "rooms", "h264"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    parser.add_argument("--stride", type=int, default=1, help="sweep every Nth fall clip")
    parser.add_argument("--detector", choices=["builtin", "none"], default="builtin")
    args, directory = parser.parse_args(), get_data_directory()
    settings = apply_overrides(Settings(), {"detector.source": args.detector})
    logging.disable(logging.WARNING)
    clips = read_fall_clips(args.stride) if {"light", "rate"} & set(args.parts) else []
    results = []
    if "light" in args.parts:
        results.append(run_sweep(clips, list_light_steps(), settings))
    if "rate" in args.parts:
        steps: dict[str, Transform] = {
            f"{fps} fps": partial(limit_frame_rate, fps=fps) for fps in _FRAME_RATES_HZ
        }
        results.append(run_sweep(clips, steps, settings))
    if "rooms" in args.parts:
        paths = sorted(directory.glob("rooms/*/*.mp4"))
        results.append(check_healthy_streams((str(p), open_recording(p)) for p in paths))
    if "h264" in args.parts:
        image = next(iter(open_recording(directory / "urfall/colour/adl-01-cam0.mp4"))).image
        streams = ((str(o), encode_empty_room(image, 600, o)) for o in _ENCODER_OPTIONS)
        results.append(check_healthy_streams(streams))
    return int(not all(results))


if __name__ == "__main__":
    raise SystemExit(main())
