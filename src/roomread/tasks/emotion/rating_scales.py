"""Rating scales, such as valence from 1 to 9, and people's ratings on them."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from roomread.errors import InputError, unknown
from roomread.io.problems import Problems
from roomread.io.tables import Column, Row, Table, plain_name
from roomread.io.values import parse_number
from roomread.tasks.emotion.dialogues import DIALOGUE, RATER, TASK, UTTERANCE, Key, RatingCells

SCALES, SCALE_RATINGS = "scales.csv", "scale_ratings.csv"
SCALE_COLUMNS = (
    *map(Column, ("scale", "low", "high")),
    *(Column(name, required=False) for name in ("low_label", "high_label")),
)
SCALE_RATING_COLUMNS = (DIALOGUE, UTTERANCE, TASK, RATER, Column("scale"), Column("value"))
#: The scales that need not be declared: what their ends mean, and their Chinese names.
USUAL = {
    "valence": ("very unpleasant", "very pleasant", ("效价", "愉悦度")),
    "pleasantness": ("very unpleasant", "very pleasant", ()),
    "arousal": ("very calm", "very aroused", ("唤醒度", "唤醒")),
    "dominance": ("not at all in control", "fully in control", ("支配度", "优势度")),
    "intensity": ("very weak", "very strong", ("强度",)),
}


@dataclass(frozen=True)
class Scale:
    scale: str
    low: float
    high: float
    low_label: str = ""
    high_label: str = ""

    @classmethod
    def of(cls, name: str, low: float, high: float, low_label: str = "", high_label: str = "") -> "Scale":
        """Make a scale. Raises ValueError if its ends are in the wrong order."""
        if low >= high:
            raise ValueError("put the lowest rating first")
        usual = USUAL.get(plain_name(name), ("not at all", "extremely"))
        return cls(plain_name(name), low, high, low_label or usual[0], high_label or usual[1])


@dataclass(frozen=True, slots=True)
class ScaleRating:
    dialogue: str
    utterance: int
    task: str
    rater: str
    scale: str
    value: float


def rating_number(text: str) -> float:
    """A number, which may be followed by its label, as in `1 - Not at all`. Raises ValueError otherwise."""
    labelled = re.fullmatch(r"([+−-]?\d+)\s*[-–=:(（]?\s*[^\W\d]{2}\D*", text.strip())
    return parse_number(labelled[1] if labelled else text)


def read_scales(table: Table) -> dict[str, Scale]:
    scales = {}
    for row in table:
        low, high = (row.parse(end, parse_number) for end in ("low", "high"))
        if low >= high:
            raise row.error(f"low is {low:g} and high is {high:g}. Put the lowest rating first.")
        scale = Scale.of(row.require("scale"), low, high, row.text("low_label"), row.text("high_label"))
        scales[scale.scale] = scale
    return scales


def scale_header(scale: Scale) -> str:
    return f"{scale.scale} ({scale.low:g} to {scale.high:g})"


def scales_in_headers(headers: Iterable[str]) -> dict[str, Scale]:
    """The scales in a file from `roomread app --rate`, whose headers state their ends."""
    stated = filter(None, (re.fullmatch(r"(\w+) \((-?\d{1,9}) to (-?\d{1,9})\)", each) for each in headers))
    return {plain_name(n): Scale.of(n, int(a), int(b)) for n, a, b in (m.groups() for m in stated) if int(a) < int(b)}


def given_scales(ranges: Mapping[str, str]) -> dict[str, Scale]:
    """From `--scale NAME=LOW:HIGH`."""
    scales = {}
    for name, written in ranges.items():
        try:
            low, high = map(parse_number, re.split(r":|\.\.|(?<=\d)-", str(written), maxsplit=1))
            scales[plain_name(name)] = Scale.of(name, low, high)
        except ValueError:
            raise InputError(f"--scale {name}={written}: give the lowest and the highest rating, as in 1:7.") from None
    return scales


def read_scale_ratings(
    rows: Iterable[Row], utterances: Collection[Key], scales: Mapping[str, Scale], problems: Problems
) -> list[ScaleRating]:
    def scale_of(row: Row) -> Scale:
        if (name := plain_name(row.require("scale"))) not in scales:
            raise row.error(unknown("scale", row.get("scale"), scales))
        return scales[name]

    cells, ratings = RatingCells(utterances, problems), []
    for row in rows:
        key, task, rater = cells.about(row)
        scale = cells.read(row, "scale", scale_of)
        value = cells.read(row, "value", lambda row: row.number("value", rating_number))
        if scale and value is not None and not scale.low <= value <= scale.high:
            remedy = f"Fix it, or give the scale's ends with --scale {scale.scale}=LOW:HIGH."
            problems.add(
                row.error(f"{value:g} is not on {scale.scale}, from {scale.low:g} to {scale.high:g}. {remedy}")
            )
        elif key and task and rater and scale and value is not None:
            ratings.append(ScaleRating(*key, task, rater, scale.scale, value))
    return ratings
