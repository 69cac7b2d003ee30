"""Loading a checkpoint: its configuration and processor at once, its weights when they are needed."""

import re
from collections.abc import Collection, Mapping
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
from roomread.models.hf.adapters import apply_trained
from roomread.models.hf.arguments import TransformersArguments
from roomread.models.hf.checkpoint import Checkpoint, find_checkpoint
from roomread.models.hf.processors import load_error, load_processor
from roomread.models.hf.tensor_files import WRAPPERS
from roomread.models.hf.weights import Weights, model_weights, whole_weights

# The encoders and the head are a small part of the weights, and lose most by being rounded.
_UNQUANTIZED = r".*(lm_head|visual|vision|audio|projector|connector)\w*"
# An omni checkpoint's parts that only make speech, and are never loaded.
_SPEECH = ("talker.", "token2wav.", "code2wav.")


class Loader:
    def __init__(self, spec: str, arguments: TransformersArguments) -> None:
        self.arguments = arguments
        self.device = devices.choose_device(arguments.device)
        self.dtype = devices.choose_dtype(self.device, arguments.dtype)
        self._bits = _bits(arguments)
        _check_attention(arguments)
        self.checkpoint = find_checkpoint(spec, arguments.revision)
        self.weights = model_weights(self.checkpoint, arguments.weights)
        if arguments.base and not self.weights.is_adapter:
            raise InputError(f"{spec} is not an adapter, so base={arguments.base} has no effect. Leave it out.")
        self._base_weights = _base_of(self.weights, arguments.base) if self.weights.is_adapter else self.weights
        self.base = self._base_weights.checkpoint
        self.config = _read_config(self.base, arguments.trust_remote_code)
        if self._bits and getattr(self.config, "quantization_config", None):
            raise InputError(f"{self.base.name} is quantized already. Leave out load_in_{self._bits}bit.")
        self._checkpoints = [self.checkpoint, self.base] if self.weights.is_adapter else [self.checkpoint]
        self.processor, self._processor_source = load_processor(
            self.config, self._checkpoints, arguments.processor, trust_remote_code=arguments.trust_remote_code
        )

    @property
    def notes(self) -> list[str]:
        if self._processor_source in self._checkpoints or self.arguments.processor:
            return []
        return [f"The checkpoint has no processor, so that of {self._processor_source.name} is used."]

    def identity(self) -> dict[str, Any]:
        identity: dict[str, Any] = {"revision": self.weights.fingerprint(), "dtype": self.dtype}
        if self._bits:
            identity["bits"] = self._bits
        if not self.weights.is_default:
            identity["weights"] = ",".join([self.weights.name, *self.weights.extras])
        if self.weights.is_adapter:
            identity["base_revision"] = self._base_weights.fingerprint()
        if self._processor_source not in self._checkpoints:
            identity["processor_revision"] = self._processor_source.settings_fingerprint()
        return identity

    def download(self) -> None:
        """Download the weights, and check that they can be read."""
        self._base_weights.tensors()
        self.weights.tensors()
        self.weights.extra_tensors()

    def weight_bytes(self) -> int:
        """The memory that the loaded weights take."""
        dtype = getattr(torch, self.dtype)
        total = 0
        for name, tensor in self._base_weights.tensors().items():
            if name.startswith(_SPEECH):
                continue
            if devices.stays_packed(tensor.dtype, self.device):
                total += tensor.nbytes
            elif self._bits and "embed" not in name and not re.match(_UNQUANTIZED, name):
                total += tensor.numel() * self._bits // 8
            else:
                total += tensor.numel() * dtype.itemsize
        return total

    def load(self) -> Any:
        placement = devices.device_map(self.arguments.device, self.weight_bytes())
        try:
            model = self._load_base(placement)
            apply_trained(model, self.weights)
        except InputError:
            raise
        except Exception as error:
            if devices.is_out_of_memory(error):
                raise InputError(
                    f"{self.checkpoint.name} does not fit in memory as {self.dtype} on {placement}. "
                    "Free the device, or give --model-arg device=split, dtype=bfloat16 or load_in_4bit=true."
                ) from None
            raise load_error(self.checkpoint.name, "weights", error) from None
        return model.eval()

    def _load_base(self, placement: str) -> Any:
        dtype = getattr(torch, self.dtype)
        tensor_names = list(self._base_weights.tensors())
        with self._base_weights.folder() as folder:
            model, report = self._auto_class().from_pretrained(
                folder,
                config=self.config,
                dtype=dtype,
                device_map=placement,
                attn_implementation=self.arguments.attn_implementation,
                trust_remote_code=self.arguments.trust_remote_code,
                use_kernels=self.arguments.use_kernels,
                output_loading_info=True,
                **_unwrapping(tensor_names),
                **self._quantization(dtype),
            )
        self._check_report(report, type(model).__name__)
        return model

    def _check_report(self, report: Mapping[str, Any], class_name: str) -> None:
        """transformers only warns of weights that do not fit, and would go on with a model that was never trained."""
        if report["missing_keys"]:
            raise InputError(
                f"{self.base.name}: {len(report['missing_keys'])} weights are missing from its files, such as "
                f"{min(report['missing_keys'])}. Save the whole model again."
            )
        unused = [name for name in report["unexpected_keys"] if not name.startswith(_SPEECH)]
        if unused and not (self.base.commit or self.arguments.weights):
            raise InputError(
                f"{self.base.name}: {len(unused)} weights have no place in {class_name}, such as "
                f"{min(unused)}. If the model needs them, wrap its own code with python:MODULE:FACTORY. "
                f"To leave them out, give --model-arg weights={self.weights.name} (--judge-arg for a judge)."
            )

    def _quantization(self, dtype: torch.dtype) -> dict[str, Any]:
        if not self._bits:
            return {}
        config = BitsAndBytesConfig(
            load_in_4bit=self._bits == 4,
            load_in_8bit=self._bits == 8,
            bnb_4bit_quant_type="nf4",
            bnb_4bit_compute_dtype=dtype,
            llm_int8_skip_modules=[_UNQUANTIZED],
        )
        return {"quantization_config": config}

    def _auto_class(self) -> Any:
        remote = getattr(self.config, "auto_map", None) or {}
        if self.config.model_type in MODEL_FOR_MULTIMODAL_LM_MAPPING_NAMES or "AutoModelForMultimodalLM" in remote:
            return AutoModelForMultimodalLM
        if "AutoModelForImageTextToText" in remote:
            return AutoModelForImageTextToText
        return AutoModelForCausalLM


def _bits(arguments: TransformersArguments) -> int | None:
    if arguments.load_in_4bit and arguments.load_in_8bit:
        raise InputError("load_in_4bit and load_in_8bit exclude each other. Give one of them.")
    if not (arguments.load_in_4bit or arguments.load_in_8bit):
        return None
    import_extra("bitsandbytes", "quantized")
    return 4 if arguments.load_in_4bit else 8


def _check_attention(arguments: TransformersArguments) -> None:
    """Refuse flash attention if it is not installed, since transformers would fetch a Hub kernel instead."""
    asked = arguments.attn_implementation or ""
    if not arguments.use_kernels and _needs_hub_kernel(asked):
        raise InputError(
            f"attn_implementation={asked} is not installed here. Install it or leave it out, "
            "or allow a kernel from the Hub with use_kernels=true."
        )


def _needs_hub_kernel(attention: str) -> bool:
    flash = re.fullmatch(r"flash_attention_(\d)", attention)
    if flash is None:
        return "/" in attention
    is_available = getattr(transformers.utils, f"is_flash_attn_{flash[1]}_available", None)
    return is_available is None or not is_available()


def _unwrapping(names: Collection[str]) -> dict[str, Any]:
    """The option that takes the wrappers of training out of the tensors' names, if they have any."""
    if not any(re.search("|".join(WRAPPERS), name) for name in names):
        return {}
    # A rule applies once to a name, and `module.` may come before or after the others.
    rules = dict.fromkeys(WRAPPERS, "")
    return {"key_mapping": rules | {f"(?:{wrapper})": "" for wrapper in WRAPPERS}}


def _base_of(adapter: Weights, named: str | None) -> Weights:
    checkpoint = adapter.checkpoint
    if named:
        return whole_weights(find_checkpoint(named))
    if "/" in adapter.name and (checkpoint.folder / "config.json").is_file():
        return whole_weights(checkpoint)  # verl saves the base around its adapter.
    checkpoint.file(adapter.adapter_config)
    config = checkpoint.read(adapter.adapter_config)
    try:
        base = find_checkpoint(config.get("base_model_name_or_path") or "(not named)", config.get("revision"))
    except InputError as error:
        raise InputError(
            f"{checkpoint.name} is an adapter whose base was not found: {error} "
            "Name the base with --model-arg base=ID_OR_FOLDER."
        ) from None
    return whole_weights(base)


def _read_config(checkpoint: Checkpoint, trust_remote_code: bool) -> Any:
    if not (checkpoint.folder / "config.json").is_file():
        raise InputError(f"{checkpoint.name} has no config.json. Give a folder that save_pretrained wrote.")
    try:
        config = AutoConfig.from_pretrained(checkpoint.folder, trust_remote_code=trust_remote_code)
    except Exception as error:
        raise load_error(checkpoint.name, "configuration", error) from None
    # An omni checkpoint also holds a talker, which only makes speech. Its thinker loads from the same files.
    return getattr(config, "thinker_config", config)
