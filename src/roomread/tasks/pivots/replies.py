"""Parsing PIVOTS' answers, with or without their ### markers. An ambiguous reply gives None."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from typing import TypeVar

from roomread.tasks.numerals import LISTED, NO_COUNT, WHOLE, with_plain_minus
from roomread.tasks.option_words import CORRECTION, FINAL, REFUSAL, REJECTED, RULED_OUT
from roomread.tasks.options import parse_option
from roomread.tasks.pivots.prompts import DIMENSIONS
from roomread.tasks.replies import is_disowned, shortened
from roomread.wrappers import with_marks_as, without_reasoning

T = TypeVar("T")
Vector = tuple[int, ...]

LETTERS = "ABCDE"
# Looking ahead finds a pair of markers even where a Markdown heading's ### comes before it.
_MARKED = re.compile(r"(?<!#)(?=###\s*([^#\n]+?)\s*###)")
_NOT_A_RATING = re.compile(
    r"(?i)\b(?:phase|step|pass|stage|frame|image|person)s? \d+"
    rf"|{WHOLE} ?(?:to |and |through |\.\. ?|- |[到至] ?){WHOLE}|(?m:^\d\. (?=\w))"
)
_NAMES = "|".join(DIMENSIONS.values())
_CUE = re.compile(
    r"(?i)(?:\b(?:score|rating|answer|pick|choose|give|rate|say)\b|评分|答案)"
    rf"[^\d\n.;。]{{0,60}}?\s*{WHOLE}{NO_COUNT}(?! or\b| ?或| ?还是)"
)
_SIX = re.compile(rf"(?<![\d,+-])(?<!\d, ){','.join([rf'[ ]*{LISTED}[ ]*'] * 6)}(?![ ]*,[ ]*[+-]?\d|\d)")
_NAMED = re.compile(rf"""\b((?i:{_NAMES})|[PIVOTS])\b(?: \(\w+\))?["']? ?[:=] ?["']?{WHOLE}(?! (?:or|to) [+-]?\d)""")
_PICTURE = re.compile(r"(?i:\b(?:image|frame|picture|photo)) ([A-E])\b")
_DOUBT = re.compile(
    r"(?i)\b(?:not|or|neither|nor|except|wrong|incorrect|exclude|eliminate|ruled? out)\b|n't|不是|或|还是"
)
_FRAMES = [f"the {place} image" for place in ("first", "second", "third", "fourth", "fifth")]


def read_score(reply: str | None) -> int | None:
    text = _cleaned(reply)
    marked = _marked(
        text, lambda payload: re.fullmatch(rf"(?:[^\d]*[:=] ?|\[ ?)?{WHOLE}(?: ?\]| ?\(.*\)|\.)?", payload)
    )
    found = [(at, match[1]) for at, match in marked]
    if not found:
        text = _NOT_A_RATING.sub(" ", text)
        found = [(match.end(), match[1]) for match in _CUE.finditer(text) if _is_meant(match)]
    if not found and len(re.findall(r"\d+", text)) == 1 and not _refuses(text):
        # A lone number is a rating if it ends its phrase, which it does not in "2 people talk".
        ending = re.finditer(rf"{WHOLE}(?=分? ?(?:$|[\n.,;:()\]#。-]|because\b))", text)
        found = [(match.end(), match[1]) for match in ending if _is_meant(match)]
    score = _final_answer(text, [(at, float(number)) for at, number in found])
    return int(score) if score is not None and score in range(-2, 3) else None


def read_vectors(reply: str | None, count: int) -> list[Vector] | None:
    """`count` sets of six ratings, in the order in which they were given."""
    text = _cleaned(reply)
    marked = _marked(text, _vectors_in)
    if count == 1:
        given = [(at, vectors) for at, vectors in marked] or [(len(text), [each]) for each in _vectors_in(text)]
    elif all(len(vectors) == 1 for _, vectors in marked):  # each direction between markers of its own, or none
        given = [(0, [vectors[0] for _, vectors in marked] or _vectors_in(text))]
    else:
        given = marked
    vectors = _final_answer(text, [(at, tuple(each)) for at, each in given])
    if not vectors or len(vectors) != count or any(value not in range(-2, 3) for each in vectors for value in each):
        return None
    return [tuple(map(int, each)) for each in vectors]


def read_letter(reply: str | None) -> str | None:
    text = re.sub(
        r"(?i)\b(first|second|third|fourth|fifth) frame", r"\1 image", _PICTURE.sub(r"Option \1", _cleaned(reply))
    )
    marked = _marked(text, lambda payload: parse_option(payload, _FRAMES))
    return _final_answer(text, marked) if marked else parse_option(text.replace("#", ""), _FRAMES)


def read_letters(reply: str | None, options: Sequence[str]) -> list[str] | None:
    """One or two options' positions, named by letter or by their words."""
    text = _cleaned(reply)
    marked = _marked(text, lambda payload: _letters_in(payload, options, bare=True))
    if marked and all(len(letters) == 1 for _, letters in marked):
        chosen = frozenset().union(*(letters for _, letters in marked))
    elif marked:
        chosen = _final_answer(text, marked) or frozenset()
    else:
        *before, stated = re.split(r"(?i)\banswers?(?: is| are)?\s*:?\s*(?=\S)", text)
        stated = stated.partition("\n\n")[0] if before else text
        chosen = _letters_in(stated, options, bare=len(stated) < 12)
    return sorted(chosen) if 1 <= len(chosen) <= 2 else None


def _cleaned(reply: str | None) -> str:
    text = unicodedata.normalize("NFKC", shortened(without_reasoning(reply or "")))
    # A model can pad a reply with thousands of spaces or empty lines, and each is tried as a start.
    text = re.sub(r"\n\s*\n", "\n\n", re.sub(r"[^\S\n]+", " ", text))
    text = re.sub("#{6}", "###", with_marks_as(text, "###", "###"))  # A marked answer may have its own markers too.
    return with_plain_minus(re.sub(r"[*`$]", "", text))


def _is_meant(rating: re.Match[str]) -> bool:
    """Whether the words around a rating neither deny it nor only suppose it."""
    text = rating.string
    if re.search(r"\bnot\b|n't|不", rating[0]) or is_disowned(text, rating.start()):
        return False
    return not REJECTED.match(text, rating.end())


def _marked(text: str, read: Callable[[str], T | None]) -> list[tuple[int, T]]:
    return [(match.start(), value) for match in _MARKED.finditer(text) if (value := read(match[1]))]


def _final_answer(text: str, found: Sequence[tuple[int, T]]) -> T | None:
    """Choose among answers that differ. The last one wins only if it is called final or follows a change of mind."""
    if not found:
        return None
    position, last = found[-1]
    others = [at for at, value in found if value != last]
    if others and not (FINAL.search(text, others[-1], position) or CORRECTION.search(text, others[-1], position)):
        return None
    return last


def _vectors_in(text: str) -> list[tuple[float, ...]]:
    if listed := [tuple(map(float, numbers)) for numbers in _SIX.findall(text)]:
        return listed
    letters = {name.casefold(): letter for letter, name in DIMENSIONS.items()}
    named = [(letters.get(name.casefold(), name), float(number)) for name, number in _NAMED.findall(text)]
    sets = [dict(named[at : at + 6]) for at in range(0, len(named), 6)]
    return [tuple(each[letter] for letter in DIMENSIONS) for each in sets] if all(len(s) == 6 for s in sets) else []


def _letters_in(text: str, options: Sequence[str], *, bare: bool) -> frozenset[str]:
    """The options that a text names, or none if its letters and its words disagree."""
    if bare and re.fullmatch(r"(?:[A-E]{2}|[a-eA-E](?:\W+(?:and )?[a-eA-E])*)\W*", text.strip(" [(")):
        return frozenset(re.findall("[A-E]", text.replace("and", "").upper()))
    without_asides = re.sub(r"\([a-z]+ [^()A-E]{1,200}\)", "", text)
    if _refuses(text) or _DOUBT.search(without_asides) or RULED_OUT.search(without_asides):
        return frozenset()
    if re.search(r"\b[F-HJ]\b", text):  # a cue's code, which is no option's position
        return frozenset()
    letters = frozenset(re.findall(r"(?<![\w'])([B-E]|A(?! (?!and\b)[a-z]))(?![\w'])", text))
    named = (re.search(rf"(?i)\b{re.escape(words)}s?\b", text) for words in options)
    by_words = frozenset(letter for letter, match in zip(LETTERS, named, strict=True) if match)
    return frozenset() if letters and by_words - letters else letters or by_words


def _refuses(text: str) -> bool:
    return bool(REFUSAL.search(re.sub(r"\W+", " ", text.casefold())))
