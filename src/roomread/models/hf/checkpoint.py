"""A model's files: a folder, or a Hub repository at one commit."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from roomread.errors import InputError, one_line
from roomread.io import digest, file_digest, read_json

if TYPE_CHECKING:
    from roomread.models.hf.hub_files import Snapshot

#: The configuration, the processor and any code: all that a model needs beside its weights.
_SMALL_FILES = ("*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken", "*.py")
_SETTINGS_FILE = re.compile(r"config|token|template|vocab|merges|processor|modeling")


@dataclass(frozen=True)
class Checkpoint:
    """`folder` holds the small files at once. `file` downloads the others."""

    name: str
    folder: Path
    snapshot: "Snapshot | None" = None
    #: The names of a Hub repository's files.
    listing: tuple[str, ...] = ()

    @property
    def commit(self) -> str | None:
        return self.snapshot.commit if self.snapshot else None

    def names(self) -> list[str]:
        """The names of its files, and of those in its subfolders."""
        if self.snapshot:
            return sorted(self.listing)
        paths = [*self.folder.glob("*"), *self.folder.glob("*/*")]
        return sorted(path.relative_to(self.folder).as_posix() for path in paths if path.is_file())

    def read(self, name: str) -> dict[str, Any]:
        content = read_json(self.folder / name) if (self.folder / name).is_file() else {}
        return content if isinstance(content, dict) else {}

    def file(self, name: str) -> Path:
        if (self.folder / name).is_file():
            return self.folder / name
        if self.snapshot is None:
            raise InputError(f"{self.name} has no {name}. Copy or save the model again.")
        try:
            return self.snapshot.download(name)
        except Exception as error:  # refusals and transport errors share no base class
            raise InputError(
                f"{self.name}: cannot get {name} ({one_line(error, 160)}). Check your connection and the model."
            ) from None

    def small_files(self) -> list[Path]:
        files: list[Path] = []
        for pattern in _SMALL_FILES:
            files += self.folder.glob(pattern)
        return files

    def settings_fingerprint(self) -> str:
        if self.commit:
            return self.commit
        return digest({path.name: file_digest(path) for path in self.small_files() if _SETTINGS_FILE.search(path.name)})


def find_checkpoint(spec: str, revision: str | None = None) -> Checkpoint:
    folder = Path(spec).expanduser()
    if folder.is_dir():
        if revision:
            raise InputError(f"{spec} is a folder, so revision={revision} has no effect. Leave it out.")
        return Checkpoint(spec, folder.resolve())
    if folder.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", spec):
        raise InputError(f"unknown model {spec!r}: there is no such folder. Give a Hub id or a model's folder.")
    from roomread.models.hf.hub_files import Snapshot

    try:
        snapshot = Snapshot.of(spec, revision)
        listing = snapshot.download_matching(_SMALL_FILES)
    except Exception as error:  # refusals and transport errors share no base class
        raise InputError(
            f"unknown model {spec!r}: it is not a folder, and the Hub did not give it ({one_line(error, 160)}). "
            "Check the name and your connection; if it is private or gated, run `hf auth login`."
        ) from None
    return Checkpoint(spec, snapshot.folder, snapshot, listing)
