"""MimeQA: open questions about mime, graded by a judge."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path, PureWindowsPath
from typing import Any, ClassVar

from roomread.analysis.metrics import metric_file
from roomread.errors import SkippableError
from roomread.io import Column, Table, clock, plain_name, table_names
from roomread.io.values import truth_word
from roomread.media.parts import Sampling, Text
from roomread.request import Decoding, Reply, Request
from roomread.tasks.base import Task, clip_parts, item_request
from roomread.tasks.baselines import Baseline
from roomread.tasks.mimeqa.action_table import read_actions
from roomread.tasks.predictions import PLAIN, ImportedReply, PredictionsFile
from roomread.tasks.prompts import Template, render
from roomread.tasks.random_baselines import another_videos_answer
from roomread.tasks.reader import DataReader
from roomread.tasks.records import Clip, DatasetRow, Outcome, Span
from roomread.tasks.settings import Condition, Config, Setting, column_pairs
from roomread.wrappers import open_answer

_ROLE = (
    "You are skilled at reading mime. Performers tell a story without words, "
    "through exaggerated movement and objects that they only pretend are there.\n"
)
_RULES = (
    "Answer in one sentence, with a brief reason. Do not go through the frames one by one. "
    "Speak of pretended objects as if they were real.\n"
)
_QUESTION = "Question: {question}"
_REASON_FIRST = (
    '\nThink it through step by step first. Then give your answer on a last line that starts with "Answer:".'
)
_ANSWER_CUE = re.compile(r"(?i)\banswer[*_]*(?::| is\b:?)")
_REASONING_TOKENS = 512

_STANDARD = _ROLE + _RULES + "{media}\n" + _QUESTION
_MEDIA_FIRST = "{media}\n" + _ROLE + _RULES + _QUESTION
_MEDIA_BETWEEN = _ROLE + "{media}\n" + _RULES + _QUESTION
_MEDIA_LAST = _ROLE + _RULES + _QUESTION + "\n{media}"

_RESULT_FILE = (
    Column("file", ("file_name",)),
    Column("question"),
    Column("generated_response"),
    Column("auto_eval", required=False),
)

# The authors' code carries on past such rows, and so does this.
_ODDITIES: dict[str, Callable[[DatasetRow], bool]] = {
    "have a category that the paper does not, and are asked as scene questions": lambda row: row["level"] == "other",
    "have no span that can be read, and are asked without one": (
        lambda row: row["level"] != "global" and row["start_seconds"] is None
    ),
    "have a span that ends before it starts, which is used as it is written": (
        lambda row: row["level"] != "global" and (row["end_seconds"] or 0) < (row["start_seconds"] or 0)
    ),
}

# The script budgets pixels for each pair of frames, hence the 2.
QWEN_SAMPLING = Sampling(
    fps=2, max_frames=768, spread="ends", max_pixels=768 * 28 * 28, total_pixels=2 * 20480 * 28 * 28
)


@dataclass(frozen=True)
class _Script:
    """The defaults of one of the official scripts, which differ from model to model."""

    sampling: Sampling
    max_tokens: int
    prompt: str
    departure: str


_TIMES = "The script writes the video's length and frame times into the text; here the model's own layout does."
_SAMPLED = "The script adds a system message and samples as the checkpoint says; here decoding is greedy."
_SCRIPTS = {
    "gpt-4o": _Script(Sampling(spread="ends"), 128, _MEDIA_BETWEEN, _TIMES),
    "llava-video": _Script(Sampling(spread="ends"), 128, _MEDIA_FIRST, _TIMES),
    "qwen2.5-vl": _Script(QWEN_SAMPLING, 128, _MEDIA_LAST, _SAMPLED),
    "videollama3": _Script(Sampling(max_frames=180, spread="ends"), 1024, _MEDIA_FIRST, _SAMPLED),
    "internvl2.5": _Script(
        Sampling(fps=None, max_frames=8, max_pixels=448 * 448),
        1024,
        _MEDIA_FIRST,
        "The script numbers the frames and samples without a seed; here decoding is greedy.",
    ),
}


def with_time_clause(row: DatasetRow, protocol: str) -> str:
    """The question, after a clause that names its span if it has one."""
    if row["start_seconds"] is None:
        return str(row["question"])
    write = _paper_time if protocol == "paper" else clock
    return f"Between {write(row['start_seconds'])} and {write(row['end_seconds'])}: {row['question']}"


def _paper_time(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes:02d} min:{hundredths / 100:.2f} sec"


class _Reader(DataReader):
    def headers(self) -> Mapping[str, str]:
        return column_pairs(self.config.settings.get("columns", ""))


class MimeQA(Task):
    name = "mimeqa"
    title = "MimeQA"
    summary = "Open questions about mime videos, graded by a judge"
    dataset = "mimeqa"
    metric = "judged_accuracy"
    hub_id = "hzli1202/MimeQA"
    data_help = "It is hzli1202/MimeQA on the Hub; or give a folder with its metadata.csv and videos as --data."
    judged = True
    settings = (
        Setting(
            "script",
            "gpt-4o",
            "the official script whose frames, order and token limit are followed",
            choices=tuple(_SCRIPTS),
            protocol="paper",
        ),
        Setting("title", False, "give the model the video's title"),
        Setting("reasoning", False, "ask for reasoning first; only the final answer is judged"),
        Setting("actions", "", "add timed action labels: true for the data's actions.csv, or a table's path"),
        Setting("columns", "", "the data's own headers, as in question=Q,reference_answer=Gold", for_predictions=True),
    )
    is_trainable = True
    reader = _Reader
    group_order: ClassVar = {
        "level": ("grounding", "scene", "global"),
        "category": (
            *("grounding", "intention", "affect", "temporal"),
            *("theory_of_mind", "social_judgment", "working_memory"),
        ),
    }

    def sampling(self, protocol: str, settings: Mapping[str, Any]) -> Sampling:
        return _SCRIPTS[settings["script"]].sampling if protocol == "paper" else Sampling()

    def decoding(self, protocol: str, settings: Mapping[str, Any]) -> Decoding:
        usual = _SCRIPTS[settings["script"]].max_tokens if protocol == "paper" else 128
        return Decoding(max_tokens=max(usual, _REASONING_TOKENS * settings["reasoning"]))

    def validate_config(self, config: Config) -> Config:
        column_pairs(config.settings.get("columns", ""))
        # An unset value is not recorded.
        return replace(config, settings={k: v for k, v in config.settings.items() if v or k != "columns"})

    def templates(self, config: Config) -> Mapping[str, Template]:
        text = _SCRIPTS[config.settings["script"]].prompt if config.protocol == "paper" else _STANDARD
        return {self.name: Template(text, ("question",), ("media",))}

    def conditions(self) -> Mapping[str, Condition]:
        told = {name: Condition(settings={name: True}) for name in ("title", "reasoning", "actions")}
        return {**super().conditions(), **told, "on_screen_text": Condition(splits_by_screen_text=True)}

    def with_data(
        self, config: Config, dataset: str, rows: Sequence[DatasetRow], find: Callable[[str], Path | None]
    ) -> Config:
        side, source = {}, config.settings["actions"]
        if config.settings["title"]:
            side["titles"] = {row["video_id"]: row["title"] for row in rows}
            if untitled := [video for video, title in side["titles"].items() if not title]:
                raise SkippableError(
                    f"{len(untitled)} videos, such as {untitled[0]}, have no title. Add file_mapping.json."
                )
        if source.casefold() not in ("", "false"):
            own = filter(None, map(find, table_names("actions.csv")))
            path = next(own, None) if source.casefold() == "true" else Path(source).expanduser()
            if path is None:
                raise SkippableError(
                    "The data has no actions.csv. Add one with video, start, end and label, or --set actions=FILE."
                )
            side["actions"] = read_actions(path, {row["video_id"] for row in rows})
        # The labels are kept and not their path, which may change.
        return replace(
            config, side_data=side, settings={**config.settings, "actions": "true" if "actions" in side else ""}
        )

    def departures(self, config: Config) -> list[str]:
        return [
            "The prompt and the judge's rubric have the official parts, in roomread's words.",
            "The paper's judge is gpt-4o, which also explains each verdict.",
            _SCRIPTS[config.settings["script"]].departure,
        ]

    def question(self, row: DatasetRow, config: Config) -> str:
        # The level decides, as in the official code: a global question's timestamp is not shown.
        return str(row["question"]) if row["level"] == "global" else with_time_clause(row, config.protocol)

    def question_span(self, row: DatasetRow, config: Config) -> Span | None:
        return None if row["level"] == "global" else super().question_span(row, config)

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        media, template = clip_parts(clip, config), config.templates[self.name]
        video, side = clip.rows[0]["video_id"], config.side_data
        # These follow the video, so that the conditions of an ablation all share it.
        if "titles" in side:
            media.append(Text(f"\nThe video's title: {side['titles'][video]}"))
        if "actions" in side:
            labels = side["actions"].get(video, "(none)").rstrip()
            media.append(Text(f"\nActions that a recogniser found, which may be wrong:\n{labels}"))
        ending = _REASON_FIRST * config.settings["reasoning"]
        return [
            item_request(row, render(template, media, question=self.question(row, config) + ending), config)
            for row in clip.rows
        ]

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> str | None:
        text = open_answer(replies[-1].text or "")
        return (final_answer(text) if config.settings["reasoning"] else text) or None

    def counts_when_truncated(self, row: DatasetRow, reply: Reply, config: Config) -> bool:
        """If the prompt asks for reasoning, a truncated reply counts only if its answer line has begun."""
        return not config.settings["reasoning"] or bool(re.search(r"(?im)^\W*(?:final )?answer\W*:", reply.text or ""))

    def reference(self, row: DatasetRow, config: Config) -> str:
        return str(row["reference_answer"] or "")

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        return {"level": row["level"], "category": row["category"]}

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        notes = []
        for oddity, applies in _ODDITIES.items():
            if items := [outcome.row["id"] for outcome in outcomes if applies(outcome.row)]:
                notes.append(
                    f"{len(items)} items {oddity}: {', '.join(items[:20])}{', ...' if len(items) > 20 else ''}."
                )
        return notes

    def baselines(self) -> Mapping[str, Baseline]:
        return {**super().baselines(), "random": another_videos_answer}

    def read_predictions(self, file: PredictionsFile, config: Config) -> Iterator[ImportedReply]:
        table = file.read(PLAIN, _RESULT_FILE)
        return file.plain(table) if "reply" in table.columns else _by_question(table, file)


def final_answer(reply: str) -> str | None:
    """What follows the last answer cue. With no cue, a reply is an answer only if it is a sentence or two."""
    *reasoning, answer = _ANSWER_CUE.split(reply)
    if reasoning:
        return answer.strip("*_ \n").partition("\n\n")[0]
    return reply if "\n" not in reply and len(re.findall(r"[.!?] ", reply)) < 2 and len(reply) < 300 else None


def _by_question(table: Table, file: PredictionsFile) -> Iterator[ImportedReply]:
    """The scripts' files have no ids. Rows are paired by video and question, never by position as the scripts do."""
    waiting: dict[tuple[str, str], list[str]] = defaultdict(list)
    for row in file.rows:
        waiting[row["video_id"], plain_name(row["question"])].append(row["id"])
    for line in table:
        key = PureWindowsPath(line.require("file")).stem, plain_name(line.require("question"))
        if not waiting.get(key):
            problem = "is repeated" if key in waiting else "is not in the data"
            raise line.error(
                f"the question {line.get('question')!r} about {line.get('file')} {problem}. "
                "Remove the row, or check --data."
            )
        item = waiting[key].pop(0)
        verdict = metric_file(MimeQA.metric, "rubric").verdict_word(truth_word(line.get("auto_eval")))
        # The scripts write every row from the start, so an empty response was never asked.
        if reply := line.get("generated_response"):
            if verdict is None and line.get("auto_eval"):
                raise line.error(f"cannot read Auto Eval {line.get('auto_eval')!r}. Write True or False, or nothing.")
            yield ImportedReply(item, Reply(item, reply), {} if verdict is None else {"Auto Eval": verdict})
