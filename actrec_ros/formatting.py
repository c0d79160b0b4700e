"""Formatting of durations, counts and track names for display."""

from actrec_ros.data import FULL_FRAME_TRACK_ID, NO_TRACK_ID


def format_duration(seconds: float) -> str:
    """Such as 1:07.5."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


def format_count(number: int, noun: str) -> str:
    """Such as "no frames", "1 frame" or "2 frames"."""
    return f"{number or 'no'} {noun}{'' if number == 1 else 's'}"


def format_track_name(track_id: int) -> str:
    names = {NO_TRACK_ID: "camera", FULL_FRAME_TRACK_ID: "picture"}
    return names.get(track_id, f"person {track_id}")
