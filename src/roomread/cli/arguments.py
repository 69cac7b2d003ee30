"""The command line. An option's `dest` is the Python interface's name for it."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from roomread import __version__, demo
from roomread.cli import hub_arguments, study
from roomread.cli.options import (
    JUDGE_OPTIONS,
    JsonPairs,
    Pairs,
    add_options,
    add_sections,
)
from roomread.options import declared_options
from roomread.sources.scripts import dataset_names

_EXIT = "exit status: 0 complete, 2 bad usage or input, 3 incomplete, 130 interrupted"


def parse(argv: Sequence[str] | None) -> argparse.Namespace:
    return build_parser().parse_args(argv)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="roomread", description="Measure how well multimodal models understand people.", epilog=_EXIT
    )
    parser.add_argument("--version", action="version", version=f"roomread {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, summary: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, epilog=_EXIT, allow_abbrev=False)
        sub.add_argument("--json", action="store_true", help="print one JSON document, and nothing else")
        return sub

    _demo(command("demo", "run a small model and a local judge on generated clips"))
    command("list", "show the tasks, their settings and where their data comes from")
    command("doctor", "check torch, torchcodec, FFmpeg and the device")
    cache = command("cache", "show the vision features that are kept on disk")
    cache.add_argument("--clear", action="store_true", help="remove them all")
    _run(command("run", "ask a model a task's questions, judge and score; the same command resumes"))
    _score(command("score", "judge and score a run, or a file of replies, with no media and no model"))
    _check_judge(command("check-judge", "measure how far a judge agrees with people"))
    _compare(command("compare", "test the differences between runs, paired by item"))
    _ablate(command("ablate", "run a task's conditions with one pass over each clip, and compare them"))
    _actions(command("actions", "label the actions in clips with PoseC3D, for MimeQA's actions condition"))
    _finetune(command("finetune", "train a LoRA adapter on some videos, and score the others before and after"))
    _report(command("report", "write one HTML page about some runs"))
    _export(command("export", "write a table or a figure about some runs"))
    _build(command("build", "write a dataset that plain datasets.load_dataset opens"))
    study.arguments(command("import", "turn a folder of your own clips, subtitles and ratings into a dataset"))
    _fetch(command("fetch", "download the YouTube spans that a dataset names, with yt-dlp"))
    hub_arguments.publish(command("publish", "put the datasets, metrics and Spaces on the Hub"))
    hub_arguments.submit(command("submit", "pack a run's replies for the leaderboard"))
    hub_arguments.verify(command("verify", "score a submission again from its replies"))
    hub_arguments.leaderboard(command("leaderboard", "check submissions and rebuild the leaderboard"))
    hub_arguments.app(commands.add_parser("app", help="serve the Space's app on this machine", allow_abbrev=False))
    return parser


def _demo(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--out", type=Path, metavar="DIR", help="where to keep it (default: a temporary folder)")
    parser.add_argument("--model", default=demo.MODEL, metavar="SPEC", help="default: %(default)s")
    parser.add_argument("--judge", default=demo.JUDGE, metavar="SPEC", help="default: %(default)s")


def _run(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("task", metavar="TASK", help="a task from `roomread list`, a benchmark, or all")
    parser.add_argument("--out", required=True, metavar="RUN", help="the run's folder")
    add_sections(parser, declared_options(), required=["model"])


def _score(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("target", metavar="RUN_OR_TASK", help="a run's folder, or a task with --predictions")
    parser.add_argument("--predictions", metavar="FILE", help="a table of id and reply, or an official result file")
    parser.add_argument("--out", metavar="RUN", help="keep the predictions and their verdicts as a run")
    add_sections(parser, ["data", "split", "encoding", *JUDGE_OPTIONS, "prompt", "protocol", "settings", "name"])


def _check_judge(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="FILE", help="a table of question, reference, candidate, and correct or grade")
    parser.add_argument("--out", metavar="DIR", help="keep the verdicts here, so that none is asked twice")
    add_options(parser, "encoding")
    add_options(parser.add_argument_group("judging"), *JUDGE_OPTIONS, "prompt", required=["judge"])


def _compare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="the first is the base")
    parser.add_argument("--allow-mismatch", action="store_true", help="accept other items, protocols or judges")
    parser.add_argument("--out", metavar="FILE", help="also write a table or a figure, as export does")


def _ablate(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--conditions", metavar="A,B", help="some of those that `roomread list` shows (default: all)")
    parser.add_argument(
        "--vary", action=Pairs, metavar="KEY=A,B", help="a grid, such as frames=4,8 or inputs=video+audio,none"
    )
    _run(parser)


def _finetune(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--folds", type=int, metavar="K", help="hold out each of K parts in turn, in place of 20%%")
    parser.add_argument("--transfer", action="append", metavar="TASK", help="also score this before and after")
    parser.add_argument(
        "--train-arg", dest="train_args", action=JsonPairs, metavar="KEY=VALUE", help="epochs, learning_rate, rank..."
    )
    _run(parser)


def _report(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="runs, or folders of them")
    parser.add_argument("--out", required=True, metavar="FILE.html", help="the page to write")
    parser.add_argument("--all-frames", action="store_true", help="show every item's frames, however long it takes")


def _export(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("runs", nargs="+", metavar="RUN", help="runs, or folders of them")
    parser.add_argument(
        "--out",
        required=True,
        metavar="FILE",
        help="a table (.csv, .md, .tex, .parquet), a figure (.svg, .png, .pdf), "
        "or all results for a journal (.docx, .xlsx)",
    )
    parser.add_argument("--table", metavar="NAME", help="main, paper, scores, groups, items, long, compare, curve...")
    parser.add_argument("--allow-mismatch", action="store_true", help="with --table compare, as in compare")
    parser.add_argument(
        "--size", type=int, metavar="N", help="the replies in a sample for people to grade (default: 100)"
    )


def _build(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="DATASET", help=f"one of: {', '.join(dataset_names())}")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder to write")
    parser.add_argument("--data", metavar="SOURCE", help="the official files: a folder or a Hub id")
    parser.add_argument("--media", metavar="DIR", help="the clips' folder, if apart from the data")
    parser.add_argument("--no-media", dest="with_media", action="store_false", help="write the annotations only")
    add_options(parser, "encoding")


def _actions(parser: argparse.ArgumentParser) -> None:
    def option(name: str, kind: type, metavar: str, summary: str) -> None:
        parser.add_argument(name, type=kind, metavar=metavar, help=summary, default=argparse.SUPPRESS)

    parser.add_argument("source", metavar="DATASET_OR_FOLDER", help="mimeqa, a copy of it, or any folder of clips")
    parser.add_argument("--out", required=True, metavar="FILE", help="the CSV file; the same command resumes")
    option("--weights", str, "FILE", "PoseC3D's checkpoint (default: download the published one)")
    option("--detector", str, "MODEL", "finds people (default: PekingU/rtdetr_r50vd)")
    option("--pose", str, "MODEL", "finds their 17 joints (default: usyd-community/vitpose-base-simple)")
    option("--window", float, "SECONDS", "the length that one label covers (default: 3)")
    option("--stride", float, "SECONDS", "from one window's start to the next (default: 1.5)")
    option("--fps", float, "N", "the frames a second in which poses are found (default: 8)")
    option("--threshold", float, "SCORE", "the detector's least score for a person (default: 0.7)")
    option("--people", int, "N", "how many of the largest people count (default: 2)")
    parser.add_argument("--all-views", action="store_true", help="average twenty views of a window, in place of one")
    option("--draw", str, "DIR", "write each clip with its skeletons into this folder")
    option("--limit", int, "N", "take only the first N clips")
    option("--device", str, "NAME", "cpu, mps, cuda or cuda:N (default: a GPU where there is one)")
    add_options(parser, "encoding")


def _fetch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("name", metavar="DATASET", help="one that names its clips by YouTube id, such as social_iq")
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder to fill, and then to give as --media")
    parser.add_argument("--data", metavar="SOURCE", help="the official files")
    parser.add_argument("--trims", metavar="FILE", help="Social-IQ 2.0's trims.json, if it is not in the data")
    parser.add_argument("--url", metavar="ADDRESS", help="a mirror in place of YouTube, with {id} for the video's id")
    parser.add_argument("--cookies", metavar="FILE_OR_BROWSER", help="where YouTube asks you to sign in")
    add_options(parser, "encoding")
