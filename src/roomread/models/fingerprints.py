"""Hashes of the files that make a `python:` model: its code, and the checkpoints that its arguments name."""

import ast
import hashlib
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roomread.io import digest, file_digest

_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf", ".onnx", ".npz", ".h5", ".pkl", ".msgpack")
_SETTINGS = ("config.json", "adapter_config.json", "generation_config.json", "chat_template.jinja")
# A model writes to such files, and does not read them.
_LOGS = (".log", ".jsonl")
_HASH_WHOLE_BELOW_BYTES = 2**28
_SAMPLES, _SAMPLE_BYTES = 1024, 4096


def code_fingerprints(file: Path) -> dict[str, str]:
    """A hash of a module, and of each module beside it that it imports, by the file's name."""
    hashes: dict[str, str] = {}
    pending = [file]
    while pending:
        path = pending.pop()
        name = path.relative_to(file.parent).as_posix()
        if name not in hashes and path.is_file():
            hashes[name] = file_digest(path)
            pending += _imported_files(path, file.parent)
    return hashes


def argument_fingerprints(arguments: Mapping[str, Any]) -> dict[str, str]:
    """A hash of each file or checkpoint's folder that an argument names, by `NAME=`."""
    hashes = {}
    for name, value in arguments.items():
        values = value if isinstance(value, list | tuple) else [value]
        files = [file for path in values if isinstance(path, str | Path) for file in _files_named(path)]
        if files:
            hashes[f"{name}="] = digest([_sampled_digest(file) for file in files])
    return hashes


def _imported_files(path: Path, root: Path) -> list[Path]:
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # It is compiled, or is imported only on a path that is never taken.
        return []
    modules = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            modules += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            modules += [node.module or "", *(f"{node.module or ''}.{alias.name}" for alias in node.names)]
    stems = [folder.joinpath(*module.split(".")) for module in modules if module for folder in {root, path.parent}]
    return [file for stem in stems for file in (stem.with_name(f"{stem.name}.py"), stem / "__init__.py")]


def _files_named(value: str | Path) -> list[Path]:
    # Unlike pathlib's, these take any text: one that is empty, too long for a path, or starts with an unknown ~name.
    name = os.path.expanduser(value)  # noqa: PTH111
    path = Path(name)
    if os.path.isfile(name):  # noqa: PTH113
        return [path] if path.suffix not in _LOGS and path.stat().st_size else []
    if not os.path.isdir(name):  # noqa: PTH112
        return []
    files = [file for file in path.glob("*") if file.suffix in _WEIGHTS or file.name in _SETTINGS]
    if not any(file.suffix in _WEIGHTS for file in files):
        files += [file for file in path.glob("*/*") if file.suffix in _WEIGHTS]
    return sorted(file for file in files if file.is_file())


def _sampled_digest(path: Path) -> str:
    """A large file is hashed at a thousand places, since reading 140 GB at every start would be too slow."""
    if not os.access(path, os.R_OK):
        return ""
    size = path.stat().st_size
    if size < _HASH_WHOLE_BELOW_BYTES:
        return file_digest(path)
    hasher = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for number in range(_SAMPLES):
            file.seek((size - _SAMPLE_BYTES) * number // (_SAMPLES - 1))
            hasher.update(file.read(_SAMPLE_BYTES))
    return hasher.hexdigest()
