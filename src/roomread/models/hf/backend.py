"""The transformers back end."""

import logging
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from roomread.errors import InputError, RoomreadError, one_line
from roomread.models.arguments import parse_arguments
from roomread.models.base import Backend
from roomread.models.hf import devices
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import made_up_frames, pictures_key, read_content
from roomread.models.hf.context import check_context
from roomread.models.hf.decoding import Answer, Forced, answer_plainly, stop_tokens
from roomread.models.hf.loading import Arguments, Loader
from roomread.models.hf.processors import load_processor
from roomread.models.hf.prompt import Prompt
from roomread.models.hf.recall import Recall, store_for
from roomread.models.hf.reuse import PrefixCache, common_length
from roomread.models.hf.safety import Layout, layout_of, why_unsafe
from roomread.models.recent import Recent
from roomread.models.store import Store
from roomread.models.training_record import read_training
from roomread.request import Audio, Frames, Reply, Request, Video

log = logging.getLogger(__name__)

# Packed questions are masked from each other, but attention still pays for every pair of tokens.
_PACKED_TOKENS = 1536


class TransformersModel(Backend):
    is_local = True

    def __init__(self, name: str, source: Loader | Any, processor: Any, arguments: Arguments, *, reuse: bool) -> None:
        self._loader: Loader | None = source if isinstance(source, Loader) else None
        self._given: Any = None if self._loader else source
        self.name = name
        self._chat = Chat(name, processor, source.config, arguments.frames_as)
        self.inputs = frozenset(["transcript", *["video"] * bool(self._chat.frames_as), *["audio"] * self._chat.hears])
        self.identity = None
        self._notes: list[str] = []
        if self._loader:
            self.identity = {**self._loader.identity(), "frames_as": self._chat.frames_as}
            self._notes += self._loader.notes
            self.trained_on = read_training((self._loader.adapter or self._loader.base).folder)
        text = source.config.get_text_config()
        self.parameters = 12 * getattr(text, "num_hidden_layers", 0) * getattr(text, "hidden_size", 0) ** 2
        self._context = getattr(source.config.get_text_config(), "max_position_embeddings", None)
        self._reuse, self._batch_size = reuse, arguments.batch_size
        # Decoding a token costs a GPU nearly the same for one reply as for eight. A CPU gains little.
        device = str(source.device)
        self.clips_at_once = (arguments.clips_at_once or (8 if device.startswith("cuda") else 1)) if reuse else 1
        #: Whether reuse proved safe.
        self._safe: dict[Layout, bool] = {}
        self._device: str | None = None
        self._model: Any = None
        self._prefix: PrefixCache | None = None
        self._store: Store | None = None
        self._recall: Recall | None = None
        #: The last media, decoded and preprocessed, and the files that it came from.
        self._kept = Recent()
        self._files: set[Path] = set()
        self._training: list[Any] = []
        self._frame_tokens: dict[tuple[int, int], float] = {}

    @classmethod
    def from_checkpoint(cls, spec: str, arguments: Mapping[str, Any], *, reuse: bool) -> "TransformersModel":
        loader = Loader(spec, parse_arguments(Arguments, arguments))
        return cls(spec, loader, loader.processor, loader.arguments, reuse=reuse)

    @classmethod
    def from_memory(
        cls, model: Any, processor: Any, arguments: Mapping[str, Any], *, reuse: bool
    ) -> "TransformersModel":
        parsed = parse_arguments(
            Arguments, arguments, only=("processor", "trust_remote_code", "frames_as", "batch_size", "clips_at_once")
        )
        if hasattr(model, "get_base_model"):
            if model.active_peft_config.is_prompt_learning:
                raise InputError("Prompt-tuning adapters are not supported. Wrap the model in a function.")
            model = model.get_base_model()  # LoRA's layers stay in place inside it
        model = getattr(model, "thinker", model)
        if processor is None:
            trust = parsed.trust_remote_code
            processor, _ = load_processor(model.config, [], parsed.processor, trust_remote_code=trust)
        return cls(model.name_or_path or type(model).__name__, model, processor, parsed, reuse=reuse)

    def check(self, requests: Sequence[Request]) -> None:
        for choices in {request.choices for request in requests if request.choices}:
            spellings = list(map(self._chat.spellings, choices))
            if len(set().union(*spellings) - {()}) < sum(map(len, spellings)):
                raise InputError(f"The vocabulary of {self.name} cannot tell {choices} apart. Use another model.")
        check_context(self.name, self._chat, self._context, requests)

    def frame_tokens(self, height: int, width: int) -> float:
        if (height, width) not in self._frame_tokens:
            two, four = (len(self._chat.encode([made_up_frames(n, height, width), "?"]).tokens) for n in (2, 4))
            self._frame_tokens[height, width] = (four - two) / 2
        return self._frame_tokens[height, width]

    def fetch(self) -> None:
        if self._loader:
            self._loader.fetch()

    def load(self) -> None:
        if self._model is None:
            self._model = self._loader.load() if self._loader else self._given
            self._training = [module for module in self._model.modules() if module.training]
            self._model.eval()
            spread = set(getattr(self._model, "hf_device_map", {}).values())
            self._device = ",".join(sorted(map(str, spread))) if len(spread) > 1 else str(self._model.device)
            # Only a checkpoint's files say which weights these are: a model in memory may have been trained since.
            if self._loader and self._reuse and self._chat.frames_as and not self._store:
                identity = {**self._loader.identity(), "frames_as": self._chat.frames_as}
                self._store = store_for(self.name, identity, self._model)
                self._recall = Recall(self._store, self._model.device)

    def details(self) -> dict[str, Any]:
        reused = self._reuse and all(self._safe.values())
        recalled = self._recall.found if self._recall else 0
        return {"device": self._device, "reuse": reused, "features_from_disk": recalled, "notes": list(self._notes)}

    def close(self) -> None:
        for module in self._training:
            module.training = True
        self._model, self._prefix, self._kept, self._training = None, None, Recent(), []
        devices.release_memory()

    def answer(self, requests: Sequence[Request]) -> Iterator[Reply]:
        self.load()
        by_media: dict[tuple[Video | Frames | Audio, ...], list[Request]] = {}
        for request in requests:
            if request.choices and not self._chat.by_first_token(request.choices):
                yield self._weigh_choices(request)
            else:
                by_media.setdefault((*request.visuals, *request.sounds), []).append(request)
        answered: set[str] = set()
        if self.clips_at_once > 1 and len(by_media) == len(requests) > 1 and all(map(self._reuses, requests)):
            for reply in self._answer_apart(requests):
                answered.add(reply.key)
                yield reply
        for group in (group for group in by_media.values() if group[0].key not in answered):
            if self._reuses(group[0]):
                yield from self._answer_together(group)
            else:
                yield from map(self._answer_alone, group)

    def _reuses(self, request: Request) -> bool:
        layout = layout_of(request)
        if self._reuse and layout not in self._safe:
            reason = why_unsafe(self._model, self._chat, layout, self._store)
            self._safe[layout] = reason is None
            if reason:
                self._notes.append(f"{self.name} takes the slower, plain path: reuse is not safe, as {reason}.")
                log.warning("%s", self._notes[-1])
        return self._reuse and self._safe[layout]

    def _prompt(self, request: Request, kept: Recent | None) -> Prompt:
        rate, recalled = self._chat.sample_rate, None
        if kept is not None and self._recall and self._chat.frames_as == layout_of(request).frames == "video":
            key = pictures_key(read_content(request.visuals, rate, kept, blank=True))
            recalled = kept.get(("recalled", key), partial(self._recall.load, key))
        content = read_content(request.parts, rate, Recent() if kept is None else kept, blank=bool(recalled))
        return self._chat.encode(content, kept, thinking=not request.choices, recalled=recalled)

    def _start(self, request: Request, kept: Recent | None, prompt: Prompt | None = None) -> Answer:
        prompt = prompt or self._prompt(request, kept)
        answer = Answer(request, prompt, stop_tokens(self._model, self._chat.tokenizer))
        if self._context and len(prompt.tokens) + answer.max_tokens > self._context:
            raise ValueError(
                f"{len(prompt.tokens)} tokens and a reply do not fit the context of {self._context}; "
                "use fewer frames or a shorter prompt"
            )
        return answer

    def _answer_alone(self, request: Request) -> Reply:
        try:
            answer = self._start(request, None)
            answer_plainly(self._model, answer)
        except RoomreadError:
            raise
        except Exception as error:
            return _failed(request, error)
        return self._reply(answer)

    def _weigh_choices(self, request: Request) -> Reply:
        """Choices of several tokens, or that start alike, are each written out in full after the one prompt."""
        try:
            prefix = self._turn_to(request) if self._reuses(request) else None
            prompt = self._start(request, self._kept if prefix else None).prompt
            forced = {c: [Forced(request, prompt, each) for each in self._chat.spellings(c)] for c in request.choices}
            everything = [answer for answers in forced.values() for answer in answers]
            if prefix:
                list(prefix.answer(everything))
            else:
                for answer in everything:
                    answer_plainly(self._model, answer)
        except RoomreadError:
            raise
        except Exception as error:
            return _failed(request, error)

        def alone(answer: Forced) -> float:
            """Without the longer choices that start with it, as `sadness` does with `sad`."""
            longer = (o for o in everything if o is not answer and o.wanted[: len(answer.wanted)] == answer.wanted)
            return max(0.0, answer.likelihood - sum(other.likelihood for other in longer))

        likelihoods = {choice: sum(map(alone, answers)) for choice, answers in forced.items()}
        likeliest = max(likelihoods, key=likelihoods.__getitem__)
        return Reply(request.key, likeliest, likelihoods=likelihoods, usage={"input_tokens": len(prompt.tokens)})

    def _turn_to(self, request: Request) -> PrefixCache:
        """Drop what is kept of other clips, before this one takes memory."""
        self._prefix = self._prefix or PrefixCache(self._model, self._recall)
        files = {part.path for part in (*request.visuals, *request.sounds)}
        if files and not files & self._files:
            self._kept = Recent()
            self._prefix.features.clear()
            devices.return_free_memory()
        if files:
            self._files = files
            self._kept.forget_unused()
        return self._prefix

    def _answer_together(self, requests: list[Request]) -> Iterator[Reply]:
        prefix = self._turn_to(requests[0])
        by_opening: dict[tuple[int, ...], list[Answer]] = {}
        times_asked = Counter(request.parts for request in requests)
        prompts: dict[tuple[Any, ...], Prompt] = {}
        for request in requests:
            try:
                answer = self._start(request, self._kept, prompts.get((request.parts, request.choices)))
            except RoomreadError:
                raise
            except Exception as error:
                yield _failed(request, error)
                continue
            prompts[request.parts, request.choices] = answer.prompt
            # Samples of one prompt go together by themselves, and so share all of its prefill.
            end = None if times_asked[request.parts] > 1 else answer.prompt.media_end
            by_opening.setdefault(tuple(answer.prompt.tokens[:end]), []).append(answer)
        for answers in by_opening.values():
            yield from self._in_batches(prefix, answers)

    def _answer_apart(self, requests: Sequence[Request]) -> Iterator[Reply]:
        """One question about each of several clips. What an error leaves over is then asked clip by clip."""

        def started(request: Request) -> Answer:
            self._turn_to(request)
            return self._start(request, self._kept)

        try:
            yield from map(self._reply, self._turn_to(requests[0]).answer_apart(map(started, requests)))
            return
        except Exception as error:
            if not devices.is_out_of_memory(error):
                return
        devices.release_memory()
        self.clips_at_once = len(requests) // 2
        log.warning("Out of memory; going on with %d clips at a time.", self.clips_at_once)

    def _in_batches(self, prefix: PrefixCache, waiting: list[Answer]) -> Iterator[Reply]:
        shared = common_length([answer.prompt.tokens for answer in waiting])
        while waiting:
            batch = waiting[: self._batch_size]
            while len(batch) > 1 and sum(len(a.prompt.tokens) - shared for a in batch) > _PACKED_TOKENS:
                batch.pop()
            try:
                for answer in prefix.answer(batch):
                    waiting.remove(answer)
                    yield self._reply(answer)
                continue
            except Exception as error:
                halve = devices.is_out_of_memory(error) and len(batch) > 1
                failures = [_failed(answer.request, error) for answer in batch if answer in waiting]
            # Outside the handler, where the traceback no longer holds the tensors.
            devices.release_memory()
            if halve:
                self._batch_size = len(batch) // 2
                log.warning("Out of memory; going on with %d questions at a time.", self._batch_size)
                for answer in waiting:
                    answer.restart()
            else:
                waiting = [answer for answer in waiting if answer not in batch]
                yield from failures

    def _reply(self, answer: Answer) -> Reply:
        request, likelihoods = answer.request, None
        text = self._chat.decode([token for token in answer.tokens if token not in answer.stops])
        if request.choices:
            shares = answer.last_logits.softmax(-1)
            likelihoods = {c: float(shares[sorted(self._chat.first_tokens(c))].sum()) for c in request.choices}
        usage = {"input_tokens": len(answer.prompt.tokens), "output_tokens": len(answer.tokens)}
        return Reply(request.key, text, likelihoods=likelihoods, usage=usage)


def _failed(request: Request, error: Exception) -> Reply:
    remedy = "; use fewer --frames or a lower --set max_pixels" if devices.is_out_of_memory(error) else ""
    return Reply(request.key, status="failed", error=one_line(error) + remedy)
