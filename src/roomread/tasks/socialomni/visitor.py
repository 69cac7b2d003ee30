"""SocialOmni's questions about a visitor's own clip."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from roomread.errors import InputError
from roomread.tasks.decisions import parse_decision
from roomread.tasks.records import Outcome
from roomread.tasks.visitor import ShownAnswer, VisitorInput, VisitorQuestion, show_last_reply

_DECISIONS = {True: "yes", False: "no", None: "unclear"}
_ENDINGS = {
    "yes": "It would come in at {} s.",
    "no": "It never came in, up to {} s.",
    "unclear": "At {} s it said neither yes nor no.",
}


def _choice_rows(given: VisitorInput) -> list[dict[str, Any]]:
    options = [line.strip() for line in given.second_text.splitlines() if line.strip()]
    if not 2 <= len(options) <= 8:
        raise InputError("Give from two to eight options, each on a line of its own.")
    return [{"question": given.text, "options": options}]


def _turn_rows(given: VisitorInput) -> list[dict[str, Any]]:
    return [{"target": given.text, "seconds": given.seconds, "should_speak": False}]


def _show_choice(items: Sequence[Outcome]) -> ShownAnswer:
    (item,) = items
    said = "It chose none of the options."
    if item.prediction:
        said = f"{item.prediction}. {item.row['options'][ord(item.prediction) - ord('A')]}"
    return ShownAnswer(said=said, notes=[f"It replied: {item.replies[0].text}"])


def _show_stream(items: Sequence[Outcome]) -> ShownAnswer:
    (item,) = items
    steps = [
        {"seconds": f"{each.facts['seconds']:g}", "reply": each.text, "word": _DECISIONS[parse_decision(each.text)]}
        for each in item.replies
    ]
    if item.state == "missing":
        return ShownAnswer(steps=steps, said="Should it speak now? It is watching on…")
    return ShownAnswer(steps=steps, said=_ENDINGS[str(steps[-1]["word"])].format(steps[-1]["seconds"]))


def _show_line(items: Sequence[Outcome]) -> ShownAnswer:
    notes = [f"Asked whether to speak now, it replied: {each.text}" for each in items[0].replies[:-1]]
    return replace(show_last_reply(items), notes=notes)


QUESTIONS = [
    VisitorQuestion(
        title="Who said what (SocialOmni)",
        task="socialomni/who",
        text_field=("Question", "Who speaks first?"),
        second_field=("Options, one on each line", "The one on the left\nThe one on the right"),
        rows=_choice_rows,
        show=_show_choice,
    ),
    VisitorQuestion(
        title="When to come in (SocialOmni)",
        task="socialomni/stream",
        text_field=("Who may speak", "the person on the right"),
        rows=_turn_rows,
        show=_show_stream,
        is_stream=True,
    ),
    VisitorQuestion(
        title="What to say (SocialOmni)",
        task="socialomni/how",
        text_field=("Who speaks next", "the person on the right"),
        needs_time=True,
        rows=_turn_rows,
        show=_show_line,
    ),
]
