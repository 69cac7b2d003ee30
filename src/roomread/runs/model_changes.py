"""Whether a resumed run's model is still the one that it began with, beyond what its identity states."""

from typing import Any

from roomread.errors import InputError
from roomread.models.arguments import is_hashed
from roomread.runs.folder import RunFolder
from roomread.runs.record import ModelRecord


def check_same_model(folder: RunFolder, earlier: ModelRecord, model: ModelRecord, *, is_stated: bool) -> None:
    """Refuse a model whose files, or whose arguments that are stored as hashes, have changed.

    `is_stated` is the user's word that the change affects no reply, which is then recorded in `model`.
    """
    if earlier.files is None:  # Release 0.1.0 recorded neither.
        return
    files = model.files or {}
    changes = []
    for name, content in earlier.files.items():
        if files.get(name, content) != content:
            changes.append(f"the checkpoint of {name[:-1]}" if name.endswith("=") else name)
    earlier_hashes = _hashed_arguments(earlier.identity)
    current_hashes = _hashed_arguments(model.identity)
    for name in earlier_hashes | current_hashes:
        if earlier_hashes.get(name) != current_hashes.get(name):
            changes.append(f"the argument {name}")
    if changes and not is_stated:
        raise InputError(
            f"{folder.path} holds replies of another model: {' and '.join(changes)} changed. Give another --out, "
            "or add --same-model if that affects no reply."
        )
    # A file that appeared during the run is the model's output.
    model.files = {name: files.get(name, content) for name, content in earlier.files.items()}
    model.stated_same = sorted({*earlier.stated_same, *changes})


def _hashed_arguments(value: Any, name: str = "") -> dict[str, str]:
    """The hashes within an identity, by their argument's name."""
    if isinstance(value, list):
        value = {f"{name}[{number}]": item for number, item in enumerate(value)}
    if not isinstance(value, dict):
        return {name: value} if is_hashed(value) else {}
    hashes: dict[str, str] = {}
    for key, item in value.items():
        hashes |= _hashed_arguments(item, key if name in ("", "arguments") else f"{name}.{key}")
    return hashes
