"""A real mail server and a webhook on loopback, which can be down, slow or failing."""

from __future__ import annotations

import asyncio
import contextlib
import email
import email.policy
import json
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple
from urllib.parse import parse_qsl

from aiosmtpd.controller import Controller


class Received(NamedTuple):
    title: str
    body: str
    raw: Any
    """The parsed mail, or the webhook's JSON or form."""
    headers: Any = None


class Server:
    url: str
    """The server's Apprise URL."""

    def __init__(self) -> None:
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.received: list[Received] = []
        self.attempts = 0
        self.delay_s = 0.0
        self.failing = False
        self._server: Any = None
        self.start()

    @property
    def titles(self) -> list[str]:
        return [message.title for message in self.received]

    def start(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        raise NotImplementedError


class MailServer(Server):
    def start(self) -> None:
        self.url = f"mailto://127.0.0.1:{self.port}?from=home@example.org&to=carer@example.org"
        if self._server is None:
            self._server = Controller(
                self, "127.0.0.1", self.port, server_hostname="localhost", ready_timeout=60
            )
            self._server.start()

    def close(self) -> None:
        if self._server:
            self._server.stop()
        self._server = None

    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        self.attempts += 1
        await asyncio.sleep(self.delay_s)
        if self.failing:
            return "451 Try again later"
        mail: Any = email.message_from_bytes(envelope.content, policy=email.policy.default)
        body = mail.get_body(("plain", "html")).get_content()
        self.received.append(Received(str(mail["Subject"]), body, mail))
        return "250 OK"


class Webhook(Server):
    def start(self) -> None:
        self.url = f"json://127.0.0.1:{self.port}/secret-path"
        if self._server is None:
            self._server = ThreadingHTTPServer(("127.0.0.1", self.port), _WebhookHandler)
            self._server.owner = self
            threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def close(self) -> None:
        if self._server:
            self._server.shutdown()
            self._server.server_close()
        self._server = None


class _WebhookHandler(BaseHTTPRequestHandler):
    server: Any

    def do_POST(self) -> None:
        with contextlib.suppress(ValueError):  # The sender was killed during the request.
            body = self.rfile.read(int(self.headers["Content-Length"])).decode()
            is_json = "json" in self.headers.get("Content-Type", "")
            data = json.loads(body) if is_json else dict(parse_qsl(body, strict_parsing=True))
            self._send_response(Received(data["title"], data["message"], data, self.headers))

    def do_GET(self) -> None:
        self._send_response(Received(self.path, "", None))

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def _send_response(self, message: Received) -> None:
        owner = self.server.owner
        owner.attempts += 1
        time.sleep(owner.delay_s)
        failing = owner.failing
        if not failing:
            owner.received.append(message)
        with contextlib.suppress(OSError):
            self.send_response(500 if failing else 200)
            self.end_headers()
