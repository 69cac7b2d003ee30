"""Measure how well multimodal models understand people."""

import importlib
from typing import TYPE_CHECKING, Any

__version__ = "0.1.0"

if TYPE_CHECKING:
    from roomread.data import build, load_dataset
    from roomread.errors import InputError, RoomreadError
    from roomread.media import read_audio, read_frames
    from roomread.models import Model
    from roomread.modules import load_metric
    from roomread.request import Audio, Decoding, Frames, Reply, Request, Sampling, Speech, Text, Transcript, Video
    from roomread.runs.rescoring import score
    from roomread.runs.running import run
    from roomread.tasks import Task, parse_decision, parse_option

__all__ = [
    "Audio",
    "Decoding",
    "Frames",
    "InputError",
    "Model",
    "Reply",
    "Request",
    "RoomreadError",
    "Sampling",
    "Speech",
    "Task",
    "Text",
    "Transcript",
    "Video",
    "build",
    "load_dataset",
    "load_metric",
    "parse_decision",
    "parse_option",
    "read_audio",
    "read_frames",
    "run",
    "score",
]

# Cheapest first. Names are imported when they are used, so that `roomread --help` answers at once.
_HOMES = ("errors", "request", "modules", "media", "tasks", "models", "data", "runs.running", "runs.rescoring")


def __getattr__(name: str) -> Any:
    for home in _HOMES if name in __all__ else ():
        if hasattr(module := importlib.import_module(f"roomread.{home}"), name):
            return getattr(module, name)
    raise AttributeError(f"module 'roomread' has no attribute {name!r}")


def __dir__() -> list[str]:
    return list(__all__)
