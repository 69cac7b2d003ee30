"""A request's facts are saved with its reply, and never replace the record's own fields."""

import json
from dataclasses import replace

import pytest

import roomread
from roomread.tasks.social_iq import SocialIQ

FIELD_NAMES = ["reply", "request", "status", "items", "error", "usage", "clip", "time", "roomread", "ending", "facts"]


def task_with(facts, seen):
    class WithFacts(SocialIQ):
        def requests(self, clip, replies, config):
            return [replace(request, facts=facts) for request in super().requests(clip, replies, config)]

        def predict(self, row, replies, config):
            seen.append(replies[-1].facts)
            return super().predict(row, replies, config)

    return WithFacts()


@pytest.mark.parametrize("name", FIELD_NAMES)
def test_a_fact_may_have_the_name_of_a_field(name, siq, tmp_path):
    facts = {name: "B", "round": 1}
    seen = []
    task = task_with(facts, seen)
    roomread.run(task, data=siq, model=lambda request: "A", inputs="none", out=tmp_path / "run")
    seen.clear()
    results = roomread.score(tmp_path / "run", task=task)
    assert results["metrics"]["accuracy"]["value"] == 8 / 12
    assert seen == [facts] * 12


def test_a_stored_fact_named_facts_stays_one_fact(siq, tmp_path):
    seen = []
    task = task_with({}, seen)
    roomread.run(task, data=siq, model=lambda request: "A", inputs="none", limit=1, out=tmp_path / "run")
    replies = tmp_path / "run" / "replies.jsonl"
    replies.write_text(json.dumps({**json.loads(replies.read_text()), "facts": {"speaker": "Ann"}}) + "\n")
    roomread.score(tmp_path / "run", task=task)
    assert seen[-1] == {"facts": {"speaker": "Ann"}}
