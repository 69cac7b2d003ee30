"""Imports that programs may use, of modules and names that now live elsewhere."""

import importlib
import pkgutil
import sys
from collections.abc import Callable
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_MODULES = {
    "roomread.io.dialogues": "roomread.tasks.emotion.dialogues",
    "roomread.io.emotions": "roomread.tasks.emotion.labels",
    "roomread.modules": "roomread.analysis.metrics",
}
_NAMES = {
    "roomread.app.try_tab.model_named": "roomread.app.answers.model_named",
    "roomread.io.builder.DIALOGUE_FEATURES": "roomread.tasks.emotion.features.DIALOGUE_FEATURES",
    "roomread.request.Sampling": "roomread.media.parts.Sampling",
    "roomread.request.Speech": "roomread.media.parts.Speech",
    "roomread.tasks.base.Row": "roomread.tasks.base.DatasetRow",
    "roomread.tasks.predictions.Prediction": "roomread.tasks.predictions.ImportedReply",
}


class MovedModules:
    """An import hook that gives the moved module itself for its earlier name."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _MODULES else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        sys.modules[module.__name__] = importlib.import_module(_MODULES[module.__name__])


def moved_names(module: str) -> Callable[[str], Any]:
    """A `__getattr__` for a module from which names have moved."""

    def find(name: str) -> Any:
        if f"{module}.{name}" not in _NAMES:
            raise AttributeError(f"module {module!r} has no attribute {name!r}")
        return pkgutil.resolve_name(_NAMES[f"{module}.{name}"])

    return find
