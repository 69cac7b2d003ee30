"""`roomread.leaderboard`: every submission scored again, on boards that hold only like with like."""

import contextlib
import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from roomread.community import submissions
from roomread.community.repositories import hub, is_repository
from roomread.community.submissions import Submission
from roomread.community.verifying import CANNOT_PROVE, files_in, rebuild, rescore
from roomread.errors import InputError
from roomread.reports import papers
from roomread.reports.baselines import baselines_beside
from roomread.reports.boards import BOARDS, view
from roomread.reports.pages import render
from roomread.runs.folder import FORMAT, RunFolder
from roomread.runs.judges import check_concurrency, open_judges
from roomread.runs.reading import Reading
from roomread.runs.state import Run
from roomread.tasks.locations import Location

_STATIC_SPACE = "---\ntitle: roomread leaderboard\nemoji: 🎭\nsdk: static\napp_file: index.html\n---\n"

#: A submission's name, the pull request that it waits in, and itself or what is wrong with it.
Found = tuple[str, int | None, Submission | InputError]


def leaderboard(
    source: str | Path,
    *,
    out: str | Path,
    data: Location = None,
    judge: Any = None,
    judge_args: Mapping[str, Any] | None = None,
    concurrency: int | None = None,
    push: bool = False,
) -> dict[str, Any]:
    """Check a results dataset's open pull requests, and write the leaderboard of its merged submissions into `out`.

    Verdicts are kept there too, so that none is asked twice. `push` commits the boards to the results dataset.
    """
    check_concurrency(concurrency, judge)
    root = Path(out).expanduser()
    if push and not is_repository(source):
        raise InputError("--push is for a results dataset on the Hub. Leave it out.")
    kept: list[tuple[str, int | None, Submission, Run]] = []
    refused = []
    with contextlib.ExitStack() as stack:
        found = list(_on_hub(str(source)) if is_repository(source) else _in_folder(Path(source).expanduser()))
        stack.enter_context(RunFolder(root / ".verified").locked())
        judges = open_judges(judge, judge_args, stack, concurrency=concurrency)
        for name, request, given in found:
            try:
                if isinstance(given, InputError):
                    raise given
                if any(other.content == given.content for _, _, other, _ in kept):
                    raise InputError("It is a copy of another submission.")
                folder = RunFolder(root / ".verified" / given.content_hash)
                kept.append((name, request, given, rebuild(given, folder, data)))
            except InputError as error:
                refused.append({"file": name, "pull_request": request, "why": str(error)})
        results = rescore([each[2] for each in kept], [each[3] for each in kept], judges)
    merged = [(run, own) for (_, request, _, run), own in zip(kept, results, strict=True) if request is None]
    boards: dict[str, Any] = {"format": FORMAT, "caveat": CANNOT_PROVE, "tasks": _tasks(merged)}
    (root / BOARDS).write_text(json.dumps(boards, indent=1), encoding="utf-8")
    page = render(
        "leaderboard.html.jinja", tasks={task: view(boards, task) for task in boards["tasks"]}, caveat=CANNOT_PROVE
    )
    (root / "index.html").write_bytes(page.encode(errors="backslashreplace"))
    if not (root / "README.md").exists():
        (root / "README.md").write_text(_STATIC_SPACE, encoding="utf-8")
    if push:
        with hub(str(source)) as api:
            api.upload_file(
                path_or_fileobj=root / BOARDS, path_in_repo=BOARDS, repo_id=str(source), repo_type="dataset"
            )
    checked = [
        {
            "file": name,
            "pull_request": request,
            **{key: own[key] for key in ("task", "model", "ranked", "why_unranked", "metrics")},
        }
        for (name, request, _, _), own in zip(kept, results, strict=True)
    ]
    return {
        "format": FORMAT,
        "submissions": checked,
        "refused": refused,
        "files": [str(root / "index.html"), str(root / BOARDS)],
    }


def _in_folder(folder: Path) -> Iterator[Found]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give one with submissions, or a results dataset's Hub id.")
    for path in files_in(folder):
        yield (name := path.relative_to(folder).as_posix()), None, _read(path, name)


def _on_hub(repo: str) -> Iterator[Found]:
    with hub(repo) as api:

        def files(revision: str) -> dict[str, Any]:
            info = api.dataset_info(repo, revision=revision, files_metadata=True)
            return {file.rfilename: (info.sha, file.size, file.blob_id) for file in info.siblings}

        main = files("main")
        requests = api.get_repo_discussions(
            repo, repo_type="dataset", discussion_type="pull_request", discussion_status="open"
        )
        for request in (None, *(each.num for each in requests)):
            for name, (commit, size, blob) in (main if request is None else files(f"refs/pr/{request}")).items():
                is_submission = name.startswith(f"{submissions.FOLDER}/") and name.endswith(".jsonl")
                if (request is None and not is_submission) or (request and name in main and main[name][2] == blob):
                    continue
                if request and (name in main or not is_submission):
                    why = (
                        "It differs from main, and is no new submission. Look at the pull request before you merge it."
                    )
                    yield name, request, InputError(why)
                elif (size or 0) > submissions.MOST_BYTES:
                    yield name, request, InputError(f"It is larger than {submissions.MOST_BYTES // 10**6} MB.")
                else:
                    yield (
                        name,
                        request,
                        _read(Path(api.hf_hub_download(repo, name, repo_type="dataset", revision=commit)), name),
                    )


def _read(path: Path, name: str) -> Submission | InputError:
    try:
        return submissions.read(path, name)
    except InputError as error:
        return error


def _tasks(merged: Sequence[tuple[Run, dict[str, Any]]]) -> dict[str, Any]:
    tasks: dict[str, Any] = {}
    for run, results in merged:
        task = tasks.setdefault(results["task"], {"units": {}, "boards": [], "unranked": [], "reported": {}})
        task["units"] |= results["units"]
        entry = {key: results[key] for key in ("model", "metrics", "statement", "why_unranked")}
        if not results["ranked"]:
            task["unranked"].append(entry)
            continue
        judges = list(map(submissions.public_name, results["judges"]))
        terms = {"protocol": results["protocol"], "judges": judges, "items": results["counts"]["items"]}
        terms |= {"data": f"{run.record['split']} {results['data']['fingerprint'][:6]}"}
        if (board := next((each for each in task["boards"] if each["terms"] == terms), None)) is None:
            own = baselines_beside(Reading("", run, run.outcomes())).items()
            task["boards"].append(
                board := {"terms": terms, "entries": [], "baselines": [{"model": n, "metrics": f} for n, f in own]}
            )
        board["baselines" if entry["model"].startswith("baseline:") else "entries"].append(entry)
        for name in results["metrics"] if papers.is_papers_data(results) else ():
            for model, figure in papers.reported_overall(results["task"], name).items():
                task["reported"].setdefault(model, {})[name] = figure
                task["source"] = papers.source_of(results["task"])
    return tasks
