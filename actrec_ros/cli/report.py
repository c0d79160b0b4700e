"""`actrec report`: the activity history as an HTML page, and a CSV file beside it."""

from __future__ import annotations

import argparse
import csv
import time
from pathlib import Path

from actrec_ros.alerts.listing import escape_formula
from actrec_ros.cli import options
from actrec_ros.errors import ActrecError
from actrec_ros.history.report import build_csv_rows, build_report, render_html
from actrec_ros.settings.fields import apply_overrides
from actrec_ros.settings.files import load_settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--output",
        required=True,
        type=Path,
        metavar="FILE.html",
        help="the page; the daily totals go to FILE.csv",
    )
    parser.add_argument("--room", metavar="NAME", help="only this room")
    parser.add_argument("--days", type=int, default=28, metavar="N", help="including today (28)")
    parser.add_argument("--history", metavar="FILE", help="instead of the default")
    parser.add_argument("--journal", metavar="FILE", help="for the falls, instead of the default")
    options.add_parameter_arguments(parser)


def main(args: argparse.Namespace) -> int:
    html_path = args.output.expanduser()
    if html_path.suffix.lower() not in (".html", ".htm"):
        raise ActrecError(f"--output is {html_path}; it must end in .html")
    # The root namespace: in a file of several rooms, the paths are in the section for all.
    settings = load_settings(args.params, namespace=args.namespace or "/")
    paths = {"history.file": args.history, "alerts.journal_file": args.journal}
    settings = apply_overrides(settings, {name: path for name, path in paths.items() if path})
    report = build_report(settings, args.room, args.days, time.time())
    csv_path = html_path.with_suffix(".csv")
    for path in (html_path, csv_path):
        path.touch(mode=0o600)  # They contain health data.
    html_path.write_text(render_html(report), encoding="utf-8")
    with csv_path.open("w", newline="", encoding="utf-8-sig") as file:  # Excel needs the BOM.
        csv.writer(file).writerows(map(escape_formula, row) for row in build_csv_rows(report))
    print(f"Wrote {html_path} and {csv_path}")
    return 0
