"""Reading ratings and letters in the replies to PIVOTS."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomread.tasks.pivots.replies import read_letter, read_letters, read_score, read_vectors

CUES = ["Proximity", "Social norms", "Gaze", "Context", "Contact"]


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        ("### +1 ###", 1),
        ("###−2###", -2),
        ("Phase 1: I pick -2", -2),
        ("Score - 2", 2),
        ("Score -\n2", 2),
        ("### Analysis\ntext\n###-1###", -1),
        ("### Phase 1\nx\n###-1###", -1),
        ("### Phase 1\n###0###", 0),
        ("-1", -1),
        ("**2**.", 2),
        ("From -2 to 2, the rating is 1.", 1),
        ("###0###, but my final one is ###2###", 2),
        ("###\n-1\n###", -1),
        ("They are equals, so 0.", 0),
        ("<think>###2###</think>###1###", 1),
        *((text, None) for text in ("###3###", "", "###10###", "###1.5###", "###0### then ###2###", "1 or 2")),
        *((text, None) for text in ("2 people are talking", "-2, -1, 0, 1 or 2", "I cannot tell: 0", "At 0:02")),
    ],
)
def test_reading_a_score(reply, score):
    assert read_score(reply) == score


@pytest.mark.parametrize(
    ("reply", "count", "vectors"),
    [
        ("[+1, +2, 0, 0, 1, -1]", 1, [(1, 2, 0, 0, 1, -1)]),
        ("###1,1,1,1,1,1###", 1, [(1,) * 6]),
        ("[P,I,V,O,T,S] = [1,1,1,1,1,1]", 1, [(1,) * 6]),
        ("S: 2\nPower: 0\nI = 1\nV (Valence): -1\nO: 0\nT: 1", 1, [(0, 1, -1, 0, 1, 2)]),
        ("###[0,1,1,0,1,2],[0,2,1,0,1,-2]###", 2, [(0, 1, 1, 0, 1, 2), (0, 2, 1, 0, 1, -2)]),
        ("First ###[0,0,0,0,0,0]### and back ###[0,0,0,0,0,0]###", 2, [(0,) * 6] * 2),
        ("[1,1,1,1,1]", 1, None),
        ("[1, 1, 1, 1, 1, 1, 1]", 1, None),
        ("[1,1,1,1,1,3]", 1, None),
        ("[1,1,1,1,1,1]", 2, None),
        ("[1,1,1,1,1,1],[0,0,0,0,0,0]", 1, None),
        ("[1,1,1,1,1,1.5]", 1, None),
    ],
)
def test_reading_vectors(reply, count, vectors):
    assert read_vectors(reply, count) == vectors


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        *((text, "C") for text in ("###c###", "###Option C###", "The answer is C", "Answer: C", "###Image C###")),
        ("### Reasoning\nA man.\n###C###", "C"),
        ("The third image.", "C"),
        ("I cannot tell", None),
        ("A or B", None),
    ],
)
def test_reading_a_letter(reply, letter):
    assert read_letter(reply) == letter


@pytest.mark.parametrize(
    ("reply", "letters"),
    [
        *((text, "BD") for text in ("###B,D###", "###BD###", "###B and D###", "###B### ###D###", "d, b", "B, D")),
        *(
            (text, "BD")
            for text in ("###B: Social norms, D: Context###", "The answer is B and D.", "Context; social norms")
        ),
        ("###D###", "D"),
        ("###A,B,C,D,E###", None),
        ("###F,H###", None),
        ("Not B or D", None),
        ("A man waves", None),
        ("###B: Gaze, D: Context###", None),
    ],
)
def test_reading_two_letters(reply, letters):
    assert read_letters(reply, CUES) == (letters and list(letters))


@given(st.lists(st.integers(-2, 2), min_size=6, max_size=6), st.sampled_from(["{}", "###{}###", "### Notes\n###{}###"]))
def test_every_valid_answer_is_read_back(vector, frame):
    assert read_vectors(frame.format(vector), 1) == [tuple(vector)]
    assert read_score(frame.format(f"{vector[0]:+d}")) == vector[0]


@given(st.text("#-+0123,.[] \nABDand:"))
def test_any_reply_gives_a_valid_answer_or_none(text):
    assert read_score(text) in (None, -2, -1, 0, 1, 2)
    assert all(len(vector) == 6 for vector in read_vectors(text, 2) or ())
    assert len(read_letters(text, CUES) or ()) <= 2
    assert read_letter(text) in (None, *"ABCDE")
