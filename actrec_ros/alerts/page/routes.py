"""The page's URLs. All are one level deep and linked relatively, so a proxy may add a prefix."""

from __future__ import annotations

import base64
import threading
from http import HTTPStatus
from typing import Any
from urllib.parse import unquote, urlencode

from flask import Blueprint, abort, g, jsonify, render_template, request
from flask.typing import ResponseReturnValue

from actrec_ros.alerts.incidents.incident import Incident
from actrec_ros.alerts.page import status
from actrec_ros.alerts.page.dashboard import build_card, build_dashboard
from actrec_ros.alerts.page.plot import build_plot

HISTORY_PAGE_SIZE = 25
NAME_COOKIE = "actrec_name"  # Set by page.js.
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'"
_report_lock = threading.Lock()  # Reports take seconds, and must not occupy every worker thread.
blueprint = Blueprint("page", __name__)


def render_page(template_name: str, **context: Any) -> str:
    """Render a template with the dashboard, which fills the banner of every page."""
    if "overview" not in context:
        context["overview"] = g.manager.get_overview()
    context.setdefault("refresh_url", f".{request.full_path}".removesuffix("?"))
    dashboard = build_dashboard(context["overview"], g.now)
    return render_template(template_name, dashboard=dashboard, name=_get_responder(), **context)


@blueprint.get("/")
def show_dashboard() -> str:
    return render_page("dashboard.html", rest_zones=g.manager.archive.get_rest_zones())


@blueprint.get("/history")
def show_history() -> str:
    shows_all = request.args.get("all") == "1"
    incidents = g.manager.archive.list_incidents(
        before=request.args.get("before", ""),
        limit=HISTORY_PAGE_SIZE + 1,
        confirmed_only=not shows_all,
    )
    return render_page(
        "history.html",
        incidents=incidents[:HISTORY_PAGE_SIZE],
        has_older=len(incidents) > HISTORY_PAGE_SIZE,
        shows_all=shows_all,
    )


@blueprint.get("/incident")
def show_incident() -> str:
    archive, overview = g.manager.archive, g.manager.get_overview()
    incident: Incident = archive.get_incident(request.args.get("id", "")) or abort(404)
    evidence = archive.get_evidence(incident.id)
    return render_page(
        "incident.html",
        overview=overview,
        incident=incident,
        card=build_card(incident, overview, g.now),
        plot=build_plot(evidence) if evidence and evidence.samples else None,
        has_clip=archive.has_clip(incident.id),
    )


@blueprint.get("/rooms")
def show_rooms() -> str:
    return render_page("rooms.html", rest_zones=g.manager.archive.get_rest_zones())


@blueprint.get("/clip")
def send_clip() -> ResponseReturnValue:
    frames = g.manager.archive.get_clip(request.args.get("id", "")) or abort(404)
    return jsonify([{"time_s": time_s, "image": _build_data_url(data)} for time_s, data in frames])


@blueprint.get("/zone-image")
def send_zone_image() -> ResponseReturnValue:
    image = g.manager.archive.get_rest_zone_image(request.args.get("id", "")) or abort(404)
    return image, {"Content-Type": _get_image_type(image)}


@blueprint.get("/report")
def send_report() -> ResponseReturnValue:
    if not g.history_report:
        abort(404)
    if not _report_lock.acquire(blocking=False):
        abort(HTTPStatus.TOO_MANY_REQUESTS)
    try:
        report = g.history_report(request.args.get("room"), request.args.get("days", 28, type=int))
    finally:
        _report_lock.release()
    return report, {"Content-Security-Policy": _REPORT_POLICY}


@blueprint.post("/acknowledge")
def acknowledge_incident() -> ResponseReturnValue:
    incident = g.manager.acknowledge(request.form.get("incident", ""), _get_responder())
    return _redirect_after_action(incident)


@blueprint.post("/undo")
def undo_acknowledgement() -> ResponseReturnValue:
    incident = g.manager.undo_acknowledgement(request.form["incident"], _get_responder())
    return _redirect_after_action(incident)


@blueprint.post("/resolve")
def resolve_incident() -> ResponseReturnValue:
    form = request.form
    incident = g.manager.resolve(
        form["incident"], form["outcome"], form.get("note", ""), _get_responder()
    )
    return _redirect_after_action(incident)


@blueprint.post("/start-drill")
def start_drill() -> ResponseReturnValue:
    g.manager.start_drill(request.form["room"], _get_responder())
    return _redirect_to("rooms")


@blueprint.post("/end-drill")
def end_drill() -> ResponseReturnValue:
    g.manager.end_drill(request.form["room"])
    return _redirect_to("rooms")


@blueprint.post("/accept-zone")
def accept_rest_zone() -> ResponseReturnValue:
    g.manager.accept_rest_zone(request.form["zone"], _get_responder())
    return _redirect_to("rooms")


@blueprint.post("/dismiss-zone")
def dismiss_rest_zone() -> ResponseReturnValue:
    g.manager.dismiss_rest_zone(request.form["zone"], _get_responder())
    return _redirect_to("rooms")


@blueprint.get("/healthz")
def send_health() -> ResponseReturnValue:
    fault = status.get_health_fault(g.manager.get_overview())
    code = HTTPStatus.SERVICE_UNAVAILABLE if fault else HTTPStatus.OK
    return f"{fault or 'ok'}\n", code, {"Content-Type": "text/plain; charset=utf-8"}


@blueprint.get("/status.json")
def send_status() -> ResponseReturnValue:
    return jsonify(status.build_status(g.manager.get_overview(), g.now))


@blueprint.get("/metrics")
def send_metrics() -> ResponseReturnValue:
    from actrec_ros.alerts.page.metrics import CONTENT_TYPE, render_metrics

    document = status.build_status(g.manager.get_overview(), g.now)
    return render_metrics(document), {"Content-Type": CONTENT_TYPE}


def _get_responder() -> str:
    return request.form.get("by") or unquote(request.cookies.get(NAME_COOKIE, ""))


def _redirect_after_action(incident: Incident) -> ResponseReturnValue:
    is_detail_view = request.form.get("view") == "incident"
    return _redirect_to(f"incident?{urlencode({'id': incident.id})}" if is_detail_view else "./")


def _redirect_to(relative_url: str) -> ResponseReturnValue:
    return "", HTTPStatus.SEE_OTHER, {"Location": relative_url}


def _get_image_type(image: bytes) -> str:
    return "image/png" if image.startswith(b"\x89PNG") else "image/jpeg"


def _build_data_url(image: bytes) -> str:
    return f"data:{_get_image_type(image)};base64,{base64.b64encode(image).decode()}"
