import json
from pathlib import Path

import pytest

import roomread
from roomread import InputError
from roomread.community import submissions

from support import sample_runs
from support.edited_submissions import edited


def test_a_submission_holds_no_path_or_key(submitted, tmp_path):
    key = "sk-" + "a" * 30
    (path,) = submitted(name=str(tmp_path / "lora" / "step-900"), reply=f"Yes. {key}")["files"]
    text = Path(path).read_text()
    assert str(tmp_path) not in text
    assert key not in text
    assert submissions.read(Path(path)).header.model == "lora/step-900"


def test_a_submission_is_scored_by_its_replies_and_not_its_claims(submitted, core):
    (path,) = submitted(statement={"weights": "open"})["files"]
    edited(path, lambda lines: lines[0]["claimed"].update(accuracy=0.99))
    results = roomread.verify(path, data=core)
    assert results["metrics"]["accuracy"]["value"] == 0.75
    assert results["ranked"]
    assert (results["model"], results["statement"]["weights"]) == ("m", "open")
    assert "claims 0.99 for accuracy" in results["notes"][0]
    assert "cannot show" in results["notes"][-1]


def test_judged_scores_wait_for_the_verifiers_judge(submitted, core, cli):
    (path,) = submitted(task="socialomni/how", judge=lambda request: "100")["files"]
    unjudged = cli("verify", path, "--data", core, "--json")
    assert unjudged.status == 3
    assert unjudged.json["verified"] is False
    assert unjudged.json["metrics"]["q_joint"]["value"] is None
    judged = roomread.verify(path, data=core, judge=lambda request: "25")
    assert judged["metrics"]["q_joint"]["value"] == 25


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"concurrency": "many"}, "--concurrency many: give a whole number"),
        ({"judge_args": ["dtype"]}, "--judge-arg: give a dict"),
    ],
)
def test_a_verifiers_bad_option_is_named(options, message, tmp_path):
    with pytest.raises(InputError, match=message):
        roomread.verify(tmp_path, judge="openai:judge", **options)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda lines: lines.pop(), "missing for 1 items, starting with 'video_0200'"),
        (lambda lines: lines.append(lines[1]), "line 202: the reply for 'video_0001' is repeated"),
        (lambda lines: lines.append({**lines[1], "request": "again"}), "repeated"),
        (lambda lines: lines[1].update(items=["video_9"]), "line 2: the id 'video_9' is foreign"),
        (lambda lines: lines[1].update(reply=["Yes"]), "line 2: a reply needs"),
        (lambda lines: lines[0].update(task="../../x"), "unknown task"),
        (lambda lines: lines[0].update(fingerprint="0"), "other socialomni/when data"),
        (lambda lines: lines[0].update(settings=[]), "lacks settings"),
        (lambda lines: lines[0]["settings"].update(items={"a": 1}), "unknown items"),
        (lambda lines: lines[1].update(extra=json.loads("[" * 30 + "]" * 30)), "nested at most 8 deep"),
    ],
)
def test_a_bad_submission_gets_a_clear_message(submitted, core, change, message):
    with pytest.raises(InputError, match=message):
        roomread.verify(edited(submitted()["files"][0], change), data=core)


def test_too_large_a_submission_is_refused_before_it_is_read():
    with pytest.raises(InputError, match="at most 100 MB and 500,000 lines"):
        submissions.parse(b"\n" * 500_001, "big")


def test_a_stated_frame_rate_that_is_no_float_is_ignored(submitted, core):
    (path,) = submitted()["files"]
    edited(path, lambda lines: lines[0]["settings"].update(max_frames=8, fps=-(10**400)))
    assert roomread.verify(path, data=core)["statement"]["frames"] == "8"


def test_nothing_in_a_submission_is_run_or_opened(mime, tmp_path):
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'sprung')!r}, 'w')")
    spec = f"python:{tmp_path / 'trap.py'}:load"
    roomread.run("mimeqa", data=mime, model="baseline:commonest", out=tmp_path / "run")
    (path,) = roomread.submit(tmp_path / "run")["files"]

    def name_the_trap(lines):
        lines[0].update(model=spec[-100:], judges=[{"spec": spec}], data={"source": "/nowhere"})
        lines[0]["settings"].update(actions="/no/such/file.csv", asr=spec)

    results = roomread.verify(edited(path, name_the_trap), data=mime, judge=lambda request: True)
    assert results["metrics"]["accuracy"]["value"] == 1
    assert not (tmp_path / "sprung").exists()


@pytest.mark.slow
def test_every_kind_of_run_verifies_to_its_own_scores(clips, tmp_path):
    runs = sample_runs.write(tmp_path, clips / "base.mp4")
    for folder in (runs.third, runs.ablation / "base"):
        roomread.submit(folder, to=tmp_path / "box")
    verified = roomread.verify(tmp_path / "box", data=tmp_path / "data")["tasks"]
    assert len(verified) == 6
    for results in verified.values():
        assert "claims" not in " ".join(results["notes"])
        assert not results["ranked"]


def test_a_packed_file_is_submitted_as_it_is(submitted, tmp_path):
    (path,) = submitted(statement={"weights": "open"})["files"]
    (copy,) = roomread.submit(path, to=tmp_path / "other")["files"]
    assert Path(copy).read_bytes() == Path(path).read_bytes()


def test_a_packed_file_takes_a_further_statement(submitted, tmp_path):
    (path,) = submitted(statement={"weights": "open"})["files"]
    (copy,) = roomread.submit(path, to=tmp_path / "other", size="7B")["files"]
    statement = submissions.read(Path(copy)).header.statement
    assert statement == {"weights": "open", "size": "7B", "trained_on_benchmark": "not stated"}


@pytest.mark.parametrize("name", ["replies.jsonl", "items.jsonl", "results.json", "run.json"])
def test_a_runs_own_file_is_told_from_a_submission(name, submitted, tmp_path):
    submitted()
    with pytest.raises(InputError, match=rf"is a run's .*{name}.* Give the .jsonl file that `roomread submit RUN`"):
        roomread.verify(tmp_path / "runs" / "0" / name)
