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
        from roomread.models.api.gemini import GeminiModel
        from roomread.models.api.openai import OpenAIModel

        service = OpenAIModel if model.startswith(OpenAIModel.provider.prefix) else GeminiModel
        return service(model, arguments, concurrency)
    if isinstance(model, str) and model.startswith("python:"):
        made = call_factory(model, arguments)
        backend = _in_memory(made.model, {}, reuse)
        backend.name = model
        backend.identity = {"spec": model, "arguments": storable(made.arguments)}
        backend.files = made.files
        if isinstance(backend, PythonModel):
            backend.arguments = arguments
        return backend
    if not isinstance(model, str | Path):
        return _in_memory(model, arguments, reuse)
    if re.match(r"\w\w+:", str(model)) and not Path(model).exists():
        raise InputError(
            f"unknown kind of model {str(model).partition(':')[0] + ':'!r}. Give a Hub id, a folder, "
            "openai:NAME, gemini:NAME or python:MODULE:FACTORY; the answering model may also be baseline:NAME."
        )
    from roomread.models.hf.backend import TransformersModel

    return TransformersModel.from_checkpoint(str(model), arguments, reuse=reuse)


def is_service(model: Any) -> bool:
    return isinstance(model, str) and model.startswith(("openai:", "gemini:"))


def is_checkpoint(model: Any) -> bool:
    """Whether it names a Hub model or a folder."""
    return isinstance(model, Path) or (
        isinstance(model, str) and not is_service(model) and not model.startswith(("python:", "baseline:"))
    )


def _in_memory(model: Any, arguments: dict[str, Any], reuse: bool) -> Backend:
    if isinstance(model, Backend):
        backend = model
    elif _is_transformers(model[0] if isinstance(model, tuple) and len(model) == 2 else model):
        from roomread.models.hf.backend import TransformersModel

        network, processor = model if isinstance(model, tuple) else (model, None)
        return TransformersModel.from_memory(network, processor, arguments, reuse=reuse)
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
