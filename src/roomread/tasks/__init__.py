"""One module for each benchmark: rows to requests, and replies to predictions."""

from roomread.tasks.base import Clip, Condition, Config, Outcome, Setting, Task, clip_parts, item_request
from roomread.tasks.choice import ChoiceTask
from roomread.tasks.decisions import parse_decision
from roomread.tasks.options import parse_option
from roomread.tasks.prompts import Template, render

__all__ = [
    "ChoiceTask",
    "Clip",
    "Condition",
    "Config",
    "Outcome",
    "Setting",
    "Task",
    "Template",
    "clip_parts",
    "item_request",
    "parse_decision",
    "parse_option",
    "render",
]
