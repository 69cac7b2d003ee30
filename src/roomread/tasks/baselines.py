"""Baselines: rules that stand in for a model."""

from collections.abc import Callable

from roomread.request import Request

#: Gives the reply to a request.
Responder = Callable[[Request], str]
#: Takes the items, the configuration and any `--model-arg`, and makes the function that replies.
Baseline = Callable[..., Responder]


def listens(baseline: Baseline) -> Baseline:
    """Mark a baseline that needs the clip's sound. Any other gets no media."""
    vars(baseline)["inputs"] = ("audio",)
    return baseline


def inputs_of(baseline: Baseline | None) -> tuple[str, ...]:
    return getattr(baseline, "inputs", ())
