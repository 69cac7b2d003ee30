"""The generate stage for a transformers model: vision, prefill, and decoding steps for many clips at once."""

import logging
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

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

_BATCH_TYPES: dict[str, type[Batch]] = {"batched": SlottedBatch, "forked": ForkedBatch}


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

    def with_answers(self, answers: Sequence[Answer]) -> "_Work":
        return replace(self, group=replace(self.group, answers=list(answers)))


class _Origin(NamedTuple):
    """What an answer is written for."""

    job: Job
    question: Question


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
        self._model = model
        self._limits = limits
        self._profile = profile
        self._feature_cache = feature_cache
        self._logits_hook = logits_hook
        self._decoder = Decoder(model)
        self._encoder = Encoder(model, profile, feature_cache)
        self._prefixes = PrefixCache(self._decoder, self._encoder, profile)
        self._waiting: deque[_Work] = deque()
        self._running: list[_Work] = []
        self._batch: Batch | None = None
        self._unfinished: dict[Answer, _Origin] = {}
        self._ready: deque[JobResult] = deque()

    def has_room(self) -> bool:
        answers = len(self._batch.rows) if self._batch else 0
        return not self._waiting and len(self._running) < self._limits.prefixes and answers < self._limits.answers

    def submit(self, job: Job) -> None:
        prepared: Prepared = job.prepared
        self._ready.extend(JobResult(job, reply) for reply in prepared.failures)
        for question in prepared.questions:
            for answer in question.answers:
                self._unfinished[answer] = _Origin(job, question)
        self._waiting.extend(_Work(job, group) for group in prepared.groups)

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
        self._waiting.clear()
        self._unfinished.clear()
        self._running = []
        self._batch = None
        self._prefixes.clear()
        if self._feature_cache:
            self._feature_cache.cancel()

    def _work(self) -> None:
        try:
            with torch.inference_mode():
                if self._waiting and self._fits(self._waiting[0]):
                    self._admit(self._waiting.popleft())
                else:
                    self._decode()
            return
        except Exception as error:  # a model may raise any error, which fails only the answers that caused it
            problem = one_line(error)
            is_out_of_memory = devices.is_out_of_memory(error)
        # Outside the handler, where the traceback no longer holds the tensors.
        self._recover(problem, is_out_of_memory)

    def _fits(self, work: _Work) -> bool:
        batch = self._batch
        if batch is None:
            return True
        return (
            type(batch) is _BATCH_TYPES.get(work.job.prepared.reuse)
            and not (work.is_suspect or self._running[0].is_suspect)
            and len(self._running) < self._limits.prefixes
            and len(batch.rows) + len(work.group.answers) <= self._limits.answers
            and batch.bytes_with(work.group.prefix_length, work.group.answers) <= self._batch_budget_bytes()
        )

    def _batch_budget_bytes(self) -> int:
        return self._limits.cache_bytes - self._prefixes.kept_bytes

    def _admit(self, work: _Work) -> None:
        """Take a group into the batch. The answers that do not fit go back to the front of the queue."""
        self._running.append(work)
        group = work.group
        batch_type = _BATCH_TYPES.get(work.job.prepared.reuse)
        if batch_type is None:
            self._generate_plainly(*group.answers)
            return
        prefix = self._prefixes.prefill(
            group.answers[0].prompt,
            group.prefix_length,
            branch_length=group.branch_length,
            clip=work.job.clip,
            keep_within_bytes=self._limits.cache_bytes // 2 if work.job.more_follow else None,
        )
        if self._batch is None:
            self._batch = batch_type(self._decoder, self._profile, prefix)
        self._batch.budget_bytes = self._batch_budget_bytes()
        answers = self._answers_that_fit(self._batch, group)
        left_over = group.answers[len(answers) :]
        if left_over:
            self._waiting.appendleft(work.with_answers(left_over))
            self._running[-1] = work.with_answers(answers)
        with self._profile.timing("prefill"):
            self._batch.add(prefix, answers)
        question_tokens = sum(len(answer.prompt.tokens) - group.prefix_length for answer in answers)
        self._profile.count(tokens_prefilled=question_tokens)

    def _answers_that_fit(self, batch: Batch, group: Group) -> list[Answer]:
        answers = group.answers[: self._limits.answers]
        while len(answers) > 1 and batch.bytes_with(group.prefix_length, answers) > batch.budget_bytes:
            answers = answers[: len(answers) // 2]
        return answers

    def _decode(self) -> None:
        batch = self._batch
        assert batch
        with self._profile.timing("generate"):
            logits = batch.step()
            # The other rows are still being fed their questions' tokens.
            indices = [index for index, row in enumerate(batch.rows) if not row.pending]
            if not indices:
                return
            rows = [batch.rows[index] for index in indices]
            if len(rows) < len(logits):
                logits = logits[devices.send(indices, logits.device)]
            choose([row.answer for row in rows], logits, self._logits_hook)
            self._profile.count(tokens_generated=len(rows))
            for row in rows:
                row.pending.append(row.answer.tokens[-1])
            finished = [row for row in rows if row.answer.is_done]
            if finished:
                self._finish([row.answer for row in finished])
                if self._running:
                    batch.remove(set(finished))

    def _generate_plainly(self, answer: Answer) -> None:
        prompt = answer.prompt
        inputs = {**prompt.inputs, **self._encoder.inputs_for(prompt.segments)}
        with self._profile.timing("generate"):
            generate_plainly(self._model, answer, inputs, self._logits_hook)
        if prompt.picture_count and not prompt.segments:
            self._profile.count(vision_passes=1, pictures_encoded=prompt.picture_count)
        has_media = bool(answer.request.visuals or answer.request.sounds)
        self._profile.count(prefills=int(has_media), tokens_prefilled=len(prompt.tokens))
        self._profile.count(decoding_steps=len(answer.tokens), tokens_generated=len(answer.tokens))
        self._finish([answer])

    def _finish(self, answers: Sequence[Answer]) -> None:
        for answer in answers:
            job, question = self._unfinished.pop(answer)
            if not self._any_unfinished(question.answers):
                self._ready.append(JobResult(job, question.reply()))
        self._running = [work for work in self._running if self._any_unfinished(work.group.answers)]
        if not self._running:
            self._batch = None

    def _any_unfinished(self, answers: Sequence[Answer]) -> bool:
        return any(answer in self._unfinished for answer in answers)

    def _recover(self, problem: str, is_out_of_memory: bool) -> None:
        """Restart or fail the batch's answers, since a failed pass leaves its caches inconsistent."""
        interrupted = []
        answers = []
        for work in self._running:
            unfinished = [answer for answer in work.group.answers if answer in self._unfinished]
            interrupted.append(work.with_answers(unfinished))
            answers += unfinished
        # A prefix that does not fit by itself would not fit with fewer answers.
        can_shrink_batch = is_out_of_memory and self._batch is not None and len(answers) > 1
        can_keep_less = is_out_of_memory and self._prefixes.holds_others_than(interrupted[0].job.clip)
        self._running = []
        self._batch = None
        if is_out_of_memory:
            self._prefixes.clear()
            devices.release_memory()

        if can_shrink_batch:
            self._limits.answers = len(answers) // 2
            log.warning("Out of memory; going on with %d questions at a time.", self._limits.answers)
        elif can_keep_less:
            self._limits.cache_bytes //= 2
            log.warning("Out of memory; going on with less kept of open clips.")
        elif len(interrupted) > 1:
            interrupted = [replace(work, is_suspect=True) for work in interrupted]
            log.warning("A batch failed with %s. Its clips are asked again one by one.", problem)
        else:
            remedy = "; use fewer --frames or a lower --set max_pixels" if is_out_of_memory else ""
            self._fail(answers, problem + remedy)
            return
        for answer in answers:
            answer.restart()
        self._waiting.extendleft(reversed(interrupted))

    def _fail(self, answers: Sequence[Answer], error: str) -> None:
        for answer in answers:
            answer.error = error
        self._finish(answers)
