import json
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomread import parse_option

OPTIONS = ["A man waves at her.", "She is not amused.", "He is glad to see Dan.", "clap", "clap and smile"]

READ = {
    "B": [
        *("B", "b", "B.", "(B)", "[B]", "b)", "**B**", "`B`", "Ｂ", " B\n", '"B"', "_B_", "- B", "Option B"),
        *("B. She is not amused.", "(B) text", "B) because she frowns", "B: she frowns", "B - she frowns"),
        *("B She is not amused", "B\n\nA is wrong, and so is C.", "B because she frowns", "B, since A is wrong"),
        *("The answer is B because Dan smiles.", "Answer: b", "**Answer:** B", "Answer:\nB", "ANSWER = B"),
        *("The correct option is **B**.", "I choose B.", "I'd go with option B", "I think it's B.", "It's B."),
        *("B is the correct answer.", "Option B is correct.", "The answer is B, not A.", "The best fit is (B)."),
        *("The answer is not A. The answer is B.", "A is wrong. C is wrong. The answer is B."),
        *("The answer is A. Wait, she frowns. The answer is B.", "Answer: A\nFinal answer: B"),
        *("She frowns throughout.\n\nB", "Looking at her face, (B) fits.", "### Answer\nB", "###B###"),
        *('{"answer": "B"}', '```json\n{"reasoning": "The answer is A? No.", "answer": "B"}\n```', "{'answer': 'B'}"),
        *('{"choice": "She is not amused."}', '{"answer": "B", "reason": "cut o', "<answer>B</answer>"),
        *(r"$\boxed{B}$", r"\boxed{\text{B}}", "<think>The answer is A.</think>B", "It must be A.</think>\nB"),
        *("She is not amused.", "she is NOT amused", "The answer is: She is not amused.", "Clearly she is not amused."),
        *(
            "答案是B",
            "答案：B。",
            "我选B",
            "选项B",
            "正确答案是 **B**",
            "答えはBです。",
            "정답은 B입니다",
            "B。她不高兴",
        ),
        *("La respuesta correcta es la B.", "La réponse est B.", "Die Antwort ist B", "A resposta é B.", "Ответ: B"),
        *("A. A man waves at her. No.\nB. She is not amused. Yes.\nAnswer: B", "B<|im_end|>"),
        *("B\nA. wrong\nB. right\nC. wrong", "If the answer is A, she would wave. So the answer is B."),
    ],
    "A": ["A", "a", "A.", "A man waves at her.", "The answer is A.", "The answer is A because he waves."],
    "C": ["A man waves, so the answer is C.", "I'd say C.", "I think he is glad to see Dan, since he does not frown."],
    "D": ["clap", "They clap.", "D. clap"],
    "E": ["clap and smile", "They clap and smile.", "E. clap and smile"],
}
UNREAD = [
    *(None, "", "   ", "F", "The answer is F.", "2", "Answer: 1", "Cannot tell from the video.", "I'd rather not say."),
    *("A woman walks in.", "The answer is a woman.", "The answer is A woman who waves", "At 9 a.m. he leaves."),
    *("A or B", "A, B", "A/B", "Both A and B.", "The answer is A or B.", "Answer: B, C", "(A) or (B)", "B?"),
    *("Either A or B is correct.", "The answer is A. The answer is B.", '{"answer": ["A", "B"]}', '{"answer": null}'),
    *("Not B.", "It is not (B).", "The answer is not B.", "B is wrong.", "Option B is incorrect.", "B. Incorrect"),
    *("I don't think the answer is B.", "I would not choose B.", "B is not the correct answer.", "答案不是B", "不选B"),
    *("A. A man waves at her.\nB. She is not amused.", "B. He is glad to see Dan.", "A. x B. y C. z"),
    *("<think>The answer is B", "<think>The answer is B.</think>", "They do not clap.", "Do they clap?"),
    *("A man waves at her, and he is glad to see Dan.", "People stand up. Some clap. Others leave."),
    *("None of the above.", "Vitamin C is good for Dan.", "Plan B fails.", "E.g. he leaves", "D-Day"),
    *("[LMMS_EVAL_REQUEST_FAILED after 5 retries] Error", "I cannot tell whether he is glad to see Dan."),
]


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
