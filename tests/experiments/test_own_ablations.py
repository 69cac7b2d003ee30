"""Ablations over a user's own grid, table or conditions."""

import re

import pytest

import roomread
from roomread import InputError
from roomread.tasks.settings import Condition
from roomread.tasks.social_iq import SocialIQ

from support.own_tables import records, save

#: Words that the documents of runs, comparisons and ablations use as keys.
DOCUMENT_KEYS = ["metrics", "run", "judges", "tasks", "skipped", "dry_run", "held_out", "value", "emotion"]


def test_a_grid_has_a_condition_for_each_new_combination(siq, tmp_path):
    def model(request):
        frames = roomread.read_frames(request.visuals[0])
        return "B" if len(frames.seconds) == 2 else "A"

    vary = {"frames": [2, 3], "inputs": "video,video+transcript"}
    document = roomread.ablate("social_iq", data=siq, model=model, vary=vary, frames=3, out=tmp_path / "out")
    gains = {compared["run"]: compared["metrics"]["accuracy"]["value"] for compared in document["comparisons"]}
    assert gains == pytest.approx(
        {
            "frames=2,inputs=video": -1 / 3,
            "frames=2,inputs=video+transcript": -1 / 3,
            "frames=3,inputs=video+transcript": 0,
        }
    )
    assert document["skipped"] == {"frames=3,inputs=video": "it is the same as base."}


def test_a_dry_run_describes_each_condition_and_writes_nothing(siq, tmp_path, cli):
    options = ["--data", siq, "--model", "baseline:random", "--inputs", "none", "--out", tmp_path / "out"]
    finished = cli("ablate", "social_iq", *options, "--vary", "seed=0,1", "--dry-run")
    assert finished.status == 0
    assert finished.out.count("Nothing was asked or written.") == 2
    assert "Skipped seed=0: it is the same as base." in finished.out
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"frame": 4}, "unknown option 'frame'. Did you mean 'frames'"),
        ({"condition": "title"}, "unknown option 'condition'. Did you mean 'conditions'"),
        ({"conditions": "titel"}, "unknown condition 'titel'. Did you mean 'title'"),
        ({"conditions": 3}, "unknown condition '3'"),
        ({"conditions": ["title", None]}, "unknown condition 'None'"),
        ({"vary": "frames=4,8"}, "--vary 'frames=4,8': give a dict"),
        ({"vary": {"frame": [4]}}, "--vary: unknown option 'frame'. Did you mean 'frames'"),
        ({"vary": {"limit": [4]}}, "--vary: unknown option 'limit'"),
        ({"vary": {"frames": []}}, "--vary frames: give at least one value"),
        ({"vary": {"frames": [4, 2.5]}}, "--vary frames=2.5: give a whole number above 0"),
        ({"vary": {"frames": "4,"}}, "--vary frames=: give a whole number above 0"),
        ({"vary": {"frames": None}}, "--vary frames=None: give a whole number above 0"),
        ({"vary": {"thinking": "on,maybe"}}, "--vary thinking=maybe: give on or off"),
        ({"vary": {"inputs": "vidoe"}}, "--vary inputs=vidoe: unknown input 'vidoe'"),
        ({"vary": {"max_pixels": [0]}}, "--vary max_pixels=0: "),
        ({"vary": {"frames": [4], "fps": [1]}}, "--vary frames=4,fps=1: --frames fixes the number of frames"),
        ({"vary": {"actions": ["a/b.csv", "a b.csv"]}}, "--vary actions=a b.csv: another value has the same folder"),
    ],
)
def test_a_bad_argument_is_named_before_any_work(arguments, message, tmp_path):
    with pytest.raises(InputError, match=re.escape(message)):
        roomread.ablate("mimeqa", data=tmp_path, model=lambda request: "A", out=tmp_path / "out", **arguments)
    assert not (tmp_path / "out").exists()


@pytest.fixture
def ablate_table(clips, tmp_path, cli):
    """Runs the command on a table of four questions, grouped by the given columns."""

    def call(columns, *flags):
        table = save(records(**columns), tmp_path / "questions.csv")
        data = ["--data", table, "--media", clips, "--set", f"group_by={','.join(columns)}"]
        model = ["--model", "baseline:random", "--inputs", "none", "--vary", "seed=1"]
        return cli("ablate", "choice", *data, *model, "--out", tmp_path / "out", *flags)

    return call


def test_a_users_column_named_kind_is_an_ordinary_grouping(ablate_table):
    columns = {"kind": ["basic", "basic", "complex", "complex"]}
    document = ablate_table(columns, "--json").json
    assert list(document["comparisons"][0]["groups"]["kind"]) == ["basic", "complex"]
    assert document["tables"] == {}
    assert "kind: basic" not in ablate_table(columns).out


def test_columns_and_groups_may_be_named_like_the_documents_keys(ablate_table, tmp_path, cli):
    columns = {name: ["metrics", "tasks", "judges", "run"] for name in DOCUMENT_KEYS}
    assert ablate_table(columns).status == 0
    compared = cli("compare", tmp_path / "out").out
    scored = cli("score", tmp_path / "out" / "base").out
    for name in DOCUMENT_KEYS:
        assert f"seed=1, {name}: tasks" in compared
        assert f"\n{name}: metrics" in scored


def test_conditions_may_be_named_like_the_documents_keys(siq, tmp_path, cli, monkeypatch):
    names = [*DOCUMENT_KEYS, "on_screen_text"]
    conditions = {name: Condition({"seed": seed}) for seed, name in enumerate(names, 1)}
    monkeypatch.setattr(SocialIQ, "conditions", lambda task: conditions)
    options = ["--data", siq, "--model", "baseline:random", "--inputs", "none", "--limit", 2]
    finished = cli("ablate", "social_iq", *options, "--out", tmp_path / "out")
    assert finished.status == 0
    first_table = finished.out.split("\n\n")[0].splitlines()
    assert [line.split()[0] for line in first_table] == ["social_iq", "base", *names]
