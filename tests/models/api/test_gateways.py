"""Servers that read less than they are sent, want it in another form, or answer with another version."""

import base64
import json
import math
import random

import pytest

import roomread
from roomread import Decoding, Request, Text
from roomread.errors import ServiceError
from roomread.models import open_model
from roomread.models.api import errors
from roomread.models.api.address import Address

from support.service_stand_in import candidate, completion, error, events


@pytest.fixture
def run(siq, tmp_path):
    def call(model, inputs="video,audio", arguments=None, **options):
        table = tmp_path / "table.csv"
        clips = sorted((siq / "siq2" / "video").iterdir())
        rows = (f"{clip},{options.get('question', 'Who?')} {clip.stem},one,two,A\n" for clip in clips[:3])
        table.write_text("video,question,A,B,answer\n" + "".join(rows))
        options = {name: value for name, value in options.items() if name != "question"}
        options["model_args"] = {"retries": 0, **(arguments or {})}
        return roomread.run("choice", data=table, model=model, inputs=inputs, out=tmp_path / "run", **options)

    return call


def counting(picture=300, sound=lambda seconds: 25 * seconds, most=math.inf, most_pictures=math.inf, letters=4):
    """A server that reports what it has read."""

    def respond(call):
        parts = [] if isinstance(call.parts, str) else call.parts
        tokens = 10 + len(call.text) // letters + picture * min(most_pictures, sum("image_url" in p for p in parts))
        for part in parts:
            if "input_audio" in part:
                tokens += round(sound(len(base64.b64decode(part["input_audio"]["data"].split(",")[-1])) / 32000))
        return completion(tokens=min(tokens, most))

    return respond


def lines(tmp_path):
    return [json.loads(line) for line in (tmp_path / "run" / "replies.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    "server",
    [
        {},
        {"picture": 64, "letters": 2},
        {"picture": 2833, "letters": 6},
        {"sound": lambda seconds: 750 * math.ceil(seconds / 30)},
        {"sound": lambda seconds: 2 + 6.25 * seconds},
    ],
)
def test_a_server_that_reads_everything_is_measured_once(server, service, run):
    service.respond = counting(**server)
    results = run(service.openai)
    assert (results["counts"]["answered"], results["notes"]) == (3, [])
    assert len(service.calls) <= 3 + 7


@pytest.mark.parametrize(
    ("server", "loss"),
    [
        ({"most": 1024}, "cut the prompt, and read 1,024"),
        ({"most": 1300}, "cut the prompt"),
        ({"most_pictures": 3}, "cut the prompt"),
        ({"sound": lambda seconds: 0}, "dropped the sound"),
        ({"sound": lambda seconds: 12}, "dropped the sound"),
        ({"picture": 0}, "dropped the pictures"),
    ],
)
def test_a_prompt_that_was_read_in_part_is_failed_until_the_server_is_mended(server, loss, service, run, tmp_path):
    service.respond = counting(**server)
    results = run(service.openai)
    assert (results["counts"]["failed"], results["complete"]) == (3, False)
    assert all(loss in line["error"] and line["reply"] is None for line in lines(tmp_path))
    service.respond = counting()
    assert run(service.openai)["counts"]["answered"] == 3


@pytest.mark.parametrize("seed", range(6))
def test_a_long_text_fails_only_where_it_was_cut(seed, service, run):
    generator = random.Random(seed)
    words = generator.randint(1500, 4000)
    letters = generator.randint(3, 6)
    is_cut = seed % 2
    service.respond = counting(letters=letters, most=int(words * 5 / letters * 0.9) if is_cut else math.inf)
    results = run(service.openai, "none", question="word " * words)
    assert results["counts"]["failed" if is_cut else "answered"] == 3


def test_a_server_that_counts_wrongly_can_be_trusted_and_the_results_say_so(service, run):
    service.respond = counting(picture=0)
    results = run(service.openai, arguments={"check_usage": False})
    assert (results["counts"]["answered"], len(service.calls)) == (3, 3)
    assert "check_usage is false" in results["notes"][0]


def test_a_run_whose_every_prompt_is_cut_stops_early(service, siq, tmp_path):
    service.respond = counting(most=1024)
    with pytest.raises(ServiceError, match="cut the prompt"):
        roomread.run("social_iq", data=siq, model=service.openai, inputs="video", concurrency=1, out=tmp_path / "run")


def test_sound_goes_as_a_data_url_to_a_server_that_wants_one(service, run):
    def respond(call):
        sounds = [part["input_audio"]["data"] for part in call.parts if "input_audio" in part]
        if all(sound.startswith("data:;base64,") for sound in sounds):
            return counting()(call)
        return 400, error("<400> InvalidParameter: The provided URL does not appear to be valid.")

    service.respond = respond
    assert run(service.openai)["counts"]["answered"] == 3


@pytest.mark.parametrize(
    ("message", "kind"),
    [
        ("litellm.BadRequestError: litellm.ContentPolicyViolationError: AzureException - filtered", errors.Blocked),
        ("The response was filtered due to the prompt triggering the content management policy.", errors.Blocked),
        ("litellm.BadRequestError: DashscopeException - InternalError.Algo.DataInspectionFailed", errors.Blocked),
        ("litellm.BadRequestError: the messages are malformed", errors.RequestError),
    ],
)
def test_a_filter_behind_a_gateway_is_told_by_its_message(message, kind):
    assert type(errors.from_status(400, {}, error(message, code="400"), "")) is kind


def test_a_filter_within_a_stream_refuses_the_item(service, run):
    service.respond = lambda call: events(error("litellm.ContentPolicyViolationError: filtered", code="400"))
    assert run(service.openai, "none", {"stream": True})["counts"]["refused"] == 3


@pytest.mark.parametrize(
    ("name", "rejected", "complaint", "level"),
    [
        ("3.5-flash", None, "", "MINIMAL"),
        ("3.8-flash", "MINIMAL", "Thinking level MINIMAL is not supported for this model.", "LOW"),
        ("2.5-pro", 0, "Budget 0 is invalid. This model only works in thinking mode.", "128 tokens"),
    ],
)
def test_thinking_off_takes_the_lowest_level_that_gemini_accepts(name, rejected, complaint, level, service, run):
    def respond(call):
        is_rejected = rejected in call.body["generationConfig"]["thinkingConfig"].values()
        return (400, error(complaint, code=400)) if is_rejected else candidate()

    service.respond = respond
    results = run(f"gemini:gemini-{name}@{service.url}", "none", thinking="off", concurrency=1)
    assert (results["counts"]["answered"], results["settings"]["thinking_level"]) == (3, level)
    assert len(service.calls) == 3 + (rejected is not None)
    assert any(level in note for note in results["notes"])


@pytest.mark.parametrize(("accepted", "sent"), [(("none",), None), (("low",), "low"), ((), None)])
def test_thinking_off_takes_the_lowest_effort_that_openai_accepts(accepted, sent, service, monkeypatch):
    def respond(call):
        is_accepted = call.body.get("reasoning_effort") in (*accepted, None)
        return completion() if is_accepted else (400, error("Unsupported value", param="reasoning_effort"))

    service.respond = respond
    monkeypatch.setattr(Address, "is_official", True)
    monkeypatch.setenv("SERVICE_KEY", "a-key-for-the-stand-in")
    request = Request(key="k", items=("k",), parts=(Text("Who?"),), decoding=Decoding(thinking=False))
    (reply,) = open_model(service.openai, {"api_key_env": "SERVICE_KEY"}).answer([request])
    assert (reply.text, reply.decoding_sent.get("thinking_level")) == ("A", sent)
    assert service.calls[-1].body.get("reasoning_effort") == next(iter(accepted), None)


@pytest.mark.parametrize(
    ("kind", "reply", "key"), [("openai", completion(), "model"), ("gemini", candidate(), "modelVersion")]
)
def test_the_version_that_a_service_reports_is_stored(kind, reply, key, service, run, tmp_path):
    for version, most in (("m-2026-05", 1), ("m-2026-11", None)):
        service.respond = lambda call, version=version: {**reply, key: version}
        results = run(getattr(service, kind), "none", max_requests=most)
    assert [line["model_version"] for line in lines(tmp_path)] == ["m-2026-05", "m-2026-11", "m-2026-11"]
    assert results["model_versions"] == {"m-2026-05": 1, "m-2026-11": 2}
    assert "several versions" in results["notes"][0]


def test_results_state_the_sampling_that_was_sent(service, run, tmp_path):
    service.respond = lambda call: (
        (400, error("Unsupported: temperature")) if "temperature" in call.body else completion()
    )
    assert run(service.openai, "none")["settings"]["temperature"] is None
    assert roomread.score(tmp_path / "run")["settings"]["temperature"] is None


def test_a_temperature_in_the_extra_body_is_the_one_that_is_stated(service, run):
    assert run(service.openai, "none", {"extra_body": {"temperature": 0.7}})["settings"]["temperature"] == 0.7


def test_a_cost_that_pictures_have_once_is_not_taken_for_each(service, run):
    def respond(call):
        reply = counting()(call)
        reply["usage"]["prompt_tokens"] += 30 * ("image_url" in str(call.parts))
        return reply

    service.respond = respond
    assert run(service.openai, "video", frames=32)["counts"]["answered"] == 3


def test_a_router_whose_providers_count_differently_fails_nothing(service, run):
    service.respond = lambda call: counting(picture=(340, 256, 256)[len(service.calls) % 3])(call)
    assert run(service.openai, "video", concurrency=1)["counts"]["answered"] == 3


def test_a_dense_text_that_is_cut_a_little_is_failed(service, run):
    service.respond = counting(letters=2, most=3700)
    assert run(service.openai, "none", question="[01:05] Ann: no. " * 470)["counts"]["failed"] == 3


@pytest.mark.parametrize(
    "answer", [lambda reply: completion(None, tokens=reply["usage"]["prompt_tokens"]), lambda _: (400, error())]
)
def test_a_reply_is_kept_where_the_requests_that_measure_get_none(answer, service, run):
    service.respond = lambda call: counting()(call) if "Who?" in call.text else answer(counting()(call))
    assert run(service.openai, "video")["counts"]["answered"] == 3
    assert len(service.calls) <= 3 + 5
