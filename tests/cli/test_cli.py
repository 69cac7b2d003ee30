"""The command line: what it imports, what it prints, and its exit status."""

import json
import subprocess
import sys

import pytest

import roomread
from roomread.cli import doctor
from roomread.cli.commands import COMMANDS
from roomread.errors import SetupError
from roomread.media.codec import explain_import_failure
from roomread.tasks.social_iq import SocialIQ


def line_with(word, text):
    return next(line for line in text.splitlines() if word in line)


@pytest.fixture
def run_command(siq, tmp_path):
    return ["run", "social_iq", "--data", siq, "--model", "baseline:commonest", "--out", tmp_path / "run"]


@pytest.mark.parametrize(("command", "also_not"), [("--help", {"rich"}), ("list", set())])
def test_quick_commands_import_nothing_heavy(command, also_not):
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "roomread", command], capture_output=True, text=True, check=True
    )
    imported = {line.rpartition("|")[2].strip() for line in process.stderr.splitlines()}
    assert "roomread.cli.main" in imported
    assert not imported & {"torch", "transformers", "datasets", "evaluate", "numpy", "huggingface_hub", *also_not}


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_its_help(command, cli):
    finished = cli(command, "--help")
    assert finished.status == 0
    assert f"usage: roomread {command}" in finished.out


def test_list_shows_where_data_comes_from(cli):
    assert "hzli1202/MimeQA" in cli("list").out


def test_list_as_json_has_each_settings_default(cli):
    settings = cli("list", "--json").json["tasks"]["mimeqa"]["settings"]
    assert settings["script"]["default"] == "gpt-4o"


def test_the_table_is_in_percent_and_progress_goes_to_standard_error(run_command, cli):
    finished = cli(*run_command)
    assert finished.status == 0
    assert line_with("overall", finished.out).split()[:3] == ["overall", "12", "66.7"]
    assert "12/12 items" in finished.err


def test_json_is_the_results_file(run_command, tmp_path, cli):
    printed = cli(*run_command, "--json").json
    assert printed == json.loads((tmp_path / "run" / "results.json").read_text())


def test_an_incomplete_run_exits_3(run_command, cli):
    finished = cli(*run_command, "--max-requests", 2)
    assert finished.status == 3
    assert "The run is incomplete." in finished.out


def test_an_interrupted_run_exits_130_and_says_that_it_resumes(run_command, cli, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(SocialIQ, "requests", interrupt)
    finished = cli(*run_command)
    assert finished.status == 130
    assert "the same command goes on" in finished.err


def test_a_tasks_own_table_may_be_named_judges(run_command, cli, monkeypatch):
    monkeypatch.setattr(SocialIQ, "tables", lambda *_: {"judges": [{"court": "high", "cases": 3}]})
    assert "Judges:\n  court  cases\n  high       3\n" in cli(*run_command).out


def test_submit_prints_each_note_once(cli, monkeypatch):
    submitted = {"files": ["submission.jsonl"], "pull_request": None, "notes": ["Say what the model is."]}
    monkeypatch.setattr(roomread, "submit", lambda **_: submitted)
    assert cli("submit", "run").out == "Wrote submission.jsonl\nSay what the model is.\n"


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
    finished = cli("run", "--data", mime, "--model", "baseline:random", "--out", tmp_path / "run", *arguments.split())
    assert finished.status == 2
    assert finished.out == ""
    assert message in finished.err
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("command", ["verify submission.jsonl", "leaderboard submissions --out board", "app"])
def test_a_bad_concurrency_exits_2_where_only_judges_take_it(command, cli):
    finished = cli(*command.split(), "--concurrency", "many")
    assert finished.status == 2
    assert "--concurrency many: give a whole number" in finished.err


def test_data_cannot_steer_the_terminal(mime, tmp_path, cli):
    metadata = mime / "metadata.csv"
    metadata.write_text(metadata.read_text().replace("What does", "\x1b[2JWhat does"))
    options = ["--data", mime, "--model", "baseline:random", "--out", tmp_path / "run"]
    assert "\\x1b[2JWhat does" in cli("run", "mimeqa", *options, "--dry-run").out


def test_doctor_passes_on_a_working_installation(cli):
    checks = cli("doctor", "--json").json["checks"]
    assert [check["ok"] for check in checks] == [True] * 4


def test_doctor_exits_2_with_the_remedy_for_a_broken_library(cli, monkeypatch):
    def broken():
        raise SetupError(explain_import_failure(OSError("libnvrtc.so.13: cannot open shared object file")))

    monkeypatch.setattr(doctor, "torchcodec", broken)
    finished = cli("doctor")
    assert finished.status == 2
    assert "torchcodec was built for CUDA and this torch was not. Install" in finished.out


@pytest.mark.hub_model
def test_the_demo_prints_intervals_and_says_that_its_clips_are_generated(tiny, tmp_path, cli):
    judge = "HuggingFaceTB/SmolLM2-135M-Instruct"
    finished = cli("demo", "--out", tmp_path, "--model", tiny("qwen3_vl"), "--judge", judge)
    assert finished.status == 0, finished.out + finished.err
    assert "24 items on 6 clips" in finished.out
    assert " to " in line_with("overall  ", finished.out)
    assert "The clips are generated" in finished.out
    assert "roomread run mimeqa --model" in finished.out
    assert "first says yes at 4 s: on time" in line_with("baseline:pause", finished.out)
