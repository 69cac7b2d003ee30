"""Loading with no network, with Hub kernels, and in fewer bits."""

import json
import socket

import pytest
import torch
import transformers

import roomread
from roomread import InputError
from roomread.models import open_model

from support.asking import about, replies_and_logits


@pytest.mark.parametrize("name", ["qwen3_vl", "qwen3_5", "gemma4"])
def test_a_local_checkpoint_runs_with_no_network(name, tiny, siq, tmp_path, monkeypatch):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *given, **_: attempts.append(given) or [])
    monkeypatch.setattr(socket.socket, "connect", lambda _, address: attempts.append(address))
    results = roomread.run("social_iq", data=siq, model=tiny(name), limit=2, frames=2, out=tmp_path / "run")
    assert (results["counts"]["failed"], attempts) == (0, [])


@pytest.mark.parametrize("arguments", [{}, {"use_kernels": True}])
def test_hub_kernels_are_used_only_when_asked_for_and_are_recorded(arguments, tiny, siq, tmp_path, monkeypatch):
    fetched = []

    def kernelize(model, **options):
        fetched.append(model)
        model._use_kernels = True

    monkeypatch.setattr(transformers.modeling_utils, "kernelize", kernelize)
    options = {"data": siq, "inputs": "none", "limit": 1, "max_tokens": 1, "out": tmp_path / "run"}
    roomread.run("social_iq", model=tiny("llama"), model_args=arguments, **options)
    backend = json.loads((tmp_path / "run" / "run.json").read_text())["backend"]
    assert (len(fetched), backend["hub_kernels"], backend["attention"]) == (len(arguments), bool(arguments), "sdpa")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"attn_implementation": "flash_attention_3"}, "use_kernels=true"),
        ({"attn_implementation": "kernels-community/flash-attn2"}, "use_kernels=true"),
        ({"load_in_4bit": True, "load_in_8bit": True}, "Give one of them"),
    ],
)
def test_what_cannot_be_loaded_as_asked_is_refused(arguments, message, tiny):
    with pytest.raises(InputError, match=message):
        open_model(tiny("llama"), arguments)


@pytest.mark.parametrize(("bits", "storage", "least_agreement"), [(4, torch.uint8, 0.7), (8, torch.int8, 0.98)])
def test_the_language_model_loads_in_fewer_bits(bits, storage, least_agreement, tiny, clips):
    whole = open_model(tiny("quantizable"), {"dtype": "float32"})
    small = open_model(tiny("quantizable"), {"dtype": "float32", f"load_in_{bits}bit": True})
    requests = about(clips / "pattern.mp4", max_tokens=1)
    logits = [replies_and_logits(model, [requests])[1]["pattern-1"][0] for model in (whole, small)]
    assert least_agreement < torch.corrcoef(torch.stack(logits))[0, 1] < 1
    assert small.network.get_decoder().layers[0].mlp.up_proj.weight.dtype == storage
    assert {weight.dtype for weight in small.network.get_encoder("image").parameters()} == {torch.float32}
    assert (small.identity, small.details()["reuse"]) == ({**whole.identity, "bits": bits}, True)
