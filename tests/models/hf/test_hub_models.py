"""Models by name: from the Hub, through mirrors that hold less, and offline."""

import json
import shutil

import pytest
import transformers
from huggingface_hub import constants

import roomread
from roomread import InputError

NAME = "team/tiny"
MIRRORS = {
    "the Hub": {},
    "names a commit that it lacks": {"claimed_commit": "ab" * 20},
    "has no model info": {"has_info": False},
    "serves only branches": {"serves_hashes": False, "has_info": False},
}


@pytest.fixture
def publish(hub, monkeypatch):
    monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", hub.url)

    def upload(folder, branch="main"):
        files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*.*")}
        hub.repos.setdefault(f"models/{NAME}", {})[branch] = files
        return hub.at(f"models/{NAME}", branch)[0]

    return upload


@pytest.fixture
def run(siq, tmp_path):
    def call(model, out="run", **arguments):
        options = {"inputs": "none", "limit": 1, "max_tokens": 4, "model_args": arguments}
        roomread.run("social_iq", data=siq, model=model, out=tmp_path / out, **options)
        record = json.loads((tmp_path / out / "run.json").read_text())
        reply = json.loads((tmp_path / out / "replies.jsonl").read_text())["reply"]
        return record["model"]["identity"]["revision"], reply

    return call


@pytest.mark.parametrize("mirror", MIRRORS)
def test_the_commit_that_was_read_is_recorded_online_and_offline(
    mirror, hub, publish, run, tiny, tmp_path, monkeypatch
):
    folder = shutil.copytree(tiny("llama"), tmp_path / "sharded", ignore=shutil.ignore_patterns("*.safetensors"))
    transformers.AutoModelForCausalLM.from_pretrained(tiny("llama")).save_pretrained(folder, max_shard_size="200KB")
    commit = publish(folder)
    vars(hub).update(MIRRORS[mirror])
    expected = (commit, run(tiny("llama"), "local")[1])
    assert run(NAME) == expected
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert run(NAME, "offline") == expected


def test_what_transformers_has_downloaded_loads_offline(hub, publish, run, tiny, monkeypatch):
    commit = publish(tiny("llama"))
    for name in hub.repos[f"models/{NAME}"]["main"]:
        transformers.utils.cached_file(NAME, name)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert run(NAME)[0] == commit


def test_a_branch_is_its_own_model(publish, run, tiny):
    publish(tiny("llama"))
    commit = publish(tiny("sliding"), "other")
    assert run(NAME, revision="other") == (commit, run(tiny("sliding"), "local")[1])


def test_a_models_own_code_comes_from_a_mirror_that_lists_nothing(hub, publish, run, tiny, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "model")
    config = json.loads((folder / "config.json").read_text())
    auto = {"AutoConfig": "remote.RemoteConfig", "AutoModelForCausalLM": "remote.Remote"}
    (folder / "config.json").write_text(json.dumps({**config, "model_type": "remote", "auto_map": auto}))
    (folder / "layers.py").write_text("from transformers import LlamaConfig, LlamaForCausalLM\n")
    (folder / "remote.py").write_text(
        "from .layers import LlamaConfig, LlamaForCausalLM\n"
        "class RemoteConfig(LlamaConfig):\n    model_type = 'remote'\n"
        "class Remote(LlamaForCausalLM):\n    config_class = RemoteConfig\n"
    )
    publish(folder)
    hub.has_info = False
    assert run(NAME, trust_remote_code=True)[1] == run(tiny("llama"), "local")[1]


def test_a_publishers_other_files_are_not_downloaded(hub, publish, run, tiny, tmp_path):
    folder = shutil.copytree(tiny("llama"), tmp_path / "model")
    for name in ("pytorch_model.bin", "voices.pt"):
        (folder / name).write_bytes(b"unread")
    publish(folder)
    run(NAME)
    assert not {"pytorch_model.bin", "voices.pt"} & set(hub.downloads)


def test_a_name_that_the_hub_lacks(hub, run):
    with pytest.raises(InputError, match=r"unknown model 'team/none'.*hf auth login"):
        run("team/none")


def test_a_busy_mirror_does_not_make_a_file_absent(hub, publish, run, tiny):
    publish(tiny("llama"))
    hub.has_info = False
    hub.busy = {"generation_config.json"}
    with pytest.raises(InputError, match="503"):
        run(NAME)
