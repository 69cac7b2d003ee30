"""Ratings in the shapes that people keep them in, each turned into a row for every choice."""

import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace

from roomread.errors import InputError
from roomread.io import Column, Row, Table
from roomread.io.dialogues import DIALOGUE, EMOTION, RATER, TASK, UTTERANCE, WEIGHT, Key, parse_weight, task_in
from roomread.io.emotions import Labels
from roomread.io.problems import Problems
from roomread.io.sheets import Sheet

_OPTIONAL = tuple(replace(column, required=False) for column in (DIALOGUE, TASK, RATER))
_ITEM = Column("item", ("id", "item_id", "utterance_id"))
# The `dialogue` and `utterance` columns, or one `id` for both.
_LONG = ((UTTERANCE, EMOTION, WEIGHT, *_OPTIONAL), (_ITEM, EMOTION, WEIGHT, *_OPTIONAL))
_BY_UTTERANCE = ((UTTERANCE, *_OPTIONAL), (_ITEM, *_OPTIONAL))
_NOT_RATINGS = re.compile(r"(?i)^(?:total|sum|n|count|raters?|votes?|start|end|text|speaker|notes?|总计|合计|人数)$")
_NO_ANSWER = ("", "na", "n/a", "nan", "-", "-99", "(空)", "(跳过)")
_MOST_VOTES = 100_000


@dataclass(frozen=True)
class Reading:
    """What was made of one sheet."""

    sheet: Sheet
    shape: str
    rows: Sequence[Row]
    #: Whether the sheet names no task, so that it is taken for recognition.
    assumes_task: bool = False


def is_answer(cell: str | None) -> bool:
    return (cell or "").strip().casefold() not in _NO_ANSWER


def choice(place: str, key: tuple[str, object], task: str, rater: str, emotion: str, weight: str = "") -> Row:
    cells = {"dialogue": key[0], "utterance": str(key[1]), "task": task, "rater": rater, "emotion": emotion}
    return Row(place, {**cells, "weight": weight})


def read_by_utterance(sheet: Sheet, keys: Collection[Key], labels: Labels, problems: Problems) -> Reading | None:
    """A sheet whose rows name utterances: one choice a row, counts under each emotion, or a column for each rater."""
    if table := sheet.table(*_LONG):
        shape, rows = "a row for each choice", list(_long(table, sheet, keys))
    elif (table := sheet.table(*_BY_UTTERANCE)) and table.rows:
        others = [header for header in table.rows[0].others if not _NOT_RATINGS.match(header)]
        if sum(bool(labels.find(header)) for header in others) >= 2:
            shape = "a weight for each emotion" if "rater" in table.columns else "votes for each emotion"
            rows = list(_counts(table, others, sheet, keys, labels, problems))
        elif raters := [h for h in others if holds_emotions([row.others.get(h) for row in table], labels)]:
            shape = "a column for each rater"
            rows = [
                choice(f"{row.place}, column {rater!r}", *_about(row, sheet, keys), rater, row.others[rater] or "")
                for row in table
                for rater in raters
                if is_answer(row.others.get(rater))
            ]
        else:
            return None
    else:
        return None
    return Reading(sheet, shape, rows, "task" not in table.columns and sheet_task(sheet) is None)


def holds_emotions(cells: Sequence[str | None], labels: Labels) -> bool:
    """Whether most of a column's answers name emotions. The others are then taken for slips."""

    def is_known(cell: str) -> bool:
        try:
            return bool(labels.parse(cell))
        except ValueError:
            return False

    answers = [cell or "" for cell in cells if is_answer(cell)]
    return bool(answers) and sum(map(is_known, answers)) >= len(answers) / 2


def sheet_task(sheet: Sheet) -> str | None:
    return task_in(sheet.title) or task_in(sheet.path.stem)


def _about(row: Row, sheet: Sheet, keys: Collection[Key]) -> tuple[tuple[str, str], str]:
    """A row's dialogue and utterance as they are written, and its task."""
    dialogue, number = row.get("dialogue"), row.get("utterance") or row.get("item")
    if not dialogue and (both := re.fullmatch(r"(.+?)[-_ ](\d+)", number)):
        dialogue, number = both[1], both[2]
    if not dialogue and "dialogue" not in row.cells and len(dialogues := {name for name, _ in keys}) == 1:
        dialogue = dialogues.pop()
    return (dialogue, number), row.get("task") if "task" in row.cells else sheet_task(sheet) or "recognition"


def _long(table: Table, sheet: Sheet, keys: Collection[Key]) -> Iterator[Row]:
    seen: dict[object, int] = {}
    for row in (row for row in table if is_answer(row.get("emotion"))):
        about = _about(row, sheet, keys)
        seen[about] = seen.get(about, 0) + 1
        rater = row.get("rater") if "rater" in table.columns else anonymous(sheet, seen[about])
        yield choice(row.place, *about, rater, row.get("emotion"), row.get("weight"))


def _counts(
    table: Table, headers: Sequence[str], sheet: Sheet, keys: Collection[Key], labels: Labels, problems: Problems
) -> Iterator[Row]:
    for row in table:
        weights: dict[str, float] = {}
        for header in (header for header in headers if is_answer(row.others.get(header))):
            with problems.noted():
                if labels.find(header):
                    weights[header] = replace(row, cells=row.others).parse(header, parse_weight)
                elif re.fullmatch(r"[\d.,%]+", (row.others[header] or "").strip()):
                    _refuse_column(sheet, header, labels)
        about = _about(row, sheet, keys)
        are_votes = all(each.is_integer() for each in weights.values()) and sum(weights.values()) <= _MOST_VOTES
        if "rater" in table.columns or not are_votes:
            rater = row.get("rater") if "rater" in table.columns else anonymous(sheet, "pooled")
            yield from (choice(row.place, *about, rater, header, repr(weight)) for header, weight in weights.items())
        else:
            votes = (header for header, count in weights.items() for _ in range(int(count)))
            yield from (choice(row.place, *about, anonymous(sheet, n), vote) for n, vote in enumerate(votes, 1))


def _refuse_column(sheet: Sheet, header: str, labels: Labels) -> None:
    try:
        labels.parse(header)
    except ValueError as error:
        raise InputError(f"{sheet.name}: the column {error}. If it holds no votes, remove it.") from None


def anonymous(sheet: Sheet, number: object) -> str:
    return f"{' '.join(filter(None, (sheet.path.stem, sheet.title)))} {number}"


def background_of(sheet: Sheet, columns: Sequence[Column]) -> list[Row] | None:
    """A sheet with a row for each dialogue, such as its genre and location."""
    table = None if sheet.table((UTTERANCE,), (EMOTION,)) else sheet.table((DIALOGUE, *columns))
    return [row for row in table if row.get("dialogue")] if table and len(table.columns) > 1 else None
