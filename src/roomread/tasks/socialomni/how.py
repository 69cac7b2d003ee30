"""What to say, on the items where the person should speak."""

from collections.abc import Iterator, Mapping, Sequence

from roomread.analysis.metrics import metric_file
from roomread.request import Reply, Request
from roomread.tasks.baselines import Baseline, Responder
from roomread.tasks.predictions import ImportedReply, PredictionsFile
from roomread.tasks.prompts import Template, render
from roomread.tasks.random_baselines import draw_other
from roomread.tasks.records import Clip, Columns, DatasetRow, Outcome, Scorer, Tables
from roomread.tasks.requests import clip_parts
from roomread.tasks.settings import Config
from roomread.tasks.socialomni import prompts, result_files, turns
from roomread.tasks.socialomni.common import FRAMES_DEPARTURE
from roomread.tasks.socialomni.result_files import NOT_GENERATED, line_key
from roomread.tasks.truncation import opens_with_answer


class _Presenter(turns.TurnPresenter):
    def question(self, row: DatasetRow) -> str:
        return f"At {row['seconds']:g} s: {row['how_question']}"

    def reference(self, row: DatasetRow) -> str:
        return row["reference"]

    def is_right(self, outcome: Outcome) -> None:
        """A line is graded, and is neither right nor wrong."""


class How(turns.TurnTask):
    name = turns.HOW
    title = "SocialOmni How"
    summary = "The line that a person should say next, graded from 0 to 100 by judges"
    metric = "response_quality"
    judged = True
    presenter = _Presenter

    def items(self, rows: Sequence[DatasetRow], config: Config) -> Sequence[DatasetRow]:
        return [row for row in super().items(rows, config) if row["should_speak"]]

    def templates(self, config: Config) -> Mapping[str, Template]:
        return {self.name: prompts.LINE, turns.WHEN: prompts.decision_template(config)}

    def departures(self, config: Config) -> list[str]:
        return [
            turns.PROMPT_DEPARTURE,
            "The paper's panel is GPT-4o, Gemini 2.5 Pro and Qwen3-Omni, with a rubric that is not public.",
            FRAMES_DEPARTURE,
        ]

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        requests = []
        for row in clip.rows:
            requests.append(turns.decision_request(row, clip, config))
            requests.append(self._line_request(row, clip, config))
        return requests

    def _line_request(self, row: DatasetRow, clip: Clip, config: Config) -> Request:
        media = clip_parts(clip, config, 0.0, row["seconds"])
        parts = render(config.templates[self.name], media, target=row["target"])
        return Request(key=line_key(row["id"]), items=(row["id"],), parts=parts, decoding=config.decoding)

    def finished(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> bool:
        return len(replies) == 2 or _line_was_skipped(replies)

    def baselines(self) -> Mapping[str, Baseline]:
        return {"random": _another_clips_line}

    def read_predictions(self, file: PredictionsFile, config: Config) -> Iterator[ImportedReply]:
        return result_files.how(file, lambda reply: turns.read_decision(reply, "", config))

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> tuple[bool, str] | None:
        """The decision and the line. It is a plain tuple, since runs store it as one."""
        if _line_was_skipped(replies):
            return False, ""
        decision = _decision(row, replies, config)
        line = turns.spoken_line(row, replies)
        if decision is None or not line:
            return None
        return decision, line

    def counts_when_truncated(self, row: DatasetRow, reply: Reply, config: Config) -> bool:
        if reply.key == line_key(row["id"]):
            return True
        template = config.templates[turns.WHEN]
        return opens_with_answer(reply.text or "", lambda text: turns.read_decision(text, template, config))

    def reference(self, row: DatasetRow, config: Config) -> str:
        return str(row["reference"] or "")

    def judge_inputs(self, outcome: Outcome, config: Config) -> dict[str, str] | None:
        """A line is graded whatever the decision was, since `q_gold` needs it."""
        return turns.line_judge_inputs(outcome.row, outcome.replies, config)

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        return {
            "predictions": [list(outcome.verdicts) or None for outcome in outcomes],
            "decisions": [_decision(outcome.row, outcome.replies, config) is True for outcome in outcomes],
            "generated": [_was_asked_for_line(outcome, config) for outcome in outcomes],
        }

    def tables(self, outcomes: Sequence[Outcome], config: Config, score: Scorer) -> Tables:
        grades = [list(outcome.verdicts) for outcome in outcomes if outcome.verdicts]
        rows = []
        for agreement in metric_file(self.metric, "formula").agreement(grades):
            first, second = agreement["judges"]
            rows.append({**agreement, "judges": f"{first + 1} and {second + 1}"})
        return {"judge_agreement": rows} if rows else {}

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        without_context = [outcome.row["id"] for outcome in outcomes if outcome.row["context"] is None]
        if not without_context:
            return []
        return [
            f"{len(without_context)} items, starting with {without_context[0]}, are judged without the dialogue, "
            "since their reference line is not in the transcript."
        ]


def _decision(row: DatasetRow, replies: Sequence[Reply], config: Config) -> bool | None:
    for reply in replies:
        if reply.key == row["id"]:
            return turns.read_decision(reply.text, config.templates[turns.WHEN], config)
    return None


def _line_was_skipped(replies: Sequence[Reply]) -> bool:
    """Whether a result file says that the model declined to speak, and so was never asked for a line."""
    return any(reply.facts.get(NOT_GENERATED) for reply in replies)


def _was_asked_for_line(outcome: Outcome, config: Config) -> bool:
    return not config.imported or turns.spoken_line(outcome.row, outcome.replies) is not None


def _another_clips_line(rows: Sequence[DatasetRow], config: Config) -> Responder:
    """A baseline that always speaks another clip's line, to show what judges award a real but unrelated line."""
    position_by_item = {row["id"]: position for position, row in enumerate(rows)}

    def answer(request: Request) -> str:
        item = request.items[0]
        if request.key != line_key(item):
            return "Yes"
        position = draw_other(request.random(), len(rows), [position_by_item[item]])
        return "" if position is None else str(rows[position]["reference"])

    return answer
