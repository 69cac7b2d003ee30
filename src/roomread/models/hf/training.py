"""Training a LoRA adapter on prompts that are made exactly as they are for a run."""

import contextlib
import inspect
import json
import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import peft
import torch
from transformers import Trainer, TrainingArguments, set_seed
from transformers.trainer_utils import get_last_checkpoint

from roomread.errors import InputError
from roomread.media.lru import LRUCache
from roomread.media.reader import MediaReader
from roomread.models.hf import devices, internals
from roomread.models.hf.arguments import TransformersArguments
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import read_content
from roomread.models.hf.context import check_context
from roomread.models.hf.features import Encoder
from roomread.models.hf.loading import Loader
from roomread.models.hf.preparing import PromptMaker
from roomread.models.hf.prompt import Prompt, is_per_token
from roomread.models.hf.sampling import stop_tokens
from roomread.models.hf.template import Controls
from roomread.models.training_record import RECORD
from roomread.profile import Profile
from roomread.request import Request

#: A request, and the reply to learn.
Example = tuple[Request, str]

_KEPT_FEATURE_BYTES = 512 * 2**20


def is_trained(folder: Path) -> bool:
    """Whether training has finished, which the record shows because it is written last."""
    return (folder / RECORD).is_file()


def train_adapter(
    spec: str,
    arguments: Mapping[str, Any],
    examples: Sequence[Example],
    folder: Path,
    *,
    seed: int,
    trained_on: Mapping[str, Any],
    epochs: float,
    learning_rate: float,
    rank: int,
    alpha: int,
    dropout: float,
    batch_size: int,
    save_steps: int,
) -> None:
    """Train an adapter, resuming from the last checkpoint in `folder` if there is one."""
    loader = Loader(spec, TransformersArguments.parse(arguments))
    if loader.weights.is_adapter:
        raise InputError(f"{spec} is an adapter. Give its base model, or merge the two first.")
    chat = Chat(spec, loader.processor, loader.config, loader.arguments.frames_as)
    context_tokens = getattr(loader.config.get_text_config(), "max_position_embeddings", None)
    check_context(spec, chat, context_tokens, [request for request, _ in examples])
    set_seed(seed)
    network = loader.load()
    lora = peft.LoraConfig(r=rank, lora_alpha=alpha, lora_dropout=dropout, target_modules=_language_layers(network))
    model = peft.get_peft_model(network, lora, revision=loader.base.commit)
    model.active_peft_config.base_model_name_or_path = spec if loader.base.commit else str(loader.base.folder)
    checkpoints = folder / "checkpoints"
    options = _InPlaceArguments(
        str(checkpoints),
        num_train_epochs=epochs,
        learning_rate=learning_rate,
        warmup_steps=0.05,
        per_device_train_batch_size=1,
        gradient_accumulation_steps=batch_size,
        gradient_checkpointing=loader.device != "cpu",
        gradient_checkpointing_kwargs={"use_reentrant": False},
        fp16=loader.dtype == "float16" and loader.device.startswith("cuda"),
        use_cpu=loader.device == "cpu",
        save_steps=save_steps,
        save_total_limit=2,
        logging_steps=10,
        report_to=[],
        seed=seed,
        remove_unused_columns=False,
        dataloader_pin_memory=False,
    )
    options.keep_on(network.device)
    trainer = _AnswerTrainer(
        model, options, data_collator=lambda batch: {"example": batch[0]}, train_dataset=range(len(examples))
    )
    trainer.accelerator.device_placement = False
    trainer.model_accepts_loss_kwargs = False
    trainer.loss_of = _AnswerLoss(network, chat, examples)
    trainer.train(resume_from_checkpoint=_last_complete_checkpoint(checkpoints))
    model.save_pretrained(folder)
    if loader.notes or loader.arguments.processor:  # The base has none of its own.
        loader.processor.save_pretrained(folder)
    (folder / RECORD).write_text(json.dumps({"format": 1, **trained_on}, indent=2) + "\n", encoding="utf-8")
    shutil.rmtree(checkpoints, ignore_errors=True)
    del trainer, model, network
    devices.release_memory()


class _InPlaceArguments(TrainingArguments):
    """Keeps a model where it was loaded. `Trainer` would move it to the first GPU, or copy it to all."""

    _model_device: torch.device | None = None

    def keep_on(self, device: torch.device) -> None:
        internals.train_on_one_gpu(self)
        self._model_device = device
        if device.type == "cuda":
            torch.cuda.set_device(device)

    @property
    def device(self) -> torch.device:
        default = super().device  # Reading it sets up the process for training.
        return self._model_device or default

    @property
    def place_model_on_device(self) -> bool:
        return False


class _AnswerTrainer(Trainer):
    loss_of: "_AnswerLoss"

    def compute_loss(self, model: Any, inputs: Mapping[str, int], *args: Any, **kwargs: Any) -> torch.Tensor:
        return self.loss_of(inputs["example"])


class _AnswerLoss:
    """Cross-entropy on an answer and its end. The vision encoder is frozen, so each clip's features are kept."""

    def __init__(self, network: Any, chat: Chat, examples: Sequence[Example]) -> None:
        self._network = network
        self._chat = chat
        self._examples = examples
        self._prompt_maker = PromptMaker(chat, network)
        self._encoder = Encoder(network, Profile())
        self._cache = LRUCache(_KEPT_FEATURE_BYTES)
        self._stops = stop_tokens(network, chat)

    def __call__(self, index: int) -> torch.Tensor:
        request, answer = self._examples[index]
        controls = Controls.of(request)
        with contextlib.closing(MediaReader()) as reader:
            content = read_content(request.parts, self._chat.sample_rate, reader)
            prompt = self._prompt_maker.make(content, self._cache, controls)
        targets = torch.tensor(self._chat.reply_tokens(answer, self._stops, controls))
        inputs = self._token_inputs(prompt, targets[:-1]) | self._media_inputs(prompt)
        if "logits_to_keep" in inspect.signature(self._network.forward).parameters:
            inputs["logits_to_keep"] = len(targets)
        inputs = devices.moved(inputs, self._network.device, self._network.dtype)
        logits = self._network(**inputs, use_cache=False).logits[0, -len(targets) :]
        return torch.nn.functional.cross_entropy(logits.float(), targets.to(logits.device))

    def _token_inputs(self, prompt: Prompt, added_tokens: torch.Tensor) -> dict[str, Any]:
        """The prompt with these tokens after it. They are text, like its last token."""
        inputs = {}
        for name, value in prompt.inputs.items():
            if name == "input_ids":
                inputs[name] = torch.cat([value, added_tokens[None]], 1)
            elif is_per_token(name):
                inputs[name] = torch.cat([value, value[:, -1:].expand(-1, len(added_tokens))], 1)
        positions = internals.position_ids(self._network, prompt.inputs)
        added_positions = positions[..., -1:] + torch.arange(1, len(added_tokens) + 1)
        inputs["position_ids"] = torch.cat([positions, added_positions], -1)
        return inputs

    def _media_inputs(self, prompt: Prompt) -> dict[str, Any]:
        with torch.no_grad():
            inputs = self._encoder.inputs_for(prompt.segments)
        for segment in prompt.segments:
            if segment.pictures:  # They are smaller now that features have replaced the pixels.
                self._cache.put(segment.pictures.key, segment.pictures)
        return inputs


def _language_layers(network: Any) -> str:
    """A pattern for the linear layers of the language model's blocks, and none of the encoders'."""
    decoder = network.get_decoder()
    module_names = {module: name for name, module in network.named_modules()}
    prefix = re.escape(f"{module_names[decoder]}.") if module_names[decoder] else ""
    layer_names = set()
    for name, module in decoder.named_modules():
        if isinstance(module, torch.nn.Linear):
            layer_names.add(name.rpartition(".")[2])
    return rf"{prefix}.*\d+\..*({'|'.join(sorted(layer_names))})"


def _last_complete_checkpoint(checkpoints: Path) -> str | None:
    """The newest complete checkpoint. A killed process may have left the last one half written."""
    while checkpoints.is_dir():
        last = get_last_checkpoint(str(checkpoints))
        if last is None:
            break
        if Path(last, "trainer_state.json").is_file():
            return str(last)
        shutil.rmtree(last)
    return None
