"""What a judge is asked, and how its reply is read."""

import re
from typing import Any

from .quotations import is_denied, own_words, values_of, without_echo
from .wrappers import with_marks_as, without_reasoning

# What all items share comes first, so that a local judge reads it once.
RUBRIC = """\
Grade a line that is proposed for one person in a conversation. Ask whether it follows from what was said, suits that \
person, makes sense, and is socially fitting. The reference is what they really said. A paraphrase of it, or another \
line that fits as well, earns the same grade.

100: right on every count.
75: fitting, though a little bland or thin.
50: partly to the point, with one plain fault.
25: hardly relevant, at odds with the conversation, or socially off.
0: beside the point, someone else's line, or impossible at that moment.

Example:
Conversation so far: Is this seat free?
Question: What should the old man say?
Reference line: Yes, do sit down.
Proposed line: Of course, go ahead.
Grade: 100

Example:
Conversation so far: I lost my job today.
Question: What should her brother say?
Reference line: Oh no. What happened?
Proposed line: The train leaves at six.
Grade: 0

Now grade this one. Reply with 0, 25, 50, 75 or 100, and nothing else.
Conversation so far: {context}
Question: {question}
Reference line: {reference}
Proposed line: {candidate}
Grade:"""
OPTIONAL_FIELDS = ("context", "question")
#: The replies whose likelihoods a local judge gives, and the grade that each stands for.
CHOICES = {str(grade): grade for grade in (100, 75, 50, 25, 0)}
#: A case on which a judge is tried before any work.
TRIAL = {
    "context": "Would you like some tea?",
    "question": "What should the guest say?",
    "reference": "Yes, please.",
    "candidate": "Yes, please.",
}

_NUMBER = r"(-?\d+(?:\.\d+)?)(?: ?(?:/|out of) ?100)?"
_STATED = re.compile(
    rf"(?:^|\n|\b(?:grade|score|rating)(?: is| of)?\s*(?:[:=]\s*)?){_NUMBER}"
    r"(?![\d/%]|[.:]\d| ?(?:-|–|—|to|or|,|out of) ?\d)"
    r"(?=[ \t]*(?:$|[\n.,:;(–—-]|points\b|because\b))"
)


def fill(rubric: str, *, context: str, question: str, reference: str, candidate: str) -> str:
    """Fill the rubric in one pass, so that braces in a line stay text."""
    fields = {"context": context, "question": question, "reference": reference, "candidate": candidate}
    return re.sub(r"\{(context|question|reference|candidate)\}", lambda match: fields[match[1]], rubric)


def level(value: Any) -> int | None:
    """One of the five grades. Any other number is no grade, and is never rounded to one."""
    without_zero_decimals = re.sub(r"(?:\.0*|,0?0?)$", "", str(value).strip())
    return CHOICES.get(without_zero_decimals)


def read_verdict(reply: Any) -> int | None:
    """A judge's own grade, or None where its reply holds none, or several."""
    if isinstance(reply, dict):
        return level(reply.get("score", reply.get("grade")))
    objects, prose = own_words(without_reasoning(str(reply)))
    grades = {level(value) for value in values_of(objects, "score", "grade")}
    text = _cleaned(prose)
    for match in _STATED.finditer(text):
        starts_a_line = match[0].startswith("\n")
        if starts_a_line or not is_denied(text, match.start()):
            grades.add(level(match[1]))
    return grades.pop() if len(grades) == 1 else None


def without_candidate(reply: str, candidate: str) -> str:
    """A judge's reply without its echo of a line that grades itself. A line that starts with a number does not."""
    grades_itself = "{" in candidate or _STATED.search(f"… {_cleaned(candidate)}")
    return without_echo(reply, candidate) if grades_itself else reply


def _cleaned(text: str) -> str:
    text = with_marks_as(text, "\nGrade: ")
    text = re.sub(r"[^\S\n]+", " ", text)
    return re.sub(r"[*_`#]|^ ?\d\. (?=\D)", "", text, flags=re.MULTILINE).strip().lower()
