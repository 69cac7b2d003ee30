"""Services that fail for one item or for all, and keys that must not be saved."""

import base64
import errno
import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

import roomread
from roomread.errors import ServiceError

from support.service_stand_in import completion, error

KEY = "c2VjcmV0-9f8e7d6c5b4a"


@pytest.fixture
def ask(many, tmp_path):
    data = many(200)
    return lambda model, **options: roomread.run(
        "social_iq", **{"data": data, "inputs": "none", "out": tmp_path / "run", "model": model, **options}
    )


def stored(run):
    return "".join(path.read_text() for path in run.iterdir())


@pytest.mark.parametrize("message", ["This model requires moderation. Your input was flagged.", "Forbidden"])
def test_a_403_for_one_item_is_a_refusal(message, ask, service):
    service.respond = lambda call: (403, error(message)) if "Number 0?" in call.text else completion()
    results = ask(service.openai, limit=3, concurrency=1)
    assert (results["counts"]["refused"], results["counts"]["answered"], results["complete"]) == (1, 2, True)


@pytest.mark.parametrize(
    ("status", "message", "remedy"),
    [
        (403, "Forbidden", "api_key_env"),
        (400, "Content blocks are expected to be either text or image_url type.", "--asr"),
        (429, "Request too large for gpt-4o on tokens per min (TPM): Limit 30000, Requested 49000.", "--frames"),
        (500, "Internal error", "simplest question"),
        (400, "Unknown parameter: top_k", "simplest question"),
    ],
)
def test_an_error_for_every_item_stops_the_run_early(status, message, remedy, ask, service):
    service.respond = lambda call: (status, error(message))
    with pytest.raises(ServiceError, match=remedy):
        ask(service.openai, concurrency=2, model_args={"retries": 1})
    assert len({call.text for call in service.calls}) < 20


def test_many_items_that_fail_by_themselves_stop_nothing(ask, service):
    service.respond = lambda call: (400, error("Too long")) if "Number 1" in call.text else completion()
    assert ask(service.openai)["counts"]["failed"] == ask(service.openai)["counts"]["failed"] == 111


def test_little_is_downloaded_for_a_service_that_rejects_everything(hub, mime, service, tmp_path):
    hub.repo_id = "someone/mime"
    hub.folder = mime
    service.respond = lambda call: (400, error("image_url is only supported by certain models."))
    with pytest.raises(ServiceError, match="--inputs"):
        roomread.run("mimeqa", data="someone/mime", model=service.openai, out=tmp_path / "run")
    assert len([name for name in hub.downloads if name.endswith(".mp4")]) <= 3


@pytest.mark.parametrize("spec", ["openai:m@{}/v1", "gemini:m@{}"])
@pytest.mark.parametrize("stream", [True, False])
def test_the_timeout_covers_a_reply_that_trickles_for_ever(spec, stream, ask, service):
    class Trickling(BaseHTTPRequestHandler):
        def do_POST(self):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n\r\n")
            for _ in range(3000):
                self.wfile.write(b"\n")
                time.sleep(0.02)

    with ThreadingHTTPServer(("127.0.0.1", 0), Trickling) as server:
        server.handle_error = lambda *_: None
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        arguments = {"timeout": 0.5, "retries": 0, "stream": stream}
        results = ask(spec.format(f"http://127.0.0.1:{server.server_port}"), limit=1, model_args=arguments)
        server.shutdown()
    assert "no reply within 0.5 s" in " ".join(results["notes"])


def test_usage_counts_the_attempts_that_were_tried_again(ask, service):
    service.respond = lambda call: completion(None if len(service.calls) < 3 else "A")
    assert ask(service.openai, limit=1)["usage"] == {"input_tokens": 15000, "output_tokens": 6}


def test_a_failed_write_stops_the_requests_and_names_the_file(ask, service, monkeypatch):
    def on_a_full_disk(path, mode="r", *args, opened=Path.open, **options):
        if len(service.calls) > 20 and mode in ("ab", "wb"):
            raise OSError(errno.ENOSPC, "No space left on device")
        return opened(path, mode, *args, **options)

    monkeypatch.setattr(Path, "open", on_a_full_disk)
    with pytest.raises(roomread.RoomreadError, match=r"(replies|prompts)\.jsonl: cannot be written \(No space"):
        ask(service.openai, concurrency=4)
    time.sleep(0.3)
    assert len(service.calls) <= 21 + 4


MODEL = """
import os, sys
def load(how="raise", **keys):
    # The key lies across the place at which a long error is cut.
    said = f"{'x' * 270} {''.join(keys.values()) or os.environ.get('MY_SERVICE_TOKEN')}"
    if how == "factory":
        raise ValueError(said[270:])
    def answer(request):
        if how == "exit":
            sys.exit(0)
        raise ValueError(said)
    return answer
"""


@pytest.mark.parametrize("name", ["accessToken", "api_key", "X-Auth-Token", "clientSecret", None])
def test_keys_stay_out_of_a_python_models_errors_and_arguments(name, ask, tmp_path, monkeypatch):
    file = tmp_path / "leaky.py"
    file.write_text(MODEL)
    arguments = {}
    if name:
        arguments[name] = KEY
    else:
        monkeypatch.setenv("MY_SERVICE_TOKEN", KEY)
    assert ask(f"python:{file}:load", model_args=arguments, limit=1)["counts"]["failed"] == 1
    assert KEY[:6] not in stored(tmp_path / "run")
    assert "xx [key]" in stored(tmp_path / "run")
    with pytest.raises(roomread.InputError, match=r"\[key\]"):
        ask(f"python:{file}:load", model_args={**arguments, "how": "factory"})


def test_a_model_that_exits_has_failed(many, cli, tmp_path):
    file = tmp_path / "leaving.py"
    file.write_text(MODEL)
    model = ["--model", f"python:{file}:load", "--model-arg", "how=exit"]
    done = cli("run", "social_iq", "--data", many(2), "--inputs", "none", *model, "--out", tmp_path / "run")
    assert (done.status, "2 failed" in done.out, "SystemExit" in done.out) == (3, True, True)


def test_an_echoed_basic_header_is_hidden(ask, service, tmp_path):
    service.respond = lambda call: (400, error(json.dumps(call.headers["authorization"].split())))
    ask(service.openai.replace("//", "//ann:open-sesame@"), limit=1)
    assert base64.b64encode(b"ann:open-sesame").decode() in service.calls[0].headers["authorization"]
    assert base64.b64encode(b"ann:open-sesame").decode() not in stored(tmp_path / "run")


@pytest.mark.parametrize(("key", "saved"), [("anything", "anything"), ("not needed", "not needed"), (KEY, "[key]")])
def test_a_placeholder_for_a_key_never_changes_a_reply(key, saved, ask, service, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", key)
    service.respond = lambda call: completion(f"He is not holding {key}.")
    ask(service.openai, limit=1)
    assert json.loads((tmp_path / "run" / "replies.jsonl").read_text())["reply"] == f"He is not holding {saved}."
