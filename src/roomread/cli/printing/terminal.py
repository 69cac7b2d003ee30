"""Text that is safe to print."""

import re

# Tabs and line feeds do no harm. Lone surrogates, which stand for a file name's bad bytes, cannot be printed.
_HARMFUL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def harmless(text: str) -> str:
    """Escape control characters, so that users' and models' text cannot send commands to the terminal."""
    return _HARMFUL.sub(_escaped, text)


def _escaped(match: re.Match[str]) -> str:
    return match[0].encode("unicode_escape").decode()
