"""Replies that state their choice, as in "The answer is B"."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from roomread.tasks import phrases
from roomread.tasks.options.quotes import Quote
from roomread.tasks.options.reply import SENTENCE, OptionReply, plain_words
from roomread.tasks.replies import clause_before, is_disowned, sole

#: In place of a label, where a statement names several options or contradicts itself.
_AMBIGUOUS = ""
#: So many characters after a label are read with it, and so many before it.
_LOOK_AHEAD = 500
_LOOK_BACK = 80

_CLAUSE_END = re.compile(r"[,;:.!。(]| - ")
_QUOTATION_MARKS = re.compile("[ \n\"'“「]*")
_OPTION_WORD = re.compile(rf"(?i){phrases.OPTION} ?")
_ENDS_WITH_OPTION_MARK = re.compile(rf"(?i:{phrases.OPTION}) ?$|[(\[]$")


class Statement(NamedTuple):
    position: int
    is_final: bool
    label: str


def find_statements(reply: OptionReply) -> list[Statement]:
    """Every statement of a choice, in the reply's order."""
    return sorted({*_after_cues(reply), *_before_cues(reply), *_on_last_line(reply), *_at_opening(reply)})


def final_choice(reply: OptionReply, statements: Sequence[Statement]) -> str | None:
    """Choose among statements that disagree. Only one that is called final, or an explicit change of mind, wins."""
    last = statements[-1]
    if last.label == _AMBIGUOUS:
        return None
    disagreeing = [statement for statement in statements if statement.label != last.label]
    if not disagreeing or last.is_final:
        return last.label
    changes_mind = phrases.CORRECTION.search(reply.text, disagreeing[-1].position, last.position)
    return last.label if changes_mind else None


def _after_cues(reply: OptionReply) -> Iterator[Statement]:
    """Such as "The answer is B"."""
    for cue in phrases.ANSWER_BEFORE.finditer(reply.text):
        if _is_not_meant(reply, cue.start()):
            continue
        label = _choice_at(reply, cue.end(), after_cue=True)
        if label is not None:
            is_final = bool(phrases.FINAL.search(cue[0]))
            yield Statement(cue.end(), is_final, label)


def _before_cues(reply: OptionReply) -> Iterator[Statement]:
    """Such as "B is correct"."""
    for match in reply.patterns.before_cue.finditer(reply.text):
        label = match[1]
        before = reply.text[max(0, match.start() - _LOOK_BACK) : match.start()]
        # "C is most likely cooking" is about a person.
        is_name = label in reply.labels_used_as_names and not _ENDS_WITH_OPTION_MARK.search(before)
        if is_name and phrases.PREDICATE.match(reply.text, match.end()):
            continue
        if reply.patterns.first_alternative.search(before):
            yield Statement(match.start(), is_final=False, label=_AMBIGUOUS)
        elif not _is_not_meant(reply, match.start()):
            yield Statement(match.start(), is_final=False, label=label)


def _on_last_line(reply: OptionReply) -> Iterator[Statement]:
    """A last line that is only a label, unless it stands under a heading such as "Wrong options:"."""
    match = reply.patterns.last_line.search(reply.text)
    if match is None:
        return
    is_under_heading = bool(match[1])
    if is_under_heading and _is_not_meant(reply, match.start()):
        return
    yield Statement(match.start(2), is_final=False, label=match[2])


def _at_opening(reply: OptionReply) -> Iterator[Statement]:
    """A reply that starts with a label, unless it goes through the options one by one."""
    option_word = _OPTION_WORD.match(reply.text)
    start = option_word.end() if option_word else 0
    label = _choice_at(reply, start, after_cue=False)
    if label is None:
        return
    end = _line_end(reply, start)
    # A label that stands alone is an answer, even if a review of all the options follows it.
    stands_alone = plain_words(reply.text[start:end]) in reply.labels_by_lower_case
    if stands_alone or not _opens_a_review(reply, label, reply.quoted.between(start, end)):
        yield Statement(0, is_final=False, label=label)


def _opens_a_review(reply: OptionReply, label: str, quotes_on_line: Sequence[Quote]) -> bool:
    """Whether the opening label only heads the first of some remarks or numbered steps."""
    listed = reply.patterns.list_entry.findall(reply.text)
    if len(set(listed)) > 1 and listed.count(listed[0]) == 1:
        return True
    if any(label in quote.labels for quote in quotes_on_line):
        return False
    is_numbered_step = label.isdigit() and bool(listed)
    return is_numbered_step or bool(phrases.REVIEW_HEADING.match(reply.text))


def _choice_at(reply: OptionReply, position: int, *, after_cue: bool) -> str | None:
    """The option that is named right at this position, `_AMBIGUOUS` for several, or None for none."""
    marks = _QUOTATION_MARKS.match(reply.text, position)
    start = marks.end() if marks else position
    end = _line_end(reply, start)
    match = reply.patterns.enclosed.match(reply.text[start:end])
    if match:
        label = reply.labels_by_lower_case[match[1].casefold()]
        label_end = start + match.end()
        quote = reply.quoted.next_after(label_end, end)
        if _is_label(reply, label, match, quote, after_cue):
            return _labelled_choice(reply, label, label_end, quote, after_cue)
    if after_cue:
        return _quoted_choice(reply, position, end)
    return None


def _is_label(reply: OptionReply, label: str, match: re.Match[str], quote: Quote | None, after_cue: bool) -> bool:
    """Whether what looks like a label is one. `quote` is the option's text that follows it, if any does."""
    written = match[1]
    is_enclosed = bool(match[2])
    rest = match.string[match.end() :]
    quotes_its_option = quote is not None and label in quote.labels
    if phrases.DISCUSSED.match(rest) and not quotes_its_option:
        return False
    if is_enclosed or phrases.ENDS_LABEL.match(rest):
        return True
    if written != label:
        return False
    if quotes_its_option or phrases.GOES_ON.match(rest):
        return True
    is_name = label in reply.labels_used_as_names
    if phrases.UNSPACED_START.match(rest):
        is_called_option = match.end() > match.end(2)
        return after_cue and (is_called_option or not is_name)
    # "A man waves", "2 people leave" and "C mends a fence" only look like labels.
    if label in ("A", "I") or label.isdigit() or is_name:
        return False
    return after_cue or quote is not None


def _labelled_choice(
    reply: OptionReply, label: str, label_end: int, quote: Quote | None, after_cue: bool
) -> str | None:
    """What becomes of a label, given what follows it."""
    end = _line_end(reply, label_end)
    rest = reply.text[label_end:end]
    if quote is None:
        if rest.startswith("?") or _goes_on_listing(reply, rest):
            return _AMBIGUOUS
    elif label in quote.labels:
        rest = reply.text[quote.end : end]
        if reply.patterns.alternative_to(label).search(rest):
            return _AMBIGUOUS
    else:  # Another option's text follows the label.
        return None if phrases.REJECTED.match(rest) else _AMBIGUOUS
    return None if _is_retracted(reply, rest, after_cue) else label


def _goes_on_listing(reply: OptionReply, rest: str) -> bool:
    """Whether more labels follow, as alternatives or as an order of events."""
    if reply.patterns.next_in_list.match(rest):
        return True
    alternative = reply.patterns.next_alternative.match(rest)
    return alternative is not None and not re.match(phrases.STARTS_CLAUSE, alternative[2])


def _quoted_choice(reply: OptionReply, start: int, end: int) -> str | None:
    """The option whose text stands at the start of this range."""
    quote = reply.quoted.next_after(start, end)
    if quote is None or phrases.REJECTED.match(reply.text, quote.end, end):
        return None
    # The sentence's end may be a part of the quote.
    rest_of_sentence = SENTENCE.match(reply.text, quote.end, end)
    sentence_end = rest_of_sentence.end() if rest_of_sentence else quote.end
    labels: set[str] = set()
    for quote_in_sentence in reply.quoted.between(quote.start, sentence_end):
        labels |= quote_in_sentence.labels
    return sole(labels) or _AMBIGUOUS


def _is_retracted(reply: OptionReply, rest: str, after_cue: bool) -> bool:
    """Whether the words after a label take it back."""
    if phrases.REJECTED.match(rest):
        return True
    if after_cue:
        return False
    # Where nothing calls it the answer, the verdict may come after a reason.
    sentence = rest.partition("。")[0]
    for clause in _CLAUSE_END.split(sentence):
        changes_subject = reply.patterns.label_or_quote.search(clause) or phrases.OTHER_SUBJECT.search(clause)
        if changes_subject:
            return False
        if phrases.RULED_OUT.search(clause):
            return True
    return False


def _is_not_meant(reply: OptionReply, position: int) -> bool:
    """Whether the words before this position disown what follows, or make it one choice of several."""
    if is_disowned(reply.text, position):
        return True
    return bool(phrases.TENTATIVE.search(clause_before(reply.text, position)))


def _line_end(reply: OptionReply, start: int) -> int:
    limit = min(len(reply.text), start + _LOOK_AHEAD)
    line_break = reply.text.find("\n", start, limit)
    return line_break if line_break >= 0 else limit
