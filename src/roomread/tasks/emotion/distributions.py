"""Distributions over emotions: from a model's replies, and from people's choices."""

import functools
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from roomread.tasks.emotion.labels import Labels
from roomread.tasks.option_words import REFUSAL
from roomread.tasks.replies import shortened
from roomread.wrappers import with_marks_as, without_reasoning

Distribution = list[float]

_STATED = re.compile(r"(?:\b(?:answer|emotion|label)(?: is)?\"?\s*:|\banswer is|答案是?:?|情绪是:?)\s*([^\n.,。]+)")
_NEGATED = re.compile(r"(?:\b(?:not|no|never|without|nor)|n't|不|没有|不是|并非)\s*(?:(?!but )\w+ ){0,2}$")


# Most samples are the same few words.
@functools.lru_cache(maxsize=4096)
def read_label(reply: str | None, labels: Labels) -> str | None:
    """The one label that a reply names. None if it names none, or several without choosing."""
    text = _cleaned(reply)
    first_line, stated = text.partition("\n")[0], _STATED.findall(text)
    if label := labels.find(first_line) if len(first_line) < 40 else None:
        listed = [line for line in text.split("\n") if labels.find(line) not in (None, label)]
        return None if listed else label
    if REFUSAL.search(re.sub(r"\W+", " ", text)):
        return None
    named = _named(" ".join(stated), labels) or _named(text, labels)
    return named.pop() if len(named) == 1 else None


def read_probabilities(reply: str | None, labels: Labels) -> Distribution | None:
    """Stated numbers, scaled to sum to 1. A label that is left out has 0."""
    text, spellings = _cleaned(reply), labels.spellings()
    if text.count("{") > text.count("}"):  # It ran out of tokens, so the labels that are left out are unknown.
        return None
    stated: dict[str, float] = {}
    pairs = re.findall(rf"""({_any_of(spellings)})["']?\s*[:=(|]?\s*["']?(-?\d*\.?\d+(?:e-\d+)?)\s*(%?)""", text)
    for word, number, percent in pairs:
        value = float(number) / (100 if percent else 1)
        if not 0 <= value <= 100 or stated.setdefault(spellings[word], value) != value:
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
    return re.sub(r"[*`#]", "", text).replace("_", " ").replace("’", "'").strip()


def _any_of(words: Iterable[str]) -> str:
    """A pattern that matches any of the words. They must be whole words, except in Chinese, which has no spaces."""
    spelt = (
        re.escape(word) if re.search(r"[\u3040-\u9fff]", word) else rf"(?<![a-z]){re.escape(word)}(?![a-z])"
        for word in sorted(words, key=len, reverse=True)
    )
    return "|".join(spelt)


def _named(text: str, labels: Labels) -> set[str]:
    spellings = labels.spellings()
    mentions = re.finditer(_any_of(spellings), text)
    return {spellings[m[0]] for m in mentions if not _NEGATED.search(text[max(0, m.start() - 30) : m.start()])}
