"""Where a number in a reply starts and ends, so that no parser takes a part of one for the whole."""

import re

#: A signed number that is no part of a word, a time, a fraction or a range. It may stand between commas.
LISTED = (
    r"(?<![0-9A-Za-z_.+-])(?<!\d[:/⁄~])([+-]?\d{1,9}(?:\.\d{1,9})?)"
    r"(?![0-9A-Za-z_%/]|[.:⁄~-]\d| \d[/⁄]\d| and a half)"
)
#: The same, where a comma between digits belongs to the number.
WHOLE = rf"(?<!\d,){LISTED}(?!,\d)"
#: After a number: no noun follows, which would make it a count or a time, as in "2 people".
NO_COUNT = (
    r"(?! (?:(?:\w+ )?(?:people|persons|men|women|children|speakers|seconds|minutes|frames|times)"
    r"|second|minute|person|man|woman|of the(?:m| \w+))\b| ?(?:[个個位秒次人]|分钟))"
)

_MINUS = re.compile(r"(?:\b(?:minus|negative) |负|負|(?:(?<=[:=#\[,])|(?<=[:=,] ))[−–-] )(?=\d)|[−‐‒–]", re.IGNORECASE)

_DIGITS = r"\d+(?:\.\d+)?"
_ENGLISH = (
    r"\b(?:zero|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|(?:thir|four|fif|six|seven|eigh|nine)teen"
    r"|(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred|thousand|million|half)\b"
)
_CHINESE = "[零〇一二两兩三四五六七八九十百千万萬亿半]+"
_PART = rf"(?:{_DIGITS}|{_ENGLISH}|{_CHINESE})"
# What may stand between two parts of one number.
_LINK = (
    r"[,:/⁄^× -]| ?[–—~到至] ?| (?:to|point|and(?: a)?) "
    r"| ?(?:hours?|minutes?|mins?|h|m|小时|分钟|分|点)(?:,? and |, | )?"
)
_NUMBER = re.compile(rf"{_PART}(?:(?:{_LINK})?{_PART})*%?", re.IGNORECASE)


def with_plain_minus(text: str) -> str:
    """The text with a hyphen for each way to write a minus."""
    return _MINUS.sub("-", text)


def places_within_numbers(text: str) -> set[int]:
    """The positions at which a cut would part a number, such as 2:45, 5 to 10, twenty-five or 1 minute 5."""
    places: set[int] = set()
    for number in _NUMBER.finditer(text):
        places.update(range(number.start() + 1, number.end()))
    return places
