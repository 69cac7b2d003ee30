"""Checkpoints as trainers save them. The expected logits are those of the model that was saved."""

import json
import shutil

import peft
import pytest
import torch
import transformers
from safetensors.torch import load_file, save_file

from roomread import Decoding, InputError, Request, Text
from roomread.models import open_model
from roomread.models.hf import devices, training
from roomread.models.hf.arguments import TransformersArguments
from roomread.models.hf.loading import Loader

from support import tiny_models
from support.asking import replies_and_logits

REQUEST = Request(key="k", items=("k",), parts=(Text("Who is <smile>?"),), decoding=Decoding(max_tokens=1))


def assert_loads_as(folder, model, processor, **arguments):
    tokenizer = getattr(processor, "tokenizer", processor)
    messages = [{"role": "user", "content": REQUEST.text}]
    inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    with torch.no_grad():
        expected = model.eval()(input_ids=inputs["input_ids"]).logits[:, -1]
    _, logits = replies_and_logits(open_model(folder, {"dtype": "float32", **arguments}, reuse=False), [[REQUEST]])
    torch.testing.assert_close(logits["k"], expected, atol=1e-4, rtol=0)


def saved(folder, name="llama", **config):
    model, processor = tiny_models.build(name)
    if config:
        model = type(model)(type(model.config)(**{**tiny_models.TEXT, **config}))
    model.save_pretrained(folder)
    processor.save_pretrained(folder)
    return type(model).from_pretrained(folder), processor


def trained(model, **options):
    model = peft.get_peft_model(model, peft.LoraConfig(**{"target_modules": ["q_proj"], **options}))
    for parameter in model.parameters():
        if parameter.requires_grad:
            parameter.data += torch.randn_like(parameter) / 5
    return model


def test_an_adapter_in_a_subfolder_is_loaded_or_left_out_as_the_user_says(tmp_path):
    base, tokenizer = saved(tmp_path)
    tuned = trained(type(base).from_pretrained(tmp_path))
    tuned.peft_config["default"].base_model_name_or_path = None
    tuned.save_pretrained(tmp_path / "lora_adapter", save_embedding_layers=False)
    with pytest.raises(InputError, match=r"weights=model\.safetensors or weights=lora_adapter"):
        open_model(tmp_path)
    assert_loads_as(tmp_path, tuned, tokenizer, weights="lora_adapter")
    assert_loads_as(tmp_path / "lora_adapter", tuned, tokenizer, base=tmp_path)
    assert_loads_as(tmp_path, base, tokenizer, weights="model.safetensors")
    first, second = (open_model(tmp_path, {"weights": name}) for name in ("lora_adapter", "model.safetensors"))
    assert first.identity != second.identity
    with pytest.raises(InputError, match="Did you mean 'lora_adapter'"):
        open_model(tmp_path, {"weights": "lora-adapter"})


def test_an_adapter_that_would_change_nothing_is_refused(tmp_path):
    trained(saved(tmp_path / "base")[0], lora_alpha=0).save_pretrained(tmp_path / "out")
    with pytest.raises(InputError, match="lora_alpha is 0"):
        open_model(tmp_path / "out").load()


def test_a_merged_model_beside_its_adapter_does_not_get_it_twice(tmp_path):
    base, tokenizer = saved(tmp_path / "base")
    tuned = trained(base)
    tuned.save_pretrained(tmp_path / "out")
    merged = tuned.merge_and_unload()
    merged.save_pretrained(tmp_path / "out")
    tokenizer.save_pretrained(tmp_path / "out")
    with pytest.raises(InputError, match="more than one model"):
        open_model(tmp_path / "out")
    for name in ("model.safetensors", "adapter_model.safetensors"):
        assert_loads_as(tmp_path / "out", merged, tokenizer, weights=name)


@pytest.mark.parametrize("file", ["non_lora_state_dict.bin", "non_lora_trainables.bin"])
def test_layers_that_were_trained_in_full_are_loaded_with_the_adapter(file, tmp_path):
    base, processor = saved(tmp_path / "base", "qwen2_5_vl")
    tuned = trained(base)
    tuned.save_pretrained(tmp_path / "out")
    without = open_model(tmp_path / "out").identity
    names = ("lm_head.weight", "layers.0.self_attn.q_proj.base_layer.weight", "layers.1.mlp.up_proj.weight")
    layers = {name: value.data.mul_(2) for name, value in tuned.named_parameters() if name.endswith(names)}
    # Earlier releases of transformers named them without `language_model`.
    torch.save({name.replace("language_model.", ""): value for name, value in layers.items()}, tmp_path / "out" / file)
    assert len(layers) == 3
    assert_loads_as(tmp_path / "out", tuned, processor)
    assert open_model(tmp_path / "out").identity != without


def test_another_file_of_weights_is_loaded_or_left_out_as_the_user_says(tmp_path):
    model, tokenizer = saved(tmp_path)
    for name in ("optimizer.pt", "training_args.bin", "rng_state_0.pth", "spk_dict.pt", "._model.safetensors"):
        (tmp_path / name).write_bytes(b"no weights")
    assert_loads_as(tmp_path, model, tokenizer)
    torch.save({"lm_head.weight": -model.lm_head.weight.data}, tmp_path / "head.pt")
    with pytest.raises(InputError, match=r"weights=model\.safetensors,head\.pt"):
        open_model(tmp_path)
    assert_loads_as(tmp_path, model, tokenizer, weights="model.safetensors")
    model.lm_head.weight.data *= -1
    assert_loads_as(tmp_path, model, tokenizer, weights="model.safetensors,head.pt")
    torch.save({"projector.weight": torch.ones(2)}, tmp_path / "head.pt")
    with pytest.raises(InputError, match=r"do not fit the base model, such as projector\.weight"):
        open_model(tmp_path, {"weights": "model.safetensors,head.pt"}).load()


@pytest.mark.parametrize("name", ["model.safetensors.index.json", "pytorch_model.bin"])
def test_two_whole_models_in_a_folder_need_a_choice_unless_they_are_the_same(name, tmp_path):
    def save(model):
        if name.endswith(".bin"):
            return torch.save(model.state_dict(), tmp_path / name)
        return model.save_pretrained(tmp_path, max_shard_size="200KB")

    old, tokenizer = saved(tmp_path)
    save(old)
    assert_loads_as(tmp_path, old, tokenizer)
    new = type(old)(old.config)
    save(new)
    with pytest.raises(InputError, match=rf"weights=model\.safetensors or weights={name}"):
        open_model(tmp_path)
    assert_loads_as(tmp_path, new, tokenizer, weights=name)
    assert_loads_as(tmp_path, old, tokenizer, weights="model.safetensors")


def test_an_index_whose_shards_are_gone_is_no_model(tmp_path):
    model, tokenizer = saved(tmp_path)
    index = {"weight_map": {"lm_head.weight": "model-00001-of-00002.safetensors"}}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps(index))
    assert_loads_as(tmp_path, model, tokenizer)


def test_weights_that_the_architecture_has_no_place_for_need_a_choice(tmp_path):
    model, tokenizer = saved(tmp_path)
    save_file({**model.state_dict(), "model.gate.weight": torch.ones(2)}, tmp_path / "with.tmp")
    (tmp_path / "with.tmp").replace(tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=r"model\.gate\.weight"):
        open_model(tmp_path).load()
    assert_loads_as(tmp_path, model, tokenizer, weights="model.safetensors")


@pytest.mark.parametrize("is_tied", [False, True])
@pytest.mark.parametrize("rows", [269, 280])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"modules_to_save": ["embed_tokens", "lm_head"]},
        {"modules_to_save": ["lm_head"]},
        {"target_modules": ["q_proj", "embed_tokens", "lm_head"]},
        {"trainable_token_indices": [265]},
    ],
    ids=str,
)
def test_an_adapter_that_was_trained_with_added_tokens(options, rows, is_tied, tmp_path):
    base, tokenizer = saved(tmp_path / "base", tie_word_embeddings=is_tied)
    tokenizer.add_tokens(["<smile>"])
    base.resize_token_embeddings(rows, mean_resizing=False)
    tuned = trained(base, **options)
    tuned.save_pretrained(tmp_path / "out")
    tokenizer.save_pretrained(tmp_path / "out")
    assert_loads_as(tmp_path / "out", tuned, tokenizer)


def wrap(path, wrapped):
    tensors = {wrapped(name): tensor.clone() for name, tensor in load_file(path).items()}
    save_file(tensors, path)


WRAPPED = {
    "parallel": lambda name: f"module.{name}",
    "compiled": lambda name: f"_orig_mod.{name}",
    "both": lambda name: f"module._orig_mod.{name}",
    "both, the other way": lambda name: f"_orig_mod.module.{name}",
    "each layer": lambda name: name.replace(".self_attn", "._checkpoint_wrapped_module._orig_mod.self_attn"),
}


@pytest.mark.parametrize("wrapper", WRAPPED)
@pytest.mark.parametrize("name", ["llama", "qwen2_5_vl"])
def test_the_prefixes_of_parallel_and_compiled_training_are_removed(name, wrapper, tiny, tmp_path):
    model, processor = tiny_models.build(name)
    folder = shutil.copytree(tiny(name), tmp_path / "base")
    wrap(folder / "model.safetensors", WRAPPED[wrapper])
    assert_loads_as(folder, model, processor)
    tuned = trained(model)
    tuned.save_pretrained(tmp_path / "out", save_embedding_layers=False)
    wrap(tmp_path / "out" / "adapter_model.safetensors", WRAPPED[wrapper])
    assert_loads_as(tmp_path / "out", tuned, processor, base=folder)


def test_a_checkpoints_own_template_outranks_that_of_the_processor_it_borrows(tiny, tmp_path):
    network, processor = tiny_models.build("qwen2_5_vl")
    processor.save_pretrained(tmp_path)
    folder = tmp_path / "checkpoint-5"
    network.save_pretrained(folder)
    for template, start in (("Tuned." + tiny_models.QWEN_TEMPLATE, "Tuned."), ("Text." + tiny_models.template(), "<|")):
        processor.tokenizer.chat_template = template
        processor.tokenizer.save_pretrained(folder)
        assert open_model(folder).preview(REQUEST).startswith(start)


def test_packed_weights_are_sized_by_their_bytes(tmp_path):
    model, _ = saved(tmp_path)
    assert Loader(str(tmp_path), TransformersArguments(dtype="bfloat16")).weight_bytes() == 2 * model.num_parameters()
    # Eight 4-bit weights in each integer, as AWQ and GPTQ store them.
    packed = {"up.qweight": torch.zeros(64, 8, dtype=torch.int32), "up.scales": torch.zeros(64, dtype=torch.float16)}
    save_file(packed, tmp_path / "packed.safetensors")
    loader = Loader(str(tmp_path), TransformersArguments(dtype="bfloat16", weights="packed.safetensors"))
    assert loader.weight_bytes() == 64 * 64 // 2 + 64 * 2


def test_a_split_can_be_asked_for(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(InputError, match="there are none"):
        devices.choose_device("split")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    assert (devices.choose_device("split"), devices.device_map("split", 1)) == ("cuda", "auto")


def test_training_leaves_a_model_on_its_device(tmp_path):
    model = tiny_models.build("llama")[0].to("meta")
    options = training._InPlaceArguments(str(tmp_path), use_cpu=True, report_to=[])
    options.keep_on(model.device)
    trainer = transformers.Trainer(model, options)
    assert (trainer.model.device.type, trainer.args.device.type) == ("meta", "meta")


@pytest.mark.parametrize("changed", ["lm_head.weight", "model.language_model.norm.weight"])
def test_a_state_dict_beside_the_model_is_no_copy_for_sharing_some_of_its_values(changed, tmp_path):
    model, _ = saved(tmp_path, "qwen2_5_vl")
    tensors = load_file(tmp_path / "model.safetensors") if changed == "lm_head.weight" else model.state_dict()
    tensors = {name: tensor.clone() for name, tensor in tensors.items()}
    tensors[changed][-1] += 1
    torch.save(tensors, tmp_path / "pytorch_model.bin")
    with pytest.raises(InputError, match="more than one model"):
        open_model(tmp_path)


def test_a_trainers_own_copies_are_ignored_and_a_resampler_is_not(tmp_path):
    out = tmp_path / "out"
    trained(saved(tmp_path / "base")[0]).save_pretrained(out)
    shutil.copytree(out, tmp_path / "last-checkpoint")
    (tmp_path / "last-checkpoint").rename(out / "last-checkpoint")
    for name in ("pytorch_model_fsdp.bin", "sampler_1.bin"):
        (out / name).write_bytes(b"state")
    open_model(out)
    (out / "resampler.bin").write_bytes(b"weights")
    with pytest.raises(InputError, match=r"resampler\.bin"):
        open_model(out)


def test_a_dora_adapter(tmp_path):
    base, tokenizer = saved(tmp_path / "base")
    tuned = trained(base, use_dora=True)
    tuned.save_pretrained(tmp_path / "out")
    assert_loads_as(tmp_path / "out", tuned, tokenizer)


def test_an_adapter_that_names_its_modules_as_an_earlier_transformers_did(tmp_path):
    base, processor = saved(tmp_path / "base", "qwen2_5_vl")
    tuned = trained(base, alpha_pattern={"language_model.layers.1.self_attn.q_proj": 64})
    tuned.peft_config["default"].alpha_pattern = {"model.layers.1.self_attn.q_proj": 64}
    tuned.peft_config["default"].target_modules = [f"model.layers.{number}.self_attn.q_proj" for number in (0, 1)]
    tuned.save_pretrained(tmp_path / "out")
    wrap(tmp_path / "out" / "adapter_model.safetensors", lambda name: name.replace("language_model.", ""))
    assert_loads_as(tmp_path / "out", tuned, processor)
