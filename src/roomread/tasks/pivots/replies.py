"""Parsing PIVOTS' answers, with or without their ### markers. An ambiguous reply gives None."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

from roomread.tasks.numerals import LISTED, NO_COUNT, WHOLE, with_plain_minus
from roomread.tasks.options import parse_option
from roomread.tasks.phrases import CORRECTION, FINAL, REJECTED, RULED_OUT
from roomread.tasks.pivots.prompts import DIMENSIONS
from roomread.tasks.replies import is_disowned, is_refusal, shortened
from roomread.wrappers import with_marks_as, without_reasoning

_T = TypeVar("_T")
Vector = tuple[int, ...]
#: Six numbers as they were written, which may not be on the scale.
_Numbers = tuple[float, ...]

LETTERS = "ABCDE"
_SCALE = range(-2, 3)
_VECTOR_LENGTH = len(DIMENSIONS)
#: A shorter answer can only be letters, even if they are in lower case.
_SHORTEST_PHRASE = 12

# Looking ahead finds a pair of markers even where a Markdown heading's ### comes before it.
_MARKED = re.compile(r"(?<!#)(?=###\s*([^#\n]+?)\s*###)")
_MARKED_SCORE = re.compile(rf"(?:[^\d]*[:=] ?|\[ ?)?{WHOLE}(?: ?\]| ?\(.*\)|\.)?")
# A lone number is a rating if it ends its phrase, which it does not in "2 people talk".
_LONE_SCORE = re.compile(rf"{WHOLE}(?=分? ?(?:$|[\n.,;:()\]#。-]|because\b))")
_NOT_A_RATING = re.compile(
    r"(?i)\b(?:phase|step|pass|stage|frame|image|person)s? \d+"
    rf"|{WHOLE} ?(?:to |and |through |\.\. ?|- |[到至] ?){WHOLE}|(?m:^\d\. (?=\w))"
)
_LETTERS_BY_DIMENSION = {name.casefold(): letter for letter, name in DIMENSIONS.items()}
_NAMES = "|".join(DIMENSIONS.values())
_CUED_SCORE = re.compile(
    r"(?i)(?:\b(?:score|rating|answer|pick|choose|give|rate|say)\b|评分|答案)"
    rf"[^\d\n.;。]{{0,60}}?\s*{WHOLE}{NO_COUNT}(?! or\b| ?或| ?还是)"
)
_SIX_NUMBERS = ",".join([rf"[ ]*{LISTED}[ ]*"] * _VECTOR_LENGTH)
_LISTED_VECTOR = re.compile(rf"(?<![\d,+-])(?<!\d, ){_SIX_NUMBERS}(?![ ]*,[ ]*[+-]?\d|\d)")
_NAMED_RATING = re.compile(
    rf"""\b((?i:{_NAMES})|[PIVOTS])\b(?: \(\w+\))?["']? ?[:=] ?["']?{WHOLE}(?! (?:or|to) [+-]?\d)"""
)
_PICTURE = re.compile(r"(?i:\b(?:image|frame|picture|photo)) ([A-E])\b")
_DOUBT = re.compile(
    r"(?i)\b(?:not|or|neither|nor|except|wrong|incorrect|exclude|eliminate|ruled? out)\b|n't|不是|或|还是"
)
_NTH_FRAME = re.compile(r"(?i)\b(first|second|third|fourth|fifth) frame")
_FRAMES = [f"the {place} image" for place in ("first", "second", "third", "fourth", "fifth")]
_ANSWER_CUE = re.compile(r"(?i)\banswers?(?: is| are)?\s*:?\s*(?=\S)")
_ONLY_LETTERS = re.compile(r"(?:[A-E]{2}|[a-eA-E](?:\W+(?:and )?[a-eA-E])*)\W*")
_LETTER = re.compile(r"(?<![\w'])([B-E]|A(?! (?!and\b)[a-z]))(?![\w'])")
_ASIDE = re.compile(r"\([a-z]+ [^()A-E]{1,200}\)")
# A cue's code, which is no option's position.
_CUE_CODE = re.compile(r"\b[F-HJ]\b")


@dataclass
class _Answer(Generic[_T]):
    position: int
    value: _T


def read_score(reply: str | None) -> int | None:
    """One rating, from -2 to 2."""
    text = _cleaned(reply)
    marked = _marked_answers(text, _MARKED_SCORE.fullmatch)
    scores = [_Answer(answer.position, float(answer.value[1])) for answer in marked]
    if not scores:
        text = _NOT_A_RATING.sub(" ", text)
        scores = _meant_scores(_CUED_SCORE, text)
    if not scores and _has_one_number(text) and not is_refusal(text.casefold()):
        scores = _meant_scores(_LONE_SCORE, text)
    score = _final_answer(text, scores)
    if score is None or score not in _SCALE:
        return None
    return int(score)


def read_vectors(reply: str | None, count: int) -> list[Vector] | None:
    """`count` sets of six ratings, in the order in which they were given."""
    stated = _stated_vectors(_cleaned(reply), count)
    if not stated or len(stated) != count:
        return None
    vectors = []
    for numbers in stated:
        if any(number not in _SCALE for number in numbers):
            return None
        vectors.append(tuple(int(number) for number in numbers))
    return vectors


def read_letter(reply: str | None) -> str | None:
    """The letter of one of five frames."""
    text = _cleaned(reply)
    text = _PICTURE.sub(r"Option \1", text)
    text = _NTH_FRAME.sub(r"\1 image", text)
    marked = _marked_answers(text, lambda payload: parse_option(payload, _FRAMES))
    if marked:
        return _final_answer(text, marked)
    return parse_option(text.replace("#", ""), _FRAMES)


def read_letters(reply: str | None, options: Sequence[str]) -> list[str] | None:
    """One or two options' positions, named by letter or by their words."""
    text = _cleaned(reply)
    marked = _marked_answers(text, lambda payload: _letters_in(payload, options, may_be_bare=True))
    chosen: set[str] = set()
    if not marked:
        stated = _stated_answer(text)
        chosen = _letters_in(stated, options, may_be_bare=len(stated) < _SHORTEST_PHRASE)
    elif all(len(answer.value) == 1 for answer in marked):  # Each letter has markers of its own.
        for answer in marked:
            chosen |= answer.value
    else:
        chosen = _final_answer(text, marked) or set()
    return sorted(chosen) if 1 <= len(chosen) <= 2 else None


def _cleaned(reply: str | None) -> str:
    text = shortened(without_reasoning(reply or ""))
    text = unicodedata.normalize("NFKC", text)
    # A model can pad a reply with thousands of spaces or empty lines, and each is tried as a start.
    text = re.sub(r"[^\S\n]+", " ", text)
    text = re.sub(r"\n\s*\n", "\n\n", text)
    text = with_marks_as(text, "###", "###")
    text = text.replace("######", "###")  # A marked answer may have its own markers too.
    text = re.sub(r"[*`$]", "", text)
    return with_plain_minus(text)


def _marked_answers(text: str, read: Callable[[str], _T | None]) -> list[_Answer[_T]]:
    """What `read` finds between each pair of markers."""
    answers = []
    for match in _MARKED.finditer(text):
        value = read(match[1])
        if value:
            answers.append(_Answer(match.start(), value))
    return answers


def _final_answer(text: str, answers: Sequence[_Answer[_T]]) -> _T | None:
    """Choose among answers that differ. The last one wins only if it is called final or follows a change of mind."""
    if not answers:
        return None
    last = answers[-1]
    disagreeing = [answer for answer in answers if answer.value != last.value]
    if not disagreeing:
        return last.value
    start = disagreeing[-1].position
    overrules = FINAL.search(text, start, last.position) or CORRECTION.search(text, start, last.position)
    return last.value if overrules else None


def _has_one_number(text: str) -> bool:
    return len(re.findall(r"\d+", text)) == 1


def _meant_scores(pattern: re.Pattern[str], text: str) -> list[_Answer[float]]:
    return [_Answer(match.end(), float(match[1])) for match in pattern.finditer(text) if _is_meant(match)]


def _is_meant(rating: re.Match[str]) -> bool:
    """Whether the words around a rating neither deny it nor only suppose it."""
    text = rating.string
    if re.search(r"\bnot\b|n't|不", rating[0]) or is_disowned(text, rating.start()):
        return False
    return not REJECTED.match(text, rating.end())


def _stated_vectors(text: str, count: int) -> list[_Numbers] | None:
    marked = _marked_answers(text, _vectors_in)
    if not marked:
        vectors = _vectors_in(text)
        is_one_repeated = count == 1 and len(set(vectors)) == 1
        return vectors[:1] if is_one_repeated else vectors
    each_has_own_markers = all(len(answer.value) == 1 for answer in marked)
    if count != 1 and each_has_own_markers:
        return [answer.value[0] for answer in marked]
    return _final_answer(text, marked)


def _vectors_in(text: str) -> list[_Numbers]:
    """The lists of six numbers, or else the sets of six named ones."""
    listed = _LISTED_VECTOR.findall(text)
    if listed:
        return [tuple(map(float, numbers)) for numbers in listed]
    named = _NAMED_RATING.findall(text)
    vectors = []
    for start in range(0, len(named), _VECTOR_LENGTH):
        ratings = {}
        for name, number in named[start : start + _VECTOR_LENGTH]:
            letter = _LETTERS_BY_DIMENSION.get(name.casefold(), name)
            ratings[letter] = float(number)
        if len(ratings) != _VECTOR_LENGTH:
            return []
        vectors.append(tuple(ratings[letter] for letter in DIMENSIONS))
    return vectors


def _stated_answer(text: str) -> str:
    """The paragraph after the last "Answer:", or the whole text if it has none."""
    pieces = _ANSWER_CUE.split(text)
    if len(pieces) == 1:
        return text
    return pieces[-1].partition("\n\n")[0]


def _letters_in(text: str, options: Sequence[str], *, may_be_bare: bool) -> set[str]:
    """The options that a text names, or none if its letters and its words disagree."""
    if may_be_bare and _ONLY_LETTERS.fullmatch(text.strip(" [(")):
        return set(re.findall("[A-E]", text.replace("and", "").upper()))
    without_asides = _ASIDE.sub("", text)
    is_doubtful = is_refusal(text.casefold()) or _DOUBT.search(without_asides) or RULED_OUT.search(without_asides)
    if is_doubtful or _CUE_CODE.search(text):
        return set()

    by_letter = set(_LETTER.findall(text))
    by_words = set()
    for letter, option in zip(LETTERS, options, strict=True):
        if re.search(rf"(?i)\b{re.escape(option)}s?\b", text):
            by_words.add(letter)
    if not by_letter:
        return by_words
    return by_letter if by_words <= by_letter else set()
