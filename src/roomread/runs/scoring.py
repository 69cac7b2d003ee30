"""From a run's records to results.json."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from roomread.analysis.estimates import Figures, Metric
from roomread.io import digest
from roomread.runs.folder import FORMAT, RESULTS, TASK
from roomread.runs.gc_pause import without_cycle_collection
from roomread.runs.judging import with_verdicts
from roomread.runs.notes import notes_on, timed_questions, trained_items
from roomread.runs.provenance import Provenance, provenance_of
from roomread.runs.recorded_task import RecordedTask, recording, replies_hash
from roomread.runs.state import STATES, Run
from roomread.runs.usage import reported
from roomread.tasks.base import Config, Outcome, Tables
from roomread.tasks.configure import departures
from roomread.tasks.prompts import JUDGE


@without_cycle_collection()
def score_run(run: Run) -> dict[str, Any]:
    """Derive the results from the records, and save them."""
    results, exports = results_of(run)
    for name, rows in exports.items():
        run.folder.write_table(name, rows)
    if run.record.task_class and not isinstance(run.task, RecordedTask):
        recorded = recording(run.task, run.config, run.rows, with_verdicts(run, run.outcomes())[0], results)
        run.folder.write(TASK, {"format": FORMAT, "replies": replies_hash(run.replies), **recorded})
    run.folder.write(RESULTS, results)
    return results


def results_of(run: Run) -> tuple[dict[str, Any], Tables]:
    """The results, and the tables that are too long for them."""
    task, config = run.task, run.config
    outcomes, judge_error = with_verdicts(run, run.outcomes())
    scored = [outcome for outcome in outcomes if outcome.state != "unavailable"]
    counts = {"items": len(outcomes), **dict.fromkeys(STATES, 0), **Counter(o.state for o in outcomes)}
    counts["unjudged"] = sum(None in outcome.verdicts for outcome in scored)
    counts["truncated"] = sum(outcome.is_truncated for outcome in scored)
    is_cut_short = any(outcome.is_lost_in_reasoning for outcome in scored)
    score = RunScorer(run)
    metrics = score(scored)
    exports, data = task.exports(scored, config), run.record.data
    # No run can score an item without a reference, so leaving those out makes none partial.
    lacks_items = counts["unavailable"] > len(run.without_reference)
    provenance = provenance_of(run)
    results = {
        "format": FORMAT,
        "task": task.name,
        "task_version": config.task_version,
        "is_earlier_version": config.task_version != task.version,
        "model": run.record.model.name,
        "protocol": config.protocol,
        "interface": interface(config),
        "judges": [judge.name for judge in run.record.judges],
        "settings": _settings(run, provenance),
        "releases": provenance.releases,
        "model_versions": provenance.model_versions,
        "data": {
            "dataset": data.dataset,
            "kind": data.kind,
            "revision": data.revision,
            "fingerprint": data.fingerprint,
        },
        "complete": not (counts["failed"] or counts["missing"] or counts["unjudged"] or is_cut_short),
        "partial": len(outcomes) < len(run.rows) or lacks_items or run.record.videos is not None,
        "trained_items": len(trained_items(run, scored)),
        "clusters": len({outcome.row[task.cluster[0]] for outcome in scored}),
        "clustered_by": task.cluster[1],
        "counts": counts,
        **({"participants": data.participants} if data.participants else {}),
        "timed_questions": timed_questions(run, scored),
        "metrics": metrics,
        "units": {name: score.metric.unit(name) for name in metrics},
        "group_figures": list(task.group_figures or metrics)[:2],
        "groups": _groups(
            run, scored, score, [n for n in metrics if counts["unjudged"] and metrics[n]["value"] is None]
        ),
        "tables": {**_each_judge(run, scored, score), **task.tables(scored, config, score)},
        "usage": reported(run),
        "files": list(exports),
        "departures": departures(task, config),
        "notes": notes_on(run, outcomes, counts, judge_error) + _on_mixed_replies(provenance),
    }
    return results, {name: [{**row, "data": data.kind} for row in rows] for name, rows in exports.items()}


def figure_names(run: Run) -> list[str]:
    """The figures that the results will have."""
    outcomes = with_verdicts(run, run.outcomes())[0]
    columns, options = run.task.columns(outcomes, run.config), run.task.metric_options(run.rows, run.config)
    return list(Metric(run.task.metric).formula.compute(**columns, **options))


def interface(config: Config) -> str | None:
    """How the clip reached the model."""
    has_video, has_audio = "video" in config.inputs, "audio" in config.inputs
    if config.imported:
        return None
    if has_audio:
        return "native" if has_video else "audio only"
    if config.transcribed:
        return "cascade"
    if has_video:
        return "frames and text" if "transcript" in config.inputs else "visual only"
    return "text only"


class RunScorer:
    def __init__(self, run: Run) -> None:
        self._run, self.metric = run, Metric(run.task.metric)
        self.options = run.task.metric_options(run.rows, run.config)

    def __call__(self, outcomes: Sequence[Outcome], **options: Any) -> Figures:
        task = self._run.task
        clusters = [outcome.row[task.cluster[0]] for outcome in outcomes]
        return self.metric.figures(task.columns(outcomes, self._run.config), clusters, {**self.options, **options})


def grouped(run: Run, outcomes: Sequence[Outcome]) -> dict[str, dict[str, list[int]]]:
    """The positions of each group's items, by grouping."""
    groups: dict[str, dict[str, list[int]]] = {
        grouping: {name: [] for name in names} for grouping, names in run.task.group_order.items()
    }
    for position, outcome in enumerate(outcomes):
        for grouping, name in run.task.groups(outcome.row, run.config).items():
            groups.setdefault(grouping, {}).setdefault(name, []).append(position)
    filled = {grouping: {name: at for name, at in named.items() if at} for grouping, named in groups.items()}
    return {grouping: named for grouping, named in filled.items() if named}


def _groups(
    run: Run, scored: Sequence[Outcome], score: RunScorer, withheld: Sequence[str]
) -> dict[str, dict[str, Figures]]:
    """Each group's figures.

    One that still lacks verdicts is withheld, since the judged items may not be representative.
    """
    groups = {
        grouping: {name: score([scored[position] for position in at]) for name, at in named.items()}
        for grouping, named in grouped(run, scored).items()
    }
    for grouping, named in run.task.facets(run.rows, run.config).items():
        groups[grouping] = {name: score(scored, **options) for name, options in named.items()}
    for figures in (figures for named in groups.values() for figures in named.values()):
        for name in figures.keys() & set(withheld):
            figures[name] |= {"value": None, "low": None, "high": None}
    return groups


def _each_judge(run: Run, scored: Sequence[Outcome], score: RunScorer) -> Tables:
    rows = [
        {"judge": judge.name, **score([replace(o, verdicts=o.verdicts[at : at + 1]) for o in scored])}
        for at, judge in enumerate(run.record.judges if len(run.record.judges) > 1 else ())
    ]
    return {"judges": rows} if rows else {}


def _on_mixed_replies(provenance: Provenance) -> list[str]:
    def counted(replies: dict[str, int]) -> str:
        return ", ".join(f"{count} by {name}" for name, count in replies.items())

    notes = []
    if len(provenance.releases) > 1:
        notes.append(
            f"Several releases of roomread asked for the replies: {counted(provenance.releases)}. "
            "Its changelog says what differs between them."
        )
    if len(provenance.model_versions) > 1:
        notes.append(f"The service reported several versions for the replies: {counted(provenance.model_versions)}.")
    return notes


def _settings(run: Run, provenance: Provenance) -> dict[str, Any]:
    config = run.config
    settings = {"split": run.record.split, "limit": run.record.limit, **config.settings}
    prompts = {name: digest(text) for name, text in config.templates.items()}
    if config.imported:  # nothing is known of how such replies were made
        read = {setting.name for setting in run.task.settings if setting.scoring_only or setting.for_predictions}
        settings = {name: value for name, value in settings.items() if name in read or name not in config.settings}
        return {**settings, "prompts": {name: prompts[name] for name in prompts if name == JUDGE}}
    settings["inputs"] = list(config.inputs)
    if run.record.asr:
        settings["asr"] = run.record.asr.name
    sampling = asdict(config.sampling) if "video" in config.inputs else {}
    # A temperature of None is the service's own.
    decoding = {**config.decoding.recorded(), "temperature": None, **provenance.sampling}
    return {**settings, **sampling, **decoding, "prompts": prompts}
