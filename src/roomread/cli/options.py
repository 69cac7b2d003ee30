"""Options that several commands share."""

import argparse
import json
import math
from pathlib import Path
from typing import Any

SPEC = "a Hub id, a folder, openai:NAME[@URL], gemini:NAME[@URL] or python:MODULE:FACTORY"


class Pairs(argparse.Action):
    """Collects KEY=VALUE into a dict."""

    def __call__(self, parser: argparse.ArgumentParser, namespace: argparse.Namespace, text: Any, *_: Any) -> None:
        key, equals, value = text.partition("=")
        pairs = getattr(namespace, self.dest, None) or {}
        if not equals or not key.strip():
            raise argparse.ArgumentError(self, "write it as KEY=VALUE")
        if key.strip() in pairs:
            raise argparse.ArgumentError(self, f"{key} is given twice; keep one")
        setattr(
            namespace,
            self.dest,
            {**pairs, key.strip(): value if self.dest in ("settings", "vary", "columns", "scales") else _typed(value)},
        )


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


def encoding_option(group: Any) -> None:
    group.add_argument("--encoding", metavar="NAME", help="of the text files that are not Unicode, such as cp1250")


def judge_options(group: Any, *, required: bool = False, with_prompt: bool = True) -> None:
    group.add_argument("--judge", action="append", required=required, metavar="SPEC", help=f"{SPEC}; several vote")
    group.add_argument(
        "--judge-arg",
        dest="judge_args",
        action=Pairs,
        metavar="KEY=VALUE",
        help="as --model-arg; 2:KEY=VALUE is for the second judge",
    )
    group.add_argument("--concurrency", type=int, metavar="N", help="requests in flight to a service (default: 8)")
    if with_prompt:
        group.add_argument("--prompt", metavar="FILE", help="replaces a prompt, or the judge's")
