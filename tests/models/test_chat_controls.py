"""Giving a system message, and controls that make no sense."""

import pytest

import roomread
from roomread import InputError


@pytest.fixture
def ask(many, tmp_path):
    data = many(4)
    return lambda model, **options: roomread.run(
        "social_iq", **{"data": data, "inputs": "none", "out": tmp_path / "run", "model": model, **options}
    )


def test_a_system_message_comes_from_a_file_or_a_prompt(asked, many, tmp_path):
    data = many(1)
    file = tmp_path / "prompt.txt"
    for content, options in (
        ("Be kind.\r\n", {"system": str(file)}),
        ("[System]\nBe kind.\n", {"prompt": file}),
        ("[system]\nBe kind.\n[social_iq]\n{question} {options}", {"prompt": file}),
    ):
        file.write_text(content)
        assert asked("social_iq", data, inputs="none", **options)[0]["q0"].decoding.system == "Be kind."


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"system": "sytem.txt"}, "sytem.txt: cannot be read"),
        ({"top_p": 0.9}, "no effect on greedy"),
        ({"top_p": 9, "temperature": 1}, "at most 1"),
        ({"thinking": "yes"}, "on or off"),
        ({"system": "Hi", "model": "baseline:random"}, "Leave out --system"),
    ],
)
def test_controls_that_make_no_sense_are_refused(options, words, ask):
    with pytest.raises(InputError, match=words):
        ask(**{"model": str, **options})
