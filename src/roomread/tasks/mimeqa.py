"""MimeQA: open questions about mime, graded by a judge."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from roomread.io import clock
from roomread.request import Decoding, Reply, Request, Sampling
from roomread.tasks.base import Baseline, Clip, Config, Row, Setting, Task, item_request, whole_clip
from roomread.tasks.prompts import Template, render
from roomread.tasks.replies import without_reasoning

_ROLE = (
    "You are skilled at reading mime. Performers tell a story without words, "
    "through exaggerated movement and objects that they only pretend are there.\n"
)
_RULES = (
    "Answer in one sentence, with a brief reason. Do not go through the frames one by one. "
    "Speak of pretended objects as if they were real.\n"
)
_QUESTION = "Question: {question}"

_STANDARD = _ROLE + _RULES + "{media}\n" + _QUESTION
_MEDIA_FIRST = "{media}\n" + _ROLE + _RULES + _QUESTION
_MEDIA_BETWEEN = _ROLE + "{media}\n" + _RULES + _QUESTION
_MEDIA_LAST = _ROLE + _RULES + _QUESTION + "\n{media}"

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


def with_time_clause(row: Row, protocol: str) -> str:
    """The question, after a clause that names its span if it has one."""
    if row["start_seconds"] is None:
        return str(row["question"])
    write = _paper_time if protocol == "paper" else clock
    return f"Between {write(row['start_seconds'])} and {write(row['end_seconds'])}: {row['question']}"


def _paper_time(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes:02d} min:{hundredths / 100:.2f} sec"


class MimeQA(Task):
    name = "mimeqa"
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
    )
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
        return Decoding(max_tokens=_SCRIPTS[settings["script"]].max_tokens if protocol == "paper" else 128)

    def templates(self, config: Config) -> Mapping[str, Template]:
        text = _SCRIPTS[config.settings["script"]].prompt if config.protocol == "paper" else _STANDARD
        return {self.name: Template(text, ("question",), ("media",))}

    def departures(self, config: Config) -> list[str]:
        return [
            "The prompt and the judge's rubric have the official parts, in roomread's words.",
            "The paper's judge is gpt-4o, which also explains each verdict.",
            _SCRIPTS[config.settings["script"]].departure,
        ]

    def question(self, row: Row, config: Config) -> str:
        # The level decides, as in the official code: a global question's timestamp is not shown.
        return str(row["question"]) if row["level"] == "global" else with_time_clause(row, config.protocol)

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        media, template = whole_clip(clip, config), config.templates[self.name]
        return [
            item_request(row, render(template, media, question=self.question(row, config)), config) for row in clip.rows
        ]

    def predict(self, row: Row, replies: Sequence[Reply], config: Config) -> str | None:
        return without_reasoning(replies[-1].text or "") or None

    def reference(self, row: Row, config: Config) -> str:
        return str(row["reference_answer"])

    def groups(self, row: Row, config: Config) -> Mapping[str, str]:
        return {"level": row["level"], "category": row["category"]}

    def baselines(self) -> Mapping[str, Baseline]:
        return {**super().baselines(), "random": _another_videos_answer}


def _another_videos_answer(rows: Sequence[Row], config: Config) -> Callable[[Request], str]:
    """Shows what a judge gives for a fluent answer that knows nothing of the video."""
    videos = {row["id"]: row["video_id"] for row in rows}

    def answer(request: Request) -> str:
        others = [row["reference_answer"] for row in rows if row["video_id"] != videos[request.items[0]]]
        return request.random().choice(others or [""])

    return answer
