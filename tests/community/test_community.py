import json
import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest
import yaml
from huggingface_hub import RepoCard, parse_eval_result_entries
from packaging.requirements import Requirement

import roomread
from roomread import InputError
from roomread.app.submit_tab import send
from roomread.community import submissions

from support import omni_data
from support.paths import ROOT

ONE_CALL = {
    "choice_accuracy": {"predictions": ["A"], "references": ["A"]},
    "cue_overlap": {"predictions": ["AB"], "references": ["AB"]},
    "emotion_alignment": {"predictions": [[1, 0]], "references": [[2, 1]]},
    "judged_accuracy": {"predictions": [True]},
    "paired_difference": {"predictions1": [0], "predictions2": [1]},
    "rater_agreement": {"ratings": [["a", "a"], ["b", "b"]]},
    "relationship_accuracy": {"predictions": [1], "references": [1]},
    "response_quality": {"predictions": [[100]], "decisions": [True]},
    "scale_agreement": {"predictions": [1, 2, 3], "references": [2, 3, 4]},
    "turn_decision": {"predictions": [True], "references": [True]},
    "turn_timing": {"predictions": [3], "references": [3]},
}


def without_roomread(script, *arguments, **environment):
    script = f"import sys; sys.modules['roomread'] = None; import datasets, evaluate, json\n{script}"
    command = [sys.executable, "-c", script, *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment}, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


def test_one_dry_run_gives_every_module_and_dataset(shared, tmp_path, cli):
    sources = {name: shared / "official" / name for name in ("social_iq", "intentqa", "pivots", "meld")}
    sources |= {name: shared / "practice" / name for name in ("mimeqa", "socialomni", "emotion")}
    command = ["publish", "--namespace", "lab", "--dry-run", tmp_path / "hub", "--json"]
    command += [
        word for name, path in sources.items() for word in ("--data", f"{name}={path}", "--may-redistribute", name)
    ]
    assert cli(*command).json["skipped"] == {}
    script = f"""
from pathlib import Path
root = Path(sys.argv[1])
scores = [next(iter(evaluate.load(str(root / "spaces/lab" / n)).compute(**given).values()))
          for n, given in {ONE_CALL}.items()]
rows = {{p.name: [sum(datasets.load_dataset(str(p), c).num_rows.values())
                 for c in datasets.get_dataset_config_names(str(p))]
        for p in (root / "datasets/lab").iterdir()}}
print(json.dumps([scores, rows]))"""
    scores, rows = without_roomread(script, tmp_path / "hub", HF_HOME=str(tmp_path / "home"))
    assert scores == [1, 1, 1, 1, 1, 1, 1, 100, 1, 1, 1]
    assert {name: sorted(sizes) for name, sizes in rows.items()} == {
        **{"social_iq": [943], "intentqa": [12], "pivots": [2, 2, 35], "meld": [1031, 2610], "mimeqa": [16]},
        **{"socialomni": [4, 5], "emotion": [5], "roomread-results": [13]},
    }
    assert set(cli(*command).json["repositories"].values()) == {"unchanged"}
    cards = {path.parent.name: RepoCard.load(path).data for path in (tmp_path / "hub" / "spaces").glob("*/*/README.md")}
    assert [name for name, card in cards.items() if card["sdk"] != "static"] == ["roomread"]


def test_the_space_installs_everything_that_its_copy_of_the_package_needs():
    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    lines = (ROOT / "spaces/roomread/requirements.txt").read_text().splitlines()
    installed = {Requirement(line).name for line in lines if not line.startswith("#")}
    assert {Requirement(line).name for line in needed} - installed == set()


def test_only_what_may_be_passed_on_is_published(siq, mime, tmp_path):
    found = roomread.publish(
        namespace="lab", data={"social_iq": siq, "mimeqa": mime}, widgets=True, dry_run=tmp_path / "hub"
    )
    assert "--may-redistribute mimeqa" in found["skipped"]["mimeqa"]
    assert "was not found" in found["skipped"]["socialomni"]
    assert not list((tmp_path / "hub").rglob("*.mp4")) + list((tmp_path / "hub").rglob("*.vtt"))
    assert (tmp_path / "hub/datasets/lab/social_iq/loading_script/social_iq.py").is_file()
    assert (tmp_path / "hub/spaces/lab/turn_timing/app.py").is_file()
    for name in ("mimeqa", "socialomni", "pivots", "emotion"):
        files = {path.name for path in (tmp_path / "hub/datasets/lab" / name).rglob("*.*")}
        assert files == {"README.md", f"{name}.py", "eval.yaml", "roomread.json"}
    # A source that is not at hand the next time keeps its published rows.
    roomread.publish(namespace="lab", dry_run=tmp_path / "hub")
    assert list((tmp_path / "hub/datasets/lab/social_iq").rglob("*.parquet"))


def test_an_account_without_a_paid_plan_is_published_whole(hub, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_maintainer")
    hub.free_hardware = set()
    found = roomread.publish(namespace="lab", widgets=True)
    assert (set(found["repositories"].values()), hub.hardware) == ({"uploaded"}, {})
    assert "static leaderboard" in found["notes"][0]
    assert b"GPT-4o" in hub.repos["spaces/lab/roomread"]["main"]["index.html"]
    hub.free_hardware = {"zero-a10g"}
    roomread.publish(namespace="lab")
    assert (hub.hardware, "app.py" in hub.repos["spaces/lab/roomread"]["main"]) == (
        {"spaces/lab/roomread": "zero-a10g"},
        True,
    )


def test_publishing_twice_changes_nothing_and_what_is_published_runs(hub, siq, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_maintainer")
    options = {"namespace": "lab", "data": {"social_iq": siq}, "may_redistribute": ["social_iq"]}
    assert set(roomread.publish(**options)["repositories"].values()) == {"uploaded"}
    hub.repos["datasets/lab/roomread-results"]["main"]["submissions/theirs.jsonl"] = b"{}"
    commits = hub.commits
    assert (set(roomread.publish(**options)["repositories"].values()), hub.commits) == ({"unchanged"}, commits)
    results = roomread.run(
        "social_iq", data="lab/social_iq", model=lambda r: "A" * len(r.visuals), out=tmp_path / "run"
    )
    assert results["metrics"]["accuracy"]["value"] == 8 / 12
    script = "print(json.dumps(evaluate.load('lab/turn_decision').compute(predictions=[1], references=[1])))"
    assert (
        without_roomread(script, HF_ENDPOINT=hub.url, HF_HOME=str(tmp_path / "home"), no_proxy="127.0.0.1")["f1"] == 1
    )
    hub.repos["datasets/lab/social_iq"] = {"main": {"my_own.csv": b""}}
    with pytest.raises(InputError, match="roomread did not publish it"):
        roomread.publish(**options)


@pytest.fixture
def core(tmp_path):
    turns = [omni_data.interaction(n, speak=n % 4 > 0, line=f"Line {n}") for n in range(1, 201)]
    return omni_data.write(tmp_path / "data" / "socialomni", turns=turns)


@pytest.fixture
def submitted(core, tmp_path):
    def call(name="m", task="socialomni/when", reply="Yes", to=tmp_path / "box", statement=(), **options):
        folder = tmp_path / "runs" / str(len(list(tmp_path.glob("runs/*"))))
        roomread.run(task, data=core, model=lambda request: reply, name=name, inputs="none", out=folder, **options)
        return roomread.submit(folder, to=to, **dict(statement))

    return call


def edited(path, change):
    lines = [json.loads(line) for line in Path(path).read_text().splitlines()]
    change(lines)
    Path(path).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def test_a_submission_holds_no_path_or_key_and_its_claims_are_not_trusted(submitted, core, tmp_path):
    key = "sk-" + "a" * 30
    (path,) = submitted(name=str(tmp_path / "lora" / "step-900"), reply=f"Yes. {key}", statement={"weights": "open"})[
        "files"
    ]
    assert not any(secret in Path(path).read_text() for secret in (str(tmp_path), key))
    results = roomread.verify(edited(path, lambda lines: lines[0]["claimed"].update(accuracy=0.99)), data=core)
    assert (results["model"], results["metrics"]["accuracy"]["value"], results["ranked"]) == (
        "lora/step-900",
        0.75,
        True,
    )
    assert "claims 0.99 for accuracy" in results["notes"][0]
    assert (results["statement"]["weights"], "cannot show" in results["notes"][-1]) == ("open", True)


def test_judged_figures_wait_for_the_verifiers_judge(submitted, core, cli):
    (path,) = submitted(task="socialomni/how", judge=lambda request: "100")["files"]
    done = cli("verify", path, "--data", core, "--json")
    assert (done.status, done.json["verified"], done.json["metrics"]["q_joint"]["value"]) == (3, False, None)
    assert roomread.verify(path, data=core, judge=lambda request: "25")["metrics"]["q_joint"]["value"] == 25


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


def test_nothing_in_a_submission_is_run_or_opened(mime, tmp_path):
    (tmp_path / "trap.py").write_text(f"open({str(tmp_path / 'sprung')!r}, 'w')")
    spec = f"python:{tmp_path / 'trap.py'}:load"
    roomread.run("mimeqa", data=mime, model="baseline:commonest", out=tmp_path / "run")
    (path,) = roomread.submit(tmp_path / "run")["files"]

    def change(lines):
        lines[0].update(model=spec[-100:], judges=[{"spec": spec}], data={"source": "/nowhere"})
        lines[0]["settings"].update(actions="/no/such/file.csv", asr=spec)

    assert (
        roomread.verify(edited(path, change), data=mime, judge=lambda request: True)["metrics"]["accuracy"]["value"]
        == 1
    )
    assert not (tmp_path / "sprung").exists()


def test_every_kind_of_run_verifies_to_its_own_scores(clips, tmp_path):
    from support import sample_runs

    _, _, third, ablation = sample_runs.write(tmp_path, clips / "base.mp4")
    for folder in (third, ablation / "base"):
        roomread.submit(folder, to=tmp_path / "box")
    verified = roomread.verify(tmp_path / "box", data=tmp_path / "data")["tasks"].values()
    assert len(verified) == 6
    assert not any("claims" in note for each in verified for note in each["notes"])
    assert not any(each["ranked"] for each in verified)


def test_boards_hold_like_with_like(submitted, core, tmp_path, page):
    submitted("<b>open</b>", statement={"weights": "open"})
    submitted("closed", reply="No", statement={"weights": "proprietary"})
    submitted("by the paper", reply="A", protocol="paper")
    submitted("short", limit=5)
    (tmp_path / "box" / "submissions" / "broken.jsonl").write_text("[")
    found = roomread.leaderboard(tmp_path / "box", data=core, out=tmp_path / "site")
    assert [each["file"] for each in found["refused"]] == ["submissions/broken.jsonl"]
    task = json.loads((tmp_path / "site" / "leaderboard.json").read_text())["tasks"]["socialomni/when"]
    assert sorted([entry["model"] for entry in board["entries"]] for board in task["boards"]) == [
        ["<b>open</b>", "closed"],
        ["by the paper"],
    ]
    assert ([entry["why_unranked"] for entry in task["unranked"]], task["reported"]["GPT-4o"]["accuracy"]["value"]) == (
        ["partial"],
        0.505,
    )
    page.goto((tmp_path / "site" / "index.html").as_uri())
    page.locator("nav [data-go='socialomni/when']").click()
    page.get_by_label("Weights").select_option("open")
    boards = [board.locator("tr[data-row]:visible").all_inner_texts() for board in page.locator(".board:visible").all()]
    assert [row.split()[:3] for row in boards[0]] == [["1", "<b>open</b>", "75.0"]]
    assert ("Qwen" in str(boards), "GPT-4o" in str(boards)) == (True, False)


def entries_in(site):
    tasks = json.loads((site / "leaderboard.json").read_text())["tasks"].values()
    return [entry for task in tasks for board in task["boards"] for entry in board["entries"]]


def test_a_resubmitted_run_replaces_its_row(submitted, core, tmp_path):
    submitted(reply="Yes")
    (latest,) = submitted(reply="No", statement={"link": "https://example.org/m"})["files"]
    submitted(limit=5)
    shutil.copy(latest, Path(latest).with_name("zz.jsonl"))
    found = roomread.leaderboard(tmp_path / "box", data=core, out=tmp_path / "site")
    (entry,) = entries_in(tmp_path / "site")
    assert (entry["metrics"]["accuracy"]["value"], entry["link"]) == (0.25, "https://example.org/m")
    assert [each["why"] for each in found["refused"]] == ["It is a copy of another submission."]
    assert sum("replaced by" in each["why_unranked"] for each in found["submissions"]) == 2


def test_verdicts_stay_without_a_judge_and_the_site_holds_no_text_of_the_data(submitted, core, tmp_path):
    submitted(task="socialomni/how", reply="Yes, a private reply")
    site, calls = tmp_path / "site", []

    def judge(request):
        return calls.append(request) or "75"

    judge.name = "strict"
    for own in (judge, None, judge):
        roomread.leaderboard(tmp_path / "box", data=core, out=site, judge=own)
        assert [entry["metrics"]["q_joint"]["value"] for entry in entries_in(site)] == [75]
    assert len([each for each in calls if each.key != "trial"]) == 150
    public = "".join(path.read_text() for path in site.rglob("*") if path.is_file())
    assert ("Line 1" in public, "private reply" in public, str(tmp_path) in public) == (False, False, False)


def test_a_site_in_format_1_keeps_its_verdicts_and_loses_its_text(submitted, core, tmp_path):
    def judge(request):
        return "50"

    judge.name, site = "strict", tmp_path / "site"
    (path,) = submitted(task="socialomni/how", judge=judge)["files"]
    shutil.copytree(tmp_path / "runs" / "0", site / ".verified" / submissions.read(Path(path)).content_hash)
    task = {"boards": [{"terms": {"judges": ["strict"]}, "entries": []}], "unranked": []}
    (site / "leaderboard.json").write_text(json.dumps({"format": 1, "tasks": {"socialomni/how": task}}))
    roomread.leaderboard(tmp_path / "box", data=core, out=site)
    assert [entry["metrics"]["q_joint"]["value"] for entry in entries_in(site)] == [50]
    assert not (site / ".verified").exists()


def test_a_failed_rebuild_keeps_the_old_board(hub, submitted, core, tmp_path, cli):
    submitted()
    hub.repo_id, hub.folder = "alexisty/SocialOmni", core
    command = ["leaderboard", tmp_path / "box", "--out", tmp_path / "site"]
    assert cli(*command, "--data", core).status == 0
    before = {path: path.read_bytes() for path in (tmp_path / "site").glob("*.*")}
    hub.repo_id = None
    done = cli(*command)
    assert (done.status, "The leaderboard is as it was" in done.err) == (2, True)
    assert {path: path.read_bytes() for path in before} == before


def test_a_packed_file_is_submitted_as_it_is(submitted, tmp_path):
    (path,) = submitted(statement={"weights": "open"})["files"]
    (copy,) = roomread.submit(path, to=tmp_path / "other")["files"]
    assert Path(copy).read_bytes() == Path(path).read_bytes()
    (copy,) = roomread.submit(path, to=tmp_path / "other", size="7B")["files"]
    assert submissions.read(Path(copy)).header.statement == {
        "weights": "open",
        "size": "7B",
        "trained_on_benchmark": "not stated",
    }


@pytest.mark.parametrize("name", ["replies.jsonl", "items.jsonl", "results.json", "run.json"])
def test_a_runs_own_file_is_told_from_a_submission(name, submitted, tmp_path):
    submitted()
    with pytest.raises(InputError, match=rf"is a run's .*{name}.* Give the .jsonl file that `roomread submit RUN`"):
        roomread.verify(tmp_path / "runs" / "0" / name)


def test_a_pull_request_is_opened_checked_and_ranked_once_merged(hub, submitted, core, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_submitter")
    repo = hub.repos["datasets/lab/results"] = {"main": {"README.md": b"Results"}}
    assert submitted(to="lab/results")["pull_request"].endswith("/discussions/1")
    repo["refs/pr/2"] = {**repo["main"], "leaderboard.json": b"{}"}
    options = {"data": core, "out": tmp_path / "site"}
    found = roomread.leaderboard("lab/results", **options)
    assert [(each["pull_request"], each["ranked"]) for each in found["submissions"]] == [(1, True)]
    assert [each["pull_request"] for each in found["refused"]] == [2]
    assert json.loads((tmp_path / "site" / "leaderboard.json").read_text())["tasks"] == {}
    repo["main"] = repo["refs/pr/1"]
    roomread.leaderboard("lab/results", push=True, **options)
    assert list(json.loads(repo["main"]["leaderboard.json"])["tasks"]) == ["socialomni/when"]

    (path,) = submitted("from the Space")["files"]
    with pytest.raises(InputError, match="Sign in"):
        send(path, core, "lab/results", None)
    assert send(path, core, "lab/results", "hf_visitor").endswith("/discussions/3")
    assert hub.tokens[-1] == "Bearer hf_visitor"


def test_the_hubs_own_entry(submitted, tmp_path):
    submitted(statement={"eval_results": tmp_path / "model"})
    (entry,) = parse_eval_result_entries(
        yaml.safe_load((tmp_path / "model/.eval_results/socialomni_when.yaml").read_text())
    )
    assert (entry.dataset_id, entry.value, "95% interval" in entry.notes) == ("alexisty/SocialOmni", 75, True)
    submitted(statement={"eval_results": tmp_path / "model", "benchmarks": "lab"})
    (entry,) = yaml.safe_load((tmp_path / "model/.eval_results/socialomni_when.yaml").read_text())
    roomread.publish(namespace="lab", dry_run=tmp_path / "hub")
    listed = yaml.safe_load((tmp_path / "hub/datasets" / entry["dataset"]["id"] / "eval.yaml").read_text())["tasks"]
    assert entry["dataset"]["task_id"] in [task["id"] for task in listed]
    with pytest.raises(InputError, match="partial"):
        submitted(limit=3, statement={"eval_results": tmp_path / "model"})


def test_the_notebook_runs():
    names = {}
    for cell in json.loads((ROOT / "examples" / "own_loop.ipynb").read_text())["cells"]:
        if cell["cell_type"] == "code":
            exec("".join(cell["source"]), names)
    assert (len(names["images"]), len(names["sound"]), names["scores"]["accuracy"]) == (4, 64000, 1)
