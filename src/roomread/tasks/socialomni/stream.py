"""When to come in, asked again and again of a growing clip. A reconstruction: the authors published no code for it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from roomread.errors import InputError
from roomread.media.parts import Frames, Part
from roomread.request import Reply, Request
from roomread.tasks.predictions import ImportedReply, PredictionsFile
from roomread.tasks.prompts import Template, render
from roomread.tasks.records import Clip, Columns, DatasetRow, Outcome, Scorer, Tables
from roomread.tasks.requests import clip_parts
from roomread.tasks.settings import Config, Setting
from roomread.tasks.socialomni import prompts, result_files, turns
from roomread.tasks.socialomni.result_files import line_key, step_key

_TOLERANCES_SECONDS = (0.2, 0.5, 1.0, 2.0, 5.0)
# A cut at t keeps what starts before t, so the frame that starts at t belongs to the next step.
_JUST_BEFORE_SECONDS = 1e-4
_SHORTEST_STRIDE_SECONDS = 0.04
# This allows for rounding where times are divided or compared.
_ROUNDING = 1e-6


def _threshold(name: str, default_seconds: float, meaning: str) -> Setting:
    return Setting(name, default_seconds, meaning, scoring_only=True, allows_zero=True)


_THRESHOLDS = (
    _threshold("early_seconds", 1.0, "a first yes more than this early has interrupted"),
    _threshold("on_time_seconds", 2.0, "a first yes up to this late is on time"),
    _threshold("late_seconds", 5.0, "a first yes up to this late is delayed, and after that too late"),
    _threshold("tolerance_seconds", 1.0, "the window of precision, recall and F1"),
)


@dataclass(frozen=True)
class TurnStart:
    """The second of the first yes, or None if the clip ended without one."""

    seconds: float | None


class _Presenter(turns.TurnPresenter):
    def reply(self, reply: Reply) -> str:
        if "seconds" in reply.facts:
            return f"{reply.facts['seconds']:g} s: {reply.text}"
        return super().reply(reply)

    def prediction(self, outcome: Outcome) -> str:
        seconds = outcome.prediction.seconds
        return "No" if seconds is None else f"Yes, at {seconds:g} s"

    def is_right(self, outcome: Outcome) -> bool:
        said = outcome.prediction.seconds
        expected = self.task.reference(outcome.row, self.config).seconds
        if said is None or expected is None:
            return said is expected
        offset = round(said - expected, 6)
        settings = self.config.settings
        return bool(-settings["early_seconds"] <= offset <= settings["on_time_seconds"])


class Stream(turns.TurnTask):
    name = "socialomni/stream"
    title = "SocialOmni Stream"
    summary = "When a person should come in, asked each second of a growing clip (a reconstruction)"
    metric = "turn_timing"
    presenter = _Presenter
    settings = (
        *turns.TurnTask.settings,
        Setting("stride_seconds", 1.0, "the time between two questions"),
        Setting("speak", False, "also ask for the line at the first yes, for judges to grade"),
        *_THRESHOLDS,
    )

    def validate_config(self, config: Config) -> Config:
        if config.settings["stride_seconds"] < _SHORTEST_STRIDE_SECONDS:
            raise InputError(f"--set stride_seconds: give {_SHORTEST_STRIDE_SECONDS} or more, which is about a frame.")
        if config.settings["late_seconds"] < config.settings["on_time_seconds"]:
            raise InputError("--set late_seconds is below on_time_seconds. Make it at least as large.")
        return config

    def templates(self, config: Config) -> Mapping[str, Template]:
        templates = {self.name: prompts.decision_template(config)}
        if _speaks(config):
            templates[turns.HOW] = prompts.LINE
        return templates

    def rubric(self, config: Config) -> str | None:
        return "response_quality" if _speaks(config) else None

    def departures(self, config: Config) -> list[str]:
        return ["arXiv v3 has no streaming task. Only its items, decoding and reading of a decision are followed."]

    def files(self, config: Config) -> tuple[str, ...]:
        return ("video",)  # whatever the inputs, since the stream ends with the clip

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        next_requests = [self._next_request(row, clip, replies, config) for row in clip.rows]
        return [request for request in next_requests if request]

    def possible_requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        requests = []
        for row in clip.rows:
            next_request = self._next_request(row, clip, replies, config)
            if next_request:
                requests += [next_request, *self._requests_after(next_request, row, clip, config)]
        return requests

    def _next_request(
        self, row: DatasetRow, clip: Clip, replies: Mapping[str, Reply], config: Config
    ) -> Request | None:
        """The label never decides when a stream ends, since its length would then reveal the label."""
        for step in range(1, _step_count(clip, config) + 1):
            reply = replies.get(step_key(row["id"], step))
            if reply is None:
                return self._request(row, clip, config, step)
            decision = self._decision(reply, config) if reply.status == "ok" else None
            if decision and _needs_line(row, config) and line_key(row["id"]) not in replies:
                return self._request(row, clip, config, step, for_line=True)
            if decision is not False:
                break
        return None

    def _requests_after(self, request: Request, row: DatasetRow, clip: Clip, config: Config) -> list[Request]:
        """The requests that would follow this one if the model said no until the last step."""
        if request.key == line_key(row["id"]):
            return []
        last_step = _step_count(clip, config)
        later_steps = range(request.facts["step"] + 1, last_step + 1)
        requests = [self._request(row, clip, config, step) for step in later_steps]
        if later_steps and _needs_line(row, config):
            requests.append(self._request(row, clip, config, last_step, for_line=True))
        return requests

    def _request(self, row: DatasetRow, clip: Clip, config: Config, step: int, *, for_line: bool = False) -> Request:
        step_seconds = round(step * config.settings["stride_seconds"], 6)
        seconds = min(step_seconds, clip.duration_seconds or math.inf)
        template = config.templates[turns.HOW if for_line else self.name]
        return Request(
            key=line_key(row["id"]) if for_line else step_key(row["id"], step),
            items=(row["id"],),
            parts=render(template, _media_until(seconds, clip, config), target=row["target"]),
            decoding=config.decoding,
            facts={
                "step": step,
                "seconds": seconds,
                "steps": _step_count(clip, config),
                "clip_seconds": clip.duration_seconds,
            },
        )

    def finished(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> bool:
        last = self._last_step(row, replies, config)
        if last is None:
            return False
        decision = self._decision(last, config)
        if decision and _needs_line(row, config):
            return any(reply.key == line_key(row["id"]) for reply in replies)
        # A no ends the stream only at the clip's last step.
        return decision is not False or last.facts["step"] == last.facts["steps"]

    def read_predictions(self, file: PredictionsFile, config: Config) -> Iterator[ImportedReply]:
        return result_files.stream(file, lambda reply: turns.read_decision(reply, "", config))

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> TurnStart | None:
        last = self._last_step(row, replies, config)
        if last is None:
            return None
        decision = self._decision(last, config)
        if decision is None:
            return None
        return TurnStart(last.facts["seconds"] if decision else None)

    def counts_when_truncated(self, row: DatasetRow, reply: Reply, config: Config) -> bool:
        return reply.key == line_key(row["id"]) or super().counts_when_truncated(row, reply, config)

    def _last_step(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> Reply | None:
        """Where the stream ends, or the step before one that is to be asked again."""
        steps = [reply for reply in replies if reply.key != line_key(row["id"])]
        if not steps:
            return None
        steps.sort(key=lambda reply: reply.facts["step"])
        if config.imported:
            return steps[-1]
        for reply, following in itertools.pairwise(steps):
            next_step_is_missing = following.facts["step"] > reply.facts["step"] + 1
            if next_step_is_missing or self._decision(reply, config) is not False:
                return reply
        return steps[-1]

    def _decision(self, reply: Reply, config: Config) -> bool | None:
        return turns.read_decision(reply.text, config.templates[self.name], config)

    def reference(self, row: DatasetRow, config: Config) -> TurnStart:
        return TurnStart(row["seconds"] if row["should_speak"] else None)

    def judge_inputs(self, outcome: Outcome, config: Config) -> dict[str, str] | None:
        return turns.line_judge_inputs(outcome.row, outcome.replies, config)

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        columns: Columns = {
            "predictions": [outcome.prediction.seconds if outcome.prediction else None for outcome in outcomes],
            "references": [self.reference(outcome.row, config).seconds for outcome in outcomes],
            "readable": [outcome.prediction is not None for outcome in outcomes],
        }
        if _speaks(config):
            columns["grades"] = [list(outcome.verdicts) or None for outcome in outcomes]
        return columns

    def metric_options(self, rows: Sequence[DatasetRow], config: Config) -> dict[str, Any]:
        return {threshold.name: config.settings[threshold.name] for threshold in _THRESHOLDS}

    def tables(self, outcomes: Sequence[Outcome], config: Config, score: Scorer) -> Tables:
        tables = {"tolerance": _tolerance_table(outcomes, score)}
        seconds_left = _seconds_after_gold(outcomes, config)
        if seconds_left:
            tables["clips_too_short"] = _short_clips_table(seconds_left, config)
        return tables

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        early = config.settings["early_seconds"]
        on_time = config.settings["on_time_seconds"]
        late = config.settings["late_seconds"]
        return [
            "This task is a reconstruction of the streaming test in the paper's first version, whose thresholds are "
            f"not public. On time (Perfect) is from {-early:+g} s to {on_time:+g} s, and delayed up to {late:+g} s."
        ]


def _speaks(config: Config) -> bool:
    return bool(config.settings["speak"])


def _needs_line(row: DatasetRow, config: Config) -> bool:
    """Whether a yes is followed by a request for the line. Only a gold-yes item has a line to compare it with."""
    return _speaks(config) and bool(row["should_speak"])


def _step_count(clip: Clip, config: Config) -> int:
    strides = (clip.duration_seconds or 0) / config.settings["stride_seconds"]
    return max(1, math.floor(strides + _ROUNDING))


def _media_until(seconds: float, clip: Clip, config: Config) -> list[Part]:
    """Frames lie on a fixed grid and are only ever added, so that a model can go on from the step before."""
    other_inputs = tuple(name for name in config.inputs if name != "video")
    other_parts = clip_parts(clip, replace(config, inputs=other_inputs), 0.0, seconds)
    if "video" not in config.inputs:
        return other_parts
    sampling = config.sampling
    spacing = 1 / sampling.fps if sampling.fps else config.settings["stride_seconds"]
    frame_count = math.floor(seconds / spacing + _ROUNDING)
    grid = [spacing * number for number in range(1, frame_count + 1)] or [seconds]
    times = tuple(round(time - _JUST_BEFORE_SECONDS, 6) for time in grid[-sampling.max_frames :])
    return [Frames(clip.files["video"], times, sampling.max_pixels, is_blank=sampling.is_blank), *other_parts]


def _tolerance_table(outcomes: Sequence[Outcome], score: Scorer) -> list[dict[str, Any]]:
    rows = []
    for seconds in _TOLERANCES_SECONDS:
        estimates = score(outcomes, tolerance_seconds=seconds)
        shown = {name: estimates[name] for name in ("precision", "recall", "f1")}
        rows.append({"within": f"{seconds:g} s", **shown})
    return rows


def _short_clips_table(seconds_left: Sequence[float], config: Config) -> list[dict[str, Any]]:
    """In how many items the clip ends before a yes could be delayed, or too late."""
    rows = []
    for outcome, threshold in (("delayed", "on_time_seconds"), ("too_late", "late_seconds")):
        too_short = sum(seconds <= config.settings[threshold] + _ROUNDING for seconds in seconds_left)
        rows.append({"outcome": outcome, "cannot_occur_in": too_short, "of": len(seconds_left)})
    return rows


def _seconds_after_gold(outcomes: Sequence[Outcome], config: Config) -> list[float]:
    """For each gold-yes item, how long after its time the last step comes."""
    seconds_left = []
    for outcome in outcomes:
        facts = outcome.replies[0].facts if outcome.replies else {}
        if outcome.row["should_speak"] and "clip_seconds" in facts:
            last_step_seconds = facts["steps"] * config.settings["stride_seconds"]
            seconds_left.append(last_step_seconds - outcome.row["seconds"])
    return seconds_left
