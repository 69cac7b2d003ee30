"""The rules by which the paper's Who scores were read from replies."""

import re

_LAST_CHARACTERS = 1200
# The first of these that matches gives the part of a reply that is read first.
_ANSWER_SECTIONS = (
    re.compile(r"(?s).*</think>(.*)"),
    re.compile(r"(?is).*\bassistant\b\s*[:\n](.*)"),
    re.compile(r"(?is)(?:.*\n|^)\s*(answer.*)"),
)

_LEADING = re.compile(r"^([A-D])\s*(?:[.):,]|$)")
_AFTER_ANSWER_CUE = re.compile(r"ANSWER\s*(?:IS)?\s*:?\s*\(?([A-D])\b")
_AFTER_CHOICE_OR_OPTION = re.compile(r"(?:CHOICE|OPTION)\s*(?:IS)?\s*:?\s*\(?([A-D])\b")
_STANDING_ALONE = re.compile(r"\b([A-D])\b")


def lenient_letter(reply: str) -> str | None:
    """Parse a letter as the paper's authors did, including their misreading of the article "a" as option A."""
    return _last_letter(_answer_section(reply)) or _last_letter(reply[-_LAST_CHARACTERS:])


def _answer_section(reply: str) -> str:
    for pattern in _ANSWER_SECTIONS:
        section = pattern.search(reply)
        if section:
            return section[1]
    return reply[-_LAST_CHARACTERS:]


def _last_letter(text: str) -> str | None:
    text = text.strip().upper()
    for rule in (_LEADING, _AFTER_ANSWER_CUE, _AFTER_CHOICE_OR_OPTION, _STANDING_ALONE):
        letters = rule.findall(text)
        if letters:
            return str(letters[-1])
    return None
