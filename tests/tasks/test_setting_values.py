"""A value is checked alike for `--set` and for `--model-arg`."""

import pytest
from pydantic import create_model

from roomread import InputError
from roomread.models.argument_types import Arguments, Boolean, PositiveFloat, PositiveInt
from roomread.tasks import Setting


def as_setting(default, given):
    return Setting("size", default, "").convert(given)


def as_model_argument(default, given):
    kind = {int: PositiveInt, float: PositiveFloat, bool: Boolean}[type(default)]
    arguments = create_model("Arguments", __base__=Arguments, size=(kind, default))
    return arguments.parse({"size": given}).size


@pytest.mark.parametrize("convert", [as_setting, as_model_argument])
@pytest.mark.parametrize(("default", "given", "expected"), [(1, " 4 ", 4), (0.5, "1e-3", 0.001), (False, "YES", True)])
def test_a_value_gets_the_type_of_the_default(convert, default, given, expected):
    value = convert(default, given)
    assert value == expected
    assert type(value) is type(default)


@pytest.mark.parametrize("convert", [as_setting, as_model_argument])
@pytest.mark.parametrize(
    ("default", "given", "remedy"),
    [
        (1, "2.5", "give a whole number above 0"),
        (1, True, "give a whole number above 0"),
        (1, 0, "give a whole number above 0"),
        (0.5, "nan", "give a number above 0"),
        (0.5, "inf", "give a number above 0"),
        (False, "maybe", "give true or false"),
    ],
)
def test_a_bad_value_is_named_with_the_remedy(convert, default, given, remedy):
    with pytest.raises(InputError, match=f"size={given}: {remedy}"):
        convert(default, given)
