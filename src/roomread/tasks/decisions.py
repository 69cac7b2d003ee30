"""Parsing a yes or a no. An ambiguous reply gives None, never a guess."""

import functools
import re
import unicodedata
from collections.abc import Mapping
from typing import NamedTuple

from roomread.tasks.replies import is_disowned, shortened, with_json_stated
from roomread.wrappers import with_marks_as, without_reasoning

_WORDS = {
    **dict.fromkeys(("yes", "yeah", "yep", "true", "oui", "ja", "sí", "sì", "sim", "да"), True),
    **dict.fromkeys(("是的", "是", "应该", "はい"), True),
    **dict.fromkeys(("no", "nope", "not yet", "not now", "false", "non", "nein", "não", "нет"), False),
    **dict.fromkeys(("不是", "不应该", "否", "不", "いいえ"), False),
}
_LETTERS = {"a": True, "b": False}
_JSON_KEYS = ("final_answer", "answer", "decision", "should_speak", "speak")
# The word must end its phrase, which it does not in "No one is speaking" or "Yes or no".
_ENDS = (
    r"""(?=[)\]"']*(?:[ \t]*(?:$|[\n,;:!(。、–—]|\.(?!\d)|- )| (?:because|since|as|she|he|they|the|it|i|yes|no)\b))"""
)
# The 是 of 答案是 means "is", and never yes.
_CUE = r"(?:(?:answer|decision|verdict|response)(?: is| would be)?|答案(?:是|为|(?!是(?!的))))\s*(?::\s*)?"
_CORRECTION = re.compile(r"\b(?:wait|actually|on second thought)\b")


class _Vocabulary(NamedTuple):
    """The words for yes and no, and the patterns that find one as the group `word`."""

    meanings: Mapping[str, bool]
    #: At the reply's start, after a cue, or as a short last sentence.
    statement: re.Pattern[str]
    #: Right after another such word.
    sequel: re.Pattern[str]


def parse_decision(reply: str | None, *, lettered: bool = False) -> bool | None:
    """True if a reply says yes, False if it says no, and None if it says neither or both.

    Args:
        reply: The model's text, with any reasoning.
        lettered: Also take A for yes and B for no.

    Example:
        >>> parse_decision("No, he is still talking.")
        False
    """
    text = _cleaned(reply or "")
    vocabulary = _vocabulary(lettered)
    statements = [match for match in vocabulary.statement.finditer(text) if _is_meant(match)]
    if not statements:
        return None
    last = statements[-1]
    decision = vocabulary.meanings[last["word"]]
    rest = text[last.end() :]

    # "A. No" contradicts itself, and "Yes, no, maybe" is a list.
    sequel = vocabulary.sequel.match(rest)
    if sequel and vocabulary.meanings[sequel["word"]] != decision:
        return None
    is_contradicted = any(vocabulary.meanings[statement["word"]] != decision for statement in statements)
    if is_contradicted and not last["final"]:
        return None
    opposite = "no" if decision else "yes"
    changes_mind = _CORRECTION.search(text, last.end()) and re.search(rf"\b{opposite}{_ENDS}", rest)
    return None if changes_mind else decision


def _cleaned(reply: str) -> str:
    text = shortened(without_reasoning(reply))
    text = with_json_stated(text, _JSON_KEYS)
    text = with_marks_as(text, "\nfinal answer: ")
    text = unicodedata.normalize("NFKC", text).casefold()
    text = re.sub(r"[*_`#>$]|</?\w+", "", text)
    text = text.replace("’", "'")
    return re.sub(r"[^\S\n]+", " ", text).strip()


@functools.cache
def _vocabulary(lettered: bool) -> _Vocabulary:
    meanings = _WORDS | _LETTERS if lettered else _WORDS
    any_word = "|".join(sorted(meanings, key=len, reverse=True))
    word = rf"""[(\["']*(?P<word>{any_word}){_ENDS}"""
    start = rf"(?:^|(?<![a-z]){_CUE}(?:option )?|[\n.!] *(?=[^\n.!]{{1,12}}[.!]?$))"
    return _Vocabulary(
        meanings,
        statement=re.compile(rf"(?P<final>final )?{start}{word}"),
        sequel=re.compile(rf"""[)\]"'.:,、\s-]*(?:or (?:maybe )?|或者?|还是)?{word}"""),
    )


def _is_meant(statement: re.Match[str]) -> bool:
    """Whether it is not denied or supposed, as in "I would not say the answer is yes"."""
    is_own_sentence = statement[0][0] in "\n.!"
    return is_own_sentence or not is_disowned(statement.string, statement.start())
