"""Who said what, in an interval."""

from collections.abc import Iterator, Sequence
from typing import Any, ClassVar

from roomread.media.parts import Part
from roomread.request import Reply
from roomread.tasks.choice import ChoiceTask
from roomread.tasks.predictions import ImportedReply, PredictionsFile
from roomread.tasks.records import Clip, Columns, DatasetRow, Outcome, Scorer, Tables
from roomread.tasks.requests import clip_parts
from roomread.tasks.settings import Config, Setting
from roomread.tasks.socialomni import prompts, result_files
from roomread.tasks.socialomni.common import BLANK_FRAMES, FRAMES_DEPARTURE, SocialOmniTask, why_uncuttable
from roomread.tasks.socialomni.error_kinds import error_kinds, error_table
from roomread.tasks.socialomni.lenient_letters import lenient_letter
from roomread.wrappers import without_reasoning


class Who(SocialOmniTask, ChoiceTask):
    name = "socialomni/who"
    title = "SocialOmni Who"
    summary = "Four-option questions about who said what"
    settings = (
        BLANK_FRAMES,
        Setting(
            "media",
            "whole",
            "the whole clip, or the clip cut at the end of the question's interval",
            choices=("whole", "cut"),
            protocol="standard",
        ),
    )
    group_order: ClassVar = {"consistency": ("consistent", "inconsistent")}

    def prompt(self, config: Config) -> str:
        return prompts.WHO

    def departures(self, config: Config) -> list[str]:
        return ["The prompt is in roomread's words, and shows the question before its options.", FRAMES_DEPARTURE]

    def unavailable_reason(self, row: DatasetRow, clip: Clip, config: Config) -> str | None:
        if not _cuts_clip(config):
            return None
        if row["end_seconds"] is None:
            return f"no time can be read in {row['question']!r}, so the clip cannot be cut."
        return why_uncuttable(clip, row["end_seconds"])

    def media(self, row: DatasetRow, clip: Clip, config: Config) -> Sequence[Part]:
        end_seconds = row["end_seconds"] if _cuts_clip(config) else None
        return clip_parts(clip, config, 0.0, end_seconds)

    def read_predictions(self, file: PredictionsFile, config: Config) -> Iterator[ImportedReply]:
        return result_files.who(file)

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> str | None:
        if config.protocol == "paper":
            # The paper's own result files are read as its authors read them, letters within reasoning included.
            text = replies[-1].text or ""
            return lenient_letter(text if config.imported else without_reasoning(text))
        return super().predict(row, replies, config)

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        consistent = [outcome.row["consistency"] == "consistent" for outcome in outcomes]
        return {**super().columns(outcomes, config), "consistent": consistent}

    def metric_options(self, rows: Sequence[DatasetRow], config: Config) -> dict[str, Any]:
        return {"labels": list("ABCD")}

    def tables(self, outcomes: Sequence[Outcome], config: Config, score: Scorer) -> Tables:
        kinds = error_kinds(outcomes)
        return {"errors": error_table(kinds)} if kinds else {}

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        count = len(error_kinds(outcomes))
        return [f"Errors are split on the {count} answered items whose options cross two speakers and two statements."]


def _cuts_clip(config: Config) -> bool:
    return config.settings.get("media") == "cut"
