"""What must stay the same for a run to go on."""

import json
import unicodedata
from dataclasses import replace
from typing import Any

from roomread.errors import InputError
from roomread.models.arguments import storable, without_hashed
from roomread.models.factories import resolved_spec
from roomread.request import Reply
from roomread.runs.data_changes import first_changed_item, take_changed_data
from roomread.runs.encodings import encoding_hint
from roomread.runs.model_changes import check_same_model
from roomread.runs.record import RunRecord
from roomread.runs.run import Run
from roomread.runs.sound_tracks import track_changes_no_reply
from roomread.tasks.prompts import JUDGE

# What each recorded value is called on the command line.
_OPTIONS = {
    "sampling.max_frames": "frames",
    "sampling.fps": "fps",
    "sampling.max_pixels": "max_pixels",
    "decoding.max_tokens": "max-tokens",
}


def resume(run: Run, *, keep_rubric: bool, same_model: bool = False) -> None:
    """Continue from the run's folder, or raise an error that names every setting that differs.

    `keep_rubric` keeps the stored judge's prompt, under which the last judges gave their verdicts. `same_model` is the
    user's word that a change to the model's files, or to an argument that may be a secret, affects no reply.
    """
    run.folder.check_usable()
    if not run.folder.exists:
        return
    stored = run.folder.read_run()
    earlier_limit = stored.config["decoding"]["max_tokens"]
    if earlier_limit != run.config.decoding.max_tokens or stored.first_max_tokens:
        run.record.first_max_tokens = stored.first_max_tokens or earlier_limit
    run.read_replies()
    # A folder without any reply can be reused with other settings, since nothing could be mixed up.
    if stored.task == run.task.name and all(reply.status == "failed" for reply in run.replies.values()):
        run.record.first_max_tokens = None
        return
    _check_same_settings_and_data(run, stored)
    _check_same_models(run, stored, is_stated=same_model)

    run.record.judges = stored.judges
    run.record.clips = stored.clips
    run.record.backend = stored.backend
    run.record.profile = stored.profile
    if keep_rubric and run.is_judged:
        rubric = stored.config["templates"][JUDGE]
        run.config = replace(run.config, templates={**run.config.templates, JUDGE: rubric})


def _check_same_settings_and_data(run: Run, stored: RunRecord) -> None:
    differences = _changed_settings(run, stored)
    if stored.data.fingerprint == run.record.data.fingerprint:
        run.record.set_aside = stored.set_aside
    else:
        obstacle = first_changed_item(run) if differences else take_changed_data(run, stored)
        if obstacle:
            differences.append(f"the data is different ({obstacle})")
    if differences:
        raise InputError(
            f"{run.folder.path} holds a run with other settings: {'; '.join(differences)}. "
            "Go back to those settings to resume it, or give another --out."
            + encoding_hint(stored, run.record.data.encoding)
        )


def _check_same_models(run: Run, stored: RunRecord, *, is_stated: bool) -> None:
    check_same_model(run.folder, stored.model, run.record.model, is_stated=is_stated)
    if stored.asr and run.record.asr:
        check_same_model(run.folder, stored.asr, run.record.asr, is_stated=is_stated)
    if run.record.model.identity is None:
        raise InputError(
            f"{run.folder.path} holds a run of a model in memory, which cannot be told from another. "
            "Give another out=; a run that is started with name= can be resumed under that name."
        )


def _changed_settings(run: Run, stored: RunRecord) -> list[str]:
    """Each change that would make new replies unlike the stored ones, in words."""
    run.record.config = run.config.to_json()
    before = _reply_settings(stored, run)
    now = _reply_settings(run.record, run)
    # A higher token limit changes only the replies that were cut off, and those are asked again.
    is_limit_raised = before["decoding.max_tokens"] < now["decoding.max_tokens"]
    if is_limit_raised and all(_has_known_ending(reply) for reply in run.replies.values()):
        now["decoding.max_tokens"] = before["decoding.max_tokens"]
    if "settings.audio_track" in now.keys() - before.keys() and track_changes_no_reply(run, stored):
        del now["settings.audio_track"]
    changes = []
    for key in before | now:
        if _comparable(before.get(key)) != _comparable(now.get(key)):
            changes.append(_difference(key, before.get(key), now.get(key)))
    return changes


def _difference(key: str, before: Any, now: Any) -> str:
    group, _, name = key.partition(".")
    if group == "templates":
        return f"the {name} prompt is different"
    if group == "side_data":
        return f"the {name} are different"
    return f"{_OPTIONS.get(key, key.removeprefix('decoding.'))} was {_shown(before)}, and is now {_shown(now)}"


def _reply_settings(record: RunRecord, run: Run) -> dict[str, Any]:
    """Everything in a record that can change a reply, by name."""
    flat: dict[str, Any] = {"task": record.task, "split": record.split}
    identity = without_hashed(storable(record.model.identity or {}))
    flat |= {f"model {name}": value for name, value in identity.items()}
    if record.asr and record.asr.identity:
        flat |= {f"--asr {name}": value for name, value in record.asr.identity.items()}
    for name, value in record.config.items():
        if not isinstance(value, dict):
            flat[name] = value
        elif name != "default_prompts":
            flat |= {f"{name}.{key}": inner for key, inner in value.items()}
    may_change = {"transcribed", "task_version", f"templates.{JUDGE}"}
    for setting in run.task.settings:
        if setting.scoring_only or setting.only_reads_data:
            may_change.add(f"settings.{setting.name}")
    return {key: value for key, value in flat.items() if key not in may_change}


def _has_known_ending(reply: Reply) -> bool:
    return reply.status != "ok" or bool(reply.ending or reply.likelihoods or "output_tokens" in reply.usage)


def _comparable(value: Any) -> Any:
    """A value with its Unicode form and its model's path normalised."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", resolved_spec(value))
    if isinstance(value, dict):
        return {_comparable(key): _comparable(inner) for key, inner in value.items()}
    return value


def _shown(value: Any) -> str:
    if value is None:
        return "not set"
    if isinstance(value, list):
        return ",".join(map(str, value))[:200] or "none"
    return value if isinstance(value, str) else json.dumps(value)
