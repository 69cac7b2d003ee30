"""The `Task` base class: a benchmark's data, its prompts, and how its replies are parsed and scored."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from roomread.analysis.formats import counted
from roomread.media.parts import Audio, Part, Sampling, Speech, Text, Transcript, Video
from roomread.request import Decoding, Reply, Request
from roomread.tasks.predictions import PLAIN, Prediction, PredictionsFile
from roomread.tasks.prompts import Template
from roomread.tasks.settings import Condition, Config, Setting
from roomread.tasks.truncation import opens_with_answer

Row = Mapping[str, Any]
#: A baseline takes the items, the configuration and any `--model-arg`, and returns a function that answers requests.
Baseline = Callable[..., Callable[[Request], str]]
#: A metric's arguments that have a value for each item.
Columns = dict[str, list[Any]]
Tables = dict[str, list[dict[str, Any]]]
#: A start and an end in seconds. No end means the end of the clip.
Span = tuple[float, float | None]


@dataclass(frozen=True)
class Clip:
    """The items about one clip, and its `video` and `transcript` files, as far as the run uses them."""

    rows: Sequence[Row]
    files: Mapping[str, Path] = field(default_factory=dict)
    duration_seconds: float | None = None
    #: The clip's rows including those that `--limit` leaves out, for a request that answers several items at once.
    all_rows: Sequence[Row] = ()


@dataclass(frozen=True)
class Outcome:
    """An item's state, replies and prediction after a run."""

    row: Row
    state: str
    prediction: Any = None
    error: str | None = None
    #: Its replies that are neither refused nor failed.
    replies: Sequence[Reply] = ()
    #: One for each judge, None where it is not given yet; empty if there is nothing to judge.
    verdicts: tuple[Any, ...] = ()
    #: Whether the token limit cut off any of its replies, and whether it cut one off within its reasoning.
    is_truncated: bool = False
    is_lost_in_reasoning: bool = False


class Scorer(Protocol):
    def __call__(self, outcomes: Sequence[Outcome], **options: Any) -> dict[str, dict[str, Any]]:
        """The metric's figures on some items, with their intervals."""


class Task(ABC):
    """Subclass this, and name the subclass under the entry point `roomread.tasks`.

    A task never decodes media or knows the back end. Its rows have `id`, `video_id` and `file`.
    """

    name: ClassVar[str]
    summary: ClassVar[str]
    #: The title in a paper's table. By default it is `name`.
    title: ClassVar[str | None] = None
    #: A built-in dataset script or metric by name, or the `Path` of your own one's folder.
    dataset: ClassVar[str | Path]
    metric: ClassVar[str | Path]
    #: Other datasets with the same columns.
    stand_ins: ClassVar[tuple[str | Path, ...]] = ()
    #: The data's Hub id and commit, if it is on the Hub. `data_help` tells a user where to get the data.
    hub_id: ClassVar[str | None] = None
    hub_revision: ClassVar[str | None] = None
    data_help: ClassVar[str] = "Give its folder as --data."
    split: ClassVar[str] = "test"
    inputs: ClassVar[tuple[str, ...]] = ("video",)
    default_inputs: ClassVar[tuple[str, ...]] = ("video",)
    #: Where a transcript comes from: a `file` (or `--asr` in its place), `speech` by `--asr` alone, or the `rows`.
    transcript: ClassVar[Literal["file", "speech", "rows"]] = "file"
    settings: ClassVar[tuple[Setting, ...]] = ()
    #: Whether a judge grades the predictions. The metric's folder then holds a `rubric.py`.
    judged: ClassVar[bool] = False
    #: Whether each item has one request and one right reply, which fine-tuning can teach.
    is_trainable: ClassVar[bool] = False
    #: The columns that `items` fills according to a setting. Items that differ only in these count as the same item.
    setting_columns: ClassVar[tuple[str, ...]] = ()
    #: Whether it is silently skipped, among several tasks, when the data does not support it.
    is_optional: ClassVar[bool] = False
    #: Whether tables name the base condition by its inputs, such as "video and transcript".
    names_conditions_by_inputs: ClassVar[bool] = False
    #: Whether a split without labels is an error.
    needs_labels: ClassVar[bool] = True
    #: The column by which intervals are clustered, and the plural noun for its values.
    cluster: ClassVar[tuple[str, str]] = ("video_id", "clips")
    #: The order in which each grouping's groups are shown.
    group_order: ClassVar[Mapping[str, Sequence[str]]] = {}
    #: The figures that are printed for each group. By default they are the first two.
    group_figures: ClassVar[tuple[str, ...]] = ()
    #: By baseline, the inputs that it uses, if any.
    baseline_inputs: ClassVar[Mapping[str, tuple[str, ...]]] = {}

    @property
    def shown_name(self) -> str:
        """A subclass with a name of its own does not inherit a title."""
        named = next((each for each in type(self).__mro__ if vars(each).keys() & {"name", "title"}), Task)
        return str(vars(named).get("title") or self.name)

    # Configuration

    def sampling(self, protocol: str, settings: Mapping[str, Any]) -> Sampling:
        """The default frame rate, frame cap and pixel budget."""
        return Sampling()

    def decoding(self, protocol: str, settings: Mapping[str, Any]) -> Decoding:
        return Decoding()

    def settle(self, config: Config) -> Config:
        """Refuse settings that do not go together, and read any files that they name."""
        return config

    def idle_settings(self, config: Config) -> list[str]:
        """Those that were set, and have no effect with the run's inputs and other settings."""
        return []

    @abstractmethod
    def templates(self, config: Config) -> Mapping[str, Template]:
        """The prompts that `--prompt` can replace. The main one has the task's name."""

    def released_templates(self, config: Config, find: Callable[[str], Path | None]) -> Mapping[str, str]:
        """Under `paper`, the templates that the data brings as files. `find` gives a file of the data by its path."""
        return {}

    def rubric(self, config: Config) -> str | Path | None:
        """The metric whose `rubric.py` a judge is asked by, if one is."""
        return self.metric if self.judged else None

    def departures(self, config: Config) -> list[str]:
        """How `--protocol paper` still differs from the paper."""
        return ["This task does not define the paper's protocol, so it is run as under `standard`."]

    def dataset_config(self, dataset: str, config: Config) -> str | None:
        """Which of a dataset's configs the task reads, if not the first."""
        return None

    def headers(self, config: Config) -> Mapping[str, str]:
        """What the data calls those of the dataset script's columns that it names otherwise."""
        return {}

    def with_side_files(self, rows: Sequence[Row], find: Callable[[str], Path | None]) -> Sequence[Row]:
        """The dataset's rows, with what the data's further files add to them."""
        return rows

    def label_columns(self, config: Config) -> tuple[str, ...]:
        """Those that no request depends on. If it has any, a run goes on when they change, or items come and go."""
        return ()

    def with_data(
        self, config: Config, dataset: str, rows: Sequence[Row], find: Callable[[str], Path | None]
    ) -> Config:
        """Refuse settings that this data cannot serve, and read the `side_data` that they need."""
        return config

    def check_scoring(self, rows: Sequence[Row], config: Config) -> None:  # noqa: B027
        """Refuse scoring settings that these rows cannot serve."""

    def conditions(self) -> Mapping[str, Condition]:
        """What `roomread ablate` sets against the base."""
        return {"text_only": Condition({"inputs": "none"})}

    def needs_likelihoods(self, config: Config) -> bool:
        """Whether a model must give the likelihoods of its requests' choices."""
        return False

    def items(self, rows: Sequence[Row], config: Config) -> Sequence[Row]:
        """The items that a split's rows make."""
        return rows

    # Asking

    def files(self, config: Config) -> tuple[str, ...]:
        """Which of a clip's `video` and `transcript` files the run needs."""
        video = "video" in config.inputs or "audio" in config.inputs or config.transcribed
        subtitles = "transcript" in config.inputs and self.transcript == "file" and not config.transcribed
        return (("video",) if video else ()) + (("transcript",) if subtitles else ())

    def clip_files(self, rows: Sequence[Row], config: Config) -> tuple[str, ...]:
        """The same for one clip's rows, where not every clip has them all."""
        return self.files(config)

    def fault(self, row: Row, clip: Clip, config: Config) -> str | None:
        """Why an item cannot be asked about this clip, which makes it unavailable."""
        return None

    @abstractmethod
    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        """The requests that are due, given the replies so far by key. Answered ones may be among them.

        The runner calls this again after every round, until nothing new comes.
        """

    def possible_requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        """Every request that may yet become due, for the checks before any work and for a dry run."""
        return self.requests(clip, replies, config)

    def finished(self, row: Row, replies: Sequence[Reply], config: Config) -> bool:
        """Whether an item has all its replies. Tasks that ask several times for one item override this."""
        return bool(replies)

    def question(self, row: Row, config: Config) -> str:
        """The question as both the model and a judge see it."""
        return str(row["question"])

    def question_span(self, row: Row, config: Config) -> Span | None:
        """The part of its clip's file that a question is about, if it is timed."""
        start, end = row.get("start_seconds"), row.get("end_seconds")
        return None if start is None else (start, end) if end is None or start <= end else (end, start)

    def baselines(self) -> Mapping[str, Baseline]:
        """What `baseline:NAME` can name."""
        return {"commonest": self._commonest}

    def taught(self, row: Row, config: Config) -> str:
        """The reply that fine-tuning teaches."""
        return str(self.reference(row, config))

    def read_predictions(self, file: PredictionsFile, config: Config) -> Iterator[Prediction]:
        """The replies in a file from elsewhere."""
        return file.plain(file.read(PLAIN))

    # Scoring

    @abstractmethod
    def predict(self, row: Row, replies: Sequence[Reply], config: Config) -> Any:
        """The answer that an item's replies hold, or None, which makes the item `unparsed`."""

    def counts_when_truncated(self, row: Row, reply: Reply, config: Config) -> bool:
        """An open answer is judged as far as it goes. Any other must be the first thing in its reply."""
        return self.judged or opens_with_answer(
            reply.text or "", lambda text: self.predict(row, [replace(reply, text=text)], config)
        )

    @abstractmethod
    def reference(self, row: Row, config: Config) -> Any:
        """The correct answer, or None if the split is unlabelled."""

    def case(self, outcome: Outcome, config: Config) -> dict[str, str] | None:
        """The fields of the rubric, or None where there is nothing to judge."""
        if outcome.state != "answered":
            return None
        question, reference = self.question(outcome.row, config), self.reference(outcome.row, config)
        return {"question": question, "reference": reference, "candidate": outcome.prediction}

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        if self.judged:  # An answer needs more than half of the votes.
            votes = [outcome.verdicts for outcome in outcomes]
            return {"predictions": [None if None in each else each.count(True) > len(each) / 2 for each in votes]}
        return {
            "predictions": [outcome.prediction for outcome in outcomes],
            "references": [self.reference(outcome.row, config) for outcome in outcomes],
        }

    def metric_options(self, rows: Sequence[Row], config: Config) -> dict[str, Any]:
        """The metric's other arguments."""
        return {}

    def groups(self, row: Row, config: Config) -> Mapping[str, str]:
        """The groups that an item is also scored in, such as `{"category": "affect"}`."""
        return {}

    def facets(self, rows: Sequence[Row], config: Config) -> Mapping[str, Mapping[str, Mapping[str, Any]]]:
        """Groups that are not sets of items, such as labels: by grouping and name, the metric's options for each."""
        return {}

    def tables(self, outcomes: Sequence[Outcome], config: Config, score: Scorer) -> Tables:
        """More for the results. A cell is text, a number or a figure."""
        return {}

    def exports(self, outcomes: Sequence[Outcome], config: Config) -> Tables:
        """Tables that are too long for the results, by the name of the CSV file that the run folder gets."""
        return {}

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        """What a reader of the results must know."""
        return []

    def describe(self, row: Row, config: Config) -> tuple[str, str]:
        """An item's question and reference, for a reader."""
        return self.question(row, config), str(self.reference(row, config))

    def describe_prediction(self, outcome: Outcome, config: Config) -> str | int | float:
        """What was read in an item's replies, as one value for a table."""
        value = outcome.prediction
        if isinstance(value, list | tuple):
            return ", ".join(map(str, value))
        return value if isinstance(value, str | int | float) else str(value)

    def describe_material(self, rows: Sequence[Row], config: Config) -> str:
        clusters = counted(len({row[self.cluster[0]] for row in rows}), self.cluster[1])
        return f"There were {counted(len(rows), 'items')} from {clusters}, asked under the {config.protocol} protocol."

    def describe_asking(self, config: Config) -> str:
        return f"Replies were {describe_decoding(config.decoding)}."

    def shown_span(self, row: Row, clip: Clip, config: Config) -> Span:
        """The part of a clip's file that a reader needs for an item."""
        return 0.0, None

    def key_frames(self, row: Row, clip: Clip) -> Mapping[str, float]:
        """The times of the frames that an item asks about, by what it calls them."""
        return {}

    def shares(self, outcome: Outcome, config: Config) -> Mapping[str, Mapping[str, float]]:
        """Where an answer is a distribution over labels: the `model`'s and `people`'s, as far as they are known."""
        return {}

    def is_right(self, outcome: Outcome, config: Config) -> bool | None:
        """For sorting answered items in a report; None where there is no right and wrong."""
        if self.judged:
            return outcome.verdicts.count(True) > len(outcome.verdicts) / 2
        return bool(outcome.prediction == self.reference(outcome.row, config))

    def _commonest(self, rows: Sequence[Row], config: Config) -> Callable[[Request], str]:
        ((answer, _),) = Counter(self.reference(row, config) for row in rows).most_common(1)
        return lambda request: str(answer)


def clip_parts(
    clip: Clip,
    config: Config,
    start_seconds: float = 0.0,
    end_seconds: float | None = None,
    *,
    redacted: tuple[tuple[str, str], ...] = (),
) -> list[Part]:
    """The pictures, sound and transcript of a span, as far as the run uses them. By default, of the whole clip."""
    span = (start_seconds, end_seconds)
    parts: list[Part] = []
    if "video" in config.inputs:
        parts.append(Video(clip.files["video"], config.sampling, *span))
    if "audio" in config.inputs:
        parts.append(Audio(clip.files["video"], *span))
    if config.transcribed:
        parts += [Text("\nTranscript:\n"), Speech(clip.files["video"], *span, redacted)]
    elif "transcript" in clip.files:
        parts += [Text("\nTranscript:\n"), Transcript(clip.files["transcript"], *span, redacted)]
    return parts


def describe_decoding(decoding: Decoding) -> str:
    """Such as `decoded greedily`, for a sentence of a paper's methods."""
    if decoding.temperature:
        return f"sampled at temperature {decoding.temperature:g} (seed {decoding.seed})"
    return "decoded greedily"


def item_request(row: Row, parts: tuple[Part, ...], config: Config) -> Request:
    """The one request of an item that needs only one."""
    return Request(key=row["id"], items=(row["id"],), parts=parts, decoding=config.decoding)
