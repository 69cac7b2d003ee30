"""One run is one model: what may change on resuming, and what never reaches a file."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import roomread
from roomread import InputError
from roomread.io import digest

CODE = "import my_layers\n\ndef load(**arguments):\n    return lambda request: 'A'\n"


@pytest.fixture
def run(many, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    Path("mine.py").write_text(CODE)
    Path("my_layers.py").write_text("WIDTH = 1\n")
    monkeypatch.delitem(sys.modules, "my_layers", raising=False)
    data = many(4)

    def call(same_model=False, **arguments):
        options = {"inputs": "none", "model_args": arguments, "max_requests": 1, "same_model": same_model}
        return roomread.run("social_iq", data=data, model="python:mine.py:load", out="run", **options)

    return call


def stored():
    return "".join(path.read_text() for path in Path("run").glob("*.json*"))


@pytest.mark.parametrize("name", ["answer_token", "token", "sort_key", "signature"])
def test_an_argument_that_may_be_a_secret_is_stored_as_a_hash_and_must_stay(name, run):
    run(**{name: "first-value"})
    assert run(**{name: "first-value"})["counts"]["answered"] == 2
    with pytest.raises(InputError, match=f"the argument {name} changed"):
        run(**{name: "second-value"})
    assert "-value" not in stored()


@pytest.mark.parametrize("name", ["api_key", "hf_token", "password", "X-Api-Key"])
def test_a_credential_may_change(name, run):
    run(**{name: "first-value"})
    assert run(**{name: "second-value"})["counts"]["answered"] == 2
    assert name not in stored()


@pytest.mark.parametrize(
    ("file", "named"),
    [
        ("mine.py", "mine.py"),
        ("my_layers.py", "my_layers.py"),
        ("step/model.safetensors", "the checkpoint of folder"),
        ("head.txt", "the checkpoint of head"),
    ],
)
def test_changed_code_or_weights_do_not_resume_unless_that_is_stated(file, named, run):
    Path("step").mkdir()
    for name in ("step/model.safetensors", "head.txt"):
        Path(name).write_text("1")
    arguments = {"folder": "step", "head": "head.txt"}
    run(**arguments)
    Path(file).write_text(Path(file).read_text() + "\n# changed\n")
    with pytest.raises(InputError, match=f"{named} changed.*--same-model"):
        run(**arguments)
    run(same_model=True, **arguments)
    results = run(**arguments)
    assert results["counts"]["answered"] == 3
    assert f"{named} changed" in " ".join(results["notes"])


def test_a_file_that_the_model_writes_is_no_checkpoint(run):
    for number in range(3):
        results = run(output="calls.txt", folder=".")
        Path("calls.txt").write_text(str(number))
    assert results["counts"]["answered"] == 3


def test_a_run_that_recorded_neither_files_nor_hashes_resumes(run):
    run(answer_token="A")
    record = json.loads(Path("run/run.json").read_text())
    del record["model"]["files"], record["model"]["identity"]["arguments"]["answer_token"]
    Path("run/run.json").write_text(json.dumps(record))
    assert run(answer_token="A")["counts"]["answered"] == 2
    with pytest.raises(InputError, match="answer_token"):
        run(answer_token="B")


def test_a_judge_whose_code_changed_grades_again_and_one_from_the_first_release_does_not(mime, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = "def load():\n    return lambda request: {}\n"
    Path("judge.py").write_text(code.format(True))
    spec = "python:judge.py:load"
    roomread.run("mimeqa", data=mime, inputs="none", limit=1, model=str, judge=spec, out="run")
    record = json.loads(Path("run/run.json").read_text())
    first_id = digest([{"spec": spec, "arguments": {}}, None])
    verdicts = Path("run/verdicts.jsonl").read_text().replace(record["judges"][0]["id"], first_id)
    Path("run/verdicts.jsonl").write_text(verdicts)
    Path("run/run.json").write_text(json.dumps({**record, "judges": [{"name": spec, "id": first_id}]}))
    roomread.score("run", judge=spec)
    assert Path("run/verdicts.jsonl").read_text() == verdicts
    Path("judge.py").write_text(code.format("False  # stricter"))
    assert roomread.score("run", judge=spec)["metrics"]["accuracy"]["value"] == 0


def test_a_number_like_argument_stays_as_it_was_typed_where_it_is_a_name(many, cli, tmp_path):
    (tmp_path / "typed.py").write_text(
        "def load(revision, label: str, scale, rate=1.0):\n"
        "    return lambda request: repr([revision, label, scale, rate])\n"
    )
    typed = ["revision=1.10", "label=1234e56", "scale=0.50", "rate=1e-4"]
    options = ["--data", many(1), "--inputs", "none", *(word for pair in typed for word in ("--model-arg", pair))]
    cli("run", "social_iq", "--model", f"python:{tmp_path / 'typed.py'}:load", "--out", tmp_path / "run", *options)
    assert list(roomread.items(tmp_path / "run").reply) == ["['1.10', '1234e56', 0.5, 0.0001]"]


@pytest.mark.parametrize("before", [" ", "\n", "\t", "密钥是", "KEY_", "\\n"])
def test_a_key_in_a_reply_never_reaches_a_submission(before, many, tmp_path):
    key = "sk-" + "a1" * 12
    roomread.run("social_iq", data=many(1), inputs="none", model=lambda _: f"A.{before}{key}", out=tmp_path / "run")
    (file,) = roomread.submit(tmp_path / "run")["files"]
    assert json.loads(Path(file).read_text().splitlines()[1])["reply"] == f"A.{before}[key]"


def test_a_clip_that_is_replaced_during_a_run_gives_no_reply_under_the_old_hash(siq, clips, tmp_path):
    video = siq / "siq2" / "video" / "-v0.mp4"

    def model(request):
        if request.key == "-v0_q1" and not (tmp_path / "was.mp4").exists():
            video.rename(tmp_path / "was.mp4")
            shutil.copy(clips / "red.mp4", video)
        return "A"

    options = {"data": siq, "model": model, "name": "m", "limit": 4, "out": tmp_path / "run"}
    results = roomread.run("social_iq", **options)
    assert (results["counts"]["answered"], results["counts"]["failed"]) == (3, 1)
    assert "changed during the run" in " ".join(results["notes"])
    with pytest.raises(InputError, match="Put that file back"):
        roomread.run("social_iq", **options)
    shutil.copy(tmp_path / "was.mp4", video)
    assert roomread.run("social_iq", **options)["complete"]


def test_a_change_within_a_models_package_is_seen(many, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    package = tmp_path / "our_lab"
    package.mkdir()
    (package / "__init__.py").write_text("from our_lab.model import load\n")
    (package / "model.py").write_text("from .letters import LETTER\n\ndef load():\n    return lambda _: LETTER\n")
    (package / "letters.py").write_text("LETTER = 'A'\n")
    options = {"data": many(2), "inputs": "none", "model": "python:our_lab:load"}
    roomread.run("social_iq", max_requests=1, out=tmp_path / "run", **options)
    (package / "letters.py").write_text("LETTER = 'B'  # tuned\n")
    with pytest.raises(InputError, match=r"our_lab/letters\.py changed"):
        roomread.run("social_iq", out=tmp_path / "run", **options)
    assert roomread.run("social_iq", out=tmp_path / "new", **options)["metrics"]["accuracy"]["value"] == 0


def test_a_judge_that_writes_a_file_of_its_own_grades_once(mime, tmp_path):
    (tmp_path / "caching.py").write_text(
        "def load(cache):\n    return lambda request: open(cache, 'a').write('x') and 'Yes'\n"
    )
    judge = {"judge": f"python:{tmp_path / 'caching.py'}:load", "judge_args": {"cache": str(tmp_path / "seen.txt")}}
    for _ in range(3):
        roomread.run("mimeqa", data=mime, inputs="none", limit=1, model=str, name="m", out=tmp_path / "run", **judge)
    assert len((tmp_path / "run" / "verdicts.jsonl").read_text().splitlines()) == 1
