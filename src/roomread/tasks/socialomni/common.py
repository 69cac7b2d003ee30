"""What SocialOmni's tasks share."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from roomread.media.parts import Sampling
from roomread.request import Decoding, Request
from roomread.tasks.base import Task, clip_parts, item_request
from roomread.tasks.baselines import Baseline
from roomread.tasks.decisions import parse_decision
from roomread.tasks.presenter import Presenter
from roomread.tasks.prompts import Template, render
from roomread.tasks.reader import DataReader
from roomread.tasks.records import Clip, DatasetRow
from roomread.tasks.settings import Condition, Config, Setting
from roomread.tasks.socialomni import baselines
from roomread.wrappers import without_reasoning

WHEN, HOW = "socialomni/when", "socialomni/how"

# The three tasks open alike, so that a model reads a clip once for all of them.
_OPENING = "You are watching a conversation. It is shown up to the present moment, and no further.\n{media}\n"
_SHOULD_SPEAK = "Question: Should {target} begin a turn of their own right now?"
DECISION = Template(f"{_OPENING}{_SHOULD_SPEAK} Reply Yes or No, and nothing else.", ("target",), ("media",))
LETTERED_DECISION = Template(
    f"{_OPENING}{_SHOULD_SPEAK}\nA. Yes\nB. No\nReply with the letter, and nothing else.", ("target",), ("media",)
)
LINE = Template(
    f"{_OPENING}Now {{target}} speaks. Write the words that they say next, and nothing else.", ("target",), ("media",)
)

BLANK_FRAMES = Setting(
    "blank_frames",
    False,
    "black frames in place of the pictures, which keeps their tokens",
    has_effect=lambda config: "video" in config.inputs,
)
PROMPT_DEPARTURE = (
    "The prompt has the parts of the authors' hosted runner, in roomread's words; v3's own is not public."
)
FRAMES_DEPARTURE = (
    "Each model's own code chose the paper's frames and system message, which Qwen2.5-Omni expects. Here the frames "
    "are those in the settings, and there is no system message but that of --system or the chat template."
)


class SocialOmniTask(Task):
    dataset = "socialomni"
    hub_id = "alexisty/SocialOmni"
    hub_revision = "3b76009b45090eaa54007454c93a831f3cc8e1e6"
    data_help = (
        "It is alexisty/SocialOmni on the Hub; or give a folder with its data/level_1 or data/level_2 as --data."
    )
    inputs = ("video", "audio", "transcript")
    default_inputs = ("video", "audio")
    transcript = "speech"

    def sampling(self, protocol: str, settings: Mapping[str, Any]) -> Sampling:
        return Sampling(is_blank=settings["blank_frames"])

    def conditions(self) -> Mapping[str, Condition]:
        return {
            "video": Condition({"inputs": "video"}),
            "audio": Condition({"inputs": "audio"}),
            "cascade": Condition({"inputs": "video,transcript", "asr": True}),
            "blank_frames": Condition({"inputs": "video,audio"}, {"blank_frames": True}),
        }

    def decoding(self, protocol: str, settings: Mapping[str, Any]) -> Decoding:
        return Decoding(max_tokens=8192, temperature=0.3) if protocol == "paper" else Decoding(max_tokens=64)

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        return {name: str(row[name]) for name in ("consistency", "shot", "people") if row[name] is not None}


class _TurnReader(DataReader):
    def dataset_config(self, dataset: str) -> str:
        return "interaction"


class TurnPresenter(Presenter):
    def question(self, row: DatasetRow) -> str:
        return f"Should {row['target']} speak?"

    def reference(self, row: DatasetRow) -> str:
        decision = "Yes" if row["should_speak"] else "No"
        return f"{decision}, at {row['seconds']:g} s"


class TurnTask(SocialOmniTask):
    """A task on the interaction items. Nothing from after its cut may reach a model."""

    reader = _TurnReader
    presenter = TurnPresenter
    settings: ClassVar[tuple[Setting, ...]] = (
        BLANK_FRAMES,
        Setting(
            "items",
            "all",
            "all 209 items, or the core 200 that the paper scores",
            choices=("all", "core"),
            protocol="standard",
            for_predictions=True,
        ),
    )

    def items(self, rows: Sequence[DatasetRow], config: Config) -> Sequence[DatasetRow]:
        return [row for row in rows if row["core"] or config.settings.get("items") == "all"]

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        return {} if row["people"] is None else {"people": "2" if row["people"] == 2 else "other"}

    def unavailable_reason(self, row: DatasetRow, clip: Clip, config: Config) -> str | None:
        return outside(row["seconds"], clip)

    def baselines(self) -> Mapping[str, Baseline]:
        return baselines.DECIDING


def outside(seconds: float, clip: Clip) -> str | None:
    if clip.duration_seconds is None or 0 < seconds <= clip.duration_seconds:
        return None
    if seconds == 0:
        return "its time is 0 s, before which there is nothing to show."
    return f"its time, {seconds:g} s, lies outside {clip.files['video']}, which lasts {clip.duration_seconds:g} s."


def decision_template(config: Config) -> Template:
    return LETTERED_DECISION if config.protocol == "paper" else DECISION


def decision_request(row: DatasetRow, clip: Clip, config: Config) -> Request:
    """The request for the decision. It is the same in `when` and `how`, so it is asked once if they run together."""
    media = clip_parts(clip, config, 0.0, row["seconds"])
    return item_request(row, render(config.templates[WHEN], media, target=row["target"]), config)


def read_decision(reply: str | None, template: str, config: Config) -> bool | None:
    if config.protocol == "paper":  # the whole reply, as in the authors' runner
        return {"A": True, "YES": True, "B": False, "NO": False}.get(without_reasoning(reply or "").upper())
    lettered = config.imported or bool(re.search(r"\bA\b\W+(?:for |means )?(?i:yes)\b", template))
    return parse_decision(reply, lettered=lettered)


def line_case(row: DatasetRow, line: str, config: Config) -> dict[str, str]:
    """A judge's inputs for a line, with the dialogue only as far as the reference line."""
    context = row["paper_context" if config.protocol == "paper" else "context"]
    return {
        "context": context or "(not available)",
        "question": row["how_question"],
        "reference": row["reference"],
        "candidate": line,
    }
