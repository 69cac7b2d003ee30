import json
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomread import parse_option

from support.option_replies import OPTIONS, READ, UNREAD


@pytest.mark.parametrize(("reply", "label"), [(reply, label) for label, replies in READ.items() for reply in replies])
def test_reads(reply, label):
    assert parse_option(reply, OPTIONS) == label


@pytest.mark.parametrize("reply", UNREAD)
def test_never_guesses(reply):
    assert parse_option(reply, OPTIONS) is None


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("She frowns at 0:12, and 2 people leave.\nAnswer: 1", "1"),
        ("0", "0"),
        ("Answer: 2.", "2"),
        ('{"answer": 0}', "0"),
        ("2 people leave.", None),
        ("Answer: 10", None),
        ("Answer: 1.5", None),
        ("-1", None),
        ("1. She looks up.\nThen she leaves, and", None),
        ("1. She looks up.\n2. She leaves.\nAnswer: 3", "3"),
        ("B", None),
    ],
)
def test_numbered_options(reply, label):
    assert parse_option(reply, OPTIONS[:4], labels="0123") == label


def test_the_words_of_two_identical_options_choose_neither():
    assert parse_option("Glad", ["glad", "sad", "Glad."]) is None
    assert parse_option("C. Glad", ["glad", "sad", "Glad."]) == "C"


def test_chinese_options_are_found_without_spaces():
    assert parse_option("我觉得她很生气", ["她很高兴", "她很生气"]) == "B"


def test_real_replies(shared):
    replies = json.loads((shared / "published/socialomni_who_replies.json").read_text())
    expected = [*"DABAC", None, None, "B", None, *"DCA"]
    assert [parse_option(reply["text"], ["one", "two", "three", "four"]) for reply in replies] == expected


@given(st.text() | st.text('ABCab().,:*{}"<>/\n 答案是or'))
def test_any_text_gives_a_label_or_none(reply):
    assert parse_option(reply, OPTIONS) in (None, *"ABCDE")


@given(
    label=st.sampled_from("ABCDE"),
    frame=st.sampled_from(["The answer is {}.", "**Answer: {}**", '{{"answer": "{}"}}', "({})", "答案：{}"]),
    reasoning=st.text(string.ascii_letters + " .:\n"),
)
def test_reasoning_never_changes_the_answer(label, frame, reasoning):
    assert parse_option(f"<think>{reasoning}</think>{frame.format(label)}", OPTIONS) == label
