"""A submission: one JSON Lines file with a header and a run's raw replies. Its content is never trusted."""

import contextlib
import json
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io import digest
from roomread.io.text import is_nested_beyond
from roomread.models.secrets import without_keys
from roomread.request import Reply
from roomread.runs.folder import FORMAT
from roomread.runs.loading import LoadedRun
from roomread.runs.naming import own_parts, path_parts
from roomread.runs.record import ModelRecord
from roomread.runs.state import Run
from roomread.tasks.prompts import JUDGE
from roomread.tasks.templates import is_default_prompt
from roomread.tasks.versions import unstated_version

FOLDER = "submissions"
MOST_BYTES, MOST_LINES, MOST_NESTING, MOST_NAME = 100_000_000, 500_000, 8, 120
STATEMENTS = {"weights": ("open", "proprietary"), "trained_on_benchmark": ("yes", "no")}
UNSTATED = "not stated"

_HEADER = {
    **dict.fromkeys(("task", "split", "model", "protocol", "fingerprint"), str),
    **dict.fromkeys(("settings", "statement", "claimed"), dict),
    **dict.fromkeys(("imported", "own_prompt"), bool),
    "left_out": list,
}
_FACTS = ("step", "seconds", "steps", "clip_seconds", "sample", "not_generated")
# These name items and requests, and must stay as they are even where they look like keys.
_IDS = ("request", "items", "left_out")


@dataclass(frozen=True)
class Submission:
    header: Mapping[str, Any]
    #: Each reply, with its place in the file and the items that it is about.
    replies: list[tuple[str, list[str], Reply]]
    content: bytes

    @property
    def content_hash(self) -> str:
        return digest(self.content.decode(errors="replace"))

    @property
    def undated_hash(self) -> str:
        """A hash that ignores when the submission was packed."""
        header = {key: value for key, value in self.header.items() if key != "submitted"}
        return digest([json.dumps(header), self.content.partition(b"\n")[2].decode(errors="replace")])

    @property
    def task_version(self) -> int:
        stated, prompts = self.header.get("task_version"), self.header["settings"].get("prompts")
        if isinstance(stated, int):
            return stated
        return unstated_version(map(str, prompts.values()) if isinstance(prompts, dict) else ())

    @property
    def row_key(self) -> str:
        """A key that is the same for a run and its resubmission."""
        settings = {key: value for key, value in self.header["settings"].items() if key != "limit"}
        names = ("task", "split", "model", "protocol", "fingerprint", "own_prompt")
        return digest([[self.header[name] for name in names], json.dumps(settings, sort_keys=True)])

    @property
    def submitted(self) -> str:
        """When it was packed, or an empty text.

        A future time is ignored, since no resubmission could then replace it.
        """
        time = self.header.get("submitted")
        is_time = isinstance(time, str) and re.fullmatch(r"\d{4}-\d\d-\d\dT[\d:.+]{8,25}", time)
        return str(time) if is_time and str(time) <= (datetime.now(UTC) + timedelta(hours=1)).isoformat() else ""

    @property
    def link(self) -> str | None:
        link = self.header.get("link")
        return link if isinstance(link, str) and is_link(link) else None

    @property
    def path(self) -> str:
        """Its path in the results dataset."""
        slug = re.sub(r"[^A-Za-z\d]+", "-", self.header["model"]).strip("-")[:60] or "model"
        task = re.sub(r"[^\w]+", "-", self.header["task"])
        return f"{FOLDER}/{task}/{slug}-{self.undated_hash[:10]}.jsonl"


def pack(loaded: LoadedRun, name: str | None, statement: Mapping[str, str], link: str | None = None) -> Submission:
    run, results = loaded.run, loaded.results
    assert isinstance(run, Run), "only the installed tasks are ranked"
    if unasked := results.counts.failed + results.counts.missing:
        raise InputError(f"{run.folder.path} is unfinished: {unasked} items are failed or missing. Finish it first.")
    scored = {outcome.row["id"] for outcome in loaded.scored}
    asked = [name for name in run.config.templates if name not in (JUDGE, *run.config.released)]
    own = [name for name in asked if not is_default_prompt(run.task, run.config, name)]
    header = {
        "format": FORMAT,
        "task": run.task.name,
        "task_version": run.config.task_version,
        "split": run.record.split,
        "model": name or public_name(run.record.model.name),
        "protocol": run.config.protocol,
        "settings": {
            **results.settings,
            **({"asr": public_name(run.record.asr.name)} if run.record.asr else {}),
        },
        "imported": run.config.imported,
        "own_prompt": bool(own or run.config.decoding.system),
        "fingerprint": run.record.data.fingerprint,
        "left_out": [row["id"] for row in run.rows if row["id"] not in scored],
        "statement": {**statement, **({"trained_on_benchmark": "yes"} if results.trained_items else {})},
        "claimed": {figure: each["value"] for figure, each in results.metrics.items()},
        "versions": run.record.versions,
        "submitted": _now(),
        "link": link or _hub_page(run.record.model),
    }
    about: dict[str, list[str]] = {}
    for outcome in loaded.scored:
        for key in run.final_replies([outcome.row]):
            about.setdefault(key, []).append(outcome.row["id"])
    lines = [header]
    for key, items in about.items():
        reply = run.replies[key]
        line = {"request": key, "items": items, "status": reply.status, "reply": reply.text, **reply.facts}
        if reply.ending == "length":
            line["ending"] = reply.ending
        lines.append({**line, **({"likelihoods": reply.likelihoods} if reply.likelihoods else {})})
    return parse(b"".join(map(_line, lines)), str(run.folder.path))


def restated(submission: Submission, name: str | None, statement: Mapping[str, str], link: str | None) -> Submission:
    """A packed submission with a new name, statement or link."""
    if not (name or statement or link):
        return submission
    header = {**submission.header, "model": name or submission.header["model"], "submitted": _now()}
    header |= {"statement": {**header["statement"], **statement}, "link": link or submission.link}
    # If the run recorded that the model was trained on the benchmark, a new statement cannot deny it.
    if submission.header["statement"].get("trained_on_benchmark") == "yes":
        header["statement"] |= {"trained_on_benchmark": "yes"}
    return parse(_line(header) + submission.content.lstrip().partition(b"\n")[2], submission.path)


def is_link(text: str) -> bool:
    return bool(re.fullmatch(r"https://[\w.-]+(?:/[^\s\"'<>]{0,300})?", text, re.ASCII))


def _line(record: Mapping[str, Any]) -> bytes:
    public = {name: value if name in _IDS else without_keys(value) for name, value in record.items()}
    return json.dumps(public).encode() + b"\n"


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def _hub_page(model: ModelRecord) -> str | None:
    has_commit = re.fullmatch(r"[\da-f]{40}", str((model.identity or {}).get("revision")))
    if has_commit and not model.folder and re.fullmatch(r"[\w.-]+/[\w.-]+", model.name):
        return f"https://huggingface.co/{model.name}"
    return None


def _what_it_is(content: bytes) -> str | None:
    """Recognise the files that are most often uploaded in place of a submission."""
    start = content[:2000].decode("utf-8-sig", "replace").lstrip()
    first = start.partition("\n")[0]
    kinds = {
        "empty": not content.strip(),
        "an archive or a workbook": content.startswith((b"PK\x03\x04", b"\x1f\x8b")),
        "no text, such as a video or a picture": b"\0" in content[:2000],
        "a run's replies.jsonl, without its settings": first.startswith('{"request"'),
        "a run's items.jsonl": first.startswith('{"id"') and '"hash"' in first,
        "a run's results.json or run.json": first.strip() == "{" and '"task"' in start,
        "a table of predictions, which `roomread score TASK --predictions FILE --out RUN` makes a run of": bool(
            re.search(r"(?i)\bid\b.*\breply\b", first[:200]) and '"format"' not in first
        ),
    }
    return next((kind for kind, fits in kinds.items() if fits), None)


def public_name(name: str) -> str:
    """A model's name without the address or the folders that it was reached by."""
    name = re.sub(r"@https?://.*", "", name)
    is_path = re.search(r"\\|^[./~]|^python:|/.*/", name) or Path(name).exists()
    return ("/".join(path_parts(name)[-own_parts(name) :]) if is_path else name)[:MOST_NAME]


def read(path: Path, name: str | None = None) -> Submission:
    try:
        with path.open("rb") as file:
            return parse(file.read(MOST_BYTES + 1), name or str(path))
    except OSError as error:
        raise InputError(f"{name or path}: cannot be read ({error.strerror}). Check the path.") from None


def parse(content: bytes, name: str) -> Submission:
    if len(content) > MOST_BYTES or content.count(b"\n") > MOST_LINES:
        raise InputError(f"{name}: a submission has at most {MOST_BYTES // 10**6} MB and {MOST_LINES:,} lines.")
    if mistaken := _what_it_is(content):
        raise InputError(
            f"{name} is {mistaken}. Give the .jsonl file that `roomread submit RUN` writes into RUN/{FOLDER}/."
        )
    records = _records(content, name)
    place, header = next(records, (name, {}))
    if header.get("format", FORMAT) != FORMAT:
        raise InputError(f"{place}: format {header['format']!r:.20} is not known here. Upgrade roomread.")
    for key, kind in _HEADER.items():
        if not isinstance(header.get(key), kind):
            raise InputError(
                f"{place}: this is no submission's header: it lacks {key}. Make it with `roomread submit`."
            )
    texts = [header["model"], *header["statement"].values(), *header["left_out"]]
    if not all(isinstance(text, str) for text in texts) or not 0 < len(header["model"]) <= MOST_NAME:
        raise InputError(
            f"{place}: the model's name, statements and ids must be text, the name of 1 to {MOST_NAME} letters."
        )
    return Submission(header, [(at, *_reply(at, record)) for at, record in records], content)


def _records(content: bytes, name: str) -> Iterator[tuple[str, dict[str, Any]]]:
    try:
        text = content.decode("utf-8").removeprefix("\ufeff")
    except UnicodeDecodeError as error:
        number = content.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}, line {number}: this is not UTF-8. Make the file with `roomread submit`.") from None
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            place, record = f"{name}, line {number}", None
            with contextlib.suppress(ValueError):
                record = None if is_nested_beyond(line, MOST_NESTING) else json.loads(line)
            if not isinstance(record, dict):
                raise InputError(
                    f"{place}: {line[:40]!r} is not a JSON object nested at most {MOST_NESTING} deep. "
                    "Make the file with `roomread submit`."
                )
            yield place, record


def _reply(place: str, record: Mapping[str, Any]) -> tuple[list[str], Reply]:
    key, items, status, text = (record.get(name) for name in ("request", "items", "status", "reply"))
    likelihoods, facts = record.get("likelihoods") or {}, {name: record[name] for name in _FACTS if name in record}
    numbers = [*facts.values(), *likelihoods.values()] if isinstance(likelihoods, dict) else [None]
    if not (
        isinstance(key, str)
        and isinstance(items, list)
        and items
        and all(isinstance(item, str) for item in items)
        and (status == "refused" or (status == "ok" and isinstance(text, str)))
        and all(isinstance(number, int | float) and 0 <= number < 1e9 and math.isfinite(number) for number in numbers)
    ):
        raise InputError(f"{place}: a reply needs its request, items, a status of ok or refused, and its text.")
    reply = Reply(key, text if status == "ok" else None, status, likelihoods=likelihoods or None, facts=facts)
    return items, replace(reply, ending="length") if record.get("ending") == "length" else reply
