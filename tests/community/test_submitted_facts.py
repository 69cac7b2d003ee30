"""The facts of any task's requests reach the verifier, who trusts none of them."""

import json
import shutil
import sys
from pathlib import Path

import pytest

import roomread
from roomread import InputError

from support.edited_submissions import edited

# It shows the options in reverse, and needs its facts to read a reply. Three have the names of a line's own fields.
TASK = """
from dataclasses import replace
from roomread.tasks import ChoiceTask

FACTS = {"letters": {"A": "B", "B": "A"}, "reply": "a fact", "status": None, "facts": [-1.5, True], "width": 2}

class Swapped(ChoiceTask):
    name, summary, dataset, split = "swapped", "A means B", "social_iq", "validation"

    def requests(self, clip, replies, config):
        return [replace(request, facts=FACTS) for request in super().requests(clip, replies, config)]

    def predict(self, row, replies, config):
        return replies[-1].facts["letters"][replies[-1].text]

    def notes(self, outcomes, config):
        facts = outcomes[0].replies[0].facts
        return [f"The facts are whole: {facts == FACTS}, {facts['width']:g} wide."]
"""


@pytest.fixture
def submission(siq, tmp_path, monkeypatch):
    """Of an installed task with facts of its own. B stands for A, which is right 8 times of 12."""
    site = tmp_path / "site-packages"
    (site / "swapped-1.dist-info").mkdir(parents=True)
    (site / "swapped-1.dist-info" / "METADATA").write_text("Name: swapped\nVersion: 1\n")
    (site / "swapped-1.dist-info" / "entry_points.txt").write_text("[roomread.tasks]\nswapped = swapped_task:Swapped\n")
    (site / "swapped_task.py").write_text(TASK)
    monkeypatch.syspath_prepend(site)
    roomread.run("swapped", data=siq, model=lambda request: "B", name="m", inputs="none", out=tmp_path / "run")
    (path,) = roomread.submit(tmp_path / "run", to=tmp_path / "box")["files"]
    yield Path(path)
    del sys.modules["swapped_task"]


def test_a_tasks_own_facts_survive_packing_and_verifying(submission, siq):
    results = roomread.verify(submission, data=siq)
    assert results["metrics"]["accuracy"]["value"] == 8 / 12
    assert "The facts are whole: True, 2 wide." in results["notes"]


def test_a_fact_named_reply_does_not_replace_the_reply(submission):
    first_reply = json.loads(submission.read_text().splitlines()[1])
    assert (first_reply["reply"], first_reply["status"]) == ("B", "ok")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda line: line.pop("letters"), "replies lack 'letters'"),
        (lambda line: line.update(letters=3), r"cannot be read by its task \(TypeError"),
        (lambda line: line.update(width="wide"), r"cannot be read by its task \(ValueError"),
        (lambda line: line.update(width=-(10**9)), "line 2: a reply's facts"),
        (lambda line: line.update(width=10**9), "line 2: a reply's facts"),
        (lambda line: line.update(width=[{"inner": float("nan")}]), "line 2: a reply's facts"),
        (lambda line: line.update(width="w" * 10_000), "line 2: a reply's facts"),
    ],
)
def test_a_wrong_fact_gets_a_clear_message(submission, siq, change, message):
    edited(submission, lambda lines: change(lines[1]))
    with pytest.raises(InputError, match=message):
        roomread.verify(submission, data=siq)


def test_a_fact_that_breaks_the_scoring_does_not_stop_the_leaderboard(submission, siq, tmp_path):
    broken = shutil.copy(submission, submission.with_name("broken.jsonl"))
    edited(broken, lambda lines: lines[1].update(width="wide"))
    checked = roomread.leaderboard(tmp_path / "box", data=siq, out=tmp_path / "site")
    assert [Path(refusal["file"]).name for refusal in checked["refused"]] == ["broken.jsonl"]
    assert [Path(standing["file"]).name for standing in checked["submissions"]] == [submission.name]
