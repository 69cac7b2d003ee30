"""What a judge is asked, and how its reply is read."""

import json
import re
from typing import Any

# What all items share comes first, so that a local judge reads it once. Without the examples, small judges
# say no to everything.
RUBRIC = """\
Mark answers to questions about a video. The reference answer is right. A candidate is correct if it answers the \
question and means roughly the same as the reference; other words are fine, and make-believe objects count only if \
the question is about them. It is wrong if it avoids the question, misleads, or makes up events.

Examples:

Question: What does the boy pretend to hold?
Reference answer: A dog's lead.
Candidate answer: He holds a leash, since his arm is tugged forward.
Correct: Yes

Question: How does the waiter feel?
Reference answer: Nervous.
Candidate answer: The waiter feels proud.
Correct: No

Question: How many doors does she open?
Reference answer: She opens three doors.
Candidate answer: 3
Correct: Yes

Question: Why does he stop?
Reference answer: He has walked into a wall.
Candidate answer: He stops because of something in the scene.
Correct: No

Now mark this one. Reply Yes or No.

Question: {question}
Reference answer: {reference}
Candidate answer: {candidate}
Correct:"""
OPTIONAL_FIELDS = ("question",)
#: The replies whose likelihoods a local judge gives, and the verdict that each stands for.
CHOICES = {"Yes": True, "No": False}
#: A case on which a judge is tried before any work.
TRIAL = {"question": "What does she hold?", "reference": "An umbrella.", "candidate": "An umbrella."}

_WORDS = {
    **dict.fromkeys(("yes", "true", "correct", "pass", "1", "1.0", "是"), True),
    **dict.fromkeys(("no", "false", "incorrect", "wrong", "fail", "0", "0.0", "否"), False),
}
_WORD = rf"({'|'.join(map(re.escape, sorted(_WORDS, key=len, reverse=True)))})"
# The word must end its phrase, which it does not in "No doubt it is right" or "Yes/No".
_ENDS_PHRASE = r"""(?=["']?[ \t]*(?:$|[\n,;!(，。–—]|\.(?!\d)|- |because\b))"""
_OPENING = re.compile(rf"""["'(\[]?{_WORD}(?:{_ENDS_PHRASE}|[)\]]|:(?!\s*{_WORD}\b))""")
_LABELLED = re.compile(
    rf"""(?:(?:^|\n|\. )(?:\w+ )?(?:verdict|answer|judge?ment|correct|result)\s*(?::|is:?)\s*["']?"""
    rf"|\n(?=\w+\.?$)){_WORD}{_ENDS_PHRASE}"
)


def fill(rubric: str, *, question: str, reference: str, candidate: str) -> str:
    """Fill the rubric in one pass, so that braces in an answer stay text."""
    fields = {"question": question, "reference": reference, "candidate": candidate}
    return re.sub(r"\{(question|reference|candidate)\}", lambda match: fields[match[1]], rubric)


def verdict_word(value: Any) -> bool | None:
    """A verdict written as one word or number."""
    return _WORDS.get(str(value).strip().lower())


def read_verdict(reply: Any) -> bool | None:
    """A judge's verdict, or None where its reply holds none, or both."""
    if isinstance(reply, dict):
        return verdict_word(reply.get("correct", reply.get("verdict")))
    text = str(reply).rpartition("</think>")[2]
    if "<think>" in text:
        return None
    try:
        return read_verdict(dict(json.loads(text[text.index("{") : text.rindex("}") + 1])))
    except (ValueError, RecursionError):
        text = re.sub(r"[*_`#]", "", text).strip().lower()
    text = re.sub(r"(?m)^(candidate|reference) answer.*$", "", text)
    words = [match[1] for match in (_OPENING.match(text), *_LABELLED.finditer(text)) if match]
    verdicts = {_WORDS[word] for word in words}
    return verdicts.pop() if len(verdicts) == 1 else None
