"""The option parser that all tasks share. An ambiguous reply gives None, never a guess."""

import re
import string
import unicodedata
from collections.abc import Iterator, Sequence

from roomread.tasks import option_words as words
from roomread.tasks.replies import json_answer, shortened
from roomread.wrappers import with_marks_as, without_reasoning

_SENTENCE_END = re.compile(r"(?<=[.!?;])\s+|[\n。]")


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
    return _Reader(options, names).read(unicodedata.normalize("NFKC", text))


def _plain(text: str) -> str:
    """Words only, so that case and punctuation do not matter."""
    return " ".join(re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", text).casefold()))


def _only(labels: set[str]) -> str | None:
    return next(iter(labels)) if len(labels) == 1 else None


def _without_markup(text: str) -> str:
    text = re.sub(r"###([^#\n]{1,40})###", r"\nFinal answer: \1\n", with_marks_as(text, "\nFinal answer: "))
    text = re.sub(r"(\*\*|__)([A-Z\d])\1", r"(\2)", text)
    text = re.sub(r"```\w*\n|[*`$#]|\\[()\[\]]|</?\w+>|<\|\w+\|>|(?<![^\W_])_+|_+(?![^\W_])", "", text)
    text = re.sub(r"[^\S\n]+", " ", text.replace("’", "'"))
    return re.sub(r" ?\n[\s>•-]*", "\n", text).strip(" \n>•")


class _Reader:
    def __init__(self, options: Sequence[str], labels: list[str]) -> None:
        self.texts = dict(zip(labels, map(_plain, options), strict=True))
        self.labels = {label.casefold(): label for label in labels}
        names = "|".join(map(re.escape, sorted(labels, key=len, reverse=True)))
        # Not a letter of a word ("I'd", "a.m."), nor part of a number or a time.
        self.label = rf"(?<![{words.LETTERS}])(?<![^\W\d]['.])(?<!\d[.:,])({names})"
        self.label += rf"(?![{words.LETTERS}]|['.-][a-z]|[.:,]\d)"

    def read(self, text: str) -> str | None:
        text = _without_markup(answer if (answer := json_answer(text, words.JSON_KEYS)) is not None else text)
        whole = _plain(text)
        if whole in self.labels:
            return None if re.search(r"\?|-\d", text) else self.labels[whole]
        if matches := {label for label, option in self.texts.items() if option and option == whole}:
            return _only(matches)
        stated = sorted({*self._stated(text), *self._opening(text)})
        if stated:
            return self._final_answer(text, stated)
        return self._mentioned(text)

    def _final_answer(self, text: str, stated: list[tuple[int, bool, str]]) -> str | None:
        """Choose among statements that disagree. Only one that is called final, or an explicit change of mind, wins."""
        position, final, label = stated[-1]
        others = [at for at, _, other in stated if other != label]
        if not others or final or words.CORRECTION.search(text, others[-1], position):
            return label or None
        return None

    def _stated(self, text: str) -> Iterator[tuple[int, bool, str]]:
        """Each place that declares an answer: its position, whether it is called final, and the label.

        The label is empty where the declaration names several options, or contradicts itself.
        """
        for cue in words.ANSWER_BEFORE.finditer(text):
            if not words.DISOWNED.search(self._clause_before(text, cue.start())):
                label = self._choice_at(text[cue.end() : cue.end() + 500], after_cue=True)
                if label is not None:
                    yield cue.end(), bool(words.FINAL.search(cue[0])), label
        for match in re.finditer(rf"{self.label}[)\]]?(?i:{words.ANSWER_AFTER})", text):
            before = self._clause_before(text, match.start())
            if re.search(rf"{self.label}[)\]]?{words.JOINER}[(\[]?$", before):
                yield match.start(), False, ""
            elif not words.DISOWNED.search(before):
                yield match.start(), False, match[1]
        last_line = re.search(rf"\n[(\[]?{self.label}[)\]]?\.?$", text)
        if last_line:
            yield last_line.start(1), False, last_line[1]

    def _opening(self, text: str) -> Iterator[tuple[int, bool, str]]:
        """A reply that starts with a label, unless it goes through the options one by one."""
        listed = re.findall(
            rf"(?:^|\n|[.;] |(?<!is)(?<!not) (?=\w[.)] ))(?:Option )?[(\[]?{self.label}(?:[.):\]]| -) ", text
        )
        line = re.sub(rf"(?i)^{words.OPTION}\s*", "", text.partition("\n")[0][:500])
        label = self._choice_at(line, after_cue=False)
        if label is None:
            return
        # A label that stands alone is an answer, even if a review of all the options follows it.
        if _plain(line) not in self.labels:
            if len(set(listed)) > 1 and listed.count(listed[0]) == 1:
                return
            if label.isdigit() and listed and label not in self._quoted(line):
                return  # the first of some numbered steps
        yield 0, False, label

    def _choice_at(self, text: str, *, after_cue: bool) -> str | None:
        """The option named at the very start of `text`; "" for several; None for none."""
        text = text.lstrip(" \n\"'“「")
        line = text.partition("\n")[0]
        match = re.match(rf"[(\[{{]*{self.label}([)\]}}\"'”」]*)", line, re.IGNORECASE)
        rest = line[match.end() :] if match else ""
        if match and self._is_label(match[1], bool(match[2]), rest, after_cue):
            label = self.labels[match[1].casefold()]
            own = self._starts_with_option(rest)
            other = re.match(rf"{words.JOINER}[(\[]?{self.label}[)\]]?(.*)", rest)
            listing = other and not (label in own or re.match(words.STARTS_CLAUSE, other[2]))
            if listing or rest.startswith("?") or (own and label not in own):
                return ""
            if label in own and re.search(rf"\b(?:or|and) [(\[]?(?!{label}){self.label}[.):\]]", rest):
                return ""
            return None if words.REJECTED.match(rest) and not own else label
        if not after_cue:
            return None
        own = self._starts_with_option(line)
        sentence = _SENTENCE_END.split(line)[0]
        return None if not own else (_only(own) or "") if self._quoted(sentence) <= own else ""

    def _is_label(self, written: str, closed: bool, rest: str, after_cue: bool) -> bool:
        if closed or re.match(r"\s*(?:$|[.,:;!?/(、。–—]|- |[^\x00-\u024f])", rest):
            return True
        if written != self.labels[written.casefold()]:
            return False
        if self.labels[written.casefold()] in self._starts_with_option(rest) or words.GOES_ON.match(rest):
            return True
        # "A man waves" and "2 people leave" only look like labels.
        return after_cue and written not in "AI" and not written.isdigit()

    def _starts_with_option(self, text: str) -> set[str]:
        start = _plain(text) + " "
        found = {label for label, option in self.texts.items() if option and start.startswith(option + " ")}
        longest = max((len(self.texts[label]) for label in found), default=0)
        return {label for label in found if len(self.texts[label]) == longest}

    def _quoted(self, text: str) -> set[str]:
        """The options whose whole text occurs, other than inside a longer option."""
        rest, found = f" {_plain(text)} ", set()
        for option in sorted(set(filter(None, self.texts.values())), key=len, reverse=True):
            needle = option if words.UNSPACED.search(option) else f" {option} "
            if needle in rest:
                found |= {label for label, other in self.texts.items() if other == option}
                rest = rest.replace(needle, " | ")
        return found

    def _mentioned(self, text: str) -> str | None:
        """With no declaration: the one option that is marked or quoted, if nothing casts doubt on it."""
        marks = re.findall(rf"[(\[]{self.label}[)\]]|(?i:{words.OPTION}) ?{self.label}", text)
        marked = {first or second for first, second in marks}
        label = _only(marked | self._quoted(text))
        if label is None:
            return None
        option = self.texts[label]
        sentences = [sentence for sentence in _SENTENCE_END.split(text) if _plain(sentence)]
        # A word or two can turn up in a longer description by chance.
        if not marked and len(sentences) > 1 and len(option.split()) < 3 and _plain(sentences[0]) != option:
            return None
        if set(re.findall(rf"{words.JOINER}{self.label}(?! [a-z])", text)) - {label}:
            return None
        for sentence in sentences:
            if self._quoted(sentence) or (marked and label in re.findall(self.label, sentence)):
                around = _plain(sentence).replace(option, " | ") if option else _plain(sentence)
                if sentence.endswith("?") or words.DOUBT.search(words.REASON.split(around)[0]):
                    return None
        return None if words.REFUSAL.search(_plain(text).replace(option, " ")) else label

    @staticmethod
    def _clause_before(text: str, position: int) -> str:
        return re.split(r"[.!?;:\n。]|, (?![A-Z\d]\b)|\b(?:but|so)\b", text[max(0, position - 80) : position])[-1]
