"""The run folder: append-only records, one writer at a time."""

import contextlib
import json
import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from pydantic import ValidationError

from roomread.errors import InputError, writing
from roomread.io.replacing import replace_file, withdraw_file
from roomread.io.text import parse_json, read_text
from roomread.io.writing import csv_bytes
from roomread.runs.record import RunRecord

FORMAT = 1
RUN, ITEMS, REPLIES, VERDICTS, RESULTS = "run.json", "items.jsonl", "replies.jsonl", "verdicts.jsonl", "results.json"
TRANSCRIPTS, PROMPTS, TASK = "transcripts.jsonl", "prompts.jsonl", "task.json"

_LOCK = ".lock"
_SYNC_EVERY_SECONDS = 1.0
_REQUIRED_KEYS = {
    ITEMS: {"id", "hash", "row"},
    REPLIES: {"request", "items", "status", "reply"},
    VERDICTS: {"judge", "rubric", "reply_hash", "verdict"},
    TRANSCRIPTS: {"sound", "text"},
    PROMPTS: {"hash", "text"},
}

log = logging.getLogger(__name__)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._synced_at = 0.0

    @property
    def exists(self) -> bool:
        return (self.path / RUN).is_file()

    @property
    def is_transcribed(self) -> bool:
        """Whether it holds a run that was begun with a transcript by `--asr`."""
        return self.exists and bool(self.read_run().config.get("transcribed"))

    def check_usable(self) -> None:
        """Refuse a folder in which a new run would mix its records with another run's."""
        if self.path.exists() and not self.path.is_dir():
            raise InputError(f"{self.path} is a file. Give a folder as --out.")
        strays = [name for name in (REPLIES, VERDICTS, RESULTS) if (self.path / name).exists()]
        if strays and not self.exists:
            raise InputError(f"{self.path} holds {strays[0]} but no {RUN}. Restore {RUN}, or give another --out.")

    @contextlib.contextmanager
    def locked(self) -> Iterator[None]:
        """Lock the folder. The system releases the lock when the process ends, even if it is killed."""
        lock = FileLock(self.path / _LOCK, timeout=0)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock.acquire()
        except Timeout:
            raise InputError(
                f"{self.path} is in use by another roomread process. Wait for it, or give another --out."
            ) from None
        except OSError as error:
            raise InputError(f"{self.path}: cannot be written ({error.strerror}). Use another folder.") from None
        try:
            for name in (REPLIES, VERDICTS, TRANSCRIPTS, PROMPTS):
                self.repair_tail(name)
            yield
        finally:
            lock.release()

    def read_run(self) -> RunRecord:
        # Names and paths stay as they were spelt, since on Linux another spelling is another file.
        run = parse_json(read_text(self.path / RUN, composed=False), self.path / RUN)
        if isinstance(run, dict) and run.get("format", FORMAT) != FORMAT:
            raise InputError(f"{self.path / RUN}: format {run['format']} is not known here. Upgrade roomread.")
        try:
            return RunRecord.model_validate(run)
        except ValidationError as error:
            first = error.errors()[0]
            where = ".".join(map(str, first["loc"])) or "the document"
            raise InputError(
                f"{self.path / RUN}: not a roomread run ({where}: {first['msg']}). Restore it, or use another folder."
            ) from None

    def read(self, name: str) -> dict[str, Any] | None:
        """Read a JSON document that roomread wrote. Returns None if it is missing or damaged."""
        return _decode((self.path / name).read_bytes()) if (self.path / name).is_file() else None

    def write(self, name: str, document: Mapping[str, Any]) -> None:
        replace_file(self.path / name, _encode(document, indent=2))

    def write_items(self, items: Iterable[Mapping[str, Any]]) -> None:
        replace_file(self.path / ITEMS, b"".join(map(_encode, items)))

    def write_table(self, name: str, rows: Sequence[Mapping[str, Any]]) -> None:
        replace_file(self.path / name, csv_bytes(rows))

    def append(self, name: str, *records: Mapping[str, Any]) -> None:
        with writing(self.path / name), (self.path / name).open("ab") as file:
            file.write(b"".join(map(_encode, records)))
            # Closing is enough to survive a kill. A power cut needs a sync, which is too slow for every line.
            if time.monotonic() - self._synced_at > _SYNC_EVERY_SECONDS:
                file.flush()
                os.fsync(file.fileno())
                self._synced_at = time.monotonic()

    def records(self, name: str) -> Iterator[dict[str, Any]]:
        path = self.path / name
        if not path.exists():
            return
        lines = path.read_bytes().rstrip().split(b"\n")
        for number, line in enumerate(lines, 1):
            record = _decode(line)
            if record is not None and _REQUIRED_KEYS[name] <= record.keys():
                yield record
            elif line.strip() and (record is not None or number < len(lines)):
                raise InputError(
                    f"{path}, line {number}: {line[:60].decode(errors='replace')!r} is not a whole record. "
                    "Remove that line; what it held will be asked again."
                )

    def drop_results(self) -> None:
        """Remove results.json, so that outdated results are not mistaken for current ones."""
        withdraw_file(self.path / RESULTS)

    def repair_tail(self, name: str) -> None:
        """Remove the half line that a kill may have left."""
        if not (path := self.path / name).exists():
            return
        content = path.read_bytes()
        start = content.rstrip().rfind(b"\n") + 1
        with path.open("ab") as file:
            if content[start:].strip() and _decode(content[start:]) is None:
                log.warning("%s ended in half a line, which was removed.", path)
                file.truncate(start)
            elif content and not content.endswith(b"\n"):
                file.write(b"\n")


def runs_in(path: Path) -> list[RunFolder]:
    """The runs in a folder that a command wrote several into."""
    found = [run.parent for depth in range(1, 6) for run in path.glob(f"{'*/' * depth}{RUN}")]
    return [RunFolder(folder) for folder in sorted(found)]


def _encode(record: Mapping[str, Any], indent: int | None = None) -> bytes:
    text = json.dumps(record, ensure_ascii=False, indent=indent, default=_plain_number)
    # Python's splitlines() also breaks at these, and people read the records with it.
    for separator in "\x85\u2028\u2029":
        text = text.replace(separator, f"\\u{ord(separator):04x}")
    return text.encode(errors="backslashreplace") + b"\n"


def _plain_number(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _decode(line: bytes) -> dict[str, Any] | None:
    try:
        record = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None
