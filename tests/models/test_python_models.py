"""A user's own function or object as the model."""

import sys
from types import SimpleNamespace

from scipy.io import wavfile

import roomread
from roomread import Reply
from roomread.models import ask, open_model

from support import omni_data
from support.paths import ROOT
from support.prompts_seen import request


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


def test_the_manuals_adapter_runs(clips, tmp_path, monkeypatch):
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
