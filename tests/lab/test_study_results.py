"""Ratings that change after a run, rating scales, and the results for a journal."""

import json
import random
import re
import shutil

import docx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import roomread
from roomread import InputError
from roomread.lab.journal import apa
from roomread.tasks.emotion.labels import STUDY_LABELS
from roomread.tasks.emotion.scales import read_rating

from support import study_data
from support.files import write_csv


def import_study(folder, people, **options):
    study_data.psychopy(study_data.lines(folder / "study"), study_data.answers(people))
    roomread.import_emotion(folder / "study", out=folder / "dataset", scales={"valence": "1:9"}, **options)
    return folder / "dataset"


def simulated(skill, calls=None):
    def answer(request):
        dialogue, number = re.match(r"(\w+)-(\d)", request.key).groups()
        draw = random.Random(request.key + request.text + str(skill))
        (calls if calls is not None else []).append(request.key)
        if "Rate the valence" in request.text:
            return f"{int(number) * 2} out of 9"
        is_right = draw.random() < skill * (1 if "conversation so far" in request.text else 0.5)
        return study_data.truth((dialogue, int(number), "recognition")) if is_right else draw.choice(STUDY_LABELS.names)

    return answer


def test_new_ratings_reuse_the_replies_and_only_new_utterances_are_asked(tmp_path):
    calls, run = [], tmp_path / "run"
    options = {"model": simulated(0.6, calls), "name": "m", "inputs": "transcript", "settings": {"samples": 2}}
    roomread.run("emotion", data=import_study(tmp_path / "few", [9]), out=run, **options)
    assert len(calls) == 2 * (5 + 3 + 5)
    calls.clear()
    more = import_study(tmp_path / "more", range(1, 11))
    rescored = roomread.score(run, data=more)["tasks"]["emotion/recognition"]
    assert (rescored["counts"]["answered"], rescored["counts"]["missing"], calls) == (5, 13, [])
    resumed = roomread.run("emotion", data=more, out=run, **options)["tasks"]
    assert len(calls) == 2 * (13 + 9 + 13)
    fresh = roomread.run("emotion", data=more, out=tmp_path / "fresh", **options)["tasks"]
    assert {name: each["metrics"] for name, each in resumed.items()} == {
        n: each["metrics"] for n, each in fresh.items()
    }

    roomread.score(run, data=tmp_path / "few" / "dataset")
    (more / "utterances.csv").write_bytes((more / "utterances.csv").read_bytes().replace(b"of lab 1", b"changed"))
    with pytest.raises(InputError, match="item lab-1 changed in more than its ratings"):
        roomread.run("emotion", data=more, out=run, **options)


def test_scales_are_asked_and_compared(tmp_path, asked):
    data = import_study(tmp_path, range(1, 6))
    requests, results = asked("emotion/scales", data, simulated(0), inputs="transcript", settings={"samples": 1})
    assert (
        "valence of what B feels during the latest utterance, from 1 (very unpleasant) to 9"
        in requests["car-1-valence#1"].text
    )
    keys = [key for key in study_data.KEYS if key[2] == "recognition"]
    people = [np.mean([own[key][1] for own in study_data.answers(range(1, 6)).values()]) for key in keys]
    model = [key[1] * 2 for key in keys]
    assert results["metrics"]["spearman"]["value"] == pytest.approx(stats.spearmanr(model, people).statistic)
    assert results["tables"]["scales"][0]["p"] == pytest.approx(stats.ttest_ind(model, people).pvalue)


@pytest.mark.parametrize(
    ("reply", "rating"),
    [
        ("7", 7),
        ("**3.5**/9", 3.5),
        ("On a scale from 1 to 9, I'd say 4.", 4),
        ("<think>2?</think>8", 8),
        ("3-4", None),
        ("12", None),
        ("9", 9),
    ],
)
def test_a_rating_is_read(reply, rating):
    assert read_rating(reply, 1, 9) == rating


@given(st.text("0123456789 -./to(", max_size=20))
def test_no_reply_gives_a_rating_off_the_scale(reply):
    assert (rating := read_rating(reply, -3, 3)) is None or -3 <= rating <= 3


@pytest.fixture(scope="module")
def written(tmp_path_factory, clips):
    folder = tmp_path_factory.mktemp("journal")
    for name in study_data.DIALOGUES:
        for number in (1, 2, 3):
            shutil.copy(clips / "one.mp4", study_data.lines(folder / "study") / f"{name}-{number}.mp4")
    data = import_study(folder, range(1, 11), exclude=["P07"])
    runs = [folder / name for name in ("keen", "dull")]
    for run, skill in zip(runs, (0.9, 0.3), strict=True):
        roomread.ablate("emotion/recognition", data=data, model=simulated(skill), name=f"={run.name}", out=run)
    for name, table in (("results.docx", None), ("results.xlsx", None), ("long.csv", "long")):
        roomread.export(*runs, out=folder / name, table=table)
    return folder


def by_dialogue(folder):
    long = pd.read_csv(folder / "long.csv")
    rho = long.groupby(["dialogue", "genre", "model", "condition"]).apply(
        lambda own: stats.spearmanr(own.model_value.round(9), own.people_value.round(9)).statistic
    )
    return np.arctanh(rho).unstack(["model", "condition"])


def test_the_analyses_of_variance_equal_scipys(written):
    sheets, scores = pd.read_excel(written / "results.xlsx", sheet_name=None), by_dialogue(written)
    assert set(scores.columns.get_level_values("condition")) == {"video and transcript", "video", "transcript"}
    effects = sheets["model by condition"].set_index("effect")
    paired = stats.ttest_rel(*(scores[model].mean(axis=1) for model in scores.columns.levels[0]))
    assert list(effects.loc["model", ["F", "p", "epsilon"]]) == pytest.approx([paired.statistic**2, paired.pvalue, 1])
    # Greenhouse and Geisser's epsilon, from the double-centred covariances of the three conditions.
    centred = (centring := np.eye(3) - 1 / 3) @ scores.T.groupby("condition").mean().T.cov().to_numpy() @ centring
    assert effects.epsilon["condition"] == pytest.approx(np.trace(centred) ** 2 / (2 * np.sum(centred**2)))
    assert (effects.df["model × condition"], effects.df_error["model × condition"]) == (2, 10)
    own = scores["'=dull", "video"]
    genres = sheets["genres"].set_index(["model", "condition"]).loc["=dull", "video"]
    assert genres.p_uncorrected == pytest.approx(stats.ttest_ind(*(each for _, each in own.groupby("genre"))).pvalue)


def test_the_word_file_has_apa_tables_figures_and_the_methods(written):
    document = docx.Document(written / "results.docx")
    text = "\n".join(each.text for each in document.paragraphs)
    for words in (
        "10 participants. We excluded 1",
        "P07 (very fast",
        "18 utterances from 6 dialogues",
        "pooled 10 replies",
    ):
        assert words in text
    assert all(words in text for words in ("Benjamini–Hochberg", "Report the test by dialogue", "Table 9", "Figure 2"))
    assert ("base" in text.split(), "paper" in text, len(document.inline_shapes)) == (False, False, 3)
    long = pd.read_csv(written / "long.csv").query("model == \"'=keen\" and condition == 'video and transcript'")
    anger = long[long.measure == "anger"]
    model, people = anger.model_value, anger.people_value
    paired = stats.ttest_rel(*(each.groupby(anger.dialogue).mean() for each in (model, people)))
    row = next([cell.text for cell in row.cells] for row in document.tables[1].rows if row.cells[0].text == "Anger")
    assert row[1:5] == [f"{each:.2f}" for each in (people.mean(), people.std(), model.mean(), model.std())]
    assert row[6:8] == [f"{paired.statistic:.2f}", "5"]
    assert row[10:12] == [f"{stats.ttest_ind(model, people).statistic:.2f}", "34"]
    assert [apa.p_value(p) for p in (0.0004, 0.0496, 1)] == ["< .001", ".050", "> .999"]


def test_a_run_from_before_frames_and_participants_were_recorded_takes_new_ratings(tmp_path):
    options = {"model": simulated(0.6), "inputs": "transcript", "settings": {"samples": 1}}
    roomread.run("emotion/recognition", data=import_study(tmp_path / "a", [1]), out=tmp_path / "run", **options)
    record = json.loads((tmp_path / "run" / "run.json").read_text())
    del record["data"]["participants"]
    (tmp_path / "run" / "run.json").write_text(json.dumps(record))
    (tmp_path / "run" / "prompts.jsonl").unlink()
    data = import_study(tmp_path / "b", [1, 2])
    write_csv(data / "labels.csv", [("label",), *((name,) for name in STUDY_LABELS.names)])
    assert roomread.score(tmp_path / "run", data=data)["complete"]


def test_a_small_studys_results_say_what_is_exploratory_and_how_far_the_raters_agree(tmp_path, cli):
    (study := tmp_path / "study").mkdir()
    write_csv(study / "porch.csv", [("speaker", "text"), *(("AB"[n % 2], f"Line {n}") for n in range(8))])
    chosen = {"a": ["anger"] * 4 + ["doubt"] * 4, "b": ["anger"] * 3 + ["doubt"] * 5}
    rows = [("porch", n, rater, emotion) for rater, own in chosen.items() for n, emotion in enumerate(own, 1)]
    write_csv(study / "ratings.csv", [("dialogue", "utterance", "rater", "emotion"), *rows])
    roomread.import_emotion(study, out=tmp_path / "data")
    options = {"data": tmp_path / "data", "inputs": "transcript", "settings": {"samples": 1}}
    for name in "xy":
        results = roomread.run(
            "emotion/recognition",
            model=lambda request: "anger" if request.key.startswith("porch-1") else "awe",
            name=name,
            out=tmp_path / name,
            **options,
        )
    roomread.export(tmp_path / "x", out=tmp_path / "results.docx")
    text = "\n".join(each.text for each in docx.Document(tmp_path / "results.docx").paragraphs)
    assert "(exploratory tests by utterance, adjusted p < .05); people's share was 0 for awe." in text
    # Of 16 ratings, 7 are anger and 9 doubt, and one pair disagrees: alpha is 1 - 15 / 63.
    assert "(Krippendorff's alpha) was .76." in text
    ceiling = results["tables"]["human_ceiling"][-1]["spearman"]["value"]
    assert f"of the same size) was {f'{ceiling:.2f}'[1:]}." in text and "JS divergence = " in text
    assert "An interval and p need five dialogues or more." in cli("compare", tmp_path / "x", tmp_path / "y").out
