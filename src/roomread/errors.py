"""The errors that reach users as a message instead of a traceback."""

import contextlib
import difflib
import importlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from types import ModuleType


class RoomreadError(Exception):
    """An error that the user can fix. The message names the cause and the remedy."""


class InputError(RoomreadError, ValueError):
    """A bad argument, setting or file."""


class SkippableError(InputError):
    """A task's data is absent, or the model cannot serve it. `run all` skips such a task."""


class SetupError(RoomreadError):
    """A library that roomread depends on is missing or broken."""


class ServiceError(RoomreadError):
    """A service will answer no request: the key is bad, the model unknown or the quota spent."""


class WorkerLost(RoomreadError):
    """A worker has died, so its clip must go to another."""


class ClipError(RoomreadError):
    """A clip or its transcript is missing or unreadable, which makes its items unavailable."""


class DownloadError(RoomreadError):
    """A file exists but did not arrive, so asking again may help."""


class WriteError(RoomreadError, OSError):
    """A file cannot be written, as on a full disk."""


@contextlib.contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a failed write into a WriteError that names the file, which the system's own error does not."""
    try:
        yield
    except OSError as error:
        cause = error.strerror or error
        raise WriteError(
            f"{path}: cannot be written ({cause}). Make room or allow it, and run the command again."
        ) from error


def unknown(kind: str, value: object, known: Iterable[str]) -> str:
    """The message for an unknown name. It suggests the nearest known name, and lists the others."""
    names = list(known)
    nearest = difflib.get_close_matches(str(value), names, n=1)
    hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
    choices = f"Choose from: {', '.join(names)}." if names else "There are none to choose from."
    return f"unknown {kind} {value!r}.{hint} {choices}"


def one_line(error: BaseException, limit: int = 300) -> str:
    """An error on one line. Another library's is named by its type, and cut short enough to quote."""
    text = " ".join(str(error).split())
    if isinstance(error, RoomreadError):
        return text
    kind = type(error).__name__
    text = f"{kind}: {text}" if text else kind
    return text if len(text) <= limit else text[: limit - 3] + "..."


def import_extra(module: str, extra: str) -> ModuleType:
    """Import an optional library, or raise an error that names the extra that installs it."""
    try:
        return importlib.import_module(module)
    except ModuleNotFoundError as error:
        raise SetupError(f'This needs {error.name}. Install it with: pip install "roomread[{extra}]"') from None
