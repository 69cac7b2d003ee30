"""The one judge client, for any model spec."""

import logging
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from types import ModuleType
from typing import Any

from roomread.errors import InputError
from roomread.io import digest
from roomread.models import Backend, ask, open_model
from roomread.models.arguments import storable
from roomread.models.spec import is_service
from roomread.modules import metric_file
from roomread.request import Decoding, Reply, Request, Text
from roomread.runs.folder import VERDICTS
from roomread.runs.progress import progress
from roomread.runs.state import Run
from roomread.tasks.base import Outcome
from roomread.tasks.prompts import JUDGE

log = logging.getLogger(__name__)

# Below this, the judge was about to say something else, and the odds among the verdicts mean nothing.
_LEAST_LIKELIHOOD = 0.01
_BATCH = 32
_MOST_CONCURRENCY = 512


class Judge:
    def __init__(
        self, spec: Any, arguments: Mapping[str, Any], *, reuse: bool = True, concurrency: int | None = None
    ) -> None:
        self.model: Backend = open_model(spec, arguments, reuse=reuse, concurrency=concurrency)
        # An object in memory is known by its `name` if it has one. Otherwise its verdicts are never reused.
        identity = self.model.identity or getattr(spec, "name", None) or uuid.uuid4().hex
        self.entry: dict[str, Any] = {"name": self.model.name, "id": digest(identity)}
        self.entry |= {"prices": self.model.prices} if self.model.prices else {}
        # A folder may come from someone else, so only a judge that runs no code of its own is opened from one.
        if self.model.identity and self.model.is_local and not arguments.get("trust_remote_code"):
            self.entry |= {"spec": str(spec), "arguments": storable(arguments)}

    def check(self, run: Run, *, try_it: bool) -> None:
        """Fail now rather than after hours of asking. A local judge is checked without being loaded."""
        request = self._request(run, "trial", _rubric(run).TRIAL)
        self.model.check([request])
        if try_it and self.model.is_local:
            self.model.fetch()
        elif try_it:
            (reply,) = ask(self.model, [request])
            verdict, error = self._read(run, reply)
            if verdict is None:
                raise InputError(
                    f"The judge {self.model.name} failed a trial question: {error}. "
                    "Mend it, or leave out --judge and judge later with `roomread score`."
                )

    def grade(self, run: Run, cases: Mapping[str, Mapping[str, str]]) -> Iterator[dict[str, Any]]:
        """A line for verdicts.jsonl for each case, by its hash."""
        requests = [self._request(run, key, case) for key, case in cases.items()]
        batch = _BATCH if len(self.model.lanes()) == 1 else len(requests) + 1  # A service paces itself.
        for start in range(0, len(requests), batch):
            for reply in ask(self.model, requests[start : start + batch]):
                verdict, error = self._read(run, reply)
                facts = {"likelihoods": reply.likelihoods} if reply.likelihoods else {"reply": reply.text}
                extras = {name: value for name, value in (("error", error), ("usage", reply.usage)) if value}
                yield verdict_line(run, self.entry, reply.key, verdict, **facts, **extras)

    def _request(self, run: Run, key: str, case: Mapping[str, str]) -> Request:
        rubric = _rubric(run)
        parts = (Text(rubric.fill(run.config.templates[JUDGE], **case)),)
        return Request(
            key=key, items=(key,), parts=parts, decoding=Decoding(max_tokens=256), choices=(*rubric.CHOICES,)
        )

    def _read(self, run: Run, reply: Reply) -> tuple[Any, str | None]:
        rubric = _rubric(run)
        if reply.status != "ok":
            return None, reply.error or "it refused"
        if reply.likelihoods:
            # In a tie the last one wins, which is the harshest.
            shares = {choice: reply.likelihoods.get(choice, 0.0) for choice in reversed(rubric.CHOICES)}
            if not (total := sum(shares.values())) >= _LEAST_LIKELIHOOD:
                return None, f"it gave {', '.join(rubric.CHOICES)} together a likelihood of only {total:.2g}"
            return rubric.CHOICES[max(shares, key=shares.__getitem__)], None
        verdict = rubric.read_verdict(reply.text)
        problem = f"its reply {reply.text!r:.80} is not one of {', '.join(rubric.CHOICES)}"
        return verdict, problem if verdict is None else None


def _rubric(run: Run) -> ModuleType:
    return metric_file(run.task.rubric(run.config) or run.task.metric, "rubric")


def open_judges(
    judge: Any, arguments: Mapping[str, Any] | None, *, reuse: bool = True, concurrency: int | None = None
) -> list[Judge]:
    """`judge` is None, one model, or a list of them. An argument named `2:KEY` is the second judge's alone."""
    is_pair = isinstance(judge, tuple) and len(judge) == 2 and hasattr(judge[0], "generate")
    specs = [] if judge is None else list(judge) if isinstance(judge, list | tuple) and not is_pair else [judge]
    if arguments and not specs:
        raise InputError("--judge-arg has no effect without --judge. Name the judge, or leave it out.")
    own: dict[str, dict[str, Any]] = {place: {} for place in ("", *map(str, range(1, len(specs) + 1)))}
    for name, value in (arguments or {}).items():
        place, _, key = name.rpartition(":")
        if place not in own:
            raise InputError(f"--judge-arg {name}: there are {len(specs)} judges. Number them from 1, in their order.")
        own[place][key] = value
    judges = [
        Judge(spec, own[""] | own[str(at)], reuse=reuse, concurrency=concurrency) for at, spec in enumerate(specs, 1)
    ]
    if len({judge.entry["id"] for judge in judges}) < len(judges):
        raise InputError("The same judge is given twice, which would count its vote twice. Give it once.")
    return judges


def check_concurrency(concurrency: int | None, judge: Any, model: Any = None) -> None:
    if concurrency is not None and not 0 < concurrency <= _MOST_CONCURRENCY:
        raise InputError(f"--concurrency {concurrency}: give a whole number from 1 to {_MOST_CONCURRENCY}.")
    if concurrency and not any(map(is_service, [model, *(judge if isinstance(judge, list | tuple) else [judge])])):
        raise InputError("--concurrency is for an openai: or gemini: model or judge. Leave it out, or give --workers.")


def cases_of(run: Run, outcomes: Sequence[Outcome]) -> dict[str, tuple[str, dict[str, str]]]:
    """By item, all that a judge sees of it, and its hash. The same words may be right for one question only."""
    cases = {o.row["id"]: run.task.case(o, run.config) for o in outcomes if run.is_judged and o.state != "unavailable"}
    return {item: (digest(case), case) for item, case in cases.items() if case}


def with_verdicts(run: Run, outcomes: Sequence[Outcome]) -> tuple[list[Outcome], str | None]:
    """The outcomes with each judge's verdict, and one error of a verdict that failed."""
    keys = {item: key for item, (key, _) in cases_of(run, outcomes).items()}
    panel = [stored_verdicts(run, judge) for judge in run.record["judges"]] or [{}]
    verdicts = {item: tuple(stored.get(key, {}).get("verdict") for stored in panel) for item, key in keys.items()}
    lines = (stored.get(key, {}) for stored in panel for key in keys.values())
    error = next((f"{line['judge']}: {line['error']}" for line in lines if line.get("error")), None)
    return [replace(outcome, verdicts=verdicts.get(outcome.row["id"], ())) for outcome in outcomes], error


def verdict_line(run: Run, judge: Mapping[str, Any], key: str, verdict: Any, **facts: Any) -> dict[str, Any]:
    line = {"judge": judge["name"], "judge_id": judge["id"], "rubric": rubric_hash(run), "reply_hash": key}
    return {**line, "verdict": verdict, **facts}


def rubric_hash(run: Run) -> str:
    return digest(run.config.templates[JUDGE])


def stored_verdicts(run: Run, judge: Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """A judge's last line for each case, under the run's rubric."""
    wanted = (judge["id"], rubric_hash(run))
    lines = run.folder.records(VERDICTS)
    return {line["reply_hash"]: line for line in lines if (line.get("judge_id"), line["rubric"]) == wanted}


def unjudged(run: Run, judge: Mapping[str, Any]) -> dict[str, dict[str, str]]:
    given = {key for key, line in stored_verdicts(run, judge).items() if line["verdict"] is not None}
    return {key: case for key, case in cases_of(run, run.outcomes()).values() if key not in given}


def seat_panel(
    run: Run, judges: Sequence[Judge], *, will_ask: bool = False, dry_run: bool = False, reuse: bool = True
) -> list[Judge]:
    """Make these the run's judges, or keep its last ones. Gives those that have work to do, checked."""
    if not run.is_judged:
        return []
    if judges:
        run.record["judges"] = [judge.entry for judge in judges]
    given = {judge.entry["id"]: judge for judge in judges}
    working = []
    for entry in run.record["judges"]:
        if (entry["id"] in given or "spec" in entry) and (will_ask or unjudged(run, entry)):
            judge = given.get(entry["id"]) or Judge(entry["spec"], entry["arguments"], reuse=reuse)
            if judge.entry["id"] != entry["id"]:
                raise InputError(
                    f"The judge {entry['name']} has other weights or another dtype than when it graded "
                    f"{run.folder.path}. Name it with --judge to grade every reply again."
                )
            judge.check(run, try_it=not dry_run)
            working.append(judge)
    return working


def judge_all(panels: Sequence[tuple[Run, Sequence[Judge]]]) -> None:
    """One judge at a time, so that only one is ever in memory."""
    for judge in dict.fromkeys(judge for _, panel in panels for judge in panel):
        work = [(run, unjudged(run, judge.entry)) for run, panel in panels if judge in panel]
        try:
            if total := sum(len(cases) for _, cases in work):
                if judge.model.is_local:
                    log.info("Loading the judge %s", judge.model.name)
                judge.model.load()
                with progress("Judging", total, "replies") as bar:
                    for run, cases in work:
                        for line in judge.grade(run, cases):
                            run.folder.append(VERDICTS, line)
                            bar.update()
                for run, _ in work:
                    run.remarks += judge.model.details().get("notes", [])
        finally:
            judge.model.close()
