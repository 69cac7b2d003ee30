"""Building a task's configuration from its defaults and the user's options."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

from roomread.analysis.metrics import metric_file
from roomread.errors import InputError, SkippableError, unknown
from roomread.io import digest
from roomread.media.parts import Sampling
from roomread.request import Decoding
from roomread.tasks.base import Config, Setting, Task
from roomread.tasks.prompts import JUDGE, Template, read_prompts, system_message
from roomread.tasks.settings import AUDIO_TRACK, with_audio_track
from roomread.tasks.versions import unstated_version, was_default

PROTOCOLS = ("standard", "paper")
INPUTS = ("video", "audio", "transcript")
_FRAME_SETTINGS = ("max_frames", "max_pixels")
_THINKING: dict[str | bool | None, bool | None] = {None: None, "on": True, "off": False, True: True, False: False}


@dataclass(frozen=True, kw_only=True)
class Choices:
    """What the user asked for. None leaves the task's default."""

    protocol: str = "standard"
    inputs: str | Sequence[str] | None = None
    frames: int | None = None
    fps: float | None = None
    max_tokens: int | None = None
    temperature: float | None = None
    seed: int = 0
    top_p: float | None = None
    top_k: int | None = None
    system: str | Path | None = None
    thinking: str | bool | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    prompt: str | Path | None = None
    asr: bool = False
    #: The baseline that stands in for a model, which decides the default inputs.
    baseline: str | None = None
    imported: bool = False


def settings_of(task: Task) -> list[Setting]:
    """A task's own settings, and those that every video task has."""
    can_hear = "audio" in task.inputs or ("transcript" in task.inputs and task.transcript != "rows")
    settings = [*task.settings, AUDIO_TRACK] if can_hear else list(task.settings)
    if "video" not in task.inputs:
        return settings
    sampling = task.sampling("standard", {setting.name: setting.default for setting in task.settings})
    return [
        *settings,
        Setting("max_frames", sampling.max_frames, "the cap on --fps; a longer clip gets this many, evenly"),
        Setting("max_pixels", sampling.max_pixels, "frames are scaled down to this area"),
    ]


def templates_of(task: Task, config: Config) -> dict[str, Template]:
    templates = dict(task.templates(config))
    if metric := task.rubric(config):
        rubric = metric_file(metric, "rubric")
        templates[JUDGE] = Template(rubric.RUBRIC, ("reference", "candidate"), rubric.OPTIONAL_FIELDS)
    return templates


def configure(tasks: Sequence[Task], choices: Choices, transcribed: Collection[str] = ()) -> dict[str, Config]:
    """Each task's configuration. An option must apply to at least one of them.

    `transcribed` names those whose runs were begun with a transcript by `--asr`.
    """
    _check_ranges(choices)
    known = dict.fromkeys(setting.name for task in tasks for setting in settings_of(task))
    for name in choices.settings:
        if name not in known:
            raise InputError(unknown("setting", name, known))
    keeping = [name for name in keep_their_transcripts(tasks, choices) if name not in transcribed]
    configs = {
        task.name: _configure(task, replace(choices, asr=False) if task.name in keeping else choices) for task in tasks
    }
    if not any("video" in config.inputs for config in configs.values()):
        given = {"--frames": choices.frames, "--fps": choices.fps}
        given |= {f"--set {name}": choices.settings.get(name) for name in _FRAME_SETTINGS}
        for option, value in given.items():
            if value is not None:
                raise InputError(f"{option} has no effect, since this run shows no video. Leave it out.")
    if AUDIO_TRACK.name in choices.settings and not any(config.hears_sound for config in configs.values()):
        raise InputError("--set audio_track has no effect, since this run hears no sound. Leave it out.")
    for name in (name for task in tasks for name in task.idle_settings(configs[task.name])):
        raise InputError(f"--set {name} has no effect with these inputs and settings. Leave it out.")
    if (choices.top_p or choices.top_k) and not any(config.decoding.temperature for config in configs.values()):
        raise InputError("--top-p and --top-k have no effect on greedy decoding. Give a --temperature above 0 too.")
    if choices.asr and not any(config.transcribed for config in configs.values()):
        raise InputError("--asr has no effect, since this run needs no transcript of the sound. Leave it out.")
    defaults = {task.name: templates_of(task, configs[task.name]) for task in tasks}
    replaced = read_prompts(Path(choices.prompt), *defaults.values()) if choices.prompt else {}
    return {task: _with_prompts(configs[task], templates, replaced) for task, templates in defaults.items()}


def is_default_prompt(task: Task, config: Config, name: str) -> bool:
    """Whether one of a run's prompts is the task's own, today or when the run began."""
    text, today = config.templates.get(name, ""), templates_of(task, config).get(name)
    return bool(today and today.text == text) or was_default(text, config.default_prompts.get(name))


def _with_prompts(config: Config, defaults: Mapping[str, Template], replaced: Mapping[str, str]) -> Config:
    return replace(
        config,
        templates={name: replaced.get(name, template.text) for name, template in defaults.items()},
        default_prompts={name: digest(template.text) for name, template in defaults.items()},
    )


def keep_their_transcripts(tasks: Sequence[Task], choices: Choices) -> list[str]:
    """The tasks that keep their own transcript while `--asr` replaces the sound for the others."""
    asked = {task.name: _inputs(task, replace(choices, asr=False)) for task in tasks}
    own = [task.name for task in tasks if task.transcript == "file" and "transcript" in asked[task.name]]
    served = (task for task in tasks if task.name not in own and task.transcript != "rows")
    return own if any({"audio", "transcript"} & set(asked[task.name]) for task in served) else []


def configure_one(task: Task, choices: Choices) -> Config:
    """Configure one of several runs that share their options. Options that do not apply to it are ignored."""
    _check_ranges(choices)
    config = _configure(task, choices)
    defaults = templates_of(task, config)
    replaced = read_prompts(Path(choices.prompt), defaults) if choices.prompt else {}
    return _with_prompts(config, defaults, replaced)


def check_inputs(task: Task, config: Config) -> None:
    for name in config.inputs:
        if name not in task.inputs:
            raise SkippableError(f"{task.name} has no {name}. Give --inputs {','.join(task.inputs)} or none.")
    if "transcript" in config.inputs and task.transcript == "speech" and not config.transcribed:
        raise SkippableError(
            f"The transcript in the data of {task.name} covers the whole clip, answer included, so it is never "
            "shown. Give --asr openai/whisper-small to make one from the sound."
        )


def with_released_templates(task: Task, config: Config, find: Callable[[str], Path | None]) -> Config:
    """Under `paper`, a release's own prompt files replace ours, unless the user's already do."""
    if config.protocol != "paper" or config.imported:
        return config
    ours = templates_of(task, config)
    released = {k: v for k, v in task.released_templates(config, find).items() if config.templates[k] == ours[k].text}
    return replace(config, templates={**config.templates, **released}, released=tuple(released))


def departures(task: Task, config: Config) -> list[str]:
    """Under `paper`, what still differs from the paper: the task's own list, and what the user overrode."""
    if config.protocol != "paper":
        return []
    pinned = _pinned(task, config)
    ours, theirs = _flat(config), _flat(pinned)
    changed = [key for key in ours if key in theirs and ours[key] != theirs[key] and not config.imported]
    ours_by_default = [name for name in templates_of(task, config) if name not in config.released]
    found = [
        *task.departures(config),
        *(f"{key} is {ours[key]}, where the paper's protocol has {theirs[key]}." for key in changed),
        *(f"--{key.replace('_', '-')} is given." for key in config.decoding.recorded() if key not in theirs),
        *(f"The {k} prompt was replaced." for k in ours_by_default if not is_default_prompt(task, config, k)),
    ]
    return list(dict.fromkeys(found))


def config_to_json(config: Config) -> dict[str, Any]:
    stored = {**asdict(config), "inputs": list(config.inputs), "released": list(config.released)}
    stored["decoding"] = config.decoding.recorded()
    return stored if "video" in config.inputs else {**stored, "sampling": None}


def config_from_json(stored: Mapping[str, Any]) -> Config:
    return Config(
        protocol=stored["protocol"],
        inputs=tuple(stored["inputs"]),
        sampling=Sampling(**stored["sampling"] or {}),
        decoding=Decoding(**stored["decoding"]),
        settings=stored["settings"],
        templates=stored["templates"],
        side_data=stored["side_data"],
        released=tuple(stored["released"]),
        transcribed=stored["transcribed"],
        imported=stored["imported"],
        task_version=stored.get("task_version", unstated_version(map(digest, stored["templates"].values()))),
        default_prompts=stored.get("default_prompts", {}),
    )


def _pinned(task: Task, config: Config) -> Config:
    decoding = replace(task.decoding("paper", config.settings), seed=config.decoding.seed)
    return Config(inputs=task.default_inputs, sampling=task.sampling("paper", config.settings), decoding=decoding)


def _flat(config: Config) -> dict[str, Any]:
    sampling = asdict(config.sampling) if "video" in config.inputs else {}
    return {"inputs": ",".join(config.inputs) or "none", **sampling, **config.decoding.recorded()}


def _check_ranges(choices: Choices) -> None:
    if choices.protocol not in PROTOCOLS:
        raise InputError(unknown("protocol", choices.protocol, PROTOCOLS))
    numbers = {"--frames": choices.frames, "--fps": choices.fps, "--max-tokens": choices.max_tokens}
    numbers["--top-k"] = choices.top_k
    for option, value in numbers.items():
        if value is not None and not 0 < value < math.inf:
            raise InputError(f"{option} {value}: give a number above 0.")
    if not 0 <= (choices.temperature or 0) < math.inf:
        raise InputError(f"--temperature {choices.temperature}: give 0 for greedy decoding, or more.")
    if choices.top_p is not None and not 0 < choices.top_p <= 1:
        raise InputError(f"--top-p {choices.top_p}: give a share above 0, and at most 1.")
    if choices.thinking not in _THINKING:
        raise InputError(f"--thinking {choices.thinking}: give on or off.")
    if choices.frames and (choices.fps or "max_frames" in choices.settings):
        raise InputError("--frames fixes the number of frames, so leave out --fps and --set max_frames.")


def _inputs(task: Task, choices: Choices) -> tuple[str, ...]:
    asked = choices.inputs
    if asked is None and choices.baseline is not None:
        return task.baseline_inputs.get(choices.baseline, ())
    asked = task.default_inputs if asked is None else asked
    names = [name.strip() for name in (asked.split(",") if isinstance(asked, str) else asked)]
    if names == ["none"]:
        return ()
    for name in names:
        if name not in INPUTS:
            raise InputError(f"{unknown('input', name, INPUTS)} Or give none, alone, for the question only.")
    if choices.asr and "transcript" not in names and task.transcript != "rows":
        names = ["transcript" if name == "audio" else name for name in names]
    return tuple(name for name in INPUTS if name in names)


def _decoding(default: Decoding, choices: Choices) -> Decoding:
    given = {name: getattr(choices, name) for name in ("max_tokens", "temperature", "top_p", "top_k")}
    given |= {"system": system_message(choices.system, choices.prompt), "thinking": _THINKING[choices.thinking]}
    given = {name: value for name, value in given.items() if value is not None}
    return replace(default, **given, seed=choices.seed, may_extend=choices.max_tokens is None)


def _configure(task: Task, choices: Choices) -> Config:
    given = {}
    for setting in settings_of(task):
        if setting.name in choices.settings:
            if setting.protocol not in (None, choices.protocol):
                raise InputError(f"--set {setting.name} is read only under --protocol {setting.protocol}.")
            given[setting.name] = setting.convert(choices.settings[setting.name])
    settings = {
        setting.name: given.get(setting.name, setting.default)
        for setting in task.settings
        if setting.protocol in (None, choices.protocol)
    }
    sampling = task.sampling(choices.protocol, settings)
    sampling = replace(sampling, **{name: given[name] for name in _FRAME_SETTINGS if name in given})
    if choices.frames:
        sampling = replace(sampling, fps=None, max_frames=choices.frames)
    elif choices.fps:
        sampling = replace(sampling, fps=choices.fps)
    inputs = _inputs(task, choices)
    config = Config(
        protocol=choices.protocol,
        inputs=inputs,
        sampling=sampling,
        decoding=_decoding(task.decoding(choices.protocol, settings), choices),
        settings=settings,
        transcribed=choices.asr and "transcript" in inputs and task.transcript != "rows",
        imported=choices.imported,
        task_version=task.version,
    )
    return task.validate_config(with_audio_track(config, given.get(AUDIO_TRACK.name)))
