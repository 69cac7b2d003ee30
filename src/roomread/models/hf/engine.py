"""The generate stage for a transformers model: vision, prefill, and decoding steps for many clips at once."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import torch

from roomread.errors import one_line
from roomread.models.engine import Engine, Job, JobResult, OpenClip
from roomread.models.hf import devices
from roomread.models.hf.answers import Answer, Question
from roomread.models.hf.batch import Batch, ForkedBatch
from roomread.models.hf.decoder import Decoder
from roomread.models.hf.feature_cache import FeatureCache
from roomread.models.hf.features import Encoder
from roomread.models.hf.groups import Group, Prepared
from roomread.models.hf.plain import generate_plainly
from roomread.models.hf.prefix import PrefixCache
from roomread.models.hf.sampling import LogitsHook, choose
from roomread.models.hf.slotted import SlottedBatch
from roomread.profile import Profile

log = logging.getLogger(__name__)

_BATCHES: dict[str, type[Batch]] = {"batched": SlottedBatch, "forked": ForkedBatch}


@dataclass
class Limits:
    """The limits of a batch. `answers` is lowered after running out of memory."""

    answers: int
    prefixes: int
    #: The bytes for the batch's caches, and for those that are kept for open clips.
    cache_bytes: int


@dataclass(frozen=True, eq=False)
class _Work:
    job: Job
    group: Group
    #: It was in a batch that failed, and is retried alone to find which work caused the error.
    is_suspect: bool = False

    def with_answers(self, answers: Sequence[Answer], **changes: Any) -> "_Work":
        return replace(self, group=replace(self.group, answers=list(answers)), **changes)


class TransformersEngine(Engine):
    """Each step either takes a group into the batch, or writes a token for every answer in it."""

    def __init__(
        self,
        model: Any,
        limits: Limits,
        profile: Profile,
        feature_cache: FeatureCache | None = None,
        logits_hook: LogitsHook | None = None,
    ) -> None:
        self._model, self._limits, self._profile = model, limits, profile
        self._feature_cache, self._hook = feature_cache, logits_hook
        self._decoder, self._encoder = Decoder(model), Encoder(model, profile, feature_cache)
        self._prefixes = PrefixCache(self._decoder, self._encoder, profile)
        self._waiting: deque[_Work] = deque()
        self._running: list[_Work] = []
        self._batch: Batch | None = None
        #: Each unfinished answer's question, and the replies that are ready.
        self._questions: dict[Answer, tuple[Job, Question]] = {}
        self._ready: deque[JobResult] = deque()

    def has_room(self) -> bool:
        answers = len(self._batch.rows) if self._batch else 0
        return not self._waiting and len(self._running) < self._limits.prefixes and answers < self._limits.answers

    def submit(self, job: Job) -> None:
        prepared: Prepared = job.prepared
        self._ready += [JobResult(job, reply) for reply in prepared.failures]
        self._questions |= {answer: (job, question) for question in prepared.questions for answer in question.answers}
        self._waiting += [_Work(job, group) for group in prepared.groups]

    def has_work(self, *, is_job_coming: bool) -> bool:
        return bool(self._ready or self._waiting or (self._running and not is_job_coming))

    def step(self) -> Iterator[JobResult]:
        if not self._ready:
            self._work()
        while self._ready:
            yield self._ready.popleft()

    def end_clip(self, clip: OpenClip) -> None:
        self._prefixes.end_clip(clip)
        if self._decoder.device.type == "cpu":
            devices.return_free_memory()

    def flush(self) -> None:
        if self._feature_cache:
            self._feature_cache.flush()

    def close(self) -> None:
        self._waiting, self._running, self._batch, self._questions = deque(), [], None, {}
        self._prefixes.clear()
        if self._feature_cache:
            self._feature_cache.cancel()

    def _work(self) -> None:
        try:
            with torch.inference_mode():
                if self._waiting and self._fits(self._waiting[0]):
                    self._running.append(self._waiting.popleft())
                    self._admit(self._running[-1])
                else:
                    self._decode()
            return
        except Exception as error:  # a model may raise any error, which fails only the answers that caused it
            problem, is_out_of_memory = one_line(error), devices.is_out_of_memory(error)
        # Outside the handler, where the traceback no longer holds the tensors.
        self._recover(problem, is_out_of_memory)

    def _fits(self, work: _Work) -> bool:
        if (batch := self._batch) is None:
            return True
        return (
            type(batch) is _BATCHES.get(work.job.prepared.reuse)
            and not (work.is_suspect or self._running[0].is_suspect)
            and len(self._running) < self._limits.prefixes
            and len(batch.rows) + len(work.group.answers) <= self._limits.answers
            and batch.bytes_with(work.group.shared, work.group.answers) <= self._batch_bytes()
        )

    def _batch_bytes(self) -> int:
        return self._limits.cache_bytes - self._prefixes.kept_bytes

    def _admit(self, work: _Work) -> None:
        group, job = work.group, work.job
        if job.prepared.reuse not in _BATCHES:
            self._generate_plainly(*group.answers)
            return
        keep_within = self._limits.cache_bytes // 2 if job.more_follow else None
        prefix = self._prefixes.prefill(
            group.answers[0].prompt, group.shared, branch=group.branch, clip=job.clip, keep_within=keep_within
        )
        batch = self._batch = self._batch or _BATCHES[job.prepared.reuse](self._decoder, self._profile, prefix)
        batch.budget_bytes = self._batch_bytes()
        answers = group.answers[: self._limits.answers]
        while len(answers) > 1 and batch.bytes_with(group.shared, answers) > batch.budget_bytes:
            answers = answers[: len(answers) // 2]
        if rest := group.answers[len(answers) :]:
            self._waiting.appendleft(work.with_answers(rest))
            self._running[-1] = work.with_answers(answers)
        with self._profile.timing("prefill"):
            batch.add(prefix, answers)
        self._profile.count(tokens_prefilled=sum(len(answer.prompt.tokens) - group.shared for answer in answers))

    def _decode(self) -> None:
        batch = self._batch
        assert batch
        with self._profile.timing("generate"):
            logits = batch.step()
            # The other rows are still being fed their questions' tokens.
            places = [at for at, row in enumerate(batch.rows) if not row.pending]
            rows = [batch.rows[at] for at in places]
            if rows:
                logits = logits if len(rows) == len(logits) else logits[devices.send(places, logits.device)]
                choose([row.answer for row in rows], logits, self._hook)
                self._profile.count(tokens_generated=len(rows))
            for row in rows:
                row.pending.append(row.answer.tokens[-1])
            if finished := {row for row in rows if row.answer.is_done}:
                self._finish([row.answer for row in rows if row in finished])
                if self._running:
                    batch.remove(finished)

    def _generate_plainly(self, answer: Answer) -> None:
        prompt = answer.prompt
        inputs = {**prompt.inputs, **self._encoder.inputs_for(prompt.segments)}
        with self._profile.timing("generate"):
            generate_plainly(self._model, answer, inputs, self._hook)
        if prompt.picture_count and not prompt.segments:
            self._profile.count(vision_passes=1, pictures_encoded=prompt.picture_count)
        has_media, written = bool(answer.request.visuals or answer.request.sounds), len(answer.tokens)
        self._profile.count(prefills=int(has_media), tokens_prefilled=len(prompt.tokens))
        self._profile.count(decoding_steps=written, tokens_generated=written)
        self._finish([answer])

    def _finish(self, answers: Sequence[Answer]) -> None:
        for answer in answers:
            job, question = self._questions.pop(answer)
            if not any(other in self._questions for other in question.answers):
                self._ready.append(JobResult(job, question.reply()))
        self._running = [work for work in self._running if any(a in self._questions for a in work.group.answers)]
        if not self._running:
            self._batch = None

    def _recover(self, problem: str, is_out_of_memory: bool) -> None:
        """Restart or fail the batch's answers, since a failed pass leaves its caches inconsistent."""
        left = [w.with_answers([a for a in w.group.answers if a in self._questions]) for w in self._running]
        answers = [answer for work in left for answer in work.group.answers]
        # A prefix that does not fit by itself would not fit with fewer answers.
        can_shrink = is_out_of_memory and self._batch is not None and len(answers) > 1
        can_free = is_out_of_memory and self._prefixes.holds_others_than(left[0].job.clip)
        self._running, self._batch = [], None
        if is_out_of_memory:
            self._prefixes.clear()
            devices.release_memory()
        if can_shrink:
            self._limits.answers = len(answers) // 2
            log.warning("Out of memory; going on with %d questions at a time.", self._limits.answers)
        elif can_free:
            self._limits.cache_bytes //= 2
            log.warning("Out of memory; going on with less kept of open clips.")
        elif len(left) > 1:
            left = [replace(work, is_suspect=True) for work in left]
            log.warning("A batch failed with %s. Its clips are asked again one by one.", problem)
        else:
            for answer in answers:
                answer.error = (
                    f"{problem}; use fewer --frames or a lower --set max_pixels" if is_out_of_memory else problem
                )
            self._finish(answers)
            return
        for answer in answers:
            answer.restart()
        self._waiting.extendleft(reversed(left))
