"""The transformers back end."""

import contextlib
import logging
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from typing import Any

from roomread.errors import InputError, RoomreadError, SkippableError, one_line
from roomread.media.reader import MediaReader, ReaderClosed
from roomread.models.arguments import parse_arguments
from roomread.models.base import Backend
from roomread.models.engine import Engine, Job
from roomread.models.hf import devices, internals
from roomread.models.hf.answers import NO_LIKELIHOODS, Question
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import made_up_frames, read_content
from roomread.models.hf.context import check_context
from roomread.models.hf.engine import Limits, TransformersEngine
from roomread.models.hf.feature_cache import FeatureCache, store_for
from roomread.models.hf.groups import Prepared, Reuse, groups_of
from roomread.models.hf.loading import Arguments, Loader
from roomread.models.hf.plain import begins_with_reasoning
from roomread.models.hf.preparing import PromptMaker
from roomread.models.hf.processors import load_processor
from roomread.models.hf.prompt import Prompt
from roomread.models.hf.prompt_check import readable
from roomread.models.hf.sampling import LogitsHook, stop_tokens
from roomread.models.hf.template import Controls
from roomread.models.hf.trial import Layout, find_reuse, layout_of
from roomread.models.pipeline import BlockingPipeline
from roomread.models.store import Store
from roomread.models.training_record import read_training
from roomread.request import REASONING_TOKENS, Decoding, Reply, Request

log = logging.getLogger(__name__)

# The most clips and questions in a batch, where memory allows. A step costs a GPU nearly the same for one reply as
# for a hundred. A CPU gains little beyond a few dozen.
_GPU_BATCH, _OTHER_BATCH = (32, 256), (4, 32)
_MOST_PREPARED_BYTES_FOR_GPU = 4 * 2**30
_SLOWER = {
    "forked": "writes its replies one by one",
    "features": "takes the slower, plain path, and reuses only frames and vision features",
    "frames": "takes the slower, plain path, and reuses only decoded frames",
}


class TransformersModel(Backend):
    is_local = True

    def __init__(self, name: str, source: Loader | Any, processor: Any, arguments: Arguments, *, reuse: bool) -> None:
        self._loader: Loader | None = source if isinstance(source, Loader) else None
        self._given: Any = None if self._loader else source
        self.name = name
        self._chat = Chat(name, processor, source.config, arguments.frames_as)
        takes = {"transcript": True, "video": self._chat.frames_as, "audio": self._chat.accepts_audio}
        self.inputs = frozenset(kind for kind, is_taken in takes.items() if is_taken)
        self.identity = None
        self._notes: list[str] = []
        if self._loader:
            self.identity = {**self._loader.identity(), "frames_as": self._chat.frames_as}
            self._notes += self._loader.notes
            self.trained_on = read_training(self._loader.checkpoint.folder)
        text = source.config.get_text_config()
        self.parameters = 12 * getattr(text, "num_hidden_layers", 0) * getattr(text, "hidden_size", 0) ** 2
        self._context = getattr(text, "max_position_embeddings", None)
        is_on_gpu = str(source.device).startswith("cuda")
        clips, questions = _GPU_BATCH if is_on_gpu else _OTHER_BATCH
        self.clips_at_once = (arguments.clips_at_once or clips) if reuse else 1
        self._limits = Limits(arguments.batch_size or questions, self.clips_at_once, cache_bytes=0)
        if is_on_gpu:
            self.prepared_bytes = min(_MOST_PREPARED_BYTES_FOR_GPU, devices.host_memory() // 8)
        if not reuse:
            self.clip_cache_bytes = 0
        self._may_reuse = reuse
        #: What the trial of each layout has allowed.
        self._reuse: dict[Layout, Reuse] = {}
        self.gives_likelihoods = not self._chat.template.open_marker(False)
        self._has_tried_opening = False
        #: If it is set before the first request, it sees the logits of every step.
        self.logits_hook: LogitsHook | None = None
        self.network: Any = None
        self._running: dict[str, Any] = {"device": None}
        self._store: Store | None = None
        self._feature_cache: FeatureCache | None = None
        self._direct = BlockingPipeline(self)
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
            model = model.get_base_model()  # LoRA's layers stay in place inside the base model.
        model = getattr(model, "thinker", model)
        if processor is None:
            trust = parsed.trust_remote_code
            processor, _ = load_processor(model.config, [], parsed.processor, trust_remote_code=trust)
        return cls(model.name_or_path or type(model).__name__, model, processor, parsed, reuse=reuse)

    def check(self, requests: Sequence[Request]) -> None:
        if any(request.choices and request.decoding.thinking for request in requests):
            raise SkippableError(
                "Likelihoods are read at a reply's first token, before any reasoning. Leave out --thinking."
            )
        if any(request.choices for request in requests) and not self.gives_likelihoods:
            raise SkippableError(f"{self.name} always thinks first. {NO_LIKELIHOODS}")
        for choices in {request.choices for request in requests if request.choices}:
            spellings = list(map(self._chat.spellings, choices))
            if len(set().union(*spellings) - {()}) < sum(map(len, spellings)):
                raise InputError(f"The vocabulary of {self.name} cannot tell {choices} apart. Use another model.")
        check_context(self.name, self._chat, self._context, requests)

    def can_weigh(self, request: Request) -> bool:
        if self.gives_likelihoods and not self._has_tried_opening:
            self.load()
            with self.profile.timing("trial"):
                thinks = begins_with_reasoning(self.network, self._chat, Controls.of(request), self._stops)
            self.gives_likelihoods, self._has_tried_opening = not thinks, True
        return self.gives_likelihoods

    def preview(self, request: Request) -> str:
        with contextlib.closing(MediaReader()) as reader:
            content = read_content(request.parts, self._chat.sample_rate, reader)
            return readable(self._chat, self._chat.encode(content, Controls.of(request)))

    def frame_tokens(self, height: int, width: int) -> float:
        if (height, width) not in self._frame_tokens:
            two, four = (len(self._chat.encode([made_up_frames(n, height, width), "?"]).tokens) for n in (2, 4))
            self._frame_tokens[height, width] = (four - two) / 2
        return self._frame_tokens[height, width]

    def reasoning_room(self, decoding: Decoding) -> int:
        thinks = decoding.thinking or self._chat.template.open_marker(decoding.thinking)
        return REASONING_TOKENS if thinks and decoding.may_extend else 0

    def fetch(self) -> None:
        if self._loader:
            self._loader.download()

    def load(self) -> None:
        if self.network is not None:
            return
        network = self._loader.load() if self._loader else self._given
        self._training = [module for module in network.modules() if module.training]
        network.eval()
        spread = set(getattr(network, "hf_device_map", {}).values())
        self._running = {
            "device": ",".join(sorted(map(str, spread))) if len(spread) > 1 else str(network.device),
            "attention": internals.attention_of(network.config.get_text_config()),
            "hub_kernels": bool(getattr(network, "use_kernels", False)),
        }
        # Only a checkpoint's files say which weights these are: a model in memory may have been trained since.
        if self._loader and self._may_reuse and self._chat.frames_as and not self._store:
            identity = {**self._loader.identity(), "frames_as": self._chat.frames_as}
            self._store = store_for(self.name, {**identity, "hub_kernels": self._running["hub_kernels"]}, network)
            if self._loader.arguments.keep_features:
                self._feature_cache = FeatureCache(self._store, self.profile)
        self._maker = PromptMaker(self._chat, network, self._feature_cache)
        self._stops = stop_tokens(network, self._chat)
        self.network = network

    def details(self) -> dict[str, Any]:
        return {
            **self._running,
            "reuse": self._may_reuse and all(reuse in ("batched", "forked") for reuse in self._reuse.values()),
            "reuse_by_layout": {str(layout): reuse for layout, reuse in self._reuse.items()},
            "features_from_disk": self.profile.totals()["counts"].get("features_from_disk", 0),
            "notes": list(self._notes),
        }

    def close(self) -> None:
        self._direct.close()
        for module in self._training:
            module.training = True
        self.network, self._training = None, []
        devices.release_memory()

    def answer(self, requests: Sequence[Request]) -> Iterator[Reply]:
        return self._direct.answer(requests)

    def start(self, wake: Callable[[], None]) -> Engine:
        self._direct.close()  # The last engine's caches would reduce the free memory that is measured here.
        self.load()
        self._limits.cache_bytes = devices.cache_budget(self.network)
        return TransformersEngine(self.network, self._limits, self.profile, self._feature_cache, self.logits_hook)

    def job_key(self, request: Request) -> Hashable:
        """A layout's first request triggers its reuse trial here, on the model's thread, before it is prepared."""
        if request.choices and not self.can_weigh(request):
            raise InputError(f"{self.name} always thinks first. {NO_LIKELIHOODS}")
        if self._may_reuse and (layout := layout_of(request)) not in self._reuse:
            with self.profile.timing("trial"):
                reuse, reason = find_reuse(self.network, self._chat, layout, self._store)
            self._reuse[layout] = reuse
            if reason and (note := f"{self.name} {_SLOWER[reuse]}, as {reason}.") not in self._notes:
                self._notes.append(note)
                log.warning("%s", note)
        # On the plain path each prompt has pixels of its own, so a job of many would be too large.
        is_plain = self._reuse_of(request) in ("frames", "off")
        return request.key if is_plain else (layout_of(request), *request.visuals, *request.sounds)

    def prepare(self, job: Job) -> Prepared:
        reuse, reader = self._reuse_of(job.requests[0]), job.clip.reader
        prompts: dict[Hashable, Prompt] = {}
        questions, failures = [], []
        for request in job.requests:
            reader.check_open()
            try:
                if (key := (request.parts, controls := Controls.of(request))) not in prompts:
                    content = read_content(request.parts, self._chat.sample_rate, reader)
                    if reuse in ("frames", "off"):
                        prompts[key] = self._chat.encode(content, controls)
                    else:
                        prompts[key] = self._maker.make(content, reader.cache, controls)
                questions.append(self._question(request, prompts[key]))
            except (RoomreadError, ReaderClosed):
                raise
            except Exception as error:  # a processor may raise any error
                failures.append(Reply(request.key, status="failed", error=one_line(error)))
        answers = [answer for question in questions for answer in question.answers]
        return Prepared(reuse, questions, groups_of(answers, reuse), failures)

    def _reuse_of(self, request: Request) -> Reuse:
        return self._reuse[layout_of(request)] if self._may_reuse else "off"

    def _question(self, request: Request, prompt: Prompt) -> Question:
        question = Question(request, prompt, self._chat, self._stops, self._context)
        if self._context and len(prompt.tokens) + max(each.max_tokens for each in question.answers) > self._context:
            raise ValueError(
                f"{len(prompt.tokens)} tokens and a reply do not fit the context of {self._context}; "
                "use fewer frames or a shorter prompt"
            )
        return question
