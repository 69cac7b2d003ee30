"""From whatever a user gives as a model to a back end."""

import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from roomread.errors import InputError
from roomread.models.base import Backend
from roomread.models.python import PythonModel, call_factory

_SECRET = re.compile(r"(^|_)(api_?key|key|token|secret|password)$", re.IGNORECASE)


def open_model(model: Any, arguments: Mapping[str, Any] | None = None, *, reuse: bool = True) -> Backend:
    """A spec, a transformers model (alone, or with its processor), a model object or a function."""
    arguments = dict(arguments or {})
    if isinstance(model, str) and model.startswith("python:"):
        backend = _in_memory(call_factory(model, arguments), {}, reuse)
        backend.name, backend.identity = model, {"spec": model, "arguments": storable(arguments)}
        return backend
    if not isinstance(model, str | Path):
        return _in_memory(model, arguments, reuse)
    if re.match(r"\w\w+:", str(model)) and not Path(model).exists():
        raise InputError(
            f"unknown kind of model {str(model).partition(':')[0] + ':'!r}. Give a Hub id, a folder, or "
            "python:MODULE:FACTORY for your own code or API client; the answering model may also be baseline:NAME."
        )
    from roomread.models.hf.backend import TransformersModel

    return TransformersModel.from_checkpoint(str(model), arguments, reuse=reuse)


def storable(arguments: Mapping[str, Any]) -> dict[str, Any]:
    """Arguments as a run folder may hold them: plain JSON, and no keys."""
    public = {name: value for name, value in arguments.items() if not _SECRET.search(name)}
    return json.loads(json.dumps(public, default=str))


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
