"""One module for each benchmark: rows to requests, and replies to predictions."""

from roomread.tasks.base import Clip, Config, Setting, Task, item_request, whole_clip
from roomread.tasks.choice import ChoiceTask
from roomread.tasks.options import parse_option
from roomread.tasks.prompts import Template, render

__all__ = [
    "ChoiceTask",
    "Clip",
    "Config",
    "Setting",
    "Task",
    "Template",
    "item_request",
    "parse_option",
    "render",
    "whole_clip",
]
