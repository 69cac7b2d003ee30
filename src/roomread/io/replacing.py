"""Writing beside a file or folder and moving into place, so that a failure leaves nothing half written."""

import contextlib
import os
import shutil
import stat
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from roomread.errors import InputError, writing


def replace_file(path: Path, content: bytes, *, is_private: bool = False) -> None:
    """Replace a file atomically, and keep its permissions. The caller must be its only writer.

    With `is_private`, a file that is new is for its owner alone.
    """
    draft = path.with_name(f".{path.name}.new")
    earlier = path if path.exists() else _withdrawn(path)
    mode = 0o600 if is_private or earlier.exists() else 0o666
    with writing(path):
        draft.unlink(missing_ok=True)  # One that a kill has left would pass on its own permissions.
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        keep_permissions(earlier, draft)
    draft.replace(path)
    _withdrawn(path).unlink(missing_ok=True)


def withdraw_file(path: Path) -> None:
    """Hide an outdated file, so that `replace_file` can still give its permissions to the next one."""
    with contextlib.suppress(FileNotFoundError):
        path.replace(_withdrawn(path))


def _withdrawn(path: Path) -> Path:
    return path.with_name(f".{path.name}.old")


def keep_permissions(old: Path, new: Path) -> None:
    """Give `new` the mode, access list, group and owner of `old`, if that exists."""
    if not old.exists():
        return
    before = old.stat()
    if hasattr(os, "chown"):
        # Only root can give a file away, but any member can give it to a group.
        for owner in (-1, before.st_uid):
            with contextlib.suppress(OSError):
                os.chown(new, owner, before.st_gid)
    with contextlib.suppress(OSError):  # A memory stick or a Windows share may have no permissions to set.
        shutil.copystat(old, new)
        os.utime(new)
        if new.stat().st_gid != before.st_gid:
            # What one group was allowed must not pass to another.
            others = before.st_mode & stat.S_IRWXO
            new.chmod(stat.S_IMODE(before.st_mode) & ~stat.S_IRWXG | others << 3)


@contextlib.contextmanager
def replacing_folder(out: Path) -> Iterator[Path]:
    """Gives an empty folder, which takes the place of `out`, and its permissions, if the block ends well."""
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}-") as scratch:
        (draft := Path(scratch, "new")).mkdir()
        yield draft
        if out.exists():
            _keep_all_permissions(out, draft)
            out.rename(Path(scratch, "old"))
        draft.rename(out)


def _keep_all_permissions(old: Path, new: Path) -> None:
    facts = {path: path.stat() for path in new.rglob("*")}
    names_inside = Counter(fact.st_ino for fact in facts.values())
    for path, fact in facts.items():
        # A hard link shares its permissions with the user's original, which must not change.
        if path.is_dir() or fact.st_nlink <= names_inside[fact.st_ino]:
            keep_permissions(old / path.relative_to(new), path)
    keep_permissions(old, new)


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
