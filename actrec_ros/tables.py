"""CSV tables as users type them and spreadsheets save them."""

from __future__ import annotations

import csv
import io
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from actrec_ros.errors import DatasetError

MAX_BYTES = 5_000_000
TIME_UNIT = "(time)?(in)?(s|secs?|seconds|h*m+ss)?"
"""Matches what may follow the name of a time column in a normalized heading."""
_SEPARATORS = ",;\t|"
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?(\d*\.?\d+(?:e[-+]?\d\d?)?) ?(s|secs?|seconds?|am)?")
_THOUSANDS = re.compile(r"(\d{1,3})(?: (?=\d{3}\b)|,(?=\d{3}\.)|\.(?=\d{3},))")
"""The unambiguous thousands separators of 1 200, 1,200.5 and 1.200,5."""

_RawRow = tuple[int, list[str]]


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # Trimmed text by column name; "" for an empty cell or an absent column.
    seconds: dict[str, float]  # The non-empty time columns, parsed.


def read_table(
    path: Path,
    headings: Mapping[str, str],
    required: Sequence[str],
    time_columns: Sequence[str] = (),
    allow_headerless: bool = False,
) -> list[Row]:
    """Read the data rows, skipping titles, comments, units, empty rows and repeated headers.

    `headings` maps each column name to a regular expression for its heading, in lower case and
    with letters and digits only. Every row must fill the `required` columns, which are also the
    columns, in order, of a table without a header.
    """
    if (size := path.stat().st_size) > MAX_BYTES:
        raise DatasetError(f"{path}: it has {size} bytes; the limit is {MAX_BYTES // 10**6} MB")
    try:
        text = unicodedata.normalize("NFKC", path.read_text(encoding="utf-8-sig")).replace("\0", "")
        candidates = {separator: list(_split_rows(text, separator)) for separator in _SEPARATORS}
        table = _find_header(candidates, headings, required)
        if table is None and allow_headerless:
            table = _find_headerless_rows(candidates, required, len(time_columns))
        if table is None:
            raise DatasetError(f"found no header with the columns {', '.join(required)}")
        separator, columns, raw_rows = table
        rows = [_parse_row(*row, columns, headings, required, time_columns) for row in raw_rows]
        _reject_ambiguous_times(rows, separator)
    except UnicodeDecodeError as error:
        raise DatasetError(f'{path}: it is not UTF-8 text; save it as "CSV UTF-8"') from error
    except (DatasetError, csv.Error) as error:
        raise DatasetError(f"{path}: {error}") from error
    if not rows:
        raise DatasetError(f"{path}: it has a header but no rows")
    return rows


def _split_rows(text: str, separator: str) -> Iterator[_RawRow]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    for row in reader:
        cells = [" ".join(cell.split()).rstrip(".") for cell in row]
        is_comment = not any(cells[1:]) and "".join(cells).startswith("#")
        if any(cells) and not is_comment:
            yield reader.line_num, cells


def _find_header(
    candidates: Mapping[str, list[_RawRow]], headings: Mapping[str, str], required: Sequence[str]
) -> tuple[str, Sequence[str], list[_RawRow]] | None:
    """Return the separator, the column names and the rows under the header."""
    for separator, rows in candidates.items():
        for index, (_, header) in enumerate(rows):
            columns = [
                next((name for name in headings if re.fullmatch(headings[name], heading)), "")
                for heading in map(_normalize_heading, header)
            ]
            if all(name in columns for name in required):
                for name in headings:
                    if columns.count(name) > 1:
                        raise DatasetError(f"two columns are headed as the {name}; rename one")
                body = [row for row in rows[index:] if row[1] != header and not _is_unit_row(row)]
                return separator, columns, body
    return None


def _find_headerless_rows(
    candidates: Mapping[str, list[_RawRow]], columns: Sequence[str], time_count: int
) -> tuple[str, Sequence[str], list[_RawRow]] | None:
    # Commas come last, since they may be decimal commas between other separators.
    for separator, rows in reversed(list(candidates.items())):
        line, cells = next((row for row in rows if sum(map(bool, row[1])) > 1), (0, []))
        if len(cells) >= len(columns) and None not in map(_parse_seconds, cells[:time_count]):
            return separator, columns, [row for row in rows if row[0] >= line]
    return None


def _is_unit_row(row: _RawRow) -> bool:
    return all(re.fullmatch(TIME_UNIT, _normalize_heading(cell)) for cell in row[1])


def _normalize_heading(cell: str) -> str:
    return re.sub(r"[\W_]", "", cell.casefold())


def _parse_row(
    line: int,
    values: list[str],
    columns: Sequence[str],
    headings: Mapping[str, str],
    required: Sequence[str],
    time_columns: Sequence[str],
) -> Row:
    if any(values[len(columns) :]):
        raise DatasetError(
            f"line {line} has more than the {len(columns)} columns expected; head every column, "
            "and put quotes around a value that holds a comma"
        )
    by_column = dict(zip(columns, values, strict=False))
    row = Row(line, {name: by_column.get(name, "") for name in headings}, {})
    for name, text in row.cells.items():
        if not text and name in required:
            raise DatasetError(f"line {line} has no {name}")
        if text and name in time_columns:
            if (seconds := _parse_seconds(text)) is None:
                raise DatasetError(
                    f"line {line}: {text!r} is not a time; write seconds (75.5) or 1:15.5"
                )
            row.seconds[name] = seconds
    return row


def _parse_seconds(text: str) -> float | None:
    text = _THOUSANDS.sub(r"\1", text, count=1)
    match = _TIME.fullmatch(text.lower().replace(",", ".").lstrip("'+"))
    if match is None:
        return None
    hours, minutes, seconds = (float(part or 0) for part in match.groups()[:3])
    if (match[2] and seconds >= 60) or (match[1] and minutes >= 60):
        return None
    if match[4] == "am":  # Spreadsheets display 0:01:15 as 12:01:15 AM.
        if not match[1]:
            return None
        hours %= 12
    return 3600 * hours + 60 * minutes + seconds


def _reject_ambiguous_times(rows: Sequence[Row], separator: str) -> None:
    """1,200 between commas, or 1.200 between semicolons, may mean twelve hundred."""
    mark = "." if separator == ";" else ","
    times = [(row.line, row.cells[name]) for row in rows for name in row.seconds]
    times = [(line, text) for line, text in times if mark in text]
    if times and all(re.fullmatch(r"[1-9]\d{0,2}[.,]\d{3}", text) for _, text in times):
        raise DatasetError(
            f"line {times[0][0]}: {times[0][1]} could be a fraction or thousands; "
            "write times as mm:ss, or with one or two decimals and no thousands separator"
        )
