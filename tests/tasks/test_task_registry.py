"""Which tasks there are, and what `all` stands for."""

import json

import pytest

import roomread
from roomread.tasks import registry


@pytest.mark.parametrize("built_in", registry.BENCHMARKS, ids=lambda benchmark: benchmark.name)
def test_a_benchmarks_name_selects_its_tasks(built_in):
    assert [type(task) for task in registry.select(built_in.name).tasks] == list(built_in.tasks)


@pytest.mark.parametrize("built_in", registry.BENCHMARKS, ids=lambda benchmark: benchmark.name)
def test_a_benchmarks_columns_plots_and_questions_name_its_own_tasks(built_in):
    named = {user.task for user in (*built_in.columns, *built_in.task_plots, *built_in.visitor_questions)}
    assert named - {None} <= {task.name for task in built_in.tasks}


def test_all_runs_what_is_at_hand_and_says_what_is_not(hub, mime, siq, tmp_path, cli):
    finished = cli(
        "run", "all", "--data", tmp_path, "--model", "baseline:commonest", "--out", tmp_path / "run", "--json"
    )
    assert finished.status == 3  # MimeQA has no verdicts yet
    assert list(finished.json["tasks"]) == ["mimeqa", "social_iq"]
    assert "JoseponLee/IntentQA" in finished.json["skipped"]["intentqa"]
    assert finished.json["tasks"]["social_iq"] == json.loads((tmp_path / "run/social_iq/results.json").read_text())
    again = roomread.score(tmp_path / "run", judge=lambda request: True)["tasks"]
    assert [results["complete"] for results in again.values()] == [True, True]


def test_another_package_adds_a_task(siq, tmp_path, monkeypatch, caplog):
    site = tmp_path / "site"
    (site / "extra-1.dist-info").mkdir(parents=True)
    (site / "extra-1.dist-info" / "METADATA").write_text("Name: extra\nVersion: 1\n")
    (site / "extra-1.dist-info" / "entry_points.txt").write_text(
        "[roomread.tasks]\nloud = extra_tasks:Loud\nbroken = extra_tasks:Absent\n"
    )
    (site / "extra_tasks.py").write_text(
        "from roomread.tasks import ChoiceTask\n"
        "class Loud(ChoiceTask):\n"
        "    name, summary, dataset, split = 'loud', 'In capitals', 'social_iq', 'validation'\n"
        "    def question(self, row, config): return row['question'].upper()\n"
    )
    monkeypatch.syspath_prepend(site)
    assert "loud" in registry.all_tasks()
    assert "broken" in caplog.text

    def model(request):
        return "B" if "QUESTION" in request.text else "A"

    results = roomread.run("loud", data=siq, model=model, out=tmp_path / "run")
    assert results["metrics"]["accuracy"]["value"] == 4 / 12
