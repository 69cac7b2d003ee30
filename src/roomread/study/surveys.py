"""Ratings with a row for each participant and a column for each question, as survey tools export them."""

import itertools
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from roomread.io import Column, Row, plain_name
from roomread.io.dialogues import RATER, Key, task_in
from roomread.io.emotions import Labels
from roomread.io.grids import Line
from roomread.io.sheets import Sheet
from roomread.study.ratings import anonymous, choice, holds_emotions, is_answer, sheet_task

_PARTICIPANT = Column("rater", ("ResponseId", "Respondent ID", *RATER.aliases, "id", "序号", "编号"))
_QUESTION_CODE = re.compile(r"(?:\d+_)?Q(?:ID)?\d+(?:[._#]\d+)*", re.IGNORECASE)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?%?")
_TASK_WORD = re.compile(r"recog\w*?(?=_|$)|predict\w*?(?=_|$)|识别|预测")
_HEADER_WITHIN_ROWS = 10


@dataclass(frozen=True)
class Target:
    """What a column's answers are about. With an `emotion`, they are its weights."""

    dialogue: str = ""
    utterance: str = ""
    task: str = ""
    emotion: str = ""


@dataclass(frozen=True)
class Question:
    at: int
    header: str
    #: What the rows under the header say of it.
    wording: str
    is_numeric: bool


@dataclass(frozen=True)
class Survey:
    sheet: Sheet
    questions: list[Question]
    responses: list[Line]
    participant_at: int | None
    #: The responses that the survey tool marks as its author's previews.
    previews: int

    @classmethod
    def read(cls, sheet: Sheet, keys: Collection[Key], labels: Labels) -> "Survey | None":
        if not sheet.lines:
            return None
        start = _header_at(sheet.lines[:_HEADER_WITHIN_ROWS])
        header, body = [cell.strip() for cell in sheet.lines[start][1]], sheet.lines[start + 1 :]
        body = [(number, cells + [""] * (len(header) - len(cells))) for number, cells in body]
        wordings = body[: _wording_rows(header, body, labels)]
        responses = [line for line in body[len(wordings) :] if "Survey Preview" not in line[1]]
        questions, others = [], []
        for at, title in enumerate(header):
            cells = [cells[at] for _, cells in responses]
            answers = [cell.strip() for cell in cells if is_answer(cell)]
            wording = " ".join(" ".join(row[at] for _, row in wordings if not row[at].startswith("{")).split())
            is_numeric = bool(answers) and all(map(_NUMBER.fullmatch, answers))
            names_emotion = _emotion_in(title, labels) or _QUESTION_CODE.fullmatch(title)
            if holds_emotions(cells, labels) or (is_numeric and names_emotion):
                questions.append(Question(at, title or f"column {at + 1}", wording, is_numeric))
            elif answers and not is_numeric:
                others.append(Question(at, title, wording, False))
        participant = _PARTICIPANT.header_in(header)
        previews = len(body) - len(wordings) - len(responses)
        survey = cls(sheet, questions, responses, header.index(participant) if participant else None, previews)
        if not questions:
            return None
        # A column that names an utterance holds ratings, however few of its words are known.
        questions += [each for each in others if survey.named_target(each, keys, labels)]
        return survey

    def named_target(self, question: Question, keys: Collection[Key], labels: Labels) -> Target | None:
        """What a header such as `bridge-3`, `bridge_3_prediction` or `bridge-3 anger` says by itself."""
        emotion = _emotion_in(question.header, labels) if question.is_numeric else ""
        if (question.is_numeric and not emotion) or _QUESTION_CODE.fullmatch(question.header):
            return None
        name = plain_name(_TASK_WORD.sub("", plain_name(question.header)))
        name = name.rpartition("_")[0] if emotion else name
        dialogues = {dialogue for dialogue, _ in keys}
        task = task_in(question.header) or sheet_task(self.sheet) or "recognition"
        for dialogue in dialogues:
            opening = f"(?:{re.escape(plain_name(dialogue))}_){'?' * (len(dialogues) == 1)}"
            if match := re.fullmatch(rf"{opening}(?:u|utt|utterance)?_?(\d+)", name):
                return Target(dialogue, match[1], task, emotion)
        return None

    def likely_target(self, question: Question, utterances: Mapping[Key, Mapping[str, Any]], labels: Labels) -> Target:
        """A suggestion, from the utterance that a question quotes, for the user to check."""
        text = f"{question.header} {question.wording}"
        quoted = [
            key for key, each in utterances.items() if each["text"] and plain_name(each["text"]) in plain_name(text)
        ]
        dialogue, number = quoted[-1] if len({name for name, _ in quoted}) == 1 else ("", "")
        task = task_in(text) or ("prediction" if re.search(r"(?i)\bnext\b|下一|接下来", text) else None)
        emotion = _emotion_in(text, labels) if question.is_numeric else ""
        return Target(dialogue, str(number), task or sheet_task(self.sheet) or "recognition", emotion)

    def choices(self, targets: Mapping[Question, Target]) -> Iterator[Row]:
        for count, (number, cells) in enumerate(self.responses, 1):
            written = "" if self.participant_at is None else cells[self.participant_at].strip()
            rater = written or anonymous(self.sheet, count)
            for question, target in targets.items():
                if is_answer(cell := cells[question.at]):
                    place = f"{self.sheet.place} {number}, column {question.header!r}"
                    answer = (target.emotion, cell) if target.emotion else (cell, "")
                    yield choice(place, (target.dialogue, target.utterance), target.task, rater, *answer)


def _header_at(top: list[Line]) -> int:
    """The first row that is mostly filled. A title with a comma or two in it ends before the row under it does."""
    filled = [[at for at, cell in enumerate(cells) if cell.strip()] for _, cells in top]
    most = max(map(len, filled))
    full = [at for at, own in enumerate(filled) if len(own) > most / 2]
    titles = {
        at for at, below in itertools.pairwise(full) if len(filled[at]) <= 3 and filled[at][-1] < filled[below][-1]
    }
    return next(at for at in full if at not in titles)


def _wording_rows(header: list[str], body: list[Line], labels: Labels) -> int:
    """Survey tools put each question's wording under its code, and Qualtrics its own id under that."""
    for at, (_, cells) in enumerate(body[:2]):
        if any(cell.startswith('{"ImportId"') for cell in cells):
            return at + 1
    coded = [cell for title, cell in zip(header, body[0][1], strict=False) if title and cell.strip()] if body else []
    is_response = any(holds_emotions([cell], labels) or _NUMBER.fullmatch(cell.strip()) for cell in coded[1:] or coded)
    return int(len(body) > 1 and len(coded) > sum(map(bool, header)) / 2 and not is_response)


def _emotion_in(text: str, labels: Labels) -> str:
    """The emotion that ends a header or a question, as in `How much? - Anger`."""
    return labels.find(re.split(r"[-–—_:：\[(（\s]+", text.strip(" ])）"))[-1]) or ""
