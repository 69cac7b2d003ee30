"""A reply to a question with options, and the patterns that find the options' labels in it."""

import functools
import re
from collections.abc import Mapping

from roomread.tasks import phrases
from roomread.tasks.options.quotes import QuotedOptions
from roomread.tasks.phrases import HIDDEN, JOINER, LETTERS, OPTION, SUFFIX

SENTENCE = re.compile(r"(?:[^.!?;\n。]|[.!?;](?![\s\u4e00-\u9fff]))+[.!?;]?")
_WORD = re.compile(rf"[^\W_]+|{HIDDEN}+")


class LabelPatterns:
    """The patterns that depend on what the options are called. In each, `label` adds one group."""

    def __init__(self, labels: tuple[str, ...]) -> None:
        longest_first = sorted(labels, key=len, reverse=True)
        any_label = "|".join(re.escape(label) for label in longest_first)
        # Not a letter of a word ("I'd", "a.m."), nor part of a number or a time.
        not_after = rf"(?<![{LETTERS}])(?<![^\W\d]['.])(?<!\d[.:,/⁄–~])(?<!-(?=\d))"
        not_before = rf"(?![{LETTERS}%]|['.-][a-z]|[.:,]\d|(?<=\d)[/⁄–~-]\d)"
        label = f"{not_after}({any_label}){not_before}"

        self.label = re.compile(label)
        self.label_or_quote = re.compile(rf"{label}|{HIDDEN}")
        #: "B" or "(b)". The second group is what closes it.
        self.enclosed = re.compile(rf"[(\[{{]*{label}([)\]}}\"'”」]*){SUFFIX}", re.IGNORECASE)
        #: "B is correct"
        self.before_cue = re.compile(rf"{label}[)\]]?(?i:{phrases.ANSWER_AFTER})")
        #: A line of its own, at the end. The first group is the colon that ends the line above.
        self.last_line = re.compile(rf"(:?)\n[(\[]?{label}[)\]]?\.?$")
        #: "(B)" or "option B"
        self.marked = re.compile(rf"[(\[]{label}[)\]]|(?i:{OPTION}) ?{label}")
        self.starts_sentence = re.compile(rf" ?(?i:{OPTION} ?)?[(\[]?{label}[)\]]?{SUFFIX}")
        self.only_named = re.compile(phrases.ONLY_NAMED.format(label=label))

        #: "A or ", at the end of a text
        self.first_alternative = re.compile(rf"{label}[)\]]?{SUFFIX}{JOINER}[(\[]?$")
        #: " or (B)". The second group is the rest of the line.
        self.next_alternative = re.compile(rf"{JOINER}[(\[]?{label}[)\]]?{SUFFIX}(.*)")
        #: " or B", but not " or A man"
        self.joined = re.compile(rf"{JOINER}{label}(?! [a-z])")
        #: "(b)", " -> B" or ", B,", as in an order of events
        next_in_order = rf" ?[(\[]{label}[)\]]|[ ,]*(?:-?>|→|then) ?[(\[]?{label}(?! [a-z])"
        self.next_in_list = re.compile(rf"{next_in_order}|, ?\(?{label}\)?(?:,|\.?$)", re.IGNORECASE)

        #: "B. " or "Option B: ", where an entry of a list can start
        entry_start = r"^|\n|[.;] |[;。]|(?<!is)(?<!not) (?=\w[.)] )"
        entry = rf"(?i:{OPTION} ?)?[(\[]?{label}{SUFFIX}(?:[.):\]、]| -)(?: |(?=[^\x00-\x7f]))"
        self.list_entry = re.compile(rf"(?:{entry_start}){entry}")

    def alternative_to(self, label: str) -> re.Pattern[str]:
        """The start of another option with its text, as in "or C) She leaves"."""
        return re.compile(rf"(?:\b(?:or|and) |或者?|还是)[(\[]?(?!{re.escape(label)}){self.label.pattern}[.):\]]")


_label_patterns = functools.lru_cache(maxsize=64)(LabelPatterns)


class OptionReply:
    """A reply without markup, and its question's options by label."""

    def __init__(self, text: str, options: Mapping[str, str]) -> None:
        self.quoted = QuotedOptions(text, options)
        #: The reply, with the options that it quotes hidden.
        self.text = self.quoted.masked()
        self.patterns = _label_patterns(tuple(options))
        self.labels_by_lower_case = {label.casefold(): label for label in options}
        #: The labels that the options use as words, as when they call a person C.
        self.labels_used_as_names = set(self.patterns.label.findall("\n".join(options.values())))


def plain_words(text: str) -> str:
    """Words only, so that case and punctuation do not matter."""
    return " ".join(_WORD.findall(text.casefold()))
