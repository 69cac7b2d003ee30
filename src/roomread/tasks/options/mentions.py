"""Replies that state no choice, but mention one option: "Looking at her face, (B) fits"."""

import re
from collections.abc import Sequence

from roomread.tasks import phrases
from roomread.tasks.options.quotes import Quote
from roomread.tasks.options.reply import SENTENCE, OptionReply, plain_words
from roomread.tasks.replies import sole

_Sentence = re.Match[str]


def mentioned_option(reply: OptionReply) -> str | None:
    """The one option that is marked or quoted, if nothing casts doubt on it."""
    sentences, rejected_labels = _without_rejections(reply)
    marked_labels: set[str] = set()
    quoted_labels: set[str] = set()
    quotes: list[Quote] = []
    for sentence in sentences:
        marked_labels |= _marked_labels(reply, sentence[0])
        quotes += _quotes_in(reply, sentence)
    for quote in quotes:
        quoted_labels |= quote.labels

    label = sole(marked_labels | quoted_labels)
    if label is None or label in rejected_labels:
        return None
    if not marked_labels and _may_be_chance(reply, quotes[0], sentences):
        return None
    if _offers_an_alternative(reply, label, sentences):
        return None
    for sentence in sentences:
        has_label = label in marked_labels and label in reply.patterns.label.findall(sentence[0])
        mentions_option = has_label or _quotes_in(reply, sentence)
        if mentions_option and _is_doubtful(reply, sentence):
            return None
    own_words = " ".join(_words_around_quotes(reply, sentence) for sentence in sentences)
    return None if phrases.REFUSAL.search(own_words) else label


def _without_rejections(reply: OptionReply) -> tuple[list[_Sentence], set[str]]:
    """The sentences that do more than reject an option, and the labels that the others reject."""
    sentences = []
    rejected_labels = set()
    for sentence in SENTENCE.finditer(reply.text):
        if not plain_words(sentence[0]):
            continue
        rejected_label = _label_rejected_by(reply, sentence[0])
        if rejected_label:
            rejected_labels.add(rejected_label)
        else:
            sentences.append(sentence)
    return sentences, rejected_labels


def _label_rejected_by(reply: OptionReply, sentence: str) -> str | None:
    """The label that a sentence names only to reject it."""
    match = reply.patterns.starts_sentence.match(sentence)
    if match is None:
        return None
    rest = sentence[match.end() :]
    names_another = reply.patterns.label_or_quote.search(rest)
    if names_another or not phrases.REJECTED.match(rest):
        return None
    return match[1]


def _marked_labels(reply: OptionReply, sentence: str) -> set[str]:
    return {bracketed or named for bracketed, named in reply.patterns.marked.findall(sentence)}


def _quotes_in(reply: OptionReply, sentence: _Sentence) -> list[Quote]:
    return reply.quoted.between(sentence.start(), sentence.end())


def _may_be_chance(reply: OptionReply, quote: Quote, sentences: Sequence[_Sentence]) -> bool:
    """A word or two can turn up in a longer description by chance, unless they are its whole first sentence."""
    if len(sentences) == 1 or not quote.is_short:
        return False
    return bool(_words_around_quotes(reply, sentences[0]).strip("| "))


def _offers_an_alternative(reply: OptionReply, label: str, sentences: Sequence[_Sentence]) -> bool:
    text = " ".join(sentence[0] for sentence in sentences)
    return any(other != label for other in reply.patterns.joined.findall(text))


def _is_doubtful(reply: OptionReply, sentence: _Sentence) -> bool:
    if sentence[0].endswith("?") or reply.patterns.only_named.search(sentence[0]):
        return True
    without_reason = phrases.REASON.sub(r"\1", _words_around_quotes(reply, sentence))
    return bool(phrases.DOUBT.search(without_reason))


def _words_around_quotes(reply: OptionReply, sentence: _Sentence) -> str:
    """A sentence's plain words, with a bar for each quote."""
    pieces = []
    position = sentence.start()
    for quote in _quotes_in(reply, sentence):
        pieces.append(reply.text[position : quote.start])
        position = quote.end
    pieces.append(reply.text[position : sentence.end()])
    return " | ".join(plain_words(piece) for piece in pieces)
