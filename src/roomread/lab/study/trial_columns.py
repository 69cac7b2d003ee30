"""Which columns of a table of trials hold ratings, and which rows are practice or attention checks."""

import functools
import re
from collections.abc import Mapping, Sequence

from roomread.errors import InputError
from roomread.io import Column
from roomread.io.values import read_list, truth_word
from roomread.lab.study.answers import ATTENTION, Vocabulary
from roomread.lab.study.trial_table import TrialTable, ambiguous, joined
from roomread.tasks.emotion.dialogues import EMOTION, task_in

_NOT_RATINGS = re.compile(r"(?i)^(?:total|sum|n|count|raters?|votes?|start|end|text|speaker|notes?|总计|合计|人数)$")
_INTENDED = re.compile(r"(?i)intend|target|expect|correct|corr_?ans|^choices$|^options$|预期|目标")
_RESPONSE = re.compile(r"(?i)(?<![a-z])(?:responses?|resp|answer|choice|keys|回答|反应)(?![a-z])(?![_ ]?time)")
_TIMING = re.compile(r"(?i)(?:^|[._ ])(?:rt|started|stopped|duration|time|history|corr)$")
_KIND_COLUMNS = ("task", "trial_type", "condition", "block", "phase", "type", "test_part", "trial_tag", "trial_name")
_NO_RATING = re.compile(r"(?i)practi[cs]e|instruct|fixation|consent|debrief|welcome|demograph|练习|指导语")


class RatingColumns:
    def __init__(self, table: TrialTable, words: Vocabulary, chosen: Mapping[str, str]) -> None:
        self.table, self.words, self.chosen = table, words, chosen
        #: The columns of chosen emotions; of a number for one emotion; and of a number on a scale.
        self.choices: list[str] = []
        self.weights: dict[str, str] = {}
        self.scales: dict[str, str] = {}
        self._find_columns()

    @functools.cached_property
    def row_kinds(self) -> list[str]:
        """Each row's kind: `check`, `other`, or empty for a rating."""
        table = self.table

        @functools.cache
        def kind_of(cells: tuple[str, ...]) -> str:
            return (
                "check" if any(map(ATTENTION.search, cells)) else "other" if any(map(_NO_RATING.search, cells)) else ""
            )

        columns = [cells for name in _KIND_COLUMNS if (cells := table.named(name))]
        for header, cells in table.columns.items():
            if re.search(r"(?i)attention|attn|catch|practi[cs]e", header) and not self.words.holds_emotions(cells):
                columns.append([header if truth_word(cell) in ("true", "1", "yes") else "" for cell in cells])
        prompts = functools.cache(lambda cell: "attention" if ATTENTION.search(cell) else "")
        columns.append(list(map(prompts, table.cells("stimulus"))))
        return list(map(kind_of, zip(*columns, strict=True)))

    def _find_columns(self) -> None:
        table, words = self.table, self.words
        rated = [at for at, kind in enumerate(self.row_kinds) if not kind]
        free = {
            header: [cells[at] for at in rated]
            for header, cells in table.columns.items()
            if header not in table.roles.values() and not (_NOT_RATINGS.match(header) or _TIMING.search(header))
        }
        numeric = [header for header, cells in free.items() if words.holds_numbers(cells)]
        for header in numeric:
            bare = _RESPONSE.sub("", re.sub(r"(?i) \(.*\)$|slider|rating", "", header))
            # In PsychoPy, a column without a component's name is one of the stimulus's own.
            if table.tool == "PsychoPy" and bare == header:
                continue
            if label := words.labels.find(bare.strip("._ ")):
                self.weights[header] = label
            elif scale := words.scale_within(header):
                self.scales[header] = scale
        named = [name for each in self.chosen.get("emotion", "").split("+") for name in free if _is_called(name, each)]
        self.weights = self.weights if len(self.weights) > 1 and not named else {}
        if self.weights and "rater" not in table.roles and not table.tool:
            for header in (each for each in numeric if each not in self.weights and each not in self.scales):
                self._refuse_unknown(header)
        elif not self.weights:
            self.choices = named or self._choice_columns(free, numeric)

    def _choice_columns(self, free: Mapping[str, Sequence[str]], numeric: Sequence[str]) -> list[str]:
        table, plain = self.table, functools.cache(plain_cell)
        free = {name: list(map(plain, cells)) for name, cells in free.items() if not _INTENDED.search(name)}
        found = [header for header, cells in free.items() if self.words.holds_emotions(cells)]
        responses = [
            name
            for name in free
            if _RESPONSE.search(name) and name not in self.scales and self.words.sample(free[name])
        ]
        if found and responses and not set(found) & set(responses):
            raise ambiguous(table.sheet, "emotion", [found[0], responses[0]], " Answers must be words, and not codes.")
        if not found:
            if coded := [name for name in responses if name in numeric and not self.scales]:
                raise InputError(
                    f"{table.sheet.name}: the column {coded[0]!r} holds numbers, such as "
                    f"{self.words.sample(free[coded[0]])[0]}. "
                    "Export each chosen emotion as a word, or name the scale that they are on with --scale "
                    "NAME=LOW:HIGH "
                    "and put that name in the header."
                )
            # Its cells are then named one by one as unknown emotions.
            return [header] if (header := EMOTION.header_in(list(free))) and not self.scales else []
        is_by_rater = "rater" in table.roles or table.tool or EMOTION.header_in(found) or responses
        kept = found[:1]
        for header in found[1:]:
            rivals = [each for each in kept if is_by_rater and task_in(each) == task_in(header)]
            for rival in rivals:
                both = [
                    pair for pair in zip(free[rival], free[header], strict=True) if all(map(self.words.is_answer, pair))
                ]
                if both and any(self.words.labels.find(a) != self.words.labels.find(b) for a, b in both):
                    raise ambiguous(table.sheet, "emotion", [rival, header], " Join several with +.")
                if both:
                    break
            else:
                kept.append(header)
        return kept

    def _refuse_unknown(self, header: str) -> None:
        try:
            self.words.labels.parse(header)
        except ValueError as error:
            remedy = "If it holds no votes, call it `notes`."
            raise InputError(f"{self.table.sheet.name}: the column {error}. {remedy}") from None

    @property
    def has_a_column_for_each_rater(self) -> bool:
        is_plain = "rater" not in self.table.roles and not self.table.tool
        return (
            is_plain
            and bool(self.choices)
            and not any(EMOTION.header_in([h]) or task_in(h) or _RESPONSE.search(h) for h in self.choices)
        )

    @property
    def responses(self) -> list[Sequence[str]]:
        """The cells of each column that could hold the answer to an attention check."""
        return [
            cells
            for name, cells in self.table.columns.items()
            if name in self.choices or (_RESPONSE.search(name) and not (_INTENDED.search(name) or _TIMING.search(name)))
        ]


def _is_called(header: str, name: str) -> bool:
    return bool(name and Column(name).header_in([header, header.partition(" (")[0]]))


def plain_cell(cell: str) -> str:
    """PsychoPy writes several choices as a list."""
    return joined(listed) if isinstance(listed := read_list(cell), list) else cell.strip()
