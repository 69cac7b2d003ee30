"""A Hub repository's files at one commit: from the Hub itself, through a mirror, or from the cache."""

import fnmatch
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi, hf_hub_download
from huggingface_hub.errors import EntryNotFoundError, HfHubHTTPError
from tqdm import tqdm

from roomread.errors import DownloadError

# Every model has one of these, or a processor's or tokenizer's if it only serves as `processor=`.
_FIRST_FILES = ("config.json", "adapter_config.json", "tokenizer_config.json", "preprocessor_config.json")
# What transformers asks for by name. A mirror that lists nothing is asked for each.
_USUAL_FILES = (
    *_FIRST_FILES,
    "generation_config.json",
    "processor_config.json",
    "video_preprocessor_config.json",
    "chat_template.jinja",
    "chat_template.json",
    "tokenizer.json",
    "tokenizer.model",
    "spiece.model",
    "tekken.json",
    "vocab.json",
    "vocab.txt",
    "merges.txt",
    "normalizer.json",
    "added_tokens.json",
    "special_tokens_map.json",
    "model.safetensors",
    "model.safetensors.index.json",
    "pytorch_model.bin",
    "pytorch_model.bin.index.json",
    "adapter_model.safetensors",
    "adapter_model.bin",
)
# A module that a configuration's auto_map names, or that a model's own code imports.
_NAMED_MODULE = re.compile(r'"(\w+)\.[A-Z]\w+"|^\s*from \.(\w+) import', re.MULTILINE)


class _NoBar(tqdm):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs.pop("name", None)
        super().__init__(*args, **{**kwargs, "disable": True})


@dataclass(frozen=True)
class Snapshot:
    """The folder of one commit in the Hub's cache."""

    repo_id: str
    #: The branch, tag or commit that was asked for.
    revision: str | None
    folder: Path

    @classmethod
    def of(cls, repo_id: str, revision: str | None) -> "Snapshot":
        """The commit that a file really comes from. A mirror's model info may name one that it does not hold."""
        errors = []
        for name in _FIRST_FILES:
            try:
                path = hf_hub_download(repo_id, name, revision=revision, tqdm_class=_NoBar)
            except EntryNotFoundError as error:
                errors.append(error)
            else:
                return cls(repo_id, revision, Path(path).parent)
        raise errors[0]

    @property
    def commit(self) -> str:
        return self.folder.name

    def download(self, name: str, *, shows_progress: bool = True) -> Path:
        path = self.folder / name
        if path.is_file():
            return path
        bar = None if shows_progress else _NoBar
        try:
            hf_hub_download(self.repo_id, name, revision=self.commit, tqdm_class=bar)
        except (EntryNotFoundError, HfHubHTTPError):  # Some mirrors serve a branch, and no commit by its hash.
            hf_hub_download(self.repo_id, name, revision=self.revision, tqdm_class=bar)
        if not path.is_file():
            raise DownloadError(f"{self.repo_id} changed while it was downloaded. Run the command again.")
        return path

    def download_matching(self, patterns: tuple[str, ...]) -> tuple[str, ...]:
        """Download the top folder's files of these kinds. Returns the names of all files, as far as they are known."""
        names = self._listed()
        is_listed = names is not None
        if names is None:
            names = self._existing(_USUAL_FILES)
        pending = [name for name in names if "/" not in name and _matches(name, patterns)]
        while pending:
            path = self.download(pending.pop(), shows_progress=False)
            if not is_listed and path.name.endswith(("config.json", ".py")):
                modules = self._existing(tuple(_modules_named_in(path) - set(names)))
                names += modules
                pending += modules
        return tuple(names)

    def _listed(self) -> list[str] | None:
        """The commit's files, or those in the cache when offline. None if the Hub answers but does not list them."""
        try:
            info = HfApi().model_info(self.repo_id, revision=self.revision)
        except HfHubHTTPError:
            return None
        except Exception:  # offline mode and transport errors share no base class
            cached = [path for path in self.folder.rglob("*") if path.is_file()]
            return [path.relative_to(self.folder).as_posix() for path in cached]
        if info.sha != self.commit or not info.siblings:
            return None
        return [sibling.rfilename for sibling in info.siblings]

    def _existing(self, names: tuple[str, ...]) -> list[str]:
        return [name for name in names if (self.folder / name).is_file() or self._is_served(name)]

    def _is_served(self, name: str) -> bool:
        try:
            return HfApi().file_exists(self.repo_id, name, revision=self.revision)
        except HfHubHTTPError as error:
            # A mirror's 404 may lack the header that says what was not found. A busy one says nothing of the file.
            if error.response.status_code not in (403, 404):
                raise
            return False


def _matches(name: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatch.fnmatch(name, pattern) for pattern in patterns)


def _modules_named_in(path: Path) -> set[str]:
    text = path.read_text(encoding="utf-8", errors="replace")
    return {f"{in_config or imported}.py" for in_config, imported in _NAMED_MODULE.findall(text)}
