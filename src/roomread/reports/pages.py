"""HTML from templates, in which all that is filled in stays text."""

import base64
import functools
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from roomread import __version__

_TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, **context: Any) -> str:
    """A whole page loads nothing, and runs no script but its own."""
    return _environment().get_template(template).render(**context)


@functools.cache
def _environment() -> jinja2.Environment:
    loader, script = jinja2.FileSystemLoader(_TEMPLATES), (_TEMPLATES / "filter.js").read_text(encoding="utf-8")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    allowed = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    environment.globals.update(script=script, script_hash=allowed, version=__version__)
    return environment
