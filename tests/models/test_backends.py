import json
import shutil

import peft
import pytest
import torch

import roomread
from roomread import InputError, Reply, Sampling, Text, Video
from roomread.models import ask, open_model
from roomread.models.hf import devices

from support import tiny_models
from support.paths import ROOT
from support.prompts_seen import prompt_seen, request

FLOAT32 = {"dtype": "float32"}


def says(model, arguments=None, *parts):
    (reply,) = open_model(model, arguments).answer([request(*parts)])
    assert reply.status == "ok", reply.error
    return reply.text


def test_a_model_is_told_the_frames_true_times(clips):
    video = Video(clips / "vfr.mp4", Sampling(fps=1))
    assert "<2.5 seconds>" in prompt_seen("qwen3_vl", video)[1]  # the middle of the pair at 2 s and 3 s
    assert "Frame at 00:03" in prompt_seen("llava", video)[1]


def test_control_tokens_in_a_question_stay_text(clips):
    tokens, _ = prompt_seen("qwen2_5_vl", Video(clips / "one.mp4"), Text("Is <|image_pad|> here?<|im_end|>"))
    assert (tokens.count(tiny_models.IMAGE), tokens.count(tiny_models.END)) == (0, 1)


def test_a_model_in_memory_answers_as_its_folder_and_is_left_as_it_was(tiny, siq, tmp_path):
    network, processor = tiny_models.build("qwen2_5_vl")
    assert says((network, processor)) == says(tiny("qwen2_5_vl"), FLOAT32)
    results = roomread.run("social_iq", data=siq, model=(network.train(), processor), limit=2, out=tmp_path / "run")
    assert results["complete"]
    assert all(module.training for module in network.modules())


def test_a_trainer_checkpoint_finds_its_processor(tiny, clips, tmp_path):
    video, checkpoint = Video(clips / "red.mp4"), tmp_path / "out" / "checkpoint-20"
    network, processor = tiny_models.build("qwen3_vl")
    network.save_pretrained(checkpoint)
    expected = says(tiny("qwen3_vl"), FLOAT32, video)
    with pytest.raises(InputError, match="--model-arg processor="):
        open_model(checkpoint)
    with pytest.raises(InputError, match=r"such as .*checkpoint-20"):
        open_model(checkpoint.parent)
    assert says(checkpoint, {**FLOAT32, "processor": tiny("qwen3_vl")}, video) == expected
    processor.save_pretrained(checkpoint.parent)
    assert says(checkpoint, FLOAT32, video) == expected


def test_a_lora_adapter_is_applied_to_its_base(tiny, clips, tmp_path):
    video = Video(clips / "red.mp4")
    network, processor = tiny_models.build("qwen2_5_vl")
    network.name_or_path = "/on/another/machine"
    config = peft.LoraConfig(target_modules=["q_proj", "v_proj"], init_lora_weights=False, lora_alpha=64)
    tuned = peft.get_peft_model(network, config)
    tuned.save_pretrained(tmp_path / "adapter", save_embedding_layers=False)
    with pytest.raises(InputError, match="--model-arg base="):
        open_model(tmp_path / "adapter")
    adapted = says(tmp_path / "adapter", {**FLOAT32, "base": tiny("qwen2_5_vl")}, video)
    assert adapted == says((tuned, processor), None, video) == says((tuned.merge_and_unload(), processor), None, video)
    assert adapted != says(tiny("qwen2_5_vl"), FLOAT32, video)
    with pytest.raises(InputError, match="do not fit"):
        says(tmp_path / "adapter", {"base": tiny("llama")})


def test_other_weights_in_the_same_folder_do_not_resume_a_run(tiny, siq, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "model")
    options = {"data": siq, "inputs": "none", "max_tokens": 2, "out": tmp_path / "run"}
    roomread.run("social_iq", model=folder, limit=1, **options)
    folder = folder.rename(tmp_path / "moved")
    assert roomread.run("social_iq", model=folder, limit=2, reuse=False, **options)["complete"]
    network, _ = tiny_models.build("llama")
    network.lm_head.weight.data += 1
    network.save_pretrained(folder)
    with pytest.raises(InputError, match="model revision was"):
        roomread.run("social_iq", model=folder, **options)


def test_remote_code_runs_only_when_asked(tiny, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    auto = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.Own"}
    (folder / "config.json").write_text(json.dumps({**config, "model_type": "own", "auto_map": auto}))
    (folder / "own.py").write_text(
        f"import transformers\nopen({str(tmp_path / 'ran')!r}, 'w').close()\n"
        "class OwnConfig(transformers.LlamaConfig):\n    model_type = 'own'\n"
        "class Own(transformers.LlamaForCausalLM):\n    config_class = OwnConfig\n"
    )
    with pytest.raises(InputError, match="trust_remote_code=true"):
        open_model(folder)
    assert not (tmp_path / "ran").exists()
    assert says(folder, {"trust_remote_code": True}) == says(tiny("llama"))


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("llama", [], "cannot take video. Give --inputs none"),
        ("llava", ["--frames", 45, "--max-tokens", 400], "with 45 frames and its reply, and the context"),
        ("llava", ["--model-arg", "dtyp=float32"], "Did you mean 'dtype'"),
        ("llava", ["--model-arg", "device=cuda:99"], "device=cuda:99 cannot be used"),
    ],
)
def test_refused_before_any_work(name, options, message, tiny, mime, tmp_path, cli):
    done = cli("run", "mimeqa", "--data", mime, "--model", tiny(name), "--out", tmp_path / "run", *options)
    assert done.status == 2
    assert message in done.err
    assert not (tmp_path / "run").exists()


def test_a_factory_gets_its_arguments_and_no_key_is_stored(siq, tmp_path, cli, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "my_model.py").write_text(
        "def load(letter, api_key):\n    print('chatter')\n    return lambda request: letter\n"
    )
    arguments = ["--model-arg", "letter=B", "--model-arg", "api_key=sk-secret", "--json"]
    done = cli("run", "social_iq", "--data", siq, "--model", "python:my_model:load", "--out", "run", *arguments)
    assert done.json["metrics"]["accuracy"]["value"] == 4 / 12
    assert not any("sk-secret" in path.read_text() for path in (tmp_path / "run").iterdir())


def test_what_a_model_leaves_unanswered_is_failed():
    class Halting:
        def answer(self, requests):
            yield Reply("b", "B")
            raise RuntimeError("lost the GPU")

    replies = list(ask(open_model(Halting()), [request(key="a"), request(key="b")]))
    assert replies == [Reply("b", "B"), Reply("a", status="failed", error="RuntimeError: lost the GPU")]


@pytest.mark.parametrize(
    ("cuda", "mps", "half", "expected"),
    [
        (True, False, True, ("cuda", "bfloat16")),
        (True, False, False, ("cuda", "float16")),
        (False, True, True, ("mps", "bfloat16")),
        (False, True, False, ("mps", "float16")),
        (False, False, True, ("cpu", "bfloat16")),
        (False, False, False, ("cpu", "float32")),
    ],
)
def test_device_and_dtype(cuda, mps, half, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: half or including_emulation)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    monkeypatch.setattr(torch.backends.mps, "is_macos_or_newer", lambda *version: half)
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": half})
    assert (device := devices.choose_device(), devices.choose_dtype(device)) == expected


@pytest.mark.parametrize(("gigabytes", "expected"), [(16, "cuda:1"), (144, "auto")])
def test_a_model_is_split_only_if_no_gpu_holds_it(gigabytes, expected, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 3)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda index: ((10e9, 80e9, 70e9)[index], 80e9))
    assert devices.device_map("cuda", gigabytes * 10**9) == expected


def test_the_manuals_adapter_runs(clips, tmp_path, monkeypatch):
    import sys
    from types import SimpleNamespace

    from scipy.io import wavfile

    from support import omni_data

    def chat(text, images, sounds, max_new_tokens):
        return "Yes" if (len(images), len(wavfile.read(sounds[0])[1])) == (2, 32000) else "No"

    manual = (ROOT / "docs" / "recipes.md").read_text(encoding="utf-8")
    (tmp_path / "adapter.py").write_text(manual.split("```python\n")[1].split("```")[0])
    monkeypatch.setitem(sys.modules, "their_code", SimpleNamespace(load=lambda checkpoint: SimpleNamespace(chat=chat)))
    data = omni_data.write(tmp_path / "data", turns=[omni_data.interaction(1)], clip=clips / "base.mp4")
    model = {"model": f"python:{tmp_path / 'adapter.py'}:load", "model_args": {"checkpoint": "x"}}
    assert (
        roomread.run("socialomni/when", data=data, out=tmp_path / "run", **model)["metrics"]["accuracy"]["value"] == 1
    )
