"""Write the sample parameter file and the reference page from the settings dataclasses.

Run `python -m actrec_ros.settings.reference` in a checkout after changing a parameter.
"""

from __future__ import annotations

import json
import textwrap
from collections import defaultdict
from pathlib import Path

from actrec_ros.settings import Settings
from actrec_ros.settings.fields import Parameter, iterate_parameters

_COMMAND = "python -m actrec_ros.settings.reference"

_SAMPLE_HEADER = f"""\
# Every parameter, at its default. Copy this file and keep the lines that you change:
#   ros2 launch actrec_ros actrec.launch.py params_file:=FILE
#   actrec run RECORDING --params FILE
# Written by `{_COMMAND}`.

/**:
  ros__parameters:
"""

_PAGE_HEADER = f"""\
# Parameters

<!-- Written by `{_COMMAND}`; edit actrec_ros/settings/ instead. -->

The nodes and the command line take the same YAML file, as `params_file:=FILE` and
`--params FILE`. [config/actrec.yaml](../config/actrec.yaml) has every parameter at its default.

```yaml
/**:                        # every node
  ros__parameters:
    falls:
      threshold: 0.4
/bedroom/**:                # the nodes in one namespace
  ros__parameters:
    room: Bedroom
    alerts.confirm_after_s: 6
```

- Keys may be nested or dotted. A launch argument overrides the file, and a section that names a
  namespace or node overrides `/**`.
- The command line applies every section. Where a file has several rooms, choose one with
  `--namespace`.
- A misspelt key, a value out of range or a key set twice gives the file, the line and the cause.
- `params_file:=` and `--params` also take `1` for `1.0`, a decimal comma, quoted numbers, keys in
  any letter case, UTF-8 or UTF-16 with a byte-order mark, and a file without the `/**` and
  `ros__parameters` lines. ROS's own `--params-file` is stricter.
- A parameter marked *live* can be changed with `ros2 param set` while the nodes run.
- In `rules.NAME`, you choose each name. [Daily life](daily-life.md) has examples.
"""


def render_sample_file() -> str:
    blocks = []
    for section, members in _group_by_section().items():
        indent = " " * (6 if section else 4)
        entries = []
        for name, parameter in members.items():
            prefix, constraints = f"{indent}# ", _format_constraints(parameter)
            comment = textwrap.fill(
                parameter.description, 100, initial_indent=prefix, subsequent_indent=prefix
            )
            hint = f"  # {constraints}" if constraints else ""
            entries.append(f"{comment}\n{indent}{name}: {_format_default(parameter)}{hint}\n")
        blocks.append((f"    {section}:\n" if section else "") + "".join(entries))
    return _SAMPLE_HEADER + "\n".join(blocks)


def render_reference_page() -> str:
    lines = [_PAGE_HEADER]
    for section, members in _group_by_section("NAME").items():
        lines += [
            f"## {section.partition('.')[0].capitalize() or 'General'}\n",
            "| Parameter | Default | Allowed | Live | Meaning |",
            "|---|---|---|---|---|",
        ]
        for name, parameter in members.items():
            cells = (
                f"`{section}.{name}`" if section else f"`{name}`",
                f"`{_format_default(parameter)}`",
                _format_constraints(parameter),
                "yes" if parameter.live else "",
                parameter.description.replace("|", "\\|"),
            )
            lines.append(f"| {' | '.join(cells)} |")
        lines.append("")
    return "\n".join(lines)


GENERATED_FILES = {
    "config/actrec.yaml": render_sample_file,
    "docs/parameters.md": render_reference_page,
}


def _group_by_section(section_name: str | None = None) -> dict[str, dict[str, Parameter]]:
    sections: dict[str, dict[str, Parameter]] = defaultdict(dict)
    for name, parameter in iterate_parameters(Settings(), section_name=section_name):
        section, _, field_name = name.rpartition(".")
        sections[section][field_name] = parameter
    return sections


def _format_default(parameter: Parameter) -> str:
    return json.dumps(parameter.default, ensure_ascii=False)


def _format_constraints(parameter: Parameter) -> str:
    if parameter.limits:
        low, high = parameter.limits
        return f"{low:g} to {high:g} {parameter.unit}".strip()
    return ", ".join(choice or '""' for choice in parameter.choices) or parameter.unit


if __name__ == "__main__":
    for name, render in GENERATED_FILES.items():
        (Path(__file__).parents[2] / name).write_text(render(), encoding="utf-8")
