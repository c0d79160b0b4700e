"""Sends periodic requests to an external service that raises an alarm when they stop."""

from __future__ import annotations

import http.client
import logging
import math
import threading
import urllib.request

REQUEST_TIMEOUT_S = 20.0
logger = logging.getLogger(__name__)


class HeartbeatClient:
    """Driven by the node's own timer, so that the heartbeat stops if the node hangs."""

    def __init__(self, url: str) -> None:
        self.problem = ""
        self._url = url
        self._last_sent_at = -math.inf
        self._thread: threading.Thread | None = None

    def tick(self, now: float, interval_s: float) -> None:
        is_busy = self._thread and self._thread.is_alive()
        if now - self._last_sent_at >= interval_s and not is_busy:
            self._last_sent_at = now
            self._thread = threading.Thread(target=self._send_request, daemon=True)
            self._thread.start()

    def _send_request(self) -> None:
        problem = ""
        try:
            if not self._url.lower().startswith(("http://", "https://")):
                problem = "ACTREC_PING_URL must begin with http:// or https://"
            else:
                urllib.request.urlopen(self._url, timeout=REQUEST_TIMEOUT_S).close()
        except (OSError, ValueError, http.client.HTTPException) as error:
            # The URL is a credential, and the error text may contain it.
            problem = f"the request to ACTREC_PING_URL failed ({type(error).__name__})"
        if problem and problem != self.problem:
            logger.error("Heartbeat: %s", problem)
        self.problem = problem
