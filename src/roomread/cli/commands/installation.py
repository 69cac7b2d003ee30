"""`demo`, `list`, `doctor` and `cache`: trying an installation, and seeing what it holds."""

import argparse
from pathlib import Path

import roomread
from roomread import demo
from roomread.cli.command import Command, ExitStatus, Output


def _add_demo_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to keep it (default: a temporary folder)")
    parser.add_argument("--model", default=demo.MODEL, metavar="SPEC", help="default: %(default)s")
    parser.add_argument("--judge", default=demo.JUDGE, metavar="SPEC", help="default: %(default)s")


def _demo(out: Path | None, model: str, judge: str) -> Output:
    from roomread.cli.printing.demo import demo_text
    from roomread.demo.first_run import run_demo

    return Output.of(run_demo(out, model=model, judge=judge), demo_text)


def _list() -> Output:
    from roomread.cli.printing.installation import tasks_text
    from roomread.tasks.listing import describe_tasks

    return Output.of_dict(describe_tasks(), tasks_text)


def _doctor() -> Output:
    from roomread.cli.doctor import diagnose
    from roomread.cli.printing.installation import diagnosis_text

    diagnosis = diagnose()
    status = ExitStatus.COMPLETE if diagnosis.ok else ExitStatus.BAD_INPUT
    return Output(diagnosis.to_json, lambda: diagnosis_text(diagnosis), status)


def _add_cache_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--clear", action="store_true", help="remove them all")


def _cache(clear: bool) -> Output:
    from roomread.cli.printing.installation import cache_text

    return Output.of_dict(roomread.cache(clear=clear), cache_text)


DEMO = Command(
    "demo", "run a small model and a local judge on generated clips", _demo, _add_demo_arguments, resumes=True
)
LIST = Command("list", "show the tasks, their settings and where their data comes from", _list)
DOCTOR = Command("doctor", "check torch, torchcodec, FFmpeg and the device", _doctor)
CACHE = Command("cache", "show the vision features that are kept on disk", _cache, _add_cache_arguments)
