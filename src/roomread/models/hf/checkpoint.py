"""A model's files: a folder, or a Hub repository at one commit."""

import hashlib
import json
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from roomread.errors import InputError, one_line
from roomread.io import digest, file_digest, read_json

_SMALL_FILES = ("*.json", "*.jinja", "*.txt", "*.model", "*.tiktoken", "*.py")
_WEIGHTS = ("model.safetensors", "pytorch_model.bin")
_ADAPTER_WEIGHTS = ("adapter_model.safetensors", "adapter_model.bin")
_HASH_WHOLE_BELOW_BYTES = 4 * 2**30
_SAMPLE_BYTES = 4096


@dataclass(frozen=True)
class Checkpoint:
    """`folder` holds the configuration and the processor at once; `weights` downloads the rest."""

    name: str
    folder: Path
    commit: str | None = None

    @property
    def is_adapter(self) -> bool:
        return (self.folder / "adapter_config.json").is_file()

    def read(self, name: str) -> dict[str, Any]:
        content = read_json(self.folder / name) if (self.folder / name).is_file() else {}
        return content if isinstance(content, dict) else {}

    def weights(self) -> list[Path]:
        problem = "no such file"
        candidates = _ADAPTER_WEIGHTS if self.is_adapter else _WEIGHTS
        for name in candidates:
            shards = self.read(f"{name}.index.json").get("weight_map", {}).values()
            try:
                return [self._file(shard) for shard in sorted(set(shards)) or [name]]
            except Exception as error:  # refusals and transport errors share no base class
                problem = one_line(error, 160) if name == candidates[0] else problem
        raise InputError(f"{self.name}: cannot get its weights, {candidates[0]} ({problem}). Check the model.")

    def fingerprint(self) -> str:
        """The commit, or for a folder a hash of its weights and settings, wherever it lies."""
        if self.commit:
            return self.commit
        weights = self.weights()
        whole = sum(path.stat().st_size for path in weights) < _HASH_WHOLE_BELOW_BYTES
        hashes = [file_digest(p) if whole or p.suffix == ".bin" else _sampled_digest(p) for p in weights]
        return digest([hashes, self.settings_fingerprint()])

    def settings_fingerprint(self) -> str:
        files = (path for pattern in _SMALL_FILES for path in self.folder.glob(pattern))
        wanted = re.compile(r"config|token|template|vocab|merges|processor|modeling")
        return self.commit or digest({path.name: file_digest(path) for path in files if wanted.search(path.name)})

    def _file(self, name: str) -> Path:
        if (self.folder / name).is_file():
            return self.folder / name
        if self.commit is None:
            raise FileNotFoundError(name)
        from huggingface_hub import hf_hub_download

        return Path(hf_hub_download(self.name, name, revision=self.commit))


def find_checkpoint(spec: str, revision: str | None = None) -> Checkpoint:
    folder = Path(spec).expanduser()
    if folder.is_dir():
        if revision:
            raise InputError(f"{spec} is a folder, so revision={revision} has no effect. Leave it out.")
        return Checkpoint(spec, folder.resolve())
    if folder.exists() or not re.fullmatch(r"\w[\w.-]*(/[\w.-]+)?", spec):
        raise InputError(f"unknown model {spec!r}: there is no such folder. Give a Hub id or a model's folder.")
    from huggingface_hub import HfApi, snapshot_download

    try:
        commit = HfApi().resolve_revision(spec, revision=revision).resolved
        snapshot = snapshot_download(
            spec, revision=commit, allow_patterns=list(_SMALL_FILES), ignore_patterns=["*/*"], tqdm_class=_silent()
        )
    except Exception as error:
        raise InputError(
            f"unknown model {spec!r}: it is not a folder, and the Hub did not give it ({one_line(error, 160)}). "
            "Check the name and your connection; if it is private or gated, run `hf auth login`."
        ) from None
    return Checkpoint(spec, Path(snapshot), commit)


def check_weights(checkpoint: Checkpoint) -> int:
    """Download the weights and check their headers. Gives the number of parameters, roughly."""
    from safetensors import SafetensorError, safe_open

    parameters = 0
    for path in checkpoint.weights():
        if path.suffix != ".safetensors":
            parameters += path.stat().st_size // 2
            continue
        try:
            with safe_open(path, "pt") as file:
                parameters += sum(math.prod(file.get_slice(key).get_shape()) for key in list(file.keys()))
        except SafetensorError as error:
            raise InputError(f"{path}: damaged ({one_line(error)}). Copy or download it again.") from None
    return parameters


def _silent() -> type:
    from tqdm import tqdm

    class Silent(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            kwargs.pop("name", None)
            super().__init__(*args, **{**kwargs, "disable": True})

    return Silent


def _sampled_digest(path: Path) -> str:
    """Hash the start, middle and end of every tensor, since reading 140 GB at every start would be too slow."""
    hasher = hashlib.sha256()
    with path.open("rb") as file:
        header = file.read(min(int.from_bytes(file.read(8), "little"), 2**27))
        hasher.update(header)
        try:
            tensors = [entry for entry in json.loads(header).values() if "data_offsets" in entry]
        except ValueError:
            raise InputError(f"{path}: damaged. Copy or download it again.") from None
        for start, end in (entry["data_offsets"] for entry in tensors):
            for offset in (start, (start + end) // 2, max(start, end - _SAMPLE_BYTES)):
                file.seek(8 + len(header) + offset)
                hasher.update(file.read(min(_SAMPLE_BYTES, end - offset)))
    return hasher.hexdigest()
