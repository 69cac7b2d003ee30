"""No parser takes a fragment of a reply for its decision: a part of a number, or what is rejected or quoted."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomread import parse_decision, parse_option
from roomread.tasks.emotion.distributions import read_label, read_probabilities
from roomread.tasks.emotion.labels import STUDY_LABELS, Labels
from roomread.tasks.emotion.scales import read_rating
from roomread.tasks.pivots.replies import read_letters, read_score, read_vectors

from support.option_replies import assert_reads


def test_a_part_of_a_number_is_no_option():
    options = ["1 minute", "5 seconds", "2.5 seconds", "five times", "-3", "50%"]
    replies = {
        "A": ["About 1 minute.", "A. 1 minute"],
        "B": ["The answer is 5 seconds.", "B.5 seconds", "B - 5 seconds"],
        "C": ["The answer is 2.5 seconds.", "It takes 2.5 seconds"],
        "D": ["She knocks five times."],
        "E": ["-3", "Answer: −3", "Answer:\n-3"],
        "F": ["It is 50%."],
        None: [
            *("About 0.5 seconds", "Answer: .5 seconds", "15 seconds", "1,5 seconds", "12.5 seconds", "-5 seconds"),
            *("3-5 seconds", "It takes 3 to 5 seconds.", "Between 3 and 5 seconds.", "2 minutes 5 seconds", "3"),
            *("Answer: 1 minute 30 seconds", "1 minute and 20 seconds", "Twenty-five times.", "Answer: -3.5", "150%"),
        ],
    }
    assert_reads(lambda reply: parse_option(reply, options), replies)


def test_a_part_of_a_number_is_no_option_that_is_only_a_number():
    assert_reads(
        lambda reply: parse_option(reply, ["2", "3", "4", "6"]),
        {"C": ["The answer is 4.", "C. 4"], None: ["Answer: 2:45", "4,000", "Answer: 2/5", "4%", "2½", "-4", "0.6"]},
    )


def test_a_part_of_a_chinese_number_is_no_option():
    assert_reads(
        lambda reply: parse_option(reply, ["5秒", "五次", "10秒"]),
        {"A": ["大约5秒"], "B": ["她敲了五次"], None: ["大约15秒", "答案是2.5秒", "十五次", "5到10秒", "1分10秒"]},
    )


def test_a_part_of_a_number_is_no_label():
    replies = {"1": ["Answer: 1", "Answer - 1"], None: ["Answer: -1", "Answer:\n-1", "Answer: 1/5", "Answer -1", ".1"]}
    assert_reads(lambda reply: parse_option(reply, ["glad", "sad", "bored"], labels="012"), replies)


@given(st.integers(0, 99), st.sampled_from(".,:/-"), st.sampled_from(["{}", "Answer: {}", "I count {}.", "答案是{}"]))
def test_no_number_is_read_from_its_digits(other, separator, frame):
    for number in (f"{other}{separator}2", f"2{separator}{other + 1}5"):
        reply = frame.format(number)
        assert parse_option(reply, ["2", "seven"]) is None
        assert parse_option(reply, ["glad", "sad", "bored"], labels="012") is None
        assert read_score(reply) is None
        assert read_rating(reply, 1, 9) != 2


def test_a_chinese_reply_chooses_no_option_that_it_rejects_or_discusses():
    replies = {
        "B": [
            *(
                "A选项错误，B选项正确。",
                "选项C可以排除。她在开玩笑。",
                "正确答案是B。选项A是干扰项。",
                "B选项",
                "选项：B",
            ),
            *(
                "答案：B\n选项A：她没有皱眉。\n选项C：她在笑。",
                "选项A与画面不符，只有选项B是对的。",
                "答案是B，不是A。",
            ),
            *(
                "A不对，答案是B。",
                "排除A和C，选B。",
                "选项A：错误。选项B：正确。",
                "如果她生气，就选A。但她在笑，所以选B。",
            ),
            *("选项 A 描述了愤怒，不符合画面。选项 B 最符合。", "答案是A。不对，应该是B。", "B. 她在开玩笑，不是生气"),
            *(
                "A. 她很生气：不对\nB. 她在开玩笑：正确",
                "答案：B。排除A。",
                "答案是B，其他选项都不对。",
                "不难看出答案是B",
            ),
            *(
                "有人会选A，但正确选项是B。",
                "选项A：她没有皱眉。\n答案：B",
                "B，因为A不对",
                "最合适的选项是B",
                "B她在开玩笑",
            ),
            *("分析各选项：\nA. 她很生气\nB. 她在开玩笑\n答案：B", "我觉得她在开玩笑（选项B）", "答案是B没错", "我選B"),
            *(
                "答案：B，A错误。",
                "答案是B，她的表情与生气不符。",
                "**B** 是正确答案",
                "Bです",
                "选项B。",
                "我认为是B。",
            ),
        ],
        None: [
            *(
                "选项A可以排除。",
                "A选项错误。",
                "选项A与画面不符",
                "选项A是干扰项。",
                "排除选项A",
                "先看选项A。",
                "A不对",
            ),
            *(
                "选项A提到她很生气。",
                "选项A：她没有皱眉。",
                "A. 她很生气，不符合画面。",
                "（A）与画面不符",
                "A：她在笑，排除。",
            ),
            *(
                "如果她皱眉，答案就是A",
                "如果她皱眉，答案是A",
                "答案是A吗？",
                "选A还是B",
                "答案是A或B",
                "选项A和选项B都正确",
            ),
            *(
                "她很生气可以排除",
                "并非她很生气",
                "选择A的理由不充分",
                "错误的选项是A",
                "不应该选A",
                "A正确吗",
                "A不正确",
            ),
            *(
                "A、她很生气\nB、她在开玩笑",
                "选项A：她很生气。选项B：她在开玩笑。",
                "答案A是错的",
                "可以排除：\nA",
                "B她很生气",
            ),
        ],
    }
    assert_reads(lambda reply: parse_option(reply, ["她很生气", "她在开玩笑", "她很害怕", "她很无聊"]), replies)


@given(
    labels=st.permutations("ABCD"),
    name=st.sampled_from(["{}", "选项{}", "{}选项", "选项 {} ", "（{}）", "**{}**"]),
    rejection=st.sampled_from(["错误", "不正确", "可以排除", "与画面不符", "是干扰项", "不太可能"]),
    choice=st.sampled_from(["答案是{}", "故选{}", "选项{}正确", "{}选项最符合题意"]),
    stop=st.sampled_from("，。；\n"),
)
def test_rejecting_an_option_never_changes_the_choice(labels, name, rejection, choice, stop):
    options = ["她很生气", "她在开玩笑", "她很害怕", "她很无聊"]
    rejected = name.format(labels[0]) + rejection
    chosen = choice.format(labels[1])
    assert parse_option(rejected, options) is None
    assert parse_option(rejected + stop + chosen, options) == labels[1]
    assert parse_option(chosen + stop + rejected, options) == labels[1]


def test_an_english_reply_chooses_no_option_that_it_rejects_or_quotes():
    replies = {
        "B": [
            'The answer is B. The format {"answer": "A"} was only an example.',
            'She frowns.\n```json\n{"answer": "B"}\n```',
            'In the format that you asked for:\n{"answer": "B"}',
            "Option A is wrong. She is sad.",
            "B. She is sad. Wrong answers ignore her frown.",
        ],
        None: [
            *("A. She is glad - incorrect", "Let's consider option A.", "Wrong options:\nA", "Her answer is A."),
            *('Answer: B\nSomeone wrote {"answer": "A"} there.', "Option A can be ruled out."),
        ],
    }
    assert_reads(lambda reply: parse_option(reply, ["She is glad", "She is sad", "She is bored"]), replies)


def test_a_decision_is_the_models_own():
    replies = {
        True: [
            "答案是：是",
            "答案：是",
            'He has stopped.\n{"answer": "yes"}',
            "He is not talking, so the answer is yes.",
        ],
        False: [
            "答案是否",
            "The other person is not done and the answer is no.",
            'No. I would not write {"answer": "yes"} here.',
            "If the answer is yes, she cuts in.\nNo",
        ],
        None: [
            *("I wouldn't say the answer is yes.", "Yes, or no.", "答案是：不确定", "答案是", "应该，还是不应该"),
            *('Her response: "No, thanks."', 'No. {"answer": "yes"}'),
        ],
    }
    assert_reads(parse_decision, replies)


def test_a_pivots_rating_is_a_whole_number_that_is_meant():
    replies = {
        -1: ["评分为-1", "评分是负1。", "Score: minus 1", "###- 1###", "Score: ‑1", "评分不是2，评分为-1"],
        1: [
            "I give it a score of 1 on power.",
            "评分：1分",
            "They are not equals, so 1.",
            "The first person leads and I rate it 1.",
        ],
        None: [
            *("Score: 1,5", "Score: 10 to 12", "Score: 1.5 to 2", "Score: 1 1/2", "Score: 1~2", "Score: 1 - 2"),
            *("I'd say 2 people are talking.", "I would not give a score of 2.", "A score of 2 would be wrong."),
        ],
    }
    assert_reads(read_score, replies)


@pytest.mark.parametrize(("stance", "vectors"), [("1", [(0, 1, 0, 0, 1, 1)]), ("1,5", None), ("1 or 2", None)])
def test_each_of_six_named_ratings_is_a_whole_number(stance, vectors):
    assert read_vectors(f"P: 0\nI: 1\nV: 0\nO: 0\nT: 1\nS: {stance}", 1) == vectors


@pytest.mark.parametrize("reply", ["###B, not D###", "###B or D###", "可以排除 B 和 D", "B and D are wrong."])
def test_a_rejected_cue_is_not_chosen(reply):
    assert read_letters(reply, ["Gaze", "Attire", "Contact", "Context", "Proximity"]) is None


def test_an_emotion_that_is_rejected_is_not_chosen():
    replies = {
        "sadness": [
            "愤怒可以排除，她很悲伤。",
            "不太像愤怒，更像悲伤",
            "不是愤怒而是悲伤",
            "Sadness rather than anger.",
        ],
        None: [
            *(
                "可以排除愤怒",
                "愤怒与画面不符",
                "她并没有表现出愤怒",
                "如果她皱眉，那就是愤怒",
                "Anger is unlikely here.",
            ),
            *("Anger\nOn reflection, the answer is sadness.", "She looks pain-free."),
        ],
    }
    assert_reads(lambda reply: read_label(reply, STUDY_LABELS), replies)


def test_a_part_of_a_number_is_no_numbered_emotion():
    assert read_label("I would say level 15.", Labels.of(["level 1", "level 2"])) is None


def test_a_share_is_a_whole_number():
    labels = Labels.of(["awe", "pain"])
    for reply in (
        "awe: 1/3, pain: 1/2",
        "awe: 1,5\npain: 2,5",
        "awe: 20-30%, pain: 70%",
        "1. awe\n2. pain",
        "1. awe 2. pain",
    ):
        assert read_probabilities(reply, labels) is None, reply
    assert read_probabilities("1. awe: 0.75\n2. pain: 0.25", labels) == [0.75, 0.25]


def test_a_rating_on_a_scale_is_a_whole_number():
    replies = {
        -2: ["–2", "minus 2", "评分为-2"],
        2: ["2分", "The 3 people are glad: 2"],
        None: ["2,2", "2:02", "2%", "2e3", "2 people talk", "It is not 2.", "2/2"],
    }
    assert_reads(lambda reply: read_rating(reply, -3, 3), replies)
