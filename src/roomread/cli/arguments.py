"""The parser of the command line."""

import argparse
from collections.abc import Sequence

from roomread import __version__
from roomread.cli.commands import COMMANDS

_EXIT_STATUSES = "exit status: 0 complete, 2 bad usage or input, 3 incomplete, 130 interrupted"


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="roomread", description="Measure how well multimodal models understand people.", epilog=_EXIT_STATUSES
    )
    parser.add_argument("--version", action="version", version=f"roomread {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for command in COMMANDS.values():
        subparser = subparsers.add_parser(command.name, help=command.summary, allow_abbrev=False)
        if command.has_result:
            subparser.description = command.summary
            subparser.epilog = _EXIT_STATUSES
            subparser.add_argument("--json", action="store_true", help="print one JSON document, and nothing else")
        if command.add_arguments:
            command.add_arguments(subparser)
    return parser.parse_args(argv)
