"""Finding a model's processor, also for a training checkpoint that was saved without one."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoProcessor, AutoTokenizer
from transformers.models.auto.modeling_auto import MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES

from roomread.errors import InputError, one_line
from roomread.io import read_text
from roomread.models.hf.checkpoint import Checkpoint, find_checkpoint
from roomread.models.hf.hub_files import Snapshot

_PROCESSOR_FILES = ("processor_config.json", "preprocessor_config.json")
_TOKENIZER_FILES = ("tokenizer_config.json", "tokenizer.json")
_SHAPE_FIELDS = ("model_type", "hidden_size", "intermediate_size", "num_hidden_layers", "vocab_size", "image_size")


def _is_multimodal(config: Any) -> bool:
    return config.model_type in MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES or hasattr(config, "vision_config")


def load_processor(
    config: Any, checkpoints: Sequence[Checkpoint], named: str | None, *, trust_remote_code: bool
) -> tuple[Any, Checkpoint]:
    """The processor, and where it came from.

    `checkpoints` is the model's own, with an adapter's base after it. It is empty for a model in memory.
    """
    checkpoint = checkpoints[0] if checkpoints else None
    candidates = [find_checkpoint(named)] if named else _candidates(config, checkpoints)
    source = _first_with(_PROCESSOR_FILES if _is_multimodal(config) else _TOKENIZER_FILES, candidates)
    if source is None:
        name = named or (checkpoint.name if checkpoint else "This model")
        raise InputError(
            f"{name} has no processor, and nothing says which model it was trained from. "
            "Name that model with --model-arg processor=ID_OR_FOLDER."
        )
    auto_class = AutoProcessor if _is_multimodal(config) else AutoTokenizer
    try:
        processor = auto_class.from_pretrained(source.folder, trust_remote_code=trust_remote_code)
        is_borrowed = source is not checkpoint and not named
        # Training may have added tokens, and Trainer often saves the tokenizer alone.
        if checkpoint and is_borrowed and _holds(checkpoint, _TOKENIZER_FILES):
            processor.tokenizer = AutoTokenizer.from_pretrained(checkpoint.folder, trust_remote_code=trust_remote_code)
            if _shows_pictures(processor, processor.tokenizer.chat_template):
                processor.chat_template = processor.tokenizer.chat_template
    except Exception as error:
        raise load_error(source.name, "processor", error) from None
    return processor, source


def load_error(name: str, what: str, error: Exception) -> InputError:
    if "trust_remote_code" in str(error):
        return InputError(
            f"{name} runs its own code when it loads. If you trust that code, "
            "allow it with --model-arg trust_remote_code=true (--judge-arg for a judge)."
        )
    return InputError(
        f"{name}: its {what} cannot be loaded ({one_line(error)}). "
        "If it needs its authors' code, wrap that with python:MODULE:FACTORY."
    )


def _shows_pictures(processor: Any, template: str | None) -> bool:
    """Whether a tokenizer's template can serve the processor. Some models' tokenizers carry one for text alone."""
    if not template:
        return False
    messages = [{"role": "user", "content": [{"type": "image", "image": None}, {"type": "text", "text": "?"}]}]
    try:
        rendered = processor.apply_chat_template(messages, chat_template=template, tokenize=False)
        return bool(processor.image_token in rendered)
    except Exception:  # a template may raise any error for content that it does not know
        return False


def _holds(checkpoint: Checkpoint, files: Sequence[str]) -> bool:
    return any((checkpoint.folder / name).is_file() for name in files)


def _first_with(files: Sequence[str], candidates: Iterable[Checkpoint]) -> Checkpoint | None:
    for candidate in candidates:
        if _holds(candidate, files):
            return candidate
    return None


def _candidates(config: Any, checkpoints: Sequence[Checkpoint]) -> Iterator[Checkpoint]:
    """Where a processor may be, the likeliest first. The later ones are downloaded only if they are reached."""
    names = [] if checkpoints else [config.name_or_path]
    for checkpoint in checkpoints:
        yield checkpoint
        names.append(checkpoint.read("config.json").get("_name_or_path"))
        folders = [checkpoint.folder]
        if checkpoint.folder.name.startswith("checkpoint-"):
            folders.append(checkpoint.folder.parent)
            yield Checkpoint(str(checkpoint.folder.parent), checkpoint.folder.parent)
        names += [_base_in_card(folder / "README.md") for folder in folders]
    for name in names:
        if not name:
            continue
        try:
            yield find_checkpoint(name)
        except InputError:
            continue  # often a path on the machine that trained it
    yield from _downloaded_twin(config)


def _base_in_card(card: Path) -> str | None:
    if not card.is_file():
        return None
    match = re.search(r"(?m)^base_model:[\s-]*['\"]?([\w./-]+)", read_text(card))
    return match[1] if match else None


def _downloaded_twin(config: Any) -> Iterator[Checkpoint]:
    """Find a checkpoint's base model in the Hub cache by its configuration, since its name is not saved."""
    from huggingface_hub import constants

    twins = {}
    for ref in sorted(Path(constants.HF_HUB_CACHE).glob("models--*/refs/main")):
        commit = ref.read_text().strip()
        repo = ref.parents[1]
        name = repo.name.removeprefix("models--").replace("--", "/")
        folder = repo / "snapshots" / commit
        cached = Checkpoint(name, folder, Snapshot(name, commit, folder))
        same_type = cached.read("config.json").get("model_type") == config.model_type
        if same_type and _shape(AutoConfig.from_pretrained(cached.folder, trust_remote_code=False)) == _shape(config):
            twins[cached.name] = cached
    if len(twins) > 1:
        raise InputError(
            f"This checkpoint has no processor, and could come from any of {', '.join(twins)}. "
            "Name the right one with --model-arg processor=ID_OR_FOLDER."
        )
    yield from twins.values()


def _shape(config: Any) -> list[Any]:
    shape = []
    for part in (config, config.get_text_config(), getattr(config, "vision_config", None)):
        shape += [getattr(part, name, None) for name in _SHAPE_FIELDS]
    return shape
