"""Loading a checkpoint: its configuration and processor at once, its weights when they are needed."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers
from transformers import (
    AutoConfig,
    AutoModelForCausalLM,
    AutoModelForImageTextToText,
    AutoModelForMultimodalLM,
    BitsAndBytesConfig,
)
from transformers.models.auto.modeling_auto import MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES

from roomread.errors import InputError, import_extra
from roomread.models.hf import devices
from roomread.models.hf.checkpoint import Checkpoint, check_weights, find_checkpoint
from roomread.models.hf.processors import load_error, load_processor

# The encoders and the head are a small part of the weights, and lose most by being rounded.
_UNQUANTIZED = [r".*(lm_head|visual|vision|audio|projector|connector)\w*"]


@dataclass(frozen=True, kw_only=True)
class Arguments:
    """What `--model-arg` and `--judge-arg` take."""

    device: str = "auto"
    dtype: str = "auto"
    revision: str | None = None
    trust_remote_code: bool = False
    attn_implementation: str | None = None
    #: Where the processor comes from, for a checkpoint without one.
    processor: str | None = None
    #: An adapter's base model, in place of the one that it names.
    base: str | None = None
    #: `video` or `images`. By default, video wherever the chat template takes it.
    frames_as: str = "auto"
    #: The most questions, and the most clips, that are answered together. 0 goes by the device.
    batch_size: int = 0
    clips_at_once: int = 0
    #: Whether transformers may fetch kernels from the Hub.
    use_kernels: bool = False
    #: Quantises the language model's weights with bitsandbytes.
    load_in_4bit: bool = False
    load_in_8bit: bool = False


class Loader:
    def __init__(self, spec: str, arguments: Arguments) -> None:
        self.arguments = arguments
        self.device = devices.choose_device(arguments.device)
        self.dtype = devices.choose_dtype(self.device, arguments.dtype)
        self._bits = _bits(arguments)
        _check_attention(arguments)
        checkpoint = find_checkpoint(spec, arguments.revision)
        self.adapter = checkpoint if checkpoint.is_adapter else None
        if arguments.base and not self.adapter:
            raise InputError(f"{spec} is not an adapter, so base={arguments.base} has no effect. Leave it out.")
        self.base = _base_of(checkpoint, arguments.base) if self.adapter else checkpoint
        self.config = _read_config(self.base, arguments.trust_remote_code)
        if self._bits and getattr(self.config, "quantization_config", None):
            raise InputError(f"{self.base.name} is quantized already. Leave out load_in_{self._bits}bit.")
        self._own = [checkpoint, self.base] if self.adapter else [checkpoint]
        self.processor, self._processor_source = load_processor(
            self.config, self._own, arguments.processor, trust_remote_code=arguments.trust_remote_code
        )

    @property
    def notes(self) -> list[str]:
        if self._processor_source in self._own or self.arguments.processor:
            return []
        return [f"The checkpoint has no processor, so that of {self._processor_source.name} is used."]

    def identity(self) -> dict[str, Any]:
        identity: dict[str, Any] = {"revision": self._own[0].fingerprint(), "dtype": self.dtype}
        if self._bits:
            identity["bits"] = self._bits
        if self.adapter:
            identity["base_revision"] = self.base.fingerprint()
        if self._processor_source not in self._own:
            identity["processor_revision"] = self._processor_source.settings_fingerprint()
        return identity

    def fetch(self) -> int:
        """Download and check the weights, and give the number of parameters."""
        return sum(map(check_weights, self._own))

    def load(self) -> Any:
        dtype = getattr(torch, self.dtype)
        placement = devices.device_map(self.device, self.fetch() * (self._bits or 8 * dtype.itemsize) // 8)
        try:
            model, report = self._auto_class().from_pretrained(
                self.base.folder,
                config=self.config,
                dtype=dtype,
                device_map=placement,
                attn_implementation=self.arguments.attn_implementation,
                trust_remote_code=self.arguments.trust_remote_code,
                use_kernels=self.arguments.use_kernels,
                output_loading_info=True,
                **self._quantization(dtype),
            )
            _refuse_gaps(self.base, "are missing from its files", report["missing_keys"])
            if self.adapter:
                report = model.load_adapter(str(self.adapter.folder))
                _refuse_gaps(self.adapter, f"do not fit {self.base.name}", report.missing_keys | report.unexpected_keys)
        except InputError:
            raise
        except Exception as error:
            if devices.is_out_of_memory(error):
                raise InputError(
                    f"{self._own[0].name} does not fit in memory as {self.dtype} on {placement}. "
                    "Free the device, use more GPUs, or give --model-arg dtype=bfloat16 or load_in_4bit=true."
                ) from None
            raise load_error(self._own[0].name, "weights", error) from None
        return model.eval()

    def _quantization(self, dtype: torch.dtype) -> dict[str, Any]:
        if not self._bits:
            return {}
        config = BitsAndBytesConfig(
            load_in_4bit=self._bits == 4,
            load_in_8bit=self._bits == 8,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=dtype,
            llm_int8_skip_modules=_UNQUANTIZED,
        )
        return {"quantization_config": config}

    def _auto_class(self) -> Any:
        remote = getattr(self.config, "auto_map", None) or {}
        if self.config.model_type in MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES or "AutoModelForMultimodalLM" in remote:
            return AutoModelForMultimodalLM
        return AutoModelForImageTextToText if "AutoModelForImageTextToText" in remote else AutoModelForCausalLM


def _bits(arguments: Arguments) -> int | None:
    if arguments.load_in_4bit and arguments.load_in_8bit:
        raise InputError("load_in_4bit and load_in_8bit exclude each other. Give one of them.")
    if not (arguments.load_in_4bit or arguments.load_in_8bit):
        return None
    import_extra("bitsandbytes", "quantized")
    return 4 if arguments.load_in_4bit else 8


def _check_attention(arguments: Arguments) -> None:
    """Refuse flash attention if it is not installed, since transformers would fetch a Hub kernel instead."""
    asked = arguments.attn_implementation or ""
    version = re.fullmatch(r"flash_attention_(\d)", asked)
    is_installed = version and getattr(transformers.utils, f"is_flash_attn_{version[1]}_available", bool)()
    if not arguments.use_kernels and ("/" in asked or (version and not is_installed)):
        raise InputError(
            f"attn_implementation={asked} is not installed here. Install it or leave it out, "
            "or allow a kernel from the Hub with use_kernels=true."
        )


def _refuse_gaps(checkpoint: Checkpoint, problem: str, keys: set[str]) -> None:
    # transformers only warns, and would go on with random or unadapted weights.
    if keys:
        raise InputError(
            f"{checkpoint.name}: {len(keys)} weights {problem}, such as {min(keys)}. "
            "Save the whole model again; for an adapter, name its base with --model-arg base=ID_OR_FOLDER."
        )


def _base_of(adapter: Checkpoint, named: str | None) -> Checkpoint:
    if named:
        return find_checkpoint(named)
    config = adapter.read("adapter_config.json")
    try:
        return find_checkpoint(config.get("base_model_name_or_path") or "(not named)", config.get("revision"))
    except InputError as error:
        raise InputError(
            f"{adapter.name} is an adapter whose base was not found: {error} "
            "Name the base with --model-arg base=ID_OR_FOLDER."
        ) from None


def _read_config(checkpoint: Checkpoint, trust_remote_code: bool) -> Any:
    if not (checkpoint.folder / "config.json").is_file():
        steps = sorted(checkpoint.folder.glob("checkpoint-*"), key=lambda path: (len(path.name), path.name))
        remedy = f"Give a checkpoint in it, such as {Path(checkpoint.name, steps[-1].name)}." if steps else ""
        raise InputError(
            f"{checkpoint.name} has no config.json. {remedy or 'Give a folder that save_pretrained wrote.'}"
        )
    try:
        config = AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=trust_remote_code)
    except Exception as error:
        raise load_error(checkpoint.name, "configuration", error) from None
    # An omni checkpoint also holds a talker, which only makes speech. Its thinker loads from the same files.
    return getattr(config, "thinker_config", config)
