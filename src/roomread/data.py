"""`roomread.load_dataset`, `roomread.build` and `roomread.fetch`."""

from pathlib import Path
from typing import Any

from roomread.errors import ClipError, InputError
from roomread.sources.build import write_dataset
from roomread.sources.fetch import YOUTUBE, check_fetchable, fetch_clips
from roomread.tasks.locations import check_holds, open_dataset


def load_dataset(
    name: str,
    data: str | Path | None = None,
    *,
    config: str | None = None,
    split: str | None = None,
    media: str | Path | None = None,
) -> Any:
    """A `datasets.DatasetDict`, or with `split` a `Dataset`, from official files, a built dataset or a Hub id.

    `config` picks among a dataset's kinds of rows, which its card lists. Beside the card's columns, `path` is each
    row's clip where that is in a folder, and None otherwise.
    """
    import datasets

    source = open_dataset(name, data, media).of(config)
    check_holds(source, name)
    features = datasets.Features({**source.builder.FEATURES, "path": datasets.Value("string")})

    def path(row: dict[str, Any], split: str) -> str | None:
        try:
            store, file = source.locate("video", row, split)
        except ClipError:
            return None
        return None if store.revision else str(store.fetch(file).resolve())

    def load(split: str) -> Any:
        rows = [{**row, "path": path(row, split)} for row in source.rows(split)]
        return datasets.Dataset.from_list(rows, features=features, split=split)

    return load(split) if split else datasets.DatasetDict({each: load(each) for each in source.splits})


def build(
    name: str,
    *,
    out: str | Path,
    data: str | Path | None = None,
    media: str | Path | None = None,
    with_media: bool = True,
) -> dict[str, Any]:
    """Write a folder that plain `datasets.load_dataset` opens. Returns each split's rows and clips."""
    if media is not None and not with_media:
        raise InputError("--media has no effect with --no-media. Leave one out.")
    return write_dataset(open_dataset(name, data, media), Path(out).expanduser(), with_media=with_media)


def fetch(
    name: str,
    *,
    out: str | Path,
    data: str | Path | None = None,
    trims: str | Path | None = None,
    url: str | None = None,
    cookies: str | Path | None = None,
) -> dict[str, Any]:
    """Download the YouTube spans that a dataset names into `out`, which then serves as `media`. Needs yt-dlp."""
    check_fetchable(name)
    trims = None if trims is None else Path(trims).expanduser()
    return fetch_clips(
        open_dataset(name, data), Path(out).expanduser(), trims=trims, url=url or YOUTUBE, cookies=cookies
    )
