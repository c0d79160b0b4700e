"""Publishes states on `activity`, and as RViz markers."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from actrec_ros.data import NO_TRACK_ID, FrameInfo, Sensor, State
from actrec_ros.messages import Origin, set_fields, to_state_fields
from actrec_ros.msg import ActivityState
from actrec_ros.nodes import qos
from actrec_ros.nodes.robot.standard_topics import create_standard_publishers
from actrec_ros.nodes.runtime.base import ActrecNode


class ActivityPublisher:
    def __init__(self, node: ActrecNode, sensor: Sensor) -> None:
        self._publisher = node.create_publisher(ActivityState, "activity", qos.ACTIVITY)
        self._message = ActivityState()
        self._fields: dict[str, Any] = {}
        self._last_states: dict[int, State] = {}
        falls_topic = f"{node.resolve_topic_name('activity')}/falls"
        self._falls = node.create_publisher(ActivityState, falls_topic, qos.RETAINED_FALLS)
        self._has_frames = False
        self._standard_publishers = create_standard_publishers(node, sensor)
        self._markers = None
        if sensor is Sensor.DEPTH:
            from actrec_ros.nodes.outputs.markers import MarkerPublisher

            self._markers = MarkerPublisher(node)

    def publish(self, states: Sequence[State], origin: Origin) -> None:
        """Publish one frame's states, and end tracks whose final state was in a dropped frame."""
        self._has_frames = True
        for state in states:
            self._last_states.pop(state.track.id, None)
        self.end_tracks(states[0].moment, origin)
        for state in states:
            if state.track.ended:
                self._end_track(state, origin)
                continue
            self._publish_state(state, origin)
            if state.track.id != NO_TRACK_ID:
                self._last_states[state.track.id] = state
        for publisher in self._standard_publishers:
            publisher.publish(states, origin)
        if self._markers:
            self._markers.publish(states, origin)

    def publish_no_frames(self, frame_info: FrameInfo, origin: Origin) -> None:
        """Tracks remain active, since no exit was observed."""
        if self._has_frames:
            for state in self._last_states.values():
                self._retain_fall(state, origin)
        self._has_frames = False
        self._publish_state(State(frame_info), origin)

    def end_tracks(self, frame_info: FrameInfo, origin: Origin) -> None:
        """End all active tracks. Each keeps its fall, since no recovery was observed."""
        for state in self._last_states.values():
            track = replace(state.track, seen=False, ended=True)
            self._end_track(replace(state, moment=frame_info, track=track), origin)
        self._last_states.clear()

    def _end_track(self, state: State, origin: Origin) -> None:
        self._publish_state(state, origin)
        self._retain_fall(state, origin)

    def _retain_fall(self, state: State, origin: Origin) -> None:
        """Keep a fall that no later state repeats for an alert node that is not running now."""
        if state.fall:
            self._falls.publish(set_fields(ActivityState(), to_state_fields(state, origin)))

    def _publish_state(self, state: State, origin: Origin) -> None:
        previous, self._fields = self._fields, to_state_fields(state, origin)
        # Message setters are slow, and in an empty room only the header changes.
        changed = {k: v for k, v in self._fields.items() if v != previous.get(k)}
        self._publisher.publish(set_fields(self._message, changed))
