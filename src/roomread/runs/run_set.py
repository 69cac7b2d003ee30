"""What a command gives that may cover one run or several."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Generic, Protocol, TypeVar

from roomread.runs.folder import FORMAT


class Document(Protocol):
    """What a command makes of one run or task."""

    @property
    def complete(self) -> bool: ...

    def to_json(self) -> dict[str, Any]: ...


T_co = TypeVar("T_co", bound=Document, covariant=True)


@dataclass(frozen=True)
class RunSet(Generic[T_co]):
    by_name: Mapping[str, T_co]
    #: Whether the user named several, such as a benchmark or a folder of runs. One may be all that is left of them.
    is_group: bool
    #: By name, why one was skipped. None for a command that skips none.
    skipped: Mapping[str, str] | None = None

    @property
    def complete(self) -> bool:
        return all(document.complete for document in self.by_name.values())

    def to_json(self) -> dict[str, Any]:
        """A single run's own document, or for a group each one's under `tasks`."""
        documents = {name: document.to_json() for name, document in self.by_name.items()}
        if not self.is_group:
            (only,) = documents.values()
            return only
        if self.skipped is None:
            return {"format": FORMAT, "tasks": documents}
        return {"format": FORMAT, "tasks": documents, "skipped": dict(self.skipped)}
