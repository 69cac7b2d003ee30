"""`roomread.leaderboard`: every submission is scored again, and ranked only against comparable ones."""

import contextlib
import json
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

from roomread.community import submissions
from roomread.community.finding import Found, find_submissions
from roomread.community.repositories import hub, is_repository
from roomread.community.spaces import STATIC_CARD
from roomread.community.submissions import Submission
from roomread.community.verdicts import VerdictStore
from roomread.community.verifying import CANNOT_PROVE, NoData, rebuild, rescore
from roomread.errors import InputError
from roomread.io import read_json
from roomread.io.encodings import EncodingError, takes_encoding
from roomread.io.replacing import replace_file
from roomread.options import Location
from roomread.reports import papers
from roomread.reports.boards import BOARDS, leaderboard_html
from roomread.runs.baseline_scores import baseline_scores
from roomread.runs.folder import FORMAT, RunFolder
from roomread.runs.judge_client import check_concurrency, open_judges
from roomread.runs.scoring import scorecard_of
from roomread.runs.state import Run
from roomread.sources.source import Source
from roomread.tasks.registry import benchmark_tasks

_KEPT = "The leaderboard is as it was."
_MOST_CATEGORIES = 16


@dataclass(frozen=True)
class _Accepted:
    file: str
    pull_request: int | None
    submission: Submission
    run: Run


@takes_encoding
def leaderboard(
    source: str | Path,
    *,
    out: str | Path,
    data: Location = None,
    judge: Any = None,
    judge_args: Mapping[str, Any] | None = None,
    concurrency: int | None = None,
    push: bool = False,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Check a results dataset's open pull requests, and build the leaderboard of its merged submissions.

    If this fails, the existing leaderboard is left unchanged. Without `judge`, the last judges' verdicts are used.

    Args:
        source: A results dataset on the Hub, or a folder of submissions.
        out: The folder for the boards, the static page and the verdicts, none of which is asked for twice.
        data: A folder of the tasks' datasets, or a location for each dataset by name.
        judge: The model that grades open answers, or a list of models that vote.
        judge_args: Options for the judges, as in `model_args` of `roomread.run`.
        concurrency: How many requests to a service are in flight at once.
        push: Commit the boards to the results dataset.
        encoding: The encoding of the text files that are not Unicode, such as `cp1250`.

    Example:
        roomread.leaderboard("submissions", out="site", judge="openai:gpt-4o")
    """
    check_concurrency(concurrency, judge)
    root, repository = Path(out).expanduser(), str(source) if is_repository(source) else None
    if push and not repository:
        raise InputError("--push is for a results dataset on the Hub. Leave it out.")
    found, store = find_submissions(source), VerdictStore(root)
    with contextlib.ExitStack() as stack:
        stack.enter_context(RunFolder(root).locked())
        # Rebuilt runs hold the data's items, which may not be public.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        before = read_json(root / BOARDS) if (root / BOARDS).is_file() else {"tasks": {}}
        store.migrate_whole_runs(before)
        judges = open_judges(judge, judge_args, stack, concurrency=concurrency)
        accepted, refused = _rebuild_all(found, store, scratch, data, before)
        results = rescore([each.submission for each in accepted], [each.run for each in accepted], judges)
        scored = list(zip(accepted, results, strict=True))
        if judges:
            for each, own in scored:
                if each.pull_request is None and not own["verified"]:
                    raise InputError(f"{each.file}: the judge gave no verdict on some replies. {_KEPT} Run this again.")
        rows = _latest([(each, own) for each, own in scored if each.pull_request is None])
        boards = {"format": FORMAT, "caveat": CANNOT_PROVE, "repository": repository, "tasks": _tasks(rows, repository)}
        page = leaderboard_html(boards, is_page=True)
        store.save_panels(
            {each.run.task.name: each.run.record.judges for each in accepted if each.run.is_judged and judges}
        )
        replace_file(root / BOARDS, json.dumps(boards, indent=1).encode())
        replace_file(root / "index.html", page.encode(errors="backslashreplace"))
    if not (root / "README.md").exists():
        (root / "README.md").write_text(STATIC_CARD, encoding="utf-8")
    if push:
        with hub(str(source)) as api:
            api.upload_file(path_or_fileobj=root / BOARDS, path_in_repo=BOARDS, repo_id=repository, repo_type="dataset")
    holders = {each.submission.row_key: each for each, _ in rows}
    checked = []
    for each, own in scored:
        line: dict[str, Any] = {"file": each.file, "pull_request": each.pull_request}
        line |= {key: own[key] for key in ("task", "model", "ranked", "why_unranked", "metrics")}
        if (holder := holders.get(each.submission.row_key, each)) is not each:
            replaced = {"ranked": False, "why_unranked": f"replaced by {holder.file}"}
            line |= {"shares_row_with": holder.file} if each.pull_request else replaced
        checked.append(line)
    files = [str(root / "index.html"), str(root / BOARDS)]
    return {"format": FORMAT, "submissions": checked, "refused": refused, "files": files}


def _rebuild_all(
    found: Sequence[Found], store: VerdictStore, scratch: Path, data: Location, before: Mapping[str, Any]
) -> tuple[list[_Accepted], list[dict[str, Any]]]:
    """Rebuild each submission's run.

    An invalid submission is refused. An error on our side, which would drop rows from the boards, stops the rebuild.
    """
    accepted, refused, seen, panels = list[_Accepted](), [], set(), store.panels()
    sources: dict[str, Source] = {}
    boarded = {
        entry.get("hash")
        for task in before["tasks"].values()
        for entries in (task["unranked"], *(board["entries"] for board in task["boards"]))
        for entry in entries
    }
    for name, request, given in found:
        try:
            if isinstance(given, InputError):
                raise given
            if given.undated_hash in seen:
                raise InputError("It is a copy of another submission.")
            run = rebuild(given, store.scratch(scratch / str(len(accepted)), given), data, sources)
            run.record.judges = panels.get(run.task.name, []) if run.is_judged else []
            accepted.append(_Accepted(name, request, given, run))
            seen.add(given.undated_hash)
        except EncodingError:
            raise  # It is in our copy of the data.
        except InputError as error:
            if request is None and isinstance(given, Submission) and given.undated_hash not in seen:
                task = given.header["task"]
                is_wanted = isinstance(error, NoData) and (task in before["tasks"] or benchmark_tasks()[task].hub_id)
                if is_wanted or given.undated_hash in boarded:
                    raise InputError(f"{name} could not be scored. {_KEPT} {error}") from None
            refused.append({"file": name, "pull_request": request, "why": str(error)})
    return accepted, refused


def _latest(merged: Sequence[tuple[_Accepted, dict[str, Any]]]) -> list[tuple[_Accepted, dict[str, Any]]]:
    """A resubmitted run replaces its row, but a part of a run never replaces the whole."""
    ordered = sorted(merged, key=lambda pair: (not pair[0].submission.header["left_out"], pair[0].submission.submitted))
    return list({each.submission.row_key: (each, own) for each, own in ordered}.values())


def _tasks(rows: Sequence[tuple[_Accepted, dict[str, Any]]], repository: str | None) -> dict[str, Any]:
    tasks: dict[str, Any] = {}
    for each, results in rows:
        task = tasks.setdefault(results["task"], {"units": {}, "boards": [], "unranked": [], "reported": {}})
        task["units"] |= results["units"]
        entry = _entry(each, results, repository)
        if not results["ranked"]:
            task["unranked"].append(entry)
            continue
        scorecard = scorecard_of(each.run)
        judges = list(map(submissions.public_name, results["judges"]))
        terms = {"protocol": results["protocol"], "judges": judges, "items": results["counts"]["items"]}
        terms |= {"data": f"{each.run.record.split} {results['data']['fingerprint'][:6]}"}
        if (board := next((other for other in task["boards"] if other["terms"] == terms), None)) is None:
            own = baseline_scores(each.run, scorecard).items()
            board = {"terms": terms, "entries": [], "baselines": [{"model": n, "metrics": f} for n, f in own]}
            task["boards"].append(board)
        board["baselines" if entry["model"].startswith("baseline:") else "entries"].append(entry)
        if papers.is_papers_data(
            results["task"], results["counts"]["items"], results["partial"], results["data"]["kind"]
        ):
            for name in results["metrics"]:
                for model, figure in papers.reported_overall(results["task"], name).items():
                    task["reported"].setdefault(model, {})[name] = figure
                    task["source"] = papers.source_of(results["task"])
    return tasks


def _entry(accepted: _Accepted, results: Mapping[str, Any], repository: str | None) -> dict[str, Any]:
    """A submission's row. Unranked data may be a private study's, so its categories are not named."""
    entry = {key: results[key] for key in ("model", "metrics", "statement", "why_unranked")}
    headline = next(iter(results["metrics"]))
    entry["groups"] = {
        by: {name: figures[headline] for name, figures in named.items() if headline in figures}
        for by, named in results["groups"].items()
        if results["ranked"] and 1 < len(named) <= _MOST_CATEGORIES
    }
    file_link = repository and f"https://huggingface.co/datasets/{repository}/blob/main/{quote(accepted.file)}"
    return {**entry, "link": accepted.submission.link, "file_link": file_link, "hash": accepted.submission.undated_hash}
