"""What must stay the same for a run to go on."""

import json
import unicodedata
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from roomread.errors import InputError
from roomread.models.arguments import is_hashed, storable, without_hashed
from roomread.models.factories import resolved_spec
from roomread.request import Reply
from roomread.runs.encodings import encoding_hint
from roomread.runs.folder import ITEMS, RunFolder
from roomread.runs.record import ModelRecord, RunRecord
from roomread.runs.relabelling import take_new_labels
from roomread.runs.sound_tracks import track_changes_no_reply
from roomread.runs.state import Run, item_hash
from roomread.tasks.base import DatasetRow
from roomread.tasks.configure import config_to_json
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
    if all(reply.status == "failed" for reply in run.replies.values()) and stored.task == run.task.name:
        run.record.first_max_tokens = None
        return
    run.record.config = config_to_json(run.config)
    before, now = _reply_settings(stored, run), _reply_settings(run.record, run)
    if earlier_limit < run.config.decoding.max_tokens and all(map(_has_known_ending, run.replies.values())):
        del before["decoding.max_tokens"], now["decoding.max_tokens"]
    if "settings.audio_track" in now.keys() - before.keys() and track_changes_no_reply(run, stored):
        del now["settings.audio_track"]
    differences = [
        _difference(key, before.get(key), now.get(key))
        for key in {**before, **now}
        if _comparable(before.get(key)) != _comparable(now.get(key))
    ]
    if stored.data.fingerprint != run.record.data.fingerprint:
        has_labels = run.task.label_columns(run.config) and not differences
        if reason := take_new_labels(run, stored) if has_labels else changed_item(run.folder, run.rows):
            differences.append(f"the data is different ({reason})")
    else:
        run.record.set_aside = stored.set_aside
    if differences:
        raise InputError(
            f"{run.folder.path} holds a run with other settings: {'; '.join(differences)}. "
            "Go back to those settings to resume it, or give another --out."
            + encoding_hint(stored, run.record.data.encoding)
        )
    for earlier, model in ((stored.model, run.record.model), (stored.asr, run.record.asr)):
        if earlier and model:
            _check_same_model(run, earlier, model, is_stated=same_model)
    if run.record.model.identity is None:
        raise InputError(
            f"{run.folder.path} holds a run of a model in memory, which cannot be told from another. "
            "Give another out=; a run that is started with name= can be resumed under that name."
        )
    run.record.judges = stored.judges
    run.record.clips = stored.clips
    run.record.backend = stored.backend
    run.record.profile = stored.profile
    if keep_rubric and run.is_judged:
        rubric = stored.config["templates"][JUDGE]
        run.config = replace(run.config, templates={**run.config.templates, JUDGE: rubric})


def _check_same_model(run: Run, earlier: ModelRecord, model: ModelRecord, *, is_stated: bool) -> None:
    """Refuse a model whose files, or whose arguments that are stored as hashes, have changed."""
    if earlier.files is None:  # Release 0.1.0 recorded neither.
        return
    files = model.files or {}
    changed = [name for name in earlier.files if name in files and files[name] != earlier.files[name]]
    changed = [f"the checkpoint of {name[:-1]}" if name.endswith("=") else name for name in changed]
    before, now = _hashed(earlier.identity), _hashed(model.identity)
    changed += [f"the argument {name}" for name in before | now if before.get(name) != now.get(name)]
    if changed and not is_stated:
        raise InputError(
            f"{run.folder.path} holds replies of another model: {' and '.join(changed)} changed. Give another --out, "
            "or add --same-model if that affects no reply."
        )
    # A file that appeared during the run is the model's output.
    model.files = {name: files.get(name, content) for name, content in earlier.files.items()}
    model.stated_same = sorted({*earlier.stated_same, *changed})


def _hashed(value: Any, name: str = "") -> dict[str, str]:
    """The hashes within an identity, by their argument's name."""
    if isinstance(value, list):
        value = {f"{name}[{number}]": item for number, item in enumerate(value)}
    if not isinstance(value, dict):
        return {name: value} if is_hashed(value) else {}
    hashes: dict[str, str] = {}
    for key, item in value.items():
        hashes |= _hashed(item, f"{name}.{key}" if name not in ("", "arguments") else key)
    return hashes


def changed_item(folder: RunFolder, rows: Sequence[DatasetRow]) -> str:
    """The first way in which rows differ from the items of a run."""
    before = {item["id"]: item["hash"] for item in folder.records(ITEMS)}
    now = {row["id"]: item_hash(row) for row in rows}
    for item in {**before, **now}:
        if before.get(item) != now.get(item):
            return f"item {item} {'is new' if item not in before else 'is gone' if item not in now else 'changed'}"
    return "its items are in another order"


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
        flat |= {f"{name}.{k}": v for k, v in value.items()} if isinstance(value, dict) else {name: value}
    free = ["transcribed", "task_version", f"templates.{JUDGE}"]
    free += [f"settings.{s.name}" for s in run.task.settings if s.scoring_only or s.only_reads_data]
    return {key: value for key, value in flat.items() if key not in free and not key.startswith("default_prompts.")}


def _has_known_ending(reply: Reply) -> bool:
    return reply.status != "ok" or bool(reply.ending or reply.likelihoods or "output_tokens" in reply.usage)


def _comparable(value: Any) -> Any:
    """A value with its Unicode form and its model's path normalised."""
    if isinstance(value, str):
        return unicodedata.normalize("NFC", resolved_spec(value))
    return {_comparable(k): _comparable(v) for k, v in value.items()} if isinstance(value, dict) else value


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(str, value))[:200] or "none"
    return "not set" if value is None else value if isinstance(value, str) else json.dumps(value)
