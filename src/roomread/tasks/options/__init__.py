"""The option parser that all tasks share. An ambiguous reply gives None, never a guess.

A reply is read in the first of these ways that applies:

1. It is only a label, or only an option's text (`quotes.py`).
2. It states a choice, as in "The answer is B" (`statements.py`).
3. It mentions one option, and nothing casts doubt on it (`mentions.py`).
"""

import functools
import re
import string
import unicodedata
from collections.abc import Sequence

from roomread.tasks import phrases
from roomread.tasks.options.mentions import mentioned_option
from roomread.tasks.options.reply import OptionReply, plain_words
from roomread.tasks.options.statements import final_choice, find_statements
from roomread.tasks.replies import shortened, sole, with_json_stated
from roomread.wrappers import with_marks_as, without_reasoning

# "B?" is a question, and the digit of "-1", ".1" or "1%" is no label.
_QUESTION_OR_NUMBER = re.compile(r"\?|[-.]\d|%")

_BETWEEN_HASHES = re.compile(r"###([^#\n]{1,40})###")
_BOLD_LABEL = re.compile(r"(\*\*|__)([A-Z\d])\1")
_UNDERSCORES = re.compile(r"_+")
_MARKUP = re.compile(r"```\w*\n|[*`$#¤]|\\[()\[\]]|</?\w+>|<\|\w+\|>|(?<![^\W_])_|_(?![^\W_])")
_SPACES = re.compile(r"[^\S\n]+")
_LINE_BREAK_AND_BULLET = re.compile(r" ?\n(?:[\s>•]|-(?!\d))*")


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
    if labels is None:
        labels = string.ascii_uppercase[: len(options)]
    labels = [str(label) for label in labels]
    if isinstance(options, str) or not options or len(labels) != len(options):
        raise ValueError("give the options as a list of texts, and as many labels as options")

    text = shortened(without_reasoning(reply or ""))
    if text in labels:
        return text
    text = unicodedata.normalize("NFKC", text)
    text = with_json_stated(text, phrases.JSON_KEYS)
    text = _without_markup(text)
    options_by_label = {label: _cleaned_option(option) for label, option in zip(labels, options, strict=True)}
    return _chosen_option(OptionReply(text, options_by_label))


def _chosen_option(reply: OptionReply) -> str | None:
    words = plain_words(reply.text)
    if words in reply.labels_by_lower_case:
        if _QUESTION_OR_NUMBER.search(reply.text):
            return None
        return reply.labels_by_lower_case[words]
    if reply.quoted.is_whole_text():
        return sole(reply.quoted.quotes[0].labels)
    statements = find_statements(reply)
    if statements:
        return final_choice(reply, statements)
    return mentioned_option(reply)


# Many items share their options.
@functools.lru_cache(maxsize=1024)
def _cleaned_option(option: str) -> str:
    return _without_markup(unicodedata.normalize("NFKC", option))


def _without_markup(text: str) -> str:
    """Plain text, in which what the markup meant is put in words or brackets."""
    text = with_marks_as(text, "\nFinal answer: ")
    text = _BETWEEN_HASHES.sub(r"\nFinal answer: \1\n", text)
    text = _BOLD_LABEL.sub(r"(\2)", text)
    text = _UNDERSCORES.sub("_", text)
    text = _MARKUP.sub("", text)
    text = text.replace("’", "'").replace("−", "-")
    text = _SPACES.sub(" ", text)
    text = _LINE_BREAK_AND_BULLET.sub("\n", text)
    return text.strip(" \n>•")
