"""Pointing to the evidence for a rating: a frame, and two cues in it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from roomread.media.parts import Part, Text
from roomread.request import Reply, Request
from roomread.tasks.base import item_request
from roomread.tasks.baselines import Baseline
from roomread.tasks.pivots import common
from roomread.tasks.pivots.prompts import CUES
from roomread.tasks.pivots.replies import LETTERS, read_letter, read_letters
from roomread.tasks.records import Clip, Columns, DatasetRow, Outcome
from roomread.tasks.settings import Condition, Config


class Keyframe(common.PivotsTask):
    name = "pivots/keyframe"
    title = "PIVOTS Keyframe"
    summary = "Which of five frames best shows a rating"
    metric = "choice_accuracy"

    def form(self, config: Config) -> str:
        return "keyframe"

    def conditions(self) -> Mapping[str, Condition]:
        return common.MORE_FRAMES

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        return [item_request(row, self._parts(row, clip, config), config) for row in clip.rows]

    def _parts(self, row: DatasetRow, clip: Clip, config: Config) -> tuple[Part, ...]:
        question = f"Which frame, of A to E, best shows the {common.scale_of(row)}?"
        if "video" not in config.inputs:
            return self.parts(config, (), (), question=question)
        context = common.clip_frames(row, clip, config)
        if config.protocol == "paper":
            media = [common.frames_at(row["option_seconds"], row, clip, config), context]
            return self.parts(
                config, ["the frames A to E", "then frames from the whole clip"], media, question=question
            )
        media = [context]
        for letter, seconds in zip(LETTERS, row["option_seconds"], strict=True):
            media += [Text(f"\nOption {letter}: "), common.frames_at([seconds], row, clip, config)]
        return self.parts(config, ["frames from a clip", "five frames to choose from"], media, question=question)

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> str | None:
        return read_letter(replies[-1].text)

    def reference(self, row: DatasetRow, config: Config) -> str:
        return LETTERS[row["answer"]]

    def baselines(self) -> Mapping[str, Baseline]:
        return {**super().baselines(), "random": lambda rows, config: lambda request: request.random().choice(LETTERS)}


class _CuesPresenter(common.PivotsPresenter):
    def question(self, row: DatasetRow) -> str:
        options = [f"{letter}: {name}" for letter, name in zip(LETTERS, _names(row), strict=True)]
        return "\n".join([super().question(row), *options])

    def reference(self, row: DatasetRow) -> str:
        return ", ".join(self.task.reference(row, self.config) or ())


class Cues(common.PivotsTask):
    name = "pivots/cues"
    title = "PIVOTS Cues"
    summary = "Which two of five visual cues in a frame best show a rating"
    metric = "cue_overlap"
    presenter = _CuesPresenter

    def form(self, config: Config) -> str:
        return "cues"

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        def request(row: DatasetRow) -> Request:
            media = [common.frames_at([row["frame_seconds"]], row, clip, config)] if "video" in config.inputs else []
            # The letters are positions. A cue's own code, which is a letter too, is never shown.
            options = "; ".join(f"{letter}: {name}" for letter, name in zip(LETTERS, _names(row), strict=True))
            question = f"Which two cues best show the {common.scale_of(row)}?"
            parts = self.parts(config, ["a frame from a clip"] * len(media), media, question=question, options=options)
            return item_request(row, parts, config)

        return list(map(request, clip.rows))

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> list[str] | None:
        return read_letters(replies[-1].text, _names(row))

    def reference(self, row: DatasetRow, config: Config) -> list[str]:
        return [LETTERS[position] for position in row["answer"]]

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        return {**super().columns(outcomes, config), "options": [_names(outcome.row) for outcome in outcomes]}

    def facets(self, rows: Sequence[DatasetRow], config: Config) -> Mapping[str, Mapping[str, Mapping[str, Any]]]:
        correct = {_names(row)[position] for row in rows for position in row["answer"]}
        return {"cue": {name: {"cue": name} for name in CUES.values() if name in correct}}

    def baselines(self) -> Mapping[str, Baseline]:
        return {"commonest": _commonest_cues, "random": _random_cues}


def _names(row: DatasetRow) -> list[str]:
    return [CUES[code] for code in row["option_cues"]]


def _commonest_cues(rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
    """The two options whose cues are most often the correct ones."""
    counts = Counter(row["option_cues"][position] for row in rows for position in row["answer"])
    ranked = {row["id"]: sorted(range(5), key=lambda at: -counts[row["option_cues"][at]]) for row in rows}
    return lambda request: ",".join(LETTERS[at] for at in ranked[request.items[0]][:2])


def _random_cues(rows: Sequence[DatasetRow], config: Config) -> Callable[[Request], str]:
    return lambda request: ",".join(request.random().sample(LETTERS, 2))
