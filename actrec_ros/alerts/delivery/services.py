"""Builds and validates Apprise services. Apprise accepts many URLs that can reach nobody."""

from __future__ import annotations

import contextlib
import inspect
import logging
import re
import threading
from collections.abc import Iterator, Mapping
from typing import Any

TIMEOUT_S = 30.0  # With Apprise's default of 4 s, a slow server would receive duplicates.
URGENT_OPTIONS = {
    "ntfy": {"priority": "max"},
    "Gotify": {"priority": "emergency"},
    # Pushover repeats an emergency whoever answers, so it expires at the default first reminder.
    "Pushover": {"priority": "emergency", "interval": "30", "expire": "120"},
}
"""By service name: the options of the highest priority."""

ESCAPE_REMEDY = "in a user name or password, write @ as %40, # as %23, : as %3A, / as %2F, ? as %3F"
_ADDRESS_REMEDY = "write an e-mail address in full, and a phone number as +COUNTRY and digits"
_NTFY_REMEDY = (
    "write ntfy://TOPIC for the public server or ntfys://HOST/TOPIC for your own; "
    "a topic has only letters, digits, - and _"
)
# Apprise cuts the credentials at a second @ or :, and the authority at #, / or ?.
_UNESCAPED_CREDENTIALS = re.compile(
    r"\w+://(?:[^/?]*(?:@[^/?]*@|#|:[^/?]*:[^/?]*@)|[^/?@:\[]*:(?!\d+[/?])[^/?@]*[/?].*@)"
)
# Apprise 2 reads the host of ntfy://HOST?to=TOPIC as one more topic on the public server.
_NTFY_SERVER_WITHOUT_PATH = re.compile(r"(?i)ntfys?://(?!ntfy\.sh\b)[^/?]*[.:][^/?]*/?\?(.*&)?to=")


class InvalidUrlError(ValueError):
    """The message gives the cause and the remedy, and no part of the URL."""


def has_option(url: str, name: str) -> bool:
    return bool(re.search(rf"[?&;]{name}=[^&;]", url, re.IGNORECASE))


def add_default_options(url: str, options: Mapping[str, str]) -> str:
    for name, value in options.items():
        if not has_option(url, name):
            url += f"{'&' if '?' in url else '?'}{name}={value}"
    return url


def create_service(url: str) -> tuple[Any, list[str]]:
    """Return the service and the defects that leave it usable, or raise InvalidUrlError."""
    if _NTFY_SERVER_WITHOUT_PATH.match(url):
        url = add_default_options(url, {"mode": "private"})
    with _record_warnings() as warnings:
        service = _instantiate_service(url)
    if _UNESCAPED_CREDENTIALS.match(url) and (not service or _takes_password_and_host(service)):
        raise InvalidUrlError(f"has ambiguous credentials: {ESCAPE_REMEDY}")
    if service is None or not service.enabled:
        raise InvalidUrlError(
            "is not a URL that Apprise can use, such as ntfy://my-topic, or its "
            "service needs another library; `actrec alerts test --verbose` shows which"
        )
    remedy = _NTFY_REMEDY if service.service_name == "ntfy" else _ADDRESS_REMEDY
    if getattr(service, "topics", None) == []:
        remedy = remedy if service.service_name == "ntfy" else "append /TOPIC"
        raise InvalidUrlError(f"has no valid topic: {remedy}")
    if warnings and getattr(service, "targets", None) == []:
        raise InvalidUrlError(f"has no valid address: {remedy}")

    defects = []
    if warnings:
        defects.append(
            f"has an invalid address or option, which is skipped: {remedy}; "
            "`actrec alerts test --verbose` shows which"
        )
        if _list_targets(service):
            # Otherwise every attempt fails, and each retry reaches the valid addresses again.
            service.invalid_targets = []
    if getattr(service, "optional", False):
        service.optional = False
        defects.append("has optional=yes, which is ignored because it hides failures: remove it")
    if not has_option(url, "rto"):
        service.socket_read_timeout = TIMEOUT_S
    if not has_option(url, "cto"):
        service.socket_connect_timeout = TIMEOUT_S
    return service, defects


def describe_destination(service: Any) -> str:
    """Return the server and masked addresses, as Apprise parsed them. Contains no credential."""
    host = getattr(service, "smtp_host", "")
    # Where a service has no host of its own, `service.host` holds a token.
    if "host" in service.template_tokens and str(service.host) in service.url(privacy=True):
        host = host or service.host
    if service.service_name == "ntfy" and service.mode == "cloud":
        server = "the public server ntfy.sh"
    elif host:
        server = f"{host}:{service.port}" if service.port else host
    else:
        server = f"the {service.service_name} service"
    addresses = ", ".join(map(_mask_address, _list_targets(service)))
    return f"{server}, to {addresses}" if addresses else server


def _instantiate_service(url: str) -> Any:
    import apprise

    options: dict[str, Any] = {"app_id": "actrec", "app_desc": "Fall alerts"}
    if "service_timeout" in inspect.signature(apprise.AppriseAsset).parameters:
        # With a deadline, Apprise 2 sends from a thread that would block the node's exit.
        options["service_timeout"] = 0
    try:
        return apprise.Apprise.instantiate(
            url, asset=apprise.AppriseAsset(async_mode=False, **options)
        )
    except Exception:  # Apprise 1 lets its parsers' errors through, and they may quote the URL.
        return None


@contextlib.contextmanager
def _record_warnings() -> Iterator[list[logging.LogRecord]]:
    """Apprise reports an address that it drops only in its log."""
    records: list[logging.LogRecord] = []
    thread_id = threading.get_ident()

    def record_warning(record: logging.LogRecord) -> bool:
        if record.levelno == logging.WARNING and record.thread == thread_id:
            records.append(record)
        return True

    # These libraries log hosts, addresses and tokens.
    for library in map(logging.getLogger, ("urllib3", "apprise")):
        library.propagate = False
        library.handlers = library.handlers or [logging.NullHandler()]
    library.setLevel(logging.WARNING)
    library.addFilter(record_warning)
    try:
        yield records
    finally:
        library.removeFilter(record_warning)


def _takes_password_and_host(service: Any) -> bool:
    return "host" in service.template_tokens and bool(
        {"password", "user"} & set(service.template_tokens)
    )


def _list_targets(service: Any) -> list[str]:
    targets = getattr(service, "topics", None) or getattr(service, "targets", None) or ()
    parts = (target if isinstance(target, tuple) else (target,) for target in targets)
    # A tuple holds the address with a display name or a mode.
    addresses = (max(part, key=_rank_address_part) for part in parts)
    return [str(address) for address in addresses if address]


def _rank_address_part(part: object) -> tuple[bool, int]:
    return "@" in str(part), len(str(part or ""))


def _mask_address(address: str) -> str:
    if re.fullmatch(r"\+?\d{7,}", address):
        return f"…{address[-3:]}"
    _, separator, domain = address[1:].partition("@")
    return f"{address[0]}…{separator}{domain}"
