"""`roomread.finetune`: LoRA on some videos, with scores before and after on the others."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from random import Random
from typing import Any

from roomread.errors import InputError
from roomread.experiments.comparing import differences
from roomread.experiments.model_card import write_card
from roomread.io import read_json
from roomread.io.encodings import takes_encoding
from roomread.models.arguments import parse_arguments
from roomread.models.spec import is_checkpoint
from roomread.options import RunOptions
from roomread.runs.folder import FORMAT, RunFolder
from roomread.runs.loading import LoadedRun
from roomread.runs.model_choice import check_model_options
from roomread.runs.plans import Plan, Skips, draft_runs
from roomread.runs.preflight import Schedule, file_hashes
from roomread.runs.run_set import RunSet
from roomread.runs.stages import describe_plans, execute
from roomread.runs.state import Run
from roomread.tasks.base import Task
from roomread.tasks.configure import configure, configure_one
from roomread.tasks.locations import check_names, datasets_of
from roomread.tasks.registry import all_tasks, select
from roomread.tasks.settings import AUDIO_TRACK

log = logging.getLogger(__name__)

SETTINGS = "finetune.json"
_HELD_OUT_SHARE = 0.2


@dataclass(frozen=True, kw_only=True)
class Training:
    """What `--train-arg` takes."""

    epochs: float = 3.0
    learning_rate: float = 2e-4
    rank: int = 16
    alpha: int = 32
    dropout: float = field(default=0.05, metadata={"least": 0})
    #: Examples in one step of the optimiser.
    batch_size: int = 8
    save_steps: int = 50


@takes_encoding
def finetune(
    task: str | Task,
    *,
    out: str | Path,
    folds: int | None = None,
    transfer: Sequence[str] | None = None,
    train_args: Mapping[str, Any] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Train a LoRA adapter on 80% of a task's videos, and score the others before and after.

    Args:
        task: A task that has one right reply for each item.
        out: The folder for the adapter and the runs.
        folds: Cross-validate with this many folds, in place of the one split.
        transfer: Other tasks to score before and after.
        train_args: Options such as `epochs`, `learning_rate` and `rank`.
        options: The other arguments of `roomread.run`.

    Example:
        roomread.finetune("mimeqa", model="Qwen/Qwen2.5-VL-7B-Instruct", judge="openai:gpt-4o", out="tuned")
    """
    choices = how = RunOptions.parse(options)
    check_model_options(how)
    training, root = parse_arguments(Training, train_args or {}), Path(out).expanduser()
    (target, *others), _ = select(task)
    if others or not target.is_trainable:
        trainable = ", ".join(name for name, each in all_tasks().items() if each.is_trainable)
        raise InputError(f"Fine-tuning takes one task with an answer to learn: {trainable}.")
    if not is_checkpoint(how.model):
        raise InputError("Fine-tuning needs a transformers model: give its Hub id or folder as --model.")
    if "weights" in (how.model_args or {}):
        raise InputError("An adapter names its base by its folder. Give a folder with one model, and no weights=.")
    if how.max_requests or (target.judged and not how.judge and not how.dry_run):
        raise InputError(
            "Leave out --max-requests." if how.max_requests else f"{target.name} needs --judge for its scores."
        )
    config = configure([target], choices)[target.name]
    elsewhere = [
        each for name in transfer or () for each in select(name)[0] if not each.reader.is_optional or each.name == name
    ]
    for option, location in (("--data", how.data), ("--media", how.media)):
        check_names(option, location, [target, *elsewhere])
    everything = Plan("all", target, config, RunFolder(root / "before"))
    ((whole, source),) = draft_runs([everything], _for(how, [everything]), Skips(False)).values()
    schedule = Schedule(whole, source, download="none" if how.dry_run else "all")
    videos = [clip.rows[0]["video_id"] for clip in schedule.clips] + [
        rows[0]["video_id"] for rows in schedule.not_downloaded
    ]
    parts = _split(sorted(videos), folds, choices.seed)
    settings: dict[str, Any] = {
        "task": target.name,
        "model": str(how.model),
        "data": whole.record.data.fingerprint,
        "limit": how.limit,
    }
    settings |= {"held_out": parts, "config": whole.config.to_json(), **asdict(replace(training, save_steps=1))}
    _check_same(root, settings, target)

    def scored(folder: Path, stage: str, model: Any, held_out: list[str]) -> dict[str, Any]:
        plans = [Plan(target.name, target, config, RunFolder(folder / stage), held_out)]
        for each in elsewhere:
            own = configure_one(each, choices.updated(inputs=None, prompt=None))
            plans.append(
                Plan(
                    f"transfer/{each.name}",
                    each,
                    own,
                    RunFolder(folder / "transfer" / each.name / stage),
                    split=each.split,
                )
            )
        arguments = dict(how.model_args or {})
        if stage == "after":  # The adapter names its base's commit.
            arguments.pop("revision", None)
        name = None if stage == "after" else how.name
        step = _for(how, plans).updated(model=model, model_args=arguments, name=name)
        return (describe_plans if how.dry_run else execute)(plans, step, Skips(False))

    held_out = sorted(video for part in parts for video in part)
    if how.dry_run:
        return {**RunSet(scored(root, "before", how.model, held_out), True).to_json(), "held_out": parts}
    if schedule.failed_downloads:
        raise InputError(schedule.failed_downloads[0][1])
    scored(root, "before", how.model, held_out)
    RunFolder(root).write(SETTINGS, {"format": FORMAT, **settings})
    folders = [root / f"fold-{number}" for number in range(1, len(parts) + 1)] if folds else [root]
    for folder, part in zip(folders, parts, strict=True):
        _train(schedule, set(videos) - set(part), how, training, folder / "adapter")
        scored(folder, "after", str(folder / "adapter"), part)
    document = _summary(root, folders, target, elsewhere)
    for folder in folders:
        write_card(folder / "adapter", target.name, whole.record.data.kind, asdict(training), document)
    return document


def _for(how: RunOptions, plans: Sequence[Plan]) -> RunOptions:
    """The options for one step, without those that only another step's tasks accept."""
    known = {name for plan in plans for name in datasets_of(plan.task)}
    data, media = (
        {k: v for k, v in each.items() if k in known} if isinstance(each, Mapping) else each
        for each in (how.data, how.media)
    )
    judge = how.judge if any(plan.task.rubric(plan.config) for plan in plans) else None
    return how.updated(data=data, media=media, judge=judge, judge_args=how.judge_args if judge else None)


def _split(videos: list[str], folds: int | None, seed: int) -> list[list[str]]:
    """The videos that each training holds out."""
    if folds is not None and folds < 2:
        raise InputError(f"--folds {folds}: give 2 or more, or leave it out for one split of 80 to 20.")
    if len(videos) < (folds or round(1 / _HELD_OUT_SHARE)):
        remedy = f"--folds {len(videos)}, or more videos" if len(videos) > 1 else "more videos"
        raise InputError(
            f"{len(videos)} videos are too few to split {f'{folds} ways' if folds else '80 to 20'}. Give {remedy}."
        )
    Random(seed).shuffle(videos)
    if folds:
        return [sorted(videos[at::folds]) for at in range(folds)]
    return [sorted(videos[: round(len(videos) * _HELD_OUT_SHARE)])]


def _check_same(root: Path, settings: Mapping[str, Any], task: Task) -> None:
    def comparable(document: Mapping[str, Any]) -> dict[str, Any]:
        # Resuming the run from before the training checks these, and knows when they may change.
        free = {AUDIO_TRACK.name, *(setting.name for setting in task.settings if setting.only_reads_data)}
        config = {k: v for k, v in document["config"].items() if k not in ("task_version", "default_prompts")}
        config["settings"] = {name: value for name, value in config["settings"].items() if name not in free}
        return {**document, "config": config}

    stored = comparable(read_json(root / SETTINGS) if (root / SETTINGS).is_file() else settings)
    if changed := [name for name, value in comparable(settings).items() if stored.get(name) != value]:
        raise InputError(
            f"{root} holds a fine-tuning with another {' and '.join(changed)}. Go back, or give another --out."
        )


def _train(schedule: Schedule, videos: set[str], how: RunOptions, training: Training, folder: Path) -> None:
    from roomread.models.hf.training import is_trained, train_adapter

    if is_trained(folder):
        return
    run: Run = schedule.run
    clips = [clip for clip in schedule.clips if clip.rows[0]["video_id"] in videos]
    rows = {row["id"]: row for clip in clips for row in clip.rows}
    examples = [
        (r, run.task.training_target(rows[r.items[0]], run.config)) for r in schedule.requests if r.items[0] in rows
    ]
    trained_on = {"dataset": run.record.data.dataset, "videos": sorted(videos)}
    trained_on["files"] = sorted({file_hashes(clip)["video"] for clip in clips if "video" in clip.files})
    log.info("Training on %d questions about %d videos", len(examples), len(videos))
    with RunFolder(folder).locked():
        train_adapter(
            str(how.model),
            how.model_args or {},
            examples,
            folder,
            seed=run.config.decoding.seed,
            trained_on=trained_on,
            **asdict(training),
        )


def _summary(root: Path, folders: Sequence[Path], target: Task, elsewhere: Sequence[Task]) -> dict[str, Any]:
    """The scores before and after training. With folds, each video is scored by the adapter that did not see it.

    A mismatch between the runs, such as a missing clip, becomes a note, so that hours of training do not end in an
    error.
    """
    afters = [LoadedRun.of(folder / "after", "after", target) for folder in folders]
    items = [item for after in afters for item in after.items]
    scored = [item for after in afters for item in after.scored]
    pooled = replace(afters[0], scorecard=replace(afters[0].scorecard, items=items, scored=scored))
    document = differences([LoadedRun.of(root / "before", "before", target), pooled], allow_mismatch=True)
    transfer = {}
    for task in elsewhere:
        place = Path("transfer", task.name)
        after = [LoadedRun.of(f / place / "after", "after" if f == root else f"after {f.name}") for f in folders]
        transfer[task.name] = differences(
            [LoadedRun.of(root / place / "before", "before"), *after], allow_mismatch=True
        )
    is_complete = all(each["complete"] for each in (document, *transfer.values()))
    return {
        **document,
        "complete": is_complete,
        "transfer": transfer,
        "adapters": [str(f / "adapter") for f in folders],
    }
