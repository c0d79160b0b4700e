"""Parameters of one rule, `rules.NAME.*`, and the parsers of their values."""

from __future__ import annotations

import logging
import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from actrec_ros.errors import SettingError
from actrec_ros.settings.fields import declare_parameter, normalize_name
from actrec_ros.settings.zones import parse_named_zones

logger = logging.getLogger(__name__)

DAY_S = 86400


@dataclass(frozen=True)
class Rule:
    name: str
    activity: str = declare_parameter(
        "", "Activities or postures, separated by commas, or `moving`. Empty: any."
    )
    zone: str = declare_parameter("", "Named zones, separated by commas. Empty: anywhere.")
    absent: bool = declare_parameter(
        False, "Alert when nobody matches `activity` and `zone`, instead of when somebody does."
    )
    duration_s: float = declare_parameter(
        3.0, "Monitored time for which that must hold.", unit="s", limits=(0.5, 7.0 * DAY_S)
    )
    hours: str = declare_parameter(
        "", "Local hours in which the rule applies, such as `22:00-06:00`. Empty: always."
    )
    by: str = declare_parameter(
        "",
        "A local time, such as `10:00`: alert then if nobody has matched since the start of "
        "`hours`, or since midnight. Implies `absent`.",
    )
    message: str = declare_parameter("", "The alert's headline. Empty: the rule's name.")

    def __post_init__(self) -> None:
        try:
            if self.deadline_s > self.window_s[1]:
                raise SettingError(f"by is {self.by}; it must be within hours ({self.hours})")
        except SettingError as error:
            raise SettingError(f"rules.{self.name}: {error}") from error

    @property
    def title(self) -> str:
        return self.message or self.name.replace("_", " ").capitalize()

    @property
    def window_s(self) -> tuple[int, int]:
        """The start of `hours` after midnight, and their length, in seconds of clock time."""
        if not self.hours:
            return 0, DAY_S
        times = re.split(r"[-\u2013\u2014]|\bto\b", self.hours)
        if len(times) != 2:
            raise SettingError(f"hours is {self.hours!r}; write it like 22:00-06:00")
        start_s, end_s = map(_parse_time_of_day, times)
        return start_s, (end_s - start_s) % DAY_S or DAY_S

    @property
    def deadline_s(self) -> int:
        """`by`, in seconds of clock time after the start of `hours`; 0 if it is not set."""
        return (_parse_time_of_day(self.by) - self.window_s[0]) % DAY_S if self.by else 0


def split_names(text: str) -> frozenset[str]:
    return frozenset(filter(None, map(normalize_name, re.split("[,;]", text))))


def check_rule_zones(values: Iterable[tuple[str, Any]]) -> None:
    """Raise SettingError for an undefined zone in the (name, value) pairs of one whole file."""
    values = list(values)
    defined = {z.name for n, text in values if n == "zones.named" for z in parse_named_zones(text)}
    for name, value in values:
        if re.fullmatch(r"rules\..+\.zone", name) and split_names(value) - defined:
            problem = f"{name} is {value!r}, but zones.named defines "
            if defined:
                raise SettingError(f"{problem}only {', '.join(sorted(defined))}")
            # The camera's nodes may run on another computer, with a file of their own.
            logger.warning("%sno zone in this file", problem)


def _parse_time_of_day(text: str) -> int:
    """Return seconds after midnight for `22:00`, `22.00`, `22`, `10 pm` and the like."""
    match = re.fullmatch(r"(\d\d?)(?:[:.]([0-5]\d)(?::00)?)?\s*(?:([ap])m)?", text.strip().lower())
    if match:
        hour, minute, meridiem = int(match[1]), int(match[2] or 0), match[3]
        if meridiem and 1 <= hour <= 12:
            return (hour % 12 + 12 * (meridiem == "p")) * 3600 + minute * 60
        if not meridiem and (hour, minute) <= (24, 0):
            return (hour * 3600 + minute * 60) % DAY_S
    raise SettingError(f"{text.strip()!r} is not a time of day; write it like 06:30 or 22:00")
