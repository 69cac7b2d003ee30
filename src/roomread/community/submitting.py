"""`roomread.submit`."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from roomread.community import submissions
from roomread.community.dataset_repositories import hub_task_id
from roomread.community.repositories import check_target, is_repository, put
from roomread.errors import InputError, unknown
from roomread.reports.collection import marks_of
from roomread.runs.folder import FORMAT
from roomread.runs.loading import LoadedRun, open_runs
from roomread.tasks.registry import benchmark_tasks

_ONCE_REGISTERED = "The Hub shows it once Hugging Face has registered that dataset as a benchmark."
_NO_BENCHMARK = (
    "It names the authors' dataset, which is no registered benchmark, so the Hub will not rank it. "
    "--benchmarks OWNER names the namespace where `roomread publish` wrote eval.yaml."
)


def submit(
    run: str | Path,
    *,
    to: str | Path | None = None,
    name: str | None = None,
    weights: str | None = None,
    size: str | None = None,
    trained_on_benchmark: str | None = None,
    eval_results: str | Path | None = None,
    link: str | None = None,
    benchmarks: str | None = None,
) -> dict[str, Any]:
    """Pack a run's raw replies as a submission to the leaderboard.

    Args:
        run: A run's folder, a folder of runs, or a submission that was packed before.
        to: A results dataset, on which a pull request is opened, or a folder. The default is the run's folder.
        name, link: What the leaderboard calls the model, and the URL of its page.
        weights: `open` or `proprietary`.
        size: The model's parameters, such as `7B`.
        trained_on_benchmark: `yes` or `no`.
        eval_results: A model's repository or folder, which gets the Hub's evaluation entry for the headline figure.
        benchmarks: The owner of the datasets that this entry names. The default is the owner of `to`.

    Example:
        roomread.submit("runs/who", to="submissions", weights="open", size="7B")
    """
    statement = {"weights": weights, "size": size, "trained_on_benchmark": trained_on_benchmark}
    for key, known in submissions.STATEMENTS.items():
        if statement[key] not in (None, *known):
            raise InputError(unknown(key, statement[key], known))
    if link and not submissions.is_link(link):
        raise InputError(f"--link {link}: give an address that starts with https://.")
    if benchmarks and not eval_results:
        raise InputError("--benchmarks has no effect without --eval-results. Give both, or neither.")
    path, stated = Path(run).expanduser(), {key: value for key, value in statement.items() if value}
    if path.is_file():
        if to is None or eval_results:
            raise InputError(f"{path} is packed already. Give --to, and for --eval-results give its run's folder.")
        loaded_runs, packed = [], [submissions.restated(submissions.read(path), name, stated, link)]
    else:
        loaded_runs, stated = _loaded_runs(path), dict.fromkeys(statement, submissions.UNSTATED) | stated
        packed = [submissions.pack(loaded, name, stated, link) for loaded in loaded_runs]
    place = path if to is None else to
    benchmarks = benchmarks or (str(place).partition("/")[0] if is_repository(place) else None)
    entries = dict(_eval_result(loaded, benchmarks) for loaded in loaded_runs) if eval_results else {}
    check_target("--to", place, "dataset")
    if eval_results:
        check_target("--eval-results", eval_results, "model")
    title = f"Add {packed[0].header['model']} on {', '.join(dict.fromkeys(each.header['task'] for each in packed))}"
    where = put({each.path: each.content for each in packed}, place, title, kind="dataset")
    notes = [
        f"{r.task.name} will not be ranked: {marks}."
        for r in loaded_runs
        if (marks := marks_of(replace(r.results, complete=True), for_ranking=True))
    ]
    if submissions.UNSTATED in packed[0].header["statement"].values():
        notes.append("Say what the model is with --weights, --size and --trained-on-benchmark.")
    if eval_results:
        notes.append(f"The Hub's entry is in {put(entries, eval_results, 'Add evaluation results', kind='model')}.")
        notes.append(_ONCE_REGISTERED if benchmarks else _NO_BENCHMARK)
    files = [each.path if is_repository(place) else str(Path(place, each.path)) for each in packed]
    return {"format": FORMAT, "files": files, "pull_request": where if is_repository(place) else None, "notes": notes}


def _loaded_runs(path: Path) -> list[LoadedRun]:
    loaded_runs, tasks = [loaded for own in open_runs([path]).values() for loaded in own], benchmark_tasks()
    for task in {loaded.task.name for loaded in loaded_runs} - tasks.keys():
        raise InputError(f"{task} is none of the leaderboard's tasks. Share its scores with `roomread export`.")
    # The leaderboard reads replies with the installed task, whichever subclass of it asked for them.
    return [
        LoadedRun.of(r.run.folder.path, r.label, tasks[r.task.name]) if r.run.record.task_class else r
        for r in loaded_runs
    ]


def _eval_result(loaded: LoadedRun, namespace: str | None) -> tuple[str, bytes]:
    """The Hub's evaluation entry. It has no field for an interval or a protocol, so they go into its notes."""
    import yaml
    from huggingface_hub import EvalResultEntry, eval_result_entries_to_yaml

    from roomread.analysis.formats import interval

    task, results = benchmark_tasks()[loaded.task.name], loaded.results
    if task.hub_id is None or marks_of(results, for_ranking=True):
        why = marks_of(results, for_ranking=True) or "its data has no Hub id"
        raise InputError(f"--eval-results is for a whole, judged run on a benchmark on the Hub. {task.name}: {why}.")
    name, figure = next(iter(results.metrics.items()))
    if not (task_id := hub_task_id(task)).endswith(name):
        raise InputError(
            f"The Hub's task {task_id} has another figure than this run's {name}. Use the default settings."
        )
    unit, slug = results.units[name], task.name.replace("/", "_")
    facts = [
        f"roomread, {results.protocol} protocol",
        results.interface,
        f"95% interval {interval(figure, unit)}",
    ]
    facts += [f"judged by {submissions.public_name(judge)}" for judge in results.judges]
    entry = EvalResultEntry(
        dataset_id=f"{namespace}/{task.dataset}" if namespace else task.hub_id,
        task_id=task_id,
        value=round((figure["value"] or 0) * (100 if unit == "fraction" else 1), 2),
        dataset_revision=None if namespace else results.data.revision,
        notes="; ".join(filter(None, facts)),
    )
    return f".eval_results/{slug}.yaml", yaml.safe_dump(eval_result_entries_to_yaml([entry]), sort_keys=False).encode()
