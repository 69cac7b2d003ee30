"""When to come in, asked again and again of a growing clip. A reconstruction: the authors published no code for it."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from roomread.errors import InputError
from roomread.media.parts import Frames, Part
from roomread.request import Reply, Request
from roomread.tasks.base import clip_parts
from roomread.tasks.predictions import ImportedReply, PredictionsFile
from roomread.tasks.prompts import Template, render
from roomread.tasks.records import Clip, Columns, DatasetRow, Outcome, Scorer, Tables
from roomread.tasks.settings import Config, Setting
from roomread.tasks.socialomni import common, result_files
from roomread.tasks.socialomni.result_files import line_key, step_key
from roomread.wrappers import open_answer

_LIMITS = ("early_seconds", "on_time_seconds", "late_seconds", "tolerance_seconds")
_WINDOWS_SECONDS = (0.2, 0.5, 1.0, 2.0, 5.0)
# A cut at t keeps what starts before t, so the frame that starts at t belongs to the next step.
_JUST_BEFORE_SECONDS = 1e-4
_SHORTEST_STRIDE_SECONDS = 0.04


@dataclass(frozen=True)
class TurnStart:
    """The second of the first yes, or None if the clip ended without one."""

    seconds: float | None


class _Presenter(common.TurnPresenter):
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
        return bool(-self.config.settings["early_seconds"] <= offset <= self.config.settings["on_time_seconds"])


class Stream(common.TurnTask):
    name = "socialomni/stream"
    title = "SocialOmni Stream"
    summary = "When a person should come in, asked each second of a growing clip (a reconstruction)"
    metric = "turn_timing"
    presenter = _Presenter
    settings = (
        *common.TurnTask.settings,
        Setting("stride_seconds", 1.0, "the time between two questions"),
        Setting("speak", False, "also ask for the line at the first yes, for judges to grade"),
        *(
            Setting(name, default, meaning, scoring_only=True, allows_zero=True)
            for name, default, meaning in (
                ("early_seconds", 1.0, "a first yes more than this early has interrupted"),
                ("on_time_seconds", 2.0, "a first yes up to this late is on time"),
                ("late_seconds", 5.0, "a first yes up to this late is delayed, and after that too late"),
                ("tolerance_seconds", 1.0, "the window of precision, recall and F1"),
            )
        ),
    )

    def validate_config(self, config: Config) -> Config:
        if config.settings["stride_seconds"] < _SHORTEST_STRIDE_SECONDS:
            raise InputError(f"--set stride_seconds: give {_SHORTEST_STRIDE_SECONDS} or more, which is about a frame.")
        if config.settings["late_seconds"] < config.settings["on_time_seconds"]:
            raise InputError("--set late_seconds is below on_time_seconds. Make it at least as large.")
        return config

    def templates(self, config: Config) -> Mapping[str, Template]:
        return {self.name: common.decision_template(config), **({common.HOW: common.LINE} if _speaks(config) else {})}

    def rubric(self, config: Config) -> str | None:
        return "response_quality" if _speaks(config) else None

    def departures(self, config: Config) -> list[str]:
        return ["arXiv v3 has no streaming task. Only its items, decoding and reading of a decision are followed."]

    def files(self, config: Config) -> tuple[str, ...]:
        return ("video",)  # whatever the inputs, since the stream ends with the clip

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        pending = (self._next(row, clip, replies, config) for row in clip.rows)
        return [request for request in pending if request]

    def possible_requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        steps = range(1, _steps(clip, config) + 1)
        requests = []
        for row in clip.rows:
            if pending := self._next(row, clip, replies, config):
                later = steps[pending.facts["step"] :] if pending.key != line_key(row["id"]) else ()
                requests += [pending, *(self._request(row, clip, config, step) for step in later)]
                if later and _speaks(config) and row["should_speak"]:
                    requests.append(self._request(row, clip, config, steps[-1], line=True))
        return requests

    def _next(self, row: DatasetRow, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Request | None:
        """The next request.

        The label never decides when a stream ends, since its length would then reveal the label.
        """
        for step in range(1, _steps(clip, config) + 1):
            reply = replies.get(step_key(row["id"], step))
            if reply is None:
                return self._request(row, clip, config, step)
            decision = self._decision(reply, config) if reply.status == "ok" else None
            if decision and _speaks(config) and row["should_speak"] and line_key(row["id"]) not in replies:
                return self._request(row, clip, config, step, line=True)
            if decision is not False:
                break
        return None

    def _request(self, row: DatasetRow, clip: Clip, config: Config, step: int, *, line: bool = False) -> Request:
        seconds = min(round(step * config.settings["stride_seconds"], 6), clip.duration_seconds or math.inf)
        template = config.templates[common.HOW if line else self.name]
        return Request(
            key=line_key(row["id"]) if line else step_key(row["id"], step),
            items=(row["id"],),
            parts=render(template, _prefix(clip, config, seconds), target=row["target"]),
            decoding=config.decoding,
            facts={
                "step": step,
                "seconds": seconds,
                "steps": _steps(clip, config),
                "clip_seconds": clip.duration_seconds,
            },
        )

    def finished(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> bool:
        if (last := self._last_step(row, replies, config)) is None:
            return False
        decision = self._decision(last, config)
        if decision and _speaks(config) and row["should_speak"]:
            return any(reply.key == line_key(row["id"]) for reply in replies)
        return decision is not False or last.facts["step"] == last.facts["steps"]

    def read_predictions(self, file: PredictionsFile, config: Config) -> Iterator[ImportedReply]:
        return result_files.stream(file, lambda reply: common.read_decision(reply, "", config))

    def predict(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> TurnStart | None:
        last = self._last_step(row, replies, config)
        decision = self._decision(last, config) if last else None
        return None if last is None or decision is None else TurnStart(last.facts["seconds"] if decision else None)

    def counts_when_truncated(self, row: DatasetRow, reply: Reply, config: Config) -> bool:
        return reply.key == line_key(row["id"]) or super().counts_when_truncated(row, reply, config)

    def _last_step(self, row: DatasetRow, replies: Sequence[Reply], config: Config) -> Reply | None:
        """Where the stream ends, or the step before one that is to be asked again."""
        steps = sorted((r for r in replies if r.key != line_key(row["id"])), key=lambda reply: reply.facts["step"])
        if config.imported or len(steps) < 2:
            return steps[-1] if steps else None
        for reply, following in itertools.pairwise(steps):
            if following.facts["step"] > reply.facts["step"] + 1 or self._decision(reply, config) is not False:
                return reply
        return steps[-1]

    def _decision(self, reply: Reply, config: Config) -> bool | None:
        return common.read_decision(reply.text, config.templates[self.name], config)

    def reference(self, row: DatasetRow, config: Config) -> TurnStart:
        return TurnStart(row["seconds"] if row["should_speak"] else None)

    def judge_inputs(self, outcome: Outcome, config: Config) -> dict[str, str] | None:
        lines = (reply.text or "" for reply in outcome.replies if reply.key == line_key(outcome.row["id"]))
        line = open_answer(next(lines, ""))
        return common.line_case(outcome.row, line, config) if line else None

    def columns(self, outcomes: Sequence[Outcome], config: Config) -> Columns:
        columns = {
            "predictions": [outcome.prediction and outcome.prediction.seconds for outcome in outcomes],
            "references": [self.reference(outcome.row, config).seconds for outcome in outcomes],
            "readable": [outcome.prediction is not None for outcome in outcomes],
        }
        return {**columns, "grades": [list(o.verdicts) or None for o in outcomes]} if _speaks(config) else columns

    def metric_options(self, rows: Sequence[DatasetRow], config: Config) -> dict[str, Any]:
        return {name: config.settings[name] for name in _LIMITS}

    def tables(self, outcomes: Sequence[Outcome], config: Config, score: Scorer) -> Tables:
        windows = {seconds: score(outcomes, tolerance_seconds=seconds) for seconds in _WINDOWS_SECONDS}
        tables: Tables = {
            "tolerance": [
                {"within": f"{seconds:g} s", **{name: figures[name] for name in ("precision", "recall", "f1")}}
                for seconds, figures in windows.items()
            ]
        }
        if room := _seconds_after_gold(outcomes, config):
            limits = {"delayed": config.settings["on_time_seconds"], "too_late": config.settings["late_seconds"]}
            tables["clips_too_short"] = [
                {"outcome": name, "cannot_occur_in": sum(each <= limit + 1e-6 for each in room), "of": len(room)}
                for name, limit in limits.items()
            ]
        return tables

    def notes(self, outcomes: Sequence[Outcome], config: Config) -> list[str]:
        early, on_time, late, _ = (config.settings[name] for name in _LIMITS)
        return [
            "This task is a reconstruction of the streaming test in the paper's first version, whose thresholds are "
            f"not public. On time (Perfect) is from {-early:+g} s to {on_time:+g} s, and delayed up to {late:+g} s."
        ]


def _speaks(config: Config) -> bool:
    return bool(config.settings["speak"])


def _steps(clip: Clip, config: Config) -> int:
    return max(1, math.floor((clip.duration_seconds or 0) / config.settings["stride_seconds"] + 1e-6))


def _prefix(clip: Clip, config: Config, seconds: float) -> list[Part]:
    """Frames lie on a fixed grid and are only ever added, so that a model can go on from the step before."""
    other_parts = clip_parts(clip, replace(config, inputs=tuple(set(config.inputs) - {"video"})), 0.0, seconds)
    if "video" not in config.inputs:
        return other_parts
    sampling = config.sampling
    spacing = 1 / sampling.fps if sampling.fps else config.settings["stride_seconds"]
    grid = [spacing * at for at in range(1, math.floor(seconds / spacing + 1e-6) + 1)] or [seconds]
    times = tuple(round(time - _JUST_BEFORE_SECONDS, 6) for time in grid[-sampling.max_frames :])
    return [Frames(clip.files["video"], times, sampling.max_pixels, is_blank=sampling.is_blank), *other_parts]


def _seconds_after_gold(outcomes: Sequence[Outcome], config: Config) -> list[float]:
    """For each gold-yes item, how long after its time the last step comes."""
    facts = [(o.row, o.replies[0].facts) for o in outcomes if o.replies and o.row["should_speak"]]
    stride = config.settings["stride_seconds"]
    return [each["steps"] * stride - row["seconds"] for row, each in facts if "clip_seconds" in each]
