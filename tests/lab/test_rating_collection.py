"""What is asked of raters, and how their answers are saved, without a server."""

import pytest

import roomread
from roomread.lab.rating.collecting import Collection

from support.files import write_csv
from support.paths import ROOT
from support.study_files import rows_of, text_dataset


@pytest.mark.parametrize(("delimiter", "encoding"), [(",", "utf-8-sig"), (";", "utf-16")])
def test_a_file_without_its_last_newline_goes_on(delimiter, encoding, tmp_path):
    old = "dialogue,utterance,task,rater,emotion,note\r\nc,1.0,Recognition,p01,awe,kept".replace(",", delimiter)
    out = tmp_path / "rated.csv"
    out.write_text(old, encoding=encoding)
    collection = Collection.of(text_dataset(tmp_path), out, "recognition")
    collection.save("P01", collection.next_for("P01"), "doubt")
    assert rows_of(out, "dialogue", "utterance", "rater", "emotion", "note") == [
        ("c", "1.0", "p01", "awe", "kept"),
        ("c", "2", "p01", "doubt", ""),
    ]


def test_people_grade_on_the_judges_scale(tmp_path):
    sample = write_csv(tmp_path / "sample.csv", [("context", "question", "reference", "candidate"), tuple("cqra")])
    (question,) = Collection.of(sample, tmp_path / "graded.csv", None).design.questions
    rubric = (ROOT / "metrics" / "response_quality" / "rubric.py").read_text()
    assert list(question.options) == ["100", "75", "50", "25", "0"]
    assert all(label in rubric and len(label) > 20 for label in question.options.values())


def test_options_that_a_sample_of_replies_cannot_use_are_named(tmp_path, caplog):
    sample = write_csv(tmp_path / "sample.csv", [("question", "reference", "candidate"), tuple("qra")])
    Collection.of(sample, tmp_path / "graded.csv", None)
    assert "no effect" not in caplog.text
    Collection.of(sample, tmp_path / "graded.csv", "prediction", seed=3)
    assert "--rate-task prediction has no effect" in caplog.text
    assert "--seed has no effect" in caplog.text


def test_graded_answers_are_what_check_judge_reads(tmp_path):
    sample = write_csv(
        tmp_path / "sample.csv",
        [("question", "reference", "candidate", "correct"), ("q", "r", "'=a", ""), ("q", "r", "b", "")],
    )
    for index, answer in enumerate(("yes", "no")):
        collection = Collection.of(sample, tmp_path / "graded.csv", "")
        assert collection.next_for("p") == index
        collection.save("p", index, answer)
        collection.save("p", index, "yes")
    agreement = roomread.check_judge(tmp_path / "graded.csv", judge=lambda request: True)["metrics"]["agreement"]
    assert (agreement["value"], agreement["n"]) == (0.5, 2)
