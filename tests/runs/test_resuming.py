"""Item states, resuming, and what a run survives."""

import json
import shutil
import signal
import subprocess
import sys
import time
import unicodedata

import pytest

import roomread
from roomread import InputError, Reply


class Counting:
    """Answers A, except where `replies` says otherwise."""

    def __init__(self, **replies):
        self.replies, self.asked = replies, []

    def __call__(self, request):
        self.asked.append(request.key)
        reply = self.replies.get(request.key[1:], "A")
        if isinstance(reply, BaseException):
            raise reply
        return reply


@pytest.fixture
def run(siq, tmp_path):
    def call(model, **options):
        return roomread.run("social_iq", model=model, **{"data": siq, "name": "m", "out": tmp_path / "run", **options})

    return call


def test_every_state_is_counted_and_only_failures_are_asked_again(run, siq, clips):
    (siq / "siq2" / "video" / "-v4.mp4").unlink()
    shutil.copy(clips / "trunc.mp4", siq / "siq2" / "video" / "-v5.mp4")
    model = Counting(v0_q0="No idea", v0_q1=Reply("", status="refused"), v1_q1=OSError("Answer: A"))
    results = run(model)
    states = {"answered": 5, "unparsed": 1, "refused": 1, "failed": 1, "missing": 0, "unavailable": 4}
    assert results["counts"] == {"items": 12, **states, "unjudged": 0, "truncated": 0}
    # Of the five answered, the third and the sixth item have B as their answer.
    assert results["metrics"]["accuracy"] == {"value": 3 / 8, "low": None, "high": None, "n": 8}
    assert (results["complete"], results["partial"], results["clusters"]) == (False, True, 4)

    shutil.copy(clips / "base.mp4", siq / "siq2" / "video" / "-v4.mp4")
    results = run(again := Counting())
    assert again.asked == ["-v1_q1", "-v4_q0", "-v4_q1"]
    assert (results["complete"], results["counts"]["unavailable"]) == (True, 2)


def test_a_run_with_no_clip_at_all_is_an_error(run, siq, tmp_path):
    shutil.rmtree(siq / "siq2" / "video")
    with pytest.raises(InputError, match=r"None of the clips.*--media"):
        run(Counting())
    assert not (tmp_path / "run").exists()


def test_a_limit_can_be_raised_and_paths_can_change(run, siq, tmp_path):
    assert run(Counting(), limit=3)["partial"]
    moved = siq.rename(tmp_path / "moved")
    media = (moved / "siq2" / "video").rename(tmp_path / "clips")
    results = run(model := Counting(), data=moved, media=media)
    assert (len(model.asked), results["partial"]) == (9, False)
    assert run(model := Counting(), data=moved, media=media) == results
    assert model.asked == []


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"frames": 3}, "frames was 2, and is now 3"),
        ({"seed": 5}, "seed was 0, and is now 5"),
        ({"max_tokens": 5}, "max-tokens was 64, and is now 5"),
        ({"inputs": "video,transcript"}, "inputs was video, and is now video,transcript"),
        ({"protocol": "paper"}, "protocol was standard, and is now paper"),
        ({"name": "other"}, "model name was m, and is now other"),
    ],
)
def test_changed_settings_are_refused_and_nothing_is_touched(run, tmp_path, change, message):
    run(Counting(), frames=2, limit=2)
    before = {path: path.read_bytes() for path in (tmp_path / "run").glob("*.json*")}
    with pytest.raises(InputError, match=message):
        run(Counting(), **{"frames": 2, **change})
    assert {path: path.read_bytes() for path in before} == before


def test_changed_items_or_clips_are_refused(run, siq, clips, tmp_path):
    run(Counting(), limit=1)
    shutil.copy(clips / "red.mp4", siq / "siq2" / "video" / "-v0.mp4")
    with pytest.raises(InputError, match=r"-v0\.mp4 is not the file"):
        run(Counting())
    questions = siq / "siq2" / "qa" / "qa_val.json"
    questions.write_text(questions.read_text().replace("Question 3", "Question three"))
    for attempt in (lambda: run(Counting()), lambda: roomread.score(tmp_path / "run")):
        with pytest.raises(InputError, match="item -v1_q1 changed"):
            attempt()


def test_a_function_resumes_only_under_a_name(run):
    run(Counting(), name=None, limit=1)
    with pytest.raises(InputError, match="name="):
        run(Counting(), name=None)


def test_an_interrupt_and_a_torn_line_lose_no_finished_reply(run, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        run(Counting(v4_q1=KeyboardInterrupt()))
    replies = tmp_path / "run" / "replies.jsonl"
    replies.write_bytes(replies.read_bytes()[:-20])
    assert roomread.score(tmp_path / "run")["counts"]["missing"] == 4
    assert run(model := Counting())["complete"]
    assert model.asked == ["-v4_q0", "-v4_q1", "-v5_q0", "-v5_q1"]
    assert len([json.loads(line) for line in replies.read_text().splitlines()]) == 12


def test_a_damaged_line_in_the_middle_is_named(run, tmp_path):
    run(Counting())
    replies = tmp_path / "run" / "replies.jsonl"
    replies.write_text(replies.read_text().replace("\n", "\noops\n", 1))
    with pytest.raises(InputError, match=r"replies\.jsonl, line 2: 'oops'"):
        run(Counting())


def test_any_text_survives_the_records(run, tmp_path):
    text = "B\u2028\x00\r\n他\ud83d"
    run(Counting(v0_q0=text), limit=1)
    (line,) = (tmp_path / "run" / "replies.jsonl").read_text().splitlines()
    assert json.loads(line)["reply"] == text


def test_a_dry_run_asks_and_writes_nothing(run, tmp_path):
    plan = run(model := Counting(), frames=3, dry_run=True)
    assert (plan["requests"], plan["clips"], plan["frames"]) == (12, 6, 18)
    assert model.asked == []
    assert not (tmp_path / "run").exists()


STALLING = """
import os, pathlib, time

def load():
    def answer(request):
        if request.key == "-v2_q1" and os.environ.get("STALL"):
            pathlib.Path(os.environ["STALL"]).touch()
            time.sleep(120)
        return "A"
    return answer
"""


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_running_process_holds_the_folder_and_may_be_stopped(stop, status, siq, tmp_path, cli, monkeypatch):
    (tmp_path / "stalling.py").write_text(STALLING)
    command = ["run", "social_iq", "--data", siq, "--inputs", "none", "--out", tmp_path / "run"]
    command += ["--model", f"python:{tmp_path / 'stalling.py'}:load"]
    with monkeypatch.context() as patch:
        patch.setenv("STALL", str(tmp_path / "stalled"))
        process = subprocess.Popen(
            [sys.executable, "-m", "roomread", *command],
            stderr=subprocess.PIPE,
            text=True,
            # A process that was started in the background inherits an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )
    try:
        while not (tmp_path / "stalled").exists():
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        second = cli(*command)
    finally:
        process.send_signal(stop)
        errors = process.communicate()[1]
    assert (second.status, "in use by another" in second.err) == (2, True)
    assert (process.returncode, "Traceback" in errors) == (status, False)
    assert cli(*command, "--dry-run", "--json").json["done"] == 5
    assert cli(*command).status == 0


COUNTING = """
def load():
    def answer(request):
        print(request.key, file=open("calls.txt", "a"), flush=True)
        return "Yes"
    return answer
"""


def test_any_path_to_a_models_file_is_the_same_model(mime, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "m.py").write_text(COUNTING)
    for spec in ("python:./m.py:load", "python:m.py:load", f"python:{tmp_path}/m.py:load", "python:m.py:load"):
        assert roomread.run("mimeqa", data=mime, inputs="none", model=spec, judge=spec, out="run")["complete"]
    assert len((tmp_path / "calls.txt").read_text().split()) == 12 + 1 + 12


def test_names_and_paths_with_decomposed_accents_resume(mime, tmp_path):
    name = unicodedata.normalize("NFD", "Zoé")
    options = {"data": mime.rename(tmp_path / name), "model": str, "out": tmp_path / "run"}
    for spelt in (name, name, "Zoé"):
        assert roomread.run("mimeqa", name=spelt, **options)["counts"]["answered"] == 12
    assert "no longer" not in " ".join(roomread.score(tmp_path / "run")["notes"])
