"""The one judge client, for any model spec."""

import contextlib
import re
import unicodedata
import uuid
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from types import ModuleType
from typing import Any

from roomread.errors import InputError
from roomread.io import digest
from roomread.media.parts import Text
from roomread.models import Backend, ask, open_model
from roomread.models.arguments import storable, without_hashed
from roomread.models.engine import OpenClip
from roomread.models.factories import resolved_spec
from roomread.models.pipeline import Pipeline
from roomread.models.spec import is_service
from roomread.request import Decoding, Reply, Request
from roomread.runs.folder import VERDICTS, RunFolder
from roomread.runs.record import JudgeRecord
from roomread.tasks.truncation import is_within_reasoning, opens_with_answer
from roomread.wrappers import without_reasoning

SMALL_JUDGE = "{} is a small local judge, which often disagrees with people. `roomread check-judge` measures how often."

# Below this total likelihood, the judge was about to say something else, and its verdict is discarded.
_LEAST_LIKELIHOOD = 0.01
_SMALL_BELOW_PARAMETERS = 5e9
_BATCH = 32
_DECODING = Decoding(max_tokens=256, may_extend=True)
_MOST_CONCURRENCY = 512


@dataclass(frozen=True)
class Rubric:
    #: A metric's `rubric.py`, and the prompt in use.
    module: ModuleType
    text: str

    def line(self, judge: JudgeRecord, key: str, verdict: Any, **facts: Any) -> dict[str, Any]:
        """A line for verdicts.jsonl."""
        line = {"judge": judge.name, "judge_id": judge.id, "rubric": digest(self.text), "reply_hash": key}
        return {**line, "verdict": verdict, **facts}

    def verdicts_in(
        self, folder: RunFolder, judge: JudgeRecord, cases: Mapping[str, Mapping[str, str]] | None = None
    ) -> dict[str, dict[str, Any]]:
        """A judge's last line for each case under this rubric. Its written replies to `cases` are read again."""
        wanted, lines = (judge.id, digest(self.text)), folder.records(VERDICTS)
        last = {line["reply_hash"]: line for line in lines if (line.get("judge_id"), line["rubric"]) == wanted}
        for key, case in (cases or {}).items():
            line = last.get(key, {})
            if line.get("verdict") is not None and isinstance(line.get("reply"), str):
                line["verdict"] = self.module.read_verdict(without_reasoning(self.own_words(line["reply"], case)))
        return last

    def own_words(self, reply: str, case: Mapping[str, str]) -> str:
        """A judge's reply without what it quotes from the candidate. A user's own rubric need not provide for that."""
        if hasattr(self.module, "without_candidate"):
            return str(self.module.without_candidate(reply, case["candidate"]))
        return reply


class Judge:
    def __init__(
        self, spec: Any, arguments: Mapping[str, Any], *, reuse: bool = True, concurrency: int | None = None
    ) -> None:
        own = {name: value for name, value in arguments.items() if name != "threshold"}
        self.model: Backend = open_model(spec, own, reuse=reuse, concurrency=concurrency)
        self._threshold = arguments.get("threshold")
        if self._threshold is not None and not (
            self.model.is_local and isinstance(self._threshold, float) and 0 < self._threshold < 1
        ):
            raise InputError(f"threshold={self._threshold}: give a number between 0 and 1, and only for a local judge.")
        self._is_python = isinstance(spec, str) and spec.startswith("python:")
        # An object in memory is known by its `name` if it has one. Otherwise its verdicts are never reused.
        identity = self.model.identity or getattr(spec, "name", None) or uuid.uuid4().hex
        checkpoints = {name: content for name, content in self.model.files.items() if name.endswith("=")}
        if self._is_python:  # Its code says which it is, wherever that lies.
            code = {name: content for name, content in self.model.files.items() if name not in checkpoints}
            identity = {**(self.model.identity or {}), "spec": spec.rpartition(":")[2], "files": code}
        self._fingerprint = digest([identity, self._threshold])
        self.record = JudgeRecord(
            name=self.model.name,
            id=digest([self._fingerprint, checkpoints]) if checkpoints else self._fingerprint,
            fingerprint=self._fingerprint,
            checkpoints=checkpoints,
            prices=dict(self.model.prices or {}),
            is_small=0 < (self.model.parameters or 0) < _SMALL_BELOW_PARAMETERS,
        )
        # A folder may come from someone else, so only a judge that runs no code of its own is opened from one.
        if (
            self.model.identity
            and self.model.is_local
            and not arguments.get("trust_remote_code")
            and not str(spec).startswith("python:")
        ):
            self.record.spec, self.record.arguments = str(spec), storable(arguments)

    def reuse_id_from(self, entries: Iterable[JudgeRecord]) -> None:
        """Take the id under which this judge is recorded, so that its verdicts are kept."""
        for entry in entries:
            # A file that has appeared since is the judge's own output.
            is_same = entry.fingerprint == self._fingerprint and entry.checkpoints.items() <= self.model.files.items()
            if is_same:
                self.record.id, self.record.checkpoints = entry.id, entry.checkpoints
            elif entry.fingerprint is None and entry.id in self._first_ids(entry.name):
                self.record.id = entry.id

    def _first_ids(self, recorded_name: str) -> list[str]:
        """The ids of release 0.1.0, which covered neither a judge's files nor its arguments that may be secrets."""
        identity = without_hashed(self.model.identity or {})
        if not self._is_python:
            return [digest([identity, self._threshold])] if identity else []
        names = {unicodedata.normalize("NFC", self.model.name)}
        if resolved_spec(recorded_name) == resolved_spec(self.model.name):
            names.add(recorded_name)
        specs = names | {re.sub(r"^python:(?:\./)+", "python:", name) for name in names}
        return [digest([{**identity, "spec": spec}, self._threshold]) for spec in specs]

    def notes(self) -> list[str]:
        small = [SMALL_JUDGE.format(self.model.name)] if self.record.is_small else []
        return small + self.model.details().get("notes", [])

    def check(self, rubric: Rubric, *, try_it: bool) -> None:
        """Fail now rather than after hours of asking. A local judge is checked without being loaded."""
        if self._threshold is not None and not _accepting(rubric.module.CHOICES):
            raise InputError("threshold= is for verdicts of yes or no, and these are grades. Leave it out.")
        request = self._request(rubric, "trial", rubric.module.TRIAL)
        self.model.check([request])
        if try_it and self.model.is_local:
            self.model.fetch()
        elif try_it:
            (reply,) = ask(self.model, [request])
            verdict, error = self._read(rubric, reply, rubric.module.TRIAL)
            if verdict is None:
                raise InputError(
                    f"The judge {self.model.name} failed a trial question: {error}. "
                    "Fix it, or leave out --judge and judge later with `roomread score`."
                )

    def grade(self, rubric: Rubric, cases: Mapping[str, Mapping[str, str]]) -> Iterator[dict[str, Any]]:
        """A line for verdicts.jsonl for each case, by its hash."""
        # A judge that always thinks first is found out here, and then writes its verdicts.
        self.model.can_weigh(Request(key="trial", items=(), parts=(), choices=tuple(rubric.module.CHOICES)))
        requests = [self._request(rubric, key, case) for key, case in cases.items()]
        batches = [requests[start : start + _BATCH] for start in range(0, len(requests), _BATCH)][::-1]
        with Pipeline(self.model) as pipeline:
            clips: list[OpenClip] = []
            while batches or clips:
                # To the pipeline, a batch of cases is a clip that has no media.
                while batches and pipeline.has_room:
                    clips.append(pipeline.open_clip("a judge's cases"))
                    pipeline.submit(clips[-1], batches.pop())
                for _, reply in pipeline.advance():
                    if not isinstance(reply, Reply):
                        raise reply
                    verdict, error = self._read(rubric, reply, cases[reply.key])
                    facts = {"likelihoods": reply.likelihoods} if reply.likelihoods else {"reply": reply.text}
                    extras = {"error": error, "usage": reply.usage, "model_version": reply.model_version}
                    extras = {name: value for name, value in extras.items() if value}
                    yield rubric.line(self.record, reply.key, verdict, **facts, **extras)
                for clip in list(filter(pipeline.is_finished, clips)):
                    clips.remove(clip)
                    pipeline.close_clip(clip)

    def _request(self, rubric: Rubric, key: str, case: Mapping[str, str]) -> Request:
        parts = (Text(rubric.module.fill(rubric.text, **case)),)
        choices = tuple(rubric.module.CHOICES) if self.model.gives_likelihoods else ()
        return Request(key=key, items=(key,), parts=parts, decoding=_DECODING, choices=choices)

    def _read(self, rubric: Rubric, reply: Reply, case: Mapping[str, str]) -> tuple[Any, str | None]:
        choices = rubric.module.CHOICES
        if reply.status != "ok":
            return None, reply.error or "it refused"
        if not reply.likelihoods:
            text, read = rubric.own_words(reply.text or "", case), rubric.module.read_verdict
            if reply.ending == "length" and (is_within_reasoning(text) or not opens_with_answer(text, read)):
                return None, "its reply was cut off before a verdict; give --judge-arg reasoning_tokens=16384"
            verdict = read(without_reasoning(text))
            return (
                verdict,
                f"its reply {reply.text!r:.80} is not one of {', '.join(choices)}" if verdict is None else None,
            )
        # In a tie the last one wins, which is the harshest.
        shares = {choice: reply.likelihoods.get(choice, 0.0) for choice in reversed(choices)}
        if not (total := sum(shares.values())) >= _LEAST_LIKELIHOOD:
            return None, f"it gave {', '.join(choices)} together a likelihood of only {total:.2g}"
        if accepting := _accepting(choices):
            return shares[accepting] / total > (self._threshold or 0.5), None
        return choices[max(shares, key=shares.__getitem__)], None


def _accepting(choices: Mapping[str, Any]) -> str | None:
    """Where a rubric's verdicts are true and false, the reply that stands for true."""
    return next((word for word, verdict in choices.items() if verdict is True), None) if len(choices) == 2 else None


def open_judges(
    judge: Any,
    arguments: Mapping[str, Any] | None,
    closing: contextlib.ExitStack,
    *,
    reuse: bool = True,
    concurrency: int | None = None,
) -> list[Judge]:
    """`judge` is None, one model, or a list of them. An argument named `2:KEY` is the second judge's alone."""
    is_pair = isinstance(judge, tuple) and len(judge) == 2 and hasattr(judge[0], "generate")
    specs = [] if judge is None else list(judge) if isinstance(judge, list | tuple) and not is_pair else [judge]
    if arguments and not specs:
        raise InputError("--judge-arg has no effect without --judge. Name the judge, or leave it out.")
    own: dict[str, dict[str, Any]] = {place: {} for place in ("", *map(str, range(1, len(specs) + 1)))}
    for name, value in (arguments or {}).items():
        place, _, key = name.rpartition(":")
        if place not in own:
            raise InputError(f"--judge-arg {name}: there are {len(specs)} judges. Number them from 1, in their order.")
        own[place][key] = value
    judges = [
        Judge(spec, own[""] | own[str(at)], reuse=reuse, concurrency=concurrency) for at, spec in enumerate(specs, 1)
    ]
    if len({judge.record.id for judge in judges}) < len(judges):
        raise InputError("The same judge is given twice, which would count its vote twice. Give it once.")
    for each in judges:
        closing.callback(each.model.close)
    return judges


def check_concurrency(concurrency: int | None, judge: Any, model: Any = None) -> None:
    if concurrency is not None and not 0 < concurrency <= _MOST_CONCURRENCY:
        raise InputError(f"--concurrency {concurrency}: give a whole number from 1 to {_MOST_CONCURRENCY}.")
    if concurrency and not any(map(is_service, [model, *(judge if isinstance(judge, list | tuple) else [judge])])):
        raise InputError("--concurrency is for an openai: or gemini: model or judge. Leave it out, or give --workers.")
