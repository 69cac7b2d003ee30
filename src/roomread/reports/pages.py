"""HTML from templates, in which all that is filled in stays text."""

import base64
import functools
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from roomread import __version__

_TEMPLATES = Path(__file__).with_name("templates")


def render(template: str, script: str | None = None, *, templates: Path = _TEMPLATES, **context: Any) -> str:
    """Render a template. A whole page loads nothing from the network, and runs only its own script.

    Another package may give its own folder of `templates`, which can still use those of the reports.
    """
    code = asset(script, templates) if script else ""
    script_hash = base64.b64encode(hashlib.sha256(code.encode()).digest()).decode()
    return _environment(templates).get_template(template).render(script=code, script_hash=script_hash, **context)


@functools.cache
def asset(name: str, folder: Path = _TEMPLATES) -> str:
    """A script or a style sheet."""
    return (folder / name).read_text(encoding="utf-8")


@functools.cache
def _environment(templates: Path) -> jinja2.Environment:
    loader = jinja2.FileSystemLoader([templates, _TEMPLATES])
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    environment.globals.update(version=__version__)
    return environment
