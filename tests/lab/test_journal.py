"""A study's results as a Word file, a workbook and a long table."""

import shutil

import docx
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import roomread
from roomread.lab.journal import apa

from support import study_data
from support.files import write_csv
from support.simulated_study import import_study, simulated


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


def text_of(path):
    return "\n".join(paragraph.text for paragraph in docx.Document(path).paragraphs)


def by_dialogue(folder):
    """Fisher's z of each dialogue's correlation, with a column for each model and condition."""

    def spearman(rows):
        return stats.spearmanr(rows.model_value.round(9), rows.people_value.round(9)).statistic

    long = pd.read_csv(folder / "long.csv")
    rho = long.groupby(["dialogue", "genre", "model", "condition"]).apply(spearman)
    return np.arctanh(rho).unstack(["model", "condition"])


@pytest.mark.slow
def test_the_analyses_of_variance_equal_scipys(written):
    sheets = pd.read_excel(written / "results.xlsx", sheet_name=None)
    scores = by_dialogue(written)
    assert set(scores.columns.get_level_values("condition")) == {"video and transcript", "video", "transcript"}

    effects = sheets["model by condition"].set_index("effect")
    paired = stats.ttest_rel(*(scores[model].mean(axis=1) for model in scores.columns.levels[0]))
    assert list(effects.loc["model", ["F", "p", "epsilon"]]) == pytest.approx([paired.statistic**2, paired.pvalue, 1])
    assert (effects.df["model × condition"], effects.df_error["model × condition"]) == (2, 10)

    # Greenhouse and Geisser's epsilon, from the double-centred covariances of the three conditions.
    centring = np.eye(3) - 1 / 3
    centred = centring @ scores.T.groupby("condition").mean().T.cov().to_numpy() @ centring
    assert effects.epsilon["condition"] == pytest.approx(np.trace(centred) ** 2 / (2 * np.sum(centred**2)))

    by_genre = [genre_scores for _, genre_scores in scores["'=dull", "video"].groupby("genre")]
    genre_test = sheets["genres"].set_index(["model", "condition"]).loc["=dull", "video"]
    assert genre_test.p_uncorrected == pytest.approx(stats.ttest_ind(*by_genre).pvalue)


@pytest.mark.slow
def test_the_word_file_has_the_methods_tables_and_figures(written):
    text = text_of(written / "results.docx")
    for words in (
        *("10 participants. We excluded 1", "P07 (very fast", "18 utterances from 6 dialogues", "pooled 10 replies"),
        *("Benjamini–Hochberg", "Report the test by dialogue", "Table 9", "Figure 2"),
    ):
        assert words in text
    assert "base" not in text.split()
    assert "paper" not in text
    assert len(docx.Document(written / "results.docx").inline_shapes) == 3


@pytest.mark.slow
def test_the_word_files_t_tests_equal_scipys(written):
    long = pd.read_csv(written / "long.csv")
    anger = long[(long.model == "'=keen") & (long.condition == "video and transcript") & (long.measure == "anger")]
    model = anger.model_value
    people = anger.people_value
    paired = stats.ttest_rel(model.groupby(anger.dialogue).mean(), people.groupby(anger.dialogue).mean())
    table = docx.Document(written / "results.docx").tables[1]
    (row,) = [row for row in table.rows if row.cells[0].text == "Anger"]
    cells = [cell.text for cell in row.cells]
    assert cells[1:5] == [f"{value:.2f}" for value in (people.mean(), people.std(), model.mean(), model.std())]
    assert cells[6:8] == [f"{paired.statistic:.2f}", "5"]
    assert cells[10:12] == [f"{stats.ttest_ind(model, people).statistic:.2f}", "34"]


@pytest.mark.parametrize(("p", "text"), [(0.0004, "< .001"), (0.0496, ".050"), (1, "> .999")])
def test_a_p_value_is_written_in_apa_style(p, text):
    assert apa.p_value(p) == text


def import_one_dialogue(study, out):
    """Eight utterances, on one of which its two raters disagree."""
    study.mkdir()
    write_csv(study / "porch.csv", [("speaker", "text"), *(("AB"[n % 2], f"Line {n}") for n in range(8))])
    ratings = [("dialogue", "utterance", "rater", "emotion")]
    for rater, last_angry in (("a", 4), ("b", 3)):
        ratings += [("porch", n, rater, "anger" if n <= last_angry else "doubt") for n in range(1, 9)]
    write_csv(study / "ratings.csv", ratings)
    roomread.import_emotion(study, out=out)


def test_a_small_studys_results_say_what_is_exploratory_and_how_far_the_raters_agree(tmp_path, cli):
    def model(request):
        return "anger" if request.key.startswith("porch-1") else "awe"

    import_one_dialogue(tmp_path / "study", tmp_path / "data")
    options = {"data": tmp_path / "data", "model": model, "inputs": "transcript", "settings": {"samples": 1}}
    results = roomread.run("emotion/recognition", name="x", out=tmp_path / "x", **options)
    roomread.export(tmp_path / "x", out=tmp_path / "results.docx")
    text = text_of(tmp_path / "results.docx")
    assert "(exploratory tests by utterance, adjusted p < .05); people's share was 0 for awe." in text
    # Of 16 ratings, 7 are anger and 9 doubt, and one pair disagrees: alpha is 1 - 15 / 63.
    assert "(Krippendorff's alpha) was .76." in text
    ceiling = results["tables"]["human_ceiling"][-1]["spearman"]["value"]
    assert f"of the same size) was {format(ceiling, '.2f').removeprefix('0')}." in text
    assert "JS divergence = " in text

    roomread.run("emotion/recognition", name="y", out=tmp_path / "y", **options)
    assert "An interval and p need five dialogues or more." in cli("compare", tmp_path / "x", tmp_path / "y").out
