"""What tables call a model."""

import re
from collections.abc import Sequence

from roomread.runs.record import ModelRecord

#: A checkpoint's name, which holds its step.
STEP = re.compile(r"(?i)(?:checkpoint|ckpt|step)[-_ ]?(\d+)(?:-\d+$)?")
# Trainers give these names to every model's folders.
_COMMON_FOLDER = re.compile(rf"{STEP.pattern}|adapter|final|best|last|model|merged|checkpoints?|fold-\d+")
_PATH = re.compile(r"(?!\w\w+:)(?:[./~]|.*\\|.*/.*/)")


def own_parts(path: str) -> int:
    """How many of a path's last parts it takes to name a model: `checkpoint-500` alone does not."""
    parts = path_parts(path)
    for length in range(1, len(parts)):
        if not _COMMON_FOLDER.fullmatch(parts[-length]):
            return length
    return len(parts)


def path_parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..", "~")] or [path]


def short_names(models: Sequence[ModelRecord]) -> list[str]:
    """A short name for each model. A folder is named by the shortest end of its path that is unique."""
    paths = [_folder_of(model) for model in models]
    all_paths = [path for path in paths if path]
    return [_unique_end(path, all_paths) if path else model.name for path, model in zip(paths, models, strict=True)]


def _folder_of(model: ModelRecord) -> str | None:
    is_checkpoint = "revision" in (model.identity or {})
    if model.folder:
        return model.folder
    return model.name if is_checkpoint and _PATH.match(model.name) else None


def _unique_end(path: str, all_paths: Sequence[str]) -> str:
    parts = path_parts(path)
    others = [other for other in map(path_parts, all_paths) if other != parts]
    for length in range(own_parts(path), len(parts)):
        if all(other[-length:] != parts[-length:] for other in others):
            return "/".join(parts[-length:])
    return "/".join(parts)
