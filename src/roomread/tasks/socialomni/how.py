"""What to say, on the items where the person should speak."""

from collections.abc import Callable, Iterator, Mapping, Sequence

from roomread.analysis.metrics import metric_file
from roomread.request import Reply, Request
from roomread.tasks.base import clip_parts
from roomread.tasks.baselines import Baseline
from roomread.tasks.predictions import ImportedReply, PredictionsFile
from roomread.tasks.prompts import Template, render
from roomread.tasks.random_baselines import draw_other
from roomread.tasks.records import Clip, Columns, DatasetRow, Outcome, Scorer, Tables
from roomread.tasks.settings import Config
from roomread.tasks.socialomni import common, result_files
from roomread.tasks.socialomni.result_files import NOT_GENERATED, line_key
from roomread.tasks.truncation import opens_with_answer
from roomread.wrappers import open_answer


class _Presenter(common.TurnPresenter):
    def question(self, row: DatasetRow) -> str:
        return f"At {row['seconds']:g} s: {row['how_question']}"

    def reference(self, row: DatasetRow) -> str:
        return row["reference"]

    def is_right(self, outcome: Outcome) -> None:
        """A line is graded, and is neither right nor wrong."""


class How(common.TurnTask):
    name = common.HOW
    title = "SocialOmni How"
    summary = "The line that a person should say next, graded from 0 to 100 by judges"
    metric = "response_quality"
    judged = True
    presenter = _Presenter

    def items(self, rows: Sequence[DatasetRow], config: Config) -> Sequence[DatasetRow]:
        return [row for row in super().items(rows, config) if row["should_speak"]]

    def templates(self, config: Config) -> Mapping[str, Template]:
        return {self.name: common.LINE, common.WHEN: common.decision_template(config)}

    def departures(self, config: Config) -> list[str]:
        return [
            common.PROMPT_DEPARTURE,
            "The paper's panel is GPT-4o, Gemini 2.5 Pro and Qwen3-Omni, with a rubric that is not public.",
            common.FRAMES_DEPARTURE,
        ]

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        requests = []
        for row in clip.rows:
            media = clip_parts(clip, config, 0.0, row["seconds"])
            parts = render(config.templates[self.name], media, target=row["target"])
            requests.append(common.decision_request(row, clip, config))
            requests.append(Request(key=line_key(row["id"]), items=(row["id"],), parts=parts, decoding=config.decoding))
        return requests

    def finished(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> bool:
        return len(replies) == 2 or any(reply.facts.get(NOT_GENERATED) for reply in replies)

    def baselines(self) -> Mapping[str, Baseline]:
        return {"random": _another_clips_line}

    def read_predictions(self, file: PredictionsFile, config: Config) -> Iterator[ImportedReply]:
        return result_files.how(file, lambda reply: common.read_decision(reply, "", config))

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> tuple[bool, str] | None:
        decision, line = _decision(row, replies, config), _line(row, replies)
        if any(reply.facts.get(NOT_GENERATED) for reply in replies):
            return False, ""
        return None if decision is None or not line else (decision, line)

    def counts_when_truncated(self, row: DatasetRow, reply: Reply, config: Config) -> bool:
        return reply.key == line_key(row["id"]) or opens_with_answer(
            reply.text or "", lambda text: common.read_decision(text, config.templates[common.WHEN], config)
        )

    def reference(self, row: DatasetRow, config: Config) -> str:
        return str(row["reference"] or "")

    def judge_inputs(self, outcome: Outcome, config: Config) -> dict[str, str] | None:
        """A line is graded whatever the decision was, since `q_gold` needs it."""
        line = _line(outcome.row, outcome.replies)
        return common.line_case(outcome.row, line, config) if line else None

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        return {
            "predictions": [list(outcome.verdicts) or None for outcome in outcomes],
            "decisions": [_decision(outcome.row, outcome.replies, config) is True for outcome in outcomes],
            "generated": [not config.imported or _line(o.row, o.replies) is not None for o in outcomes],
        }

    def tables(self, outcomes: Sequence[Outcome], config: Config, score: Scorer) -> Tables:
        grades = [list(outcome.verdicts) for outcome in outcomes if outcome.verdicts]
        pairs = metric_file(self.metric, "formula").agreement(grades)
        named = [{**pair, "judges": "{} and {}".format(*(at + 1 for at in pair["judges"]))} for pair in pairs]
        return {"judge_agreement": named} if named else {}

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        lacking = [outcome.row["id"] for outcome in outcomes if outcome.row["context"] is None]
        return [
            f"{len(lacking)} items, starting with {item}, are judged without the dialogue, since their reference "
            "line is not in the transcript."
            for item in lacking[:1]
        ]


def _decision(row: DatasetRow, replies: Sequence[Reply], config: Config) -> bool | None:
    text = next((reply.text for reply in replies if reply.key == row["id"]), None)
    return common.read_decision(text, config.templates[common.WHEN], config)


def _line(row: DatasetRow, replies: Sequence[Reply]) -> str | None:
    return next((open_answer(r.text or "") for r in replies if r.key == line_key(row["id"])), None)


def _another_clips_line(rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
    """A baseline that always speaks another clip's line, to show what judges award a real but unrelated line."""
    places = {row["id"]: at for at, row in enumerate(rows)}

    def answer(request: Request) -> str:
        if request.key != line_key(request.items[0]):
            return "Yes"
        at = draw_other(request.random(), len(rows), [places[request.items[0]]])
        return "" if at is None else str(rows[at]["reference"])

    return answer
