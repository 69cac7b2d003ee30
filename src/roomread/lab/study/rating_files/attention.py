"""Attention checks: how they are worded, and who passed one."""

import re
from collections import Counter
from collections.abc import Sequence

from roomread.io import plain_name
from roomread.tasks.emotion.labels import Labels

ATTENTION = re.compile(
    r"(?i)attention|(?<![a-z])(?:attn|catch|imc)(?![a-z])|注意力"
    r"|please (?:select|choose|pick) \W?\w+\W?(?: (?:for|on) this \w+| here)?\W*(?:</\w+>)?$"
)
_SELECT = re.compile(r"(?i)select|choose|pick|click|选择|选")


def who_passed(question: str, answers: Sequence[str], labels: Labels) -> list[bool]:
    """Whether each answer is right: the emotion that the check names, or else the commonest answer."""
    if not answers:
        return []
    emotions = [labels.find(answer) for answer in answers]
    plain_answers = [emotion or plain_name(answer) for emotion, answer in zip(emotions, answers, strict=True)]
    right_answer = _requested_emotion(question, labels) if any(emotions) else None
    if right_answer is None:
        right_answer, _ = Counter(plain_answers).most_common(1)[0]
    return [answer == right_answer for answer in plain_answers]


def _requested_emotion(question: str, labels: Labels) -> str | None:
    """The first emotion after the question's last "select"."""
    pieces = _SELECT.split(question)
    if len(pieces) == 1:
        return None
    for word in re.findall(r"\w+", pieces[-1]):
        emotion = labels.find(word)
        if emotion:
            return emotion
    return None
