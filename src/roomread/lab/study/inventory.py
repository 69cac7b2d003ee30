"""What a user's folder holds."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from roomread.errors import InputError
from roomread.io import read_text
from roomread.io.encodings import EncodingError
from roomread.io.sheets import Sheet, read_sheets
from roomread.io.text import read_bytes
from roomread.lab.study.annotations import SUFFIXES, Annotation, exported_annotation
from roomread.media.stills import is_still
from roomread.sources.source import MANIFEST, VIDEO_SUFFIXES

WORKBOOK = "to_complete.xlsx"

_SUBTITLES = (".srt", ".vtt", ".ass", ".ssa")
_TABLES = (".csv", ".tsv", ".xlsx", ".xlsm")
_UNREADABLE_TABLES = (".xls", ".ods", ".sav", ".numbers")


@dataclass
class Inventory:
    folder: Path
    videos: list[Path] = field(default_factory=list)
    stills: list[Path] = field(default_factory=list)
    subtitles: list[Path] = field(default_factory=list)
    #: ELAN's and Praat's own files, and the tables that they export.
    annotations: list[Path] = field(default_factory=list)
    exports: list[Annotation] = field(default_factory=list)
    sheets: list[Sheet] = field(default_factory=list)
    #: The files that the user named as ratings. If there are any, no other file is read as ratings.
    rating_sheets: list[Sheet] | None = None
    remarks: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, folder: Path, out: Path, ratings: Sequence[Path]) -> "Inventory":
        if not folder.is_dir():
            raise InputError(f"{folder}: no such folder. Give the one that holds your clips and their subtitles.")
        found = cls(folder, rating_sheets=[s for path in ratings for s in read_sheets(path)] if ratings else None)
        earlier_imports = [out, *(manifest.parent for manifest in folder.glob(f"*/**/{MANIFEST}"))]
        runs = [run.parent for run in folder.glob("*/**/run.json")]
        for path in sorted(folder.rglob("*")):
            is_hidden = any(part.startswith((".", "~$", "__MACOSX")) for part in path.relative_to(folder).parts)
            is_ours = any(path.resolve().is_relative_to(each.resolve()) for each in (*earlier_imports, *runs))
            if path.is_file() and not (is_hidden or is_ours or path == folder / WORKBOOK):
                found._take(path)
        return found

    def _take(self, path: Path) -> None:
        suffix = path.suffix.lower()
        if suffix in VIDEO_SUFFIXES:
            self.videos.append(path)
        elif is_still(path):
            self.stills.append(path)
        elif suffix in _SUBTITLES:
            self.subtitles.append(path)
        elif suffix in SUFFIXES:
            self.annotations.append(path)
        elif suffix in _TABLES or (suffix == ".txt" and _is_tabbed(path)) or _is_jspsych(path):
            for sheet in read_sheets(path):
                if exported := exported_annotation(sheet):
                    self.exports.append(exported)
                else:
                    self.sheets.append(sheet)
        elif suffix in _UNREADABLE_TABLES:
            self.remarks.append(f"{self.name(path)} was not read. If it holds ratings, save it as .xlsx or CSV.")

    def name(self, path: Path) -> str:
        return (path.relative_to(self.folder) if path.is_relative_to(self.folder) else path).as_posix()


def _is_jspsych(path: Path) -> bool:
    """Whether a JSON file is from jsPsych. Such folders also hold other JSON, such as Whisper's output."""
    if path.suffix.lower() not in (".json", ".jsonl"):
        return False
    with path.open("rb") as file:
        # In UTF-16, each of these letters has a zero byte beside it.
        return b'"trial_type"' in file.read(100_000).replace(b"\0", b"")


def _is_tabbed(path: Path) -> bool:
    """Whether a .txt file is a table, as Excel's Unicode text is, rather than notes."""
    try:
        content = read_text(path).encode()
    except EncodingError:
        # Its tabs are found all the same, so that a table is refused and not taken for notes.
        content = read_bytes(path).replace(b"\0", b"")
    except InputError:
        return False
    lines = [line for line in content.splitlines() if line.strip()]
    return sum(b"\t" in line.lstrip() for line in lines) > len(lines) / 2
