"""`roomread.fetch`: clips that a benchmark names by their YouTube ids, through yt-dlp."""

import logging
import re
import tempfile
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any

from roomread.errors import ClipError, InputError, import_extra, one_line
from roomread.io import read_json, read_subtitles
from roomread.io.replacing import replace_file, replacing_file
from roomread.io.subtitles import webvtt
from roomread.io.youtube import YouTubeSpan
from roomread.media import timeline_of
from roomread.sources.scripts import builders_in, dataset_folder, dataset_names
from roomread.sources.source import FORMAT, Source

log = logging.getLogger(__name__)

YOUTUBE = "https://www.youtube.com/watch?v={id}"

_VIDEO_FORMAT = "bv*[height<=?{0}][vcodec!^=?av01]+ba/b[height<=?{0}]/b"


@dataclass
class _Outcome:
    """What became of each clip, by its name. The mappings give the reason."""

    fetched: list[str] = field(default_factory=list)
    kept: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    skipped: dict[str, str] = field(default_factory=dict)
    no_subtitles: dict[str, str] = field(default_factory=dict)

    @property
    def is_complete(self) -> bool:
        return not self.failed and bool(self.fetched or self.kept)


def check_fetchable(dataset: str) -> None:
    """Refuse a dataset that does not name its clips by YouTube id."""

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
    spans = _spans(source, _read_trims(trims or _find_trims(source)))
    outcome = _Outcome()
    for number, span in enumerate(spans, 1):
        if _clip_file(out, span).is_file():
            outcome.kept.append(span.name)
            continue
        reason = _reason_to_skip(span, source.builder.TRIMS_HELP)
        if reason:
            outcome.skipped[span.name] = reason
            continue
        log.info("Fetching %s (%d of %d)", span.name, number, len(spans))
        try:
            subtitles_problem = _download(yt_dlp, span, url.replace("{id}", span.youtube_id or ""), out, login)
        except (yt_dlp.utils.YoutubeDLError, ClipError, InputError) as error:
            outcome.failed[span.name] = one_line(error)
            continue
        outcome.fetched.append(span.name)
        if subtitles_problem:
            outcome.no_subtitles[span.name] = subtitles_problem
    heading = {"format": FORMAT, "dataset": source.name, "out": str(out), "complete": outcome.is_complete}
    return {**heading, **asdict(outcome)}


def _clip_file(out: Path, span: YouTubeSpan) -> Path:
    return out / "videos" / f"{span.name}.mp4"


def _cookie_options(yt_dlp: ModuleType, cookies: str | Path | None) -> dict[str, Any]:
    if cookies is None:
        return {}
    browsers = sorted(yt_dlp.cookies.SUPPORTED_BROWSERS)
    if cookies in browsers:
        return {"cookiesfrombrowser": (cookies,)}
    cookie_file = Path(cookies).expanduser()
    if not cookie_file.is_file():
        raise InputError(f"--cookies {cookies}: no such file. Give a cookies.txt, or one of {', '.join(browsers)}.")
    return {"cookiefile": str(cookie_file)}


def _find_trims(source: Source) -> Path | None:
    for name in source.builder.TRIMS:
        path = source.find(name)
        if path:
            return path
    return None


def _read_trims(path: Path | None) -> dict[str, float]:
    trims = read_json(path) if path else {}
    if not isinstance(trims, dict) or not all(isinstance(value, int | float) for value in trims.values()):
        raise InputError(f"{path}: expected each YouTube id with its start in seconds. Give the data's trims.json.")
    return trims


def _spans(source: Source, trims: dict[str, float]) -> list[YouTubeSpan]:
    """The clips of every config and split, each once."""
    spans = []
    for config in map(source.of, source.builders):
        for split in config.splits:
            spans += [config.builder.youtube_span(row, trims) for row in config.rows(split)]
    return list(dict.fromkeys(spans))


def _reason_to_skip(span: YouTubeSpan, trims_file: str) -> str | None:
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
        options = {**_download_options(yt_dlp, scratch, span.height, start, end), **login}
        clip, subtitles_problem = _run_downloader(yt_dlp, url, options)
        timeline_of(clip)  # It raises for a clip that is broken.
        try:
            _save_subtitles(Path(scratch), start, end, out / "transcripts" / f"{span.name}.vtt")
        except InputError as error:
            subtitles_problem = str(error)
        with replacing_file(_clip_file(out, span)) as draft:
            clip.replace(draft)
    return subtitles_problem


def _download_options(yt_dlp: ModuleType, folder: str, height: int, start: float, end: float) -> dict[str, Any]:
    return {
        "paths": {"home": folder},
        "outtmpl": "clip.%(ext)s",
        "format": _VIDEO_FORMAT.format(height),
        "merge_output_format": "mp4",
        "download_ranges": yt_dlp.utils.download_range_func(None, [(start, end)]),
        # Copied streams would start at the keyframe before, which shifts every annotated time.
        "force_keyframes_at_cuts": True,
        "external_downloader_args": {"ffmpeg": ["-loglevel", "error"]},
        "noplaylist": True,
        "quiet": True,
        "noprogress": True,
        "subtitleslangs": ["en"],
        "subtitlesformat": "vtt",
        "cachedir": False,
        "logger": logging.getLogger("yt_dlp"),
    }


def _run_downloader(yt_dlp: ModuleType, url: str, options: dict[str, Any]) -> tuple[Path, str | None]:
    """The downloaded clip, and the error if it came only without its subtitles."""

    def download(options: dict[str, Any]) -> Path:
        with yt_dlp.YoutubeDL(options) as downloader:
            video = downloader.extract_info(url)
        return Path(video["requested_downloads"][0]["filepath"])

    try:
        return download({**options, "writesubtitles": True, "writeautomaticsub": True}), None
    except yt_dlp.utils.YoutubeDLError as error:
        if "subtitles" not in str(error):
            raise
        return download(options), one_line(error)


def _save_subtitles(folder: Path, start: float, end: float, target: Path) -> None:
    """Keep the cues within the clip, with times from its start."""
    for path in folder.glob("*.vtt"):
        cues = []
        for cue in read_subtitles(path):
            if start <= cue.start_seconds and cue.end_seconds <= end:
                cues.append(replace(cue, start_seconds=cue.start_seconds - start, end_seconds=cue.end_seconds - start))
        replace_file(target, webvtt(cues).encode())
