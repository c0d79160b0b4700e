"""Dispatches to a subcommand, importing only its module, and prints errors as one line."""

from __future__ import annotations

import argparse
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from actrec_ros import __version__
from actrec_ros.errors import ActrecError, explain_missing_module
from actrec_ros.threads import use_one_thread

COMMANDS = {
    "run": "recognise activities and falls in a recording",
    "score": "count detected falls and false alarms in labelled recordings",
    "train": "learn your own activities from labelled recordings",
    "evaluate": "measure how well a model labels recordings",
    "locate": "find where and when an action happens in a recording",
    "info": "describe a model file",
    "zones": "draw floor, rest and named zones on a snapshot",
    "alerts": "list, acknowledge and test fall alerts",
    "report": "summarise the activity history as an HTML page and a CSV file",
    "download": "fetch and prepare the person detector's weights",
    "doctor": "check the installation and a live camera",
}


def main(argv: Sequence[str] | None = None) -> int:
    use_one_thread()
    logging.basicConfig(format="actrec: %(message)s")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # Labels may not be encodable.
    try:
        status = _dispatch_command(list(sys.argv[1:] if argv is None else argv))
        sys.stdout.flush()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except BrokenPipeError:
        # Python flushes stdout again at exit, which would raise a second time.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 141  # The shell's exit status for SIGPIPE.
    except ActrecError as error:
        return _report_error(str(error))
    except OSError as error:
        return _report_error(
            f"{error.filename}: {error.strerror}" if error.filename else str(error)
        )
    except ModuleNotFoundError as error:
        return _report_error(explain_missing_module(error))
    return status


def _dispatch_command(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(
        prog="actrec",
        description="Activity recognition and fall alerts from a colour or depth camera.",
        epilog="`actrec COMMAND --help` describes a command.",
    )
    parser.add_argument("--version", action="version", version=f"actrec {__version__}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(
            name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
        )
        if argv[:1] == [name]:
            module = importlib.import_module(f"actrec_ros.cli.{name}")
            module.add_arguments(command)
    args = parser.parse_args(argv or ["--help"])
    return int(module.main(args))


def _report_error(message: str) -> int:
    print(f"actrec: error: {message}", file=sys.stderr)
    return 1
