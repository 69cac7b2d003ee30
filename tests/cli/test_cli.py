import json
import subprocess
import sys

import pytest

from roomread.cli import doctor
from roomread.demo.clips import SCENES, draw
from roomread.errors import SetupError
from roomread.media.codec import explain_import_failure


@pytest.mark.parametrize("command", ["--help", "list"])
def test_quick_commands_import_nothing_heavy(command):
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "roomread", command], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "roomread.cli.main" in imported
    assert not imported & {"torch", "transformers", "datasets", "evaluate", "numpy", "huggingface_hub"}


def test_list_shows_settings_and_where_data_comes_from(cli):
    assert "hzli1202/MimeQA" in cli("list").out
    assert cli("list", "--json").json["tasks"]["mimeqa"]["settings"]["script"]["default"] == "gpt-4o"


def test_the_table_is_in_percent_and_json_is_the_results_file(siq, tmp_path, cli):
    command = ["run", "social_iq", "--data", siq, "--model", "baseline:commonest", "--out", tmp_path / "run"]
    done = cli(*command)
    assert done.status == 0
    assert next(line for line in done.out.splitlines() if line.startswith("overall")).split()[:3] == [
        *("overall", "12", "66.7")
    ]
    assert "12/12 items" in done.err
    assert cli(*command, "--json").json == json.loads((tmp_path / "run" / "results.json").read_text())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("mimqa", "unknown task 'mimqa'. Did you mean 'mimeqa'?"),
        ("mimeqa --set scrip=x", "unknown setting 'scrip'"),
        ("mimeqa --set script=gpt-4o", "only under --protocol paper"),
        ("mimeqa --model baseline:oracle", "unknown baseline 'oracle'"),
        ("mimeqa --model ./nowhere/model", "unknown model './nowhere/model'"),
        ("mimeqa --model python:nowhere:load", "cannot import nowhere"),
        ("mimeqa --inputs transcript", "mimeqa has no transcript"),
        ("mimeqa --inputs none --frames 4", "--frames has no effect"),
        ("mimeqa --limit 0", "above 0"),
        ("mimeqa --split train", "unknown split 'train'"),
        ("mimeqa --judge-arg dtype=float32", "no effect without --judge"),
        ("social_iq --judge someone/judge", "scored without a judge"),
        ("social_iq", "github.com/abwilf/Social-IQ-2.0-Challenge"),
    ],
)
def test_bad_usage_exits_2_with_the_cause(arguments, message, mime, tmp_path, cli):
    done = cli("run", "--data", mime, "--model", "baseline:random", "--out", tmp_path / "run", *arguments.split())
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert not (tmp_path / "run").exists()


def test_data_cannot_steer_the_terminal(mime, tmp_path, cli):
    (mime / "metadata.csv").write_text((mime / "metadata.csv").read_text().replace("What does", "\x1b[2JWhat does"))
    done = cli("run", "mimeqa", "--data", mime, "--model", "baseline:random", "--out", tmp_path / "run", "--dry-run")
    assert "\\x1b[2JWhat does" in done.out


def test_doctor(cli, monkeypatch):
    assert [check["ok"] for check in cli("doctor", "--json").json["checks"]] == [True] * 4

    def broken():
        raise SetupError(explain_import_failure(OSError("libnvrtc.so.13: cannot open shared object file")))

    monkeypatch.setattr(doctor, "torchcodec", broken)
    done = cli("doctor")
    assert done.status == 2
    assert "torchcodec was built for CUDA and this torch was not. Install" in done.out


@pytest.mark.parametrize("scene", SCENES)
def test_a_generated_clip_shows_what_its_answers_say(scene):
    import numpy as np
    from PIL import ImageColor

    def held_at(progress):
        return np.nonzero((np.asarray(draw(scene, progress)) == ImageColor.getrgb(scene.colour)).all(-1))[1].mean()

    assert (held_at(1) > held_at(0)) == ("right" in scene.questions()[2][3])
    assert (np.asarray(draw(scene, 0))[:10].mean() < 100) == ("night" in scene.questions()[3][3])


@pytest.mark.hub_model
def test_the_demo_prints_intervals_and_says_that_its_clips_are_generated(tiny, tmp_path, cli):
    done = cli("demo", "--out", tmp_path, "--model", tiny("qwen3_vl"), "--judge", "HuggingFaceTB/SmolLM2-135M-Instruct")
    assert done.status == 0, done.out + done.err
    assert "24 items on 6 clips" in done.out
    assert " to " in next(line for line in done.out.splitlines() if line.startswith("overall"))
    assert "The clips are generated" in done.out
    assert "roomread run mimeqa --model" in done.out
    assert "first says yes at 4 s: on time" in next(line for line in done.out.splitlines() if "baseline:pause" in line)
