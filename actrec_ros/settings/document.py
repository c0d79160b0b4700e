"""Reads a parameter file as YAML nodes, confining a syntax error to the room that has it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

import yaml

from actrec_ros.errors import SettingError

MAX_FILE_BYTES = 1_000_000
_SECTION_START = re.compile(r"""^(?=["']?/)""", re.MULTILINE)
_ROOM_HEADER = re.compile(r"""["']?(/[^*:\n"']+/\*\*)""")


class Document(NamedTuple):
    tree: yaml.Node | None
    """Nodes, not values: they keep line numbers, repeated keys, and a room called 007 or No."""
    errors: dict[str, SettingError]
    """The syntax error of each `/ROOM/**` section that is missing from `tree`."""


def parse_document(path: Path) -> Document:
    text = _read_text(path)
    try:
        return Document(yaml.compose(text, yaml.SafeLoader), {})
    except yaml.MarkedYAMLError:
        text, errors = _remove_invalid_rooms(text)
    try:
        return Document(yaml.compose(text, yaml.SafeLoader), errors)
    except yaml.MarkedYAMLError as error:
        raise _convert_error(error) from None


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise SettingError(f"a parameter file may have {MAX_FILE_BYTES} bytes at most")
        # Text pasted from a web page often has no-break spaces.
        text: str = yaml.reader.Reader(data).prefix(len(data))
        return text.rstrip("\0").lstrip("\ufeff").replace("\xa0", " ")
    except OSError as error:
        raise SettingError(error.strerror) from error
    except yaml.YAMLError as error:
        raise SettingError("not YAML text; save it as UTF-8") from error


def _remove_invalid_rooms(text: str) -> tuple[str, dict[str, SettingError]]:
    """Replace each room's section that does not parse by as many empty lines."""
    sections, errors, line_offset = _SECTION_START.split(text), {}, 0
    for index, section in enumerate(sections):
        line_count = section.count("\n")
        if header := _ROOM_HEADER.match(section):
            try:
                # Events, since aliases may refer to other sections. The key checks the header.
                list(yaml.parse(f"key:\n{section}", yaml.SafeLoader))
            except yaml.MarkedYAMLError as error:
                errors[header[1]] = _convert_error(error, line_offset - 1)
                sections[index] = "\n" * line_count
        line_offset += line_count
    return "".join(sections), errors


def _convert_error(error: yaml.MarkedYAMLError, line_offset: int = 0) -> SettingError:
    """The original error quotes its line, which may hold a password."""
    line = line_offset + error.problem_mark.line + 1 if error.problem_mark else 1
    hint = "write `name: value`, indent with spaces, not tabs, and start other text with #"
    return SettingError(f"line {line}: not valid YAML ({error.problem}); {hint}")
