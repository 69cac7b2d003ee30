"""Reading a yes or a no in a reply."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomread import parse_decision


@pytest.mark.parametrize(
    ("reply", "decided"),
    [
        *((text, True) for text in ("Yes", "**YES.**", "Yes, I notice it.", "Answer: yes", '{"answer": true}', "是的")),
        *((text, True) for text in ("<think>No.</think>Yes", "He has stopped.\nYes", "No?\nFinal answer: Yes", "Oui.")),
        *(
            (text, False)
            for text in ("No, it is not a good moment", "no", "Not yet.", "The answer is no.", "No she is")
        ),
        *(
            (text, None)
            for text in ("", "A", "No one is speaking", "Yes or no", "Yes/No", "I know nothing", "Yes. No.")
        ),
        *((text, None) for text in ("No idea", "<think>Yes", "Yes?", "Yes. Wait, actually no.", "Nothing", "不知道")),
    ],
)
def test_reading_a_decision(reply, decided):
    assert parse_decision(reply) is decided


@pytest.mark.parametrize(("reply", "decided"), [("A", True), ("(B) No", False), ("A. No", None), ("A man talks", None)])
def test_reading_a_lettered_decision(reply, decided):
    assert parse_decision(reply, lettered=True) is decided


@given(st.sampled_from(["Yes", "No"]), st.sampled_from(["{}", "**{}**", "Answer: {}.", "{}, because"]), st.text(" \n"))
def test_a_decision_survives_markup_and_space(word, frame, space):
    assert parse_decision(space + frame.format(word) + space) is (word == "Yes")


@given(st.text())
def test_any_text_gives_a_decision_or_none(text):
    assert parse_decision(text, lettered=True) in (True, False, None)
