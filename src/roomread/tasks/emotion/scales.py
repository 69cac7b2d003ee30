"""Ratings of an utterance on a study's own scales, such as valence and arousal."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from statistics import fmean
from typing import Any

from roomread.errors import SkippableError
from roomread.io import read_table, table_names
from roomread.io.problems import Problems
from roomread.request import Decoding, Reply, Request
from roomread.tasks.baselines import Baseline
from roomread.tasks.emotion import tables
from roomread.tasks.emotion.presenter import ScalesPresenter
from roomread.tasks.emotion.prompts import WORDINGS
from roomread.tasks.emotion.rating_scales import (
    SCALE_COLUMNS,
    SCALE_RATING_COLUMNS,
    SCALE_RATINGS,
    SCALES,
    USUAL,
    read_scale_ratings,
    read_scales,
)
from roomread.tasks.emotion.tasks import EmotionReader, EmotionTask, Prediction, Recognition, wanted_samples
from roomread.tasks.numerals import NO_COUNT, WHOLE, with_plain_minus
from roomread.tasks.prompts import Template
from roomread.tasks.reader import FindFile
from roomread.tasks.records import Columns, DatasetRow, Outcome, Scorer, Tables
from roomread.tasks.replies import is_disowned, shortened
from roomread.tasks.settings import Config
from roomread.wrappers import open_answer

# A model's likelihoods are read for at most so many points of a scale.
_MOST_POINTS = 11
_EMOTION_COLUMNS = ("recognition", "prediction", "labels", "label_groups", "chinese_labels")


class _Reader(EmotionReader):
    stand_ins = ()
    is_optional = True

    def label_columns(self) -> tuple[str, ...]:
        return (*super().label_columns(), "ratings")

    def with_side_files(self, rows: Sequence[DatasetRow], find: FindFile) -> Sequence[DatasetRow]:
        paths = [next(filter(None, map(find, table_names(name))), None) for name in (SCALES, SCALE_RATINGS)]
        if not (paths[0] and paths[1]):
            raise SkippableError(
                f"The data has no {SCALES} and {SCALE_RATINGS}. `roomread import emotion` writes them."
            )
        scales, problems = read_scales(read_table(paths[0], SCALE_COLUMNS)), Problems()
        keys = {(row["dialogue"], row["utterance"]) for row in rows}
        values: dict[Any, dict[tuple[str, str], list[float]]] = defaultdict(dict)
        for each in read_scale_ratings(read_table(paths[1], SCALE_RATING_COLUMNS), keys, scales, problems):
            values[each.dialogue, each.utterance].setdefault((each.task, each.scale), []).append(each.value)
        problems.raise_any()

        def on_scales(row: DatasetRow) -> list[dict[str, Any]]:
            own = values[row["dialogue"], row["utterance"]].items()
            return [{"task": task, **asdict(scales[name]), "ratings": given} for (task, name), given in own]

        return [{**row, "scales": on_scales(row)} for row in rows]


class Scales(EmotionTask):
    name = "emotion/scales"
    title = "Emotion Scales"
    summary = "Each utterance on a study's own scales, such as valence, against people's mean ratings"
    metric = "scale_agreement"
    reader = _Reader
    presenter = ScalesPresenter
    rated = "ratings"
    answer = "number"
    settings = Recognition.settings

    def decoding(self, protocol: str, settings: Mapping[str, Any]) -> Decoding:
        is_stated = settings["distribution"] == "probabilities"
        return Decoding(max_tokens=24) if is_stated else super().decoding(protocol, settings)

    def items(self, rows: Sequence[DatasetRow], config: Config) -> Sequence[DatasetRow]:
        """An item for each utterance and scale, which shows what recognition or prediction would."""
        items = []
        for task in (Recognition(), Prediction()):
            marked = [
                {**row, task.rated: [each for each in row["scales"] if each["task"] == task.rated]} for row in rows
            ]
            for row in task.items(marked, config):
                shared = {name: value for name, value in row.items() if name not in (*_EMOTION_COLUMNS, "scales")}
                for each in row[task.rated]:
                    ending = "-next" if task.rated == "prediction" else ""
                    items.append({**shared, **each, "id": f"{row['id']}-{each['scale']}{ending}"})
        return items

    def templates(self, config: Config) -> Mapping[str, Template]:
        wording = WORDINGS[config.settings["language"]]
        text = f"{wording.scale_opening}{{background}}{{dialogue}}{{media}}\n{{question}} {wording.one_number}"
        return {self.name: Template(text, ("question",), ("background", "dialogue", "media"))}

    def prompt_fields(self, row: DatasetRow, config: Config) -> dict[str, str]:
        whose = "listener" if row["task"] == "prediction" else config.settings["whose"]
        return {"question": self._question(row, config, self.person(row, whose, config))}

    def _question(self, row: DatasetRow, config: Config, person: str) -> str:
        language, name = config.settings["language"], row["scale"].replace("_", " ")
        chinese = USUAL.get(name, ("", "", ()))[2] if language == "zh" else ()
        ends = {end: f"{row[end]:g} ({row[f'{end}_label']})" for end in ("low", "high")}
        return WORDINGS[language].scale_questions[row["task"]].format(scale=(*chinese, name)[0], person=person, **ends)

    def choices(self, row: DatasetRow, config: Config) -> tuple[str, ...]:
        length = row["high"] - row["low"]
        steps = int(length) if length.is_integer() and 1 < length < _MOST_POINTS else _MOST_POINTS - 1
        return tuple(f"{round(row['low'] + length * step / steps, 6):g}" for step in range(steps + 1))

    def counts_when_truncated(self, row: DatasetRow, reply: Reply, config: Config) -> bool:
        return bool(reply.likelihoods or re.match(rf"\W*{WHOLE}(?![.,]$)\D", reply.text or ""))

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> float | None:
        read = [
            each for reply in wanted_samples(replies, config) if (each := self._read(reply, row, config)) is not None
        ]
        return fmean(read) if read else None

    def _read(self, reply: Reply, row: DatasetRow, config: Config) -> Any:
        if config.settings["distribution"] != "likelihoods":
            return read_rating(reply.text or "", row["low"], row["high"])
        likelihoods = {float(point): (reply.likelihoods or {}).get(point, 0.0) for point in self.choices(row, config)}
        return fmean(likelihoods, list(likelihoods.values())) if any(likelihoods.values()) else None

    def reference(self, row: DatasetRow, config: Config) -> Any:
        return fmean(row["ratings"])

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        return {**super().columns(outcomes, config), "scales": [tables.scale_name(each.row) for each in outcomes]}

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        return {"scale": tables.scale_name(row), **({"genre": row["genre"]} if row["genre"] else {})}

    def metric_options(self, rows: Sequence[DatasetRow], config: Config) -> dict[str, Any]:
        return {}

    def facets(self, rows: Sequence[DatasetRow], config: Config) -> Mapping[str, Mapping[str, Mapping[str, Any]]]:
        return {}

    def tables(self, outcomes: Sequence[Outcome], config: Config, score: Scorer) -> Tables:
        return {"scales": rows} if (rows := tables.by_scale(outcomes)) else {}

    def baselines(self) -> Mapping[str, Baseline]:
        return {"random": self._random}

    def _random(self, rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
        points = {row["id"]: self.choices(row, config) for row in rows}
        return lambda request: request.random().choice(points[request.items[0]])


def read_rating(reply: str, low: float, high: float) -> float | None:
    """The one number on the scale that a reply gives. The scale's own ends, as in "6 out of 9", are no rating."""
    text = with_plain_minus(unicodedata.normalize("NFKC", shortened(open_answer(reply))))
    first, last = (re.escape(f"{end:g}") for end in (low, high))
    whole_scale = rf"{first}(?: ?\([^()]*\))? ?(?:-|–|to|and|到|至) ?\+?{last}(?: ?\([^()]*\))?"
    text = re.sub(rf"(?<![\d.]){whole_scale}(?!\.?\d)|(?:/|out of|满分) ?{last}(?!\.?\d)", " ", text)
    ratings = list(re.finditer(WHOLE + NO_COUNT, text))
    numbers = {float(rating[1]) for rating in ratings}
    has_other_digits = re.search(r"(?<![A-Za-z\d])\d", re.sub(WHOLE, "", text))
    if len(numbers) != 1 or has_other_digits or all(is_disowned(text, rating.start()) for rating in ratings):
        return None
    number = numbers.pop()
    return number if low <= number <= high else None
