"""From a table of questions to the rows of `choice` and `open`."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from roomread.io import Row, parse_seconds
from roomread.io.subtitles import parse_subtitles
from roomread.io.values import clip_path, read_list, whole_number
from roomread.sources.matching import without_suffix
from roomread.sources.tables import SUFFIXES
from roomread.tasks.tables.answers import options_in_cell, right_options, tidy_options
from roomread.tasks.tables.columns import option_columns, read_columns, unused

log = logging.getLogger(__name__)

# A longer cell cannot be a group's name, so runs do not store it.
_LONGEST_GROUP = 200
_NO_VALUE = ("", "nan", "none", "null", "na", "n/a")


def read_questions(paths: Sequence[Path], headers: Mapping[str, str], answers: str | None) -> list[dict[str, Any]]:
    """Read the questions. `answers` is the form of a multiple-choice answer, or None for open questions."""
    lines: list[Row] = []
    options: list[list[str]] = []
    cells: list[dict[str, str]] = []
    for path in paths:
        table = read_columns(path, headers, with_options=answers is not None)
        apart = option_columns(path, table, headers) if answers else []
        lines += table.rows
        options += [_options(line, apart) for line in table if answers]
        kept = [name for name in unused(table) if name not in apart]
        for line in table:
            own = {table.headers[name]: line.get(name) for name in ("video", "answer")}
            own |= {name: (line.others.get(name) or "").strip() for name in kept}
            cells.append({name: text for name, text in own.items() if len(text) <= _LONGEST_GROUP})
    taken = [f"{ours}={theirs}" for ours, theirs in table.headers.items() if not (apart and ours == "options")]
    if apart:
        taken.append(f"options={'+'.join(apart)}")
    log.info(
        "%s has %d questions. Read: %s. Left for --set group_by: %s.",
        path.name,
        len(lines),
        ", ".join(taken),
        ", ".join(kept) or "none",
    )
    files = [_file(line) for line in lines]
    videos = _video_ids(files)
    rows = [
        {
            "id": item,
            "video_id": videos[file],
            "file": file,
            "question": line.text("question") or line.require("question"),
        }
        | {**_span(line), **_subtitles(line, file), "table_cells": own}
        for line, file, item, own in zip(
            lines, files, _ids(lines, [videos[file] for file in files]), cells, strict=True
        )
    ]
    _share_subtitle_files(lines, rows)
    if answers is None:
        return [{**row, "reference_answer": _reference(line)} for row, line in zip(rows, lines, strict=True)]
    return [
        {**row, "options": own, "answer": right[0] if right else None, "also_right": right[1:]}
        for row, own, right in zip(rows, options, right_options(lines, options, answers), strict=True)
    ]


def _options(line: Row, apart: Sequence[str]) -> list[str]:
    if not apart:
        return line.parse("options", options_in_cell)
    cells = Row(line.place, line.others)
    try:
        return tidy_options([cells.text(name) for name in apart])
    except ValueError as error:
        raise line.error(f"cannot read the options {[cells.get(name)[:40] for name in apart]}: {error}.") from None


def _reference(line: Row) -> str:
    """An open question's reference. Any answer in a list is right."""
    text = line.text("answer")
    listed = read_list(text)
    is_listed = isinstance(listed, list) and listed and all(isinstance(each, str) for each in listed)
    return " | ".join(listed) if is_listed else text


def _file(line: Row) -> str:
    def parse(text: str) -> str:
        stored = read_list(text)  # as `datasets` writes a video to JSON or CSV
        name = whole_number(str(stored.get("path") or "") if isinstance(stored, dict) else line.text("video"))
        if clip_path(name).name in ("", "..") or "\0" in name:
            raise ValueError("name the clip's file")
        return name if "://" in name else str(clip_path(name))

    return line.parse("video", parse)


def _video_ids(files: Sequence[str]) -> dict[str, str]:
    """Each file's name, with as many of its folders as make it unique."""
    parts = {file: without_suffix(PurePosixPath(file), SUFFIXES["video"]) for file in files}
    tails = Counter(own[-length:] for own in parts.values() for length in range(1, len(own) + 1))

    def shortest(file: str) -> str:
        own = parts[file]
        unique = (own[-length:] for length in range(1, len(own) + 1) if tails[own[-length:]] == 1)
        return "/".join(next(unique, (file,)))

    return {file: shortest(file) for file in parts}


def _ids(lines: Sequence[Row], videos: Sequence[str]) -> list[str]:
    """Without an id column, a question is numbered within its video. A repeated id gets #2, #3."""
    seen, asked, ids = Counter[str](), Counter[str](), dict[str, None]()
    for line, video in zip(lines, videos, strict=True):
        asked[video] += 1
        item = written = (
            line.parse("id", whole_number).removeprefix("'") if "id" in line.cells else f"{video}-{asked[video]}"
        )
        while item in ids:
            seen[written] += 1
            item = f"{written}#{seen[written] + 1}"
        ids[item] = None
    if seen:
        log.warning("%d ids are repeated, such as %s. A repeat gets #2, #3 and so on.", len(seen), next(iter(seen)))
    return list(ids)


def _span(line: Row) -> dict[str, float | None]:
    start, end = (
        None if line.get(name).casefold() in _NO_VALUE else line.parse(name, parse_seconds) for name in ("start", "end")
    )
    if end is not None and end < (start or 0):
        raise line.error(f"the end, {line.get('end')}, comes before the start, {line.get('start')}. Fix the times.")
    return {"start_seconds": 0.0 if start is None and end is not None else start, "end_seconds": end}


def _subtitles(line: Row, file: str) -> dict[str, str | None]:
    """A cell names a file, or holds the text. Without the column, the file is looked for by the clip's name."""
    text = line.text("subtitles")
    if "subtitles" not in line.cells:
        text = "/".join(without_suffix(PurePosixPath(file), SUFFIXES["video"])) + ".vtt"
    if re.fullmatch(r"(?i)[^\n]{1,1000}\.(?:vtt|srt|ass|txt)", text):
        return {"subtitles": None, "table_subtitles_file": str(clip_path(text))}
    if "-->" in text:
        parse_subtitles(text, f"{line.place}, subtitles")
    elif isinstance(listed := read_list(text), list) and all(isinstance(each, str) for each in listed):
        text = "\n".join(listed)
    return {"subtitles": None if text.casefold() in _NO_VALUE else text, "table_subtitles_file": None}


def _share_subtitle_files(lines: Sequence[Row], rows: Sequence[dict[str, Any]]) -> None:
    """A clip has one subtitle file, which one of its rows may name for all."""
    named: dict[str, str] = {}
    for line, row in zip(lines, rows, strict=True):
        if (file := row["table_subtitles_file"]) and named.setdefault(row["video_id"], file) != file:
            raise line.error(
                f"the subtitles {file!r} are not those of this video's earlier rows, {named[row['video_id']]!r}. "
                "Name one file for each video, or put each row's text in its cell."
            )
    for row in rows:
        row["table_subtitles_file"] = named.get(row["video_id"])
