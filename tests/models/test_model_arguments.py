"""Reading `--model-arg`."""

from pathlib import Path

import pytest

from roomread import InputError
from roomread.models.api.openai import OpenAIArguments
from roomread.models.argument_types import Arguments, String


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("retries", " 0 ", 0),
        ("timeout", "1e-3", 0.001),
        ("stream", "YES", True),
        ("reasoning_tokens", "64", 64),
        ("frames_as", "Video-URL", "video_url"),
    ],
)
def test_a_value_is_read_from_its_text(name, given, expected):
    value = getattr(OpenAIArguments.parse({name: given}), name)
    assert value == expected
    assert type(value) is type(expected)


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"retries": True}, "retries=True: give a whole number of 0 or more."),
        ({"reasoning_tokens": -1}, "reasoning_tokens=-1: give a whole number of 0 or more."),
        ({"timeout": "inf"}, "timeout=inf: give a number above 0."),
        ({"input_price": "nan"}, "input_price=nan: give a number of 0 or more."),
        ({"stream": "maybe"}, "stream=maybe: give true or false."),
        ({"extra_body": "a key"}, """extra_body: give a JSON object, such as extra_body='{"top_p": 0.9}'."""),
        ({"frames_as": "gif"}, "unknown frames_as 'gif'. Choose from: images, video_url."),
    ],
)
def test_an_error_gives_the_remedy(given, message):
    with pytest.raises(InputError) as raised:
        OpenAIArguments.parse(given)
    assert str(raised.value) == message


def test_an_argument_that_does_not_apply_is_unknown():
    with pytest.raises(InputError, match=r"unknown model argument 'stream'\. Choose from: timeout\."):
        OpenAIArguments.parse({"stream": True}, only=["timeout"])


@pytest.mark.parametrize(("given", "expected"), [(Path("base"), "base"), ("torch.float16", "float16"), (None, None)])
def test_a_path_or_a_dtype_stands_for_its_name(given, expected):
    class Named(Arguments):
        name: String | None = None

    assert Named.parse({"name": given}).name == expected
