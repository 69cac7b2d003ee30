"""Measuring a judge against people's verdicts and grades."""

import csv

import pytest
from scipy import stats
from sklearn.metrics import cohen_kappa_score

import roomread
from roomread import InputError

from support.files import write_csv
from support.judges import Judge

HEADER = ("question", "reference", "candidate")


@pytest.fixture
def verdicts(tmp_path):
    """People accept q0 to q2 and q7, reject q3 to q6, and leave q8 out."""
    people = ["yes", "TRUE", 1, "no", 0, "False", "No", "Yes", ""]
    rows = [(f"q{number}", "r", "c", verdict) for number, verdict in enumerate(people)]
    return write_csv(tmp_path / "graded.csv", [(*HEADER, "correct"), *rows])


@pytest.fixture
def judge():
    """It accepts q0 to q4, and gives q7 no verdict."""
    return Judge("j", lambda question: "Hm" if question == "q7" else question < "q5")


def values_of(check):
    return {name: estimate["value"] for name, estimate in check["metrics"].items()}


def test_agreement_kappa_and_bias(verdicts, judge):
    kappa = cohen_kappa_score([1, 1, 1, 0, 0, 0, 0], [1, 1, 1, 1, 1, 0, 0])
    check = roomread.check_judge(verdicts, judge=judge)
    assert values_of(check) == pytest.approx({"agreement": 5 / 7, "kappa": kappa, "bias": 2 / 7})


def test_disagreements_are_listed(verdicts, judge):
    disagreements = roomread.check_judge(verdicts, judge=judge)["tables"]["disagreements"]
    assert [(row["question"], row["people"], row["judge"]) for row in disagreements] == [
        ("q3", False, True),
        ("q4", False, True),
    ]


def test_rows_without_a_verdict_or_a_grade_are_counted(verdicts, judge):
    check = roomread.check_judge(verdicts, judge=judge)
    assert not check["complete"]
    assert check["counts"] == {"items": 8, "unjudged": 1}
    assert check["notes"][0].startswith("1 rows have no grade from people")
    assert check["notes"][1].startswith("1 rows got no verdict")


def test_only_the_missing_verdicts_are_asked_for_again(verdicts, judge, tmp_path):
    for _ in range(2):
        roomread.check_judge(verdicts, judge=judge, out=tmp_path / "kept")
    assert judge.cases[8:] == ["q7"]


def test_the_command_prints_the_scores_and_the_disagreements(verdicts, tmp_path, cli):
    (tmp_path / "lenient.py").write_text("def load(): return lambda request: 'Yes'")
    finished = cli("check-judge", verdicts, "--judge", f"python:{tmp_path / 'lenient.py'}:load")
    assert finished.status == 0
    assert "agreement %     8   50.0" in finished.out
    assert ": people no, the judge yes\n    question: q3\n    reference: r\n    candidate: c\n" in finished.out


def test_grades_give_correlations(tmp_path):
    people = [0, 30, 50, 70, 100, 100]
    judged = [25, 25, 75, 50, 100, 75]
    rows = [(f"q{number}", "r", number, grade) for number, grade in enumerate(people)]
    path = write_csv(tmp_path / "graded.csv", [(*HEADER, "grade"), *rows])

    def judge(request):
        if request.key == "trial":
            return "0"
        candidate = request.text.split(": ")[-1][0]
        return judged[int(candidate)]

    values = values_of(roomread.check_judge(path, judge=judge))
    assert values["pearson"] == pytest.approx(stats.pearsonr(people, judged).statistic)
    assert values["spearman"] == pytest.approx(stats.spearmanr(people, judged).statistic)
    assert values["mae"] == pytest.approx(100 / 6)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"concurrency": "many"}, "--concurrency many: give a whole number"),
        ({"judge_args": "threshold=0.5"}, "--judge-arg: give a dict"),
        ({"promt": "rubric.txt"}, "unknown option 'promt'. Did you mean 'prompt'"),
        ({"out": 3}, "--out 3: give a path"),
    ],
)
def test_a_bad_argument_is_named(arguments, message, verdicts, judge):
    with pytest.raises(InputError, match=message):
        roomread.check_judge(verdicts, judge=judge, **arguments)


def test_a_sample_goes_to_people_and_comes_back(mime, tmp_path):
    sample = tmp_path / "sample.csv"
    roomread.run("mimeqa", data=mime, model=lambda request: "=A rope.", inputs="none", out=tmp_path / "run")
    roomread.export(tmp_path / "run", table="sample", size=5, out=sample)
    with sample.open(encoding="utf-8-sig") as file:
        header, *rows = csv.reader(file)
    assert header == [*HEADER, "correct"]
    assert [row[2:] for row in rows] == [["'=A rope.", ""]] * 5
    with pytest.raises(InputError, match="Have people fill it in"):
        roomread.check_judge(sample, judge=Judge("j"))

    def rejects_the_reply_without_its_quote(request):
        return request.key == "trial" or "answer: =A" not in request.text

    write_csv(sample, [header, *([*row[:3], "no"] for row in rows)])
    assert values_of(roomread.check_judge(sample, judge=rejects_the_reply_without_its_quote))["agreement"] == 1
    with pytest.raises(InputError, match="may hold people's grades"):
        roomread.export(tmp_path / "run", table="sample", out=sample)


@pytest.mark.hub_model
@pytest.mark.parametrize(("threshold", "agreement"), [("0.000001", 1), ("0.999999", 0)])
def test_a_small_local_judge_says_so_and_follows_its_threshold(threshold, agreement, tmp_path, cli):
    path = write_csv(tmp_path / "graded.csv", [(*HEADER, "correct"), ("Who?", "Ann", "Ann", "yes")])
    judge = ["--judge", "HuggingFaceTB/SmolLM2-135M-Instruct", "--judge-arg", f"threshold={threshold}"]
    check = cli("check-judge", path, *judge, "--json").json
    assert values_of(check)["agreement"] == agreement
    assert "small local judge" in check["notes"][0]
