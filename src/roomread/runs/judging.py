"""The one judge client, for any model spec."""

import logging
import uuid
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from roomread.errors import InputError
from roomread.io import digest
from roomread.models import Backend, ask, open_model
from roomread.models.spec import storable
from roomread.modules import metric_file
from roomread.request import Decoding, Reply, Request, Text
from roomread.runs.folder import VERDICTS
from roomread.runs.progress import progress
from roomread.runs.state import Outcome, Run
from roomread.tasks.prompts import JUDGE

log = logging.getLogger(__name__)

_CHOICES = ("Yes", "No")
# Below this, the judge was about to say something else, and the odds of yes to no mean nothing.
_LEAST_LIKELIHOOD = 0.01
_BATCH = 32
_TRIAL = {"question": "What does she hold?", "reference": "An umbrella.", "candidate": "An umbrella."}


class Judge:
    def __init__(self, spec: Any, arguments: Mapping[str, Any], *, reuse: bool = True) -> None:
        self.model: Backend = open_model(spec, arguments, reuse=reuse)
        # An object in memory is known by its `name` if it has one. Otherwise its verdicts are never reused.
        identity = self.model.identity or getattr(spec, "name", None) or uuid.uuid4().hex
        self.entry: dict[str, Any] = {"name": self.model.name, "id": digest(identity)}
        # A folder may come from someone else, so only a judge that runs no code of its own is opened from one.
        if self.model.identity and self.model.is_local and not arguments.get("trust_remote_code"):
            self.entry |= {"spec": str(spec), "arguments": storable(arguments)}

    def check(self, run: Run, *, try_it: bool) -> None:
        """Fail now rather than after hours of asking. A local judge is checked without being loaded."""
        request = self._request(run, "trial", _TRIAL)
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
        for start in range(0, len(requests), _BATCH):
            for reply in ask(self.model, requests[start : start + _BATCH]):
                verdict, error = self._read(run, reply)
                facts = {"likelihoods": reply.likelihoods} if reply.likelihoods else {"reply": reply.text}
                yield verdict_line(run, self.entry, reply.key, verdict, **facts, **{"error": error} if error else {})

    def _request(self, run: Run, key: str, case: Mapping[str, str]) -> Request:
        prompt = metric_file(run.task.metric, "rubric").fill(run.config.templates[JUDGE], **case)
        return Request(
            key=key, items=(key,), parts=(Text(prompt),), decoding=Decoding(max_tokens=256), choices=_CHOICES
        )

    def _read(self, run: Run, reply: Reply) -> tuple[bool | None, str | None]:
        if reply.status != "ok":
            return None, reply.error or "it refused"
        if reply.likelihoods:
            yes, no = (reply.likelihoods.get(choice, 0.0) for choice in _CHOICES)
            if not yes + no >= _LEAST_LIKELIHOOD:
                return None, f"it gave yes and no together a likelihood of only {yes + no:.2g}"
            return bool(yes > no), None
        verdict = metric_file(run.task.metric, "rubric").read_verdict(reply.text)
        return verdict, f"its reply {reply.text!r:.80} is neither yes nor no" if verdict is None else None


def open_judges(judge: Any, arguments: Mapping[str, Any] | None, *, reuse: bool = True) -> list[Judge]:
    """`judge` is None, one model, or a list of them."""
    is_pair = isinstance(judge, tuple) and len(judge) == 2 and hasattr(judge[0], "generate")
    specs = [] if judge is None else list(judge) if isinstance(judge, list | tuple) and not is_pair else [judge]
    if arguments and not specs:
        raise InputError("--judge-arg has no effect without --judge. Name the judge, or leave it out.")
    judges = [Judge(spec, arguments or {}, reuse=reuse) for spec in specs]
    if len({judge.entry["id"] for judge in judges}) < len(judges):
        raise InputError("The same judge is given twice, which would count its vote twice. Give it once.")
    return judges


def case_of(run: Run, outcome: Outcome) -> tuple[str, dict[str, str]]:
    """All that a judge sees of an item, and its hash. The same words may be right for one question only."""
    case = {
        "question": run.task.question(outcome.row, run.config),
        "reference": run.task.reference(outcome.row, run.config),
        "candidate": outcome.prediction,
    }
    return digest(case), case


def verdict_line(run: Run, judge: Mapping[str, Any], key: str, verdict: bool | None, **facts: Any) -> dict[str, Any]:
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
    cases = (case_of(run, outcome) for outcome in run.outcomes() if outcome.state == "answered")
    return {key: case for key, case in cases if key not in given}


def seat_panel(
    run: Run, judges: Sequence[Judge], *, will_ask: bool = False, dry_run: bool = False, reuse: bool = True
) -> list[Judge]:
    """Make these the run's judges, or keep its last ones. Gives those that have work to do, checked."""
    if not run.task.judged:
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
                log.info("Loading the judge %s", judge.model.name)
                judge.model.load()
                with progress("Judging", total, "replies") as bar:
                    for run, cases in work:
                        for line in judge.grade(run, cases):
                            run.folder.append(VERDICTS, line)
                            bar.update()
        finally:
            judge.model.close()
