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
    return next((n for n in range(1, len(parts)) if not _COMMON_FOLDER.fullmatch(parts[-n])), len(parts))


def path_parts(path: str) -> list[str]:
    return [part for part in re.split(r"[/\\]", path) if part not in ("", ".", "..", "~")] or [path]


def short_names(models: Sequence[ModelRecord]) -> list[str]:
    """A short name for each model. A folder is named by the shortest end of its path that is unique."""
    paths = [each.folder or (each.name if _is_path(each) else None) for each in models]
    folders = {path: path_parts(path) for path in paths if path}

    def tail(path: str) -> str:
        own, others = folders[path], [parts for parts in folders.values() if parts != folders[path]]
        lengths = range(own_parts(path), len(own))
        return "/".join(own[-next((n for n in lengths if all(each[-n:] != own[-n:] for each in others)), len(own)) :])

    return [tail(path) if path else each.name for path, each in zip(paths, models, strict=True)]


def _is_path(model: ModelRecord) -> bool:
    return "revision" in (model.identity or {}) and bool(_PATH.match(model.name))
