"""The entry point: parse the arguments, perform the command, and print its result."""

import contextlib
import io
import json
import logging
import os
import sys
from collections.abc import Iterator, Sequence

from roomread.cli.arguments import parse
from roomread.cli.command import ExitStatus
from roomread.cli.commands import COMMANDS
from roomread.cli.printing.terminal import harmless
from roomread.errors import RoomreadError


def main(argv: Sequence[str] | None = None) -> int:
    arguments = vars(parse(argv))
    command = COMMANDS[arguments.pop("command")]
    as_json = arguments.pop("json", False)
    try:
        with _only_results_on_stdout():
            output = command.perform(**arguments)
    except (RoomreadError, OSError) as error:
        print(harmless(f"roomread: {error}"), file=sys.stderr)
        return ExitStatus.BAD_INPUT.value
    except KeyboardInterrupt:
        message = "\nroomread: interrupted."
        if command.resumes and arguments.get("out"):
            message += " Finished replies are kept; the same command goes on."
        print(message, file=sys.stderr)
        return ExitStatus.INTERRUPTED.value
    _print_result(json.dumps(output.to_json(), indent=2) if as_json else harmless(output.to_text()))
    return output.status.value


def _print_result(text: str) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with contextlib.suppress(BrokenPipeError):
        print(text, flush=True)


@contextlib.contextmanager
def _only_results_on_stdout() -> Iterator[None]:
    """Progress, and whatever a library or a user's model prints, go to standard error."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():  # In a log, each redraw of a library's bar is another line.
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    logger = logging.getLogger("roomread")
    handler = logging.StreamHandler(sys.stderr)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        logger.removeHandler(handler)
