"""Distributions over emotions: from a model's replies, and from people's choices."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from roomread.tasks.emotion.labels import Labels
from roomread.tasks.option_words import REFUSAL, REJECTED, SUPPOSED
from roomread.tasks.replies import is_disowned, shortened
from roomread.wrappers import with_marks_as, without_reasoning

Distribution = list[float]

_STATED = re.compile(r"(?:\b(?:answer|emotion|label)(?: is)?\"?\s*:|\banswer is|答案是?:?|情绪是:?)\s*([^\n.,。]+)")
_NEGATED = re.compile(
    r"(?:\b(?:not|no|never|without|neither|nor|rather than|instead of|rule out|(?<!as )if)|n't)"
    r"\s*(?:(?!but )\w+ ){0,2}$"
    r"|(?:不(?![难过禁安由])|没有?|[并而]非|排除|毫无|是否)(?:(?![但而只])[\u4e00-\u9fff]){0,4} ?$"
)
# What follows the number shows whether it is only a part of a fraction, a range or a number with a comma.
_SHARE = r"""["']?\s*(?:[:=(|]\s*)?["']?(-?\d*\.?\d+(?:e[+-]?\d+)?) ?(%?)([.,:]\d| ?(?:[/⁄–~-]|to|or) ?\.?\d)?"""
_LIST_NUMBER = re.compile(r"(?m)(?:^|(?<=[^\W\d] )|(?<=[^\W\d], )) ?\d{1,2}[.)、] ?(?=[^\W\d])")


# Most samples are the same few words.
@functools.lru_cache(maxsize=4096)
def read_label(reply: str | None, labels: Labels) -> str | None:
    """The one label that a reply names. None if it names none, or several without choosing."""
    text = _cleaned(reply)
    first_line = text.partition("\n")[0]
    stated = " ".join(match[1] for match in _STATED.finditer(text) if not is_disowned(text, match.start()))
    if label := labels.find(first_line) if len(first_line) < 40 else None:
        listed = [line for line in text.split("\n") if labels.find(line) not in (None, label)]
        return None if listed or _named(stated, labels) - {label} else label
    if REFUSAL.search(re.sub(r"\W+", " ", text)):
        return None
    named = _named(stated, labels) or _named(text, labels)
    return named.pop() if len(named) == 1 else None


def read_probabilities(reply: str | None, labels: Labels) -> Distribution | None:
    """Stated numbers, scaled to sum to 1. A label that is left out has 0."""
    text, spellings = _cleaned(reply), labels.spellings()
    if text.count("{") > text.count("}"):  # It ran out of tokens, so the labels that are left out are unknown.
        return None
    stated: dict[str, float] = {}
    shares = re.findall(f"({_any_of(spellings)}){_SHARE}", _LIST_NUMBER.sub("", text))
    for word, number, percent, continuation in shares:
        value = float(number) / (100 if percent else 1)
        if continuation or not 0 <= value <= 100 or stated.setdefault(spellings[word], value) != value:
            return None
    return normalised([stated.get(name, 0.0) for name in labels.names])


def pooled(choices: Iterable[Mapping[str, Any]], names: Sequence[str]) -> Distribution | None:
    """Each rater spreads a weight of 1 over what they chose, and the raters are averaged."""
    by_rater: dict[str, Distribution] = {}
    for choice in choices:
        by_rater.setdefault(choice["rater"], [0.0] * len(names))[names.index(choice["emotion"])] += choice["weight"]
    shares = filter(None, map(normalised, by_rater.values()))
    return normalised([sum(column) for column in zip(*shares, strict=True)])


def normalised(weights: Sequence[float]) -> Distribution | None:
    return [weight / total for weight in weights] if (total := sum(weights)) > 0 else None


def _cleaned(reply: str | None) -> str:
    text = with_marks_as(shortened(without_reasoning(reply or "")), "\nanswer: ").strip()
    text = unicodedata.normalize("NFKC", text).casefold()
    text = re.sub(r"[*`#]", "", text).replace("_", " ").replace("’", "'")
    return re.sub(r"[^\S\n]+", " ", text).strip()


def _any_of(words: Iterable[str]) -> str:
    return "|".join(map(_whole, sorted(words, key=len, reverse=True)))


def _whole(word: str) -> str:
    """A pattern for a word that is no part of another word or number. Chinese has no spaces to tell by."""
    before = r"(?<!\d)(?<!\d[.,])" if word[:1].isdigit() else ""
    after = r"(?![.,]?\d)" if word[-1:].isdigit() else ""
    if not re.search(r"[\u3040-\u9fff]", word):
        before += "(?<![a-z])"
        after += r"(?![a-z]|-(?:free|less)\b)"
    return before + re.escape(word) + after


def _named(text: str, labels: Labels) -> set[str]:
    """The labels that a text names, other than to reject or to suppose them."""
    spellings = labels.spellings()
    named = set()
    for mention in re.finditer(_any_of(spellings), text):
        before = text[max(0, mention.start() - 30) : mention.start()]
        if not (_NEGATED.search(before) or SUPPOSED.search(before) or REJECTED.match(text, mention.end())):
            named.add(spellings[mention[0]])
    return named
