"""The option parser that all tasks share. An ambiguous reply gives None, never a guess."""

import functools
import re
import string
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from roomread.tasks import option_words as words
from roomread.tasks.quoted_options import Quote, QuotedOptions
from roomread.tasks.replies import clause_before, is_disowned, shortened, with_json_stated
from roomread.wrappers import with_marks_as, without_reasoning

_SENTENCE = re.compile(r"(?:[^.!?;\n。]|[.!?;](?![\s\u4e00-\u9fff]))+[.!?;]?")
_CLAUSE_END = re.compile(r"[,;:.!。(]| - ")
_QUOTATION_MARKS = re.compile("[ \n\"'“「]*")
#: So many characters after a label are read with it.
_REACH = 500


def parse_option(reply: str | None, options: Sequence[str], *, labels: Sequence[str] | None = None) -> str | None:
    """The label of the option that a reply chooses, or None if it chooses none or several.

    Args:
        reply: The model's text, with any reasoning.
        options: The options' texts, in order.
        labels: What the prompt called the options. The default is A, B, C and so on.

    Example:
        >>> parse_option("I think she says goodbye, so the answer is B.", ["Hello", "Goodbye"])
        'B'
    """
    names = list(string.ascii_uppercase[: len(options)] if labels is None else map(str, labels))
    if isinstance(options, str) or not options or len(names) != len(options):
        raise ValueError("give the options as a list of texts, and as many labels as options")
    text = shortened(without_reasoning(reply or ""))
    if text in names:
        return text
    text = with_json_stated(unicodedata.normalize("NFKC", text), words.JSON_KEYS)
    texts = dict(zip(names, map(_cleaned_option, options), strict=True))
    return _Reader(_without_markup(text), texts).read()


# Many items share their options.
@functools.lru_cache(maxsize=1024)
def _cleaned_option(option: str) -> str:
    return _without_markup(unicodedata.normalize("NFKC", option))


def _plain(text: str) -> str:
    """Words only, so that case and punctuation do not matter."""
    return " ".join(re.findall(rf"[^\W_]+|{words.HIDDEN}+", text.casefold()))


def _only(labels: Iterable[str]) -> str | None:
    distinct = set(labels)
    return distinct.pop() if len(distinct) == 1 else None


def _without_markup(text: str) -> str:
    text = re.sub(r"###([^#\n]{1,40})###", r"\nFinal answer: \1\n", with_marks_as(text, "\nFinal answer: "))
    text = re.sub(r"(\*\*|__)([A-Z\d])\1", r"(\2)", text)
    text = re.sub(r"_+", "_", text)
    text = re.sub(r"```\w*\n|[*`$#¤]|\\[()\[\]]|</?\w+>|<\|\w+\|>|(?<![^\W_])_|_(?![^\W_])", "", text)
    text = re.sub(r"[^\S\n]+", " ", text.replace("’", "'").replace("−", "-"))
    return re.sub(r" ?\n(?:[\s>•]|-(?!\d))*", "\n", text).strip(" \n>•")


class _Statement(NamedTuple):
    position: int
    is_final: bool
    #: Empty where the statement names several options, or contradicts itself.
    label: str


class _Reader:
    def __init__(self, text: str, options: dict[str, str]) -> None:
        self.quoted = QuotedOptions(text, options)
        self.text = self.quoted.masked()
        self.labels = {label.casefold(): label for label in options}
        names = "|".join(map(re.escape, sorted(options, key=len, reverse=True)))
        # Not a letter of a word ("I'd", "a.m."), nor part of a number or a time.
        self.label = rf"(?<![{words.LETTERS}])(?<![^\W\d]['.])(?<!\d[.:,/⁄–~])(?<!-(?=\d))({names})"
        self.label += rf"(?![{words.LETTERS}%]|['.-][a-z]|[.:,]\d|(?<=\d)[/⁄–~-]\d)"
        #: The labels that the options use as words, as when they call a person C.
        self.names = set(re.findall(self.label, "\n".join(options.values())))

    def read(self) -> str | None:
        whole = _plain(self.text)
        if whole in self.labels:
            return None if re.search(r"\?|[-.]\d|%", self.text) else self.labels[whole]
        if self.quoted.is_whole_text():
            return _only(self.quoted.quotes[0].labels)
        statements = sorted({*self._after_cues(), *self._before_cues(), *self._last_line(), *self._opening()})
        return self._final_answer(statements) if statements else self._mentioned()

    def _final_answer(self, statements: list[_Statement]) -> str | None:
        """Choose among statements that disagree. Only one that is called final, or an explicit change of mind, wins."""
        last = statements[-1]
        others = [statement.position for statement in statements if statement.label != last.label]
        if not others or last.is_final or words.CORRECTION.search(self.text, others[-1], last.position):
            return last.label or None
        return None

    def _after_cues(self) -> Iterator[_Statement]:
        """Such as "The answer is B"."""
        for cue in words.ANSWER_BEFORE.finditer(self.text):
            if not self._is_disowned(cue.start()):
                label = self._choice_at(cue.end(), after_cue=True)
                if label is not None:
                    yield _Statement(cue.end(), bool(words.FINAL.search(cue[0])), label)

    def _before_cues(self) -> Iterator[_Statement]:
        """Such as "B is correct"."""
        for match in re.finditer(rf"{self.label}[)\]]?(?i:{words.ANSWER_AFTER})", self.text):
            before = self.text[max(0, match.start() - 80) : match.start()]
            # "C is most likely cooking" is about a person.
            is_name = match[1] in self.names and not re.search(rf"(?i:{words.OPTION}) ?$|[(\[]$", before)
            if is_name and words.PREDICATE.match(self.text, match.end()):
                continue
            if re.search(rf"{self.label}[)\]]?{words.SUFFIX}{words.JOINER}[(\[]?$", before):
                yield _Statement(match.start(), False, "")
            elif not self._is_disowned(match.start()):
                yield _Statement(match.start(), False, match[1])

    def _last_line(self) -> Iterator[_Statement]:
        match = re.search(rf"(:?)\n[(\[]?{self.label}[)\]]?\.?$", self.text)
        if match and not (match[1] and self._is_disowned(match.start())):
            yield _Statement(match.start(2), False, match[2])

    def _opening(self) -> Iterator[_Statement]:
        """A reply that starts with a label, unless it goes through the options one by one."""
        prefix = re.match(rf"(?i){words.OPTION} ?", self.text)
        start = prefix.end() if prefix else 0
        label = self._choice_at(start, after_cue=False)
        if label is None:
            return
        line = self.text[start : self._line_end(start)]
        # A label that stands alone is an answer, even if a review of all the options follows it.
        if _plain(line) not in self.labels:
            starts = r"^|\n|[.;] |[;。]|(?<!is)(?<!not) (?=\w[.)] )"
            item = rf"(?i:{words.OPTION} ?)?[(\[]?{self.label}{words.SUFFIX}(?:[.):\]、]| -)(?: |(?=[^\x00-\x7f]))"
            listed = re.findall(rf"(?:{starts}){item}", self.text)
            if len(set(listed)) > 1 and listed.count(listed[0]) == 1:
                return
            is_quoted = any(label in quote.labels for quote in self.quoted.between(start, start + len(line)))
            if label.isdigit() and listed and not is_quoted:
                return  # the first of some numbered steps
            if words.REVIEW_HEADING.match(self.text) and not is_quoted:
                return
        yield _Statement(0, False, label)

    def _choice_at(self, position: int, *, after_cue: bool) -> str | None:
        """The option that is named right at this position; "" for several; None for none."""
        marks = _QUOTATION_MARKS.match(self.text, position)
        start = marks.end() if marks else position
        end = self._line_end(start)
        line = self.text[start:end]
        match = re.match(rf"[(\[{{]*{self.label}([)\]}}\"'”」]*){words.SUFFIX}", line, re.IGNORECASE)
        if match:
            quote = self.quoted.next_after(start + match.end(), end)
            if self._is_label(match, quote, after_cue):
                return self._labelled_choice(self.labels[match[1].casefold()], start + match.end(), quote, after_cue)
        return self._quoted_choice(position, end) if after_cue else None

    def _is_label(self, match: re.Match[str], quote: Quote | None, after_cue: bool) -> bool:
        written = match[1]
        label = self.labels[written.casefold()]
        rest = match.string[match.end() :]
        is_own = quote is not None and label in quote.labels
        if words.DISCUSSED.match(rest) and not is_own:
            return False
        if match[2] or words.ENDS_LABEL.match(rest):
            return True
        if written != label:
            return False
        if is_own or words.GOES_ON.match(rest):
            return True
        if words.UNSPACED_START.match(rest):
            return after_cue and (label not in self.names or match.end() > match.end(2))
        # "A man waves", "2 people leave" and "C mends a fence" only look like labels.
        is_word = label in ("A", "I") or label.isdigit() or label in self.names
        return (after_cue or quote is not None) and not is_word

    def _labelled_choice(self, label: str, position: int, quote: Quote | None, after_cue: bool) -> str | None:
        """What becomes of a label that ends at this position, given what follows it."""
        end = self._line_end(position)
        rest = self.text[position:end]
        if quote and label not in quote.labels:
            return None if words.REJECTED.match(rest) else ""
        if quote:
            rest = self.text[quote.end : end]
            if re.search(rf"(?:\b(?:or|and) |或者?|还是)[(\[]?(?!{re.escape(label)}){self.label}[.):\]]", rest):
                return ""
        elif rest.startswith("?") or self._goes_on_listing(rest):
            return ""
        return None if self._is_rejected(rest, after_cue) else label

    def _goes_on_listing(self, rest: str) -> bool:
        """Whether more labels follow, as alternatives or as an order of events."""
        in_order = rf" ?[(\[]{self.label}[)\]]|[ ,]*(?:-?>|→|then) ?[(\[]?{self.label}(?! [a-z])"
        if re.match(rf"{in_order}|, ?\(?{self.label}\)?(?:,|\.?$)", rest, re.IGNORECASE):
            return True
        other = re.match(rf"{words.JOINER}[(\[]?{self.label}[)\]]?{words.SUFFIX}(.*)", rest)
        return other is not None and not re.match(words.STARTS_CLAUSE, other[2])

    def _quoted_choice(self, start: int, end: int) -> str | None:
        quote = self.quoted.next_after(start, end)
        if quote is None:
            return None
        if words.REJECTED.match(self.text, quote.end, end):
            return None
        # The sentence's end may be a part of the quote.
        sentence = _SENTENCE.match(self.text, quote.end, end)
        others = self.quoted.between(quote.start, sentence.end() if sentence else quote.end)
        return _only(label for other in others for label in other.labels) or ""

    def _is_rejected(self, rest: str, after_cue: bool) -> bool:
        """Whether the words after a label retract it."""
        if words.REJECTED.match(rest):
            return True
        if after_cue:
            return False
        # Where nothing calls it the answer, the verdict may come after a reason.
        sentence = rest.partition("。")[0]
        for clause in _CLAUSE_END.split(sentence):
            if re.search(rf"{self.label}|{words.HIDDEN}", clause) or words.OTHER_SUBJECT.search(clause):
                break
            if words.RULED_OUT.search(clause):
                return True
        return False

    def _mentioned(self) -> str | None:
        """With no statement: the one option that is marked or quoted, if nothing casts doubt on it."""
        sentences = [sentence for sentence in _SENTENCE.finditer(self.text) if _plain(sentence[0])]
        rejected: set[str] = set()
        kept = []
        for sentence in sentences:
            ruled_out = self._ruled_out_by(sentence[0])
            if ruled_out:
                rejected.add(ruled_out)
            else:
                kept.append(sentence)
        marked = {label for sentence in kept for label in self._marks_in(sentence[0])}
        quotes = [quote for sentence in kept for quote in self.quoted.between(*sentence.span())]
        label = _only(marked.union(*(quote.labels for quote in quotes)))
        if label is None or label in rejected:
            return None
        # A word or two can turn up in a longer description by chance.
        if not marked and len(kept) > 1 and quotes[0].is_short and self._around_quotes(kept[0]).strip("| "):
            return None
        text = " ".join(sentence[0] for sentence in kept)
        if set(re.findall(rf"{words.JOINER}{self.label}(?! [a-z])", text)) - {label}:
            return None
        for sentence in kept:
            is_marked = label in marked and label in re.findall(self.label, sentence[0])
            if (is_marked or self.quoted.between(*sentence.span())) and self._is_doubtful(sentence):
                return None
        return None if words.REFUSAL.search(" ".join(map(self._around_quotes, kept))) else label

    def _ruled_out_by(self, sentence: str) -> str | None:
        """The label that a sentence names only to reject it."""
        match = re.match(rf" ?(?i:{words.OPTION} ?)?[(\[]?{self.label}[)\]]?{words.SUFFIX}", sentence)
        if match is None:
            return None
        rest = sentence[match.end() :]
        names_another = re.search(rf"{self.label}|{words.HIDDEN}", rest)
        return match[1] if words.REJECTED.match(rest) and not names_another else None

    def _marks_in(self, sentence: str) -> list[str]:
        marks = re.findall(rf"[(\[]{self.label}[)\]]|(?i:{words.OPTION}) ?{self.label}", sentence)
        return [bracketed or named for bracketed, named in marks]

    def _is_doubtful(self, sentence: re.Match[str]) -> bool:
        if sentence[0].endswith("?") or re.search(words.ONLY_NAMED.format(label=self.label), sentence[0]):
            return True
        return bool(words.DOUBT.search(words.REASON.sub(r"\1", self._around_quotes(sentence))))

    def _around_quotes(self, sentence: re.Match[str]) -> str:
        """A sentence's plain words, with a bar for each quote."""
        pieces = []
        position = sentence.start()
        for quote in self.quoted.between(*sentence.span()):
            pieces.append(self.text[position : quote.start])
            position = quote.end
        pieces.append(self.text[position : sentence.end()])
        return " | ".join(map(_plain, pieces))

    def _is_disowned(self, position: int) -> bool:
        return is_disowned(self.text, position) or bool(words.TENTATIVE.search(clause_before(self.text, position)))

    def _line_end(self, start: int) -> int:
        end = self.text.find("\n", start, start + _REACH)
        return end if end >= 0 else min(len(self.text), start + _REACH)
