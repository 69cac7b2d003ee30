"""`roomread.run`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.io.encodings import takes_encoding
from roomread.runs.folder import FORMAT, RunFolder
from roomread.runs.options import sort_options
from roomread.runs.stages import Plan, Skips, execute
from roomread.tasks.base import Task
from roomread.tasks.configure import configure
from roomread.tasks.locations import Location
from roomread.tasks.registry import select


@takes_encoding
def run(
    task: str | Task,
    *,
    model: Any,
    out: str | Path,
    data: Location = None,
    split: str | None = None,
    media: Location = None,
    judge: Any = None,
    protocol: str = "standard",
    inputs: str | Sequence[str] | None = None,
    frames: int | None = None,
    fps: float | None = None,
    asr: Any = None,
    settings: Mapping[str, Any] | None = None,
    prompt: str | Path | None = None,
    max_tokens: int | None = None,
    temperature: float | None = None,
    seed: int = 0,
    model_args: Mapping[str, Any] | None = None,
    judge_args: Mapping[str, Any] | None = None,
    limit: int | None = None,
    reuse: bool = True,
    dry_run: bool = False,
    name: str | None = None,
    concurrency: int | None = None,
    max_requests: int | None = None,
    workers: int | None = None,
    ray: str | None = None,
    system: str | Path | None = None,
    thinking: str | bool | None = None,
    top_p: float | None = None,
    top_k: int | None = None,
    same_model: bool = False,
    encoding: str | None = None,
) -> dict[str, Any]:
    """Run a task into a folder, or resume the run that is there. Returns the content of its results.json.

    Args:
        task: A name from `roomread list`, a benchmark's name, `all`, or a `Task` object.
        model: A Hub id, a folder, `openai:NAME`, `gemini:NAME`, `baseline:NAME` or `python:MODULE:FACTORY`. It may also
            be a function of one `Request`, an object with the `Model` protocol, or a transformers model, alone or as
            `(model, processor)`. A run of such an object resumes only under the same `name`.
        out: The run's folder.
        data: A folder of official files, a built dataset or a Hub id. The default is the task's data on the Hub.
        split: `train`, `validation` or `test`.
        media: The clips' folder, if they are apart from the data.
        judge: The model that grades open answers, in any form that `model` takes, or a list of models that vote.
        protocol: `standard`, or `paper` to follow the paper's setup as far as it is known.
        inputs: Any of `video`, `audio` and `transcript`, or `none`.
        frames, fps: The number of frames for each clip, or else for each second.
        asr: A Whisper model whose transcript replaces the sound. It may also be a function from 16 kHz mono samples to
            text, or to `(start, end, text)` lines.
        settings: Values for the task's settings, which `roomread list` shows.
        prompt: A file that replaces the prompt.
        max_tokens, temperature, top_p, top_k, seed: The decoding. A temperature of 0 is greedy.
        system: A system message, or a file that holds one.
        thinking: Whether the model reasons before it answers. None leaves that to the model.
        model_args, judge_args: Options of the back end, such as `{"dtype": "bfloat16"}`.
        limit: Ask only the first so many items.
        reuse: With False, the clip is decoded and encoded again for every question.
        dry_run: Check everything and describe the requests, without asking any.
        name: What the results call the model.
        concurrency: How many requests to a service are in flight at once.
        max_requests: Stop after this many requests. The same call continues.
        same_model: Resume although a `python:` model's files have changed, or an argument that may be a secret. It
            states that the change affects no reply.
        workers, ray: The number of copies of the model, and `local` or the address of their Ray cluster.
        encoding: The encoding of the text files that are not Unicode, such as `cp1250`.

    Example:
        results = roomread.run("socialomni/who", model="Qwen/Qwen2.5-Omni-7B", out="runs/who")
        results["metrics"]["accuracy"]  # value, low, high and n
    """
    choices, options = sort_options({key: value for key, value in locals().items() if key not in ("task", "out")})
    (tasks, is_group), root = select(task), Path(out).expanduser()
    folders = {each.name: RunFolder(root / each.name if is_group else root) for each in tasks}
    configs = configure(tasks, choices, [name for name, folder in folders.items() if folder.is_transcribed])
    if is_group and RunFolder(root).exists:
        raise InputError(f"{root} holds the run of a single task. Give another --out.")
    plans = [Plan(each.name, each, configs[each.name], folders[each.name]) for each in tasks]
    results = execute(plans, choices, options, skips := Skips(is_group))
    return {"format": FORMAT, "tasks": results, "skipped": skips.reasons} if is_group else results[tasks[0].name]
