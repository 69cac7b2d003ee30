"""HTML from templates, in which all that is filled in stays text."""

import base64
import functools
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from roomread import __version__

_TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, script: str | None = None, **context: Any) -> str:
    """Render a template. A whole page loads nothing from the network, and runs only its own script."""
    code = asset(script) if script else ""
    allowed = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return _environment().get_template(template).render(script=code, script_hash=allowed, **context)


@functools.cache
def asset(name: str) -> str:
    """A script or a style sheet."""
    return (_TEMPLATES / name).read_text(encoding="utf-8")


@functools.cache
def _environment() -> jinja2.Environment:
    loader = jinja2.FileSystemLoader(_TEMPLATES)
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals.update(version=__version__)
    return environment
