"""Runs of a `Task` object, and the Hugging Face pieces used by hand."""

import re
import shutil

import numpy as np
import pytest

import roomread
from roomread import InputError
from roomread.tasks import Config, Outcome, Presenter, Template, item_request
from roomread.tasks.mimeqa import MimeQA
from roomread.tasks.social_iq import SocialIQ

from support.own_tables import own_assets, same_words  # noqa: F401
from support.paths import ROOT


class Backwards(SocialIQ):
    name = "backwards"

    def predict(self, row, replies, config):
        return {"A": "B", "B": "A"}.get(replies[-1].text)

    def groups(self, row, config):
        return {"question": row["id"][-2:]}


class LastWord(MimeQA):
    def predict(self, row, replies, config):
        return replies[-1].text.rpartition(": ")[2]


def test_every_command_reads_it_without_its_code(siq, tmp_path, cli):
    runs = [tmp_path / letter for letter in "AB"]
    for run in runs:
        first = roomread.run(Backwards(), data=siq, model=lambda request, run=run: run.name, name=run.name, out=run)
    assert cli("score", runs[1], "--json").json == first
    assert first["metrics"]["accuracy"]["value"] == 8 / 12
    assert cli("compare", *runs, "--json").json["metrics"]["accuracy"]["value"] == pytest.approx(4 / 12)
    assert cli("report", *runs, "--out", tmp_path / "report.html").status == 0
    assert cli("export", *runs, "--table", "main", "--out", tmp_path / "main.md").status == 0
    assert "| backwards accuracy % |" in (tmp_path / "main.md").read_text()
    assert roomread.items(runs[0]).groupby("group_question").score.sum().to_dict() == {"q0": 2, "q1": 2}
    assert roomread.ablate(Backwards(), data=siq, model=lambda request: "B", out=tmp_path / "ablation")["complete"]


def test_a_subclass_keeps_its_own_reading_under_another_judge(mime, tmp_path):
    roomread.run(LastWord(), data=mime, model=lambda request: "I say: A rope.", out=tmp_path / "run")
    assert roomread.score(tmp_path / "run", judge=same_words)["metrics"]["accuracy"]["value"] == 0.5


def test_a_recorded_run_states_a_rubric_that_was_replaced_later(mime, tmp_path):
    roomread.run(LastWord(), data=mime, model=lambda request: "A rope.", protocol="paper", out=tmp_path / "run")
    (tmp_path / "rubric.txt").write_text("Reference answer: {reference}\nCandidate answer: {candidate}")
    results = roomread.score(tmp_path / "run", judge=same_words, prompt=tmp_path / "rubric.txt")
    assert "The judge prompt was replaced." in results["departures"]


def test_an_item_without_a_reference_is_put_into_no_group(siq, tmp_path):
    class ByAnswer(Backwards):
        def reference(self, row, config):
            return None if row["id"].endswith("q1") else "A"

        def groups(self, row, config):
            return {"answer": self.reference(row, config).lower()}

    results = roomread.run(ByAnswer(), data=siq, inputs="none", model=lambda request: "B", out=tmp_path / "run")
    assert results["groups"]["answer"]["a"]["accuracy"]["n"] == 6


def test_an_installed_tasks_scores_do_not_depend_on_its_presenter(siq, tmp_path, monkeypatch):
    class Failing(Presenter):
        def question(self, row):
            raise KeyError("question")

    monkeypatch.setattr(SocialIQ, "presenter", Failing)
    results = roomread.run("social_iq", data=siq, inputs="none", model=lambda request: "A", out=tmp_path / "run")
    assert results["metrics"]["accuracy"]["value"] == 8 / 12


@pytest.mark.parametrize(("prediction", "is_right"), [([1, 0], True), ([1, 1], False)])
def test_an_array_is_right_where_all_of_it_is(prediction, is_right):
    class OneHot(SocialIQ):
        def reference(self, row, config):
            return np.array([1, 0])

    assert Presenter(OneHot(), Config()).is_right(Outcome({}, "answered", np.array(prediction))) is is_right


def test_a_run_without_a_recording_says_what_to_do(siq, tmp_path):
    roomread.run(Backwards(), data=siq, inputs="none", model=lambda request: "B", out=tmp_path / "run")
    (tmp_path / "run" / "task.json").unlink()
    with pytest.raises(InputError, match=r"roomread.score\(RUN, task="):
        roomread.items(tmp_path / "run")
    roomread.score(tmp_path / "run", task=Backwards())
    assert roomread.items(tmp_path / "run").score.sum() == 8


def test_a_run_cannot_name_code_that_its_reader_has_not_used(siq, tmp_path):
    class OwnMetric(Backwards):
        metric = shutil.copytree(ROOT / "metrics" / "choice_accuracy", tmp_path / "mine" / "choice_accuracy")

    roomread.run(OwnMetric(), data=siq, inputs="none", model=lambda request: "B", out=tmp_path / "run")
    assert roomread.items(tmp_path / "run").score.sum() == 8
    shutil.copytree(tmp_path / "mine", tmp_path / "theirs")
    recording = tmp_path / "run" / "task.json"
    recording.write_text(recording.read_text().replace("mine", "theirs"))
    with pytest.raises(InputError, match="needs its task's own metric"):
        roomread.items(tmp_path / "run")


def test_a_dataset_the_parser_and_the_metric_fit_together(siq):
    rows = roomread.load_dataset("social_iq", siq, split="validation")
    replies = ["no idea", *["She is glad."] * 11]
    letters = [roomread.parse_option(reply, row["options"]) for reply, row in zip(replies, rows, strict=True)]
    metric = roomread.load_metric("choice_accuracy")
    for labels in (None, list("ABCD")):
        assert metric.compute(predictions=letters, references=rows["answer"], labels=labels)["accuracy"] == 7 / 12


def counting_task(folder):
    """A task without questions, on the manual's metric."""
    page = (ROOT / "docs" / "adding-a-benchmark.md").read_text(encoding="utf-8")
    (folder / "count_error").mkdir()
    (folder / "count_error/formula.py").write_text(re.search(r"(?s)count_error/formula.*?```python\n(.*?)```", page)[1])

    class Counting(roomread.Task):
        name, summary, dataset, split = "counting", "How many people there are", "social_iq", "validation"
        metric = folder / "count_error"

        def items(self, rows, config):
            return [{name: row[name] for name in ("id", "video_id", "file")} for row in rows]

        def templates(self, config):
            return {self.name: Template("How many?", ())}

        def requests(self, clip, replies, config):
            return [item_request(row, (roomread.Text(row["id"]),), config) for row in clip.rows]

        def predict(self, row, replies, config):
            return int(replies[-1].text) if replies[-1].text.isdigit() else None

        def reference(self, row, config):
            return 2

    return Counting


def test_a_task_needs_no_questions_and_its_metric_only_a_formula(siq, tmp_path, cli):
    def model(request):
        return "some" if request.text.endswith("q0") else request.text[2]

    results = roomread.run(counting_task(tmp_path)(), data=siq, inputs="none", model=model, out=tmp_path / "run")
    # The six clips get the answers 0 to 5.
    assert (results["metrics"]["error"]["value"], results["metrics"]["error"]["n"]) == ((2 + 1 + 0 + 1 + 2 + 3) / 6, 6)
    assert re.search(r"overall +6 +1.500 +0.399 to 2.601", cli("score", tmp_path / "run").out)
    assert cli("report", tmp_path / "run", "--out", tmp_path / "report.html").status == 0
    assert "How many people there are" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_what_a_task_lacks_is_named(siq, tmp_path):
    task, options = counting_task(tmp_path), {"data": siq, "inputs": "none", "model": lambda request: "1"}
    (task.metric / "formula.py").unlink()
    with pytest.raises(InputError, match=r"count_error has no formula\.py"):
        roomread.run(task(), out=tmp_path / "run", **options)
    assert not (tmp_path / "run").exists()
    task.metric, task.judged = "judged_accuracy", True
    with pytest.raises(InputError, match="no question column"):
        roomread.run(task(), judge=same_words, out=tmp_path / "run", **options)


@pytest.mark.parametrize("name", ["fault", "settle", "with_side_files"])
@pytest.mark.parametrize("is_mixin", [False, True])
def test_an_override_that_would_not_be_called_is_refused(name, is_mixin):
    members = {name: lambda *arguments: None}
    bases = (type("Mixin", (), members), MimeQA) if is_mixin else (MimeQA,)
    with pytest.raises(InputError, match=f"Mine defines `{name}`"):
        type("Mine", bases, {} if is_mixin else members)
