"""A task's baselines on a run's own items. Those that need media or a judge are runs of their own."""

from dataclasses import replace

from roomread.analysis.figures import Figures
from roomread.errors import NotAtHand
from roomread.request import Reply
from roomread.runs.loading import LoadedRun
from roomread.runs.scoring import RunScorer
from roomread.tasks.base import Clip, DatasetRow, Outcome


def baselines_beside(loaded: LoadedRun) -> dict[str, Figures]:
    run, rows = loaded.run, [outcome.row for outcome in loaded.scored]
    task, config = run.task, replace(run.config, inputs=(), transcribed=False, imported=False)
    if run.is_judged or task.files(config) or task.needs_likelihoods(config) or not rows:
        return {}
    clips: dict[str, list[DatasetRow]] = {}
    for row in rows:
        clips.setdefault(row["video_id"], []).append(row)
    requests = [r for own in clips.values() for r in task.requests(Clip(own, all_rows=own), {}, config)]
    found, score = {}, RunScorer(run)
    for name, make in task.baselines().items():
        try:
            answer = None if name in task.baseline_inputs else make(run.rows, config)
        except NotAtHand:
            answer = None
        if answer:
            replies: dict[str, list[Reply]] = {}
            for request in requests:
                reply = Reply(request.key, answer(request), facts=request.facts)
                for item in request.items:
                    replies.setdefault(item, []).append(reply)
            outcomes = [Outcome(row, "answered", task.predict(row, replies[row["id"]], config)) for row in rows]
            found[f"baseline:{name}"] = score(outcomes)
    return found
