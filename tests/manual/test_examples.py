"""The manual's commands, run in its order on made-up data and stand-in models, in a folder with a Chinese name."""

import itertools
import re
import shlex
import shutil
import sys

import pytest

import roomread
from roomread.io.bundled import import_file
from roomread.tasks.mimeqa import MimeQA
from roomread.tasks.socialomni.common import SocialOmniTask

from support import omni_data, pivots_data
from support.files import write_csv
from support.manual import commands_in
from support.own_tables import same_words
from support.paths import ROOT
from support.study_files import CUES, srt, workbook

# A page comes after those whose runs and datasets it uses.
FIRST = ("README", "own-study", "socialomni", "experiments")
# These need a server, a GPU, an account or minutes, and have tests of their own.
ONLY_PARSED = re.compile(
    r"^(demo|app|fetch|finetune) |OWNER/|^publish(?!.*--dry-run)|openai:|gemini:|--workers|--ray|tuned/"
)
STAND_INS = """
def model(checkpoint=None):
    def answer(request):
        if "emotions" in request.text:
            return request.random().choice(["anger", "awe", "doubt"])
        return "Yes" if "Should" in request.text else "B"
    return answer

def judge():
    return lambda request: request.random().choice(request.choices)

judge_0 = judge_1 = judge_2 = judge

def asr():
    return lambda samples: [(0, 1, "Hello")]
"""


@pytest.fixture
def folder(tmp_path, mime, siq, clips, monkeypatch):
    """What a reader has downloaded or made before they type a command."""
    (here := tmp_path / "我的 研究").mkdir()
    monkeypatch.chdir(here)
    monkeypatch.syspath_prepend(here)
    clip = clips / "base.mp4"
    (here / "stand_ins.py").write_text(STAND_INS)
    (here / "my_model.py").write_text("from stand_ins import model as load")
    shutil.copy(here / "my_model.py", here / "adapter.py")
    monkeypatch.setitem(sys.modules, "my_model", import_file(here / "my_model.py"))  # another test has that name too

    shutil.copytree(mime, here / "demo" / "data")
    shutil.copytree(mime, here / "data" / "mimeqa")
    (here / "data/mimeqa/file_mapping.json").write_text(
        str({f"000{n}": "哑剧" for n in range(7)}).replace("'", '"'), encoding="utf-8"
    )
    write_csv(here / "actions.csv", [("video", "start", "end", "label"), (1, 0, 1, "waves")])
    shutil.copytree(siq, here / "Social-IQ-2.0-Challenge")
    write_csv(here / "replies.csv", [("id", "reply"), *((f"-v{n // 2}_q{n % 2}", "A") for n in range(12))])
    who, turns = [omni_data.perception(n) for n in (1, 2)], [omni_data.interaction(n, speak=n < 4) for n in range(1, 5)]
    omni_data.write(here / "data" / "socialomni", who=who, turns=turns, clip=clip)
    decided = [(name, turn["video_id"], "A") for name in ("GPT-4o", "VITA-1.5") for turn in turns]
    write_csv(here / "when_predictions.csv", [("model", "item_id", "q1_prediction"), *decided])
    monkeypatch.setattr(MimeQA, "hub_id", str(here / "data" / "mimeqa"))
    monkeypatch.setattr(SocialOmniTask, "hub_id", str(here / "data" / "socialomni"))

    keyframe = pivots_data.evidence(options_sec=[0, 1, 2, 3, 3.5], answer="B")
    cues = pivots_data.evidence(frame_sec=1, options=list("ABCDE"), answer=["A", "B"])
    pivots_data.write(here / "pivots-bench", clip, scoring=[pivots_data.record()], keyframe=[keyframe], cues=[cues])
    (here / "media").mkdir()

    (here / "my-study").mkdir()
    shutil.copy(clip, here / "my-study" / "门廊.mp4")
    (here / "my-study" / "门廊.srt").write_text(srt(f"{name}: {text}" for name, text in CUES))
    votes = [("被试", 1, 2), ("甲", "愤怒", "敬畏"), ("乙", "愤怒", "怀疑")]
    workbook(here / "my-study" / "评分.xlsx", 识别=votes, 预测=votes)
    shutil.copy(clip, here / "porch.mp4")
    page = (ROOT / "docs" / "own-benchmark.md").read_text(encoding="utf-8")
    (here / "questions.csv").write_text(re.search(r"(?s)```text\n(.*?)```", page)[1])
    (here / "open.jsonl").write_text('{"video": "porch", "question": "Why?", "answer": "To greet him."}')
    (here / "my-pairs").mkdir()
    shutil.copy(clip, here / "my-pairs" / "porch.mp4")
    page = (ROOT / "docs" / "pivots.md").read_text(encoding="utf-8")
    (here / "my-pairs" / "ratings.csv").write_text(re.search(r"(?s)```text\n(.*?)```", page)[1])
    (here / "MELD").mkdir()
    lines = [("Hi", "Ann", "joy", 0, 0), ("No", "Bob", "anger", 0, 1)]
    write_csv(
        here / "MELD/test_sent_emo.csv", [("Utterance", "Speaker", "Emotion", "Dialogue_ID", "Utterance_ID"), *lines]
    )
    return here


def with_stand_ins(words):
    judges = (f"judge_{number}" for number in itertools.count())
    for option, word in zip(["", *words], words, strict=False):
        word = word.replace("distribution=likelihoods", "distribution=samples")  # A function gives no likelihoods.
        is_replaced = option in ("--model", "--judge", "--asr") and not word.startswith(("baseline:", "python:"))
        yield f"python:stand_ins:{next(judges) if option == '--judge' else option[2:]}" if is_replaced else word


def test_the_commands_run(folder, cli):
    pages = sorted(
        [ROOT / "README.md", *ROOT.glob("docs/*.md")],
        key=lambda page: (FIRST.index(page.stem) if page.stem in FIRST else len(FIRST), page.stem),
    )
    lines = [(page.name, line) for page in pages for line in commands_in(page)]
    runnable = [(page, line) for page, line in lines if not ONLY_PARSED.search(f"{line} ")]
    assert len(runnable) > len(lines) * 0.7
    for page, line in runnable:
        if line.startswith("check-judge"):  # people grade the sample
            (folder / "sample.csv").write_bytes((folder / "sample.csv").read_bytes().replace(b",\r\n", b",yes\r\n"))
        done = cli(*with_stand_ins(shlex.split(line, comments=True)))
        assert done.status == 0, f"{page}: roomread {line}\n{done.out}{done.err[-1000:]}"
        assert "Skipped" not in done.out or line.startswith(("publish", "run all")), (
            f"{page}: roomread {line}\n{done.out}"
        )


def test_the_added_benchmark_runs(tmp_path, clips):
    page = (ROOT / "docs" / "adding-a-benchmark.md").read_text(encoding="utf-8")
    for name, code in re.findall(r"(?s)Save this as `([\w/.]+)`.*?```python\n(.*?)```", page):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(code)
    write_csv(tmp_path / "waves.csv", [("clip", "is_goodbye"), ("red", 1), ("blue", 0), ("base", 1)])
    task = import_file(tmp_path / "waving_task.py").WavingTask()
    results = roomread.run(task, data=tmp_path, media=clips, model=lambda request: "Goodbye", out=tmp_path / "run")
    assert results["metrics"]["accuracy"]["value"] == 2 / 3
    assert "paper" not in " ".join(results["notes"])
    task = import_file(tmp_path / "waving_in_words.py").WavingInWords()
    options = {"data": tmp_path, "media": clips, "model": lambda request: "<think>Hello?</think>Goodbye"}
    results = roomread.run(task, judge=same_words, out=tmp_path / "open", **options)
    assert results["metrics"]["accuracy"]["value"] == 2 / 3
