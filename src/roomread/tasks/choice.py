"""What multiple-choice tasks share."""

import string
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from roomread.media.parts import Part
from roomread.request import Decoding, Reply, Request
from roomread.tasks.base import Task, clip_parts, item_request
from roomread.tasks.baselines import Baseline
from roomread.tasks.options import parse_option
from roomread.tasks.presenter import Presenter
from roomread.tasks.prompts import Template, render
from roomread.tasks.records import Clip, Columns, DatasetRow, Outcome
from roomread.tasks.settings import Config

LETTERED = """\
Answer a multiple-choice question about the people in a video.
{media}
Question: {question}
{options}
Reply with the letter of the best option, and nothing else."""


class ChoicePresenter(Presenter):
    task: "ChoiceTask"

    def question(self, row: DatasetRow) -> str:
        return f"{super().question(row)}\n{_listed_options(self.task, row, self.config)}"


class ChoiceTask(Task):
    """A multiple-choice task, whose rows have `question`, `options` and `answer`, the right option's index from 0.

    A subclass needs only `name`, `summary` and `dataset`.
    """

    metric = "choice_accuracy"
    presenter: ClassVar[type[Presenter]] = ChoicePresenter

    def baselines(self) -> Mapping[str, Baseline]:
        return {**super().baselines(), "random": self._random}

    def labels(self, row: DatasetRow, config: Config) -> Sequence[str]:
        """What the prompt calls an item's options: A, B, C and so on."""
        return string.ascii_uppercase[: len(row["options"])]

    def prompt(self, config: Config) -> str:
        """The default template, with the fields `{media}`, `{question}` and `{options}`."""
        return LETTERED

    def decoding(self, protocol: str, settings: Mapping[str, Any]) -> Decoding:
        # Room for a model that says a sentence around its letter.
        return Decoding(max_tokens=64)

    def templates(self, config: Config) -> Mapping[str, Template]:
        return {self.name: Template(self.prompt(config), ("question", "options"), ("media",))}

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        def request(row: DatasetRow) -> Request:
            fields = {"question": self.question(row, config), "options": _listed_options(self, row, config)}
            return item_request(
                row, render(config.templates[self.name], self.media(row, clip, config), **fields), config
            )

        return [request(row) for row in clip.rows]

    def media(self, row: DatasetRow, clip: Clip, config: Config) -> Sequence[Part]:
        """The parts that an item's prompt shows. By default, they cover the whole clip."""
        return clip_parts(clip, config)

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> str | None:
        return parse_option(replies[-1].text, row["options"], labels=self.labels(row, config))

    def reference(self, row: DatasetRow, config: Config) -> str | None:
        return None if row["answer"] is None else self.labels(row, config)[row["answer"]]

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        """Where the options are one set of labels in any order, answers are compared by label and not by letter."""
        columns = super().columns(outcomes, config)
        rows = [outcome.row for outcome in outcomes]
        if not _share_their_options(rows) or "labels" in self.metric_options(rows, config):
            return columns
        # Each option is called by the letter that it has in the first row.
        first = dict(zip(_plain_options(rows[0]), self.labels(rows[0], config), strict=True))
        renamings = [dict(zip(self.labels(r, config), map(first.get, _plain_options(r)), strict=True)) for r in rows]
        for name in ("predictions", "references"):
            columns[name] = [own.get(letter, letter) for own, letter in zip(renamings, columns[name], strict=True)]
        return columns

    def _commonest(self, rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
        if not _share_their_options(rows):
            return super()._commonest(rows, config)
        answers = Counter(_plain_options(row)[row["answer"]] for row in rows if row["answer"] is not None)
        ((label, _),) = answers.most_common(1)
        letters = {row["id"]: self.labels(row, config)[_plain_options(row).index(label)] for row in rows}
        return lambda request: letters[request.items[0]]

    def _random(self, rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
        labels = {row["id"]: self.labels(row, config) for row in rows}
        return lambda request: request.random().choice(labels[request.items[0]])


def _listed_options(task: ChoiceTask, row: DatasetRow, config: Config) -> str:
    labelled = zip(task.labels(row, config), row["options"], strict=True)
    return "\n".join(f"{label}. {text}" for label, text in labelled)


def _share_their_options(rows: Sequence[DatasetRow]) -> bool:
    """Whether every row offers the same distinct options, as in a classification."""
    first = sorted(set(_plain_options(rows[0]))) if rows else None
    return bool(first) and all(sorted(_plain_options(row)) == first for row in rows)


def _plain_options(row: DatasetRow) -> list[str]:
    return [option.strip().rstrip(".。").casefold() or option for option in row["options"]]
