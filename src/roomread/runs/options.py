"""The options of a run that are not a task's: the model, the data, the judges and how to go about it."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

from roomread.errors import InputError
from roomread.models.spec import is_service
from roomread.runs.judge_client import check_concurrency
from roomread.tasks.configure import Choices
from roomread.tasks.locations import Location

_BASELINE = "baseline:"


@dataclass(frozen=True, kw_only=True)
class Options:
    model: Any
    data: Location = None
    split: str | None = None
    media: Location = None
    judge: Any = None
    asr: Any = None
    model_args: Mapping[str, Any] | None = None
    judge_args: Mapping[str, Any] | None = None
    limit: int | None = None
    reuse: bool = True
    dry_run: bool = False
    name: str | None = None
    concurrency: int | None = None
    max_requests: int | None = None
    workers: int | None = None
    ray: str | None = None
    same_model: bool = False

    @property
    def baseline(self) -> str | None:
        is_baseline = isinstance(self.model, str) and self.model.startswith(_BASELINE)
        return self.model.removeprefix(_BASELINE) if is_baseline else None


def sort_options(given: Mapping[str, Any]) -> tuple[Choices, Options]:
    """Split `roomread.run`'s keyword arguments into the task's options and the rest."""
    # `takes_encoding` has applied this one.
    given = {name: value for name, value in given.items() if name != "encoding"}
    own = {field.name for field in fields(Options)}
    options = Options(**{name: value for name, value in given.items() if name in own})
    asked = {name: value for name, value in given.items() if name not in own and value is not None}
    choices = Choices(**asked, asr=options.asr is not None, baseline=options.baseline)
    for option, number in {"--max-requests": options.max_requests, "--workers": options.workers}.items():
        if number is not None and number < 1:
            raise InputError(f"{option} {number}: give a whole number above 0.")
    is_own_code = any(str(model).startswith("python:") for model in (options.model, options.asr))
    if options.same_model and not (is_own_code or is_service(options.model)):
        raise InputError("--same-model is for a python: model or a service. Leave it out.")
    check_concurrency(options.concurrency, options.judge, options.model)
    if options.baseline is not None and (choices.max_tokens or choices.temperature):
        raise InputError(f"{options.model} is no language model. Leave out --max-tokens and --temperature.")
    if options.baseline is not None:
        for name in asked.keys() & {"top_p", "top_k", "system", "thinking"}:
            raise InputError(f"{options.model} is no language model. Leave out --{name.replace('_', '-')}.")
    if options.baseline is not None and (options.workers or options.ray):
        raise InputError(f"{options.model} needs no workers. Leave out --workers and --ray.")
    return choices, options
