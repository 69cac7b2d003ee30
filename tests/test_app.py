"""Each tab of `roomread app`, in Chromium."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import omni_data
import pytest
from playwright.sync_api import expect
from sample_runs import HOSTILE
from test_predictions import write_csv

import roomread
from roomread.app.questions import check_clip
from roomread.media import timeline_of
from roomread.study.collecting import Collection

expect.set_options(timeout=30_000)
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open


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
    with serving([*command, "--rate", "emotion", "--rate-task", "prediction", "--out", "rated.csv"], root) as url:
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
    expect(boards.locator("tr[data-row]")).to_have_count(2)
    expect(boards).to_contain_text(HOSTILE)
    assert [title.split(":")[0] for title in boards.locator("h3").all_inner_texts()] == [
        "Rescored submissions",
        "Baselines",
        "Reported, and not rescored",
    ]
    page.get_by_label("proprietary").check()
    expect(boards.locator("tr[data-row]")).to_have_count(1)
    assert boards.locator("tr[data-row]").inner_text().split()[:3] == ["2", "quiet", "25.0"]


@pytest.mark.hub_model
def test_try_it(tab, tmp_path):
    page = tab("Try it")
    expect(page.get_by_text("rule out rating real people")).to_be_visible()
    page.get_by_label("A generated mime").check()
    expect(page.locator("#try-clip video")).to_be_visible()
    page.get_by_label("Question", exact=True).fill("What colour is the ball?")
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator("#try-reply")).to_contain_text("red", ignore_case=True, timeout=180_000)
    page.get_by_label("When to come in").check()
    expect(page.get_by_label("Who may speak")).to_be_visible()
    page.get_by_role("button", name="Ask", exact=True).click()
    expect(page.locator("#try-reply .step").first).to_contain_text("1 s", timeout=180_000)


@pytest.mark.parametrize(
    "kind", ["Who said what (SocialOmni)", "What to say (SocialOmni)", "Relationship (PIVOTS)", "Emotion"]
)
def test_every_kind_of_question_is_asked_by_its_task(kind, clips, monkeypatch):
    from roomread.app import try_tab
    from roomread.models import open_model

    def model(request):
        return roomread.Reply("", "1 <b>", likelihoods=dict.fromkeys(request.choices[:4], 0.1))

    monkeypatch.setattr(try_tab, "model_named", lambda name: open_model(model))
    html = try_tab.reply_page("m", kind, str(clips / "base.mp4"), "Who?", "Ann\nBob", 2)
    assert ("25%" if kind == "Emotion" else "1 &lt;b&gt;") in html


@pytest.mark.parametrize("content", [b"", b"#EXTM3U\n#EXTINF:1,\nbase.mp4\n", b"\0\0\0\x18ftypmp42 and no more"])
def test_what_is_no_video_is_refused(content, tmp_path):
    (tmp_path / "clip.mp4").write_bytes(content)
    with pytest.raises(roomread.InputError, match="not a video"):
        check_clip(tmp_path / "clip.mp4")


def test_explore(tab):
    page = tab("Explore")
    item = page.locator("#explore-item")
    expect(item).to_contain_text("Item 1 of 2: video_0001")
    page.wait_for_function("document.querySelector('#explore-clip video')?.duration > 3.9")
    page.get_by_label("Beside").click()
    page.get_by_role("option", name="proprietary").click()
    page.get_by_role("button", name="Next").click()
    expect(item).to_contain_text("Item 2 of 2")
    expect(item).to_contain_text(HOSTILE)
    assert item.locator("tr").last.inner_text().split() == ["outcome", "wrong", "right"]


def test_submit(tab, site, tmp_path):
    path = next((site[0] / "box").rglob("quiet*.jsonl"))
    (tmp_path / "short.jsonl").write_text("".join(path.read_text().splitlines(True)[:-1]))
    for file, where, words in (
        (tmp_path / "short.jsonl", "body", "missing for 1 items"),
        (path, "#submit-scores", "25.0 ("),
    ):
        page = tab("Submit")
        page.locator("#submission input[type=file]").set_input_files(file)
        expect(page.locator("#submission")).to_contain_text("KB")
        page.get_by_role("button", name="Check").click()
        expect(page.locator(where)).to_contain_text(words)


def test_rate(tab, site, tmp_path):
    root, _ = site

    def start():
        page = tab("Rate")
        page.get_by_label("Participant code").fill("=p1")
        page.get_by_role("button", name="Start").click()
        return page

    page = start()
    expect(page.locator("#rate-trial")).to_contain_text("What will Bob feel")
    assert "I did" not in page.content()
    (tmp_path / "sent.mp4").write_bytes(fetch(page.locator("#rate-clip video").get_attribute("src")).read())
    assert 1.3 < timeline_of(tmp_path / "sent.mp4").duration_seconds <= 1.51
    # The frame at 1.4 s is the last before Bob starts, and its grey is 84.
    assert roomread.read_frames(roomread.Video(tmp_path / "sent.mp4", roomread.Sampling(fps=30))).pixels.max() < 89
    page.get_by_role("button", name="doubt").click()
    expect(page.locator("#rate-trial")).to_contain_text("2 of 2")
    page = start()
    expect(page.locator("#rate-trial")).to_contain_text("2 of 2")
    report = roomread.import_emotion(root / "study", out=tmp_path / "rated", ratings=[root / "rated.csv"])
    assert report["ratings"]["prediction"]["choices"] == 1


def test_graded_answers_are_what_check_judge_reads(tmp_path):
    sample = write_csv(
        tmp_path / "sample.csv",
        [("question", "reference", "candidate", "correct"), ("q", "r", "'=a", ""), ("q", "r", "b", "")],
    )
    for at, answer in enumerate(("yes", "no")):
        collection = Collection.of(sample, tmp_path / "graded.csv", "")
        assert collection.next_for("p") == at
        collection.save("p", at, answer)
        collection.save("p", at, "yes")
    figure = roomread.check_judge(tmp_path / "graded.csv", judge=lambda request: True)["metrics"]["agreement"]
    assert (figure["value"], figure["n"]) == (0.5, 2)


def test_no_other_file_is_served_and_no_address_fetched(site):
    root, url = site
    for path in (root / "rated.csv", root / "study" / "porch.mp4", root / "runs" / "open" / "run.json"):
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
