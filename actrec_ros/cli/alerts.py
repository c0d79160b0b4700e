"""`actrec alerts`: list, answer, export and test, with or without the node running."""

from __future__ import annotations

import argparse
import dataclasses
import os
import sys
import time
from contextlib import closing
from pathlib import Path

from actrec_ros.alerts.delivery.notifications import (
    format_local_time,
    format_room_name,
    sanitize_text,
)
from actrec_ros.alerts.incidents.incident import (
    AcknowledgeError,
    Drill,
    Incident,
    IncidentStatus,
    Outcome,
    Resolution,
    select_incident,
    validate_resolution,
)
from actrec_ros.alerts.listing import CSV_COLUMNS, build_row, group_alerts, write_csv
from actrec_ros.alerts.paths import get_clip_directory, get_journal_path
from actrec_ros.alerts.review.clips import ClipStore
from actrec_ros.alerts.storage.journal import Journal, JournalError
from actrec_ros.cli import options
from actrec_ros.cli.alerts_show import print_incident
from actrec_ros.cli.alerts_test import send_test_messages
from actrec_ros.errors import ActrecError, SettingError
from actrec_ros.settings.alerts import AlertSettings
from actrec_ros.settings.files import load_settings

_TABLE_COLUMNS = ("incident", "detected", "room", "kind", "status", "open", "delivery", "outcome")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(metavar="ACTION", required=True)

    def add_action(name: str, handler: object, summary: str) -> argparse.ArgumentParser:
        command = actions.add_parser(name, help=summary, description=summary)
        options.add_parameter_arguments(command)
        if name == "test":
            command.add_argument(
                "--recipients",
                metavar="FILE",
                dest="recipients_file",
                help="a file of Apprise URLs",
            )
        else:
            command.add_argument(
                "--journal", metavar="FILE", dest="journal_file", help="instead of the default"
            )
        command.set_defaults(handler=handler)
        return command

    list_parser = add_action("list", _list_incidents, "show the incidents in the journal")
    list_parser.add_argument("--open", action="store_true", help="only unacknowledged ones")
    list_parser.add_argument(
        "--csv", nargs="?", const="-", metavar="FILE", help="write CSV, to a file or the terminal"
    )
    ack_parser = add_action("ack", _acknowledge_incidents, "acknowledge an incident")
    selection = ack_parser.add_mutually_exclusive_group()
    selection.add_argument("incident", nargs="?", default="", help="its id, if several are open")
    selection.add_argument("--all", action="store_true", help="every open incident")
    show_parser = add_action("show", _show_incident, "show an incident with its evidence")
    show_parser.add_argument("incident", metavar="ID")
    show_parser.add_argument("--json", action="store_true", help="print one line of JSON")
    resolve_parser = add_action(
        "resolve", _resolve_incident, "record an incident's outcome, and acknowledge it"
    )
    resolve_parser.add_argument("incident", metavar="ID")
    resolve_parser.add_argument("--outcome", required=True, choices=[o.value for o in Outcome])
    resolve_parser.add_argument("--note", metavar="TEXT", help="replaces the earlier note")
    for command in (ack_parser, resolve_parser):
        command.add_argument(
            "--by",
            metavar="NAME",
            default=os.environ.get("USER", ""),
            help="the responder; by default your login name",
        )
    export_parser = add_action(
        "export", _export_incidents, "write camera clips and their outcomes for `actrec score`"
    )
    export_parser.add_argument("output_directory", metavar="DIRECTORY", type=Path)
    drill_parser = add_action("drill", _set_drill, "mark the next fall in a room as a drill")
    drill_parser.add_argument("room", nargs="?", help="its name, if there are several")
    drill_parser.add_argument("--stop", action="store_true", help="end the drill now")
    test_parser = add_action("test", send_test_messages, "send a test message to every recipient")
    test_parser.add_argument(
        "--verbose", action="store_true", help="show why sending fails; this may show addresses"
    )
    forget_parser = add_action(
        "forget", _forget_room, "stop expecting a room and its cameras from the next start"
    )
    forget_parser.add_argument("room", help="its name")


def main(args: argparse.Namespace) -> int:
    try:
        settings = load_settings(args.params, namespace=args.namespace).alerts
    except SettingError:
        if args.namespace is not None:
            raise
        # A site's file has several rooms, and its alert node is in the root namespace.
        settings = load_settings(args.params, namespace="/").alerts
    files = {key: getattr(args, key, None) for key in ("journal_file", "recipients_file")}
    overrides: dict = {key: value for key, value in files.items() if value}
    args.handler(args, dataclasses.replace(settings, **overrides))
    return 0


def _open_journal(settings: AlertSettings) -> closing[Journal]:
    path = get_journal_path(settings)
    if not path.exists():
        raise JournalError(
            f"there is no journal at {path}. The alert node creates one when it first runs live; "
            "replays keep none. Check ROS_HOME, or give --journal"
        )
    return closing(Journal(path))


def _list_incidents(args: argparse.Namespace, settings: AlertSettings) -> None:
    rows = []
    if settings.journal_file or get_journal_path(settings).exists():
        with _open_journal(settings) as journal:
            incidents = journal.read_incidents(max_count=0 if args.open else -1)
            alerts = group_alerts(journal.read_notifications())
        rows = [build_row(incident, alerts.get(incident.id, [])) for incident in incidents]
    if args.csv:
        if args.csv == "-":
            write_csv(sys.stdout, CSV_COLUMNS, rows)
        elif Path(args.csv).resolve() == get_journal_path(settings).resolve():
            raise ActrecError(f"--csv {args.csv} would overwrite the journal")
        else:
            # The byte-order mark makes Excel read it as UTF-8.
            with Path(args.csv).open("w", newline="", encoding="utf-8-sig") as file:
                write_csv(file, CSV_COLUMNS, rows)
    elif rows:
        for row in rows:
            row["kind"] += " (drill)" if row["drill"] == "yes" else ""
        table = [
            [c.upper() for c in _TABLE_COLUMNS],
            *([sanitize_text(r[c]) for c in _TABLE_COLUMNS] for r in rows),
        ]
        widths = [max(map(len, column)) for column in zip(*table, strict=True)]
        for line in table:
            print("  ".join(map(str.ljust, line, widths)).rstrip())
    else:
        print(f"No {'open ' if args.open else ''}incidents in {get_journal_path(settings)}.")


def _read_incident(journal: Journal, incident_id: str) -> Incident:
    if incident := journal.read_incident(incident_id.strip().lower()):
        return incident
    raise AcknowledgeError(f"there is no incident {incident_id!r}; see `actrec alerts list`")


def _show_incident(args: argparse.Namespace, settings: AlertSettings) -> None:
    with _open_journal(settings) as journal:
        clips = ClipStore(get_clip_directory(settings))
        print_incident(_read_incident(journal, args.incident), journal, clips, args.json)


def _resolve_incident(args: argparse.Namespace, settings: AlertSettings) -> None:
    with _open_journal(settings) as journal:
        incident, by = _read_incident(journal, args.incident), sanitize_text(args.by)
        note = incident.note if args.note is None else args.note
        outcome = validate_resolution(args.outcome, note)
        journal.write_entries([Resolution(incident.id, outcome, note, by, time.time())])
        if incident.is_open:
            journal.write_acknowledgement(incident.id, time.time(), by)
    print(f"Resolved {incident.id} in {format_room_name(incident.room)}: {outcome.value}.")


def _export_incidents(args: argparse.Namespace, settings: AlertSettings) -> None:
    from actrec_ros.cli.alerts_export import TABLE_NAME, export_incidents  # Imports PyAV.

    with _open_journal(settings) as journal:
        incidents = journal.read_resolved_incidents()
    clips = ClipStore(get_clip_directory(settings))
    count = export_incidents(incidents, clips, args.output_directory)
    table_path = args.output_directory / TABLE_NAME
    print(
        f"Exported {count} of {len(incidents)} resolved incidents. Run: actrec score {table_path}"
    )


def _set_drill(args: argparse.Namespace, settings: AlertSettings) -> None:
    with _open_journal(settings) as journal:
        room = _select_room(journal, args.room)
        until = 0.0 if args.stop else time.time() + settings.drill_duration_s
        journal.write_entries([Drill(room, until)])
    name = format_room_name(room)
    if until:
        print(f"The next fall in {name} before {format_local_time(until)} is a drill.")
    else:
        print(f"The drill in {name} has ended.")


def _select_room(journal: Journal, name: str | None) -> str:
    names = sorted({room.name for room in journal.read_rooms() if room.cameras})
    if name is None and len(names) == 1:
        return names[0]
    if name is None or name not in names:
        problem = "a room is required" if name is None else f"unknown room {name!r}"
        raise ActrecError(f"{problem}; the journal has {names}")
    return name


def _acknowledge_incidents(args: argparse.Namespace, settings: AlertSettings) -> None:
    with _open_journal(settings) as journal:
        incidents = journal.read_incidents(max_count=0)
        named = journal.read_incident(args.incident.strip().lower())
        selected = (args.all and incidents) or [
            select_incident([*incidents, named] if named else incidents, args.incident)
        ]
        for incident in selected:
            name = f"{incident.id} in {format_room_name(incident.room)}"
            if acknowledged_at := incident.times.get(IncidentStatus.ACKNOWLEDGED):
                print(f"{name} was acknowledged at {format_local_time(acknowledged_at)}.")
            else:
                journal.write_acknowledgement(incident.id, time.time(), sanitize_text(args.by))
                print(f"Acknowledged {name}.")


def _forget_room(args: argparse.Namespace, settings: AlertSettings) -> None:
    with _open_journal(settings) as journal:
        journal.delete_room(_select_room(journal, args.room))
    print("Forgotten. Restart the alert node.")
