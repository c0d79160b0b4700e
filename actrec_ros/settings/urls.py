"""The secrets in a camera's URL: substitution from the environment, and redaction."""

from __future__ import annotations

import re
from collections.abc import Mapping
from urllib.parse import quote, unquote

from actrec_ros.errors import SettingError

_VARIABLE = re.compile(r"\$\{(\w+)\}", re.ASCII)
# Extends to the last @, since passwords are typed with a raw @, # or /. The lookahead excludes
# `host:8080/path?user=a@b`.
_USER_INFO = re.compile(r"(?<=://)([^/:]*:)(?!\d+/[^@]*=)(.*)@", re.DOTALL)
_SECRET_FIELD = re.compile(r"((?:pass|passw(?:or)?d|pwd?|token|key|auth|secret)=)([^&]*)", re.I)


def is_url(text: str) -> bool:
    """A leading `${NAME}` counts, as the variable may hold the whole URL."""
    return "://" in text or bool(_VARIABLE.match(text))


def redact_url(text: str) -> str:
    """Remove the user name and password, and mask fields such as `pwd=`. Other text is kept."""
    return _SECRET_FIELD.sub(r"\1***", _USER_INFO.sub("", text)) if is_url(text) else text


def extract_secrets(url: str) -> tuple[str, dict[str, str]]:
    """Return `url` with a `${NAME}` in place of each literal secret, and those variables."""
    environment: dict[str, str] = {}

    def replace_secret(match: re.Match[str]) -> str:
        if _VARIABLE.fullmatch(match[2]):
            return match[0]
        name = f"ACTREC_CAMERA_SECRET_{len(environment)}"
        environment[name] = unquote(match[2])
        return _replace_value(match, f"${{{name}}}")

    if is_url(url):
        url = _SECRET_FIELD.sub(replace_secret, _USER_INFO.sub(replace_secret, url))
    return url, environment


def expand_url(template: str, environ: Mapping[str, str]) -> str:
    """Substitute each `${NAME}`, and percent-encode the secrets."""
    template, secrets = extract_secrets(template)
    variables = {**environ, **secrets}

    def get_value(match: re.Match[str]) -> str:
        if match[1] not in variables:
            raise SettingError(f"the camera's URL needs the environment variable {match[1]}")
        return variables[match[1]]

    def encode_secret(match: re.Match[str]) -> str:
        return _replace_value(match, quote(_VARIABLE.sub(get_value, match[2]), safe=""))

    template = _SECRET_FIELD.sub(encode_secret, _USER_INFO.sub(encode_secret, template))
    return _VARIABLE.sub(get_value, template)


def _replace_value(match: re.Match[str], value: str) -> str:
    return match[1] + value + match.string[match.end(2) : match.end()]
