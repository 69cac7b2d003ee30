"""The submissions in a folder, or in a results dataset and its open pull requests."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from roomread.community import submissions
from roomread.community.repositories import hub, is_repository
from roomread.community.submissions import Submission
from roomread.errors import InputError


class FoundFile(NamedTuple):
    name: str
    #: The number of the open pull request that holds it. None if it is merged.
    pull_request: int | None
    #: The submission, or why the file is none.
    content: Submission | InputError


class _HubFile(NamedTuple):
    commit: str
    size: int | None
    blob_id: str


def find_submissions(source: str | Path) -> list[FoundFile]:
    if is_repository(source):
        return _on_hub(str(source))
    return _in_folder(Path(source).expanduser())


def files_in(folder: Path) -> list[Path]:
    """The submission files in a folder. Symbolic links are skipped, since a pull request's could lead anywhere."""
    if (folder / submissions.FOLDER).is_dir():
        folder = folder / submissions.FOLDER
    return sorted(path for path in folder.rglob("*.jsonl") if path.is_file() and not path.is_symlink())


def _in_folder(folder: Path) -> list[FoundFile]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder. Give one with submissions, or a results dataset's Hub id.")
    files = []
    for path in files_in(folder):
        name = path.relative_to(folder).as_posix()
        files.append(FoundFile(name, None, _read(path, name)))
    return files


def _on_hub(repo: str) -> list[FoundFile]:
    with hub(repo) as api:
        merged = _hub_files(api, repo, "main")
        files = []
        for name, file in merged.items():
            if _is_submission(name):
                files.append(FoundFile(name, None, _download(api, repo, name, file)))
        pull_requests = api.get_repo_discussions(
            repo, repo_type="dataset", discussion_type="pull_request", discussion_status="open"
        )
        for pull_request in pull_requests:
            files += _in_pull_request(api, repo, pull_request.num, merged)
        return files


def _in_pull_request(api: Any, repo: str, number: int, merged: dict[str, _HubFile]) -> Iterator[FoundFile]:
    """The files that a pull request adds or changes."""
    for name, file in _hub_files(api, repo, f"refs/pr/{number}").items():
        if name in merged and merged[name].blob_id == file.blob_id:
            continue
        if name in merged or not _is_submission(name):
            why = "It differs from main, and is no new submission. Look at the pull request before you merge it."
            yield FoundFile(name, number, InputError(why))
        else:
            yield FoundFile(name, number, _download(api, repo, name, file))


def _hub_files(api: Any, repo: str, revision: str) -> dict[str, _HubFile]:
    info = api.dataset_info(repo, revision=revision, files_metadata=True)
    return {file.rfilename: _HubFile(info.sha, file.size, file.blob_id) for file in info.siblings}


def _is_submission(name: str) -> bool:
    return name.startswith(f"{submissions.FOLDER}/") and name.endswith(".jsonl")


def _download(api: Any, repo: str, name: str, file: _HubFile) -> Submission | InputError:
    if (file.size or 0) > submissions.MOST_BYTES:
        return InputError(f"It is larger than {submissions.MOST_BYTES // 10**6} MB.")
    path = api.hf_hub_download(repo, name, repo_type="dataset", revision=file.commit)
    return _read(Path(path), name)


def _read(path: Path, name: str) -> Submission | InputError:
    try:
        return submissions.read(path, name)
    except InputError as error:
        return error
