"""A paper's main table: a row for each model, and a column for each benchmark's headline score."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from roomread.analysis.formats import readable
from roomread.analysis.intervals import MIN_CLUSTERS
from roomread.analysis.scorer import Metric
from roomread.reports.collection import TaskRuns, Tasks, versions_of, warnings_on
from roomread.reports.table import NOTE, Row, Score, Table
from roomread.runs.caveats import Caveat
from roomread.runs.loading import LoadedRun

#: By task, the names of some of its runs' rows.
_ModelsByTask = dict[str, list[str]]


def main_table(tasks: Tasks) -> Table:
    scores_by_model = _scores_by_model(tasks)
    caveats = _where_caveats_apply(tasks)
    rows: list[Row] = []
    for model, scores in scores_by_model.items():
        rows.append({"Model": model, **scores, NOTE: _caveats_of(model, caveats)})
    notes = [f"{str(caveat).capitalize()}: {_which_runs(models, tasks)}." for caveat, models in caveats.items()]
    if any(_lacks_an_interval(scores) for scores in scores_by_model.values()):
        notes.append(f"An interval needs {MIN_CLUSTERS} clusters, and scores that vary between them.")
    return Table(
        rows,
        name="main",
        caption=_caption(tasks, has_several_models=len(rows) > 1),
        notes=notes,
        warnings=warnings_on(tasks.values()),
        task_version=versions_of(list(tasks.values())),
        is_main=True,
    )


def _caption(tasks: Tasks, *, has_several_models: bool) -> str:
    cluster_nouns = " or ".join(dict.fromkeys(task.info.cluster_noun for task in tasks.values()))
    caption = f"Each model's score on each benchmark, with a 95% interval that is clustered by {cluster_nouns}."
    if has_several_models:
        caption += " The best in each column is in bold."
    return caption


def _headers(tasks: Tasks) -> dict[str, str]:
    """By task. Tasks that have the same title are told apart by their names."""
    title_counts = Counter(task.title for task in tasks.values())
    headers = {}
    for name, task in tasks.items():
        title = task.title if title_counts[task.title] == 1 else f"{task.title} ({name})"
        headers[name] = f"{title} {readable(task.headline)}"
    return headers


def _scores_by_model(tasks: Tasks) -> dict[str, dict[str, Score | None]]:
    """Each model's headline scores, by their column's header."""
    headers = _headers(tasks)
    by_model: dict[str, dict[str, Score | None]] = {}
    for name, task in tasks.items():
        for loaded, score in zip(task.loaded_runs, _headline_scores(task), strict=True):
            scores = by_model.setdefault(_row_name(loaded), dict.fromkeys(headers.values()))
            scores[headers[name]] = score
    return by_model


def _headline_scores(task: TaskRuns) -> list[Score | None]:
    """Each run's score, with the best marked. Scores that are equal when rounded are all marked."""
    scores = [task.scores(loaded.results.metrics).get(task.headline) for loaded in task.loaded_runs]
    values = [score.value for score in scores if score and score.value is not None]
    if len(values) < 2:
        return scores
    is_lower_better = Metric(task.info.metric).is_lower_better(task.headline)
    best = Score(value=min(values) if is_lower_better else max(values), unit=task.headline_unit)
    return [score and replace(score, is_best=score.value_text == best.value_text) for score in scores]


def _lacks_an_interval(scores: Mapping[str, Score | None]) -> bool:
    return any(score and score.value is not None and score.low is None for score in scores.values())


def _where_caveats_apply(tasks: Tasks) -> dict[Caveat, _ModelsByTask]:
    caveats: dict[Caveat, _ModelsByTask] = {}
    for name, task in tasks.items():
        for loaded in task.loaded_runs:
            for caveat in loaded.results.caveats():
                caveats.setdefault(caveat, {}).setdefault(name, []).append(_row_name(loaded))
    return caveats


def _caveats_of(model: str, caveats: Mapping[Caveat, _ModelsByTask]) -> tuple[Caveat, ...]:
    applying = []
    for caveat, models_by_task in caveats.items():
        if any(model in models for models in models_by_task.values()):
            applying.append(caveat)
    return tuple(applying)


def _which_runs(models_by_task: Mapping[str, Sequence[str]], tasks: Tasks) -> str:
    """Describe in words which runs of each task are meant."""
    partly = {name for name, models in models_by_task.items() if len(models) < len(tasks[name].loaded_runs)}
    if not partly and len(models_by_task) == len(tasks):
        return "all of the runs"
    parts = []
    for name, models in models_by_task.items():
        title = tasks[name].title
        parts.append(f"{title} ({', '.join(models)})" if name in partly else title)
    return "; ".join(parts)


def _row_name(loaded: LoadedRun) -> str:
    """A run's label, after its model's name unless it has that already."""
    names_its_model = loaded.label == loaded.model or (loaded.is_condition and loaded.label.startswith(loaded.model))
    return loaded.label if names_its_model else f"{loaded.model} ({loaded.label})"
