"""Where a dataset's files lie: a folder, or a Hub repository at one commit."""

import logging
import os
import re
import time
from pathlib import Path, PurePosixPath
from typing import Any

from roomread.errors import DownloadError, SkippableError, one_line

log = logging.getLogger(__name__)

_RETRY_SECONDS = (1, 3, 9)
_HUB_ID = re.compile(r"(?:hf://datasets/)?(\w[\w.-]*/[\w.-]+)(?:@([\w./-]+))?")


class Folder:
    revision: str | None = None
    unlisted: str | None = None

    def __init__(self, root: Path) -> None:
        self.root = root
        self.location = str(root.resolve())

    def has(self, name: str) -> bool:
        try:
            return (self.root / name).is_file()
        except OSError:  # a name too long for this system
            return False

    def may_hold(self, folder: PurePosixPath) -> bool:
        """Whether a folder is worth looking into. A clip is tried under hundreds of names, each a call to the disk."""
        return os.path.isdir(self.root / folder)  # noqa: PTH112 - it takes a name that is too long

    def names(self) -> list[str]:
        """The names of the files at the top level and one folder down."""
        paths = (path for pattern in ("*", "*/*") for path in self.root.glob(pattern))
        return sorted(path.relative_to(self.root).as_posix() for path in paths)

    def fetch(self, name: str) -> Path:
        return self.root / name

    at_hand = fetch


class HubRepository:
    """Lists its files at once, and downloads each only when it is asked for."""

    def __init__(self, repo_id: str, revision: str | None) -> None:
        self.location = repo_id
        #: Why the repository could not be listed, in which case only its cached files are known.
        self.unlisted: str | None = None
        try:
            info = _listing(repo_id, revision)
            self.revision, self._names = info.sha, {file.rfilename for file in info.siblings or ()}
        except Exception as error:  # refusals and transport errors share no base class
            self.revision, self._names = self._cached(revision, error)
            self.unlisted = one_line(error, 160)
            log.warning("The Hub did not list %s (%s). Only its cached files can be used.", repo_id, self.unlisted)

    def _cached(self, revision: str | None, cause: Exception) -> tuple[str, set[str]]:
        from huggingface_hub import constants, scan_cache_dir
        from huggingface_hub.errors import CacheNotFound

        try:
            repos = [repo for repo in scan_cache_dir(constants.HF_HUB_CACHE).repos if repo.repo_type == "dataset"]
        except CacheNotFound:
            repos = []
        copies = [copy for repo in repos if repo.repo_id == self.location for copy in repo.revisions]
        for copy in sorted(copies, key=lambda copy: -copy.last_modified):
            if revision in (None, copy.commit_hash, *copy.refs):
                names = {file.file_path.relative_to(copy.snapshot_path).as_posix() for file in copy.files}
                return copy.commit_hash, names
        raise SkippableError(
            f"{self.location!r} is not a folder, and the Hub did not give a dataset of that name "
            f"({one_line(cause, 160)}). Check the name and your connection; if it is gated, run `hf auth login`."
        )

    def has(self, name: str) -> bool:
        return name in self._names

    def may_hold(self, folder: PurePosixPath) -> bool:
        return True

    def names(self) -> list[str]:
        return sorted(self._names)

    def at_hand(self, name: str) -> Path | None:
        """The file, if it needs no download."""
        from huggingface_hub import try_to_load_from_cache

        found = try_to_load_from_cache(self.location, name, revision=self.revision, repo_type="dataset")
        return Path(found) if isinstance(found, str) else None

    def fetch(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download

        try:
            return Path(hf_hub_download(self.location, name, repo_type="dataset", revision=self.revision))
        except Exception as error:
            raise DownloadError(
                f"{self.location}: {name} did not download ({one_line(error, 160)}). Run the command again."
            ) from None


def _listing(repo_id: str, revision: str | None) -> Any:
    """List a repository's files. It retries if the Hub is busy or slow, but not if it refuses or is unreachable."""
    from huggingface_hub import HfApi

    for delay in _RETRY_SECONDS:
        try:
            return HfApi().dataset_info(repo_id, revision=revision, timeout=30)
        except Exception as error:
            status = getattr(getattr(error, "response", None), "status_code", 0)
            if not (status in (408, 429) or status >= 500 or re.search("Read|Protocol", type(error).__name__)):
                raise
            log.info("The Hub did not list %s (%s). Trying again in %d s.", repo_id, one_line(error, 80), delay)
            time.sleep(delay)
    return HfApi().dataset_info(repo_id, revision=revision, timeout=30)


DataStore = Folder | HubRepository


def open_store(source: str | Path, revision: str | None = None) -> DataStore:
    """A folder if there is one by that name, or else `OWNER/NAME[@REVISION]` on the Hub."""
    path = Path(source).expanduser()
    if path.is_dir():
        return Folder(path)
    if path.is_file():
        raise SkippableError(f"{source} is a file. Give the folder that holds it.")
    hub_id = _HUB_ID.fullmatch(source) if isinstance(source, str) else None
    if hub_id is None:
        raise SkippableError(f"{source}: no such folder.")
    return HubRepository(hub_id[1], hub_id[2] or revision)
