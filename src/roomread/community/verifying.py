"""`roomread.verify`: a submission, scored again from its replies alone."""

import contextlib
import math
import tempfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from roomread.community import submissions
from roomread.community.submissions import Submission
from roomread.errors import InputError, SkippableError, unknown
from roomread.io import digest
from roomread.io.encodings import takes_encoding
from roomread.options import Location, RunOptions
from roomread.runs.caveats import Code
from roomread.runs.folder import FORMAT, REPLIES, RunFolder
from roomread.runs.judge_client import Judge, check_concurrency, open_judges
from roomread.runs.judging import judge_all, select_judges
from roomread.runs.record import ModelRecord
from roomread.runs.results import Results
from roomread.runs.scoring import score_run
from roomread.runs.state import Run
from roomread.sources.source import Source
from roomread.tasks.base import Task
from roomread.tasks.configure import configure_one
from roomread.tasks.locations import open_source
from roomread.tasks.records import Clip
from roomread.tasks.registry import benchmark_tasks
from roomread.tasks.settings import Config

CANNOT_PROVE = (
    "Rescoring shows that these replies earn these scores. It cannot show that the named model wrote them, that they "
    "were asked for as the settings say, or that the model never saw the answers."
)
_MOST_REQUESTS_EACH_ITEM = 5000


class NoData(SkippableError):
    """The verifier lacks a task's data. The submission itself may be valid."""


@takes_encoding
def verify(
    submission: str | Path,
    *,
    data: Location = None,
    judge: Any = None,
    judge_args: Mapping[str, Any] | None = None,
    concurrency: int | None = None,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Score a submission from its replies alone, on your own copy of the data and with your own judges.

    Args:
        submission: A submission's file, or a folder of them.
        data: A folder of the tasks' datasets, or a location for each dataset by name.
        judge: The model that grades open answers, or a list of models that vote.
        judge_args: Options for the judges, as in `model_args` of `roomread.run`.
        concurrency: How many requests to a service are in flight at once.
        encoding: The encoding of the text files that are not Unicode, such as `cp1250`.

    Example:
        roomread.verify("submission.jsonl", judge="openai:gpt-4o")["metrics"]
    """
    check_concurrency(concurrency, judge)
    path = Path(submission).expanduser()
    paths = files_in(path) if path.is_dir() else [path]
    if not paths:
        raise InputError(f"{path} holds no submission. Make one with `roomread submit`.")
    with contextlib.ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        given = [submissions.read(each) for each in paths]
        runs = [rebuild(each, RunFolder(scratch / str(at)), data) for at, each in enumerate(given)]
        if judge and not any(run.is_judged for run in runs):
            raise InputError(f"{runs[0].task.name} is scored without a judge. Leave out --judge.")
        judges = open_judges(judge, judge_args, stack, concurrency=concurrency)
        results = rescore(given, runs, judges)
    if len(results) == 1:
        return results[0]
    return {
        "format": FORMAT,
        "tasks": {each.relative_to(path).as_posix(): own for each, own in zip(paths, results, strict=True)},
    }


def files_in(folder: Path) -> list[Path]:
    """The submission files in a folder. Symbolic links are skipped, since a pull request's could lead anywhere."""
    root = folder / submissions.FOLDER if (folder / submissions.FOLDER).is_dir() else folder
    return sorted(path for path in root.rglob("*.jsonl") if path.is_file() and not path.is_symlink())


def rebuild(submission: Submission, folder: RunFolder, data: Location, sources: dict[str, Source] | None = None) -> Run:
    """Make a new run from our own copy of the data and the submission's replies.

    `sources` caches the opened data between calls.
    """
    header, tasks = submission.header, benchmark_tasks()
    if header["task"] not in tasks:
        raise InputError(unknown("task", header["task"][:60], tasks))
    task = tasks[header["task"]]
    config = replace(_config(task, header), task_version=submission.task_version)
    sources, key = {} if sources is None else sources, digest([task.name, config.protocol, config.settings])
    if key not in sources:
        try:
            sources[key] = open_source(task, config, data)
        except SkippableError as error:
            raise NoData(str(error)) from None
    run = Run.new(folder, task, config, sources[key], header["split"], None)
    _check_ids(submission, run)
    if run.record.data.fingerprint != header["fingerprint"]:
        raise InputError(f"The submission was made on other {task.name} data than this. Give the same as --data.")
    run.record.model = ModelRecord(name=header["model"], identity=None)
    run.record.temporary = True
    run.record.unavailable = dict.fromkeys(header["left_out"], "the submission leaves it out")
    folder.path.mkdir(parents=True, exist_ok=True)
    (folder.path / REPLIES).unlink(missing_ok=True)
    run.add([(items, reply) for _, items, reply in submission.replies])
    try:
        states = {outcome.row["id"]: outcome.state for outcome in run.outcomes()}
    except KeyError as error:
        raise InputError(f"The submission's replies lack {error}. Make it again with `roomread submit`.") from None
    if missing := [item for item, state in states.items() if state == "missing"]:
        raise InputError(
            f"Replies are missing for {len(missing)} items, starting with {missing[0]!r}. Submit the whole run."
        )
    if set(states.values()) == {"unavailable"}:
        raise InputError("The submission holds no reply. Submit a finished run.")
    return run


def rescore(given: Sequence[Submission], runs: Sequence[Run], judges: Sequence[Judge]) -> list[dict[str, Any]]:
    judge_all([select_judges(run, judges) for run in runs])
    return [_verdict_on(submission, score_run(run)) for submission, run in zip(given, runs, strict=True)]


def _config(task: Task, header: Mapping[str, Any]) -> Config:
    """The configuration that a submission is scored under.

    Its free-text settings are ignored, since they could name a file. Thresholds keep their defaults, so that all
    submissions are scored alike.
    """
    usable = {
        each.name
        for each in task.settings
        if (each.choices or not isinstance(each.default, str)) and (not each.scoring_only or each.name == "samples")
    }
    settings = {name: value for name, value in header["settings"].items() if name in {*usable, "columns"}}
    options = RunOptions.parse({"protocol": header["protocol"], "inputs": "none", "settings": settings})
    return configure_one(task, options, is_imported=header["imported"])


def _check_ids(submission: Submission, run: Run) -> None:
    rows, keys, counts = {row["id"]: row for row in run.rows}, set(), Counter[str]()
    for item in set(submission.header["left_out"]) - rows.keys():
        raise InputError(f"The id {item!r:.80} is foreign: it is no item of {run.task.name}. Check --data.")
    # Most tasks ask a fixed number of times about an item; a stream, or samples, may go on.
    is_open_ended = run.task.files(run.config) or "samples" in run.config.settings
    first = Clip([run.rows[0]], all_rows=[run.rows[0]])
    most = (
        _MOST_REQUESTS_EACH_ITEM
        if is_open_ended
        else len(run.task.requests(first, {}, replace(run.config, imported=False)))
    )
    for place, items, reply in submission.replies:
        for item in items:
            counts[item] += 1
            if item not in rows:
                raise InputError(
                    f"{place}: the id {item!r:.80} is foreign: it is no item of {run.task.name}. Check --data."
                )
            if reply.key in keys or counts[item] > most:
                raise InputError(f"{place}: the reply for {item!r} is repeated. Keep one.")
        keys.add(reply.key)


def _frames(settings: Mapping[str, Any]) -> str:
    count, rate = (settings.get(name) for name in ("max_frames", "fps"))
    if not isinstance(count, int):
        return "none" if isinstance(settings.get("inputs"), list) else submissions.UNSTATED
    return (f"{rate:.3g}/s, up to {count}" if isinstance(rate, int | float) and rate < 1e6 else str(count))[:40]


def _verdict_on(submission: Submission, scored: Results) -> dict[str, Any]:
    header = submission.header
    results = scored.to_json()
    is_verified = not scored.counts.unjudged
    reasons = [str(caveat) for caveat in scored.caveats(for_ranking=True) if caveat.code is not Code.UNFINISHED]
    if not is_verified:
        reasons.append(str(Code.UNVERIFIED.caveat()))
    notes = [str(note) for note in scored.notes if note.code is not Code.UNJUDGED]
    for name, figure in results["metrics"].items():
        claimed, value = header["claimed"].get(name), figure["value"]
        if isinstance(claimed, float) and value is not None and not math.isclose(claimed, value, abs_tol=1e-9):
            notes.append(f"The submission claims {claimed:.4g} for {name}, and its replies earn {value:.4g} here.")
    if not is_verified:
        notes.append("Judged figures are unverified until your own judge has run: add --judge SPEC.")
    notes += [f"It is not ranked: {why}." for why in [", ".join(filter(None, reasons))] if why]
    stated = {
        key: str(header["statement"].get(key, submissions.UNSTATED))[:40] for key in (*submissions.STATEMENTS, "size")
    }
    inputs = header["settings"].get("inputs")
    stated["inputs"] = (",".join(map(str, inputs))[:40] or "none") if isinstance(inputs, list) else submissions.UNSTATED
    stated["prompt"] = submissions.UNSTATED if header["imported"] else "own" if header["own_prompt"] else "roomread's"
    stated |= {"frames": _frames(header["settings"]), "date": submission.submitted[:10] or submissions.UNSTATED}
    verdict = {"verified": is_verified, "ranked": not any(reasons), "why_unranked": ", ".join(filter(None, reasons))}
    shown = {key: value for key, value in results["settings"].items() if key in header["settings"] and key != "prompts"}
    shown = {key: value for key, value in shown.items() if header["settings"][key] == value}
    return {
        **results,
        **verdict,
        "interface": None,
        "settings": shown,
        "files": [],
        "statement": stated,
        "notes": [*notes, CANNOT_PROVE],
    }
