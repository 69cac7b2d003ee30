"""Rating how one person relates to another, in five settings."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import ClassVar

from roomread.io.sheets import read_sheets
from roomread.media.parts import Audio, Part, Speech, Text, Transcript
from roomread.request import Reply, Request
from roomread.tasks.baselines import Baseline
from roomread.tasks.pivots import common
from roomread.tasks.pivots.prompts import DIMENSIONS, ROLES
from roomread.tasks.pivots.replies import read_score, read_vectors
from roomread.tasks.records import Clip, Columns, DatasetRow, Outcome
from roomread.tasks.settings import Condition, Config, Setting

_DIRECTIONS = {"joint": 1, "pairwise": 2}
_ANNOUNCED = {"video": "frames from a clip", "audio": "the clip's sound", "transcript": "a transcript of what is said"}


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
    group_order: ClassVar = {
        **common.PivotsTask.group_order,
        "subset_dimension": tuple(f"{subset} {each}" for subset in ("social_iq", "youtube") for each in DIMENSIONS),
    }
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
        words = config.settings["redact_words"]
        if re.search(r"[/\\]|\.(?:txt|csv|tsv|xlsx)$", words):
            sheets = read_sheets(Path(words).expanduser())
            words = "\n".join(cell for sheet in sheets for _, cells in sheet.lines for cell in cells)
        # The words are kept and not the path, so that a run cannot resume on a changed file.
        listed = sorted({word.strip(' "').casefold() for word in re.split(r"[,;\t\n，、]", words)} - {""})
        settled = {"redact": config.settings["redact"] or bool(listed), "redact_words": ",".join(listed)}
        return replace(config, settings={**config.settings, **settled})

    def conditions(self) -> Mapping[str, Condition]:
        return {
            "video": Condition({"inputs": "video"}),
            "transcript": Condition({"inputs": "transcript"}),
            "redacted_transcript": Condition({"inputs": "transcript"}, {"redact": True}),
            "video_redacted": Condition({"inputs": "video,transcript"}, {"redact": True}),
            "with_sound": Condition({"inputs": "video,audio,transcript"}),
            **{name: Condition(settings={"setting": name}) for name in self.settings[0].choices[1:]},
            **common.MORE_FRAMES,
        }

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        answered_by: dict[str, list[str]] = {}
        for row in clip.all_rows:
            answered_by.setdefault(_key(row, config), []).append(row["id"])
        return [
            Request(
                key=key, items=tuple(answered_by[key]), parts=self._parts(row, clip, config), decoding=config.decoding
            )
            for key, row in {_key(row, config): row for row in clip.rows}.items()
        ]

    def _parts(self, row: DatasetRow, clip: Clip, config: Config) -> tuple[Part, ...]:
        media = [common.clip_frames(row, clip, config)] if "video" in config.inputs else []
        if "audio" in config.inputs:
            media.append(Audio(clip.files["video"], *common.video_span(row, clip)))
        transcript = [_transcript(row, clip, config)] if "transcript" in config.inputs else []
        if transcript and "{transcript}" not in config.templates[self.name]:
            media += [Text("\nTranscript:\n"), *transcript]
        given = [_ANNOUNCED[name] for name in config.inputs]
        return self.parts(config, given, media, question=self.question(row, config), transcript=transcript)

    def question(self, row: DatasetRow, config: Config) -> str:
        first, second = _pair(row)
        if self.form(config) == "pairwise":
            return f"What are the six ratings from {first} to {second}, and then those from {second} to {first}?"
        if self.form(config) == "joint":
            return f"What are the six ratings from {row['subject']} to {row['target']}?"
        return f"What is the {common.scale_of(row)}? Answer -2, -1, 0, 1 or 2."

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> int | None:
        text, place = replies[-1].text, list(DIMENSIONS).index(row["dimension"])
        if config.imported:  # The toolkit records no setting, and asks for an item's own direction first.
            vectors = read_vectors(text, 2) or read_vectors(text, 1)
            return vectors[0][place] if vectors else None if self.form(config) in _DIRECTIONS else read_score(text)
        if self.form(config) not in _DIRECTIONS:
            return read_score(text)
        vectors = read_vectors(text, _DIRECTIONS[self.form(config)])
        return vectors[0 if row["subject"] == _pair(row)[0] else -1][place] if vectors else None

    def reference(self, row: DatasetRow, config: Config) -> int:
        return int(row["score"])

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        rows = [outcome.row for outcome in outcomes]
        pairs = ["|".join((row["video_id"], *_pair(row), row["dimension"])) for row in rows]
        return {**super().columns(outcomes, config), "dimensions": [row["dimension"] for row in rows], "pairs": pairs}

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        return {**super().groups(row, config), "subset_dimension": f"{row['subset']} {row['dimension']}"}

    def baselines(self) -> Mapping[str, Baseline]:
        return {"commonest": _commonest, "random": _random}


def _pair(row: DatasetRow) -> list[str]:
    return sorted((row["subject"], row["target"]))


def _key(row: DatasetRow, config: Config) -> str:
    keys = {"joint": row["record"], "pairwise": "|".join((row["video_id"], *_pair(row)))}
    return str(keys.get(config.settings["setting"], row["id"]))


def _transcript(row: DatasetRow, clip: Clip, config: Config) -> Part:
    more = tuple((word, "[PERSON]") for word in config.settings["redact_words"].split(",") if word)
    redacted = (*ROLES, *more) if config.settings["redact"] else ()
    if config.transcribed:
        return Speech(clip.files["video"], *common.video_span(row, clip), redacted)
    path = clip.files["transcript"]
    return Transcript(path, *common.transcript_span(row, clip), redacted)


def _answering(
    rows: Sequence[DatasetRow], config: Config, choose: Callable[[str, Request], int]
) -> Callable[[Request], str]:
    """Replies in the form that the setting asks for."""
    dimensions = {row["id"]: row["dimension"] for row in rows}

    def answer(request: Request) -> str:
        if (directions := _DIRECTIONS.get(config.settings["setting"])) is None:
            return f"###{choose(dimensions[request.items[0]], request)}###"
        seeded = [replace(request, key=f"{request.key}:{direction}") for direction in range(directions)]
        return f"###{','.join(str([choose(dimension, each) for dimension in DIMENSIONS]) for each in seeded)}###"

    return answer


def _commonest(rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
    counts = {each: Counter(row["score"] for row in rows if row["dimension"] == each) for each in DIMENSIONS}
    return _answering(rows, config, lambda dimension, _: max(range(-2, 3), key=counts[dimension].__getitem__))


def _random(rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
    return _answering(
        rows, config, lambda name, request: replace(request, key=request.key + name).random().randint(-2, 2)
    )
