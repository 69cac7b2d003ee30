"""Which file an annotation means, where its path is not the one on this machine."""

from collections.abc import Collection, Iterable
from pathlib import PurePosixPath

# A folder of such a name tells nothing of which clip is meant.
_PLAIN_FOLDERS = frozenset(("video", "videos", "clips", "data", "media", "subtitle", "subtitles"))


def without_suffix(path: PurePosixPath, suffixes: Collection[str]) -> tuple[str, ...]:
    """A path's folders and name. A dot within an id, as in `ep.01`, starts no suffix."""
    return (*path.parent.parts, path.stem if path.suffix.lower() in suffixes else path.name)


def best_matches(
    written: PurePosixPath, names: Iterable[str], suffixes: Collection[str], telling_parts: int = 1
) -> list[str]:
    """The names that end most like the written path, with any of the suffixes.

    Their folders must agree as far as both have any, and in the last `telling_parts` parts in any case.
    """
    wanted, scores = without_suffix(written, suffixes), {}
    for name in names:
        parts = without_suffix(PurePosixPath(name), suffixes)
        alike = next(
            (n for n, pair in enumerate(zip(wanted[::-1], parts[::-1], strict=False)) if pair[0] != pair[1]), None
        )
        disagrees = alike is not None and wanted[-1 - alike].casefold() not in _PLAIN_FOLDERS
        alike = min(len(wanted), len(parts)) if alike is None else alike
        if alike >= telling_parts and not disagrees:
            scores[name] = alike, PurePosixPath(name).name == written.name
    return [name for name, score in scores.items() if score == max(scores.values())]
