"""The tasks that take any table of questions."""

import functools
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

from roomread.errors import InputError, unknown
from roomread.io import Column, clock
from roomread.io.digests import text_version
from roomread.io.subtitles import parse_subtitles
from roomread.media.parts import Part, Text
from roomread.media.transcript import lines_within
from roomread.request import Reply, Request
from roomread.sources.tables import TableSource
from roomread.tasks.base import Task
from roomread.tasks.baselines import Baseline
from roomread.tasks.choice import ChoicePresenter, ChoiceTask
from roomread.tasks.presenter import Presenter
from roomread.tasks.prompts import Template, render
from roomread.tasks.random_baselines import another_videos_answer
from roomread.tasks.reader import DataReader, FindFile
from roomread.tasks.records import Clip, DatasetRow, Outcome, Span
from roomread.tasks.requests import clip_parts, item_request
from roomread.tasks.settings import Config, Setting, column_pairs
from roomread.tasks.tables.answers import FORMS
from roomread.tasks.tables.rows import read_questions
from roomread.wrappers import open_answer

_MOST_GROUPS = 500
_CHOICE = """\
Answer a multiple-choice question about a video.
{media}
Question: {question}
{options}
Reply with the letter of the best option, and nothing else."""
_OPEN = """\
Answer a question about a video, in one sentence.
{media}
Question: {question}"""


class _TableReader(DataReader):
    def clip_files(self, rows: Sequence[DatasetRow]) -> tuple[str, ...]:
        has_subtitles_file = rows[0]["table_subtitles_file"]
        return tuple(kind for kind in super().clip_files(rows) if kind == "video" or has_subtitles_file)

    def check_scoring_settings(self, rows: Sequence[DatasetRow]) -> None:
        headers = _headers(rows)
        for name in _grouping_columns(self.config):
            if name not in headers and not Column(name).header_in(headers):
                raise InputError(f"--set group_by: {unknown('column', name, headers)}")
            count = len({_group(row, name) for row in rows})
            if count > _MOST_GROUPS:
                raise InputError(
                    f"--set group_by: {name} has {count} values. Name a column with at most {_MOST_GROUPS}."
                )


class _TablePresenter(Presenter):
    def played_span(self, row: DatasetRow, clip: Clip) -> Span:
        return _shown_span(row, self.config)


class TableTask(Task):
    """A task on a table that the user gives. It has no dataset script, and `all` leaves it out."""

    data_help = "Give a table (Parquet, JSON, JSON Lines, CSV or xlsx), its folder or a Hub dataset as --data."
    inputs = ("video", "audio", "transcript")
    is_trainable = True
    reader = _TableReader
    presenter = _TablePresenter
    settings: ClassVar[tuple[Setting, ...]] = (
        Setting("columns", "", "the table's own headers, as in video=clip,answer=gold", for_predictions=True),
        Setting("group_by", "", "the columns to give scores by, with commas between them", scoring_only=True),
        Setting(
            "span",
            "cut",
            "cut the clip from start to end; or show it all, and tell the times",
            choices=("cut", "tell"),
        ),
        Setting("subset", "", "a Hub dataset's config, or one of a folder's tables", for_predictions=True),
    )

    def source(self, config: Config, data: str | Path, media: str | Path | None, revision: str | None) -> TableSource:
        def read(paths: Sequence[Path]) -> list[dict[str, Any]]:
            versions = tuple(text_version(path) for path in paths)
            return _cached_questions(tuple(paths), versions, config.settings["columns"], config.settings.get("answers"))

        shows_subtitles = "transcript" in self.files(config)
        return TableSource(read, data, media, revision, config.settings["subset"], shows_subtitles=shows_subtitles)

    def with_data(self, config: Config, dataset: str, rows: Sequence[DatasetRow], find: FindFile) -> Config:
        self.reader(self, config).check_scoring_settings(rows)
        if config.settings["span"] == "tell" and all(row["start_seconds"] is None for row in rows):
            raise InputError("--set span has no effect, since no question has a start or an end. Leave it out.")
        return config

    def unavailable_reason(self, row: DatasetRow, clip: Clip, config: Config) -> str | None:
        start = row["start_seconds"]
        duration = clip.duration_seconds
        if start is not None and duration is not None and start > duration:
            return f"it starts at {start:g} s, and {row['file']} lasts {duration:g} s. Times are in seconds."
        return None

    def media(self, row: DatasetRow, clip: Clip, config: Config) -> Sequence[Part]:
        start, end = _shown_span(row, config)
        parts = clip_parts(clip, config, start, end)
        if row["subtitles"] and _shows_subtitles(config):
            parts.append(Text(f"\nTranscript:\n{_subtitles_in_cell(row, start, end)}"))
        return parts

    def question(self, row: DatasetRow, config: Config) -> str:
        start = row["start_seconds"]
        end = row["end_seconds"]
        if config.settings["span"] == "cut" or start is None:
            return str(row["question"])
        if end is None:
            return f"From {clock(start)}: {row['question']}"
        return f"Between {clock(start)} and {clock(end)}: {row['question']}"

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        return {name: _group(row, name) for name in _grouping_columns(config)}

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        rows = [outcome.row for outcome in outcomes]
        without_subtitles = sum(not (row["subtitles"] or row["table_subtitles_file"]) for row in rows)
        if without_subtitles and _shows_subtitles(config):
            return [f"{without_subtitles} items have no subtitles, and were asked without any."]
        return []


class _ChoiceReader(_TableReader):
    def label_columns(self) -> tuple[str, ...]:
        # A run that read 0 and 1 as indices keeps its replies when they are stated to be truth values.
        return ("answer", "also_right") if self.config.settings["answers"] == "truth" else ()


class _ChoicePresenter(_TablePresenter, ChoicePresenter):
    """Shows an item's options, and plays its span."""


class Choice(TableTask, ChoiceTask):
    name = "choice"
    summary = "Multiple-choice questions from a table of your own"
    reader = _ChoiceReader
    presenter = _ChoicePresenter
    settings = (
        *TableTask.settings,
        Setting(
            "answers",
            "auto",
            "how the answers are written",
            choices=("auto", *FORMS),
            for_predictions=True,
            only_reads_data=True,
        ),
    )

    def prompt(self, config: Config) -> str:
        return _CHOICE

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> str | None:
        """An option that is also right is read as the item's answer."""
        chosen = super().predict(row, replies, config)
        labels = self.labels(row, config)
        also_right = [labels[position] for position in row["also_right"]]
        return labels[row["answer"]] if chosen in also_right else chosen


class Open(TableTask):
    name = "open"
    summary = "Open questions from a table of your own, graded by a judge"
    metric = "judged_accuracy"
    judged = True

    def templates(self, config: Config) -> Mapping[str, Template]:
        return {self.name: Template(_OPEN, ("question",), ("media",))}

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        requests = []
        for row in clip.rows:
            media = self.media(row, clip, config)
            parts = render(config.templates[self.name], media, question=self.question(row, config))
            requests.append(item_request(row, parts, config))
        return requests

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> str | None:
        return open_answer(replies[-1].text or "") or None

    def reference(self, row: DatasetRow, config: Config) -> str:
        return str(row["reference_answer"])

    def baselines(self) -> Mapping[str, Baseline]:
        return {**super().baselines(), "random": another_videos_answer}


@functools.lru_cache(maxsize=1)  # The conditions of an ablation all read the same table.
def _cached_questions(
    paths: tuple[Path, ...], versions: tuple[object, ...], columns: str, answers: str | None
) -> list[dict[str, Any]]:
    """`versions` is only part of the cache's key, so that a file that has changed is read again."""
    return read_questions(list(paths), column_pairs(columns), answers)


def _shown_span(row: DatasetRow, config: Config) -> Span:
    if config.settings["span"] == "cut":
        return row["start_seconds"] or 0.0, row["end_seconds"]
    return 0.0, None


def _shows_subtitles(config: Config) -> bool:
    return "transcript" in config.inputs and not config.transcribed


def _subtitles_in_cell(row: DatasetRow, start_seconds: float, end_seconds: float | None) -> str:
    """The lines within a span, or all of the cell if it has no times."""
    subtitles = row["subtitles"]
    if "-->" not in subtitles:
        return f"{subtitles}\n"
    return lines_within(parse_subtitles(subtitles, row["id"]), start_seconds, end_seconds)


def _headers(rows: Sequence[DatasetRow]) -> list[str]:
    """The table's headers, in the order in which they first occur."""
    cells: dict[str, Any] = {}
    for row in rows:
        cells.update(row["table_cells"])
    return list(cells)


def _grouping_columns(config: Config) -> list[str]:
    return [name.strip() for name in config.settings["group_by"].split(",") if name.strip()]


def _group(row: DatasetRow, column: str) -> str:
    cells = row["table_cells"]
    header = column if column in cells else Column(column).header_in(list(cells))
    return str(cells.get(header) or "(none)")
