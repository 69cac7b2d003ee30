"""Recording what a task object made of each item, so that later commands do not need its code."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io import digest
from roomread.media.parts import Sampling
from roomread.request import Decoding, Reply, Request
from roomread.tasks.base import Clip, Columns, Config, DatasetRow, Outcome, Scorer, Span, Tables, Task
from roomread.tasks.prompts import JUDGE, Template
from roomread.tasks.registry import all_tasks

NEEDS_OBJECT = "Run it again, or score it once in Python with roomread.score(RUN, task=YourTask())."

# What is copied from the task's class.
_ATTRIBUTES = ("name", "summary", "judged", "cluster", "group_order", "group_figures", "setting_columns")


def class_name(task: Task) -> str:
    return f"{type(task).__module__}.{type(task).__qualname__}"


def is_listed(task: Task) -> bool:
    return type(all_tasks().get(task.name)) is type(task)


def replies_hash(replies: Mapping[str, Reply]) -> str:
    return digest([(key, reply.status, reply.text) for key, reply in replies.items()])


def recording(
    task: Task, config: Config, rows: Sequence[DatasetRow], outcomes: Sequence[Outcome], results: Mapping[str, Any]
) -> dict[str, Any]:
    scored = [outcome for outcome in outcomes if outcome.state != "unavailable"]
    columns = task.columns(scored, config)
    items = {outcome.row["id"]: _item(task, outcome, config) for outcome in outcomes}
    for at, outcome in enumerate(scored):
        items[outcome.row["id"]]["columns"] = {name: values[at] for name, values in columns.items()}
    # Only the usual reading of verdicts can be repeated for another judge.
    reads_verdicts = any(getattr(type(task), name) is not getattr(Task, name) for name in ("columns", "is_right"))
    return {
        **{name: getattr(task, name) for name in _ATTRIBUTES},
        "title": task.shown_name,
        "metric": _metric_reference(task.metric),
        "rubric": (rubric := task.rubric(config)) and _metric_reference(rubric),
        "takes_any_judge": task.judged and not reads_verdicts,
        "metric_options": task.metric_options(rows, config),
        "facets": task.facets(rows, config),
        "departures": results["departures"],
        "notes": task.notes(scored, config),
        "tables": {name: table for name, table in results["tables"].items() if name != "judges"},
        "exports": task.exports(scored, config),
        "items": items,
    }


def _item(task: Task, outcome: Outcome, config: Config) -> dict[str, Any]:
    is_judgeable = JUDGE in config.templates and outcome.state != "unavailable"
    is_decided = outcome.state == "answered" and None not in outcome.verdicts
    return {
        "is_finished": outcome.state in ("answered", "unparsed"),
        "prediction": outcome.prediction,
        "shown_prediction": None if outcome.prediction is None else task.describe_prediction(outcome, config),
        "reference": task.reference(outcome.row, config),
        "description": task.describe(outcome.row, config),
        "groups": task.groups(outcome.row, config),
        "span": task.question_span(outcome.row, config),
        "case": task.judge_inputs(outcome, config) if is_judgeable else None,
        "verdicts": outcome.verdicts,
        "is_right": task.is_right(outcome, config) if is_decided else None,
    }


def _metric_reference(metric: str | Path) -> str | dict[str, str]:
    if isinstance(metric, str):
        return metric
    _mark_of(folder := str(metric.resolve())).touch()
    return {"folder": folder}


def _metric(reference: str | Mapping[str, str], where: Path) -> str | Path:
    """A recorded metric.

    A run may come from anyone, so a folder is accepted only if this user's own task has used it.
    """
    if isinstance(reference, str):
        return reference
    if not (_mark_of(reference["folder"]).exists() and Path(reference["folder"]).is_dir()):
        raise InputError(f"{where} needs its task's own metric, which was in {reference['folder']}. {NEEDS_OBJECT}")
    return Path(reference["folder"])


def _mark_of(folder: str) -> Path:
    from huggingface_hub import cached_assets_path

    return cached_assets_path("roomread-metrics") / digest(folder)


class RecordedTask(Task):
    """A task that scores a run from its recording. It makes no requests."""

    def __init__(self, recorded: Mapping[str, Any], config: Config, where: Path) -> None:
        self._recorded, self._items, self._config, self._where = recorded, recorded["items"], config, where
        self._rubric = recorded["rubric"] and _metric(recorded["rubric"], where)
        own = {"metric": _metric(recorded["metric"], where), "default_inputs": config.inputs}
        vars(self).update({name: recorded[name] for name in _ATTRIBUTES}, version=config.task_version, **own)

    @property
    def shown_name(self) -> str:
        return str(self._recorded["title"])

    @property
    def takes_any_judge(self) -> bool:
        return bool(self._recorded["takes_any_judge"])

    def sampling(self, protocol: str, settings: Mapping[str, Any]) -> Sampling:
        return self._config.sampling

    def decoding(self, protocol: str, settings: Mapping[str, Any]) -> Decoding:
        return self._config.decoding

    def templates(self, config: Config) -> Mapping[str, Template]:
        return {name: Template(text, ()) for name, text in config.templates.items() if name != JUDGE}

    def rubric(self, config: Config) -> str | Path | None:
        return self._rubric or None

    def departures(self, config: Config) -> list[str]:
        return list(self._recorded["departures"])

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        return []

    def baselines(self) -> Mapping[str, Any]:
        return {}

    def finished(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> bool:
        return bool(self._item(row)["is_finished"])

    def counts_when_truncated(self, row: DatasetRow, reply: Reply, config: Config) -> bool:
        return True

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> Any:
        return self._item(row)["prediction"]

    def reference(self, row: DatasetRow, config: Config) -> Any:
        return self._item(row)["reference"]

    def describe(self, row: DatasetRow, config: Config) -> tuple[str, str]:
        return tuple(self._item(row)["description"])

    def describe_prediction(self, outcome: Outcome, config: Config) -> Any:
        return self._item(outcome.row)["shown_prediction"]

    def question_span(self, row: DatasetRow, config: Config) -> Span | None:
        return (span := self._item(row)["span"]) and tuple(span)

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        return dict(self._item(row)["groups"])

    def judge_inputs(self, outcome: Outcome, config: Config) -> dict[str, str] | None:
        return (case := self._item(outcome.row)["case"]) and dict(case)

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        if self.takes_any_judge:
            return super().columns(outcomes, config)
        each = [self._item(outcome.row)["columns"] for outcome in outcomes]
        return {name: [own[name] for own in each] for name in each[0]}

    def is_right(self, outcome: Outcome, config: Config) -> bool | None:
        return super().is_right(outcome, config) if self.takes_any_judge else self._item(outcome.row)["is_right"]

    def metric_options(self, rows: Sequence[DatasetRow], config: Config) -> dict[str, Any]:
        return dict(self._recorded["metric_options"])

    def facets(self, rows: Sequence[DatasetRow], config: Config) -> Mapping[str, Mapping[str, Mapping[str, Any]]]:
        return dict(self._recorded["facets"])

    def tables(self, outcomes: Sequence[Outcome], config: Config, score: Scorer) -> Tables:
        return self._recorded["tables"] if self._has_same_verdicts(outcomes) else {}

    def exports(self, outcomes: Sequence[Outcome], config: Config) -> Tables:
        named = self._recorded["exports"].items() if self._has_same_verdicts(outcomes) else ()
        return {name: rows for name, rows in named if Path(name).name == name and name.endswith(".csv")}

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        return list(self._recorded["notes"]) if self._has_same_verdicts(outcomes) else []

    def _has_same_verdicts(self, outcomes: Sequence[Outcome]) -> bool:
        return all(list(outcome.verdicts) == self._item(outcome.row)["verdicts"] for outcome in outcomes)

    def _item(self, row: DatasetRow) -> Any:
        if row["id"] not in self._items:
            raise InputError(f"{self._where} was stopped before it was scored. {NEEDS_OBJECT}")
        return self._items[row["id"]]
