"""The `roomread` command."""

import contextlib
import io
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import roomread
from roomread.cli import experiments, printing, study
from roomread.cli.arguments import parse
from roomread.cli.hub_arguments import STUDY_OPTIONS
from roomread.errors import InputError, RoomreadError, import_extra
from roomread.options import RunOptions

COMPLETE, BAD_INPUT, INCOMPLETE, INTERRUPTED = 0, 2, 3, 130

Document = dict[str, Any]

_RESUMABLE = ("actions", "run", "score", "demo", "ablate", "finetune", "check-judge")


def main(argv: Sequence[str] | None = None) -> int:
    options = vars(parse(argv))
    command, as_json = options.pop("command"), options.pop("json", False)
    act, show = _COMMANDS[command]
    try:
        with _only_results_on_stdout():
            document = act(**_with_parsed_values(options))
    except (RoomreadError, OSError) as error:
        print(printing.harmless(f"roomread: {error}"), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        kept = " Finished replies are kept; the same command goes on." if command in _RESUMABLE else ""
        print(f"\nroomread: interrupted.{kept if options.get('out') else ''}", file=sys.stderr)
        return INTERRUPTED
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    with contextlib.suppress(BrokenPipeError):
        print(json.dumps(document, indent=2) if as_json else printing.harmless(show(document)), flush=True)
    if not document.get("ok", True):
        return BAD_INPUT
    runs = document.get("tasks", {"": document}).values()
    return COMPLETE if all(run.get("complete", True) for run in runs) else INCOMPLETE


def _with_parsed_values(options: dict[str, Any]) -> dict[str, Any]:
    """The flags give text, and the commands that take only the judges' options expect a number for this one."""
    if options.get("concurrency") is None:
        return options
    return {**options, "concurrency": RunOptions.parse({"concurrency": options["concurrency"]}).concurrency}


@contextlib.contextmanager
def _only_results_on_stdout() -> Iterator[None]:
    """Progress, and whatever a library or a user's model prints, go to standard error."""
    os.environ.setdefault("TRANSFORMERS_VERBOSITY", "error")
    if not sys.stderr.isatty():  # in a log, each redraw of a library's bar is another line
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    logger, handler = logging.getLogger("roomread"), logging.StreamHandler(sys.stderr)
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with contextlib.redirect_stdout(sys.stderr):
            yield
    finally:
        logger.removeHandler(handler)


def _demo(**options: Any) -> Document:
    from roomread.demo import run_demo

    return run_demo(**options)


def _list() -> Document:
    from roomread.tasks.listing import describe_tasks

    return describe_tasks()


def _app(port: int, rate: str | None, out: str | None, encoding: str | None, **options: Any) -> Document:
    study = {name: options.pop(name) for name in STUDY_OPTIONS if name in options}
    if bool(rate) != bool(out):
        raise InputError("--rate and --out go together: what to rate, and the file that the ratings are added to.")
    if study and not rate:
        raise InputError(f"{STUDY_OPTIONS[next(iter(study))]} is for collecting ratings. Give --rate, or leave it out.")
    if encoding is not None and not (rate or options["data"]):
        raise InputError("--encoding is for the files of --rate and --data. Give one of them, or leave it out.")
    import_extra("uvicorn" if rate else "gradio", "app")
    # Participants must not reach the runs, so beside a study the researcher's app has a port of its own.
    if not rate or any(options.values()):
        from roomread.app.building import serve

        serve(port + bool(rate), in_background=bool(rate), encoding=encoding, **options)
    if rate and out:
        from roomread.lab.rating.server import serve_study

        serve_study(rate, out, port=port, encoding=encoding, **{"host": "127.0.0.1", **study})
    return {}


def _doctor() -> Document:
    from roomread.cli.doctor import diagnose

    return diagnose()


_COMMANDS: dict[str, tuple[Callable[..., Document], Callable[[Document], str]]] = {
    "demo": (_demo, printing.demo),
    "list": (_list, printing.tasks),
    "doctor": (_doctor, printing.doctor),
    "cache": (lambda **options: roomread.cache(**options), printing.cache),
    "run": (lambda **options: roomread.run(**options), printing.results),
    "score": (lambda **options: roomread.score(**options), printing.results),
    "check-judge": (lambda **options: roomread.check_judge(**options), experiments.judge_check),
    "compare": (lambda runs, **options: roomread.compare(*runs, **options), experiments.comparison),
    "ablate": (lambda **options: roomread.ablate(**options), experiments.ablation),
    "actions": (lambda **options: roomread.actions(**options), printing.written),
    "finetune": (lambda **options: roomread.finetune(**options), experiments.finetuning),
    "report": (lambda runs, **options: roomread.report(*runs, **options), printing.written),
    "export": (lambda runs, **options: roomread.export(*runs, **options), printing.written),
    "publish": (lambda **options: roomread.publish(**options), printing.published),
    "submit": (lambda **options: roomread.submit(**options), printing.submitted),
    "verify": (lambda **options: roomread.verify(**options), printing.results),
    "leaderboard": (lambda **options: roomread.leaderboard(**options), printing.checked),
    "app": (_app, lambda document: "The app has stopped."),
    "build": (lambda **options: roomread.build(**options), printing.built),
    "import": (study.import_study, study.imported),
    "fetch": (lambda **options: roomread.fetch(**options), printing.fetched),
}
