"""What still counts of a reply that the token limit cut off."""

import itertools
import re
from collections.abc import Callable

from roomread.wrappers import has_reasoning, unclosed_marker, without_reasoning

# A server may leave out the marker that a chat template wrote. Reasoning then shows only by how it starts.
_MUSING = re.compile(
    r"\W*(?:thinking process|here'?s a thinking|the user\b|we need to (?:answer|figure|determine|pick|choose)|"
    r"(?:(?:okay|ok|alright|so|first|hmm+|got it|now)[,.]+ )*"
    r"(?:let me|let'?s|I need to) (?:think|look at|analy[sz]e|break|figure|reason|tackle|work through|examine|see\b)|"
    r"(?:okay|ok|alright|so|hmm+), (?:so )?the (?:user|question)\b|嗯，|好的?，(?:我|用户|让我)|用户)",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"(?:\W*json)?\W*(?:(?:(?:the|my) )?(?:(?:final|correct|best|right) )?"
    r"(?:answer|option|choice|decision|verdict|emotion|label|score|rating|grade)\W*(?:is|would be)?\W*|答案是?\W*)?",
    re.IGNORECASE,
)
_WORD = re.compile(r"[\u3040-\u9fff]|[^\s\u3040-\u9fff]+")
_SECOND_THOUGHTS = re.compile(r"\b(?:wait|actually|hmm+|however|but (?:let|maybe|I|what))\b", re.IGNORECASE)
_LONGEST_ANSWER_WORDS = 60


def is_within_reasoning(reply: str, *, template_opens: bool = False) -> bool:
    """Whether a reply was cut off before its reasoning was over. `template_opens` is what other replies have shown."""
    if has_reasoning(reply):
        return bool(unclosed_marker(reply)) or not without_reasoning(reply)
    return template_opens or bool(_MUSING.match(reply))


def opens_with_answer(reply: str, read: Callable[[str], object]) -> bool:
    """Whether the answer that `read` finds in a reply is the first thing that the reply says."""
    text = without_reasoning(reply)
    answer = read(text)
    if answer is None or _SECOND_THOUGHTS.search(text):
        return False
    lead_in = _LEAD_IN.match(text)
    words = _WORD.finditer(text, lead_in.end() if lead_in else 0)
    word_ends = [word.end() for word in itertools.islice(words, _LONGEST_ANSWER_WORDS)]
    for end in word_ends:
        if read(text[:end]) != answer:
            continue
        first_word_end = word_ends[0]
        # If the answer is still there without the first word, then something else came before it.
        return end == first_word_end or read(text[first_word_end:end]) != answer
    return False
