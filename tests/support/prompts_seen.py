"""The prompt that reaches a tiny model."""

from roomread import Decoding, Request, Text
from roomread.models import open_model

from support import tiny_models


def request(*parts, key="k"):
    return Request(key=key, items=(key,), parts=parts or (Text("Who?"),), decoding=Decoding(max_tokens=8))


def prompt_seen(name, *parts, **arguments):
    network, processor = tiny_models.build(name)
    model = open_model((network, processor), arguments, reuse=False)
    seen = []
    network.register_forward_pre_hook(lambda _, args, kwargs: seen.append(kwargs["input_ids"][0]), with_kwargs=True)
    list(model.answer([request(*parts)]))
    return seen[0].tolist(), processor.decode(seen[0])
