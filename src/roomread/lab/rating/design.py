"""A study's trials and questions: emotions in dialogues, relationships in clips, or grades for a model's replies."""

import functools
import logging
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from roomread.analysis.metrics import metric_file
from roomread.errors import ClipError, InputError, unknown
from roomread.io import Column, digest, parse_seconds, read_table
from roomread.lab.rating.wording import CHINESE_ENDS, LANGUAGES, POLES, texts
from roomread.lab.study.answers import number_in
from roomread.media import timeline_of
from roomread.options import RunOptions
from roomread.tasks.base import Task
from roomread.tasks.configure import configure_one
from roomread.tasks.emotion.dialogues import task_in
from roomread.tasks.emotion.rating_scales import USUAL, Scale, given_scales, scale_header
from roomread.tasks.locations import open_source
from roomread.tasks.records import Clip, DatasetRow, Span
from roomread.tasks.registry import all_tasks
from roomread.tasks.settings import Config

log = logging.getLogger(__name__)

TASKS = ("recognition", "prediction", "relationships")

_CASE = tuple(Column(name, required=name != "context") for name in ("context", "question", "reference", "candidate"))
_PAIR = (*map(Column, ("clip", "subject", "target")), *(Column(name, required=False) for name in ("start", "end")))
_MOST_POINTS = 11


def trial_id(about: Mapping[str, str]) -> str:
    """A trial's id, which is the same after another program has saved `1` as `1.0`."""
    numbers = {name: number_in(about[name]) for name in ("utterance", "start", "end") if name in about}
    plain = {name: number for name, number in numbers.items() if number is not None}
    return digest(list({**about, **plain, "task": task_in(about.get("task", ""))}.values()))


@dataclass(frozen=True)
class RatingQuestion:
    #: Where its answer goes in the file.
    column: str
    #: What is saved for each answer, and what the participant reads.
    options: Mapping[str, str]
    title: str = ""
    #: What the two ends of a scale mean.
    ends: tuple[str, str] | None = None
    takes_several: bool = False


@dataclass(frozen=True)
class Trial:
    #: The columns that name it in the file.
    about: Mapping[str, str]
    asked: str
    #: Who says what. The last line is the one to rate.
    lines: Sequence[tuple[str, str]] = ()
    #: Trials of one block come together, and in their order.
    block: str = ""
    #: Gives its file and the span to show, or raises ClipError.
    find_clip: Callable[[], tuple[Path, Span]] | None = field(default=None, compare=False)

    @functools.cached_property
    def id(self) -> str:
        return trial_id(self.about)


@dataclass(frozen=True)
class Design:
    trials: Sequence[Trial]
    questions: Sequence[RatingQuestion]
    language: str
    #: The context that a judge gets too. Participants read it with the instructions.
    guidance: str = ""
    #: Whether a trial gives away the answer to the one before it.
    hides_the_next: bool = False


def design_of(
    path: Path,
    task: str | None,
    *,
    language: str = "en",
    several: bool = False,
    scales: Mapping[str, str] | None = None,
) -> Design:
    """`path` is a dataset's folder, a table of pairs of people, or a sample of replies from `roomread export`."""
    if language not in LANGUAGES:
        raise InputError(unknown("language", language, LANGUAGES))
    table = read_table(path, _CASE, _PAIR) if path.is_file() else None
    if table is None and task != "relationships":
        design = _emotions(path, task or "recognition", language, several, given_scales(scales or {}))
    elif several or scales:
        raise InputError("--several and --scale are for an emotion dataset. Leave them out.")
    elif table is not None and "candidate" in table.columns:
        design = _grades(table, language)
    else:
        design = _relationships(_pairs_in_dataset(path) if table is None else _pairs_in_table(table, path), language)
    if table is not None and task and (task != "relationships" or "candidate" in table.columns):
        log.warning("--rate-task %s has no effect, since the columns of %s decide what is rated.", task, path)
    if not design.trials:
        raise InputError(f"{path} has nothing to rate{f' for {task}' if task else ''}.")
    return design


def _emotions(path: Path, kind: str, language: str, several: bool, scales: Mapping[str, Scale]) -> Design:
    task, words, trials = all_tasks()[f"emotion/{kind}"], texts(language), []
    source = open_source(task, config := configure_one(task, RunOptions()), path)
    # These are the task's own items, so that people see exactly what a model sees.
    rows = task.items([{**row, kind: []} for row in source.rows(task.split)], config)
    for row in rows:
        lines = [(name, text or "") for name, text in (*row["earlier"], (row["speaker"], row["text"]))]
        person = row["speaker"] if kind == "recognition" else row["listener"] or words["listener"]
        about = {"dialogue": row["dialogue"], "utterance": str(row["utterance"]), "task": kind}
        find = functools.partial(_clip_of, source, task, config, row) if row["file"] else None
        trials.append(Trial(about, words[kind].format(person), lines, row["dialogue"], find))
    labels = zip(rows[0]["labels"], rows[0]["chinese_labels"], strict=True) if rows else ()
    options = {name: (chinese if language == "zh" else "") or name for name, chinese in labels}
    questions = [RatingQuestion("emotion", options, words["several"] if several else "", takes_several=several)]
    questions += [_scale_question(scale, language) for scale in scales.values()]
    return Design(trials, questions, language, hides_the_next=kind == "prediction")


def _clip_of(source: Any, task: Task, config: Config, row: DatasetRow) -> tuple[Path, Span]:
    path = source.fetch("video", row, task.split)
    return path, task.presenter(task, config).played_span(
        row, Clip([row], {"video": path}, timeline_of(path).duration_seconds, [row])
    )


def _scale_question(scale: Scale, language: str) -> RatingQuestion:
    if scale.low % 1 or scale.high % 1 or scale.high - scale.low >= _MOST_POINTS:
        raise InputError(f"--scale {scale.scale}: give whole numbers with at most {_MOST_POINTS} points, such as 1:9.")
    points = [str(point) for point in range(int(scale.low), int(scale.high) + 1)]
    title, low, high = scale.scale.replace("_", " ").capitalize(), scale.low_label, scale.high_label
    if language == "zh":
        title, low, high = (*USUAL.get(scale.scale, ("", "", ()))[2], title)[0], CHINESE_ENDS[low], CHINESE_ENDS[high]
    return RatingQuestion(scale_header(scale), dict(zip(points, points, strict=True)), title, (low, high))


Pair = tuple[dict[str, str], Callable[[], tuple[Path, Span]]]


def _relationships(pairs: Sequence[Pair], language: str) -> Design:
    asked, points = texts(language)["relationship"], {str(n): f"{n:+d}" if n else "0" for n in range(-2, 3)}
    trials = [
        Trial(about, asked.format(about["subject"], about["target"]), (), about["clip"], find) for about, find in pairs
    ]
    poles = {letter: each[LANGUAGES.index(language)] for letter, each in POLES.items()}
    return Design(
        trials,
        [RatingQuestion(letter, points, name, (low, high)) for letter, (name, low, high) in poles.items()],
        language,
    )


def _pairs_in_table(table: Any, path: Path) -> list[Pair]:
    def find(clip: str, span: Span) -> tuple[Path, Span]:
        if not (path.parent / clip).is_file():
            raise ClipError(f"{clip} is not beside {path.name}. Give the file's whole name.")
        return path.parent / clip, span

    pairs: list[Pair] = []
    for row in table:
        start, end = (row.parse(name, parse_seconds) if row.get(name) else None for name in ("start", "end"))
        about = {"clip": row.require("clip"), "start": row.plain("start"), "end": row.plain("end")}
        about |= {name: row.require(name) for name in ("subject", "target")}
        pairs.append((about, functools.partial(find, about["clip"], (start or 0.0, end))))
    return pairs


def _pairs_in_dataset(path: Path) -> list[Pair]:
    task, pairs = all_tasks()["pivots/scoring"], list[Pair]()
    source = open_source(task, config := configure_one(task, RunOptions()), path)
    for row in {row["record"]: row for row in source.rows(task.split)}.values():
        find = functools.partial(_clip_of, source, task, config, row)
        try:
            file, (start, end) = find()
            about = {"clip": file.name, "start": f"{start:g}", "end": "" if end is None else f"{end:g}"}
        except ClipError:  # This is reported with the other errors when the clips are checked.
            about = {"clip": row["video_id"], "start": "", "end": ""}
        pairs.append(({**about, "subject": row["subject"], "target": row["target"]}, find))
    return pairs


def _grades(table: Any, language: str) -> Design:
    """The trials for grading replies, on the same scale that the judge uses."""
    words, is_graded = texts(language), "context" in table.columns
    column = "grade" if is_graded else "correct"
    rubric = metric_file("response_quality" if is_graded else "judged_accuracy", "rubric").RUBRIC
    grades = {grade: f"{grade}: {meaning}" for grade, meaning in re.findall(r"(?m)^(\d+): (.+)", rubric)}
    cases = [{each.name: row.text(each.name) for each in _CASE if each.name in table.columns} for row in table]
    trials = [Trial(case, words[column], [(words[name], text) for name, text in case.items()]) for case in cases]
    question = RatingQuestion(column, grades if is_graded else {name: words[name] for name in ("yes", "no")})
    return Design(trials, [question], language, guidance=rubric.partition("\n\n")[0])
