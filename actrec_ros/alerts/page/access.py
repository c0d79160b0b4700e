"""Who may read the page, and which requests may change anything.

Only a POST changes state, so a link preview cannot. It must carry the CSRF key from the page,
which another site cannot read: not directly, not in a frame, and not by DNS rebinding, since
without a token only loopback names are served.
"""

from __future__ import annotations

import hashlib
import hmac
import ipaddress
import re
import secrets
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from flask import Request

MIN_TOKEN_LENGTH = 12
SESSION_COOKIE = "actrec"


class AccessPolicy:
    """With an empty `token`, only direct requests to a loopback name are authorized."""

    def __init__(self, token: str) -> None:
        self._token = token
        self.requires_token = bool(token)
        self.session_value = hashlib.sha256(token.encode()).hexdigest()
        self.form_key = secrets.token_urlsafe()

    def is_authorized(self, request: Request) -> bool:
        if self.requires_token:
            scheme, _, bearer_token = request.headers.get("Authorization", "").partition(" ")
            return (scheme.lower() == "bearer" and self.is_valid_token(bearer_token)) or any(
                _matches_secret(value, self.session_value)
                for value in request.cookies.getlist(SESSION_COOKIE)
            )
        host = re.sub(r":\d+$", "", request.headers.get("Host", "")).strip("[]")
        is_proxied = "X-Forwarded-For" in request.headers or "Forwarded" in request.headers
        return is_loopback(host) and not is_proxied

    def is_valid_token(self, token: str) -> bool:
        return _matches_secret(token.strip(), self._token)

    def is_valid_form_key(self, form_key: str) -> bool:
        return _matches_secret(form_key, self.form_key)


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def _matches_secret(value: str, secret: str) -> bool:
    return hmac.compare_digest(value.encode(), secret.encode())
