"""Declaring what `--model-arg` and `--judge-arg` take. Each type reads text, and its error gives the remedy."""

from collections.abc import Collection, Mapping
from typing import Annotated, Any, Self

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    WrapValidator,
)

from roomread.errors import InputError, unknown
from roomread.io import plain_name

# This bound also keeps out infinity and NaN.
_LARGEST = 2**63


class Arguments(BaseModel):
    """A back end's arguments. A subclass declares each one with a type from this module."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @classmethod
    def parse(cls, given: Mapping[str, Any], only: Collection[str] | None = None) -> Self:
        """Check what a user gave. With `only`, the other arguments count as unknown."""
        known = [name for name in cls.model_fields if only is None or name in only]
        for name in given:
            if name not in known:
                raise InputError(unknown("model argument", name, known))
        try:
            return cls.model_validate(dict(given))
        except ValidationError as error:
            # pydantic's own message would quote the value, which may hold an API key.
            first_error = error.errors()[0]
            raise first_error["ctx"]["error"] from None


def one_of(*choices: str) -> BeforeValidator:
    """Takes one of the choices, in any case."""

    def validate(value: Any, info: ValidationInfo) -> str:
        text = _as_text(value)
        for choice in choices:
            if plain_name(choice) == plain_name(text):
                return choice
        raise InputError(unknown(str(info.field_name), text, choices))

    return BeforeValidator(validate)


def _as_text(value: Any) -> str:
    """A path or a torch dtype stands for its name."""
    return str(value).removeprefix("torch.").strip()


def _scalar(remedy: str) -> WrapValidator:
    def validate(value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        try:
            # A scalar is read from its text, so that True is no number.
            return handler(str(value).strip())
        except ValidationError:
            raise InputError(f"{info.field_name}={value}: give {remedy}.") from None

    return WrapValidator(validate)


def _json_object(value: Any, handler: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
    try:
        return handler(value)
    except ValidationError:
        # The value may hold an API key, so it is not quoted.
        name = info.field_name
        raise InputError(f"""{name}: give a JSON object, such as {name}='{{"top_p": 0.9}}'.""") from None


String = Annotated[str, BeforeValidator(_as_text)]
Boolean = Annotated[bool, _scalar("true or false")]
PositiveInt = Annotated[int, Field(gt=0, lt=_LARGEST), _scalar("a whole number above 0")]
NonNegativeInt = Annotated[int, Field(ge=0, lt=_LARGEST), _scalar("a whole number of 0 or more")]
PositiveFloat = Annotated[float, Field(gt=0, lt=_LARGEST), _scalar("a number above 0")]
NonNegativeFloat = Annotated[float, Field(ge=0, lt=_LARGEST), _scalar("a number of 0 or more")]
JsonObject = Annotated[dict[Any, Any], WrapValidator(_json_object)]
