import csv
import xml.etree.ElementTree as ET

import pytest
from markdown_it import MarkdownIt
from PIL import Image

import roomread
from roomread import InputError

from support import sample_runs
from support.files import write_csv
from support.sample_runs import HOSTILE


@pytest.fixture(scope="module")
def runs(tmp_path_factory, clips):
    return sample_runs.write(tmp_path_factory.mktemp("runs"), clips / "base.mp4")


def read_csv(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_the_report_opens_offline_with_every_figure_and_filters_its_items(runs, tmp_path, page):
    roomread.report(*runs, out=tmp_path / "report.html")
    page.goto((tmp_path / "report.html").as_uri())
    drawn = page.eval_on_selector_all(
        "figure > img[alt*=': ']", "all => all.filter(each => each.naturalWidth).map(each => each.alt)"
    )
    wanted = {
        "scores",
        "groups",
        "profile",
        "perception and generation",
        "offsets",
        "confusions",
        "emotions",
        "ablation",
    }
    assert {alt.partition(": ")[2] for alt in drawn} == wanted
    who = page.locator("section:has(h2:text-is('socialomni/who')) .explorer")
    who.locator("> summary").click()
    who.locator("[name=run]").select_option("first")
    who.locator("[name=outcome]").select_option("right")
    right = roomread.score(runs[0] / "omni" / "socialomni" / "who")["metrics"]["accuracy"]["value"] * 12
    assert who.locator("article:visible").count() == round(right) < 12
    text = page.locator("body").text_content()
    assert (HOSTILE in text, "baseline:two_people" in text, "(reported)" in text) == (True, True, False)
    assert (page.title(), page.errors, page.refused) == ("roomread report", [], [])


def test_replies_stay_text_in_every_export(runs, tmp_path):
    for suffix in ("csv", "md", "tex"):
        roomread.export(runs[0] / "omni" / "socialomni" / "how", table="items", out=tmp_path / f"items.{suffix}")
    assert not any(
        cell.startswith(("=", "+", "@")) for row in read_csv(tmp_path / "items.csv") for cell in row.values()
    )
    page = ET.fromstring(
        f"<p>{MarkdownIt('commonmark').enable('table').render((tmp_path / 'items.md').read_text())}</p>"
    )
    assert sum(HOSTILE in (cell.text or "") for cell in page.iter("td")) == 9
    latex = (tmp_path / "items.tex").read_text()
    assert r"\textbackslash{}input\{x\} \$a\_b\$ \textbar{} {[}l](u) 100\%" in latex


def test_the_papers_columns_and_its_rows_only_on_its_data(runs, tmp_path):
    roomread.export(runs[0], runs[1], out=tmp_path / "omni.csv")
    rows = read_csv(tmp_path / "omni.csv")
    assert [(row["Model"], row["note"]) for row in rows] == [("first", "custom data"), ("second", "custom data")]
    assert {"Who %", "Who F1 %", "When %", "When low", "QGold", "Cov+ %", "QEns_joint"} <= rows[0].keys()

    lines = [(f"{at % 101}.mp4", f"Question {at}?", "Affect", "", "So.") for at in range(806)]
    write_csv(
        tmp_path / "metadata.csv", [("file", "question", "question type", "timestamp", "reference_answer"), *lines]
    )
    options = {"data": tmp_path, "model": "baseline:commonest", "judge": lambda request: True}
    for limit in (800, None):
        roomread.run("mimeqa", limit=limit, out=tmp_path / str(limit), **options)
        roomread.export(tmp_path / str(limit), out=tmp_path / "mime.csv")
        overall = {row["Model"]: float(row["Overall %"]) for row in read_csv(tmp_path / "mime.csv")}
        assert (overall["baseline:commonest"], overall.get("GPT-4o (reported)")) == (100, None if limit else 31.3)


def test_the_reported_rows_are_the_published_ones(shared):
    from roomread.reports.papers import reported_overall

    with (shared / "published" / "socialomni_v3_results.csv").open() as file:
        published = {row["display_model"]: float(row["q_joint_ensemble"]) for row in csv.DictReader(file)}
    assert {m: f.value for m, f in reported_overall("socialomni/how", "q_joint").items()} == pytest.approx(
        published, abs=0.005
    )


def test_an_unfinished_run_is_shown_as_unfinished(mime, tmp_path):
    roomread.run("mimeqa", data=mime, model="baseline:random", name="$x^2$ <b>", out=tmp_path / "run")
    roomread.report(tmp_path / "run", out=tmp_path / "report.html")
    roomread.export(tmp_path / "run", out=tmp_path / "table.md")
    assert all("unfinished" in (tmp_path / name).read_text() for name in ("report.html", "table.md"))
    with pytest.raises(InputError, match="hold nothing for 'scores'"):
        roomread.export(tmp_path / "run", out=tmp_path / "figure.svg")


def test_figures_and_a_tasks_own_tables(runs, tmp_path, cli):
    assert cli("export", runs[3], "--table", "groups", "--out", tmp_path / "groups.svg").status == 0
    assert "film: 电影0" in "".join(ET.parse(tmp_path / "groups.svg").getroot().itertext())
    files = cli("export", runs[0], "--out", tmp_path / "scores.png", "--json").json["files"]
    assert [Image.open(file).format for file in files] == ["PNG"] * 4
    roomread.export(runs[3], table="distributions", out=tmp_path / "tidy.csv")
    assert len(read_csv(tmp_path / "tidy.csv")) == 3 * 18 * 16
    assert "Did you mean 'emotions'" in cli("export", runs[3], "--table", "emotion", "--out", tmp_path / "t.tex").err


def test_chinese_labels_are_drawn_in_a_font_that_has_them(monkeypatch, caplog):
    from matplotlib.figure import Figure
    from matplotlib.font_manager import fontManager

    from roomread.reports import figure_files

    def drawn(text):
        return figure_files.figure_bytes(lambda: Figure((1, 1)).text(0, 0, text).figure, "png")

    with monkeypatch.context() as without_fonts:
        without_fonts.setattr(figure_files, "_FONTS", ["DejaVu Sans"])
        assert drawn("愤怒") == drawn("悲伤")  # two boxes each
    assert "No installed font has '愤'" in caplog.text
    if not {font.name for font in fontManager.ttflist} & set(figure_files._FONTS[1:9]):
        pytest.skip("no Chinese font is installed")
    caplog.clear()
    assert drawn("愤怒") != drawn("悲伤")
    assert "No installed font" not in caplog.text
