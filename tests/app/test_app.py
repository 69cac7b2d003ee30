"""Each tab of `roomread app`, in Chromium."""

import contextlib
import http.server
import json
import os
import re
import shutil
import socket
import subprocess
import sys
import threading
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest
from playwright.sync_api import expect

import roomread
from roomread import demo
from roomread.app.questions import check_clip

from support import omni_data
from support.files import write_csv
from support.sample_runs import HOSTILE

expect.set_options(timeout=30_000)
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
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


@contextlib.contextmanager
def serving(command, folder, **environment):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    local = {"GRADIO_SERVER_PORT": str(port), "GRADIO_TEMP_DIR": str(folder / "gradio"), "no_proxy": "127.0.0.1"}
    with (folder / "app.log").open("w") as log:
        words = [str(word).replace("PORT", str(port)) for word in command]
        server = subprocess.Popen(
            [sys.executable, *words], cwd=folder, env={**os.environ, **local, **environment}, stdout=log, stderr=log
        )
    try:
        while True:
            assert server.poll() is None, (folder / "app.log").read_text()
            with contextlib.suppress(OSError):
                fetch(f"http://127.0.0.1:{port}/config").close()
                break
            time.sleep(0.2)
        yield f"http://127.0.0.1:{port}"
    finally:
        server.kill()
        server.wait()


@pytest.fixture(scope="module")
def site(tmp_path_factory, clips):
    root = tmp_path_factory.mktemp("site")
    core = omni_data.write(root / "core", turns=[omni_data.interaction(n, speak=n % 4 > 0) for n in range(1, 201)])
    few = omni_data.write(
        root / "few", turns=[omni_data.interaction(1), omni_data.interaction(2, speak=False)], clip=clips / "base.mp4"
    )
    for name, reply, weights in ((HOSTILE, "Yes", "open"), ("quiet", f"No. {HOSTILE}", "proprietary")):
        options = {"model": lambda request, reply=reply: reply, "name": name}
        roomread.run("socialomni/when", data=core, inputs="none", out=root / weights, **options)
        roomread.submit(root / weights, to=root / "box", name=name, weights=weights)
        roomread.run("socialomni/when", data=few, out=root / "runs" / weights, **{**options, "name": weights})
    roomread.leaderboard(root / "box", data=core, out=root / "boards")
    (root / "study").mkdir()
    shutil.copy(clips / "base.mp4", root / "study" / "porch.mp4")
    lines = [("Ann", "You came!", 0, 2), ("Bob", "I did.", 1.5, 3), ("Ann", "Go away.", 3, 4)]
    write_csv(root / "study" / "porch.csv", [("speaker", "text", "start", "end"), *lines])
    roomread.import_emotion(root / "study", out=root / "emotion")
    command = ["-m", "roomread", "app", "--port", "PORT", "--runs", "runs", "--results", "boards", "--data", "core"]
    (root / "models.py").write_text(MODELS)
    command += ["--model", "python:models.py:slow", "--model", demo.MODEL]
    with serving(command, root) as url:
        yield root, url


@pytest.fixture
def tab(site, page, request):
    def opened(name):
        page.goto(site[1])
        page.get_by_role("tab", name=name).click()
        return page

    yield opened
    if folder := os.environ.get("ROOMREAD_SCREENSHOTS"):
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


@pytest.mark.parametrize("ending", ["stop", "leave"])
def test_a_stream_shows_each_second_and_can_be_ended(ending, tab, site):
    root, page = site[0], tab("Try it")
    for name in ("go", "asked.log"):
        (root / name).unlink(missing_ok=True)
    reply = ask(page, "When to come in")
    expect(page.get_by_label("Who may speak")).to_be_visible()
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(reply.locator(".step")).to_have_count(2)
    with page.expect_response("**/gradio_api/**") if ending == "stop" else contextlib.nullcontext():
        page.get_by_role("button", name="Stop").click() if ending == "stop" else page.goto("about:blank")
    page.wait_for_timeout(0 if ending == "stop" else 2500)  # Gradio looks for closed pages once a second.
    (root / "go").touch()
    reply = ask(page := tab("Try it"), "Emotion")
    expect(page.get_by_label("Who may speak")).to_be_hidden()
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(reply).to_contain_text(re.compile(r"anger\s*100"))
    assert sum("@" in line for line in (root / "asked.log").read_text().splitlines()) == 3


@pytest.mark.parametrize(
    ("kind", "reply", "words"),
    [
        ("Who said what (SocialOmni)", "B", "B. Bob &lt;b&gt;"),
        ("What to say (SocialOmni)", "Yes <b>", "Yes &lt;b&gt;"),
        ("Relationship (PIVOTS)", "1", "+1"),
        ("Emotion", "doubt", "doubt"),
    ],
)
def test_every_kind_of_question_is_asked_by_its_task(kind, reply, words, clips, monkeypatch):
    from roomread.app import answers
    from roomread.models import open_model

    monkeypatch.setattr(answers, "model_named", lambda name: open_model(lambda request: reply))
    (html,) = answers.answer_pages("m", kind, str(clips / "base.mp4"), "Who?", "Ann\nBob <b>", 2)
    assert words in html


@pytest.mark.parametrize("content", [b"", b"#EXTM3U\n#EXTINF:1,\nbase.mp4\n", b"\0\0\0\x18ftypmp42 and no more"])
def test_what_is_no_video_is_refused(content, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(content)
    with pytest.raises(roomread.InputError, match="not a video"):
        check_clip(tmp_path / "clip.mp4")


def test_explore(tab, site):
    page = tab("Explore")
    item, listed = page.locator("#explore-item"), page.locator("#explore-list [data-item]")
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
    root = site[0]
    roomread.run("emotion/recognition", data=root / "emotion", model="baseline:random", out=root / "runs" / "new")
    (shutil.copytree(root / "runs" / "open", root / "runs" / "damaged") / "run.json").write_text("{")
    page = tab("Explore")
    expect(page.locator("#explore-list")).to_contain_text("damaged is left out")
    page.get_by_label("Task", exact=True).click()
    page.get_by_role("option", name="emotion/recognition").click()
    expect(item).to_contain_text("Ann")
    expect(page.locator("#explore-clip video")).to_be_visible()


def test_submit(tab, site, tmp_path):
    path = next((site[0] / "box").rglob("quiet*.jsonl"))
    (tmp_path / "short.jsonl").write_text("".join(path.read_text().splitlines(True)[:-1]))
    page = tab("Submit")
    for file, words in (
        (path, "25.0 ("),
        (tmp_path / "short.jsonl", "missing for 1 items"),
        (site[0] / "open" / "results.json", "is a run's results.json"),
    ):
        page.locator("#submission input[type=file]").set_input_files(file)
        expect(page.locator("#submission")).to_contain_text("KB")
        page.get_by_role("button", name="Check").click()
        expect(page.locator("#submit-scores")).to_contain_text(words)
        page.locator("#submission").get_by_label("Clear").click()
        expect(page.locator("#submit-scores")).to_have_text("")


def test_a_judged_submission_shows_its_claim_until_a_judge_verifies_it(site, tmp_path):
    from roomread.app.submit_tab import Checker, scores_html

    core, options = site[0] / "core", {"model": lambda request: "Yes", "inputs": "none", "out": tmp_path / "run"}
    roomread.run("socialomni/how", data=core, judge=lambda request: "100", **options)
    (path,) = roomread.submit(tmp_path / "run")["files"]
    claimed, verified = (scores_html(*Checker(core, judge).checked(path)) for judge in (None, lambda request: "25"))
    assert re.search(r"100.0\D+unverified", claimed)
    assert ("25.0" in verified, "unverified" in verified) == (True, False)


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
        assert (words in said, "submission's header" in said) == (True, False)


def test_the_published_space_starts_from_its_own_files(tmp_path):
    roomread.publish(namespace="lab", dry_run=tmp_path / "hub")
    space = tmp_path / "hub" / "spaces" / "lab" / "roomread"
    # The installed package would hide a file that the Space lacks, so its own copy says where it is.
    with (space / "roomread" / "__init__.py").open("a") as file:
        file.write("open('own copy', 'w').close()\n")
    with serving(["app.py"], space, ROOMREAD_RESULTS="") as url:
        labels = [
            each["props"].get("label")
            for each in json.load(fetch(f"{url}/config"))["components"]
            if each["type"] == "tabitem"
        ]
    assert (labels, (space / "own copy").exists()) == (["Leaderboard", "Try it", "Explore", "Submit"], True)
    assert (space / "packages.txt").read_text() == "ffmpeg\n"


class ZeroGpuApi(http.server.BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.paths.append(self.path)
        self.send_response(200)
        self.send_header("Content-Length", "0")
        self.end_headers()


def test_the_space_starts_under_zerogpus_emulation(tiny, tmp_path):
    roomread.publish(namespace="lab", dry_run=tmp_path / "hub")
    with http.server.HTTPServer(("127.0.0.1", 0), ZeroGpuApi) as api:
        api.paths = []
        threading.Thread(target=api.serve_forever, args=(0.01,), daemon=True).start()
        environment = {"SPACES_ZERO_GPU": "true", "SPACES_ZERO_DEVICE_API_URL": f"http://127.0.0.1:{api.server_port}"}
        environment |= {"ZEROGPU_OFFLOAD_DIR": str(tmp_path / "tensors"), "ROOMREAD_RESULTS": ""}
        # On start-up `spaces` deletes the weights' files that match this.
        environment |= {"ZEROGPU_MMAP_AUTOPRUNE_PATTERN": str(tmp_path / "nothing" / "*")}
        model = tiny("qwen2_5_omni")
        with serving(["app.py"], tmp_path / "hub/spaces/lab/roomread", ROOMREAD_MODEL=str(model), **environment):
            assert api.paths == ["/startup-report"]
        api.shutdown()
