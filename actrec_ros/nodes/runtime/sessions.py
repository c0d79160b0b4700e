"""Keeps apart the chains that share a namespace, and therefore `scene` and `features`.

A session is one run of a segmentation node. Its upper 32 bits are that node's `camera.chain_id`.
"""

from __future__ import annotations

import secrets
import time
from collections import deque
from typing import Any

_CHAIN_ID_SHIFT = 32
_SESSION_TIMEOUT_S = 1.2  # A running segmentation node publishes at 2 Hz or more.
_MAX_KNOWN_SESSIONS = 64


def create_session(chain_id: int) -> int:
    return chain_id << _CHAIN_ID_SHIFT | secrets.randbits(_CHAIN_ID_SHIFT)


class SessionFilter:
    """Selects one session: by chain id, then by room, then the newest.

    Id 0, that of a node started by hand, also matches any id in the same room, so that such a
    node can replace one of a launched chain.
    """

    def __init__(self, chain_id: int, room: str) -> None:
        self._chain_id, self._room = chain_id, room
        self._known_sessions: deque[int] = deque(maxlen=_MAX_KNOWN_SESSIONS)
        self._accepted: Any = None
        self._accepted_at = self._started_at = self._conflict_at = float("-inf")
        self._conflict = ""

    def accept(self, moment: Any) -> bool:
        """Return whether to process the message with this msg.Moment."""
        chain_id = moment.session >> _CHAIN_ID_SHIFT
        is_wildcard = 0 in (chain_id, self._chain_id) and self._room in ("", moment.room)
        if chain_id != self._chain_id and not is_wildcard:
            return False
        current, now = self._accepted, time.monotonic()
        if current is None or moment.session != current.session:
            is_new = moment.session not in self._known_sessions
            if is_new:
                self._known_sessions.append(moment.session)
            is_current_alive = now - self._accepted_at < _SESSION_TIMEOUT_S
            priority = self._get_priority(moment), is_new
            if is_current_alive and priority <= (self._get_priority(current), False):
                self._record_conflict(moment, now)
                return False
            self._started_at = now
        elif (moment.time, moment.stamp_ns) == (current.time, current.stamp_ns) and moment.width:
            return False  # Two features nodes have processed the same frame.
        self._accepted, self._accepted_at = moment, now
        return True

    def get_conflict(self) -> str:
        """Return an error message while another session is being ignored, else an empty one."""
        return self._conflict if time.monotonic() - self._conflict_at < _SESSION_TIMEOUT_S else ""

    def _get_priority(self, moment: Any) -> tuple[bool, bool]:
        return moment.session >> _CHAIN_ID_SHIFT == self._chain_id, moment.room == self._room

    def _record_conflict(self, moment: Any, now: float) -> None:
        # After a restart, the previous session's last messages may still be queued.
        is_tie = self._get_priority(moment) == self._get_priority(self._accepted)
        if is_tie and now - self._started_at > _SESSION_TIMEOUT_S:
            self._conflict_at = now
            self._conflict = (
                f"two chains share this node's input, and {moment.source} is ignored: use the "
                "launch file, or give the nodes of each chain their own camera.chain_id"
            )
