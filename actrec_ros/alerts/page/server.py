"""Serves the page with Waitress, within fixed limits on threads and file descriptors."""

from __future__ import annotations

import logging
import socket
import threading
from collections.abc import Callable
from typing import Any

from actrec_ros.alerts.manager import AlertManager
from actrec_ros.alerts.page.access import MIN_TOKEN_LENGTH, is_loopback
from actrec_ros.errors import explain_missing_module

MAX_CONNECTION_COUNT = 64
_WAITRESS_OPTIONS = {
    "threads": 4,
    # Headroom for Waitress's own sockets, and for evicted connections that are not yet closed.
    "connection_limit": MAX_CONNECTION_COUNT + 8,
    "channel_timeout": 30,
    "max_request_body_size": 32_768,  # Fits the longest note, percent-encoded.
    "max_request_header_size": 16_384,
    "clear_untrusted_proxy_headers": False,  # `AccessPolicy` must see them, to refuse the request.
    "log_socket_errors": False,  # Phones drop connections all the time.
    "ident": "actrec",
}
_POLL_TIMEOUT_S = 0.2
logger = logging.getLogger(__name__)


class PageServer:
    """Runs a WSGI `application` on a listening socket, in background threads."""

    def __init__(self, application: Callable[..., Any], listener: socket.socket) -> None:
        self.host, self.port = listener.getsockname()[:2]
        self.url = f"http://{f'[{self.host}]' if ':' in self.host else self.host}:{self.port}/"
        self._stop_event = threading.Event()
        self._thread = threading.Thread(
            target=self._serve_requests, args=(application, listener), name="page", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._stop_event.set()
        self._thread.join(timeout=2.0)

    def _serve_requests(self, application: Callable[..., Any], listener: socket.socket) -> None:
        from waitress import create_server, wasyncore

        logging.getLogger("waitress.queue").setLevel(logging.ERROR)  # Warns at each queued request.
        dispatchers: dict[int, Any] = {}
        # Not in the caller's thread: Waitress 1.4 blocks here on a reverse DNS lookup.
        server = create_server(application, dispatchers, sockets=[listener], **_WAITRESS_OPTIONS)
        while not self._stop_event.is_set():
            wasyncore.loop(_POLL_TIMEOUT_S, use_poll=True, map=dispatchers, count=1)
            _evict_connections(list(server.active_channels.values()))
        server.task_dispatcher.shutdown(timeout=1.0)
        wasyncore.close_all(dispatchers)


def _evict_connections(channels: list[Any]) -> None:
    """Close the oldest connections over the limit, so that slow clients cannot lock phones out."""
    excess_count = len(channels) - MAX_CONNECTION_COUNT
    if excess_count > 0:
        idle_channels = [channel for channel in channels if not channel.requests]
        for channel in sorted(idle_channels, key=lambda c: c.creation_time)[:excess_count]:
            channel.handle_close()


def start_page_server(
    manager: AlertManager, token: str, history_report: Callable[[str, int], str] | None = None
) -> PageServer | None:
    """Bind the configured address, or a safe fallback. Alerts do not depend on the page.

    `history_report` returns the HTML of the activity report for a room and a number of days.
    """
    try:
        import waitress  # noqa: F401

        from actrec_ros.alerts.page.application import create_application
    except ModuleNotFoundError as error:
        logger.error("The page is off: %s", explain_missing_module(error))
        return None
    host, port = manager.settings.page_host, manager.settings.page_port
    if not is_loopback(host) and len(token) < MIN_TOKEN_LENGTH:
        logger.error(
            "The page stays on this machine: alerts.page_host %r needs ACTREC_PAGE_TOKEN, "
            "of at least %d characters.",
            host,
            MIN_TOKEN_LENGTH,
        )
        host = "127.0.0.1"
    for address in dict.fromkeys([(host, port), (host, 0), ("127.0.0.1", port)]):
        is_ipv6 = ":" in address[0]
        try:
            listener = socket.create_server(
                address,
                family=socket.AF_INET6 if is_ipv6 else socket.AF_INET,
                dualstack_ipv6=is_ipv6 and socket.has_dualstack_ipv6(),
            )
        except OSError as error:
            logger.error("The page cannot use %s port %d: %s", *address, error.strerror)
        else:
            server = PageServer(create_application(manager, token, history_report), listener)
            logger.info("The caregivers' page is at %s", server.url)
            return server
    return None
