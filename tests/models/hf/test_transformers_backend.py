"""A transformers model from a folder, from an adapter and from memory."""

import json
import shutil

import peft
import pytest

import roomread
from roomread import InputError, Sampling, Text, Video
from roomread.models import open_model

from support import tiny_models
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
    video = Video(clips / "red.mp4")
    checkpoint = tmp_path / "out" / "checkpoint-20"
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
