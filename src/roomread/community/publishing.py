"""`roomread.publish`: the datasets, the metric modules, the results dataset and the Space."""

import filecmp
import json
import re
import shutil
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roomread.community import spaces
from roomread.community.dataset_repositories import write_repository
from roomread.community.repositories import hub
from roomread.errors import InputError, unknown
from roomread.io.bundled import bundled
from roomread.io.encodings import takes_encoding
from roomread.io.replacing import keep_permissions
from roomread.runs.folder import FORMAT
from roomread.sources.source import MANIFEST
from roomread.tasks.locations import Location

RESULTS, SPACE = "roomread-results", "roomread"

HARDWARE = ("zero-a10g", "cpu-basic", "static")

_FILES_IN_A_COMMIT = 100
_NO_APP = (
    "The Hub gives {} no Gradio Space on {}, so the Space is the static leaderboard. "
    "Publish again once the account may have one."
)
_NO_WIDGETS = "The Hub gives {} no more Gradio Spaces, so metrics are static ones. `evaluate.load` reads both."
_LEFT_TO_DO = (
    "Each benchmark has an eval.yaml. For the Hub to rank models' .eval_results by it, ask Hugging Face to list "
    "roomread as an evaluation_framework, name it in that file, and ask them to register the dataset as a benchmark."
)


@takes_encoding
def publish(
    *,
    namespace: str,
    data: Location = None,
    may_redistribute: Sequence[str] | None = None,
    widgets: bool = False,
    dry_run: str | Path | None = None,
    hardware: str = HARDWARE[0],
    encoding: str | None = None,
) -> dict[str, Any]:
    """Upload the datasets, the metrics, an empty results dataset and the Space to the Hub.

    Annotations are uploaded only where their licence allows, and clips never, unless `may_redistribute` names the
    dataset.

    Args:
        namespace: The user or organisation that will own the repositories.
        data: The location of each dataset's official files, by name.
        may_redistribute: The datasets whose annotations and clips you have the right to upload.
        widgets: Make each metric's Space a Gradio widget, in place of a static page.
        dry_run: A folder to write everything into instead, which needs no token or network.
        hardware: The Space's hardware. If the account cannot have it, the Space is the static leaderboard.
        encoding: The encoding of the text files that are not Unicode, such as `cp1250`.

    Example:
        roomread.publish(namespace="my-lab", dry_run="preview")
    """
    if not re.fullmatch(r"[A-Za-z\d][\w.-]{0,95}", namespace):
        raise InputError(f"--namespace {namespace}: give a user's or an organisation's name on the Hub.")
    names = sorted(path.parent.name for path in bundled("dataset_scripts").glob("*/README.md"))
    for name in {*(may_redistribute or ()), *(data if isinstance(data, Mapping) else ())} - set(names):
        raise InputError(unknown("dataset", name, names))
    if hardware not in HARDWARE:
        raise InputError(unknown("hardware", hardware, HARDWARE))
    skipped, notes = {}, []
    modules = [card.parent for card in sorted(bundled("metrics").glob("*/README.md"))]
    with tempfile.TemporaryDirectory() as scratch:
        datasets, apps = Path(scratch, "datasets", namespace), Path(scratch, "spaces", namespace)
        for name in names:
            is_allowed = name in (may_redistribute or ())
            if why := write_repository(name, data, datasets / name, is_allowed=is_allowed, is_offline=bool(dry_run)):
                skipped[name] = why
        spaces.write_results(datasets / RESULTS, namespace)
        # Steps that the Hub may refuse for this account come before any upload.
        if hardware == "static" or not (dry_run or _has_gradio_space(f"{namespace}/{SPACE}", hardware)):
            spaces.write_static(apps / SPACE, f"{namespace}/{RESULTS}", is_offline=bool(dry_run))
            if hardware != "static":
                notes.append(_NO_APP.format(namespace, hardware))
        else:
            spaces.write_main(apps / SPACE, f"{namespace}/{RESULTS}")
        for module in modules:
            if widgets and not (dry_run or _has_gradio_space(f"{namespace}/{module.name}", "cpu-basic")):
                widgets, notes = False, [*notes, _NO_WIDGETS.format(namespace)]
            spaces.write_module(module, apps / module.name, namespace, with_widget=widgets)
        outcomes = {}
        for folder in sorted(Path(scratch).glob("*/*/*")):
            if not (folder / MANIFEST).exists():  # This file marks a repository as one that publishing may change.
                (folder / MANIFEST).write_text(json.dumps({"format": FORMAT}) + "\n")
            name = folder.relative_to(scratch).as_posix()
            outcomes[name] = _write(folder, Path(dry_run).expanduser() / name) if dry_run else _upload(folder, name)
    return {"format": FORMAT, "repositories": outcomes, "skipped": skipped, "notes": [*notes, _LEFT_TO_DO]}


def _has_gradio_space(repo: str, hardware: str) -> bool:
    """Whether there is a Gradio Space, after trying to create it. An existing Space keeps its hardware."""
    from huggingface_hub.errors import HfHubHTTPError

    with hub(repo) as api:
        if api.repo_exists(repo, repo_type="space") and api.space_info(repo).sdk != "static":
            return True
        try:
            if api.repo_exists(repo, repo_type="space"):
                api.request_space_hardware(repo, hardware)
            else:
                api.create_repo(repo, repo_type="space", space_sdk="gradio", space_hardware=hardware)
        except HfHubHTTPError as error:
            if error.response.status_code not in (402, 403):
                raise
            return False
    return True


def _would_lose_rows(present: Sequence[str], wanted: Mapping[str, Path]) -> bool:
    """Whether publishing would remove a repository's rows only because their source is unavailable now."""
    had, has = (any(name.endswith(".parquet") for name in names) for names in (present, wanted))
    return had and not has


def _files(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def _stale(name: str, present: Sequence[str], wanted: Mapping[str, Path]) -> list[str]:
    """The files that an earlier publishing left and that should be deleted. The results dataset never loses any."""
    others = [each for each in present if not each.startswith(".git") and "__pycache__" not in each]
    # A new Space comes with a card and a page of its own.
    if MANIFEST not in present and set(others) - {"README.md", "index.html", "style.css"}:
        raise InputError(f"{name} exists, and roomread did not publish it. Rename it, or give another --namespace.")
    return [] if name.endswith(RESULTS) else [each for each in others if each not in wanted]


def _write(folder: Path, target: Path) -> str:
    wanted, present = _files(folder), _files(target)
    stale = _stale(target.as_posix(), list(present), wanted)
    if _would_lose_rows(list(present), wanted):
        return "unchanged"
    changed = [
        name for name, path in wanted.items() if name not in present or not filecmp.cmp(path, present[name], False)
    ]
    for name in stale:
        present[name].unlink()
    for name in changed:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        keep_permissions(target / name, wanted[name])
        shutil.move(wanted[name], target / name)
    return "written" if stale or changed else "unchanged"


def _upload(folder: Path, name: str) -> str:
    """The client leaves out the files that the Hub has already, and makes no empty commit."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete

    kind, _, repo = name.partition("/")
    kind, wanted = kind.removesuffix("s"), _files(folder)
    sdk = re.search(r"(?m)^sdk: (\w+)", wanted["README.md"].read_text(encoding="utf-8"))
    with hub(repo) as api:
        if not api.repo_exists(repo, repo_type=kind):
            api.create_repo(repo, repo_type=kind, exist_ok=True, space_sdk=sdk and sdk[1])
        before = api.repo_info(repo, repo_type=kind)
        stale = _stale(repo, present := [file.rfilename for file in before.siblings or ()], wanted)
        if _would_lose_rows(present, wanted):
            return "unchanged"
        # The marker file goes first, so that an interrupted upload can be resumed.
        operations = [
            CommitOperationAdd(each, wanted[each]) for each in sorted(wanted, key=lambda each: each != MANIFEST)
        ]
        everything = [*operations, *map(CommitOperationDelete, stale)]
        for start in range(0, len(everything), _FILES_IN_A_COMMIT):
            api.create_commit(
                repo,
                everything[start : start + _FILES_IN_A_COMMIT],
                commit_message="Publish with roomread",
                repo_type=kind,
            )
        return "unchanged" if api.repo_info(repo, repo_type=kind).sha == before.sha else "uploaded"
