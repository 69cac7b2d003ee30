"""From a run's records to results.json."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from roomread.analysis.intervals import jackknife_interval, share_interval
from roomread.io import digest
from roomread.modules import load_metric, metric_file
from roomread.runs.folder import FORMAT, RESULTS
from roomread.runs.judging import case_of, stored_verdicts
from roomread.runs.state import STATES, Outcome, Run
from roomread.tasks.configure import departures
from roomread.tasks.prompts import JUDGE

Columns = dict[str, list[Any]]

_DATA_NOTES = {
    "generated": "The clips are generated, so these scores say nothing about the benchmark.",
    "custom": "This data is not the benchmark's published split, so do not set its scores beside the paper's.",
}


def score_run(run: Run) -> dict[str, Any]:
    """Derive the results from the records, and save them."""
    outcomes = run.outcomes()
    scored = [outcome for outcome in outcomes if outcome.state != "unavailable"]
    counts = {"items": len(outcomes), **dict.fromkeys(STATES, 0), **Counter(o.state for o in outcomes)}
    clips = [outcome.row["video_id"] for outcome in scored]
    scorer, tables, judge_error = _Scorer(run), {}, None
    if run.task.judged:
        votes, judge_error = _votes(run, scored)
        columns: Columns = {"predictions": [_majority(o, [v[i] for v in votes]) for i, o in enumerate(scored)]}
        counts["unjudged"] = columns["predictions"].count(None)
        if len(votes) > 1:
            tables["judges"] = [
                {"judge": judge["name"], **scorer.figures({"predictions": own}, clips)}
                for judge, own in zip(run.record["judges"], votes, strict=True)
            ]
    else:
        references = [run.task.reference(outcome.row, run.config) for outcome in scored]
        columns, counts["unjudged"] = {"predictions": [o.prediction for o in scored], "references": references}, 0
    results = {
        "format": FORMAT,
        "task": run.task.name,
        "model": run.record["model"]["name"],
        "protocol": run.config.protocol,
        "judges": [judge["name"] for judge in run.record["judges"]],
        "settings": _settings(run),
        "data": {key: run.record["data"][key] for key in ("kind", "revision", "fingerprint")},
        "complete": not (counts["failed"] or counts["missing"] or counts["unjudged"]),
        "partial": len(outcomes) < len(run.rows) or counts["unavailable"] > 0,
        "clusters": len(set(clips)),
        "counts": counts,
        "metrics": scorer.figures(columns, clips),
        "groups": {
            grouping: {
                name: scorer.figures(_take(columns, at), [clips[i] for i in at], withheld=counts["unjudged"] > 0)
                for name, at in groups.items()
            }
            for grouping, groups in _groups(run, scored).items()
        },
        "tables": tables,
        "departures": departures(run.task, run.config),
        "notes": _notes(run, outcomes, counts, judge_error),
    }
    run.folder.write(RESULTS, results)
    return results


class _Scorer:
    """Values come from the `evaluate` module. Intervals call its formula directly, which is far quicker."""

    def __init__(self, run: Run) -> None:
        self._module, self._formula = load_metric(run.task.metric), metric_file(run.task.metric, "formula")

    def figures(self, columns: Columns, clips: Sequence[str], *, withheld: bool = False) -> dict[str, Any]:
        values, shares = self._module.compute(**columns), self._formula.item_scores(**columns)
        figures = {}
        for name in self._formula.compute(**columns):
            value = None if withheld else values[name]
            if value is None:
                low, high = None, None
            elif name in shares:
                low, high = share_interval(shares[name], clips)
            else:
                low, high = jackknife_interval(
                    lambda at, name=name: self._formula.compute(**_take(columns, at))[name],  # type: ignore[misc]
                    clips,
                    self._formula.BOUNDS[name],
                )
            figures[name] = {"value": value, "low": low, "high": high, "n": len(clips)}
        return figures


def _take(columns: Columns, positions: Any) -> Columns:
    return {name: [column[at] for at in positions] for name, column in columns.items()}


def _votes(run: Run, scored: Sequence[Outcome]) -> tuple[list[list[bool | None]], str | None]:
    """Each judge's verdict on each item, and one error of a verdict that failed. No answer is a no."""
    keys = [case_of(run, outcome)[0] if outcome.state == "answered" else None for outcome in scored]
    votes, error = [], None
    for judge in run.record["judges"]:
        stored = stored_verdicts(run, judge)
        lines = [stored.get(key, {"verdict": None}) if key else {"verdict": False} for key in keys]
        votes.append([line["verdict"] for line in lines])
        error = error or next((f"{judge['name']}: {line['error']}" for line in lines if line.get("error")), None)
    return votes, error


def _majority(outcome: Outcome, votes: Sequence[bool | None]) -> bool | None:
    if outcome.state != "answered":
        return False
    return None if not votes or None in votes else votes.count(True) > len(votes) / 2


def _groups(run: Run, scored: Sequence[Outcome]) -> dict[str, dict[str, list[int]]]:
    groups: dict[str, dict[str, list[int]]] = {
        grouping: {name: [] for name in names} for grouping, names in run.task.group_order.items()
    }
    for position, outcome in enumerate(scored):
        for grouping, name in run.task.groups(outcome.row, run.config).items():
            groups.setdefault(grouping, {}).setdefault(name, []).append(position)
    return {grouping: {name: at for name, at in named.items() if at} for grouping, named in groups.items()}


def _settings(run: Run) -> dict[str, Any]:
    config = run.config
    settings = {"split": run.record["split"], "limit": run.record["limit"], **config.settings}
    prompts = {name: digest(text) for name, text in config.templates.items()}
    if run.record.get("imported"):  # nothing is known of how such replies were made
        return {**settings, "prompts": {name: prompts[name] for name in prompts if name == JUDGE}}
    sampling = asdict(config.sampling) if "video" in config.inputs else {}
    return {**settings, "inputs": list(config.inputs), **sampling, **asdict(config.decoding), "prompts": prompts}


def _notes(run: Run, outcomes: Sequence[Outcome], counts: dict[str, int], judge_error: str | None) -> list[str]:
    notes = [_DATA_NOTES[kind]] if (kind := run.record["data"]["kind"]) in _DATA_NOTES else []
    notes += run.record.get("backend", {}).get("notes", [])
    again = "Add them to the predictions file." if run.record.get("imported") else "Run the same command again."
    remedies = {"unavailable": "They are left out.", "failed": again, "missing": again}
    for state, remedy in remedies.items():
        if first := next((outcome for outcome in outcomes if outcome.state == state), None):
            cause = f": {first.error.rstrip('.')}" if first.error else ""
            notes.append(f"{counts[state]} {state}, starting with {first.row['id']}{cause}. {remedy}")
    if counts["unjudged"]:
        command = "add --judge SPEC to this command"
        if not run.record.get("temporary"):
            command = f"run: roomread score {shlex.quote(str(run.folder.path))} --judge SPEC"
        cause = f" One failure was {judge_error}." if judge_error else ""
        notes.append(f"{counts['unjudged']} replies have no verdict yet.{cause} To judge them, {command}")
    return notes + run.remarks
