import json
import shutil
from types import SimpleNamespace

import pytest

import roomread
from roomread import InputError, Reply
from roomread.models.hf.backend import TransformersModel
from roomread.runs import judge_client

from support.judges import Judge


@pytest.fixture
def run(mime, tmp_path):
    def call(model=lambda request: "A rope.", **options):
        return roomread.run("mimeqa", data=mime, model=model, name="m", inputs="none", out=tmp_path / "run", **options)

    return call


def accuracy(results):
    return results["metrics"]["accuracy"]["value"]


def test_scores_are_pooled_and_grouped_and_nothing_is_judged_twice(run, tmp_path):
    results = run(judge=(judge := Judge("exact")))
    assert "Between 00:01 and 00:02.5: What does mime 1 pull?" in judge.cases
    assert accuracy(results) == 0.5
    values = {
        grouping: {name: figures["accuracy"]["value"] for name, figures in groups.items()}
        for grouping, groups in results["groups"].items()
    }
    assert values == {"level": {"grounding": 1, "global": 0}, "category": {"grounding": 1, "social_judgment": 0}}
    assert run(judge=judge) == roomread.score(tmp_path / "run") == results
    assert len(judge.cases) == 12


def test_without_a_judge_replies_are_kept_for_later(run, tmp_path, cli):
    results = run()
    assert (accuracy(results), results["complete"], results["counts"]["unjudged"]) == (None, False, 12)
    assert f"roomread score {tmp_path / 'run'} --judge SPEC" in results["notes"][-1]
    assert "overall" not in cli("score", tmp_path / "run").out
    waiting = shutil.copytree(tmp_path / "run", tmp_path / "waiting")
    assert accuracy(roomread.score(tmp_path / "run", judge=Judge("exact"))) == 0.5
    assert "waiting has no judge yet" in cli("compare", tmp_path / "run", waiting).err


@pytest.mark.parametrize("failure", [lambda: 1 / 0, lambda: "", lambda: "Maybe", lambda: Reply("", status="refused")])
def test_a_failed_verdict_is_unjudged_and_tried_again(run, failure):
    results = run(judge=Judge("j", lambda question: failure() if "mime 2" in question else "Yes"))
    assert (accuracy(results), results["counts"]["unjudged"]) == (None, 2)
    assert accuracy(run(judge=(mended := Judge("j", lambda question: "Yes")))) == 1
    assert len(mended.cases) == 2


def test_a_judge_is_tried_before_the_first_question(run):
    def unauthorised(request):
        raise ConnectionError("401 bad key")

    with pytest.raises(InputError, match=r"failed a trial question.*401"):
        run(model=lambda request: pytest.fail("the model was asked"), judge=unauthorised)


def test_an_empty_reply_is_wrong_and_not_judged(run):
    results = run(model=lambda request: "<think>A rope", judge=(judge := Judge("j", lambda question: "Yes")))
    assert (accuracy(results), results["counts"]["unparsed"], judge.cases) == (0, 12, [])


def test_verdicts_of_other_judges_and_rubrics_never_merge(run, tmp_path):
    assert accuracy(run(judge=Judge("kind", lambda question: True))) == 1
    assert accuracy(run(judge=Judge("harsh", lambda question: False))) == 0
    (tmp_path / "rubric.txt").write_text("Q: {question}\nR: {reference}\nC: {candidate}\nSame?")
    assert accuracy(roomread.score(tmp_path / "run", judge=Judge("kind"), prompt=tmp_path / "rubric.txt")) == 0.5
    assert accuracy(roomread.score(tmp_path / "run")) == 0.5


def test_a_panel_votes_and_each_judge_is_shown(run):
    results = run(judge=[Judge("kind", lambda question: True), Judge("harsh", lambda question: False), Judge("exact")])
    assert accuracy(results) == 0.5
    assert [row["accuracy"]["value"] for row in results["tables"]["judges"]] == [1, 0, 0.5]


@pytest.mark.hub_model
def test_a_local_judge_is_read_from_likelihoods_after_the_model_is_freed(run, tiny, tmp_path, monkeypatch):
    loaded, together, load = [], [], TransformersModel.load

    def recording(self):
        load(self)
        loaded.extend([self] * (self not in loaded))
        together.append(sum(model.network is not None for model in loaded))

    monkeypatch.setattr(TransformersModel, "load", recording)
    results = run(model=tiny("llama"), max_tokens=4, limit=2, judge="HuggingFaceTB/SmolLM2-135M-Instruct")
    assert (len(loaded), max(together), results["complete"]) == (2, 1, True)
    lines = [json.loads(line) for line in (tmp_path / "run" / "verdicts.jsonl").read_text().splitlines()]
    assert [line["verdict"] for line in lines] == [
        line["likelihoods"]["Yes"] > line["likelihoods"]["No"] for line in lines
    ]
    assert len(lines) == 2


def test_a_judges_stored_reply_is_read_again_without_asking_it(mime, tmp_path):
    options = {"data": mime, "inputs": "none", "limit": 1, "out": tmp_path / "run"}
    roomread.run("mimeqa", model=str, judge=lambda request: "No.", **options)
    verdicts = tmp_path / "run" / "verdicts.jsonl"
    verdicts.write_text(verdicts.read_text().replace('"verdict": false', '"verdict": true'))
    assert '"verdict": true' in verdicts.read_text()
    assert roomread.score(tmp_path / "run")["metrics"]["accuracy"]["value"] == 0


@pytest.mark.parametrize("choices", [{"Right": True, "Wrong": False}, {"Wrong": 0, "Right": 1}])
def test_a_rubric_of_two_choices_needs_no_yes(choices):
    rubric = judge_client.Rubric(SimpleNamespace(CHOICES=choices, fill=lambda text: text), "?")
    judge = judge_client.Judge(lambda request: roomread.Reply("", "", likelihoods={"Right": 0.6, "Wrong": 0.2}), {})
    assert [line["verdict"] for line in judge.grade(rubric, {"k": {}})] == [choices["Right"]]
