"""What a command is made of, and what it gives back."""

import argparse
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from enum import IntEnum
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from roomread.runs.run_set import Document

_Result = TypeVar("_Result", bound="Document")


class ExitStatus(IntEnum):
    COMPLETE = 0
    BAD_INPUT = 2
    INCOMPLETE = 3
    INTERRUPTED = 130


@dataclass(frozen=True)
class Output:
    """A command's result, as JSON for programs and as text for people. Only one of the two is made."""

    to_json: Callable[[], Mapping[str, Any]]
    to_text: Callable[[], str]
    status: ExitStatus

    @classmethod
    def of(cls, result: _Result, as_text: Callable[[_Result], str]) -> "Output":
        status = ExitStatus.COMPLETE if result.complete else ExitStatus.INCOMPLETE
        return cls(result.to_json, lambda: as_text(result), status)

    @classmethod
    def of_dict(cls, document: Mapping[str, Any], as_text: Callable[[Mapping[str, Any]], str]) -> "Output":
        """From what a public function returns. Only work that can be left unfinished says if it is `complete`."""
        status = ExitStatus.COMPLETE if document.get("complete", True) else ExitStatus.INCOMPLETE
        return cls(lambda: document, lambda: as_text(document), status)


@dataclass(frozen=True)
class Command:
    name: str
    summary: str
    #: Takes the parsed arguments by keyword. It imports what it needs itself, so that `--help` answers at once.
    perform: Callable[..., Output]
    #: An argument's `dest` is the Python interface's name for it.
    add_arguments: Callable[[argparse.ArgumentParser], None] | None = None
    #: Whether it goes on from what an interrupted call has left in `--out`.
    resumes: bool = False
    #: Whether it ends with a result, which `--json` can print. A server does not.
    has_result: bool = True
