"""`roomread.check_judge`: a judge's verdicts against people's."""

import contextlib
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from roomread.analysis.intervals import jackknife_interval, leave_one_out, share_interval
from roomread.analysis.metrics import metric_file
from roomread.errors import InputError
from roomread.io import Column, digest, read_table
from roomread.io.encodings import takes_encoding
from roomread.io.problems import Problems
from roomread.io.values import parse_number, truth_word
from roomread.runs.folder import FORMAT, VERDICTS, RunFolder
from roomread.runs.judge_client import Judge, Rubric, check_concurrency, open_judges
from roomread.runs.progress import progress
from roomread.tasks.prompts import JUDGE, Template, read_prompts

_CASE = tuple(map(Column, ("question", "reference", "candidate")))
_VERDICTS, _GRADES = (
    (*_CASE, Column("correct")),
    (*_CASE, Column("grade", ("score",)), Column("context", required=False)),
)
_WORST = 10
_UNITS = {"kappa": "number", "bias": "fraction", "pearson": "correlation", "spearman": "correlation", "mae": "points"}


@dataclass(frozen=True)
class _Graded:
    place: str
    case: dict[str, str]
    people: float


@takes_encoding
def check_judge(
    file: str | Path,
    *,
    judge: Any,
    judge_args: Mapping[str, Any] | None = None,
    prompt: str | Path | None = None,
    concurrency: int | None = None,
    out: str | Path | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Measure how well a judge agrees with people's grades.

    Args:
        file: A table of `question`, `reference`, `candidate`, and `correct` (yes or no) or `grade` (0 to 100).
        judge: The model that grades open answers, or a list of models that vote.
        judge_args: Options for the judges, as in `model_args` of `roomread.run`.
        concurrency: How many requests to a service are in flight at once.
        prompt: A file that replaces the judge's prompt.
        out: A folder that keeps the verdicts, so that none is asked for twice.
        encoding: The encoding of the text files that are not Unicode, such as `cp1250`.

    Example:
        roomread.check_judge("graded.csv", judge="openai:gpt-4o")["metrics"]["kappa"]
    """
    check_concurrency(concurrency, judge)
    graded, are_grades, ungraded = _read(Path(file).expanduser())
    module = metric_file("response_quality" if are_grades else "judged_accuracy", "rubric")
    template = Template(module.RUBRIC, ("reference", "candidate"), module.OPTIONAL_FIELDS)
    rubric = Rubric(module, read_prompts(Path(prompt), {JUDGE: template})[JUDGE] if prompt else module.RUBRIC)
    with contextlib.ExitStack() as stack:
        folder = RunFolder(Path(out or stack.enter_context(tempfile.TemporaryDirectory())).expanduser())
        judges = open_judges(judge, judge_args, stack, concurrency=concurrency)
        if not judges:
            raise InputError("Name the judge to check, with --judge.")
        stack.enter_context(folder.locked())
        for each in judges:
            each.check(rubric, try_it=True)
        lines = [_verdicts(each, rubric, [one.case for one in graded], folder) for each in judges]
    votes = np.array([[line.get("verdict") for line in own] for own in lines], float).mean(0)
    said = votes if are_grades else np.where(np.isnan(votes), np.nan, votes > 0.5)
    known = np.flatnonzero(~np.isnan(said)).tolist()
    people = np.array([one.people for one in graded])
    error = next((line["error"] for own in lines for line in own if line.get("error")), None)
    notes = [note for each in judges for note in each.notes()]
    if ungraded:
        notes.append(f"{ungraded} rows have no grade from people, and are left out.")
    if error:
        notes.append(f"{len(graded) - len(known)} rows got no verdict, and are left out. One failure: {error}.")
    return {
        "format": FORMAT,
        "judges": [each.record.name for each in judges],
        "complete": len(known) == len(graded),
        "counts": {"items": len(graded), "unjudged": len(graded) - len(known)},
        "metrics": _figures(said[known], people[known], [graded[at].case["question"] for at in known], are_grades),
        "units": {"agreement": "fraction", **_UNITS, **({"bias": "points"} if are_grades else {})},
        "tables": {"disagreements": _worst(graded, said, lines, are_grades)},
        "notes": notes,
    }


def _read(path: Path) -> tuple[list[_Graded], bool, int]:
    table, problems, graded = read_table(path, _VERDICTS, _GRADES), Problems(), []
    column = "grade" if "grade" in table.columns else "correct"

    def parse(text: str) -> float:
        verdict_word = metric_file("judged_accuracy", "rubric").verdict_word
        value = parse_number(text) if column == "grade" else verdict_word(truth_word(text))
        if value is None or not 0 <= value <= 100:
            raise ValueError("give a number from 0 to 100" if column == "grade" else "write yes or no, or 1 or 0")
        return float(value)

    for row in (row for row in table if row.get(column)):
        with problems.noted():
            row.require("reference")
            case = {name: row.text(name) for name in ("question", "reference", "candidate")}
            if column == "grade":
                case["context"] = row.text("context") or "(not available)"
            graded.append(_Graded(row.place, case, row.number(column, parse)))
    problems.raise_any()
    if not graded:
        raise InputError(f"{path}: the column {column!r} is empty. Have people fill it in first.")
    return graded, column == "grade", len(table.rows) - len(graded)


def _verdicts(judge: Judge, rubric: Rubric, cases: Sequence[dict[str, str]], folder: RunFolder) -> list[dict[str, Any]]:
    stored = rubric.verdicts_in(folder, judge.record)
    pending = {digest(case): case for case in cases if stored.get(digest(case), {}).get("verdict") is None}
    with progress("Judging", len(pending), "replies") as bar:
        if pending:
            for line in judge.grade(rubric, pending):
                folder.append(VERDICTS, line)
                stored[line["reply_hash"]] = line
                bar.update()
    judge.model.close()
    return [stored[digest(case)] for case in cases]


def _figures(said: Any, people: Any, questions: list[str], are_grades: bool) -> dict[str, dict[str, Any]]:
    """Agreement, kappa and bias (the judge's mean minus people's). Intervals are clustered by question."""
    if not len(said):
        return {}
    # People may grade between the five levels.
    levels = np.round(people / 25) * 25 if are_grades else people
    kappa = metric_file("rater_agreement", "formula").cohen_kappa
    statistics: dict[str, Callable[[Any], float | None]] = {
        "kappa": lambda at: kappa(said[at].tolist(), levels[at].tolist()),
        "bias": lambda at: float(np.mean(said[at] - people[at])),
    }
    if are_grades:
        pair = metric_file("response_quality", "formula").agreement
        for name, key in (("pearson", "pearson"), ("spearman", "spearman"), ("mae", "mean_difference")):
            statistics[name] = lambda at, key=key: pair(np.stack([said[at], people[at]], 1).tolist())[0][key]  # type: ignore[misc]
    same = (said == levels).astype(float)
    intervals = {"agreement": (float(same.mean()), *share_interval(same.tolist(), questions))}
    for name, statistic in statistics.items():
        value, bounds = statistic(np.arange(len(said))), (None, None)
        if value is not None and len(set(questions)) > 1:
            without = [each for _, each in leave_one_out(statistic, questions)]
            bounds = jackknife_interval(value, without, is_correlation=_UNITS[name] == "correlation")  # type: ignore[assignment]
        intervals[name] = (value, *bounds)
    return {
        name: {**dict(zip(("value", "low", "high"), each, strict=True)), "n": len(said)}
        for name, each in intervals.items()
    }


def _worst(
    graded: Sequence[_Graded], said: Any, lines: list[list[dict[str, Any]]], are_grades: bool
) -> list[dict[str, Any]]:
    """The largest disagreements. Ties go to those that the judge was most confident about."""

    def badness(at: int) -> tuple[float, float]:
        return abs(said[at] - graded[at].people), sum(
            max(own[at].get("likelihoods", {"": 0}).values()) for own in lines
        )

    kind = float if are_grades else bool
    apart = sorted(
        (at for at in range(len(graded)) if abs(said[at] - graded[at].people) > 0), key=badness, reverse=True
    )
    return [
        {"row": graded[at].place, **graded[at].case, "people": kind(graded[at].people), "judge": kind(said[at])}
        for at in apart[:_WORST]
    ]
