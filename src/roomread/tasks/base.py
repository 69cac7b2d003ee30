"""What a benchmark task is: data, a prompt and a reading of the reply."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

from roomread.request import Decoding, Part, Reply, Request, Sampling, Text, Transcript, Video
from roomread.tasks.prompts import Template

Row = Mapping[str, Any]
#: Given all the rows of the split, makes the function that answers in place of a model.
Baseline = Callable[[Sequence[Row], "Config"], Callable[[Request], str]]


@dataclass(frozen=True)
class Setting:
    """Something that `--set` can change. It takes values of its default's type; numbers are above zero."""

    name: str
    default: str | int | float | bool
    help: str
    choices: tuple[str, ...] = ()
    #: A setting that only scoring reads may change when a run is resumed or scored again.
    scoring_only: bool = False
    #: The one protocol that reads it, if not both.
    protocol: str | None = None


@dataclass(frozen=True, kw_only=True)
class Config:
    """Everything about a task that a run has settled."""

    protocol: str = "standard"
    inputs: tuple[str, ...] = ()
    sampling: Sampling = field(default_factory=Sampling)
    decoding: Decoding = field(default_factory=Decoding)
    settings: Mapping[str, Any] = field(default_factory=dict)
    templates: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Clip:
    """The rows about one clip, and the file of each input that the run uses."""

    rows: Sequence[Row]
    files: Mapping[str, Path] = field(default_factory=dict)


class Task(ABC):
    """Subclass this, and name the subclass under the entry point `roomread.tasks`.

    A task never decodes media or knows the back end. Its rows have `id`, `video_id` and `file`.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    #: One of roomread's dataset scripts and metric modules by name, or the folder of another package's.
    dataset: ClassVar[str | Path]
    metric: ClassVar[str | Path]
    #: The data's Hub id where it has one, and where to get it in any case.
    hub_id: ClassVar[str | None] = None
    data_help: ClassVar[str] = "Give its folder as --data."
    split: ClassVar[str] = "test"
    inputs: ClassVar[tuple[str, ...]] = ("video",)
    default_inputs: ClassVar[tuple[str, ...]] = ("video",)
    settings: ClassVar[tuple[Setting, ...]] = ()
    #: Whether a judge grades the predictions. The metric's folder then holds a `rubric.py`.
    judged: ClassVar[bool] = False
    #: The order in which each grouping's groups are shown.
    group_order: ClassVar[Mapping[str, Sequence[str]]] = {}

    def sampling(self, protocol: str, settings: Mapping[str, Any]) -> Sampling:
        """The default frame rate, frame cap and pixel budget."""
        return Sampling()

    def decoding(self, protocol: str, settings: Mapping[str, Any]) -> Decoding:
        return Decoding()

    @abstractmethod
    def templates(self, config: Config) -> Mapping[str, Template]:
        """The prompts that `--prompt` can replace. The main one has the task's name."""

    def departures(self, config: Config) -> list[str]:
        """How `--protocol paper` still differs from the paper."""
        return ["This task does not define the paper's protocol, so it is run as under `standard`."]

    @abstractmethod
    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        """The requests that are due, given the replies so far by key. Answered ones may be among them.

        The runner calls this again after every round, until nothing new comes.
        """

    def finished(self, row: Row, replies: Sequence[Reply], config: Config) -> bool:
        """Whether an item has all its replies. Tasks that ask several times for one item override this."""
        return bool(replies)

    @abstractmethod
    def predict(self, row: Row, replies: Sequence[Reply], config: Config) -> Any:
        """The answer that an item's replies hold, or None, which makes the item `unparsed`."""

    @abstractmethod
    def reference(self, row: Row, config: Config) -> Any:
        """The correct answer, or None if the split is unlabelled."""

    def question(self, row: Row, config: Config) -> str:
        """The question as both the model and a judge see it."""
        return str(row["question"])

    def groups(self, row: Row, config: Config) -> Mapping[str, str]:
        """The groups that an item is also scored in, such as `{"category": "affect"}`."""
        return {}

    def baselines(self) -> Mapping[str, Baseline]:
        """What `baseline:NAME` can name. Baselines use no media."""
        return {"commonest": self._commonest}

    def _commonest(self, rows: Sequence[Row], config: Config) -> Callable[[Request], str]:
        ((answer, _),) = Counter(self.reference(row, config) for row in rows).most_common(1)
        return lambda request: str(answer)


def whole_clip(clip: Clip, config: Config) -> list[Part]:
    """The clip's video and subtitles from start to end, as far as the run uses them."""
    parts: list[Part] = []
    if "video" in clip.files:
        parts.append(Video(clip.files["video"], config.sampling))
    if "transcript" in clip.files:
        parts += [Text("\nSubtitles:\n"), Transcript(clip.files["transcript"])]
    return parts


def item_request(row: Row, parts: tuple[Part, ...], config: Config) -> Request:
    """The one request of an item that needs only one."""
    return Request(key=row["id"], items=(row["id"],), parts=parts, decoding=config.decoding)
