"""task.json: the scorecard of a task that is not installed, so that later commands do not need its code."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from roomread.errors import InputError
from roomread.io import digest
from roomread.request import Reply
from roomread.runs.folder import FORMAT, RunFolder
from roomread.runs.record import RunRecord
from roomread.runs.run import Run
from roomread.runs.scorecard import Scorecard, TaskInfo, is_scored
from roomread.runs.stored_run import StoredRun, is_blank
from roomread.tasks.base import Task
from roomread.tasks.departures import replaced_prompt
from roomread.tasks.presenter import Presenter
from roomread.tasks.prompts import JUDGE
from roomread.tasks.records import Columns, DatasetRow, Facets, Outcome, ScoredItem, ShownItem, Tables, is_accepted
from roomread.tasks.settings import Config
from roomread.tasks.templates import rubric_template
from roomread.tasks.versions import was_default

NEEDS_TASK_OBJECT = "Run it again, or score it once in Python with roomread.score(RUN, task=YourTask())."

#: A built-in metric's name, or `{"folder": PATH}`.
_MetricReference = str | dict[str, str]


class _RecordedItem(TypedDict):
    is_finished: bool
    prediction: Any
    shown_prediction: str | int | float | None
    reference: Any
    #: The question and the reference as they are shown.
    description: Sequence[str]
    groups: Mapping[str, str]
    span: Sequence[Any] | None
    #: The judge's inputs.
    case: dict[str, str] | None
    verdicts: Sequence[Any]
    is_right: bool | None
    #: Its value in each of the metric's arguments, if it is scored.
    columns: NotRequired[dict[str, Any]]


class Recording(TypedDict):
    format: int
    #: A hash of the replies that the task has read.
    replies: str
    name: str
    summary: str
    judged: bool
    cluster: Sequence[str]
    group_order: Mapping[str, Sequence[str]]
    group_figures: Sequence[str]
    setting_columns: Sequence[str]
    title: str
    metric: _MetricReference
    rubric: _MetricReference | None
    #: Whether the task goes by the judges' majority, which can be repeated for other judges.
    takes_any_judge: bool
    metric_options: Mapping[str, Any]
    facets: Facets
    departures: Sequence[str]
    notes: list[str]
    tables: Tables
    exports: Tables
    items: dict[str, _RecordedItem]


def recording_of(run: Run, scorecard: Scorecard, tables: Tables) -> Recording:
    """`tables` are the task's own, which have been computed for the results."""
    info = run.task_info
    items = {item.id: _recorded_item(run, item) for item in scorecard.items}
    columns = scorecard.columns(scorecard.scored)
    for position, item in enumerate(scorecard.scored):
        items[item.id]["columns"] = {name: values[position] for name, values in columns.items()}
    goes_by_majority = type(run.task).columns is Task.columns and run.task.presenter.is_right is Presenter.is_right
    return Recording(
        format=FORMAT,
        replies=replies_hash(run.replies),
        name=info.name,
        summary=info.summary,
        judged=run.task.judged,
        cluster=(info.cluster_column, info.cluster_noun),
        group_order=info.group_order,
        group_figures=info.group_scores,
        setting_columns=info.setting_columns,
        title=info.title,
        metric=_metric_reference(info.metric),
        rubric=_metric_reference(info.rubric) if info.rubric else None,
        takes_any_judge=run.task.judged and goes_by_majority,
        metric_options=scorecard.metric_options,
        facets=scorecard.facets,
        departures=scorecard.departures,
        notes=scorecard.notes(),
        tables=tables,
        exports=scorecard.exports(),
        items=items,
    )


def replies_hash(replies: Mapping[str, Reply]) -> str:
    return digest([(key, reply.status, reply.text) for key, reply in replies.items()])


class RecordedRun(StoredRun):
    """A run that is scored from its recording. It can be judged again, but not asked."""

    def __init__(
        self, folder: RunFolder, recording: Recording, config: Config, rows: Sequence[DatasetRow], record: RunRecord
    ) -> None:
        super().__init__(folder, config, rows, record)
        self._recording = recording
        self.takes_any_judge = recording["takes_any_judge"]
        cluster_column, cluster_noun = recording["cluster"]
        self._task_info = TaskInfo(
            name=recording["name"],
            title=recording["title"],
            summary=recording["summary"],
            version=config.task_version,
            metric=_trusted_metric(recording["metric"], folder),
            rubric=_trusted_metric(recording["rubric"], folder) if recording["rubric"] else None,
            cluster_column=cluster_column,
            cluster_noun=cluster_noun,
            group_order=recording["group_order"],
            group_scores=recording["group_figures"],
            setting_columns=recording["setting_columns"],
        )

    @property
    def task_info(self) -> TaskInfo:
        return self._task_info

    @cached_property
    def without_reference(self) -> set[str]:
        # An item that was scored has its columns, even where its task needs no reference.
        recorded = {row["id"]: self._item(row) for row in self.items}
        return {key for key, item in recorded.items() if is_blank(item["reference"]) and "columns" not in item}

    def judge_inputs(self, outcome: Outcome) -> dict[str, str] | None:
        return self._item(outcome.row)["case"]

    def scorecard(self, outcomes: Sequence[Outcome]) -> Scorecard:
        recording = self._recording
        items = [self._scored_item(outcome) for outcome in outcomes]
        scored = [item for item in items if is_scored(item)]
        # The task's own tables and notes hold only for the verdicts that it saw.
        is_current = all(list(item.verdicts) == self._item(item.row)["verdicts"] for item in scored)
        exports = {name: rows for name, rows in recording["exports"].items() if _is_table_name(name)}
        return Scorecard(
            items=items,
            scored=scored,
            columns=self._columns,
            metric_options=recording["metric_options"],
            facets=recording["facets"],
            departures=self._departures(),
            tables=lambda score: recording["tables"] if is_current else {},
            exports=lambda: exports if is_current else {},
            notes=lambda: recording["notes"] if is_current else [],
        )

    def _departures(self) -> list[str]:
        """The recorded ones. Only the rubric can have been replaced since."""
        departures = [text for text in self._recording["departures"] if text != replaced_prompt(JUDGE)]
        rubric = self.task_info.rubric
        if self.config.protocol == "paper" and rubric and JUDGE not in self.config.released:
            text = self.config.templates[JUDGE]
            if text != rubric_template(rubric).text and not was_default(text, self.config.default_prompts.get(JUDGE)):
                departures.append(replaced_prompt(JUDGE))
        return departures

    def _scored_item(self, outcome: Outcome) -> ScoredItem:
        recorded = self._item(outcome.row)
        span = recorded["span"]
        return ScoredItem(
            **vars(outcome),
            cluster=outcome.row[self.task_info.cluster_column],
            groups=recorded["groups"],
            span=(span[0], span[1]) if span else None,
            reference=recorded["reference"],
            show=partial(self._shown_item, outcome),
        )

    def _shown_item(self, outcome: Outcome) -> ShownItem:
        recorded = self._item(outcome.row)
        question, reference = recorded["description"]
        is_right = None
        if outcome.state == "answered" and None not in outcome.verdicts:
            is_right = is_accepted(outcome.verdicts) if self.takes_any_judge else recorded["is_right"]
        return ShownItem(
            question=question,
            reference=reference,
            replies="\n".join(str(self.replies[reply.key].text) for reply in outcome.replies),
            prediction=None if outcome.prediction is None else recorded["shown_prediction"],
            is_right=is_right,
        )

    def _columns(self, outcomes: Sequence[Outcome]) -> Columns:
        if self.takes_any_judge:
            return {"predictions": [is_accepted(outcome.verdicts) for outcome in outcomes]}
        columns: Columns = {}
        for outcome in outcomes:
            for name, value in self._item(outcome.row)["columns"].items():
                columns.setdefault(name, []).append(value)
        return columns

    def _is_finished(self, row: DatasetRow, replies: Sequence[Reply]) -> bool:
        return self._item(row)["is_finished"]

    def _prediction(self, row: DatasetRow, replies: Sequence[Reply]) -> Any:
        return self._item(row)["prediction"]

    def _item(self, row: DatasetRow) -> _RecordedItem:
        if row["id"] not in self._recording["items"]:
            raise InputError(f"{self.folder.path} was stopped before it was scored. {NEEDS_TASK_OBJECT}")
        return self._recording["items"][row["id"]]


def _recorded_item(run: Run, item: ScoredItem) -> _RecordedItem:
    return _RecordedItem(
        is_finished=item.state in ("answered", "unparsed"),
        prediction=item.prediction,
        shown_prediction=item.shown.prediction,
        reference=item.reference,
        description=(item.shown.question, item.shown.reference),
        groups=item.groups,
        span=item.span,
        case=run.judge_inputs(item) if run.is_judged and is_scored(item) else None,
        verdicts=item.verdicts,
        is_right=item.shown.is_right,
    )


def _is_table_name(name: str) -> bool:
    """A run may come from anyone, so its recording must not name a file elsewhere, or of another kind."""
    return Path(name).name == name and name.endswith(".csv")


def _metric_reference(metric: str | Path) -> _MetricReference:
    if isinstance(metric, str):
        return metric
    folder = str(metric.resolve())
    _trust_mark(folder).touch()
    return {"folder": folder}


def _trusted_metric(reference: _MetricReference, run_folder: RunFolder) -> str | Path:
    """A recorded metric. A run may come from anyone, so a folder is accepted only if this user's task has used it."""
    if isinstance(reference, str):
        return reference
    folder = reference["folder"]
    if not (_trust_mark(folder).exists() and Path(folder).is_dir()):
        raise InputError(f"{run_folder.path} needs its task's own metric, which was in {folder}. {NEEDS_TASK_OBJECT}")
    return Path(folder)


def _trust_mark(folder: str) -> Path:
    from huggingface_hub import cached_assets_path

    return cached_assets_path("roomread-metrics") / digest(folder)
