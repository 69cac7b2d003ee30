"""IntentQA, which the MimeQA paper uses to measure transfer."""

from collections.abc import Mapping
from typing import ClassVar

from roomread.tasks.choice import ChoiceTask
from roomread.tasks.records import DatasetRow
from roomread.tasks.settings import Config


class IntentQA(ChoiceTask):
    name = "intentqa"
    title = "IntentQA"
    summary = "Five-option questions about why and how people act"
    dataset = "intentqa"
    is_trainable = True
    data_help = (
        "Clone github.com/JoseponLee/IntentQA and give it as --data. Its README links the videos; "
        "give their folder as --media."
    )
    group_order: ClassVar = {"type": ("CW", "CH", "TN", "TP")}

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        if config.protocol == "paper" and row["type"] == "TP":
            return {"type": "TN"}
        return {"type": row["type"]}

    def departures(self, config: Config) -> list[str]:
        return ["No official prompt or frame settings are public. Only the scoring is official: TP counts as TN."]
