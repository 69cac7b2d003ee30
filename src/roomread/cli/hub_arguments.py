"""The arguments of the commands for the Hub and the app."""

import argparse
from typing import Any

from roomread.cli.options import JUDGE_OPTIONS, Pairs, Places, add_options

_DATA = "the tasks' data: a folder of datasets, or DATASET=SOURCE for each"
#: By their names in Python, the flags that shape a study.
STUDY_OPTIONS = {"task": "--rate-task", "scales": "--scale", "completion_code": "--completion-code"}
STUDY_OPTIONS |= {name: f"--{name}" for name in ("several", "consent", "instructions", "language", "seed", "host")}
STUDY_OPTIONS["audio_track"] = "--audio-track"


def publish(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--namespace", required=True, metavar="NAME", help="your user or organisation on the Hub")
    parser.add_argument("--data", action=Places, metavar="DATASET=SOURCE", help=_DATA)
    parser.add_argument(
        "--may-redistribute", action="append", metavar="DATASET", help="you may pass on its annotations and clips"
    )
    parser.add_argument("--widgets", action="store_true", help="Gradio Spaces for the metrics, in place of static ones")
    parser.add_argument(
        "--hardware",
        choices=("zero-a10g", "cpu-basic", "static"),
        default="zero-a10g",
        help="for a new Space (default: %(default)s, which is ZeroGPU); static is the leaderboard alone",
    )
    parser.add_argument("--dry-run", metavar="DIR", help="write it all into DIR, with no token and no network")
    add_options(parser, "encoding")


def submit(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", metavar="RUN", help="a run, a folder of them, or a submission's file")
    parser.add_argument("--to", metavar="REPO_OR_DIR", help="a results dataset, or a folder (default: the run's)")
    parser.add_argument("--name", metavar="LABEL", help="what the leaderboard calls the model")
    parser.add_argument("--link", metavar="URL", help="the model's page (default: its page on the Hub)")
    parser.add_argument("--weights", choices=("open", "proprietary"))
    parser.add_argument("--size", metavar="TEXT", help="its parameters, such as 7B")
    parser.add_argument("--trained-on-benchmark", choices=("yes", "no"))
    parser.add_argument(
        "--eval-results", metavar="REPO_OR_DIR", help="also write the Hub's entry for the model's repository"
    )
    parser.add_argument(
        "--benchmarks", metavar="OWNER", help="whose datasets that entry names (default: the owner of --to)"
    )


def verify(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("submission", metavar="SUBMISSION", help="a submission's file, or a folder of them")
    parser.add_argument("--data", action=Places, metavar="SOURCE", help=_DATA)
    add_options(parser, "encoding")
    add_options(parser, *JUDGE_OPTIONS)


def leaderboard(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="REPO_OR_DIR", help="a results dataset, or a folder of submissions")
    parser.add_argument("--out", required=True, metavar="DIR", help="for the boards, the static page and the verdicts")
    parser.add_argument("--data", action=Places, metavar="SOURCE", help=_DATA)
    parser.add_argument("--push", action="store_true", help="commit the boards to the results dataset")
    add_options(parser, "encoding")
    add_options(parser, *JUDGE_OPTIONS)


def app(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--runs", metavar="DIR", help="the runs to explore")
    parser.add_argument("--port", type=int, default=7860, metavar="N", help="default: %(default)s")
    parser.add_argument(
        "--results", metavar="REPO_OR_DIR", help="a results dataset, or the --out of `roomread leaderboard`"
    )
    parser.add_argument("--data", action=Places, metavar="SOURCE", help=f"for checking submissions, {_DATA}")
    parser.add_argument("--model", dest="models", action="append", metavar="SPEC", help="a model to offer under Try it")
    add_options(parser, "encoding")
    add_options(parser, *JUDGE_OPTIONS)
    study = parser.add_argument_group("collecting ratings")
    study.add_argument(
        "--rate", metavar="SOURCE", help="a dataset, a table of pairs, or a sample from `roomread export`"
    )
    study.add_argument("--out", metavar="FILE", help="the CSV file that ratings are added to")

    def option(name: str, summary: str, **more: Any) -> None:
        study.add_argument(STUDY_OPTIONS[name], dest=name, help=summary, default=argparse.SUPPRESS, **more)

    option("task", "default: recognition", choices=("recognition", "prediction", "relationships"))
    option("several", "let participants choose several emotions", action="store_true")
    option("scales", "also ask for a rating, such as valence=1:9", action=Pairs, metavar="NAME=LOW:HIGH")
    option("consent", "your consent form, as a text file", metavar="FILE")
    option("instructions", "your instructions, as a text file", metavar="FILE")
    option("language", "of the page and the emotions (default: en)", choices=("en", "zh"))
    option("completion_code", "shown at the end (default: one for each participant)", metavar="TEXT")
    option("audio_track", "for clips with several sound tracks: mix, or the number of one", metavar="TRACK")
    option("seed", "for each participant's order of dialogues (default: 0)", type=int, metavar="N")
    option("host", "the address to listen on; 0.0.0.0 for other devices (default: 127.0.0.1)", metavar="ADDRESS")
