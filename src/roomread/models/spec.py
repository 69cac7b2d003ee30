"""From whatever a user gives as a model to a back end."""

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.models.arguments import storable
from roomread.models.base import Backend
from roomread.models.factories import call_factory
from roomread.models.python import PythonModel


def open_model(
    model: Any, arguments: Mapping[str, Any] | None = None, *, reuse: bool = True, concurrency: int | None = None
) -> Backend:
    """A spec, a transformers model (alone, or with its processor), a model object or a function."""
    arguments = dict(arguments or {})
    if is_service(model):
        return _open_service(model, arguments, concurrency)
    if isinstance(model, str) and model.startswith("python:"):
        return _open_factory(model, arguments, reuse)
    if isinstance(model, str | Path):
        return _open_checkpoint(str(model), arguments, reuse)
    return _in_memory(model, arguments, reuse)


def is_service(model: Any) -> bool:
    return isinstance(model, str) and model.startswith(("openai:", "gemini:"))


def is_checkpoint(model: Any) -> bool:
    """Whether it names a Hub model or a folder."""
    if isinstance(model, str):
        return not is_service(model) and not model.startswith(("python:", "baseline:"))
    return isinstance(model, Path)


def _open_service(spec: str, arguments: dict[str, Any], concurrency: int | None) -> Backend:
    from roomread.models.api.gemini import GeminiModel
    from roomread.models.api.openai import OpenAIModel

    if spec.startswith(OpenAIModel.provider.prefix):
        return OpenAIModel(spec, arguments, concurrency)
    return GeminiModel(spec, arguments, concurrency)


def _open_factory(spec: str, arguments: dict[str, Any], reuse: bool) -> Backend:
    result = call_factory(spec, arguments)
    backend = _in_memory(result.model, {}, reuse)
    backend.name = spec
    backend.identity = {"spec": spec, "arguments": storable(result.arguments)}
    backend.files = result.files
    if isinstance(backend, PythonModel):
        backend.arguments = arguments
    return backend


def _open_checkpoint(spec: str, arguments: dict[str, Any], reuse: bool) -> Backend:
    # One letter before a colon is a drive on Windows.
    prefix = re.match(r"\w\w+:", spec)
    if prefix and not Path(spec).exists():
        raise InputError(
            f"unknown kind of model {prefix[0]!r}. Give a Hub id, a folder, "
            "openai:NAME, gemini:NAME or python:MODULE:FACTORY; the answering model may also be baseline:NAME."
        )
    from roomread.models.hf.backend import TransformersModel

    return TransformersModel.from_checkpoint(spec, arguments, reuse=reuse)


def _in_memory(model: Any, arguments: dict[str, Any], reuse: bool) -> Backend:
    is_pair = isinstance(model, tuple) and len(model) == 2
    network = model[0] if is_pair else model
    if _is_transformers(network):
        from roomread.models.hf.backend import TransformersModel

        processor = model[1] if is_pair else None
        return TransformersModel.from_memory(network, processor, arguments, reuse=reuse)

    if isinstance(model, Backend):
        backend = model
    elif hasattr(model, "answer") or callable(model):
        backend = PythonModel(model)
    else:
        raise InputError(
            f"{model!r:.80} is not a model. Give a function of one request, an object with answer(requests), "
            "or a transformers model."
        )
    if arguments:
        raise InputError(f"{backend.name} is already made, so it takes no arguments. Leave out {list(arguments)}.")
    return backend


def _is_transformers(model: Any) -> bool:
    torch = sys.modules.get("torch")
    is_network = torch is not None and isinstance(model, torch.nn.Module)
    return is_network and hasattr(model, "generate") and not hasattr(model, "answer")
