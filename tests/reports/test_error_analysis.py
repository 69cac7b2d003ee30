"""Items, what the model saw, and the main table."""

import base64
import io
import json
import re
import shutil

import pandas as pd
import pytest
from PIL import Image

import roomread
from roomread import Reply
from roomread.reports.collection import collect
from roomread.reports.curves import curve
from roomread.runs.naming import short_names
from roomread.runs.record import ModelRecord

from support import pivots_data
from support.own_tables import records, same_words, save
from support.paths import ROOT


@pytest.fixture
def runs(mime, siq, tmp_path):
    """On MimeQA, `good` knows every rope and `poor` one. On Social-IQ, A is right 8 times of 12."""
    for name, letter, knows in (("good", "B", "mime"), ("poor", "A", "mime 1")):

        def model(request, letter=letter, knows=knows):
            return letter if "Bored" in request.text else "A rope." if knows in request.text[-20:] else "A <b>box"

        options = {"model": model, "name": name, "frames": 2}
        roomread.run("mimeqa", data=mime, judge=same_words, out=tmp_path / name / "mimeqa", **options)
        roomread.run("social_iq", data=siq, out=tmp_path / name / "social_iq", **options)
    return tmp_path / "good", tmp_path / "poor"


def test_items_are_a_frame_and_the_same_in_parquet_and_csv(runs, tmp_path):
    items = roomread.items(*runs)
    scores = items.groupby(["task", "model"]).score.sum().to_dict()
    assert scores == {("mimeqa", "good"): 6, ("mimeqa", "poor"): 1, ("social_iq", "good"): 4, ("social_iq", "poor"): 8}
    row = items.set_index(["model", "id"]).loc["poor", "0002-1"]
    names = ["clip", "category", "condition", "prediction", "reference", "state", "frame_seconds", "frames_in_span"]
    assert list(row[names]) == ["0002", "grounding", "base", "A <b>box", "A rope.", "answered", [1.0, 3.0], 1]
    assert "<2 frames of 0002.mp4" in row.prompt
    roomread.export(*runs, table="items", out=tmp_path / "items.parquet")
    stored = pd.read_parquet(tmp_path / "items.parquet")
    pd.testing.assert_frame_equal(stored.assign(frame_seconds=stored.frame_seconds.map(list)), items)
    roomread.export(*runs, table="items", out=tmp_path / "items.csv")
    written = pd.read_csv(tmp_path / "items.csv")
    assert (list(written.score), set(written) - set(items)) == (list(items.score), {"table"})


def test_a_request_about_several_items_is_counted_once(tmp_path, clips):
    class Counting:
        def answer(self, requests):
            return [
                Reply(each.key, "[1,1,1,1,1,1]", usage={"input_tokens": 60, "output_tokens": 6}) for each in requests
            ]

    pivots_data.write(tmp_path / "data", clips / "base.mp4", scoring=[pivots_data.record()])
    options = {"data": tmp_path / "data", "settings": {"setting": "joint"}}
    roomread.run("pivots/scoring", model=Counting(), out=tmp_path / "run", **options)
    assert list(roomread.items(tmp_path / "run").tokens) == [11] * 6


@pytest.mark.parametrize(("frames", "without"), [(1, 1), (2, 0)])
def test_timed_questions_without_a_frame_are_counted(frames, without, mime, asked):
    # The span is 1 s to 2.5 s. One frame lies in the middle, which is outside it only in the clip of 9 s.
    results = asked("mimeqa", mime, frames=frames)[1]
    assert results["timed_questions"] == {"items": 6, "without_frames": without}
    assert any("1 of 6 timed questions had no frame" in note for note in results["notes"]) == bool(without)


def test_a_click_on_a_group_lists_its_items_with_every_frame(runs, mime, tmp_path, page):
    roomread.run("mimeqa", data=mime, model=lambda request: "So", name="many", frames=16, out=tmp_path / "many")
    roomread.report(*runs, tmp_path / "many", out=tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    section = page.locator("section").first
    shown = section.locator("article:visible")
    section.get_by_role("link", name="social_judgment").dblclick()
    assert [text.split()[0] for text in shown.all_inner_texts()] == [f"000{n}-2" for n in range(1, 7)]
    section.locator("[name=group]").select_option("")
    section.get_by_label("the runs disagree").check()
    assert [text.split()[0] for text in shown.all_inner_texts()] == [f"000{n}-1" for n in range(2, 7)]
    section.get_by_label("the runs disagree").uncheck()
    section.get_by_label("Search").fill("MIME 1 pull")
    section.locator("[name=run]").select_option("many")
    view = shown.first.locator(".view")
    seconds = [int((at + 0.5) * 2.5) / 10 for at in range(16)]
    assert view.locator("figcaption").all_inner_texts() == [f"0:0{each}" for each in seconds]
    assert (view.locator(".tick").count(), view.locator("figure.inside").count()) == (16, 6)
    sources = view.locator("img").evaluate_all("all => all.map(each => each.src.split(',')[1])")
    greys = [Image.open(io.BytesIO(base64.b64decode(each))).getpixel((5, 5))[0] for each in sources]
    assert greys == pytest.approx([60 * each for each in seconds], abs=3)
    assert "What does mime 1 pull?" in shown.first.locator("pre").text_content()
    assert "differ in frames" in section.locator(".warning").first.inner_text()
    page.set_viewport_size({"width": 390, "height": 800})
    assert (page.evaluate("document.documentElement.scrollWidth"), page.errors, page.refused) == (390, [], [])


def seen_in(path):
    return json.loads(re.search(r'id="seen">(.*?)</script>', path.read_text(encoding="utf-8"))[1])


def test_frames_without_their_clip_and_clips_without_a_record(runs, mime, tmp_path, monkeypatch):
    monkeypatch.setattr("roomread.reports.thumbnails._MOST_BYTES", 1)
    run, out = runs[0] / "mimeqa", tmp_path / "report.html"
    assert roomread.report(run, out=out)["notes"] == [
        "10 items have their frames' times but no pictures. --all-frames adds them."
    ]
    assert roomread.report(run, out=out, all_frames=True)["notes"] == []
    recorded = seen_in(out)
    old = shutil.copytree(run, tmp_path / "old")
    lines = map(json.loads, (old / "replies.jsonl").read_text().splitlines())
    kept = ({k: v for k, v in line.items() if not k.endswith(("_seconds", "_hash"))} for line in lines)
    (old / "replies.jsonl").write_text("".join(json.dumps(line) + "\n" for line in kept))
    roomread.report(old, out=out, all_frames=True)
    assert seen_in(out) == recorded
    shutil.rmtree(mime / "videos")
    roomread.report(run, out=out)
    assert (seen_in(out)["frames"][0], seen_in(out)["prompts"]) == ([4, [1, 3], [], "not there"], recorded["prompts"])


def test_the_main_table(runs, tmp_path, cli):
    for suffix in ("md", "tex"):
        assert roomread.export(*runs, table="main", out=tmp_path / f"main.{suffix}")["warnings"] == []
    lines = [re.sub(r" \(\d.*?\)", " ()", line) for line in (tmp_path / "main.md").read_text().splitlines()]
    assert lines[2] == "| Model | MimeQA accuracy % | Social-IQ 2.0 accuracy % |"
    assert lines[4:6] == ["| good | **50.0** () | 33.3 () |", "| poor | 8.3 () | **66.7** () |"]
    latex = (tmp_path / "main.tex").read_text()
    assert re.findall(r"\\textbf\{(.*?)\}", latex) == ["50.0", "66.7"]
    assert all(each in latex for each in (r"\caption{", r"\label{tab:main}", "Custom data: all of the runs."))
    assert cli("compare", *runs, "--out", tmp_path / "differences.csv").status == 0
    assert list(pd.read_csv(tmp_path / "differences.csv")["difference %"]) == pytest.approx([-500 / 12, 400 / 12])
    files = cli("compare", *runs, "--out", tmp_path / "differences.pdf", "--json").json["files"]
    assert [(tmp_path / each).read_bytes()[:5] for each in files] == [b"%PDF-"] * 2


def test_the_manuals_analysis_finds_the_worst_category(runs, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = re.search(r"(?s)```python\n(.*?)```", (ROOT / "docs" / "reports.md").read_text(encoding="utf-8"))[1]
    exec(code.replace("runs/first", "good").replace("runs/second", "poor"), names := {"roomread": roomread})
    assert names["worst"] == "social_judgment"


def test_each_table_of_ones_own_is_a_column_and_unlike_runs_are_warned_of(tmp_path, clips):
    waves, nods = (
        save(records(), tmp_path / "waves.csv"),
        save(records(question=list("wxyz")), tmp_path / "nods/test.csv"),
    )
    made = [("a", waves, {}), ("b", waves, {"inputs": "none"}), ("a", nods, {}), ("b", nods, {"limit": 3})]
    for at, (name, data, options) in enumerate(made):
        roomread.run(
            "choice", data=data, media=clips, model=lambda r: "B", name=name, out=tmp_path / f"runs/{at}", **options
        )
    for table, suffix in (("main", "md"), ("scores", "tex")):
        roomread.export(tmp_path / "runs", table=table, out=tmp_path / f"table.{suffix}")
        text = (tmp_path / f"table.{suffix}").read_text()
        assert "The runs of waves differ in inputs (a: video; b: none)." in text
        assert "The runs of nods differ in data (a: 4 items" in text
    assert "| Model | waves accuracy % | nods accuracy % |" in (tmp_path / "table.md").read_text()


def test_checkpoints_differ_by_name_and_make_a_curve(tiny, siq, tmp_path, monkeypatch):
    for number, (training, step) in enumerate([("lora", 500), ("lora", 1000), ("full", 500)]):
        shutil.copytree(tiny("llama"), tmp_path / training / f"checkpoint-{step}")
        monkeypatch.chdir(tmp_path / training)
        options = {"data": siq, "inputs": "none", "max_tokens": 1, "limit": 2}
        roomread.run("social_iq", model=f"checkpoint-{step}", out=tmp_path / "runs" / str(number), **options)
    assert list(roomread.items(tmp_path / "runs").model.unique()) == [
        "lora/checkpoint-500",
        "lora/checkpoint-1000",
        "full/checkpoint-500",
    ]
    lines = curve(collect([tmp_path / "runs"])["social_iq"]).axes[0].lines
    assert {line.get_label(): list(line.get_xdata()) for line in lines} == {"lora": [500, 1000], "full": [500]}
    names = ["/a/x/out/checkpoint-5", "/a/y/out/checkpoint-5", "/models/Qwen", "Qwen/Qwen"]
    models = [ModelRecord(name=name, identity={"revision": "1"}) for name in names]
    assert short_names(models) == ["x/out/checkpoint-5", "y/out/checkpoint-5", "Qwen", "Qwen/Qwen"]
