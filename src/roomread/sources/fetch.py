"""`roomread.fetch`: clips that a benchmark names by their YouTube ids, through yt-dlp."""

import logging
import re
import tempfile
from dataclasses import replace
from pathlib import Path
from types import ModuleType
from typing import Any

from roomread.errors import ClipError, InputError, import_extra, one_line
from roomread.io import read_json, read_subtitles
from roomread.io.subtitles import webvtt
from roomread.io.youtube import YouTubeSpan
from roomread.media import timeline_of
from roomread.sources.scripts import builders_in, dataset_folder, dataset_names
from roomread.sources.source import FORMAT, Source

log = logging.getLogger(__name__)

YOUTUBE = "https://www.youtube.com/watch?v={id}"

_FORMAT = "bv*[height<=?{0}][vcodec!^=?av01]+ba/b[height<=?{0}]/b"


def check_fetchable(dataset: str) -> None:
    def names_uploads(name: str) -> bool:
        return any(builder.IS_ON_YOUTUBE for builder in builders_in(dataset_folder(name)).values())

    if dataset not in dataset_names() or not names_uploads(dataset):
        others = " and ".join(filter(names_uploads, dataset_names()))
        raise InputError(f"Only {others} name their clips by YouTube id. For {dataset}, see `roomread list`.")


def fetch_clips(
    source: Source, out: Path, *, trims: Path | None, url: str = YOUTUBE, cookies: str | Path | None = None
) -> dict[str, Any]:
    """Download the clips. Existing ones are kept, so the same command resumes."""
    yt_dlp = import_extra("yt_dlp", "fetch")
    if "{id}" not in url or not url.startswith(("http://", "https://")):
        raise InputError(f"--url {url}: give an http or https address with {{id}} in it.")
    login = _cookie_options(yt_dlp, cookies)
    trims = trims or next(filter(None, map(source.find, source.builder.TRIMS)), None)
    spans = _spans(source, _read_trims(trims))
    outcome: dict[str, Any] = {"fetched": [], "kept": [], "failed": {}, "skipped": {}, "no_subtitles": {}}
    for number, span in enumerate(spans, 1):
        if (out / "videos" / f"{span.name}.mp4").is_file():
            outcome["kept"].append(span.name)
        elif reason := _why_not(span, source.builder.TRIMS_HELP):
            outcome["skipped"][span.name] = reason
        else:
            log.info("Fetching %s (%d of %d)", span.name, number, len(spans))
            try:
                if problem := _download(yt_dlp, span, url.replace("{id}", span.youtube_id or ""), out, login):
                    outcome["no_subtitles"][span.name] = problem
                outcome["fetched"].append(span.name)
            except (yt_dlp.utils.YoutubeDLError, ClipError, InputError) as error:
                outcome["failed"][span.name] = one_line(error)
    is_complete = not outcome["failed"] and bool(outcome["fetched"] or outcome["kept"])
    return {"format": FORMAT, "dataset": source.folder.name, "out": str(out), "complete": is_complete, **outcome}


def _cookie_options(yt_dlp: ModuleType, cookies: str | Path | None) -> dict[str, Any]:
    if cookies is None:
        return {}
    browsers = sorted(yt_dlp.cookies.SUPPORTED_BROWSERS)
    if cookies in browsers:
        return {"cookiesfrombrowser": (cookies,)}
    if not Path(cookies).expanduser().is_file():
        raise InputError(f"--cookies {cookies}: no such file. Give a cookies.txt, or one of {', '.join(browsers)}.")
    return {"cookiefile": str(Path(cookies).expanduser())}


def _read_trims(path: Path | None) -> dict[str, float]:
    trims = read_json(path) if path else {}
    if not isinstance(trims, dict) or not all(isinstance(value, int | float) for value in trims.values()):
        raise InputError(f"{path}: expected each YouTube id with its start in seconds. Give the data's trims.json.")
    return trims


def _spans(source: Source, trims: dict[str, float]) -> list[YouTubeSpan]:
    configs = map(source.of, source.builders)
    rows = ((config.builder, row) for config in configs for split in config.splits for row in config.rows(split))
    return list(dict.fromkeys(builder.youtube_span(row, trims) for builder, row in rows))


def _why_not(span: YouTubeSpan, trims_file: str) -> str | None:
    if not span.youtube_id:
        return "the data gives no YouTube id"
    if not re.fullmatch(r"[\w-]+", span.youtube_id) or not re.fullmatch(r"[\w-][\w. -]*", span.name):
        return "its id has characters that no YouTube id or file name has"
    if span.start_seconds is None:
        return f"its start is in {trims_file}; give that as --trims"
    return None


def _download(yt_dlp: ModuleType, span: YouTubeSpan, url: str, out: Path, login: dict[str, Any]) -> str | None:
    """Download a clip. Returns the error if only its subtitles failed, in which case the video is kept."""
    start = span.start_seconds or 0.0
    end = start + span.length_seconds
    for name in ("videos", "transcripts"):
        (out / name).mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out, prefix=".") as scratch:
        options = {
            "paths": {"home": scratch},
            "outtmpl": "clip.%(ext)s",
            "format": _FORMAT.format(span.height),
            "merge_output_format": "mp4",
            "download_ranges": yt_dlp.utils.download_range_func(None, [(start, end)]),
            # Copied streams would start at the keyframe before, which shifts every annotated time.
            "force_keyframes_at_cuts": True,
            "external_downloader_args": {"ffmpeg": ["-loglevel", "error"]},
            **dict.fromkeys(("noplaylist", "quiet", "noprogress"), True),
            "subtitleslangs": ["en"],
            "subtitlesformat": "vtt",
            "cachedir": False,
            "logger": logging.getLogger("yt_dlp"),
            **login,
        }
        problem = None
        with yt_dlp.YoutubeDL({**options, "writesubtitles": True, "writeautomaticsub": True}) as downloader:
            try:
                video = downloader.extract_info(url)
            except yt_dlp.utils.YoutubeDLError as error:
                if "subtitles" not in str(error):
                    raise
                problem = one_line(error)
        if problem:
            with yt_dlp.YoutubeDL(options) as downloader:
                video = downloader.extract_info(url)
        clip = Path(video["requested_downloads"][0]["filepath"])
        timeline_of(clip)
        try:
            _save_subtitles(Path(scratch), start, end, out / "transcripts" / f"{span.name}.vtt")
        except InputError as error:
            problem = str(error)
        clip.replace(out / "videos" / f"{span.name}.mp4")
    return problem


def _save_subtitles(folder: Path, start: float, end: float, target: Path) -> None:
    for path in folder.glob("*.vtt"):
        inside = (cue for cue in read_subtitles(path) if start <= cue.start_seconds and cue.end_seconds <= end)
        cues = [replace(c, start_seconds=c.start_seconds - start, end_seconds=c.end_seconds - start) for c in inside]
        target.write_text(webvtt(cues), encoding="utf-8")
