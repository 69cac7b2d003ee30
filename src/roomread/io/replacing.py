"""Writing beside a file or folder and moving into place, so that a failure leaves nothing half written."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from roomread.errors import InputError, writing


def replace_file(path: Path, content: bytes) -> None:
    """Replace a file atomically. The caller must be its only writer."""
    with writing(path), (draft := path.with_name(f".{path.name}.new")).open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.replace(path)


@contextlib.contextmanager
def replacing_folder(out: Path) -> Iterator[Path]:
    """Gives an empty folder, which takes the place of `out` if the block ends well."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}-") as scratch:
        (draft := Path(scratch, "new")).mkdir()
        yield draft
        if out.exists():
            out.rename(Path(scratch, "old"))
        draft.rename(out)


@contextlib.contextmanager
def only_writer(path: Path, refusal: str) -> Iterator[None]:
    """Hold the lock beside a file, or raise `refusal` if another process has it."""
    from filelock import FileLock, Timeout

    with contextlib.ExitStack() as stack:
        try:
            stack.enter_context(FileLock(path.with_name(f".{path.name}.lock"), timeout=0))
        except Timeout:
            raise InputError(refusal) from None
        yield
