"""Whether to speak, asked once at the annotated time."""

from collections.abc import Iterator, Mapping, Sequence

from roomread.request import Reply, Request
from roomread.tasks.predictions import ImportedReply, PredictionsFile
from roomread.tasks.prompts import Template
from roomread.tasks.records import Clip, DatasetRow
from roomread.tasks.settings import Config
from roomread.tasks.socialomni import prompts, result_files, turns
from roomread.tasks.socialomni.common import FRAMES_DEPARTURE


class When(turns.TurnTask):
    name = turns.WHEN
    title = "SocialOmni When"
    summary = "Whether a person should speak now, on the clip cut at that moment"
    metric = "turn_decision"

    def templates(self, config: Config) -> Mapping[str, Template]:
        return {self.name: prompts.decision_template(config)}

    def departures(self, config: Config) -> list[str]:
        return [
            turns.PROMPT_DEPARTURE,
            "Replies are read by the hosted runner's strict rule; v3's own is not public.",
            FRAMES_DEPARTURE,
        ]

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        return [turns.decision_request(row, clip, config) for row in clip.rows]

    def read_predictions(self, file: PredictionsFile, config: Config) -> Iterator[ImportedReply]:
        return result_files.when(file)

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> bool | None:
        return turns.read_decision(replies[-1].text, config.templates[self.name], config)

    def reference(self, row: DatasetRow, config: Config) -> bool:
        return bool(row["should_speak"])
