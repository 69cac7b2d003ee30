"""Talking to the Hub, with its errors in plain words."""

import contextlib
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from roomread.errors import InputError, RoomreadError, one_line
from roomread.io.replacing import replace_file


@contextlib.contextmanager
def hub(repo: str, token: str | None = None) -> Iterator[Any]:
    """Gives the Hub's client. Its errors in the block become an InputError that names the repository."""
    from huggingface_hub import HfApi

    try:
        yield HfApi(token=token)
    except RoomreadError:
        raise
    except Exception as error:  # refusals and transport errors share no base class
        raise InputError(
            f"{repo}: the Hub refused or did not answer ({one_line(error, 200)}). Check the name, and `hf auth login`."
        ) from None


def is_repository(place: str | Path) -> bool:
    """`OWNER/NAME`, unless a folder is called OWNER. `./OWNER/NAME` is always a folder."""
    is_id = isinstance(place, str) and re.fullmatch(r"\w[\w.-]*/[\w.-]+", place)
    return bool(is_id) and not Path(place).parent.is_dir()


def check_target(option: str, place: str | Path, kind: str) -> None:
    """Refuse a target that does not exist.

    `new/folder` looks like a repository, and counts as one only if the Hub has it.
    """
    if not is_repository(place):
        return
    from huggingface_hub import HfApi

    try:
        HfApi().repo_info(str(place), repo_type=kind, timeout=30)
    except Exception as error:  # refusals and transport errors share no base class
        raise InputError(
            f"{option} {place} could be a folder or a repository, and the Hub gave no {kind} of that name "
            f"({one_line(error, 80)}). For a folder, write ./{place}. Otherwise check the name, and `hf auth login`."
        ) from None


def put(files: Mapping[str, bytes], place: str | Path, title: str, *, kind: str, token: str | None = None) -> str:
    """Write files into a folder, or open a pull request with them. Gives the folder, or the request's address."""
    if not is_repository(place):
        for name, content in files.items():
            path = Path(place).expanduser() / name
            path.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, content)
        return str(place)
    from huggingface_hub import CommitOperationAdd

    with hub(str(place), token) as api:
        additions = [CommitOperationAdd(name, content) for name, content in files.items()]
        commit = api.create_commit(str(place), additions, commit_message=title, repo_type=kind, create_pr=True)
    return str(commit.pr_url or f"{place}, which holds this already")
