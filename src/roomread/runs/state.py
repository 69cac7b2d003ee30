"""One run: its items, its replies, and the state that they put each item in."""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from typing import Any

from roomread import __version__
from roomread.errors import InputError, SkippableError
from roomread.io import digest
from roomread.io.encodings import named_encoding
from roomread.request import Reply
from roomread.runs.folder import FORMAT, ITEMS, PROMPTS, REPLIES, RUN, TASK, RunFolder
from roomread.runs.gc_pause import without_cycle_collection
from roomread.runs.record import DataRecord, ModelRecord, RunRecord
from roomread.runs.recorded_task import NEEDS_OBJECT, RecordedTask, class_name, is_listed, replies_hash
from roomread.runs.shown import Shown
from roomread.sources.source import Source
from roomread.tasks.base import Config, DatasetRow, Outcome, Task
from roomread.tasks.configure import config_from_json, config_to_json, with_released_templates
from roomread.tasks.participants import participants_in
from roomread.tasks.prompts import JUDGE
from roomread.tasks.registry import all_tasks
from roomread.tasks.truncation import is_within_reasoning
from roomread.wrappers import starts_within_reasoning

STATES = ("answered", "unparsed", "refused", "failed", "missing", "unavailable")

NO_REFERENCE = "It has no reference answer in the data."

_LIBRARIES = ("torch", "torchcodec", "transformers", "datasets", "evaluate", "peft")
# Where a clip lies, what it is called, and a table's further columns may change without the item changing.
_UNHASHED_COLUMNS = ("file", "title", "table_subtitles_file", "table_cells")
# All else on a line of replies.jsonl is a fact of its request.
_LINE_KEYS = {"request", "items", "status", "reply", "error", "likelihoods", "usage", "ending", "max_tokens"}
_LINE_KEYS |= {"clip", "files", "asked", "time", "prompt_hash", "frame_seconds", "video_seconds"}
_LINE_KEYS |= {"roomread", "model_version", "sampling_sent"}
# The only release whose lines do not name it.
_FIRST_RELEASE = "0.1.0"


def item_hash(row: DatasetRow) -> str:
    return digest({name: value for name, value in row.items() if name not in _UNHASHED_COLUMNS})


def _lacks_reference(task: Task, row: DatasetRow, config: Config) -> bool:
    reference = task.reference(row, config)
    return reference is None or (isinstance(reference, str) and not reference.strip())


def items_of(
    task: Task, config: Config, rows: Sequence[DatasetRow], videos: Sequence[str] | None
) -> Sequence[DatasetRow]:
    return [row for row in task.items(rows, config) if videos is None or row["video_id"] in videos]


class Run:
    """`record` is the content of run.json, and `rows` the whole split, whatever the limit."""

    def __init__(
        self, folder: RunFolder, task: Task, config: Config, rows: Sequence[DatasetRow], record: RunRecord
    ) -> None:
        self.folder, self.task, self.config, self.rows, self.record = folder, task, config, rows, record
        #: The last reply to each request, and the items that it is about.
        self.replies: dict[str, Reply] = {}
        self._requests_of: dict[str, dict[str, None]] = defaultdict(dict)
        #: What each request showed, where its reply records that.
        self.shown: dict[str, Shown] = {}
        #: Whether a reply has shown that the model's chat template opens its reasoning for it.
        self._template_opens = False
        #: The content hash of each input file that a reply was given on, by `video_id` and input.
        self.seen_files: dict[str, dict[str, str]] = {}
        #: The replies by their request's content hash, so that another task need not ask the same again.
        self.by_content: dict[str, Reply] = {}
        #: Notes for the user about this command, which are not saved with the run.
        self.remarks: list[str] = []

    @classmethod
    def new(
        cls,
        folder: RunFolder,
        task: Task,
        config: Config,
        source: Source,
        split: str | None,
        limit: int | None,
        videos: Sequence[str] | None = None,
    ) -> "Run":
        if limit is not None and limit < 1:
            raise InputError(f"--limit {limit}: give a whole number above 0.")
        split = split or source.default_split(task.split)
        config, all_rows = with_released_templates(task, config, source.find), source.rows(split)
        config = task.with_data(config, source.name, all_rows, source.find)
        # The limit was already applied when these videos were chosen.
        rows = items_of(task, config, task.with_side_files(all_rows, source.find), videos)
        limit = limit if videos is None else None
        if not rows:
            raise SkippableError(f"{source.store.location} holds no items for {task.name} with these settings.")
        if task.needs_labels and all(_lacks_reference(task, row, config) for row in rows):
            raise InputError(f"The {split} split of {task.name} has no labels to score. Give --split {task.split}.")
        record = RunRecord(
            format=FORMAT,
            task=task.name,
            split=split,
            data=DataRecord(
                dataset=source.name,
                source=source.store.location,
                revision=source.store.revision,
                kind=source.kind(split, all_rows),
                fingerprint=digest([item_hash(row) for row in rows]),
                participants=participants_in(source.find),
                encoding=named_encoding(),
            ),
            limit=limit,
            model=ModelRecord(name="", identity=None),  # The caller fills this in once the model is open.
            config=config_to_json(config),
            judges=[],
            unavailable={},
            clips={},
            versions=_versions(),
            task_class=None if is_listed(task) else class_name(task),
            videos=None if videos is None else list(videos),
        )
        return cls(folder, task, config, rows, record)

    @classmethod
    def stored(cls, folder: RunFolder, task: Task | None = None) -> "Run":
        record = folder.read_run()
        items = list(folder.records(ITEMS))
        hashes = [item_hash(item["row"]) for item in items]
        if digest(hashes) != record.data.fingerprint:
            raise InputError(
                f"{folder.path / ITEMS}: these are not the items that were asked. "
                "Repeat the run's command, which writes them again."
            )
        config, listed = config_from_json(record.config), all_tasks().get(record.task)
        if task is not None:
            if task.name != record.task:
                raise InputError(f"{folder.path} is a run of {record.task}, and this task is {task.name}.")
            if not is_listed(task):
                record.task_class = class_name(task)
        elif listed and record.task_class in (None, class_name(listed)):
            task = listed
        recorded = None if task else folder.read(TASK)
        if task is None and recorded is None:
            raise InputError(
                f"{folder.path} is a run of {record.task}, which is no installed task, and it holds no {TASK}. "
                + NEEDS_OBJECT
            )
        task = task or RecordedTask(recorded or {}, config, folder.path)
        run = cls(folder, task, config, [item["row"] for item in items], record)
        run.read_replies()
        if recorded and recorded["replies"] != replies_hash(run.replies):
            raise InputError(f"{folder.path} has replies that its task has not read yet. {NEEDS_OBJECT}")
        return run

    @cached_property
    def prompts(self) -> dict[str, str]:
        """The saved prompts, by hash."""
        return {line["hash"]: line["text"] for line in self.folder.records(PROMPTS)}

    @cached_property
    def without_reference(self) -> set[str]:
        """The items that have no right answer to be scored against. They are never asked."""
        rows = self.items if self.task.needs_labels else ()
        return {row["id"] for row in rows if _lacks_reference(self.task, row, self.config)}

    @property
    def items(self) -> Sequence[DatasetRow]:
        return self.rows[: self.record.limit]

    @property
    def is_judged(self) -> bool:
        return JUDGE in self.config.templates

    def save(self, *, with_items: bool = False) -> None:
        if with_items:
            self.folder.write_items({"id": row["id"], "hash": item_hash(row), "row": row} for row in self.rows)
        self.record.config = config_to_json(self.config)
        self.folder.write(RUN, self.record.to_json())

    @without_cycle_collection()
    def read_replies(self) -> None:
        for line in self.folder.records(REPLIES):
            self._take(line)

    def add(self, replies: Sequence[tuple[Sequence[str], Reply]], **facts: Any) -> None:
        """Save replies, each with the items that it is about."""
        now = datetime.now(UTC).isoformat(timespec="seconds")
        lines = []
        for items, reply in replies:
            line: dict[str, Any] = {"request": reply.key, "items": list(items)}
            line |= {"status": reply.status, "reply": reply.text}
            extras = {"error": reply.error, "likelihoods": reply.likelihoods, "usage": reply.usage}
            extras |= {"ending": reply.ending, "model_version": reply.model_version, **facts}
            line |= {**reply.facts, **{name: value for name, value in extras.items() if value}}
            if reply.sampling is not None:
                line["sampling_sent"] = reply.sampling
            lines.append({**line, "roomread": reply.release or __version__, "time": now})
        self.folder.append(REPLIES, *lines)
        for line in lines:
            self._take(line)

    def add_prompt(self, text: str) -> str:
        """Save a prompt once, however many samples it has, and return its hash."""
        if (key := digest(text)) not in self.prompts:
            self.folder.append(PROMPTS, {"hash": key, "text": text})
            self.prompts[key] = text
        return key

    def requests_about(self, row: DatasetRow) -> list[str]:
        return list(self._requests_of[row["id"]])

    def last_prompt(self, row: DatasetRow) -> str | None:
        hashes = (self.shown[key].prompt_hash for key in reversed(self._requests_of[row["id"]]))
        return self.prompts.get(next(filter(None, hashes), ""))

    def frames_shown(self, row: DatasetRow) -> list[float]:
        """The times of the frames in any of an item's requests."""
        shown = (self.shown[key] for key in self._requests_of[row["id"]])
        return sorted({seconds for each in shown for seconds in each.frame_seconds})

    def final_replies(self, rows: Sequence[DatasetRow]) -> dict[str, Reply]:
        """The replies about these rows that will not be asked again, by key."""
        return {reply.key: reply for row in rows for reply in self._readable(row) if reply.status != "failed"}

    def is_done(self, row: DatasetRow) -> bool:
        return row["id"] in self.without_reference or self._state(row)[0] in ("answered", "refused")

    def outcomes(self) -> list[Outcome]:
        outcomes = []
        for row in self.items:
            reason = NO_REFERENCE if row["id"] in self.without_reference else self.record.left_out.get(row["id"])
            if reason:
                outcomes.append(Outcome(row, "unavailable", error=reason))
                continue
            state, replies = self._state(row)
            prediction = self.task.predict(row, replies, self.config) if state == "answered" else None
            errors = (self.replies[key].error for key in self._requests_of[row["id"]])
            error = next(filter(None, errors), None) if state == "failed" else self.record.unavailable.get(row["id"])
            state = "unparsed" if state == "answered" and prediction is None else state
            cut = [each for key in self._requests_of[row["id"]] if (each := self.replies[key]).ending == "length"]
            is_lost = any(map(self._is_within_reasoning, cut))
            outcomes.append(Outcome(row, state, prediction, error, replies, (), bool(cut), is_lost))
        return outcomes

    def _readable(self, row: DatasetRow) -> Iterator[Reply]:
        """An item's replies. The text of a truncated reply is removed if it does not count as an answer."""
        for reply in (self.replies[key] for key in self._requests_of[row["id"]]):
            is_void = (reply.status, reply.ending) == ("ok", "length") and (
                self._is_within_reasoning(reply) or not self.task.counts_when_truncated(row, reply, self.config)
            )
            yield replace(reply, text="") if is_void else reply

    def _is_within_reasoning(self, reply: Reply) -> bool:
        return is_within_reasoning(reply.text or "", template_opens=self._template_opens)

    def _state(self, row: DatasetRow) -> tuple[str, list[Reply]]:
        """An item's state before its replies are read, and those that are neither refused nor failed."""
        replies = list(self._readable(row))
        by_status = {status: [r for r in replies if r.status == status] for status in ("ok", "refused", "failed")}
        if not by_status["failed"] and self.task.finished(row, by_status["ok"], self.config):
            return "answered", by_status["ok"]
        if by_status["refused"] and not by_status["failed"]:
            return "refused", by_status["ok"]
        if row["id"] in self.record.unavailable:
            return "unavailable", []
        return "failed" if by_status["failed"] else "missing", by_status["ok"]

    def _take(self, line: Mapping[str, Any]) -> None:
        key, (ending, limit) = line["request"], self._ending(line)
        facts = {name: value for name, value in line.items() if name not in _LINE_KEYS}
        self.replies[key] = Reply(
            key,
            line["reply"],
            line["status"],
            error=line.get("error"),
            likelihoods=line.get("likelihoods"),
            usage=line.get("usage", {}),
            facts=facts,
            ending=ending,
            model_version=line.get("model_version"),
            sampling=line.get("sampling_sent"),
            release=line.get("roomread", _FIRST_RELEASE),
        )
        self.shown[key] = Shown.in_line(line)
        self._template_opens = self._template_opens or starts_within_reasoning(str(line["reply"]))
        # A failed download is recorded before the item's requests are known. Any later line for the item replaces it.
        for item in line["items"]:
            self._requests_of[item].pop(download_key(item), None)
            self._requests_of[item][key] = None
            # The limit has been raised, so it is asked again.
            if ending == "length" and limit < self.config.decoding.max_tokens:
                del self._requests_of[item][key]
        if line["status"] != "failed" and line.get("asked"):
            self.by_content[line["asked"]] = self.replies[key]
        if line["status"] != "failed" and line.get("files"):
            self.seen_files[line["clip"]] = line["files"]

    def _ending(self, line: Mapping[str, Any]) -> tuple[Any, float]:
        """Why a reply ended, and its token limit.

        If the line does not say, a reply that reached the limit was truncated.
        """
        if "ending" in line or line.get("likelihoods"):
            return line.get("ending"), line.get("max_tokens", math.inf)
        limit, usage = self.record.first_max_tokens or self.config.decoding.max_tokens, line.get("usage", {})
        is_cut = line["status"] == "ok" and usage.get("output_tokens") == limit and "reasoning_tokens" not in usage
        return "length" if is_cut else None, limit


def download_key(item: str) -> str:
    return f"{item}:download"


def _versions() -> dict[str, str]:
    versions = {"roomread": __version__}
    for name in _LIBRARIES:
        try:
            versions[name] = version(name)
        except PackageNotFoundError:
            continue
    return versions
