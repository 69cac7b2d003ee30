"""Each tab of `roomread app`, in Chromium."""

import json
import os
import re
import shutil
import urllib.error
import urllib.request
from pathlib import Path
from typing import NamedTuple

import pytest
from playwright.sync_api import expect

import roomread
from roomread import demo

from support import omni_data
from support.app_server import fetch, serving
from support.files import write_csv
from support.sample_runs import HOSTILE

expect.set_options(timeout=30_000)
# It holds each step of a stream after the second until the file `go` is there, and notes every request.
MODELS = """
import pathlib, time
def slow():
    def answer(request):
        with open("asked.log", "a") as log:
            log.write(request.key + "\\n")
        while request.facts.get("seconds", 0) > 2 and not pathlib.Path("go").exists():
            time.sleep(0.05)
        return "No" if "@" in request.key else "anger"
    return answer
"""


class Site(NamedTuple):
    root: Path
    url: str


def write_runs_and_boards(root, clip):
    """Two models, each with a submission in `box`, a row in `boards` and a run on two items in `runs`."""
    core = omni_data.write(root / "core", turns=[omni_data.interaction(n, speak=n % 4 > 0) for n in range(1, 201)])
    two_turns = [omni_data.interaction(1), omni_data.interaction(2, speak=False)]
    few = omni_data.write(root / "few", turns=two_turns, clip=clip)
    for name, reply, weights in ((HOSTILE, "Yes", "open"), ("quiet", f"No. {HOSTILE}", "proprietary")):

        def model(request, reply=reply):
            return reply

        roomread.run("socialomni/when", data=core, model=model, name=name, inputs="none", out=root / weights)
        roomread.submit(root / weights, to=root / "box", name=name, weights=weights)
        roomread.run("socialomni/when", data=few, model=model, name=weights, out=root / "runs" / weights)
    roomread.leaderboard(root / "box", data=core, out=root / "boards")


def write_study(root, clip):
    (root / "study").mkdir()
    shutil.copy(clip, root / "study" / "porch.mp4")
    lines = [("Ann", "You came!", 0, 2), ("Bob", "I did.", 1.5, 3), ("Ann", "Go away.", 3, 4)]
    write_csv(root / "study" / "porch.csv", [("speaker", "text", "start", "end"), *lines])
    roomread.import_emotion(root / "study", out=root / "emotion")


@pytest.fixture(scope="module")
def site(tmp_path_factory, clips):
    root = tmp_path_factory.mktemp("site")
    write_runs_and_boards(root, clips / "base.mp4")
    write_study(root, clips / "base.mp4")
    (root / "models.py").write_text(MODELS)
    command = ["-m", "roomread", "app", "--port", "PORT", "--runs", "runs", "--results", "boards", "--data", "core"]
    command += ["--model", "python:models.py:slow", "--model", demo.MODEL]
    with serving(command, root) as url:
        yield Site(root, url)


@pytest.fixture
def tab(site, page, request):
    def opened(name):
        page.goto(site.url)
        page.get_by_role("tab", name=name).click()
        return page

    yield opened
    folder = os.environ.get("ROOMREAD_SCREENSHOTS")
    if folder:
        page.screenshot(path=Path(folder, f"{request.node.name}.png"))
    assert page.title() in ("roomread", "")


def test_leaderboard(tab):
    page = tab("Leaderboard")
    boards = page.locator("#boards")
    expect(boards.locator(".card")).to_have_count(4)
    expect(boards.locator(".card").nth(1)).to_contain_text(HOSTILE)
    boards.locator("nav [data-go='socialomni/when']").click()
    titles = boards.locator(".board:visible h3").all_inner_texts()
    assert titles == ["Rescored submissions", "Baselines", "Reported, and not rescored"]
    rows = boards.locator(".board:visible").first.locator("tr[data-row]:visible")
    boards.locator(".board:visible").first.get_by_role("button", name="Weights").dblclick()
    expect(rows.first).to_contain_text("quiet")
    boards.get_by_label("Weights").select_option("proprietary")
    assert [row.split()[:3] for row in rows.all_inner_texts()] == [["2", "quiet", "25.0"]]
    boards.get_by_label("Search models").fill("gpt")
    expect(boards.locator("tr[data-row]:visible")).to_have_text([re.compile("GPT-4o")])


def ask(page, kind, model=None):
    page.get_by_label("A generated mime").check()
    expect(page.locator("#try-clip video")).to_be_visible()
    page.get_by_label(kind).check()
    if model:
        page.get_by_label("Model", exact=True).click()
        page.get_by_role("option", name=model).click()
    return page.locator("#try-reply")


@pytest.mark.hub_model
def test_try_it(tab):
    page = tab("Try it")
    expect(page.get_by_text("rule out rating real people")).to_be_visible()
    reply = ask(page, "MimeQA", "SmolVLM2")
    page.get_by_label("Question", exact=True).fill("What colour is the ball?")
    page.get_by_label("Question", exact=True).press("Enter")
    expect(reply.locator(".said")).to_contain_text("red", ignore_case=True, timeout=240_000)
    expect(reply).to_contain_text("SmolVLM2-256M-Video-Instruct on mime.mp4")
    expect(reply.locator("img")).to_have_count(4)
    page.get_by_label("Question", exact=True).fill("Another")
    expect(reply).to_have_text("")


def press_stop(page):
    with page.expect_response("**/gradio_api/**"):
        page.get_by_role("button", name="Stop").click()


def leave(page):
    page.goto("about:blank")
    page.wait_for_timeout(2500)  # Gradio looks for closed pages once a second.


@pytest.mark.parametrize("end", [press_stop, leave])
def test_a_stream_shows_each_second_and_can_be_ended(end, tab, site):
    page = tab("Try it")
    for name in ("go", "asked.log"):
        (site.root / name).unlink(missing_ok=True)
    reply = ask(page, "When to come in")
    expect(page.get_by_label("Who may speak")).to_be_visible()
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(reply.locator(".step")).to_have_count(2)
    end(page)
    (site.root / "go").touch()

    page = tab("Try it")
    reply = ask(page, "Emotion")
    expect(page.get_by_label("Who may speak")).to_be_hidden()
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(reply).to_contain_text(re.compile(r"anger\s*100"))
    assert sum("@" in key for key in (site.root / "asked.log").read_text().splitlines()) == 3


def test_explore(tab, site):
    page = tab("Explore")
    item = page.locator("#explore-item")
    listed = page.locator("#explore-list [data-item]")
    expect(item).to_contain_text("video_0001")
    page.wait_for_function("document.querySelector('#explore-clip video')?.duration > 0.9")
    page.get_by_role("button", name="Next").click()
    expect(item).to_contain_text("video_0002")
    expect(item).to_contain_text(HOSTILE)
    expect(item.locator(".chip")).to_have_text(["wrong", "right"])
    listed.first.click()
    expect(item.locator(".chip")).to_have_text(["right", "wrong"])
    page.get_by_label("Search", exact=True).fill("0002")
    expect(listed).to_have_count(1)

    # A new run appears on reload, with the clip although it saw none, and a damaged one is named.
    runs = site.root / "runs"
    roomread.run("emotion/recognition", data=site.root / "emotion", model="baseline:random", out=runs / "new")
    shutil.copytree(runs / "open", runs / "damaged")
    (runs / "damaged" / "run.json").write_text("{")
    page = tab("Explore")
    expect(page.locator("#explore-list")).to_contain_text("damaged is left out")
    page.get_by_label("Task", exact=True).click()
    page.get_by_role("option", name="emotion/recognition").click()
    expect(item).to_contain_text("Ann")
    expect(page.locator("#explore-clip video")).to_be_visible()


def test_submit(tab, site, tmp_path):
    path = next((site.root / "box").rglob("quiet*.jsonl"))
    (tmp_path / "short.jsonl").write_text("".join(path.read_text().splitlines(True)[:-1]))
    page = tab("Submit")
    for file, words in (
        (path, "25.0 ("),
        (tmp_path / "short.jsonl", "missing for 1 items"),
        (site.root / "open" / "results.json", "is a run's results.json"),
    ):
        page.locator("#submission input[type=file]").set_input_files(file)
        expect(page.locator("#submission")).to_contain_text("KB")
        page.get_by_role("button", name="Check").click()
        expect(page.locator("#submit-scores")).to_contain_text(words)
        page.locator("#submission").get_by_label("Clear").click()
        expect(page.locator("#submit-scores")).to_have_text("")


@pytest.mark.slow
def test_no_other_file_is_served_and_no_address_fetched(site):
    root, url = site
    for path in (
        root / "boards" / "leaderboard.json",
        root / "study" / "porch.mp4",
        root / "runs" / "open" / "run.json",
    ):
        with pytest.raises(urllib.error.HTTPError, match=r"40[34]"):
            fetch(f"{url}/gradio_api/file={path}")
    for path, words in ((f"{url}/config", "an address is not fetched"), (root / "runs" / "open" / "run.json", "error")):
        file = {"path": str(path), "meta": {"_type": "gradio.FileData"}}
        call = urllib.request.Request(
            f"{url}/gradio_api/call/check", json.dumps({"data": [file]}).encode(), {"Content-Type": "application/json"}
        )
        said = fetch(f"{url}/gradio_api/call/check/{json.load(fetch(call))['event_id']}").read().decode()
        assert words in said
        assert "submission's header" not in said
