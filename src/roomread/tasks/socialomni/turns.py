"""What the tasks about taking a turn share: `when`, `stream` and `how`."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from roomread.request import Reply, Request
from roomread.tasks.baselines import Baseline
from roomread.tasks.decisions import parse_decision
from roomread.tasks.presenter import Presenter
from roomread.tasks.prompts import render
from roomread.tasks.reader import DataReader
from roomread.tasks.records import Clip, DatasetRow
from roomread.tasks.requests import clip_parts, item_request
from roomread.tasks.settings import Config, Setting
from roomread.tasks.socialomni import baselines
from roomread.tasks.socialomni.common import BLANK_FRAMES, SocialOmniTask, why_uncuttable
from roomread.tasks.socialomni.result_files import line_key
from roomread.wrappers import open_answer, without_reasoning

WHEN = "socialomni/when"
HOW = "socialomni/how"

PROMPT_DEPARTURE = (
    "The prompt has the parts of the authors' hosted runner, in roomread's words; v3's own is not public."
)

_PAPER_DECISIONS = {"A": True, "YES": True, "B": False, "NO": False}
_A_MEANS_YES = re.compile(r"\bA\b\W+(?:for |means )?(?i:yes)\b")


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
        takes_all = config.settings.get("items") == "all"
        return [row for row in rows if row["core"] or takes_all]

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        if row["people"] is None:
            return {}
        return {"people": "2" if row["people"] == 2 else "other"}

    def unavailable_reason(self, row: DatasetRow, clip: Clip, config: Config) -> str | None:
        return why_uncuttable(clip, row["seconds"])

    def baselines(self) -> Mapping[str, Baseline]:
        return baselines.DECIDING


def decision_request(row: DatasetRow, clip: Clip, config: Config) -> Request:
    """The request for the decision. It is the same in `when` and `how`, so it is asked once if they run together."""
    media = clip_parts(clip, config, 0.0, row["seconds"])
    return item_request(row, render(config.templates[WHEN], media, target=row["target"]), config)


def read_decision(reply: str | None, template: str, config: Config) -> bool | None:
    """Whether a reply says yes. `template` is the prompt that it answers, which may have given yes a letter."""
    if config.protocol == "paper":
        # The whole reply must be the decision, as in the authors' runner.
        return _PAPER_DECISIONS.get(without_reasoning(reply or "").upper())
    is_lettered = config.imported or bool(_A_MEANS_YES.search(template))
    return parse_decision(reply, lettered=is_lettered)


def spoken_line(row: DatasetRow, replies: Sequence[Reply]) -> str | None:
    """What the model would say, without any reasoning. None if it was not asked for a line."""
    key = line_key(row["id"])
    for reply in replies:
        if reply.key == key:
            return open_answer(reply.text or "")
    return None


def line_judge_inputs(row: DatasetRow, replies: Sequence[Reply], config: Config) -> dict[str, str] | None:
    """A judge's inputs for an item's line, with the dialogue only as far as the reference line."""
    line = spoken_line(row, replies)
    if not line:
        return None
    context = row["paper_context" if config.protocol == "paper" else "context"]
    return {
        "context": context or "(not available)",
        "question": row["how_question"],
        "reference": row["reference"],
        "candidate": line,
    }
