import csv
import functools
import http.server
import json
import shutil
import threading

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import cohen_kappa_score, mean_absolute_error

import roomread
from roomread import Audio, Frames, InputError, Text, Transcript, Video
from roomread.media.transcript import redact
from roomread.tasks.pivots.prompts import ROLES, RUBRIC
from roomread.tasks.pivots.replies import read_letter, read_letters, read_score, read_vectors

from support import pivots_data
from support.changed_clips import content
from support.loading import plain_load
from support.pivots_data import evidence, record
from support.results import values

CUES = ["Proximity", "Social norms", "Gaze", "Context", "Contact"]


@pytest.fixture
def data(tmp_path, clips):
    """Ann and Bob differ on Valence and Objective. One label is null."""
    return pivots_data.write(
        tmp_path / "data",
        clips / "base.mp4",
        scoring=[record(subject="Bob", target="Ann", scores=(0, None, 1, 1, -2, 0)), record()],
        keyframe=[evidence(options_sec=[3.0, 0.5, 2.0, 1.0, 3.9], answer="D")],
        cues=[evidence(frame_sec=1.5, options=list("CFGHJ"), answer=["D", "B"])],
    )


@pytest.mark.parametrize(
    ("reply", "score"),
    [
        *(("### +1 ###", 1), ("###−2###", -2), ("Phase 1: I pick -2", -2), ("Score - 2", 2), ("Score -\n2", 2)),
        *(("### Analysis\ntext\n###-1###", -1), ("### Phase 1\nx\n###-1###", -1), ("### Phase 1\n###0###", 0)),
        *(
            ("-1", -1),
            ("**2**.", 2),
            ("From -2 to 2, the rating is 1.", 1),
            ("###0###, but my final one is ###2###", 2),
        ),
        *(("###\n-1\n###", -1), ("They are equals, so 0.", 0), ("<think>###2###</think>###1###", 1)),
        *((text, None) for text in ("###3###", "", "###10###", "###1.5###", "###0### then ###2###", "1 or 2")),
        *((text, None) for text in ("2 people are talking", "-2, -1, 0, 1 or 2", "I cannot tell: 0", "At 0:02")),
    ],
)
def test_reading_a_score(reply, score):
    assert read_score(reply) == score


@pytest.mark.parametrize(
    ("reply", "count", "vectors"),
    [
        ("[+1, +2, 0, 0, 1, -1]", 1, [(1, 2, 0, 0, 1, -1)]),
        ("###1,1,1,1,1,1###", 1, [(1,) * 6]),
        ("[P,I,V,O,T,S] = [1,1,1,1,1,1]", 1, [(1,) * 6]),
        ("S: 2\nPower: 0\nI = 1\nV (Valence): -1\nO: 0\nT: 1", 1, [(0, 1, -1, 0, 1, 2)]),
        ("###[0,1,1,0,1,2],[0,2,1,0,1,-2]###", 2, [(0, 1, 1, 0, 1, 2), (0, 2, 1, 0, 1, -2)]),
        ("First ###[0,0,0,0,0,0]### and back ###[0,0,0,0,0,0]###", 2, [(0,) * 6] * 2),
        *(("[1,1,1,1,1]", 1, None), ("[1, 1, 1, 1, 1, 1, 1]", 1, None), ("[1,1,1,1,1,3]", 1, None)),
        *(("[1,1,1,1,1,1]", 2, None), ("[1,1,1,1,1,1],[0,0,0,0,0,0]", 1, None), ("[1,1,1,1,1,1.5]", 1, None)),
    ],
)
def test_reading_vectors(reply, count, vectors):
    assert read_vectors(reply, count) == vectors


@pytest.mark.parametrize(
    ("reply", "letter"),
    [
        *((text, "C") for text in ("###c###", "###Option C###", "The answer is C", "Answer: C", "###Image C###")),
        *(
            ("### Reasoning\nA man.\n###C###", "C"),
            ("The third image.", "C"),
            ("I cannot tell", None),
            ("A or B", None),
        ),
    ],
)
def test_reading_a_letter(reply, letter):
    assert read_letter(reply) == letter


@pytest.mark.parametrize(
    ("reply", "letters"),
    [
        *((text, "BD") for text in ("###B,D###", "###BD###", "###B and D###", "###B### ###D###", "d, b", "B, D")),
        *(
            (text, "BD")
            for text in ("###B: Social norms, D: Context###", "The answer is B and D.", "Context; social norms")
        ),
        *(
            ("###D###", "D"),
            ("###A,B,C,D,E###", None),
            ("###F,H###", None),
            ("Not B or D", None),
            ("A man waves", None),
        ),
        ("###B: Gaze, D: Context###", None),
    ],
)
def test_reading_two_letters(reply, letters):
    assert read_letters(reply, CUES) == (letters and list(letters))


@given(st.lists(st.integers(-2, 2), min_size=6, max_size=6), st.sampled_from(["{}", "###{}###", "### Notes\n###{}###"]))
def test_every_valid_answer_is_read_back(vector, frame):
    assert read_vectors(frame.format(vector), 1) == [tuple(vector)]
    assert read_score(frame.format(f"{vector[0]:+d}")) == vector[0]


@given(st.text("#-+0123,.[] \nABDand:"))
def test_any_reply_gives_a_valid_answer_or_none(text):
    assert read_score(text) in (None, -2, -1, 0, 1, 2)
    assert all(len(vector) == 6 for vector in read_vectors(text, 2) or ())
    assert len(read_letters(text, CUES) or ()) <= 2
    assert read_letter(text) in (None, *"ABCDE")


def test_redaction_takes_whole_words():
    untouched = "A person, one moment, the reason, unclear desire."
    assert redact(untouched, ROLES) == untouched
    assert (
        redact("Ma’am, Dr. Lee is my SISTER's boss. Sons!", ROLES)
        == "[TITLE], [TITLE] Lee is my [PERSON]'s [TITLE]. [PERSON]!"
    )


def test_the_release_is_example_data_and_is_never_asked_blind(shared, asked, tmp_path, clips):
    data = shared / "official" / "pivots"
    sizes = [len(roomread.load_dataset("pivots", data, config=each, split="test")) for each in pivots_data.FILES]
    assert sizes == [35, 2, 2]
    with pytest.raises(InputError, match="None of the clips"):
        asked("pivots/scoring", data)
    _, results = asked("pivots/cues", data, "Social norms and context", inputs="none")
    assert (values(results), results["data"]["kind"]) == ({"score": 0.5, "full_credit": 0.5}, "example")
    assert "example-only" in results["notes"][0]


def test_every_fault_of_a_file_is_named_at_once(tmp_path):
    data = pivots_data.write(tmp_path, scoring=[record(scores=(3, 0, 0, 0, 0, "high")), record("v2", source="tiktok")])
    with pytest.raises(
        InputError, match=r"(?s)3 things.*line 1: cannot read scores\.P\.score '3'.*'high'.*line 2.*'tiktok'"
    ):
        roomread.build("pivots", data=data, out=tmp_path / "built")
    assert not (tmp_path / "built").exists()
    pivots_data.write(tmp_path, cues=[evidence(frame_sec=1, options=list("CFGHJ"), answer=["F", "H"])])
    with pytest.raises(InputError, match="position, not a cue code"):
        roomread.load_dataset("pivots", pivots_data.write(tmp_path, scoring=[record()]), config="cues")


@pytest.mark.parametrize(
    ("setting", "count", "reply"),
    [
        *((name, 11, None) for name in ("separate", "multi-stage", "in_context")),
        ("joint", 2, lambda r: "[0,1,2,-1,-2,0]" if "from Ann to Bob" in r.text else "[0,0,1,1,-2,0]"),
        ("pairwise", 1, lambda r: "###[0,1,2,-1,-2,0],[0,0,1,1,-2,0]###" * ("Ann to Bob, and then" in r.text)),
    ],
)
def test_each_setting_can_get_everything_right(asked, data, setting, count, reply):
    gold = {row["id"]: row["score"] for row in roomread.load_dataset("pivots", data, split="test")}
    requests, results = asked("pivots/scoring", data, reply or (lambda r: gold[r.key]), settings={"setting": setting})
    assert (len(requests), results["counts"]["answered"]) == (count, 11)
    assert [values(results)[name] for name in ("accuracy", "mae", "direction")] == [1, 0, 1]
    assert results["metrics"]["direction"]["n"] == 2
    text = next(iter(requests.values())).text
    assert text.startswith(RUBRIC)
    assert "SECRET" not in text
    assert ("four passes" in text, "An example" in text) == (setting == "multi-stage", setting == "in_context")


def test_scores_stand_by_dimension_beside_the_commonest_label(asked, data):
    _, results = asked("pivots/scoring", data, "1")
    # A 1 is right on the only I item, and on one of the two V and O items.
    assert (values(results)["accuracy"], values(results)["direction"]) == (pytest.approx((1 + 0.5 + 0.5) / 6), 0)
    assert [group["commonest_label"]["value"] for group in results["groups"]["dimension"].values()] == [
        1,
        1,
        0.5,
        0.5,
        1,
        1,
    ]
    assert list(results["groups"]["subset"]) == ["youtube"]


def test_a_pairwise_request_is_not_asked_again_when_the_limit_is_raised(data, tmp_path):
    calls = []
    options = {
        "model": lambda r: calls.append(r) or "[0,0,0,0,0,0],[0,0,0,0,0,0]",
        "name": "m",
        "out": tmp_path / "run",
    }
    for limit in (2, None):
        results = roomread.run("pivots/scoring", data=data, settings={"setting": "pairwise"}, limit=limit, **options)
    assert (len(calls), results["counts"]["answered"]) == (1, 11)


@pytest.mark.parametrize(
    ("inputs", "kinds", "announced"),
    [
        ("video", [Video], "frames from a clip."),
        ("transcript", [Transcript], "a transcript of what is said."),
        ("video,audio,transcript", [Video, Audio, Transcript], "frames from a clip, the clip's sound and a transcript"),
    ],
)
def test_the_prompt_announces_only_what_it_holds(asked, data, inputs, kinds, announced):
    request = next(iter(asked("pivots/scoring", data, inputs=inputs)[0].values()))
    assert [type(part) for part in request.parts if not isinstance(part, Text)] == kinds
    assert f"You are given {announced}" in request.text


def test_users_can_extend_the_redacted_words(asked, data, tmp_path):
    def transcript(**settings):
        return next(iter(asked("pivots/scoring", data, settings=settings)[0].values())).text.split("Transcript:\n")[1]

    (tmp_path / "words.txt").write_text("bob\r\nold friend\r\n")
    assert transcript().startswith("Bob: Yes, sir.\n")
    assert transcript(redact=True).startswith("Bob: Yes, [TITLE].\n")
    assert transcript(redact_words=tmp_path / "words.txt").startswith("[PERSON]: Yes, [TITLE].\n")
    with pytest.raises(InputError, match="no effect"):
        asked("pivots/scoring", data, inputs="video", settings={"redact": True})


def test_an_item_without_its_transcript_is_unavailable(asked, tmp_path, clips):
    data = pivots_data.write(
        tmp_path / "data", clips / "base.mp4", scoring=[record(), record("v2"), record("v3", end_sec=30)]
    )
    (data / "transcripts" / "v2.txt").unlink()
    assert asked("pivots/scoring", data)[1]["counts"]["unavailable"] == 12


def test_a_clip_is_cut_by_time_from_social_iq(asked, tmp_path, siq):
    about = {"source": "social_iq_2.0", "youtube_id": "-v0", "start_sec": 1, "end_sec": 3}
    keyframe = evidence(options_sec=[0, 0.5, 1, 1.5, 1.9], answer="A")
    data = pivots_data.write(tmp_path / "data", scoring=[record(**about)], keyframe=[{**keyframe, **record(**about)}])
    request = next(iter(asked("pivots/scoring", data, media=siq, frames=2)[0].values()))
    assert roomread.read_frames(request.visuals[0]).seconds == (1.5, 2.5)
    assert "[00:00] Hello from -v0" in request.text
    (chosen,) = asked("pivots/keyframe", data, media=siq)[0].values()
    assert [roomread.read_frames(part).seconds for part in chosen.visuals[1:]] == [(1,), (1.5,), (2,), (2.5,), (2.9,)]
    roomread.build("pivots", data=data, media=siq, out=tmp_path / "built")
    assert content(next(iter(asked("pivots/keyframe", tmp_path / "built")[0].values()))) == content(chosen)


def test_key_frames_come_in_their_order_and_without_their_times(asked, data):
    requests, results = asked("pivots/keyframe", data, "###D###")
    options = next(iter(requests.values())).visuals[1:]
    assert [(part.seconds[0], part.timed) for part in options] == [(each, False) for each in (3, 0.5, 2, 1, 3.9)]
    assert values(results)["accuracy"] == 1


def test_cues_are_shown_by_position_and_scored_by_type(asked, data):
    requests, results = asked("pivots/cues", data, "###B,C###")
    assert next(iter(requests.values())).text.endswith("A: Proximity; B: Social norms; C: Gaze; D: Context; E: Contact")
    assert values(results) == {"score": 0.5, "full_credit": 0}
    assert {name: each["score"]["value"] for name, each in results["groups"]["cue"].items()} == {
        "Social norms": 1,
        "Context": 0,
    }


def test_the_paper_protocol_reads_the_releases_prompts(asked, data):
    assert "has no prompts/ folder" in asked("pivots/scoring", data, protocol="paper")[1]["departures"][0]
    (data / "prompts").mkdir()
    (data / "prompts" / "pivots_definition.md").write_text("Their {rubric}.")
    (data / "prompts" / "task1_separate.txt").write_text("Use {definition}\nWords: {transcript}Q: {question}\n")
    requests, results = asked("pivots/scoring", data, protocol="paper", frames=3)
    request = requests["v1__ann__bob__P"]
    assert request.text.startswith(
        "Use Their {rubric}.\nWords: Bob: Yes, sir.\nQ: What is the P (Power) rating from Ann"
    )
    assert (type(request.parts[-1]), request.parts[-1].seconds) == (Frames, (1, 2, 3))
    assert not any("replaced" in line or "prompts/" in line for line in results["departures"])


def test_the_toolkits_result_files_are_read_from_their_raw_replies(data, tmp_path):
    def score(task, *rows):
        (tmp_path / "out.jsonl").write_text("".join(json.dumps({"pred": None, **row}) + "\n" for row in rows))
        return roomread.score(f"pivots/{task}", data=data, predictions=tmp_path / "out.jsonl")

    raws = {"T": "###−2###", "V": "###[0,0,2,0,0,0]###", "O": "###[0,0,0,-1,0,0],[0,0,0,2,0,0]###"}
    results = score("scoring", *({"item_id": f"v1__ann__bob__{d}", "gold": 0, "raw": raw} for d, raw in raws.items()))
    assert (results["counts"]["answered"], results["counts"]["missing"], values(results)["mae"]) == (3, 8, 0)
    assert values(score("keyframe", {"item_id": "v1__ann__bob__O", "raw": "Answer: D"}))["accuracy"] == 1
    assert values(score("cues", {"item_id": "v1__ann__bob__O", "raw": "###B and D###"}))["score"] == 1


def test_the_commonest_label_scores_the_reported_share(shared, tmp_path):
    with (shared / "published" / "pivots_label_counts.csv").open() as file:
        columns = [[s for s in range(-2, 3) for _ in range(int(row[str(s)]))] for row in csv.DictReader(file)]
    records = [record(f"v{at // 4}", f"P{at % 4}", scores=each) for at, each in enumerate(zip(*columns, strict=True))]
    data = pivots_data.write(tmp_path / "data", scoring=records)
    results = roomread.run(
        "pivots/scoring", data=data, model="baseline:commonest", settings={"setting": "joint"}, out=tmp_path / "run"
    )
    assert [round(100 * values(results)[name], 2) for name in ("accuracy", "commonest_label")] == [50.09, 50.09]
    assert round(100 * results["groups"]["dimension"]["P"]["accuracy"]["value"], 2) == 71.11


@pytest.fixture(scope="module")
def metric():
    return roomread.load_metric("relationship_accuracy")


@settings(max_examples=40)
@given(st.lists(st.tuples(st.none() | st.integers(-2, 2), st.integers(-2, 2)), max_size=20))
def test_the_errors_equal_scikit_learns(metric, pairs):
    pairs += [(1, 0), (-1, 2)]
    scores = metric.compute(predictions=[p for p, _ in pairs], references=[g for _, g in pairs])
    said, gold = zip(*(pair for pair in pairs if pair[0] is not None), strict=True)
    kappa = cohen_kappa_score(said, gold, labels=range(-2, 3), weights="quadratic")
    assert (scores["mae"], scores["weighted_kappa"]) == pytest.approx((mean_absolute_error(gold, said), kappa))
    assert scores["accuracy"] == pytest.approx(sum(p == g for p, g in pairs) / len(pairs))


def test_a_built_dataset_has_the_three_configs(data, tmp_path):
    roomread.build("pivots", data=data, out=tmp_path / "built")
    assert [len(plain_load(tmp_path / "built", tmp_path, each)["test"]) for each in pivots_data.FILES] == [11, 1, 1]


@pytest.mark.parametrize(("name", "times"), [("qwen3_vl", 1), ("qwen3_5", 2)])
def test_the_rubric_is_not_prefilled_for_each_clip(name, times, tiny, tmp_path, clips, work):
    """A cache that cannot be cropped takes a second clip to learn where the shared opening ends."""
    data = pivots_data.write(tmp_path / "data", clips / "base.mp4", scoring=[record(f"v{n}") for n in range(1, 5)])
    for number, clip in enumerate(("red", "blue", "pattern"), 2):
        shutil.copy(clips / f"{clip}.mp4", data / "videos" / f"v{number}.mp4")

    def tokens(sentences):
        (tmp_path / "rubric.txt").write_text("[pivots/rubric]\n" + "Rate them with care. " * sentences)
        options = {"prompt": tmp_path / "rubric.txt", "max_tokens": 1, "out": tmp_path / str(sentences)}
        roomread.run("pivots/scoring", data=data, model=tiny(name), **options)
        return work(tmp_path / str(sentences))["tokens_prefilled"]

    assert tokens(30) - tokens(20) == times * 10 * len("Rate them with care. ")


@pytest.fixture
def mirror(tmp_path, clips, monkeypatch):
    """A loopback server with one upload: a page that has a video and its subtitles."""
    (folder := tmp_path / "uploads").mkdir()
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


def test_fetch_cuts_spans_and_goes_on(mirror, tmp_path, cli, asked):
    span = {"start_sec": 1, "end_sec": 3, "transcript_file": None}
    records = [record("own", youtube_id="abc", **span), record("siq", youtube_id="abc", source="social_iq_2.0", **span)]
    data = pivots_data.write(tmp_path / "data", scoring=[*records, record("gone", youtube_id="xyz"), record("none")])
    command = ["fetch", "pivots", "--data", data, "--url", mirror, "--out", tmp_path / "media", "--json"]
    done = cli(*command)
    assert (done.status, done.json["fetched"], list(done.json["failed"])) == (3, ["own"], ["gone"]), done.json
    assert "--trims" in done.json["skipped"]["siq"]
    (tmp_path / "trims.json").write_text('{"abc": 0.5}')
    done = cli(*command, "--trims", tmp_path / "trims.json")
    assert (done.json["kept"], done.json["fetched"]) == (["own"], ["siq"])
    requests, _ = asked("pivots/scoring", data, media=tmp_path / "media", fps=1)
    # Each frame of the upload is 6 levels of grey above the last, at 10 frames a second.
    for name, start, line in (("own", 1.0, "[00:01] In time"), ("siq", 1.5, "[00:00.5] In time")):
        request = requests[f"{name}__ann__bob__P"]
        assert float(roomread.read_frames(request.visuals[0]).pixels[0].float().mean()) == pytest.approx(
            60 * start, abs=3
        )
        assert f"Transcript:\n{line}\n" in request.text


@pytest.mark.parametrize("subtitles", [None, "WEBVTT\n\n99:99 --> soon\nHello\n"])
def test_fetch_keeps_a_video_whose_subtitles_fail(subtitles, mirror, tmp_path, cli):
    file = tmp_path / "uploads" / "en.vtt"
    file.write_text(subtitles) if subtitles else file.unlink()
    data = pivots_data.write(tmp_path / "data", scoring=[record("own", youtube_id="abc", start_sec=1, end_sec=3)])
    done = cli("fetch", "pivots", "--data", data, "--url", mirror, "--out", tmp_path / "media")
    assert (done.status, "No subtitles for own" in done.out) == (0, True)
    assert (tmp_path / "media" / "videos" / "own.mp4").is_file()


def test_fetch_sends_its_cookies(mirror, tmp_path, monkeypatch):
    sent, handler = [], http.server.SimpleHTTPRequestHandler
    monkeypatch.setattr(handler, "log_request", lambda self, *_: sent.append(self.headers["Cookie"]))
    data = pivots_data.write(tmp_path / "data", scoring=[record("own", youtube_id="abc", start_sec=1, end_sec=3)])
    options = {"data": data, "url": mirror, "out": tmp_path / "media", "cookies": tmp_path / "cookies.txt"}
    with pytest.raises(roomread.InputError, match="no such file"):
        roomread.fetch("pivots", **options)
    options["cookies"].write_text("# Netscape HTTP Cookie File\n127.0.0.1\tFALSE\t/\tFALSE\t0\tSID\tme\n")
    assert (roomread.fetch("pivots", **options)["fetched"], sent[0]) == (["own"], "SID=me")


def test_fetch_for_social_iq(mirror, siq, tmp_path):
    questions = siq / "siq2" / "qa" / "qa_val.json"
    questions.write_text(questions.read_text().splitlines()[0].replace("-v0", "abc"))
    (siq / "siq2" / "trims.json").write_text('{"abc": 2}')
    assert roomread.fetch("social_iq", data=siq, url=mirror, out=tmp_path / "media")["fetched"] == ["abc"]
    options = {"inputs": "video,transcript", "dry_run": True, "out": tmp_path / "run"}
    plan = roomread.run("social_iq", data=siq, media=tmp_path / "media", model=str, **options)
    assert (plan["frames"], "[00:00] In time" in plan["example"]) == (2, True)
