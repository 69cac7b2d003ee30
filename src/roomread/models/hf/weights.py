"""Which of a checkpoint's weights are meant. Trainers leave several sets in one folder."""

import contextlib
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

import torch

from roomread.errors import InputError, unknown
from roomread.io import digest, file_digest
from roomread.models.hf.checkpoint import Checkpoint
from roomread.models.hf.tensor_files import sampled_digest, tensors_in

# Both are in the order in which transformers prefers them.
_WHOLE = ("model.safetensors", "model.safetensors.index.json", "pytorch_model.bin", "pytorch_model.bin.index.json")
_ADAPTER = ("adapter_model.safetensors", "adapter_model.bin")
# The layers that LLaVA's scripts and their descendants train in full, and save beside an adapter.
_TRAINED_IN_FULL = re.compile(r"non_lora\w*\.(?:bin|safetensors)")
_TENSOR_FILE = re.compile(r"[^/]+\.(?:safetensors|bin|pt|pth|ckpt)")
# A trainer's state with FSDP's own copy, Qwen-Omni's voices, and publishers' copies in other layouts.
_NOT_WEIGHTS = re.compile(
    r"(?:^|[_.-])(?:optim(?:izer)?|scheduler|rng_state|random_states|scaler|sampler|training_args|spk_dict|consolidated)"
    r"[\d_.-]|^pytorch_model_fsdp|\.(?:fp|bf)\d\d[.-]"
)
# A trainer's earlier steps, and TRL's frozen copy of the adapter that training began with.
_OTHER_STEPS = re.compile(r"checkpoint-\d+|last-checkpoint|ref")
_HASH_WHOLE_BELOW_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Weights:
    """A whole model or an adapter, by its file or the index of its shards."""

    checkpoint: Checkpoint
    name: str
    #: Files whose tensors replace the model's tensors of the same names.
    extras: tuple[str, ...] = ()

    @property
    def is_adapter(self) -> bool:
        return _is_adapter(self.name)

    @property
    def adapter_config(self) -> str:
        return str(PurePosixPath(self.name).with_name("adapter_config.json"))

    @property
    def is_default(self) -> bool:
        """Whether transformers takes these weights, and no others, when it is given the folder."""
        names = self.checkpoint.names()
        preferences = _ADAPTER if "adapter_config.json" in names else _WHOLE
        present = [name for name in preferences if name in names]
        return not self.extras and present[:1] == [self.name]

    def files(self) -> list[Path]:
        """The files without the extras. Those on the Hub are downloaded."""
        return [self.checkpoint.file(name) for name in _files_of(self.checkpoint, self.name)]

    def tensors(self) -> dict[str, torch.Tensor]:
        return _tensors_of(self.files())

    def extra_tensors(self) -> dict[str, torch.Tensor]:
        return _tensors_of([self.checkpoint.file(name) for name in self.extras])

    def fingerprint(self) -> str:
        """The commit, or for a folder a hash of its weights and settings, wherever it lies."""
        if self.checkpoint.commit:
            return self.checkpoint.commit
        files = self.files()
        is_small = sum(path.stat().st_size for path in files) < _HASH_WHOLE_BELOW_BYTES
        files += [self.checkpoint.file(name) for name in self.extras]
        if "/" in self.name and self.is_adapter:
            files.append(self.checkpoint.file(self.adapter_config))
        hashes = []
        for path in files:
            is_sampled = path.suffix == ".safetensors" and not is_small
            hashes.append(sampled_digest(path) if is_sampled else file_digest(path))
        return digest([hashes, self.checkpoint.settings_fingerprint()])

    @contextlib.contextmanager
    def folder(self) -> Iterator[Path]:
        """A folder in which transformers finds this whole model and no other weights."""
        files = self.files()
        if Weights(self.checkpoint, self.name).is_default:
            yield self.checkpoint.folder
            return
        with tempfile.TemporaryDirectory(prefix="roomread-") as scratch:
            for name, target in self._links(files).items():
                Path(scratch, name).symlink_to(target)
            yield Path(scratch)

    def _links(self, files: Sequence[Path]) -> dict[str, Path]:
        """The checkpoint's small files and these weights, by the names that transformers looks for."""
        of_other_weights = {"adapter_config.json", *_WHOLE} - {self.name}
        links = {path.name: path for path in self.checkpoint.small_files() if path.name not in of_other_weights}
        if self.name.endswith(".json"):
            links |= {path.name: path for path in files}
        elif self.name.endswith(".safetensors"):
            links["model.safetensors"] = files[0]
        else:
            links["pytorch_model.bin"] = files[0]
        return links


def model_weights(checkpoint: Checkpoint, named: str | None) -> Weights:
    """The weights of the model that the user gave. `named` is the argument `weights`."""
    if named:
        return _named(checkpoint, named)
    sets = _whole_models(checkpoint) + _adapters(checkpoint)
    if len(sets) > 1:
        choices = " or ".join(f"weights={_shown(name)}" for name in sets)
        raise InputError(
            f"{checkpoint.name} holds more than one model: {' and '.join(map(_shown, sets))}. "
            f"Say which is meant with --model-arg {choices} (--judge-arg for a judge)."
        )
    name = _first(checkpoint, sets)
    extras = []
    if _is_adapter(name):
        extras = [file for file in checkpoint.names() if _TRAINED_IN_FULL.fullmatch(file)]
    others = [file for file in _loose_files(checkpoint) if file not in extras]
    if others:
        alone = ",".join([_shown(name), *extras])
        raise InputError(
            f"{checkpoint.name} also holds {others[0]}, which may be part of the model. To load it on top, give "
            f"--model-arg weights={alone},{others[0]}; to leave it out, give weights={alone} (--judge-arg for a judge)."
        )
    return Weights(checkpoint, name, tuple(extras))


def whole_weights(checkpoint: Checkpoint) -> Weights:
    """The weights of a model that serves another, such as an adapter's base or a speech recogniser."""
    sets = _whole_models(checkpoint)
    name = _first(checkpoint, sets)
    others = sets[1:] + _loose_files(checkpoint)
    if others:
        raise InputError(
            f"{checkpoint.name} holds both {name} and {others[0]}. Move the one that is not meant out of the folder."
        )
    return Weights(checkpoint, name)


def _named(checkpoint: Checkpoint, named: str) -> Weights:
    known = {_shown(name): name for name in _adapters(checkpoint)}
    known |= {name: name for name in checkpoint.names() if name in _WHOLE or _TENSOR_FILE.fullmatch(name)}
    names = [name.strip().rstrip("/") for name in named.split(",")]
    for name in names:
        if name not in known:
            raise InputError(f"{checkpoint.name}: {unknown('weights', name, known)}")
    return Weights(checkpoint, known[names[0]], tuple(known[name] for name in names[1:]))


def _first(checkpoint: Checkpoint, sets: Sequence[str]) -> str:
    if sets:
        return sets[0]
    steps = sorted(checkpoint.folder.glob("checkpoint-*"), key=lambda path: (len(path.name), path.name))
    remedy = "Give a folder that save_pretrained wrote."
    if steps:
        remedy = f"Give a checkpoint in it, such as {Path(checkpoint.name, steps[-1].name)}."
    raise InputError(f"{checkpoint.name} has no weights, such as model.safetensors. {remedy}")


def _whole_models(checkpoint: Checkpoint) -> list[str]:
    names = set(checkpoint.names())
    candidates = [name for name in _WHOLE if name in names]
    possible_shards = names - set(_WHOLE)
    models = []
    for name in candidates:
        # An index whose shards are gone, or which lists the single file, is no model of its own.
        if not name.endswith(".json") or possible_shards.intersection(_files_of(checkpoint, name)):
            models.append(name)
    return _distinct(checkpoint, models or candidates[:1])


def _adapters(checkpoint: Checkpoint) -> list[str]:
    names = checkpoint.names()
    adapters = []
    for config in map(PurePosixPath, names):
        if config.name == "adapter_config.json" and not _OTHER_STEPS.fullmatch(str(config.parent)):
            files = [str(config.with_name(name)) for name in _ADAPTER]
            adapters += _distinct(checkpoint, [file for file in files if file in names])
    return adapters


def _distinct(checkpoint: Checkpoint, sets: Sequence[str]) -> list[str]:
    """The sets of weights without those that are copies of the first."""
    others = [name for name in sets[1:] if not _is_copy(checkpoint, name, sets[0])]
    return [*sets[:1], *others]


def _is_copy(checkpoint: Checkpoint, name: str, original: str) -> bool:
    if checkpoint.commit:  # The Hub converts between the two formats, and comparing would download both.
        return (".bin" in name) != (".bin" in original)
    first = Weights(checkpoint, name).tensors()
    second = Weights(checkpoint, original).tensors()
    shared = first.keys() & second.keys()
    if _has_other_weights(first, shared) or _has_other_weights(second, shared):
        return False
    return all(torch.equal(first[key].float(), second[key].float()) for key in shared)


def _has_other_weights(tensors: dict[str, torch.Tensor], names: set[str]) -> bool:
    """Whether there are weights beyond those named. Only one of the formats stores a tied tensor twice."""
    addresses = {tensors[name].data_ptr() for name in names}
    return any(tensor.is_floating_point() and tensor.data_ptr() not in addresses for tensor in tensors.values())


def _loose_files(checkpoint: Checkpoint) -> list[str]:
    """A folder's files of tensors that belong to no set. On the Hub, those are the publisher's business."""
    if checkpoint.commit:
        return []
    names = checkpoint.names()
    accounted = {*_ADAPTER} if "adapter_config.json" in names else set()
    for name in set(_WHOLE).intersection(names):
        accounted.update(_files_of(checkpoint, name))
    tensor_files = [name for name in names if _TENSOR_FILE.fullmatch(name) and not name.startswith(".")]
    return [name for name in tensor_files if name not in accounted and not _NOT_WEIGHTS.search(name)]


def _files_of(checkpoint: Checkpoint, name: str) -> list[str]:
    if name.endswith(".json"):
        return sorted(set(checkpoint.read(name).get("weight_map", {}).values()))
    return [name]


def _tensors_of(files: Sequence[Path]) -> dict[str, torch.Tensor]:
    tensors: dict[str, torch.Tensor] = {}
    for path in files:
        tensors |= tensors_in(path)
    return tensors


def _is_adapter(name: str) -> bool:
    return PurePosixPath(name).name in _ADAPTER


def _shown(name: str) -> str:
    """An adapter in a subfolder goes by the folder's name."""
    return name.rpartition("/")[0] or name
