"""`roomread app --rate`, as participants meet it."""

import contextlib
import json
import os
import re
import shutil
import subprocess
import sys
import time
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import roomread
from roomread.lab.rating.collecting import Collection
from roomread.media import timeline_of

from support.files import write_csv
from support.study_files import rows_of, text_dataset

expect.set_options(timeout=30_000)
fetch = urllib.request.build_opener(urllib.request.ProxyHandler({})).open
LINES = [("Ann", "You came!", 0, 1), ("Bob", "I <b>did</b>.", 0.8, 1.5), ("Ann", "Go away.", 3, 3.5)]


@contextlib.contextmanager
def serving(folder, *options, port=0):
    (folder / "tmp").mkdir(exist_ok=True)
    command = [sys.executable, "-m", "roomread", "app", "--port", str(port), "--out", "rated.csv", *map(str, options)]
    log = folder / "app.log"
    with log.open("w") as file:
        environment = {**os.environ, "TMPDIR": str(folder / "tmp")}
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=file, stderr=file)
    try:
        while len(links := re.findall(r"http://127.0.0.1:\d+/[\w-]+/", log.read_text())) < 2:
            assert server.poll() is None, log.read_text()
            time.sleep(0.1)
        yield SimpleNamespace(link=links[0], researcher=links[1], log=log, process=server, out=folder / "rated.csv")
    finally:
        server.terminate()
        server.wait()


def post(link, act, **body):
    return json.load(fetch(link + act, json.dumps(body).encode()))


@pytest.fixture(scope="module")
def study(tmp_path_factory, clips):
    """Of three dialogues, one has lost its clip and one has a broken one."""
    root = tmp_path_factory.mktemp("rating")
    (root / "study").mkdir()
    for name in ("porch", "lost", "broken"):
        shutil.copy(clips / "base.mp4", root / "study" / f"{name}.mp4")
        write_csv(root / "study" / f"{name}.csv", [("speaker", "text", "start", "end"), *LINES])
    roomread.import_emotion(root / "study", out=root / "emotion")
    for name in ("lost", "broken"):
        (root / "emotion" / "media" / f"{name}.mp4").unlink()
    (root / "emotion" / "media" / "broken.mp4").write_text("no clip")
    (root / "consent.txt").write_text("You may stop <at any time>.")
    return root


@pytest.fixture(scope="module")
def site(study):
    options = ["--several", "--scale", "warmth=-3:3", "--consent", "consent.txt", "--completion-code", "C0DE"]
    with serving(study, "--rate", "emotion", *options) as server:
        yield server


def begin(page, link, code):
    page.goto(f"{link}?PROLIFIC_PID={code}")
    page.get_by_role("button", name="I agree to take part").click()
    page.get_by_role("button", name="Start").click()


def rate(page, *answers):
    expect(page.locator("#answers input").first).to_be_enabled()
    for answer in answers:
        page.get_by_label(answer, exact=True).check()


def test_a_whole_study_on_a_phone_imports_as_it_is(site, study, page, tmp_path):
    page.set_viewport_size({"width": 390, "height": 750})
    begin(page, site.link, "P01")
    expect(page.locator("#count")).to_have_text("1 / 3")
    expect(page.get_by_label("anger")).to_be_disabled()
    rate(page, "anger", "doubt")
    page.get_by_role("button", name="Confirm").click()
    expect(page.get_by_label("-3")).to_be_in_viewport()
    rate(page, "-3")
    assert page.locator("video").bounding_box()["width"] == 390
    for part in ("video", "#lines", "#asked", "#confirm"):
        expect(page.locator(part)).to_be_in_viewport(ratio=0.99)
    page.get_by_role("button", name="Confirm").dblclick()
    expect(page.locator("#lines p").last).to_have_text("Bob: I <b>did</b>.")
    assert rows_of(site.out, "utterance", "emotion", rater="P01") == [("1", "anger; doubt")]

    page.get_by_role("button", name="Back").click()
    page.get_by_label("doubt").uncheck()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#count")).to_have_text("2 / 3")
    rate(page, "awe", "0")
    page.get_by_role("button", name="Replay").click()
    expect(page.get_by_role("button", name="Replay")).to_be_visible()
    page.get_by_role("button", name="Confirm").click()
    expect(page.locator("#count")).to_have_text("3 / 3")

    page.goto(f"{site.link}?participant=p01")
    expect(page.locator("#count")).to_have_text("3 / 3")
    expect(page.locator("#play")).to_be_visible()
    if page.get_by_label("anger").is_disabled():  # A browser may play sound only once it has been touched.
        page.keyboard.press("Enter")
    rate(page)
    for key in ("Space", *["Tab"] * 16, "ArrowRight", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#completion")).to_have_text("C0DE")
    saved = rows_of(site.out, "emotion", "warmth (-3 to 3)", "replays", "corrected", "shown", rater="P01")
    assert saved == [
        ("anger", "-3", "0", "yes", "video"),
        ("awe", "0", "1", "", "video"),
        ("amusement", "-2", "0", "", "video"),
    ]
    assert re.search(r"P01\D+3 of 3\D+yes", re.sub("<.*?>", " ", fetch(site.researcher).read().decode()))
    assert "1 of 1 have finished" in fetch(site.researcher).read().decode()
    report = roomread.import_emotion(study / "study", out=tmp_path / "rated", ratings=[site.out])
    assert [report["scales"]["warmth"][name] for name in ("low", "high", "ratings")] == [-3, 3, 3]
    assert report["ratings"]["recognition"]["choices"] == 3


def test_another_code_starts_afresh(site, page):
    begin(page, site.link, "first")
    rate(page, "anger")
    page.get_by_role("button", name="Not you?").click()
    expect(page.locator("#trial")).to_be_hidden()
    page.get_by_label("Participant code").fill("second")
    page.keyboard.press("Enter")
    expect(page.get_by_text("You may stop <at any time>.")).to_be_visible()
    page.get_by_role("button", name="I do not agree").click()
    assert "second" not in fetch(site.researcher).read().decode()


@pytest.mark.slow
def test_clips_that_cannot_be_played_are_named_in_the_log_and_to_the_researcher(site):
    trial = r"dialogue (?:lost|broken), utterance \d"
    assert len(re.findall(f"Left out: {trial}", site.log.read_text())) == 6
    assert len(re.findall(f"<li>{trial}", fetch(site.researcher).read().decode())) == 6


@pytest.mark.slow
def test_nothing_but_a_participants_current_trial_is_served(site):
    root = site.link.rsplit("/", 2)[0]
    first = post(site.link, "start", participant="curious")["trial"]["id"]
    later = Collection.of(site.out.with_name("emotion"), site.out.with_name("other.csv"), None).trials[-1].id
    assert fetch(f"{site.link}clip?participant=curious&trial={first}").status == 200
    for address in (
        *(f"{root}/{path}" for path in ("", "config", "wrong/", f"wrong/clip?participant=curious&trial={first}")),
        *(site.link + path for path in ("rated.csv", f"clip?participant=curious&trial={later}", f"clip?trial={first}")),
    ):
        with pytest.raises(urllib.error.HTTPError, match="403"):
            fetch(address)
    answer = {"answers": {"emotion": ["anger"], "warmth (-3 to 3)": ["1"]}, "seconds": 1, "replays": 0}
    assert post(site.link, "answer", participant="curious", trial=later, **answer)["done"] == 0


def test_a_prediction_in_chinese_is_made_before_the_next_line_is_sent(study, page, tmp_path):
    with serving(tmp_path, "--rate", study / "emotion", "--rate-task", "prediction", "--language", "zh") as site:
        page.goto(f"{site.link}?participant==甲")
        page.get_by_role("button", name="开始").click()
        rate(page, "愤怒")
        (tmp_path / "sent.mp4").write_bytes(fetch(page.evaluate("document.querySelector('video').src")).read())
        assert 0.6 < timeline_of(tmp_path / "sent.mp4").duration_seconds <= 0.81
        # The frame at 0.7 s is the last before Bob starts, and its grey is 42.
        frames = roomread.read_frames(roomread.Video(tmp_path / "sent.mp4", roomread.Sampling(fps=30)))
        assert frames.pixels.max() < 47
        page.get_by_role("button", name="确认").click()
        expect(page.get_by_role("button", name="返回")).to_be_enabled()
        expect(page.locator("#pause")).to_be_visible()
        assert "did" not in json.dumps(post(site.link, "state", participant="=甲"))
        page.get_by_role("button", name="继续下一句").click()
        expect(page.locator("#lines")).to_contain_text("did")
        expect(page.get_by_role("button", name="返回")).to_be_disabled()
        assert list((tmp_path / "tmp").rglob("*.mp4"))
    assert (site.process.returncode, list((tmp_path / "tmp").rglob("*.mp4"))) == (0, [])
    assert rows_of(site.out, "rater", "emotion") == [("'=甲", "anger")]


@pytest.mark.slow
def test_fifty_participants_lose_nothing_through_a_restart(tmp_path):
    dataset = text_dataset(tmp_path)
    emotions = ("anger", "awe", "doubt", "pain", "desire")

    def work(link, number, until):
        state = post(link, "start", participant=f"p{number}")
        while state["done"] < until:
            emotion = emotions[(number + ord(state["trial"]["lines"][-1][1][0])) % 5]
            answer = {"trial": state["trial"]["id"], "answers": {"emotion": [emotion]}, "seconds": 1, "replays": 0}
            for _ in range(2):
                state = post(link, "answer", participant=f"P{number}", **answer)

    links = []
    for until in (3, 8):
        with serving(tmp_path, "--rate", dataset) as site, ThreadPoolExecutor(50) as pool:
            list(pool.map(work, [site.link] * 50, range(50), [until] * 50))
            links.append(site.link.split("/")[-2])
            site.process.kill()
    expected = [(f"p{n}", d, u, emotions[(n + ord(d)) % 5]) for n in range(50) for d in "abcd" for u in "12"]
    assert sorted(rows_of(site.out, "rater", "dialogue", "utterance", "emotion")) == sorted(expected)
    assert links[0] == links[1]
    orders = [rows_of(site.out, "dialogue", "utterance", rater=f"p{n}") for n in range(50)]
    assert all([number for _, number in order] == list("12" * 4) for order in orders)
    assert len({order[0] for order in orders}) == 4


def test_relationships_are_rated_and_imported(clips, page, tmp_path):
    shutil.copy(clips / "base.mp4", tmp_path / "porch.mp4")
    write_csv(
        tmp_path / "pairs.csv", [("clip", "subject", "target", "start", "end"), ("porch.mp4", "Ann", "Bob", 1, 1.5)]
    )
    with serving(tmp_path, "--rate", "pairs.csv") as site:
        page.goto(f"{site.link}?participant=r1")
        page.get_by_role("button", name="Start").click()
        expect(page.locator("#asked")).to_have_text("How does Ann relate to Bob?")
        for group, point in zip(page.locator("[data-column]").all(), ("-2", "-1", "0", "+1", "+2", "0"), strict=True):
            group.get_by_label(point, exact=True).check()
        page.get_by_role("button", name="Confirm").click()
        expect(page.locator("#completion")).to_have_text(re.compile(r"\w{8}"))
    roomread.import_pivots(tmp_path, out=tmp_path / "pivots", ratings=[site.out])
    assert rows_of(tmp_path / "pivots" / "ratings.csv", *"PIVOTS") == [("-2", "-1", "0", "1", "2", "0")]
    (trial,) = Collection.of(tmp_path / "pivots", tmp_path / "again.csv", "relationships").trials
    assert trial.find_clip()[1] == (1, 1.5)
