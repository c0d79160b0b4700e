"""Each parameter is described once, as a dataclass field; everything else is derived from that."""

from __future__ import annotations

import dataclasses
import difflib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

from actrec_ros.errors import SettingError

T = TypeVar("T")


@dataclass(frozen=True)
class Parameter:
    """A bool, int, float or str, by the type of its default."""

    default: Any
    description: str
    unit: str = ""
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False  # May change while the nodes run.

    def validate_value(self, name: str, value: Any) -> Any:
        """Return `value` converted to the parameter's type, or raise SettingError."""
        value_type = type(self.default)
        if value_type is float and type(value) is int:
            value = float(value)
        if value_type is str and type(value) is list:
            raise SettingError(f"{name} is a list; write it as one text, without [ ] or -")
        if type(value) is not value_type:
            raise SettingError(f"{name} is {value!r}; it must be of type {value_type.__name__}")
        if self.limits and not self.limits[0] <= value <= self.limits[1]:
            low, high = self.limits
            raise SettingError(f"{name} is {value}; it must be from {low} to {high} {self.unit}")
        if self.choices and value not in self.choices:
            raise SettingError(f"{name} is {value!r}; it must be one of {', '.join(self.choices)}")
        return value


def declare_parameter(default: T, description: str, **details: Any) -> T:
    """Declare a dataclass field as a parameter; `details` are those of `Parameter`."""
    parameter = Parameter(default, description, **details)
    return dataclasses.field(default=default, metadata={"parameter": parameter})


def declare_named_sections(section_type: type) -> Any:
    """Declare a field as a tuple of `section_type`, set by parameters `FIELD.NAME.PARAMETER`.

    `section_type` is a dataclass of `name` and parameters. Setting a parameter creates its section.
    """
    return dataclasses.field(default=(), metadata={"section_type": section_type})


def iterate_parameters(
    settings: Any, prefix: str = "", section_name: str | None = None
) -> Iterator[tuple[str, Parameter]]:
    """Yield (dotted name, parameter) for a settings dataclass and its sections.

    Named sections are included only with `section_name`, as one section of that name.
    """
    for field in dataclasses.fields(settings):
        name, metadata = prefix + field.name, field.metadata
        if "parameter" in metadata:
            yield name, metadata["parameter"]
        elif "section_type" in metadata and section_name:
            section = metadata["section_type"](section_name)
            yield from iterate_parameters(section, f"{name}.{section_name}.")
        elif dataclasses.is_dataclass(getattr(settings, field.name)):
            yield from iterate_parameters(getattr(settings, field.name), f"{name}.")


def find_parameter(settings: Any, name: str) -> Parameter | None:
    """Return the parameter with the dotted `name`, which may be in a named section."""
    return _get_candidates(settings, name).get(name)


def apply_overrides(settings: T, values: Mapping[str, Any]) -> T:
    """Return a copy of `settings` with the validated `values`, keyed by dotted name."""
    for name, value in values.items():
        parameters_by_name = _get_candidates(settings, name)
        if name not in parameters_by_name:
            matches = difflib.get_close_matches(name, parameters_by_name, 1)
            hint = f"; did you mean {matches[0]}?" if matches else ""
            raise SettingError(f"unknown parameter {name}{hint}")
        settings = _replace_field(
            settings, name, parameters_by_name[name].validate_value(name, value)
        )
    return settings


def normalize_name(text: str) -> str:
    """Return the form in which names of zones, activities and rooms are compared."""
    return " ".join(text.lower().split())


def _get_candidates(settings: Any, name: str) -> dict[str, Parameter]:
    parts = name.split(".")
    return dict(iterate_parameters(settings, section_name=parts[1] if len(parts) > 2 else "NAME"))


def _replace_field(settings: Any, name: str, value: Any) -> Any:
    field_name, _, remainder = name.partition(".")
    current = getattr(settings, field_name)
    if section_type := settings.__dataclass_fields__[field_name].metadata.get("section_type"):
        section_name, _, remainder = remainder.partition(".")
        sections = {section.name: section for section in current}
        section = sections.get(section_name) or section_type(section_name)
        sections[section_name] = _replace_field(section, remainder, value)
        value = tuple(sections.values())
    elif remainder:
        value = _replace_field(current, remainder, value)
    return dataclasses.replace(settings, **{field_name: value})
