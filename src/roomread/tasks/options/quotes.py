"""Finding the places where a reply gives an option's whole text."""

import bisect
import functools
import re
from collections.abc import Mapping
from typing import NamedTuple

from roomread.tasks.numerals import places_within_numbers
from roomread.tasks.phrases import HIDDEN, UNSPACED

# A number keeps its sign and its point. In a script without spaces, each character is a word.
_WORD = re.compile(
    rf"(?:(?<![0-9A-Za-z.)-])-)?(?:\d+\.\d+|(?<![\w.)])\.\d+|\d+)|[{UNSPACED}]|[^\W\d_{UNSPACED}]+",
)
_BREAK = re.compile(r"[.:;\n。]")
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")


class Quote(NamedTuple):
    start: int
    end: int
    #: More than one where options have the same words.
    labels: frozenset[str]
    words: tuple[str, ...]

    @property
    def is_short(self) -> bool:
        """Whether it has fewer than three words. Two Chinese characters make about one."""
        characters = sum(bool(_UNSPACED_CHARACTER.match(word)) for word in self.words)
        return len(self.words) - characters / 2 < 3


class _Span(NamedTuple):
    start: int
    end: int


class _Words:
    """A text's words in lower case, so that case and punctuation do not matter, with their places."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.matches = list(_WORD.finditer(text.replace("−", "-")))
        self.words = tuple(match[0].casefold() for match in self.matches)

    def gap_before(self, index: int) -> str:
        """The spaces and punctuation before a word, or after the last one."""
        start = self.matches[index - 1].end() if index else 0
        end = self.matches[index].start() if index < len(self.matches) else len(self.text)
        return self.text[start:end]


_option_words = functools.lru_cache(maxsize=1024)(_Words)


class QuotedOptions:
    """The options that a text quotes, other than inside a longer option."""

    def __init__(self, text: str, options: Mapping[str, str]) -> None:
        self._reply = _Words(text)
        self._options = {label: _option_words(option) for label, option in options.items()}
        self._label_words = {label.casefold() for label in options}
        self._within_numbers = places_within_numbers(text)
        self.quotes = self._find_quotes()
        self._starts = [quote.start for quote in self.quotes]

    def is_whole_text(self) -> bool:
        return len(self.quotes) == 1 and self.quotes[0].words == self._reply.words

    def masked(self) -> str:
        """The text with its quotes hidden, so that no letter, cue or negation within one is read as the model's own.

        A quote of one word stays, since that word may be a label or a part of a cue.
        """
        characters = list(self._reply.text)
        for quote in self.quotes:
            if len(quote.words) > 1:
                characters[quote.start : quote.end] = HIDDEN * (quote.end - quote.start)
        return "".join(characters)

    def between(self, start: int, end: int) -> list[Quote]:
        """The quotes that start in this half-open range."""
        return self.quotes[bisect.bisect_left(self._starts, start) : bisect.bisect_left(self._starts, end)]

    def next_after(self, start: int, end: int) -> Quote | None:
        """The first quote in this range, unless a word comes before it."""
        index = bisect.bisect_left(self._starts, start)
        if index == len(self.quotes) or self._starts[index] >= end:
            return None
        quote = self.quotes[index]
        return None if _WORD.search(self._reply.text, start, quote.start) else quote

    def _find_quotes(self) -> list[Quote]:
        first_words = {option.words[0] for option in self._options.values() if option.words}
        quotes: list[Quote] = []
        words_covered = 0
        for index, word in enumerate(self._reply.words):
            if word not in first_words:
                continue
            quote = self._longest_quote_at(index)
            if quote is None:
                continue
            is_within_last_quote = index + len(quote.words) <= words_covered
            if is_within_last_quote or self._starts_with_a_label(index, quote):
                continue
            quotes.append(quote)
            words_covered = index + len(quote.words)
        return quotes

    def _longest_quote_at(self, index: int) -> Quote | None:
        spans: dict[str, _Span] = {}
        for label, option in self._options.items():
            span = self._span(option, index)
            if span:
                spans[label] = span
        if not spans:
            return None
        longest = max(spans, key=lambda label: len(self._options[label].words))
        words = self._options[longest].words
        labels = frozenset(label for label in spans if self._options[label].words == words)
        return Quote(spans[longest].start, spans[longest].end, labels, words)

    def _starts_with_a_label(self, index: int, quote: Quote) -> bool:
        """Whether its first word is better read as a label before that option's own text, as in "A) dog"."""
        option = self._options.get(self._reply.matches[index][0])
        if option is None or not self._span(option, index + 1):
            return False
        is_closed = self._reply.gap_before(index + 1).startswith((")", "]"))
        return len(option.words) + is_closed >= len(quote.words)

    def _span(self, option: _Words, index: int) -> _Span | None:
        """Where the option stands, with its own outer punctuation, if it starts at this word of the reply."""
        count = len(option.words)
        if not count or self._reply.words[index : index + count] != option.words:
            return None
        if any(self._breaks_at_a_label(option, index, offset) for offset in range(1, count)):
            return None
        start = self._reply.matches[index].start()
        end = self._reply.matches[index + count - 1].end()
        before = option.gap_before(0)
        if self._reply.gap_before(index).endswith(before):
            start -= len(before)
        # A full stop may end the model's sentence too.
        after = option.gap_before(count).rstrip(".。! ")
        if self._reply.text.startswith(after, end):
            end += len(after)
        if start in self._within_numbers or end in self._within_numbers:
            return None
        return _Span(start, end)

    def _breaks_at_a_label(self, option: _Words, index: int, offset: int) -> bool:
        """Whether the reply breaks off beside a label where the option goes on: "A. Dog" does not quote "A dog"."""
        if self._label_words.isdisjoint(option.words[offset - 1 : offset + 1]):
            return False
        if _BREAK.search(option.gap_before(offset)):
            return False
        return bool(_BREAK.search(self._reply.gap_before(index + offset)))
