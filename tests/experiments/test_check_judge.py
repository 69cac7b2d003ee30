import csv

import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

import roomread
from roomread import InputError

from support.files import write_csv
from support.judges import Judge

HEADER = ("question", "reference", "candidate")


def test_agreement_kappa_and_bias(tmp_path):
    people = ["yes", "TRUE", 1, "no", 0, "False", "No", "Yes", ""]
    path = write_csv(
        tmp_path / "graded.csv", [(*HEADER, "correct"), *((f"q{n}", "r", "c", each) for n, each in enumerate(people))]
    )
    judge = Judge("j", lambda question: "Hm" if question == "q7" else question < "q5")
    results = roomread.check_judge(path, judge=judge, out=tmp_path / "kept")
    figures = {name: figure["value"] for name, figure in results["metrics"].items()}
    kappa = cohen_kappa_score([1, 1, 1, 0, 0, 0, 0], [1, 1, 1, 1, 1, 0, 0])
    assert figures == pytest.approx({"agreement": 5 / 7, "kappa": kappa, "bias": 2 / 7})
    assert ([row["question"] for row in results["tables"]["disagreements"]], results["complete"]) == (
        ["q3", "q4"],
        False,
    )
    roomread.check_judge(path, judge=judge, out=tmp_path / "kept")
    assert judge.cases[8:] == ["q7"]


def test_grades_give_correlations(tmp_path):
    people, judged = [0, 30, 50, 70, 100, 100], [25, 25, 75, 50, 100, 75]
    path = write_csv(
        tmp_path / "graded.csv", [(*HEADER, "grade"), *((f"q{n}", "r", n, each) for n, each in enumerate(people))]
    )
    results = roomread.check_judge(
        path, judge=lambda r: "0" if r.key == "trial" else judged[int(r.text.split(": ")[-1][0])]
    )
    figures = [results["metrics"][name]["value"] for name in ("pearson", "spearman", "mae")]
    assert figures == pytest.approx([stats.pearsonr(people, judged)[0], stats.spearmanr(people, judged)[0], 100 / 6])


def test_a_sample_goes_to_people_and_comes_back(mime, tmp_path):
    roomread.run("mimeqa", data=mime, model=lambda request: "=A rope.", inputs="none", out=tmp_path / "run")
    roomread.export(tmp_path / "run", table="sample", size=5, out=(path := tmp_path / "sample.csv"))
    with path.open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert (header, len(rows), rows[0][2:]) == ([*HEADER, "correct"], 5, ["'=A rope.", ""])
    with pytest.raises(InputError, match="Have people fill it in"):
        roomread.check_judge(path, judge=Judge("j"))
    write_csv(path, [header, *([*row[:3], "no"] for row in rows)])
    assert (
        roomread.check_judge(path, judge=lambda r: r.key == "trial" or "answer: =A" not in r.text)["metrics"][
            "agreement"
        ]["value"]
        == 1
    )
    with pytest.raises(InputError, match="may hold people's grades"):
        roomread.export(tmp_path / "run", table="sample", out=path)


@pytest.mark.hub_model
def test_a_small_local_judge_says_so_and_follows_its_threshold(tmp_path, cli):
    path = write_csv(tmp_path / "graded.csv", [(*HEADER, "correct"), ("Who?", "Ann", "Ann", "yes")])
    for threshold, agreement in ((0.000001, 1), (0.999999, 0)):
        done = cli(
            "check-judge",
            path,
            "--judge",
            "HuggingFaceTB/SmolLM2-135M-Instruct",
            "--judge-arg",
            f"threshold={threshold:f}",
            "--json",
        )
        assert done.json["metrics"]["agreement"]["value"] == agreement
    assert "small local judge" in done.json["notes"][0]
