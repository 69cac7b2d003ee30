"""Rating how one person relates to another, in five settings."""

import itertools
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from roomread.io.sheets import read_sheets
from roomread.media.parts import Audio, Part, Speech, Text, Transcript
from roomread.request import Reply, Request
from roomread.tasks.baselines import Baseline, Responder
from roomread.tasks.pivots import common, spans
from roomread.tasks.pivots.prompts import DIMENSIONS, ROLES
from roomread.tasks.pivots.replies import read_score, read_vectors
from roomread.tasks.records import Clip, Columns, DatasetRow, Outcome
from roomread.tasks.settings import Condition, Config, Setting

#: For the settings in which a reply has all six ratings, how many of a pair's two directions it covers.
_DIRECTIONS = {"joint": 1, "pairwise": 2}
_RATINGS = range(-2, 3)
_ANNOUNCED = {"video": "frames from a clip", "audio": "the clip's sound", "transcript": "a transcript of what is said"}
_FILE_NAME = re.compile(r"[/\\]|\.(?:txt|csv|tsv|xlsx)$")
_WORD_SEPARATOR = re.compile(r"[,;\t\n，、]")


def _subset_dimensions() -> tuple[str, ...]:
    pairs = itertools.product(common.SUBSET_TITLES, DIMENSIONS)
    return tuple(f"{subset} {dimension}" for subset, dimension in pairs)


class _Reader(common.PivotsReader):
    def label_columns(self) -> tuple[str, ...]:
        """There are none where one reply covers several items, since it is saved for the items that existed then."""
        return () if self.task.form(self.config) in _DIRECTIONS else ("score",)


class _Presenter(common.PivotsPresenter):
    group_scores = ("accuracy", "commonest_label")


class Scoring(common.PivotsTask):
    name = "pivots/scoring"
    title = "PIVOTS Scoring"
    summary = "Six ratings, from -2 to 2, of how one person relates to another"
    metric = "relationship_accuracy"
    inputs = ("video", "audio", "transcript")
    default_inputs = ("video", "transcript")
    reader = _Reader
    presenter = _Presenter
    group_order: ClassVar = {**common.PivotsTask.group_order, "subset_dimension": _subset_dimensions()}
    settings = (
        Setting(
            "setting",
            "separate",
            "one rating a request, six, or twelve; or one, with more guidance",
            choices=("separate", "joint", "pairwise", "multi_stage", "in_context"),
            for_predictions=True,
        ),
        Setting(
            "redact",
            False,
            "hide social roles in the transcript",
            has_effect=lambda config: "transcript" in config.inputs,
        ),
        Setting("redact_words", "", "more words to hide: a list with commas, or a file with one on each line"),
    )

    def form(self, config: Config) -> str:
        return str(config.settings["setting"])

    def validate_config(self, config: Config) -> Config:
        words = _words_to_redact(config.settings["redact_words"])
        # The words are kept and not the path, so that a run cannot resume on a changed file.
        redaction = {"redact": config.settings["redact"] or bool(words), "redact_words": ",".join(words)}
        return replace(config, settings={**config.settings, **redaction})

    def conditions(self) -> Mapping[str, Condition]:
        return {
            "video": Condition({"inputs": "video"}),
            "transcript": Condition({"inputs": "transcript"}),
            "redacted_transcript": Condition({"inputs": "transcript"}, {"redact": True}),
            "video_redacted": Condition({"inputs": "video,transcript"}, {"redact": True}),
            "with_sound": Condition({"inputs": "video,audio,transcript"}),
            "joint": Condition(settings={"setting": "joint"}),
            "pairwise": Condition(settings={"setting": "pairwise"}),
            "multi_stage": Condition(settings={"setting": "multi_stage"}),
            "in_context": Condition(settings={"setting": "in_context"}),
            **common.MORE_FRAMES,
        }

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        items_by_key: dict[str, list[str]] = defaultdict(list)
        for row in clip.all_rows:
            items_by_key[_request_key(row, config)].append(row["id"])
        # The items that share a request have the same prompt, so any of them can stand for it.
        row_by_key = {_request_key(row, config): row for row in clip.rows}
        requests = []
        for key, row in row_by_key.items():
            parts = self._parts(row, clip, config)
            requests.append(Request(key=key, items=tuple(items_by_key[key]), parts=parts, decoding=config.decoding))
        return requests

    def _parts(self, row: DatasetRow, clip: Clip, config: Config) -> tuple[Part, ...]:
        media = []
        if "video" in config.inputs:
            media.append(spans.clip_frames(row, clip, config))
        if "audio" in config.inputs:
            media.append(Audio(clip.files["video"], *spans.video_span(row, clip)))
        transcript = [_transcript(row, clip, config)] if "transcript" in config.inputs else []
        if transcript and "{transcript}" not in config.templates[self.name]:
            media += [Text("\nTranscript:\n"), *transcript]
        announced = [_ANNOUNCED[name] for name in config.inputs]
        question = self.question(row, config)
        return self.render_prompt(config, question, media=media, announced=announced, transcript=transcript)

    def question(self, row: DatasetRow, config: Config) -> str:
        first, second = _pair(row)
        if self.form(config) == "pairwise":
            return f"What are the six ratings from {first} to {second}, and then those from {second} to {first}?"
        if self.form(config) == "joint":
            return f"What are the six ratings from {row['subject']} to {row['target']}?"
        return f"What is the {common.rating_name(row)}? Answer -2, -1, 0, 1 or 2."

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> int | None:
        text = replies[-1].text
        dimension = list(DIMENSIONS).index(row["dimension"])
        directions = _DIRECTIONS.get(self.form(config))
        if config.imported:
            # The toolkit records no setting, and asks for an item's own direction first.
            vectors = read_vectors(text, 2) or read_vectors(text, 1)
            if vectors:
                return vectors[0][dimension]
            return None if directions else read_score(text)
        if directions is None:
            return read_score(text)
        vectors = read_vectors(text, directions)
        if not vectors:
            return None
        is_first_direction = row["subject"] == _pair(row)[0]
        ratings = vectors[0] if is_first_direction else vectors[-1]
        return ratings[dimension]

    def reference(self, row: DatasetRow, config: Config) -> int:
        return int(row["score"])

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        rows = [outcome.row for outcome in outcomes]
        return {
            **super().columns(outcomes, config),
            "dimensions": [row["dimension"] for row in rows],
            "pairs": [f"{_pair_key(row)}|{row['dimension']}" for row in rows],
        }

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        return {**super().groups(row, config), "subset_dimension": f"{row['subset']} {row['dimension']}"}

    def baselines(self) -> Mapping[str, Baseline]:
        return {"commonest": _commonest, "random": _random}


def _pair(row: DatasetRow) -> list[str]:
    """The two people, in an order that is the same for both directions."""
    return sorted((row["subject"], row["target"]))


def _pair_key(row: DatasetRow) -> str:
    return "|".join((row["video_id"], *_pair(row)))


def _request_key(row: DatasetRow, config: Config) -> str:
    if config.settings["setting"] == "pairwise":
        return _pair_key(row)
    if config.settings["setting"] == "joint":
        return str(row["record"])
    return str(row["id"])


def _words_to_redact(setting: str) -> list[str]:
    """The distinct words that a value of `--set redact_words` lists, or that the file which it names does."""
    cells = _cells_of(Path(setting).expanduser()) if _FILE_NAME.search(setting) else [setting]
    words = {word.strip(' "').casefold() for word in _WORD_SEPARATOR.split("\n".join(cells))}
    return sorted(words - {""})


def _cells_of(path: Path) -> list[str]:
    cells: list[str] = []
    for sheet in read_sheets(path):
        for _, line in sheet.lines:
            cells += line
    return cells


def _transcript(row: DatasetRow, clip: Clip, config: Config) -> Part:
    added_words = [(word, "[PERSON]") for word in config.settings["redact_words"].split(",") if word]
    redacted = (*ROLES, *added_words) if config.settings["redact"] else ()
    if config.transcribed:
        return Speech(clip.files["video"], *spans.video_span(row, clip), redacted)
    return Transcript(clip.files["transcript"], *spans.transcript_span(row, clip), redacted)


def _responder(rows: Sequence[DatasetRow], config: Config, rate: Callable[[str, Request], int]) -> Responder:
    """Replies in the form that the setting asks for. `rate` gives the rating on a dimension."""
    dimension_by_item = {row["id"]: row["dimension"] for row in rows}
    directions = _DIRECTIONS.get(config.settings["setting"])

    def answer(request: Request) -> str:
        if directions is None:
            return f"###{rate(dimension_by_item[request.items[0]], request)}###"
        vectors = []
        for direction in range(directions):
            # A request's key seeds its random draws, and the directions must not share theirs.
            seeded = replace(request, key=f"{request.key}:{direction}")
            ratings = [rate(dimension, seeded) for dimension in DIMENSIONS]
            vectors.append(str(ratings))
        return f"###{','.join(vectors)}###"

    return answer


def _commonest(rows: Sequence[DatasetRow], config: Config) -> Responder:
    counts = Counter((row["dimension"], row["score"]) for row in rows)

    def rate(dimension: str, request: Request) -> int:
        return max(_RATINGS, key=lambda rating: counts[dimension, rating])

    return _responder(rows, config, rate)


def _random(rows: Sequence[DatasetRow], config: Config) -> Responder:
    def rate(dimension: str, request: Request) -> int:
        seeded = replace(request, key=request.key + dimension)
        return seeded.random().randint(-2, 2)

    return _responder(rows, config, rate)
