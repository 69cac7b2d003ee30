"""The submissions in a folder, or in a results dataset and its open pull requests."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from roomread.community import submissions
from roomread.community.repositories import hub, is_repository
from roomread.community.submissions import Submission
from roomread.community.verifying import files_in
from roomread.errors import InputError

#: A submission's name, its open pull request, and the submission or the error from reading it.
Found = tuple[str, int | None, Submission | InputError]


def find_submissions(source: str | Path) -> list[Found]:
    return list(_on_hub(str(source)) if is_repository(source) else _in_folder(Path(source).expanduser()))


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
