"""SocialOmni, from its Hub layout or the files that came with arXiv v3."""

import itertools
import logging
import re
from collections.abc import Iterator, Mapping
from difflib import SequenceMatcher
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import datasets

from roomread.io import Column, Row, parse_seconds, read_table, unknown
from roomread.io.builder import LayoutBuilder, unique_id
from roomread.io.values import clip_path, parse_count, parse_list, whole_number

log = logging.getLogger("roomread.datasets")

_ROOTS = ("data/", "", "final_source/data/", "reproducibility/arxiv-v3/final_source/data/")
_INTERACTION_FILES = ("annotations.json", "annotations_200.json")
_CORE_ITEMS = 200
_LETTERS = "ABCD"
_CONSISTENCY = ("consistent", "inconsistent")

_TIME = r"(\d+(?::\d+){0,2}(?:\.\d+)?)(?: ?(?:st|nd|rd|th)\b)?"
_UNIT = r"(?: ?(?:seconds?|secs?|s)\b)?"
_BEFORE = r"(?:the )?(?:seconds? )?"
_INTERVAL = re.compile(
    rf"{_TIME}{_UNIT}(?: mark)?(?: of the video)? ?(?:to|and|until|through|[-–—~]) ?{_BEFORE}{_TIME}"
)
_INSTANT = re.compile(rf"(?=\d+:\d|[\d.]+(?:st|nd|rd|th)?[ -]?(?:second|sec|s\b)|(?<=second )){_TIME}")
_ORDINALS = (
    "zeroth first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_SPELT_OUT = re.compile(rf"(?<=the )({_ORDINALS.replace(' ', '|')})(?= second\b| (?:to|and) (?:the )?\w+ second\b)")
_WORD = re.compile(r"[^\W_]+(?:['’][^\W_]+)*")
# Where the reference is not in the transcript word for word, this much of it must be.
_LEAST_MATCH = 0.6

_PERCEPTION_COLUMNS = (
    Column("id"),
    Column("video_path"),
    Column("question"),
    Column("options"),
    Column("correct_answer"),
    Column("metadata.consistency"),
    Column("asr_content", required=False),
    Column("metadata.people_count", required=False),
    Column("metadata.alternating", required=False),
    Column("metadata.camera_shot", required=False),
)
_INTERACTION_COLUMNS = (
    Column("video_id"),
    Column("video_file"),
    Column("question_1.timestamp"),
    Column("question_1.correct_answer"),
    Column("question_2.question"),
    Column("question_2.answer"),
    Column("question_1.question", required=False),
    Column("question_1.option_A", required=False),
    Column("full_asr", required=False),
    Column("metadata.num_people", required=False),
    Column("metadata.turn_taking", required=False),
    Column("metadata.consistency", required=False),
    Column("metadata.camera_shot", required=False),
)


class Perception(LayoutBuilder):
    """Four-option questions about who said what in an interval."""

    CONFIG = "perception"
    FEATURES = datasets.Features(
        {
            "id": datasets.Value("string"),
            "video_id": datasets.Value("string"),
            "file": datasets.Value("string"),
            "question": datasets.Value("string"),
            "options": datasets.List(datasets.Value("string")),
            "answer": datasets.Value("int64"),
            "start_seconds": datasets.Value("float64"),
            "end_seconds": datasets.Value("float64"),
            "consistency": datasets.Value("string"),
            "shot": datasets.Value("string"),
            "people": datasets.Value("int64"),
            "turn_taking": datasets.Value("string"),
            "transcript": datasets.Value("string"),
        }
    )
    ANNOTATIONS: ClassVar = {"test": tuple(f"{root}level_1/dataset.json" for root in _ROOTS)}
    VIDEO_FOLDERS = ("data/level_1/videos", "level_1/videos", "videos")
    PUBLISHED_ROWS: ClassVar = {"test": 2000}

    @classmethod
    def read(cls, annotations: Path, side_files: Mapping[str, Path]) -> Iterator[dict[str, Any]]:
        places: dict[str, str] = {}
        for line in read_table(annotations, _PERCEPTION_COLUMNS):
            item = unique_id(line, line.parse("id", whole_number), places)
            row = line.about(item)
            start, end = interval_in(row.require("question")) or (None, None)
            if end is None:
                log.warning("%s: no time can be read in %r, so it has none.", row.place, row.get("question"))
            yield {
                "id": item,
                **_clip(row, "video_path"),
                "question": row.require("question"),
                "options": row.parse("options", _options),
                "answer": _LETTERS.index(_one_of(row, "correct_answer", tuple(_LETTERS))),
                "start_seconds": start,
                "end_seconds": end,
                **_metadata(row, people="metadata.people_count", turn_taking="metadata.alternating"),
                "transcript": row.get("asr_content") or None,
            }


class Interaction(LayoutBuilder):
    """Whether a person should speak at a given second, and the line that they really spoke."""

    CONFIG = "interaction"
    FEATURES = datasets.Features(
        {
            "id": datasets.Value("string"),
            "video_id": datasets.Value("string"),
            "file": datasets.Value("string"),
            "core": datasets.Value("bool"),
            "target": datasets.Value("string"),
            "seconds": datasets.Value("float64"),
            "should_speak": datasets.Value("bool"),
            "when_question": datasets.Value("string"),
            "how_question": datasets.Value("string"),
            "reference": datasets.Value("string"),
            "context": datasets.Value("string"),
            "paper_context": datasets.Value("string"),
            "consistency": datasets.Value("string"),
            "shot": datasets.Value("string"),
            "people": datasets.Value("int64"),
            "turn_taking": datasets.Value("string"),
            "transcript": datasets.Value("string"),
        }
    )
    ANNOTATIONS: ClassVar = {
        "test": tuple(f"{root}level_2/{name}" for name, root in itertools.product(_INTERACTION_FILES, _ROOTS))
    }
    VIDEO_FOLDERS = ("data/level_2/videos", "level_2/videos", "videos")
    PUBLISHED_ROWS: ClassVar = {"test": (209, _CORE_ITEMS)}

    @classmethod
    def read(cls, annotations: Path, side_files: Mapping[str, Path]) -> Iterator[dict[str, Any]]:
        places: dict[str, str] = {}
        for line in read_table(annotations, _INTERACTION_COLUMNS):
            item = unique_id(line, line.require("video_id"), places)
            row = line.about(item)
            if row.get("question_1.option_A").casefold() not in ("", "yes"):
                raise row.error(f"option_A is {row.get('question_1.option_A')!r}. Make A yes and B no.")
            should_speak = _one_of(row, "question_1.correct_answer", ("A", "B")) == "A"
            reference = row.require("question_2.answer") if should_speak else None
            transcript = row.get("full_asr")
            yield {
                "id": item,
                **_clip(row, "video_file"),
                "core": _is_core(item),
                "target": row.parse("question_2.question", _target),
                "seconds": row.number("question_1.timestamp", read_time),
                "should_speak": should_speak,
                "when_question": row.get("question_1.question") or None,
                "how_question": row.require("question_2.question"),
                "reference": reference,
                "context": text_before(reference, transcript, last=True) if reference else None,
                "paper_context": text_before(reference, transcript, last=False) if reference else None,
                **_metadata(row, people="metadata.num_people", turn_taking="metadata.turn_taking"),
                "transcript": transcript or None,
            }


def read_time(text: str) -> float:
    """Here three parts are minutes, seconds and hundredths: `00:17:00` is 17 s."""
    parts = text.strip().replace("：", ":").split(":")
    if len(parts) != 3:
        return parse_seconds(text)
    minutes, seconds, hundredths = parts
    if not re.fullmatch(r"\d{1,2}", hundredths):
        raise ValueError("write three parts as minutes:seconds:hundredths, such as 00:17:00")
    return round(parse_seconds(f"{minutes}:{seconds}") + int(hundredths) / 100, 6)


def interval_in(question: str) -> tuple[float, float] | None:
    """The one interval or instant that a question names."""
    text = re.sub(r"(?<=\d) ?[:：] ?(?=\d)", ":", question.casefold())
    text = " ".join(text.split())
    text = _SPELT_OUT.sub(lambda match: f"{_ORDINALS.split().index(match[1])}th", text)
    intervals = _INTERVAL.findall(text)
    if not intervals:
        intervals = [(time, time) for time in _INSTANT.findall(text)]
    if len(intervals) != 1:
        return None
    try:
        start, end = sorted(map(read_time, intervals[0]))
    except ValueError:
        return None
    return start, end


def text_before(reference: str, transcript: str, *, last: bool) -> str | None:
    """The transcript up to the reference line, whatever its case and punctuation. None where the line is not in it."""
    words = _plain_words(transcript)
    line = _plain_words(reference)
    if not line:
        return None
    starts = [index for index in range(len(words)) if words[index : index + len(line)] == line]
    if not starts:
        starts = _loose_start(words, line)
    if not starts:
        return None
    start = starts[-1] if last else starts[0]
    first_word = list(_WORD.finditer(transcript))[start]
    return transcript[: first_word.start()].rstrip(' \n"“‘(')


def _plain_words(text: str) -> list[str]:
    return [re.sub("['’]", "", word.casefold()) for word in _WORD.findall(text)]


class _Match(NamedTuple):
    #: How much of the line was found.
    share: float
    start: int


def _loose_start(words: list[str], line: list[str]) -> list[int]:
    """Where the line matches best, if well enough. Both were transcribed by machine, so a word or two may differ."""

    def match_from(index: int) -> _Match:
        window = words[index : index + len(line)]
        blocks = SequenceMatcher(None, window, line, autojunk=False).get_matching_blocks()
        share = sum(block.size for block in blocks) / len(line)
        # Words of the line that come before the first match are left out of the context too.
        return _Match(share, start=max(0, index + blocks[0].a - blocks[0].b))

    best = max(map(match_from, range(len(words))), default=_Match(0, 0))
    return [best.start] if best.share >= _LEAST_MATCH else []


def _is_core(item: str) -> bool:
    number = re.fullmatch(r"video_(\d{1,9})", item)
    return number is not None and 1 <= int(number[1]) <= _CORE_ITEMS


def _clip(row: Row, column: str) -> dict[str, str]:
    file = clip_path(row.require(column))
    return {"video_id": file.stem, "file": f"videos/{file}" if len(file.parts) == 1 else str(file)}


def _metadata(row: Row, *, people: str, turn_taking: str) -> dict[str, Any]:
    def count(text: str) -> int:
        return parse_count(text, "give the number of people")

    return {
        "consistency": _one_of(row, "metadata.consistency", _CONSISTENCY) if row.get("metadata.consistency") else None,
        "shot": row.get("metadata.camera_shot").casefold() or None,
        "people": row.parse(people, count) if row.get(people) else None,
        "turn_taking": row.get(turn_taking).casefold() or None,
    }


def _one_of(row: Row, column: str, known: tuple[str, ...]) -> str:
    written = row.require(column)
    for name in known:
        if name.casefold() == written.casefold():
            return name
    raise row.error(unknown(column, written, known))


def _options(text: str) -> list[str]:
    options = parse_list(text)
    if len(options) != len(_LETTERS):
        raise ValueError("give a list of four options")

    def bare(letter: str, option: object) -> str:
        words = re.sub(rf"^{letter}\s*[.．、):]\s*", "", str(option).strip())
        return words[1:-1] if re.fullmatch(r'"[^"]*"', words) else words

    return list(map(bare, _LETTERS, options))


def _target(question: str) -> str:
    match = re.search(r"\bshould\s+(.+?)\s+say\b", question, re.IGNORECASE)
    if not match:
        raise ValueError('name the person as in "What should the woman say?"')
    return match[1]
