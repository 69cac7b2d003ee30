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
from roomread.community.repositories import hub
from roomread.errors import InputError, NotAtHand, unknown
from roomread.hub.build import write_dataset
from roomread.hub.sources import MANIFEST
from roomread.modules import bundled, dataset_folder
from roomread.runs.folder import FORMAT
from roomread.tasks.locations import Location, open_dataset

RESULTS, SPACE = "roomread-results", "roomread"

# The licences under which annotations may be passed on. None of them reaches the clips.
_OPEN_LICENCES = ("mit", "gpl-3.0", "cc-by-nc-sa-4.0")
_FILES_IN_A_COMMIT = 100


def publish(
    *,
    namespace: str,
    data: Location = None,
    may_redistribute: Sequence[str] | None = None,
    widgets: bool = False,
    dry_run: str | Path | None = None,
) -> dict[str, Any]:
    """Upload everything under `namespace`; or with `dry_run`, write it into that folder, with no token or network.

    Annotations go only where their licence allows, and clips never, unless `may_redistribute` names the dataset.
    """
    if not re.fullmatch(r"[A-Za-z\d][\w.-]{0,95}", namespace):
        raise InputError(f"--namespace {namespace}: give a user's or an organisation's name on the Hub.")
    names = sorted(path.parent.name for path in bundled("dataset_scripts").glob("*/README.md"))
    for name in {*(may_redistribute or ()), *(data if isinstance(data, Mapping) else ())} - set(names):
        raise InputError(unknown("dataset", name, names))
    skipped = {}
    with tempfile.TemporaryDirectory() as scratch:
        datasets, apps = Path(scratch, "datasets", namespace), Path(scratch, "spaces", namespace)
        for name in names:
            try:
                _dataset(
                    name, data, datasets / name, is_allowed=name in (may_redistribute or ()), is_offline=bool(dry_run)
                )
            except NotAtHand as error:
                skipped[name] = str(error)
        spaces.write_results(datasets / RESULTS, namespace)
        for module in sorted(bundled("metrics").glob("*/README.md")):
            spaces.write_module(module.parent, apps / module.parent.name, namespace, with_widget=widgets)
        spaces.write_main(apps / SPACE, f"{namespace}/{RESULTS}")
        outcomes = {}
        for folder in sorted(Path(scratch).glob("*/*/*")):
            if not (folder / MANIFEST).exists():  # It marks a repository as one that publishing may change.
                (folder / MANIFEST).write_text(json.dumps({"format": FORMAT}) + "\n")
            name = folder.relative_to(scratch).as_posix()
            outcomes[name] = _write(folder, Path(dry_run).expanduser() / name) if dry_run else _upload(folder, name)
    return {"format": FORMAT, "repositories": outcomes, "skipped": skipped}


def _dataset(name: str, data: Location, out: Path, *, is_allowed: bool, is_offline: bool) -> None:
    place = data.get(name) if isinstance(data, Mapping) else data and Path(data, name)
    if is_offline and (place is None or not Path(place).expanduser().is_dir()):
        raise NotAtHand(f"its source is not at hand. Give --data {name}=FOLDER.")
    folder = dataset_folder(name)
    licence = re.search(r"(?m)^license: (\S+)", (folder / "README.md").read_text(encoding="utf-8"))
    if not is_allowed and not (licence and licence[1] in _OPEN_LICENCES):
        raise NotAtHand(f"its licence is not known to allow it. If you may pass it on, give --may-redistribute {name}.")
    write_dataset(open_dataset(name, place), out, with_media=is_allowed)
    # At the top, under the repository's name, `load_dataset` would refuse the whole dataset.
    (out / "loading_script").mkdir()
    shutil.copyfile(folder / f"{name}.py", out / "loading_script" / f"{name}.py")


def _files(folder: Path) -> dict[str, Path]:
    return {path.relative_to(folder).as_posix(): path for path in sorted(folder.rglob("*")) if path.is_file()}


def _stale(name: str, present: Sequence[str], wanted: Mapping[str, Path]) -> list[str]:
    """What an earlier publishing left. The results dataset holds other people's work, and loses nothing."""
    others = [each for each in present if not each.startswith(".git") and "__pycache__" not in each]
    # A new Space comes with a card and a page of its own.
    if MANIFEST not in present and set(others) - {"README.md", "index.html", "style.css"}:
        raise InputError(f"{name} exists, and roomread did not publish it. Rename it, or give another --namespace.")
    return [] if name.endswith(RESULTS) else [each for each in others if each not in wanted]


def _write(folder: Path, target: Path) -> str:
    wanted, present = _files(folder), _files(target)
    stale = _stale(target.as_posix(), list(present), wanted)
    changed = [
        name for name, path in wanted.items() if name not in present or not filecmp.cmp(path, present[name], False)
    ]
    for name in stale:
        present[name].unlink()
    for name in changed:
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.move(wanted[name], target / name)
    return "written" if stale or changed else "unchanged"


def _upload(folder: Path, name: str) -> str:
    """The client leaves out the files that the Hub has already, and makes no empty commit."""
    from huggingface_hub import CommitOperationAdd, CommitOperationDelete

    kind, _, repo = name.partition("/")
    kind, wanted = kind.removesuffix("s"), _files(folder)
    sdk = re.search(r"(?m)^sdk: (\w+)", wanted["README.md"].read_text(encoding="utf-8"))
    with hub(repo) as api:
        api.create_repo(repo, repo_type=kind, exist_ok=True, space_sdk=sdk and sdk[1])
        before = api.repo_info(repo, repo_type=kind)
        stale = _stale(repo, [file.rfilename for file in before.siblings or ()], wanted)
        # The mark goes first, so that a broken upload can be taken up again.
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
