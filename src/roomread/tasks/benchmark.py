"""What reports, the leaderboard and the app need to know of a benchmark, beside its tasks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from roomread.analysis.estimates import Estimates
from roomread.io import read_json
from roomread.tasks.records import ScoredItem, Tables
from roomread.tasks.settings import Config
from roomread.tasks.visitor import VisitorQuestion

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class RunScores(Protocol):
    """The part of a run's results that a benchmark's tables and plots read."""

    @property
    def metrics(self) -> Estimates: ...
    @property
    def units(self) -> Mapping[str, str]: ...
    @property
    def groups(self) -> Mapping[str, Mapping[str, Estimates]]: ...
    @property
    def tables(self) -> Tables: ...
    @property
    def clusters(self) -> int: ...


@dataclass(frozen=True)
class PaperColumn:
    """A column of a paper's main table, and where a run's results hold its value."""

    title: str
    task: str
    figure: str
    #: A grouping and one of its groups, where the figure is not the overall one.
    group: tuple[str, str] | None = None
    #: Papers print a `fraction` in percent, and `points` as they are.
    unit: str = "fraction"

    def of(self, results: RunScores) -> dict[str, Any] | None:
        figures = results.groups.get(self.group[0], {}).get(self.group[1], {}) if self.group else results.metrics
        return {**figures[self.figure], "unit": results.units[self.figure]} if self.figure in figures else None


@dataclass(frozen=True)
class PlottedRun:
    label: str
    config: Config
    #: The items that count in the scores.
    outcomes: Sequence[ScoredItem]
    results: RunScores


@dataclass(frozen=True)
class PlottedTask:
    """The runs of one task, as a benchmark's own plots get them."""

    name: str
    title: str
    runs: Sequence[PlottedRun]
    #: What a plot must say of these runs, such as that one is partial.
    caveats: Sequence[str]
    #: Whether another class than the installed task made any of the predictions.
    has_other_class: bool = False


@dataclass(frozen=True)
class TaskPlot:
    """A benchmark's own plot.

    `draw` returns None if the runs hold nothing for it, and its name is the one for `export --table`.
    """

    draw: Callable[[PlottedTask], "Figure | None"]
    #: The one task that it applies to, or None for all of the benchmark's tasks.
    task: str | None = None
    #: Its title and note in a Word export, if it belongs there.
    caption: tuple[str, str] | None = None


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    """A benchmark, whose tasks are those called `name` or `name/...`."""

    name: str
    title: str
    summary: str
    paper_url: str
    #: A sentence on how well people do.
    human_level: str
    #: The paper's main table. Without one, `export` writes the results' table `paper_table`.
    columns: Sequence[PaperColumn] = ()
    paper_table: str | None = None
    #: JSON with a `source`, the `proprietary` models, and `rows`: each model's value by its column's title.
    reported_file: Path | None = None
    #: What the leaderboard says of a task that has no reported rows.
    why_none_reported: str | None = None
    #: By task, how many items the paper scores, where the dataset has more.
    paper_items: Mapping[str, int] = field(default_factory=dict)
    #: The dataset that holds users' own studies, and so has no published split.
    own_dataset: str | None = None
    #: What tables call a group, where its name is not that.
    group_titles: Mapping[str, str] = field(default_factory=dict)
    #: The groupings that are too fine for the plot by group.
    unplotted_groupings: Sequence[str] = ()
    task_plots: Sequence[TaskPlot] = ()
    #: Plots across its tasks, which are given to them by name.
    overview_plots: Sequence[Callable[[Mapping[str, PlottedTask]], "Figure | None"]] = ()
    #: What a visitor of the app may ask about a clip of their own.
    visitor_questions: Sequence[VisitorQuestion] = ()

    @cached_property
    def reported(self) -> Mapping[str, Any]:
        return read_json(self.reported_file) if self.reported_file else {"source": "", "proprietary": [], "rows": {}}
