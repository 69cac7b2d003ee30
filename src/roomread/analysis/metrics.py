"""Finding and loading the `evaluate` modules."""

from pathlib import Path
from types import ModuleType
from typing import Any

from roomread.errors import InputError
from roomread.io.bundled import import_file, script_folder


def metric_folder(metric: str | Path) -> Path:
    """The folder of one of roomread's metrics, which `evaluate.load` takes."""
    return script_folder("metrics", "metric", metric)


def metric_file(metric: str | Path, name: str) -> ModuleType:
    """A file beside a metric, such as its formula, without the cost of importing `evaluate`."""
    return import_file(metric_path(metric, name))


def metric_path(metric: str | Path, name: str) -> Path:
    if not (path := metric_folder(metric) / f"{name}.py").is_file():
        raise InputError(f"{path.parent} has no {path.name}. docs/adding-a-benchmark.md says what a metric holds.")
    return path


def is_evaluate_module(metric: str | Path) -> bool:
    """Whether a metric has an `evaluate` script. A user's own may have only its formula."""
    return ((folder := metric_folder(metric)) / f"{folder.name}.py").is_file()


def load_metric(name: str | Path, **options: Any) -> Any:
    """Load one of roomread's metrics as an `evaluate` module.

    Args:
        name: The metric's name.
        options: Further arguments for `evaluate.load`.

    Example:
        roomread.load_metric("choice_accuracy").compute(predictions=["A", "B"], references=["A", "C"])
    """
    folder = metric_folder(name)
    import evaluate

    return evaluate.load(str(folder / f"{folder.name}.py"), **{"keep_in_memory": True, **options})


def figure_title(metric: str | Path, figure: str) -> str:
    return _descriptions(metric).get(figure, (figure.replace("_", " ").capitalize(), ""))[0]


def figure_meaning(metric: str | Path, figure: str) -> str:
    return _descriptions(metric).get(figure, ("", ""))[1]


def headline_of(metric: str | Path) -> str:
    """The name of the figure by which a leaderboard is ranked. Nothing is computed."""
    return next(iter(_descriptions(metric)), "score")


def _descriptions(metric: str | Path) -> dict[str, tuple[str, str]]:
    return getattr(metric_file(metric, "formula"), "DESCRIPTIONS", {})
