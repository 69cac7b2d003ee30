"""Parsing a yes or a no. An ambiguous reply gives None, never a guess."""

import re
import unicodedata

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


def parse_decision(reply: str | None, *, lettered: bool = False) -> bool | None:
    """True if a reply says yes, False if it says no, and None if it says neither or both.

    Args:
        reply: The model's text, with any reasoning.
        lettered: Also take A for yes and B for no.

    Example:
        >>> parse_decision("No, he is still talking.")
        False
    """
    text = shortened(without_reasoning(reply or ""))
    text = with_marks_as(with_json_stated(text, _JSON_KEYS), "\nfinal answer: ")
    text = unicodedata.normalize("NFKC", text).casefold()
    text = re.sub(r"[*_`#>$]|</?\w+", "", text)
    text = re.sub(r"[^\S\n]+", " ", text.replace("’", "'")).strip()
    words = _WORDS | (_LETTERS if lettered else {})
    word = rf"""[(\["']*({"|".join(sorted(words, key=len, reverse=True))}){_ENDS}"""
    starts = rf"(?:^|(?<![a-z]){_CUE}(?:option )?|[\n.!] *(?=[^\n.!]{{1,12}}[.!]?$))"
    stated = [match for match in re.finditer(rf"(final )?{starts}{word}", text) if _is_own(match)]
    if not stated:
        return None
    last = stated[-1]
    # "A. No" contradicts itself, and "Yes, no, maybe" is a list.
    following = re.match(rf"""[)\]"'.:,、\s-]*(?:or (?:maybe )?|或者?|还是)?{word}""", text[last.end() :])
    if following and words[following[1]] != words[last[2]]:
        return None
    if len({words[match[2]] for match in stated}) > 1 and not last[1]:
        return None
    return (
        None if _CORRECTION.search(text, last.end()) and _names_other(text[last.end() :], last[2]) else words[last[2]]
    )


def _is_own(statement: re.Match[str]) -> bool:
    """Whether it is not denied or supposed, as in "I would not say the answer is yes"."""
    return statement[0][0] in "\n.!" or not is_disowned(statement.string, statement.start())


def _names_other(text: str, word: str) -> bool:
    other = "no" if (_WORDS | _LETTERS)[word] else "yes"
    return bool(re.search(rf"\b{other}{_ENDS}", text))
