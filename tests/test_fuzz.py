"""Damaged files and replies give a result or a message, and never another error. FUZZ_ROUNDS=5000 looks further."""

import contextlib
import json
import os
import random
import re

import pyarrow
import pytest

import roomread
from roomread import InputError
from roomread.analysis.metrics import metric_file
from roomread.community import submissions
from roomread.experiments import judge_check
from roomread.io import read_subtitles
from roomread.sources.source import Source
from roomread.tasks import Template
from roomread.tasks.emotion.distributions import read_label, read_probabilities
from roomread.tasks.emotion.labels import STUDY_LABELS
from roomread.tasks.mimeqa.action_table import read_actions
from roomread.tasks.mimeqa.task import final_answer
from roomread.tasks.pivots import replies
from roomread.tasks.prompts import read_prompts

from support import omni_data, pivots_data
from support.option_replies import OPTIONS, READ, UNREAD
from support.paths import FORMAT_1
from support.saved_forms import RATINGS, SUBTITLES, Form, predictions, write_study

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 150))
# Each of the longer ones has broken a reader.
ODD = [
    *',;\t|"\n\r{}[]:.-<>&#\\/ ',
    *("", "0", "-1", "null", "true", "NaN", "²", "٣", "½", "İ", "\ufeff", "\x00", "..", "sep=", 'sep="\n', "-->"),
    *("[]", "{}", "[1]", '{"a": 1}', "1e999", "1e308", "6.1E+09", "9" * 30, "9" * 5000, "&#" + "9" * 5000),
    *("\\ud800", "\\u0000", "[" * 2000, "x" * 300),
]
_TOKEN = re.compile(r'"[^"\n]*"|[\w.]+|.', re.DOTALL)


def damaged(text, draw):
    tokens = _TOKEN.findall(text) or [""]
    for _ in range(draw.choice((1, 1, 2, 4))):
        words = [at for at, token in enumerate(tokens) if token[-1:].isalnum() or len(token) > 1]
        at, odd = draw.choice(words if words and draw.random() < 0.7 else range(len(tokens))), draw.choice(ODD)
        token = tokens[at]
        tokens[at] = draw.choice((odd, f'"{odd}"', token[:-1] + odd + token[-1:], draw.choice(tokens), token * 2))
    return "".join(tokens)


def dataset(name, config=None, split="test"):
    def read(path, folder):
        source = Source(name, folder).of(config)
        pyarrow.Table.from_pylist(source.rows(split), schema=source.builder.FEATURES.arrow_schema)

    return read


def replies_to(task):
    rows = [{"id": "1", "video_id": "a", "question": "Why?"}]
    return lambda path, _: predictions(task, path, rows)


def table(rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


def imported(path, folder):
    roomread.import_emotion(folder, out=folder / "out")


KEYFRAME = pivots_data.evidence(options_sec=[1, 2, 3, 4, 5], answer="B")
CUES = pivots_data.evidence(frame_sec=1, options=list("ABCDE"), answer=["A", "B"])
SOCIAL_IQ = {"qid": "q", "q": "Why?", "vid_name": "v", "ts": "0-4", "a0": "a", "a1": "b", "a2": "c", "a3": "d"}
LEGACY = {"results": [{"video_id": "1", "q1_response": "A", "q2_response": "Hi", "q2_score": 75, "error": None}]}
UTTERANCES = "dialogue,utterance,speaker,text,video,start,end\n007,1,Ann,Hi,,1.5,2\n007,2,Bob,No,,,\n"
FILES = {
    "mimeqa": ("metadata.csv", 'file,question,category,timestamp,answer\na.mp4,Why?,Affect,"(1.5, 2)",So.\n'),
    "intentqa": ("test.csv", "video_id,qid,question,answer,type,a0,a1,a2,a3,a4\n7,1,why,3,CW,a,b,c,d,e\n"),
    "meld": ("test_sent_emo.csv", "Utterance,Speaker,Emotion,Dialogue_ID,Utterance_ID\nHi,A,joy,1,0\nNo,B,fear,1,1\n"),
    "emotion": ("utterances.csv", UTTERANCES),
}
READERS = {
    **{name: (*file, dataset(name)) for name, file in FILES.items()},
    "ratings": ("ratings.csv", table(RATINGS["long"]), dataset("emotion")),
    "social_iq": ("qa_test.json", json.dumps(SOCIAL_IQ), dataset("social_iq")),
    "who": ("level_1/dataset.json", json.dumps([omni_data.perception(1)]), dataset("socialomni")),
    "when": ("level_2/annotations.json", json.dumps([omni_data.interaction(1)]), dataset("socialomni", "interaction")),
    "scoring": ("task1_scoring.jsonl", json.dumps(pivots_data.record()), dataset("pivots")),
    "keyframe": ("task2_keyframe.jsonl", json.dumps(KEYFRAME), dataset("pivots", "keyframe")),
    "cues": ("task3_causal.jsonl", json.dumps(CUES), dataset("pivots", "cues")),
    **{f"import {shape}": ("answers.csv", table(rows), imported) for shape, rows in RATINGS.items()},
    "import utterances": ("utterances.csv", UTTERANCES, imported),
    "import labels": ("labels.csv", "label,group,chinese\ncalm,low,平静\nanger,high,\n", imported),
    "official replies": (
        "r.csv",
        "file,question,generated_response,Auto Eval\na.mp4,Why?,So.,True",
        replies_to("mimeqa"),
    ),
    "steps": ("r.csv", "id,seconds,reply\n1,1,No\n1,0:02,Yes\n", replies_to("socialomni/stream")),
    "legacy": ("r.json", json.dumps(LEGACY), replies_to("socialomni/how")),
    "verdicts": (
        "v.csv",
        "question,reference,candidate,grade\nq,r,c,75\n",
        lambda path, _: judge_check.read_graded(path),
    ),
    "actions": ("a.csv", "video,start,end,label\n1.mp4,1,0:02,waves\n", lambda path, _: read_actions(path, ["01"])),
    **{kind: ("s.srt", SUBTITLES[kind], lambda path, _: read_subtitles(path)) for kind in ("srt", "vtt", "ass")},
    "prompt": (
        "p.txt",
        "[a]\n{media} {question}",
        lambda p, _: read_prompts(p, {"a": Template("", ("question",), ("media",))}),
    ),
}


@pytest.mark.parametrize("name", READERS)
def test_a_damaged_file_is_read_or_named(name, tmp_path):
    file, text, read = READERS[name]
    write_study(Form(), tmp_path)
    draw, path = random.Random(name), Form().write_text(tmp_path / file, text)
    read(path, tmp_path)
    for _ in range(ROUNDS):
        path.write_text(content := damaged(text, draw), encoding="utf-8")
        try:
            read(path, tmp_path)
        except InputError as error:
            assert re.search(rf"{re.escape(str(tmp_path))}|, utterance \d", str(error)), content[:500]
        except Exception as error:
            pytest.fail(f"{error!r:.200} on {content[:500]!r}")


def test_a_clip_without_a_name_is_only_absent(tmp_path):
    (tmp_path / "utterances.csv").write_text(UTTERANCES.replace("Hi,,", "Hi,/,"))
    assert roomread.load_dataset("emotion", tmp_path, split="test")[0]["path"] is None


def test_a_damaged_workbook_is_read_or_named(tmp_path):
    path = Form(suffix=".xlsx").write(tmp_path / "a", [("video", "start", "end", "label"), ("a", 1, 2, "waves")])
    draw, whole, refusals = random.Random(0), path.read_bytes(), 0
    for _ in range(ROUNDS):
        at = draw.randrange(len(whole))
        path.write_bytes(whole[:at] + draw.choice((b"", draw.randbytes(2) + whole[at + 2 :])))
        try:
            assert read_actions(path, ["a"]) == {"a": "[00:01 to 00:02] waves\n"}
        except InputError as error:
            refusals += str(path) in str(error)
    assert refusals > ROUNDS / 2


def test_a_damaged_submission_is_read_or_named():
    path = FORMAT_1 / "submission.jsonl"
    draw, text = random.Random(0), "\n".join(path.read_text(encoding="utf-8").split("\n")[:3])
    for _ in range(ROUNDS):
        with contextlib.suppress(InputError):
            assert submissions.parse(damaged(text, draw).encode(), "it").path.startswith("submissions/")


REPLIES = [
    *(reply for own in READ.values() for reply in own),
    *filter(None, UNREAD),
    *("###1###", "Score: -2.", "###[0, 1, 2, -1, -2, 0]###", "P: 1, I: 0, V: 2, O: 1, T: 0, S: 1", "###A, C###") * 9,
    *('{"anger": 0.25, "awe": "75%"}', "Emotion: sad.", "Yes, since he stops.", '{"correct": true, "score": 75}') * 9,
]


def test_a_damaged_reply_gives_a_valid_answer_or_none():
    draw = random.Random(0)
    verdict, grade = (metric_file(name, "rubric").read_verdict for name in ("judged_accuracy", "response_quality"))
    for _ in range(ROUNDS * 5):
        reply = damaged(draw.choice(REPLIES), draw)
        assert {roomread.parse_option(reply, OPTIONS), replies.read_letter(reply)} <= {None, *"ABCDE"}
        assert {roomread.parse_decision(reply, lettered=True), verdict(reply)} <= {None, True, False}
        assert set(replies.read_letters(reply, OPTIONS) or ()) <= set("ABCDE")
        ratings = [replies.read_score(reply) or 0, *(replies.read_vectors(reply, 1) or [()])[0]]
        assert set(ratings) <= {-2, -1, 0, 1, 2}
        assert grade(reply) in (None, 0, 25, 50, 75, 100)
        assert read_label(reply, STUDY_LABELS) in (None, *STUDY_LABELS.names)
        assert sum(read_probabilities(reply, STUDY_LABELS) or [1]) == pytest.approx(1)
        assert (final_answer(reply) or "") in reply
