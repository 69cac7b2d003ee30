"""Where a service's key is sent, and where it must not appear."""

import base64

import pytest

import roomread
from roomread import InputError

from support.service_stand_in import candidate, completion, error

KEY = "very-secret-key-1234"


@pytest.fixture
def run(siq, tmp_path):
    def call(model, *, limit=1, inputs="none", arguments=None, **options):
        options = {"data": siq, "out": tmp_path / "run", "model_args": {"retries": 1, **(arguments or {})}, **options}
        return roomread.run(options.pop("task", "social_iq"), model=model, limit=limit, inputs=inputs, **options)

    return call


@pytest.mark.parametrize(("kind", "variable"), [("openai", "OPENAI_API_KEY"), ("gemini", "GEMINI_API_KEY")])
def test_a_providers_key_goes_to_another_host_only_when_asked(service, run, tmp_path, monkeypatch, kind, variable):
    monkeypatch.setenv(variable, KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", f"X-Team: {KEY}")
    monkeypatch.setenv("OPENAI_ORG_ID", KEY)
    run(getattr(service, kind))
    run(getattr(service, kind), limit=2, arguments={"api_key_env": variable})
    assert [KEY in str(call.headers) for call in service.calls] == [False, True]


@pytest.mark.parametrize("status", [500, 401, 200])
@pytest.mark.parametrize("kind", ["openai", "gemini"])
@pytest.mark.parametrize("place", ["variable", "query", "password"])
def test_a_key_reaches_no_file_log_or_error(service, siq, tmp_path, cli, monkeypatch, place, kind, status):
    monkeypatch.setenv("MY_KEY", KEY if place == "variable" else "other")
    said = (completion if kind == "openai" else candidate)(f"A. {KEY}")
    service.respond = lambda call: (status, said if status == 200 else error(f"Bad key {KEY}"))
    spec = getattr(service, kind)
    spec = {"variable": spec, "query": f"{spec}?key={KEY}", "password": spec.replace("://", f"://me:{KEY}@")}[place]
    arguments = ["--model-arg", "api_key_env=MY_KEY", "--model-arg", "retries=0", "--out", tmp_path / "run"]
    done = cli("run", "social_iq", "--data", siq, "--inputs", "none", "--limit", 1, "--model", spec, *arguments)
    assert done.status == {500: 3, 401: 2, 200: 0}[status]
    assert KEY not in done.out + done.err + "".join(path.read_text() for path in (tmp_path / "run").iterdir())
    sent = service.calls[0].path + str(service.calls[0].headers)
    assert (base64.b64encode(f"me:{KEY}".encode()).decode() if place == "password" else KEY) in sent


@pytest.mark.parametrize(
    ("spec", "arguments", "message"),
    [
        ("openai:gpt-4o", {}, "Set OPENAI_API_KEY"),
        ("openai:m@localhost:8000", {}, "NAME@http://HOST"),
        ("gemini:m", {"api_key_env": "NOT_SET"}, "NOT_SET is not set"),
        ("openai:m", {"api_key": KEY}, "api_key_env=NAME"),
        ("openai:m", {"extra_body": "top_p"}, "give a JSON object"),
    ],
)
def test_a_bad_spec_is_refused_before_any_work(run, tmp_path, monkeypatch, spec, arguments, message):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    monkeypatch.setattr("roomread.models.api.service.Service.load", lambda self: pytest.fail("it would connect"))
    with pytest.raises(InputError, match=message):
        run(spec, arguments=arguments)
    assert not (tmp_path / "run").exists()


def test_each_judge_of_a_panel_has_its_own_arguments(service, mime, tmp_path, monkeypatch):
    monkeypatch.setenv("SECOND", KEY)
    service.respond = lambda call: completion("Yes") if "messages" in call.body else candidate("No")
    options = {"judge": [service.openai, service.gemini], "judge_args": {"2:api_key_env": "SECOND"}}
    results = roomread.run("mimeqa", data=mime, model="baseline:random", out=tmp_path / "run", **options)
    assert [row["accuracy"]["value"] for row in results["tables"]["judges"]] == [1, 0]
    assert {("contents" in call.body, KEY in str(call.headers)) for call in service.calls} == {
        (True, True),
        (False, False),
    }
    assert results["usage"]["judges"][service.openai]["input_tokens"] == 12 * 5000
