"""Ids that a spreadsheet has changed."""

import pytest

from roomread import InputError
from roomread.io import Row, values
from roomread.io.problems import Problems
from roomread.io.values import find_id, whole_number
from roomread.tasks.emotion.dialogues import read_ratings
from roomread.tasks.emotion.labels import STUDY_LABELS
from roomread.tasks.mimeqa.action_table import read_actions

from support.saved_forms import Form, predictions


@pytest.mark.parametrize(
    ("written", "cause"),
    [
        ("1", "could be '001' or '01'"),
        ("6,13693E+09", "has rounded it"),
        ("2001-01-01 00:00:00", "into a date"),
        ("Jan-01", "into a date"),
        ("#NAME?", "for a formula"),
    ],
)
def test_an_id_that_cannot_be_told_names_the_cause(written, cause, tmp_path):
    path = Form().write(tmp_path / "replies", [("id", "reply"), (written, "A")])
    with pytest.raises(InputError, match=f"replies.csv, row 2: cannot read id .*{cause}.*format the column as text"):
        predictions("social_iq", path, [{"id": item} for item in ("01", "001", "6136926089")])


def test_an_id_that_is_there_is_never_taken_for_another():
    known = ["1", "01", "1.0", "a", "A"]
    assert [find_id(written, known) for written in known] == known


def test_only_a_whole_number_loses_its_decimals():
    assert list(map(whole_number, ["1.5", "12e45", "1.5e+00", "0,0"])) == ["1.5", "12e45", "1.5", "0"]


IDS = [f"{number:04d}" for number in range(300)]


def many_predictions(folder):
    path = Form().write(folder / "replies", [("id", "reply"), *((int(item), "A") for item in IDS)])
    return [each.item for each in predictions("social_iq", path, [{"id": item} for item in IDS])]


def many_actions(folder):
    rows = [("video", "start", "end", "label"), *((f"{int(item)}.mp4", 0, 1, "waves") for item in IDS)]
    return list(read_actions(Form().write(folder / "actions", rows), IDS))


def many_ratings(folder):
    class Utterances(set):
        passes = 0

        def __iter__(self):
            self.passes += 1
            return super().__iter__()

    utterances = Utterances((item, 1) for item in IDS)
    cells = {"utterance": "1", "task": "recognition", "rater": "r", "emotion": "awe"}
    rows = [Row("row", {**cells, "dialogue": str(int(item))}) for item in IDS]
    ratings = read_ratings(rows, utterances, STUDY_LABELS, Problems())
    assert utterances.passes == 1
    return [rating.dialogue for rating in ratings]


@pytest.mark.parametrize("read", [many_predictions, many_actions, many_ratings])
def test_ids_without_their_zeros_take_a_few_steps_each(read, tmp_path, monkeypatch):
    steps = []
    loosely = values._loosely
    monkeypatch.setattr(values, "_loosely", lambda text: steps.append(text) or loosely(text))
    assert read(tmp_path) == IDS
    assert len(IDS) < len(steps) <= 3 * len(IDS)
