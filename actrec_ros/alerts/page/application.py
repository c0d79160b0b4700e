"""The Flask application: access checks, response headers and error pages around the routes."""

from __future__ import annotations

import time
from collections.abc import Callable
from datetime import datetime, timezone
from http import HTTPStatus

from flask import Flask, Response, g, render_template, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException

from actrec_ros.alerts.delivery.notifications import format_headline, format_room_name
from actrec_ros.alerts.manager import AlertManager
from actrec_ros.alerts.page import routes, texts
from actrec_ros.alerts.page.access import SESSION_COOKIE, AccessPolicy
from actrec_ros.errors import ActrecError

_SESSION_LIFETIME_S = 400 * 86400  # The maximum that browsers accept.
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:; form-action 'self'; "
    "frame-ancestors 'none'; base-uri 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


class _Response(Response):
    autocorrect_location_header = False  # Relative redirects work under a proxy's path prefix.


def create_application(
    manager: AlertManager,
    token: str,
    history_report: Callable[[str, int], str] | None = None,
) -> Flask:
    application = Flask(__name__, static_url_path="")
    application.response_class = _Response
    application.jinja_options = {"trim_blocks": True, "lstrip_blocks": True}
    application.jinja_env.filters.update(
        headline=format_headline,
        room_name=format_room_name,
        sentence=texts.format_sentence,
        utc_datetime=lambda unix_time: datetime.fromtimestamp(unix_time, timezone.utc),
    )
    application.jinja_env.globals.update(texts=texts)
    application.register_blueprint(routes.blueprint)
    policy = AccessPolicy(token)

    @application.before_request
    def check_access() -> ResponseReturnValue | None:
        g.manager, g.history_report, g.now = manager, history_report, time.time()
        g.is_authorized = policy.is_authorized(request)
        if request.endpoint == "static":
            return None
        if request.method == "POST" and request.path == "/login":
            return _handle_login(policy, request.form.get("token", ""))
        if request.path == "/" and "token" in request.args:
            return _handle_login(policy, request.args["token"])
        if not g.is_authorized:
            if policy.requires_token:
                return render_template("login.html"), HTTPStatus.FORBIDDEN
            reason = "from another address this page needs ACTREC_PAGE_TOKEN"
            return _render_refusal(reason, HTTPStatus.FORBIDDEN)
        g.form_key = policy.form_key
        if request.method == "POST" and not policy.is_valid_form_key(request.form.get("key", "")):
            reason = "nothing was saved: the page was out of date. Try again"
            return _render_refusal(reason, HTTPStatus.FORBIDDEN)
        return None

    @application.after_request
    def add_headers(response: Response) -> Response:
        for name, value in _HEADERS.items():
            response.headers.setdefault(name, value)
        return response

    @application.errorhandler(ActrecError)
    def handle_product_error(error: ActrecError) -> ResponseReturnValue:
        prefix = "nothing was saved: " if request.method == "POST" else ""
        return _render_refusal(f"{prefix}{error}", HTTPStatus.CONFLICT)

    @application.errorhandler(HTTPException)
    def handle_http_error(error: HTTPException) -> ResponseReturnValue:
        status = error.code or HTTPStatus.INTERNAL_SERVER_ERROR
        reason = "there is no such page" if status == HTTPStatus.NOT_FOUND else error.name
        return _render_refusal(reason, status)

    return application


def _handle_login(policy: AccessPolicy, token: str) -> ResponseReturnValue:
    if not policy.is_valid_token(token):
        return render_template("login.html", is_rejected=True), HTTPStatus.FORBIDDEN
    attributes = f"Max-Age={_SESSION_LIFETIME_S}; HttpOnly; SameSite=Lax"
    cookie = f"{SESSION_COOKIE}={policy.session_value}; {attributes}"
    return "", HTTPStatus.SEE_OTHER, {"Location": "./", "Set-Cookie": cookie}


def _render_refusal(reason: str, status: int) -> ResponseReturnValue:
    render = routes.render_page if g.is_authorized else render_template
    return render("refusal.html", reason=reason, refresh_url="./"), status
