"""Options that several commands share."""

import argparse
import json
import math
from collections.abc import Collection
from pathlib import Path
from typing import Any, get_args

from roomread.options import RunOptions, Section, Syntax, declared_options, flag_of


class Pairs(argparse.Action):
    """Collects KEY=VALUE into a dict."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, text: Any, *_: Any) -> None:
        key, equals, value = text.partition("=")
        pairs = getattr(namespace, self.dest, None) or {}
        if not equals or not key.strip():
            raise argparse.ArgumentError(self, "write it as KEY=VALUE")
        if key.strip() in pairs:
            raise argparse.ArgumentError(self, f"{key} is given twice; keep one")
        setattr(namespace, self.dest, {**pairs, key.strip(): self.parse_value(value)})

    def parse_value(self, text: str) -> Any:
        return text


class JsonPairs(Pairs):
    """Collects KEY=VALUE, where a value may be a number, a list or anything else that JSON has."""

    def parse_value(self, text: str) -> Any:
        return _typed(text)


class Places(argparse.Action):
    """Collects one location, or several as DATASET=LOCATION."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, text: Any, *_: Any) -> None:
        name, equals, place = text.partition("=")
        earlier = getattr(namespace, self.dest)
        named = equals and name.isidentifier() and not Path(text).exists()
        if earlier is not None and not (named and isinstance(earlier, dict) and name not in earlier):
            raise argparse.ArgumentError(self, "give it once, or once for each dataset as DATASET=PLACE")
        setattr(namespace, self.dest, {**(earlier or {}), name: place} if named else text)


def _typed(text: str) -> Any:
    """Numbers, true, false, null, lists and objects are read as JSON; all else is text."""
    try:
        value = json.loads(text.lower() if text in ("True", "False") else text)
    except (ValueError, RecursionError):
        return text
    if not isinstance(value, float) or repr(value) == text:
        return value
    from roomread.models.arguments import Written

    # A commit such as 12e45678 is no number, and the tag 1.10 is not 1.1.
    return Written(text) if math.isfinite(value) else text


_ACTIONS: dict[Syntax, Any] = {
    "value": "store",
    "repeated": "append",
    "json_pairs": JsonPairs,
    "text_pairs": Pairs,
    "locations": Places,
}
JUDGE_OPTIONS = ("judge", "judge_args", "concurrency")


def add_options(parser: Any, *names: str, required: Collection[str] = ()) -> None:
    """Add the flags of some of a run's options. Their values stay text, for `RunOptions` to parse and check."""
    for name in names:
        option = declared_options()[name]
        flag = flag_of(name)
        if option.syntax == "switch":
            action = "store_false" if RunOptions.model_fields[name].default else "store_true"
            parser.add_argument(flag, dest=name, action=action, help=option.help)
            continue
        action = _ACTIONS[option.syntax]
        parser.add_argument(
            flag, dest=name, action=action, metavar=option.metavar, help=option.help, required=name in required
        )


def add_sections(parser: argparse.ArgumentParser, names: Collection[str], required: Collection[str] = ()) -> None:
    """Add the flags of some of a run's options, under the titles of their sections."""
    for section in get_args(Section):
        in_section = [name for name in names if declared_options()[name].section == section]
        add_options(parser.add_argument_group(section), *in_section, required=required)
