"""Reading a submission: one JSON Lines file with a header and a run's raw replies. Its content is never trusted."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from roomread.community.submission_header import SubmissionHeader
from roomread.errors import InputError
from roomread.io import digest
from roomread.io.text import is_nested_beyond
from roomread.request import Reply
from roomread.runs.reply_line import facts_in

FOLDER = "submissions"
MOST_BYTES = 100_000_000

_MOST_LINES = 500_000
_MOST_NESTING = 8
_MOST_FACT_CHARACTERS = 10_000
_NUMBER_LIMIT = 1_000_000_000


class SubmittedReply(NamedTuple):
    #: Its file and line, for an error.
    place: str
    #: The ids of the items that it is about.
    items: list[str]
    reply: Reply


@dataclass(frozen=True)
class Submission:
    header: SubmissionHeader
    #: The header as the file has it, with any fields that are not read.
    stored_header: Mapping[str, Any]
    replies: Sequence[SubmittedReply]
    content: bytes

    @cached_property
    def content_hash(self) -> str:
        return digest(self.content.decode(errors="replace"))

    @cached_property
    def undated_hash(self) -> str:
        """A hash that ignores when the submission was packed."""
        header = {name: value for name, value in self.stored_header.items() if name != "submitted"}
        _, _, reply_lines = self.content.partition(b"\n")
        return digest([json.dumps(header), reply_lines.decode(errors="replace")])

    @property
    def path(self) -> str:
        """Its path in the results dataset."""
        model = re.sub(r"[^A-Za-z\d]+", "-", self.header.model).strip("-")[:60] or "model"
        task = re.sub(r"\W+", "-", self.header.task)
        return f"{FOLDER}/{task}/{model}-{self.undated_hash[:10]}.jsonl"


def read(path: Path, name: str | None = None) -> Submission:
    """`name` is what errors call the file. By default it is its path."""
    name = name or str(path)
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error.strerror}). Check the path.") from None
    return parse(content, name)


def parse(content: bytes, name: str) -> Submission:
    if len(content) > MOST_BYTES or content.count(b"\n") > _MOST_LINES:
        raise InputError(f"{name}: a submission has at most {MOST_BYTES // 10**6} MB and {_MOST_LINES:,} lines.")
    other_kind = _other_kind_of_file(content)
    if other_kind:
        raise InputError(
            f"{name} is {other_kind}. Give the .jsonl file that `roomread submit RUN` writes into RUN/{FOLDER}/."
        )
    records = _records(content, name)
    header_place, stored_header = next(records, (name, {}))
    header = SubmissionHeader.from_json(stored_header, header_place)
    replies = [_submitted_reply(place, record) for place, record in records]
    return Submission(header, stored_header, replies, content)


def _other_kind_of_file(content: bytes) -> str | None:
    """Recognise the files that are most often uploaded in place of a submission."""
    if not content.strip():
        return "empty"
    if content.startswith((b"PK\x03\x04", b"\x1f\x8b")):
        return "an archive or a workbook"
    if b"\0" in content[:2000]:
        return "no text, such as a video or a picture"
    start = content[:2000].decode("utf-8-sig", "replace").lstrip()
    first_line, _, _ = start.partition("\n")
    if first_line.startswith('{"request"'):
        return "a run's replies.jsonl, without its settings"
    if first_line.startswith('{"id"') and '"hash"' in first_line:
        return "a run's items.jsonl"
    if first_line.strip() == "{" and '"task"' in start:
        return "a run's results.json or run.json"
    if re.search(r"(?i)\bid\b.*\breply\b", first_line[:200]) and '"format"' not in first_line:
        return "a table of predictions, which `roomread score TASK --predictions FILE --out RUN` makes a run of"
    return None


def _records(content: bytes, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each line's place and its JSON object."""
    try:
        text = content.decode("utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        number = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {number}: this is not UTF-8. Make the file with `roomread submit`.") from None
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        place = f"{name}, line {number}"
        record = _json_or_none(line)
        if not isinstance(record, dict):
            raise InputError(
                f"{place}: {line[:40]!r} is not a JSON object nested at most {_MOST_NESTING} deep. "
                "Make the file with `roomread submit`."
            )
        yield place, record


def _json_or_none(line: str) -> Any:
    if is_nested_beyond(line, _MOST_NESTING):
        return None
    try:
        return json.loads(line)
    except ValueError:
        return None


def _submitted_reply(place: str, record: Mapping[str, Any]) -> SubmittedReply:
    if not _is_reply(record):
        raise InputError(f"{place}: a reply needs its request, items, a status of ok or refused, and its text.")
    facts = facts_in(record)
    if facts and not _are_small(facts):
        raise InputError(
            f"{place}: a reply's facts have at most {_MOST_FACT_CHARACTERS:,} characters, and their numbers are "
            f"less than {_NUMBER_LIMIT:,} from zero."
        )
    reply = Reply(
        record["request"],
        record["reply"] if record["status"] == "ok" else None,
        record["status"],
        likelihoods=record.get("likelihoods") or None,
        facts=facts,
        ending="length" if record.get("ending") == "length" else None,
    )
    return SubmittedReply(place, record["items"], reply)


def _is_reply(record: Mapping[str, Any]) -> bool:
    items = record.get("items")
    if not isinstance(record.get("request"), str) or not isinstance(items, list) or not items:
        return False
    if not all(isinstance(item, str) for item in items):
        return False
    likelihoods = record.get("likelihoods") or {}
    if not isinstance(likelihoods, dict) or not all(map(_is_likelihood, likelihoods.values())):
        return False
    if record.get("status") == "ok":
        return isinstance(record.get("reply"), str)
    return record.get("status") == "refused"


def _are_small(facts: Mapping[str, Any]) -> bool:
    return len(json.dumps(facts, ensure_ascii=False)) <= _MOST_FACT_CHARACTERS and _has_numbers_in_bounds(facts)


def _has_numbers_in_bounds(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_has_numbers_in_bounds, value.values()))
    if isinstance(value, list):
        return all(map(_has_numbers_in_bounds, value))
    return value is None or isinstance(value, str) or abs(value) < _NUMBER_LIMIT


def _is_likelihood(value: Any) -> bool:
    return isinstance(value, int | float) and 0 <= value < _NUMBER_LIMIT
