"""A reply that gives an option's whole text chooses that option, whatever letters, numbers or cues the text holds."""

import csv
import itertools
import json
import os
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from roomread import parse_option

PHRASINGS = [
    "{text}",
    "The answer is: {text}",
    "{label}. {text}",
    "The correct answer is **({label}) {text}**",
    'I would choose "{text}"',
    "I have watched the clip.\n\nAnswer: {text}",
    "答案是：{text}",
    "<answer>{text}</answer>",
]
LONE_LETTER = re.compile(r"\b[A-E]\b|\([a-e]\)")
WEARER = ["C is watering seedlings.", "C is mending a fence.", "C is stacking crates.", "C is right by the gate."]
ORDERS = ["(a)(b)(c).", "(b)(c)(a).", "(c)(a)(b).", "(b)(a)(c)."]


def official_questions(folder):
    """The options of each question, read without roomread."""

    def load(path):
        return json.loads(path.read_text(encoding="utf-8"))

    for record in load(folder / "daily_omni/qa.json"):
        yield [re.sub(r"^[A-D]\. ?", "", option) for option in record["Choice"]]
    for record in load(folder / "socialomni/data/level_1/dataset.json"):
        yield [re.sub(r"^[A-D]\. ?", "", option) for option in record["options"]]
    for line in (folder / "social_iq/siq2/qa/qa_val.json").read_text(encoding="utf-8").splitlines():
        record = json.loads(line)
        yield [record[f"a{position}"] for position in range(4)]
    for path in sorted(folder.glob("moments/data/*/*_questions.json")):
        for record in load(path):
            yield list(record["options"].values())
    for episode in load(folder / "muma_tom/Files/questions.json").values():
        for question in episode["questions"].values():
            yield re.findall(r"(?m)^[A-C]\) (.*)", question)
    for path in [folder / "intentqa/test.csv", *sorted(folder.glob("egotom/*/*.csv"))]:
        with path.open(encoding="utf-8", newline="") as file:
            for row in csv.DictReader(file):
                yield [text for name, text in row.items() if re.fullmatch(r"a\d|\w+_choice_\w", name)]


def words_of(text):
    return re.findall(r"\w+", text.lower())


def misread(options, position, phrasings):
    """The replies that quote this option and are not read as it. Its words alone cannot choose between twins."""
    label = "ABCDE"[position]
    has_twin = list(map(words_of, options)).count(words_of(options[position])) > 1
    for phrasing in phrasings:
        reply = phrasing.format(label=label, text=options[position])
        expected = None if has_twin and "{label}" not in phrasing else label
        if parse_option(reply, options) != expected:
            yield reply


@pytest.mark.slow
def test_every_official_option_is_read_from_its_words(shared):
    """Options take the phrasings in turn. One with a lone letter takes all, as all do with FUZZ_ROUNDS."""
    turns = itertools.cycle(PHRASINGS)
    seen = set()
    wrong = []
    for options in official_questions(shared / "official"):
        for position, text in enumerate(options):
            if text not in seen:
                seen.add(text)
                takes_all = "FUZZ_ROUNDS" in os.environ or LONE_LETTER.search(text)
                wrong += misread(options, position, PHRASINGS if takes_all else [next(turns)])
    assert len(seen) > 5000
    assert wrong == []


PIECES = [
    "A",
    "B",
    "C",
    "(d)",
    "is correct",
    "the answer is",
    "option B",
    "not",
    "or",
    "2.5",
    "5",
    "waves.",
    "why?",
    "选A",
]
OPTION = st.lists(st.sampled_from(PIECES), min_size=2, max_size=4).map(" ".join)


@given(st.lists(OPTION, min_size=2, max_size=4, unique=True), st.data())
def test_nothing_within_an_option_outranks_it(starts, data):
    options = [f"{start} {end}" for start, end in zip(starts, ["here", "there", "now", "then"], strict=False)]
    position = data.draw(st.integers(0, len(options) - 1))
    assert list(misread(options, position, PHRASINGS)) == []


@pytest.mark.parametrize("form", ["({})({})({})", "{}, {}, {}", "{} → {} → {}", "{}-{}-{}"])
@pytest.mark.parametrize("letters", ["abc", "ABC"])
def test_an_order_of_lettered_events_is_read_whole(form, letters):
    options = [form.format(*order) for order in itertools.permutations(letters)]
    for position in range(5):
        assert list(misread(options[:5], position, PHRASINGS)) == []
    assert parse_option(f"The answer is {options[5]}", options[:5]) is None


@pytest.mark.parametrize(
    ("options", "reply", "label"),
    [
        (WEARER, "The answer is: C is mending a fence", "B"),
        (WEARER, "The answer is C. C is stacking crates.", "C"),
        (WEARER, "The answer is C because of the crates.", "C"),
        (WEARER, "C is the correct answer.", "C"),
        (WEARER, "C is most likely holding a hammer. Answer: B", "B"),
        (WEARER, "Answer: **C** is mending a fence.", "B"),
        (WEARER, "The answer is: C is repairing a fence.", None),
        (WEARER, "答案是：C正在修篱笆", None),
        (WEARER, "C is most likely cooking.", None),
        (WEARER, "A. C is mending a fence.", None),
        (ORDERS, "The correct order is (c)(a)(b).", "C"),
        (ORDERS, "The answer is (c), (a), (b).", "C"),
        (["She shrugs", "She sighs", "Both A and B"], "The answer is (C) Both A and B.", "C"),
        (["Person B", "Person A"], "Person A is the right one.", "B"),
        (["Dog", "A dog"], "A. Dog", "A"),
        (["Dog", "A dog"], "A) Dog", "A"),
        (["Dog", "A dog"], "A dog", "B"),
        (["a cat", "red ball"], "The answer is a red ball.", "B"),
        (["left", "right"], "The right answer is A.", "A"),
    ],
)
def test_a_letter_beside_or_within_an_option(options, reply, label):
    assert parse_option(reply, options) == label
