"""Collecting a file's errors, so that the user can fix them all at once."""

import contextlib
from collections.abc import Iterator

from roomread.errors import InputError

_MOST_SHOWN = 200
_MOST_GATHERED = 5000


class Problems:
    """The errors found so far, each once."""

    def __init__(self) -> None:
        self._messages: dict[str, None] = {}

    def add(self, error: InputError) -> None:
        self._messages[str(error)] = None
        if len(self._messages) >= _MOST_GATHERED:  # This many errors probably share one cause, so reading stops.
            self.raise_any()

    @contextlib.contextmanager
    def noted(self) -> Iterator[None]:
        """Catch an InputError in the block, and keep it for `raise_any`."""
        try:
            yield
        except InputError as error:
            if len(self._messages) >= _MOST_GATHERED:
                raise
            self.add(error)

    def raise_any(self) -> None:
        messages = list(self._messages)
        if not messages:
            return
        if len(messages) == 1:
            raise InputError(messages[0])
        lines = [f"{len(messages)} things to fix:", *messages[:_MOST_SHOWN]]
        if len(messages) > _MOST_SHOWN:
            lines.append(f"and {len(messages) - _MOST_SHOWN} more.")
        raise InputError("\n  ".join(lines))
