"""Hashes of the files that make a `python:` model: its code, and the checkpoints that its arguments name."""

import ast
import hashlib
import os
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from roomread.io import digest, file_digest

_WEIGHTS = (".safetensors", ".bin", ".pt", ".pth", ".ckpt", ".gguf", ".onnx", ".npz", ".h5", ".pkl", ".msgpack")
_SETTINGS = ("config.json", "adapter_config.json", "generation_config.json", "chat_template.jinja")
# A model writes to such files, and does not read them.
_LOGS = (".log", ".jsonl")
_HASH_WHOLE_BELOW_BYTES = 2**28
_SAMPLES = 1024
_SAMPLE_BYTES = 4096


def code_fingerprints(file: Path) -> dict[str, str]:
    """A hash of a module, and of each module that it imports from its folder or package, by its path from the root."""
    root = code_root(file)
    folders = file.relative_to(root).parts[:-1]
    package = folders[0] if folders else None
    hashes: dict[str, str] = {}
    pending = [file]
    while pending:
        path = pending.pop()
        name = path.relative_to(root).as_posix()
        if name not in hashes and path.is_file():
            hashes[name] = file_digest(path)
            pending += _imported_files(path, root, package)
    return hashes


def code_root(file: Path) -> Path:
    """The folder that holds a module, or its outermost package."""
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    return root


def argument_fingerprints(arguments: Mapping[str, Any]) -> dict[str, str]:
    """A hash of each file or checkpoint's folder that an argument names, by `NAME=`."""
    hashes = {}
    for name, value in arguments.items():
        members = value if isinstance(value, list | tuple) else [value]
        files = []
        for member in members:
            if isinstance(member, str | Path):
                files += _files_named(member)
        if files:
            hashes[f"{name}="] = digest([_sampled_digest(file) for file in files])
    return hashes


def _imported_files(path: Path, root: Path, package: str | None) -> list[Path]:
    """The files of the user's own code that a file may import. They need not exist."""
    own_code = root
    # Beside an installed package lie all the other libraries.
    if root.name in ("site-packages", "dist-packages"):
        if package is None:
            return []
        own_code = root / package
    try:
        tree = ast.parse(path.read_bytes())
    except (SyntaxError, ValueError):  # It is compiled, or is imported only on a path that is never taken.
        return []
    files = []
    for node in ast.walk(tree):
        for stem in _imported_stems(node, path, root):
            files += [Path(f"{stem}.py"), stem / "__init__.py"]
    return [file for file in files if file.is_relative_to(own_code)]


def _imported_stems(node: ast.AST, path: Path, root: Path) -> Iterator[Path]:
    """Where the modules that a statement imports may lie, without a suffix."""
    folders: Sequence[Path] = (root, path.parent)
    if isinstance(node, ast.Import):
        for alias in node.names:
            for folder in folders:
                yield folder / alias.name.replace(".", "/")
    elif isinstance(node, ast.ImportFrom):
        if node.level:
            folders = path.parents[node.level - 1 : node.level]
        for folder in folders:
            module = folder / (node.module or "").replace(".", "/")
            yield module
            for alias in node.names:
                yield module / alias.name


def _files_named(value: str | Path) -> list[Path]:
    # Unlike pathlib's, these take any text: one that is empty, too long for a path, or starts with an unknown ~name.
    name = os.path.expanduser(value)  # noqa: PTH111
    path = Path(name)
    if os.path.isfile(name):  # noqa: PTH113
        is_output = path.suffix in _LOGS or not path.stat().st_size
        return [] if is_output else [path]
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
