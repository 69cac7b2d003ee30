"""What a judge is asked, and how its reply is read."""

import re
from typing import Any

from .quotations import own_words, values_of, without_echo
from .wrappers import with_marks_as, without_reasoning

# What all items share comes first, so that a local judge reads it once. Without the examples, small judges
# say no to everything.
RUBRIC = """\
Say whether a candidate answer to a question is right, given the reference answer. It is right if it says the same as \
the reference in other words, in more or less detail, or as a whole sentence. Where the reference lists several \
answers, one is enough. Make-believe objects count as real. It is wrong if it names something else, avoids the \
question or makes up events.

Question: What does the boy pretend to hold?
Reference answer: A dog's lead.
Candidate answer: He holds a leash, since his arm is tugged forward.
Is the candidate right? Yes

Question: How does the waiter feel?
Reference answer: Nervous.
Candidate answer: The waiter feels proud.
Is the candidate right? No

Question: Where do they meet?
Reference answer: At Victoria Station | in London
Candidate answer: london, england
Is the candidate right? Yes

Question: When does the shop open?
Reference answer: At nine.
Candidate answer: The shop opens at eleven in the morning.
Is the candidate right? No

Question: Who opens the door?
Reference answer: The tall man in the hat
Candidate answer: the tall man
Is the candidate right? Yes

Question: Why does he stop?
Reference answer: He has walked into a wall.
Candidate answer: He stops because of something in the scene.
Is the candidate right? No

Reply Yes or No to this one.

Question: {question}
Reference answer: {reference}
Candidate answer: {candidate}
Is the candidate right?"""
OPTIONAL_FIELDS = ("question",)
#: The replies whose likelihoods a local judge gives, and the verdict that each stands for.
CHOICES = {"Yes": True, "No": False}
#: A case on which a judge is tried before any work.
TRIAL = {"question": "What does she hold?", "reference": "An umbrella.", "candidate": "An umbrella."}

_WORDS = {
    **dict.fromkeys(("yes", "y", "true", "correct", "pass", "1", "1.0", "是"), True),
    **dict.fromkeys(("no", "n", "false", "incorrect", "wrong", "fail", "0", "0.0", "否"), False),
}
_WORD = rf"({'|'.join(map(re.escape, sorted(_WORDS, key=len, reverse=True)))})"
# The word must end its phrase, which it does not in "No doubt it is right" or "Yes/No".
_ENDS_PHRASE = r"""(?=["']?[ \t]*(?:$|[\n;!(，。]|[.,–—](?!\d)|- |because\b))"""
# A digit that more words follow numbers a step, or is the start of another number.
_NO_STEP = r"(?!\d[.):] *[^\s\d]|\d:\d)"
_OPENING = re.compile(rf"""["'(\[]?{_NO_STEP}{_WORD}(?:{_ENDS_PHRASE}|[)\]]|:(?!\s*{_WORD}\b))""")
_LABELLED = re.compile(
    r"(?:(?:^|\n|\. )(?:(?!(?:not|if|his|her|their) )\w+ )?(?:verdict|answer|judge?ment|correct|result)\s*(?::|is:?)"
    rf"""\s*["']?|is the candidate right\?\s*|\n(?=\w+\.?$)){_WORD}{_ENDS_PHRASE}"""
)


def fill(rubric: str, *, question: str, reference: str, candidate: str) -> str:
    """Fill the rubric in one pass, so that braces in an answer stay text."""
    fields = {"question": question, "reference": reference, "candidate": candidate}
    return re.sub(r"\{(question|reference|candidate)\}", lambda match: fields[match[1]], rubric)


def verdict_word(value: Any) -> bool | None:
    """A verdict written as one word or number."""
    return _WORDS.get(str(value).strip().lower())


def read_verdict(reply: Any) -> bool | None:
    """A judge's own verdict, or None where its reply holds none, or both."""
    if isinstance(reply, dict):
        return verdict_word(reply.get("correct", reply.get("verdict")))
    objects, prose = own_words(without_reasoning(str(reply)))
    verdicts = {verdict_word(value) for value in values_of(objects, "correct", "verdict")}
    text = _cleaned(prose)
    opening = _OPENING.match(text)
    if opening:
        verdicts.add(_WORDS[opening[1]])
    for labelled in _LABELLED.finditer(text):
        verdicts.add(_WORDS[labelled[1]])
    return verdicts.pop() if len(verdicts) == 1 else None


def without_candidate(reply: str, candidate: str) -> str:
    """A judge's reply without its echo of a candidate that grades itself."""
    grades_itself = "{" in candidate or _LABELLED.search(_cleaned(candidate))
    return without_echo(reply, candidate) if grades_itself else reply


def _cleaned(text: str) -> str:
    text = with_marks_as(text, "\nFinal answer: ")
    text = re.sub(r"[*_`#]", "", text)
    return re.sub(r"[^\S\n]+", " ", text).strip().lower()
