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
    path = metric_folder(metric) / f"{name}.py"
    if not path.is_file():
        raise InputError(f"{path.parent} has no {path.name}. docs/adding-a-benchmark.md says what a metric holds.")
    return path


def is_evaluate_module(metric: str | Path) -> bool:
    """Whether a metric has an `evaluate` script. A user's own may have only its formula."""
    return _script_path(metric).is_file()


def load_metric(name: str | Path, **options: Any) -> Any:
    """Load one of roomread's metrics as an `evaluate` module.

    Args:
        name: The metric's name.
        options: Further arguments for `evaluate.load`.

    Example:
        roomread.load_metric("choice_accuracy").compute(predictions=["A", "B"], references=["A", "C"])
    """
    script = _script_path(name)
    import evaluate

    return evaluate.load(str(script), **{"keep_in_memory": True, **options})


def score_title(metric: str | Path, score: str) -> str:
    """What pages call one of a metric's scores."""
    untitled = (score.replace("_", " ").capitalize(), "")
    title, _ = _descriptions(metric).get(score, untitled)
    return title


def score_meaning(metric: str | Path, score: str) -> str:
    _, meaning = _descriptions(metric).get(score, ("", ""))
    return meaning


def headline_of(metric: str | Path) -> str:
    """The name of the score by which a leaderboard is ranked. Nothing is computed."""
    return next(iter(_descriptions(metric)), "score")


def _script_path(metric: str | Path) -> Path:
    folder = metric_folder(metric)
    return folder / f"{folder.name}.py"


def _descriptions(metric: str | Path) -> dict[str, tuple[str, str]]:
    """Each score's title and meaning, with the headline score first."""
    return getattr(metric_file(metric, "formula"), "DESCRIPTIONS", {})
