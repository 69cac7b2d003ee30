"""The `Task` base class: a benchmark's data, its prompts, and how its replies are parsed and scored."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Literal, Protocol

from roomread.analysis.formats import counted
from roomread.errors import InputError
from roomread.media.parts import Audio, Part, Sampling, Speech, Text, Transcript, Video
from roomread.request import Decoding, Reply, Request
from roomread.tasks.predictions import PLAIN, ImportedReply, PredictionsFile
from roomread.tasks.prompts import Template
from roomread.tasks.settings import Condition, Config, Setting
from roomread.tasks.truncation import opens_with_answer

#: One item: the dataset's columns by name.
DatasetRow = Mapping[str, Any]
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

    rows: Sequence[DatasetRow]
    files: Mapping[str, Path] = field(default_factory=dict)
    duration_seconds: float | None = None
    #: The clip's rows including those that `--limit` leaves out, for a request that answers several items at once.
    all_rows: Sequence[DatasetRow] = ()


@dataclass(frozen=True)
class Outcome:
    """An item's state, replies and prediction after a run."""

    row: DatasetRow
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
    """A benchmark task: which data to read, what to ask a model, and how to read its replies.

    A subclass sets `name`, `summary`, `dataset` and `metric`, and implements `templates`, `requests`, `predict` and
    `reference`. Everything else is optional. For multiple choice, `ChoiceTask` implements all four. A task never
    decodes media and does not know the back end. Pass an instance to `roomread.run`, or register the class under the
    entry point `roomread.tasks`.

    The methods share these arguments:
        config: The run's `Config`, with its protocol, inputs, settings and prompt templates.
        row, rows: One item, or several. Each is a mapping of the dataset's columns, with `id`, `video_id` and `file`.
        clip: A `Clip`, which holds the rows about one clip and the paths of its files.
        outcome, outcomes: An item's `Outcome`, which holds its row, state, replies, prediction and verdicts.
        find: Takes a file's path within the data, and returns the local file or None.

    Example:
        class Waving(Task):
            name = "waving"
            summary = "What a wave means"
            dataset = Path(__file__).parent / "waving"
            metric = "judged_accuracy"
            judged = True

            def templates(self, config):
                return {self.name: Template("{media}{question}", ("question",), ("media",))}

            def requests(self, clip, replies, config):
                text, media = config.templates[self.name], clip_parts(clip, config)
                return [item_request(r, render(text, media, question=r["question"]), config) for r in clip.rows]

            def predict(self, row, replies, config):
                return open_answer(replies[-1].text) or None

            def reference(self, row, config):
                return row["answer"]
    """

    #: What `roomread run` calls the task, and its line in `roomread list`.
    name: ClassVar[str]
    summary: ClassVar[str]
    #: Raise it with any change to the task's prompts or rubrics. Runs, tables and submissions carry it.
    version: ClassVar[int] = 1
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
    #: The split that is run without `--split`.
    split: ClassVar[str] = "test"
    #: Which of `video`, `audio` and `transcript` a model can be given, and which it gets without `--inputs`.
    inputs: ClassVar[tuple[str, ...]] = ("video",)
    default_inputs: ClassVar[tuple[str, ...]] = ("video",)
    #: Where a transcript comes from: a `file` (or `--asr` in its place), `speech` by `--asr` alone, or the `rows`.
    transcript: ClassVar[Literal["file", "speech", "rows"]] = "file"
    #: What `--set` can change. The values arrive in `config.settings`.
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
        """The task's `title`, or else its `name`. A subclass with a name of its own does not inherit a title."""
        named = next((each for each in type(self).__mro__ if vars(each).keys() & {"name", "title"}), Task)
        return str(vars(named).get("title") or self.name)

    # Configuration

    def sampling(self, protocol: str, settings: Mapping[str, Any]) -> Sampling:
        """The default frame rate, frame cap and pixel budget, such as `Sampling(fps=1, max_frames=32)`.

        Args:
            protocol: `standard` or `paper`.
            settings: The value of each of the task's settings, by name.
        """
        return Sampling()

    def decoding(self, protocol: str, settings: Mapping[str, Any]) -> Decoding:
        """The default decoding, such as `Decoding(max_tokens=64)`. The arguments are those of `sampling`."""
        return Decoding()

    def validate_config(self, config: Config) -> Config:
        """Raise an InputError for settings that conflict, and return the configuration to use.

        This is also the place to read a file that a setting names.
        """
        return config

    def idle_settings(self, config: Config) -> list[str]:
        """The names of the settings that were changed but have no effect in this run, which is then refused."""
        return []

    @abstractmethod
    def templates(self, config: Config) -> Mapping[str, Template]:
        """The default prompts by name, which `--prompt` can replace. The main prompt has the task's name.

        For example, `{self.name: Template("{media}{question}", ("question",), ("media",))}`. `requests` should take
        their texts from `config.templates`, which has the user's replacements.
        """

    def released_templates(self, config: Config, find: Callable[[str], Path | None]) -> Mapping[str, str]:
        """Under `--protocol paper`, the text of each prompt that the data includes as a file, by template name."""
        return {}

    def rubric(self, config: Config) -> str | Path | None:
        """The metric whose `rubric.py` holds the judge's prompt, or None if no judge is needed."""
        return self.metric if self.judged else None

    def departures(self, config: Config) -> list[str]:
        """A sentence for each way in which `--protocol paper` still differs from the paper."""
        return ["This task does not define the paper's protocol, so it is run as under `standard`."]

    def dataset_config(self, dataset: str, config: Config) -> str | None:
        """The name of the config to read from the named `dataset`, or None for its first."""
        return None

    def headers(self, config: Config) -> Mapping[str, str]:
        """The data's own headers for the dataset script's columns, such as `{"question": "Q"}`."""
        return {}

    def with_side_files(self, rows: Sequence[DatasetRow], find: Callable[[str], Path | None]) -> Sequence[DatasetRow]:
        """The dataset's rows, extended with columns from other files in the data."""
        return rows

    def label_columns(self, config: Config) -> tuple[str, ...]:
        """The columns that no request depends on, such as `("ratings",)`.

        If there are any, a run can resume after their values have changed, or after items were added or removed.
        """
        return ()

    def with_data(
        self, config: Config, dataset: str, rows: Sequence[DatasetRow], find: Callable[[str], Path | None]
    ) -> Config:
        """Check the settings against the rows of the named `dataset`, and return the configuration to use.

        Anything else that a setting needs from the data can be added to the configuration's `side_data`.
        """
        return config

    def check_scoring(self, rows: Sequence[DatasetRow], config: Config) -> None:  # noqa: B027
        """Raise an InputError if a scoring setting does not suit these rows."""

    def conditions(self) -> Mapping[str, Condition]:
        """The conditions that `roomread ablate` compares with the base run, such as `Condition({"frames": 1})`."""
        return {"text_only": Condition({"inputs": "none"})}

    def needs_likelihoods(self, config: Config) -> bool:
        """Whether a model must give the likelihoods of its requests' choices."""
        return False

    def items(self, rows: Sequence[DatasetRow], config: Config) -> Sequence[DatasetRow]:
        """The items to ask about, made from a split's rows. Override this to filter rows, or to split each into
        several.
        """
        return rows

    # Asking

    def files(self, config: Config) -> tuple[str, ...]:
        """Which of a clip's `video` and `transcript` files the run needs."""
        video = "video" in config.inputs or "audio" in config.inputs or config.transcribed
        subtitles = "transcript" in config.inputs and self.transcript == "file" and not config.transcribed
        return (("video",) if video else ()) + (("transcript",) if subtitles else ())

    def clip_files(self, rows: Sequence[DatasetRow], config: Config) -> tuple[str, ...]:
        """Which of those files one clip's `rows` need, for data in which some clips lack a file."""
        return self.files(config)

    def unavailable_reason(self, row: DatasetRow, clip: Clip, config: Config) -> str | None:
        """Why an item cannot be asked about its clip, such as "it starts after the clip's end", or None if it can.

        The item is then counted as `unavailable`.
        """
        return None

    @abstractmethod
    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        """The requests to send for a clip's rows. Those that already have a reply are skipped.

        The scheduler calls this again after each round of replies, until it returns nothing new. So a request can
        depend on an earlier reply, as the steps of a stream do.

        Args:
            replies: The replies about this clip so far, by their request's key.

        Example:
            return [item_request(row, (*clip_parts(clip, config), Text(row["question"])), config) for row in clip.rows]
        """

    def possible_requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        """Every request that `requests` may return in this round or a later one, for the early checks and dry runs."""
        return self.requests(clip, replies, config)

    def finished(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> bool:
        """Whether an item has all the `replies` that it needs. Override this if an item takes several requests."""
        return bool(replies)

    def question(self, row: DatasetRow, config: Config) -> str:
        """The question as both the model and a judge see it."""
        if "question" not in row:
            raise InputError(f"The rows of {self.name} have no question column. Add one, or override `question`.")
        return str(row["question"])

    def question_span(self, row: DatasetRow, config: Config) -> Span | None:
        """The start and end, in seconds of the clip's file, of what a question asks about. None if it is not timed."""
        start, end = row.get("start_seconds"), row.get("end_seconds")
        return None if start is None else (start, end) if end is None or start <= end else (end, start)

    def baselines(self) -> Mapping[str, Baseline]:
        """The baselines that `--model baseline:NAME` can name.

        For example, `{"yes": lambda rows, config: lambda request: "Yes"}`.
        """
        return {"commonest": self._commonest}

    def taught(self, row: DatasetRow, config: Config) -> str:
        """The reply that fine-tuning trains a model to give for an item."""
        return str(self.reference(row, config))

    def read_predictions(self, file: PredictionsFile, config: Config) -> Iterator[ImportedReply]:
        """Yield the replies in a `--predictions` file. By default, it is a table of `id` and `reply`."""
        return file.plain(file.read(PLAIN))

    # Scoring

    @abstractmethod
    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> Any:
        """Parse an item's answer from its replies. None makes the item `unparsed`; never return a guess.

        Args:
            replies: The item's replies that were neither refused nor failed.

        Example:
            return parse_option(replies[-1].text, row["options"])
        """

    def counts_when_truncated(self, row: DatasetRow, reply: Reply, config: Config) -> bool:
        """Whether a `reply` that the token limit cut off is still passed to `predict` with its text.

        By default, an open answer is judged as far as it goes, and any other answer counts only if the reply starts
        with it.
        """
        return self.judged or opens_with_answer(
            reply.text or "", lambda text: self.predict(row, [replace(reply, text=text)], config)
        )

    @abstractmethod
    def reference(self, row: DatasetRow, config: Config) -> Any:
        """The correct answer in the form that `predict` returns, such as "B". None leaves the item out."""

    def judge_inputs(self, outcome: Outcome, config: Config) -> dict[str, str] | None:
        """The values for the fields of the judge's prompt, or None if there is nothing to judge.

        By default they are the `question`, the `reference`, and the prediction as `candidate`.
        """
        if outcome.state != "answered":
            return None
        question, reference = self.question(outcome.row, config), self.reference(outcome.row, config)
        return {"question": question, "reference": reference, "candidate": outcome.prediction}

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        """The metric's arguments that have a value for each item, such as `predictions` and `references`."""
        if self.judged:  # An answer needs more than half of the votes.
            votes = [outcome.verdicts for outcome in outcomes]
            return {"predictions": [None if None in each else each.count(True) > len(each) / 2 for each in votes]}
        return {
            "predictions": [outcome.prediction for outcome in outcomes],
            "references": [self.reference(outcome.row, config) for outcome in outcomes],
        }

    def metric_options(self, rows: Sequence[DatasetRow], config: Config) -> dict[str, Any]:
        """The metric's other arguments, such as `{"labels": ["joy", "anger"]}`."""
        return {}

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        """The groups that an item is also scored in, such as `{"category": "affect"}`."""
        return {}

    def facets(self, rows: Sequence[DatasetRow], config: Config) -> Mapping[str, Mapping[str, Mapping[str, Any]]]:
        """Breakdowns that score all the items with other metric options, such as on only some of the labels.

        Returns the options for each, by grouping and name: `{"emotions": {"basic": {...}, "complex": {...}}}`.
        """
        return {}

    def tables(self, outcomes: Sequence[Outcome], config: Config, score: Scorer) -> Tables:
        """Further tables for the results, by name. Each is a list of rows, whose cells are text, numbers or figures.

        Args:
            score: Computes the metric's figures on any outcomes, with intervals.

        Example:
            return {"first_ten": [{"items": 10, **score(outcomes[:10])}]}
        """
        return {}

    def exports(self, outcomes: Sequence[Outcome], config: Config) -> Tables:
        """Tables that are too long for the results, by the name of the CSV file that they get in the run folder."""
        return {}

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        """Sentences that are printed with the results, such as a warning that most replies were the same."""
        return []

    def describe(self, row: DatasetRow, config: Config) -> tuple[str, str]:
        """An item's question and correct answer, as reports show them. Without a question, they show the `summary`."""
        has_question = "question" in row or type(self).question is not Task.question
        return self.question(row, config) if has_question else self.summary, str(self.reference(row, config))

    def describe_prediction(self, outcome: Outcome, config: Config) -> str | int | float:
        """An item's prediction as one value for a table's cell."""
        value = outcome.prediction
        if isinstance(value, list | tuple):
            return ", ".join(map(str, value))
        return value if isinstance(value, str | int | float) else str(value)

    def describe_material(self, rows: Sequence[DatasetRow], config: Config) -> str:
        """The sentences on the items for a draft of a paper's methods."""
        clusters = counted(len({row[self.cluster[0]] for row in rows}), self.cluster[1])
        return f"There were {counted(len(rows), 'items')} from {clusters}, asked under the {config.protocol} protocol."

    def describe_asking(self, config: Config) -> str:
        """Any sentences on how the model was asked, beyond its sampling, for a draft of a paper's methods."""
        return ""

    def shown_span(self, row: DatasetRow, clip: Clip, config: Config) -> Span:
        """The start and end, in seconds, of the part of the clip that the app plays for an item."""
        return 0.0, None

    def key_frames(self, row: DatasetRow, clip: Clip) -> Mapping[str, float]:
        """The times of the frames that an item asks about, by their captions, such as `{"A": 1.5, "B": 4.0}`."""
        return {}

    def shares(self, outcome: Outcome, config: Config) -> Mapping[str, Mapping[str, float]]:
        """If an answer is a distribution over labels, each label's share for the `model` and for `people`."""
        return {}

    def is_right(self, outcome: Outcome, config: Config) -> bool | None:
        """Whether an answered item is right, for sorting items in a report. None if there is no right and wrong."""
        if self.judged:
            return outcome.verdicts.count(True) > len(outcome.verdicts) / 2
        return bool(outcome.prediction == self.reference(outcome.row, config))

    def _commonest(self, rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
        ((answer, _),) = Counter(filter(_is_given, (self.reference(row, config) for row in rows))).most_common(1)
        return lambda request: str(answer)


def _is_given(reference: Any) -> bool:
    return reference not in (None, "")


def clip_parts(
    clip: Clip,
    config: Config,
    start_seconds: float = 0.0,
    end_seconds: float | None = None,
    *,
    redacted: tuple[tuple[str, str], ...] = (),
) -> list[Part]:
    """The video, audio and transcript parts of a span, as far as the run's inputs include them.

    Args:
        clip, config: As given to `Task.requests`.
        start_seconds, end_seconds: The span. By default, it is the whole clip.
        redacted: Pairs of a word to hide in the transcript and its replacement.

    Example:
        first_ten_seconds = clip_parts(clip, config, 0, 10)
    """
    span = (start_seconds, end_seconds)
    parts: list[Part] = []
    if "video" in config.inputs:
        parts.append(Video(clip.files["video"], config.sampling, *span))
    if "audio" in config.inputs:
        parts.append(Audio(clip.files["video"], *span, track=config.audio_track))
    if config.transcribed:
        parts += [Text("\nTranscript:\n"), Speech(clip.files["video"], *span, redacted, track=config.audio_track)]
    elif "transcript" in clip.files:
        parts += [Text("\nTranscript:\n"), Transcript(clip.files["transcript"], *span, redacted)]
    return parts


def item_request(row: DatasetRow, parts: tuple[Part, ...], config: Config) -> Request:
    """The request for an item that needs only one. Its key is the item's id.

    Args:
        row: The item.
        parts: The prompt, usually from `render`.
        config: The run's configuration, which gives the decoding.

    Example:
        item_request(row, (*clip_parts(clip, config), Text("Who waves?")), config)
    """
    return Request(key=row["id"], items=(row["id"],), parts=parts, decoding=config.decoding)
