"""Judging a run's replies."""

import re
from collections.abc import Sequence
from dataclasses import replace

from roomread.analysis.metrics import metric_file
from roomread.errors import InputError
from roomread.io import digest
from roomread.runs.folder import VERDICTS
from roomread.runs.judge_client import Judge, Rubric
from roomread.runs.profiling import profiled
from roomread.runs.progress import progress
from roomread.runs.record import JudgeRecord
from roomread.runs.state import Run
from roomread.tasks.base import Outcome
from roomread.tasks.prompts import JUDGE


def rubric_of(run: Run) -> Rubric:
    return Rubric(metric_file(run.task.rubric(run.config) or run.task.metric, "rubric"), run.config.templates[JUDGE])


def cases_of(run: Run, outcomes: Sequence[Outcome]) -> dict[str, tuple[str, dict[str, str]]]:
    """By item, the inputs that a judge sees and their hash. The hash covers the question as well as the reply."""
    cases = {
        o.row["id"]: run.task.judge_inputs(o, run.config)
        for o in outcomes
        if run.is_judged and o.state != "unavailable"
    }
    return {item: (digest(case), case) for item, case in cases.items() if case}


def with_verdicts(run: Run, outcomes: Sequence[Outcome]) -> tuple[list[Outcome], str | None]:
    """The outcomes with each judge's verdict, and one error of a verdict that failed."""
    by_item = cases_of(run, outcomes)
    keys, cases = {item: key for item, (key, _) in by_item.items()}, dict(by_item.values())
    panel = [rubric_of(run).verdicts_in(run.folder, judge, cases) for judge in run.record.judges] or [{}]
    verdicts = {item: tuple(stored.get(key, {}).get("verdict") for stored in panel) for item, key in keys.items()}
    lines = (stored.get(key, {}) for stored in panel for key in keys.values())
    error = next((f"{line['judge']}: {line['error']}" for line in lines if line.get("error")), None)
    return [replace(outcome, verdicts=verdicts.get(outcome.row["id"], ())) for outcome in outcomes], error


def unjudged(run: Run, judge: JudgeRecord) -> dict[str, dict[str, str]]:
    cases = dict(cases_of(run, run.outcomes()).values())
    lines = rubric_of(run).verdicts_in(run.folder, judge, cases)
    return {key: case for key, case in cases.items() if lines.get(key, {}).get("verdict") is None}


def select_judges(
    run: Run, judges: Sequence[Judge], *, will_ask: bool = False, dry_run: bool = False, reuse: bool = True
) -> list[Judge]:
    """Make these the run's judges, or keep its last ones. Checks and returns those that have replies to judge."""
    if not run.is_judged:
        return []
    for judge in judges:
        judge.reuse_id_from(run.record.judges)
    if judges:
        run.record.judges = [judge.record for judge in judges]
    given = {judge.record.id: judge for judge in judges}
    working = []
    for entry in run.record.judges:
        if (entry.id in given or entry.spec) and (will_ask or unjudged(run, entry)):
            judge = given.get(entry.id) or _reopened(entry, reuse)
            if judge.record.id != entry.id:
                raise InputError(
                    f"The judge {entry.name} has other weights or another dtype than when it graded "
                    f"{run.folder.path}. Name it with --judge to grade every reply again."
                )
            judge.check(rubric_of(run), try_it=not dry_run)
            working.append(judge)
    return working


def judge_all(panels: Sequence[tuple[Run, Sequence[Judge]]]) -> None:
    """Judge the runs' replies with one judge at a time, so that only one is in memory."""
    for judge in dict.fromkeys(judge for _, panel in panels for judge in panel):
        work = [(run, unjudged(run, judge.record)) for run, panel in panels if judge in panel]
        try:
            if total := sum(len(cases) for _, cases in work):
                runs = [run for run, cases in work if cases]
                with profiled("judging", judge.model, runs), progress("Judging", total, "replies") as bar:
                    for run, cases in work:
                        for line in judge.grade(rubric_of(run), cases):
                            run.folder.append(VERDICTS, line)
                            bar.update()
                for run, _ in work:
                    run.remarks += judge.model.details().get("notes", [])
        finally:
            judge.model.close()


def _reopened(entry: JudgeRecord, reuse: bool) -> Judge:
    """Open a recorded judge again. run.json may have been edited, so it must not run code or call a service."""
    spec, arguments = entry.spec or "", entry.arguments or {}
    if re.match(r"\w\w+:", spec) or arguments.get("trust_remote_code"):
        raise InputError(f"The run names {spec} as its judge, which roomread never stores. Give --judge.")
    return Judge(spec, arguments, reuse=reuse)
