"""What a reader of a run's results must know, and what to do next."""

import shlex
from collections.abc import Mapping, Sequence

from roomread.media.audio import NO_SOUND
from roomread.request import REASONING_TOKENS
from roomread.runs.judge_client import SMALL_JUDGE
from roomread.runs.shown import frames_within
from roomread.runs.state import Run
from roomread.tasks.base import Outcome
from roomread.tasks.registry import BENCHMARKS

DATA_NOTES = {
    "generated": "The clips are generated, so these scores say nothing about the benchmark.",
    "custom": "This data is not the benchmark's published split, so do not set its scores beside the paper's.",
    "example": "This is example-only data: the full annotations are not public. Do not set it beside the paper's.",
    "substitute": "This data is a stand-in for the study's, which is not public. Do not set it beside the paper's.",
}


def is_own_data(dataset: str, kind: str) -> bool:
    """Whether it is a user's own study or table, which has no published split to differ from."""
    is_own_layout = any(dataset == each.own_dataset for each in BENCHMARKS)
    return kind == "own" or (is_own_layout and kind == "custom")


def notes_on(run: Run, outcomes: Sequence[Outcome], counts: Mapping[str, int], judge_error: str | None) -> list[str]:
    data = run.record.data
    notes = [DATA_NOTES[data.kind]] if data.kind in DATA_NOTES and not is_own_data(data.dataset, data.kind) else []
    if excluded := data.participants.get("excluded"):
        reasons = "; ".join(f"{name} ({reason})" for name, reason in excluded.items())
        notes.append(f"{len(excluded)} of {data.participants['count']} participants are excluded: {reasons}.")
    if run.config.task_version != run.task.version:
        notes.append(
            f"This run keeps the prompts of version {run.config.task_version} of {run.task.name}, which it began with. "
            f"A new --out gets version {run.task.version}."
        )
    if stated := run.record.model.stated_same:
        notes.append(f"During the run, {' and '.join(stated)} changed. --same-model stated that no reply is affected.")
    notes += run.task.notes([outcome for outcome in outcomes if outcome.state != "unavailable"], run.config)
    notes += run.record.backend.get("notes", []) + run.record.file_notes
    if trained := trained_items(run, [outcome for outcome in outcomes if outcome.state != "unavailable"]):
        notes.append(f"The model was trained on the videos of {len(trained)} of these items, so this is no fair test.")
    notes += [SMALL_JUDGE.format(judge.name) for judge in run.record.judges if judge.is_small]
    again = "Add them to the predictions file." if run.config.imported else "Run the same command again."
    remedies = {"unavailable": "They are left out.", "failed": again, "missing": again}
    for state, remedy in remedies.items():
        own = [o for o in outcomes if o.state == state and o.row["id"] not in run.without_reference]
        if own:
            cause = f": {own[0].error.rstrip('.')}" if own[0].error else ""
            notes.append(f"{len(own)} {state}, starting with {own[0].row['id']}{cause}. {remedy}")
    if ids := [row["id"] for row in run.items if row["id"] in run.without_reference]:
        named = ", ".join(ids[:20]) + (", ..." if len(ids) > 20 else "")
        notes.append(f"{len(ids)} items have no reference answer, and are left out: {named}.")
    if silent := [o.row for o in outcomes if o.state == "unavailable" and NO_SOUND in (o.error or "")]:
        clips = list(dict.fromkeys(row["video_id"] for row in silent))
        named = ", ".join(clips[:5]) + (", ..." if len(clips) > 5 else "")
        notes.append(f"Clips with no sound: {len(clips)}, with {len(silent)} of the unavailable items ({named}).")
    if truncated := [outcome for outcome in outcomes if outcome.is_truncated and outcome.state != "failed"]:
        notes.append(_on_truncation(run, truncated))
    if (timed := timed_questions(run, outcomes))["without_frames"]:
        notes.append(
            f"{timed['without_frames']} of {timed['items']} timed questions had no frame inside their span. "
            "A new run with more --frames, or with --fps, would show the model what they ask about."
        )
    if run.record.asr and run.task.transcript == "file":
        notes.append(f"The transcript was made by {run.record.asr.name}, in place of the data's own.")
    if counts["unjudged"]:
        command = "add --judge SPEC to this command"
        if not run.record.temporary:
            command = f"run: roomread score {shlex.quote(str(run.folder.path))} --judge SPEC"
        cause = f" One failure was {judge_error}." if judge_error else ""
        notes.append(f"{counts['unjudged']} replies have no verdict yet.{cause} To judge them, {command}")
    return notes + run.remarks


def timed_questions(run: Run, outcomes: Sequence[Outcome]) -> dict[str, int]:
    """Of the items that have a span and whose replies record frames, how many had none inside it."""
    within = [
        frames_within(span, frames)
        for outcome in outcomes
        if (frames := run.frames_shown(outcome.row)) and (span := run.task.question_span(outcome.row, run.config))
    ]
    return {"items": len(within), "without_frames": within.count(0)}


def _on_truncation(run: Run, truncated: Sequence[Outcome]) -> str:
    limit = run.config.decoding.max_tokens
    written = (reply.usage.get("output_tokens", 0) for outcome in truncated for reply in outcome.replies)
    more = 4 * limit
    lost = f"{sum(outcome.state == 'unparsed' for outcome in truncated)} of them gave no answer."
    if thinking := sum(outcome.is_lost_in_reasoning for outcome in truncated):
        lost = f"{thinking} of them were still reasoning, which is no answer."
        more = max(more, REASONING_TOKENS, 2 * min(max(written, default=0), limit + REASONING_TOKENS))
    return (
        f"{len(truncated)} truncated by the token limit, starting with {truncated[0].row['id']}. {lost} "
        f"The same command with --max-tokens {more} asks only those again."
    )


def trained_items(run: Run, outcomes: Sequence[Outcome]) -> list[Outcome]:
    """The items whose video the model was trained on: the same file in any dataset, or the same id in its dataset."""
    trained_on = run.record.model.trained_on or {"dataset": None, "videos": (), "files": ()}
    videos = set(trained_on["videos"]) if trained_on["dataset"] == run.record.data.dataset else set()
    videos |= {video for video, files in run.seen_files.items() if files.get("video") in trained_on["files"]}
    return [outcome for outcome in outcomes if outcome.row["video_id"] in videos]
