"""`roomread fetch` for PIVOTS and Social-IQ, from a server of the test's own."""

import functools
import http.server
import shutil
import threading

import pytest

import roomread

from support import pivots_data
from support.pivots_data import record


@pytest.fixture
def mirror(tmp_path, clips, monkeypatch):
    """A loopback server with one upload: a page that has a video and its subtitles."""
    folder = tmp_path / "uploads"
    folder.mkdir()
    shutil.copy(clips / "fast.mp4", folder / "film.mp4")
    (folder / "en.vtt").write_text("WEBVTT\n\n00:00.100 --> 00:00.900\nEarly\n\n00:02.000 --> 00:02.500\nIn time\n")
    page = '<title>Film</title><video src="film.mp4"><track kind="subtitles" srclang="en" src="en.vtt"></video>'
    (folder / "abc.html").write_text(page)
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield f"http://127.0.0.1:{server.server_port}/{{id}}.html"
        server.shutdown()


@pytest.mark.slow
def test_fetch_cuts_spans_and_goes_on(mirror, tmp_path, cli, asked):
    span = {"start_sec": 1, "end_sec": 3, "transcript_file": None}
    records = [record("own", youtube_id="abc", **span), record("siq", youtube_id="abc", source="social_iq_2.0", **span)]
    data = pivots_data.write(tmp_path / "data", scoring=[*records, record("gone", youtube_id="xyz"), record("none")])
    command = ["fetch", "pivots", "--data", data, "--url", mirror, "--out", tmp_path / "media", "--json"]
    finished = cli(*command)
    assert (finished.status, finished.json["fetched"], list(finished.json["failed"])) == (3, ["own"], ["gone"]), (
        finished.json
    )
    assert "--trims" in finished.json["skipped"]["siq"]
    (tmp_path / "trims.json").write_text('{"abc": 0.5}')
    finished = cli(*command, "--trims", tmp_path / "trims.json")
    assert finished.json["kept"] == ["own"]
    assert finished.json["fetched"] == ["siq"]
    requests, _ = asked("pivots/scoring", data, media=tmp_path / "media", fps=1)
    # Each frame of the upload is 6 levels of grey above the last, at 10 frames a second.
    for name, start, line in (("own", 1.0, "[00:01] In time"), ("siq", 1.5, "[00:00.5] In time")):
        request = requests[f"{name}__ann__bob__P"]
        first_frame = roomread.read_frames(request.visuals[0]).pixels[0]
        assert float(first_frame.float().mean()) == pytest.approx(60 * start, abs=3)
        assert f"Transcript:\n{line}\n" in request.text


@pytest.mark.parametrize("subtitles", [None, "WEBVTT\n\n99:99 --> soon\nHello\n"])
def test_fetch_keeps_a_video_whose_subtitles_fail(subtitles, mirror, tmp_path, cli):
    file = tmp_path / "uploads" / "en.vtt"
    if subtitles:
        file.write_text(subtitles)
    else:
        file.unlink()
    data = pivots_data.write(tmp_path / "data", scoring=[record("own", youtube_id="abc", start_sec=1, end_sec=3)])
    finished = cli("fetch", "pivots", "--data", data, "--url", mirror, "--out", tmp_path / "media")
    assert finished.status == 0
    assert "No subtitles for own" in finished.out
    assert (tmp_path / "media" / "videos" / "own.mp4").is_file()


def test_fetch_sends_its_cookies(mirror, tmp_path, monkeypatch):
    sent = []
    handler = http.server.SimpleHTTPRequestHandler
    monkeypatch.setattr(handler, "log_request", lambda self, *_: sent.append(self.headers["Cookie"]))
    data = pivots_data.write(tmp_path / "data", scoring=[record("own", youtube_id="abc", start_sec=1, end_sec=3)])
    options = {"data": data, "url": mirror, "out": tmp_path / "media", "cookies": tmp_path / "cookies.txt"}
    with pytest.raises(roomread.InputError, match="no such file"):
        roomread.fetch("pivots", **options)
    options["cookies"].write_text("# Netscape HTTP Cookie File\n127.0.0.1\tFALSE\t/\tFALSE\t0\tSID\tme\n")
    assert roomread.fetch("pivots", **options)["fetched"] == ["own"]
    assert sent[0] == "SID=me"


def test_fetch_gets_social_iqs_clips_with_their_subtitles(mirror, siq, tmp_path):
    questions = siq / "siq2" / "qa" / "qa_val.json"
    questions.write_text(questions.read_text().splitlines()[0].replace("-v0", "abc"))
    (siq / "siq2" / "trims.json").write_text('{"abc": 2}')
    assert roomread.fetch("social_iq", data=siq, url=mirror, out=tmp_path / "media")["fetched"] == ["abc"]
    options = {"inputs": "video,transcript", "dry_run": True, "out": tmp_path / "run"}
    plan = roomread.run("social_iq", data=siq, media=tmp_path / "media", model=str, **options)
    assert plan["frames"] == 2
    assert "[00:00] In time" in plan["example"]
