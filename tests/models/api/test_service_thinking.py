"""Services that think, and the controls of a chat that they are sent."""

import pytest

import roomread
from roomread import InputError

from support.service_stand_in import candidate, completion, events

MUSING = "Hmm. It may be option B. Then again"


@pytest.fixture
def ask(many, tmp_path):
    data = many(4)
    return lambda model, **options: roomread.run(
        "social_iq", **{"data": data, "inputs": "none", "out": tmp_path / "run", "model": model, **options}
    )


def needs(tokens, whole, cut=MUSING, **message):
    return lambda call: completion(whole) if call.body["max_tokens"] >= tokens else completion(cut, "length", **message)


@pytest.mark.parametrize("cut", [{}, {"cut": None, "reasoning_content": "Hmm"}, {"cut": "<think>Hmm"}])
def test_a_service_that_thinks_gets_room_whatever_its_name(cut, ask, service):
    service.respond = needs(500, f"{MUSING}</think>A", **cut)
    results = ask(service.openai, concurrency=1)
    assert (results["metrics"]["accuracy"]["value"], results["counts"]["truncated"]) == (1, 0)
    assert len(service.calls) <= 6
    assert results["usage"]["input_tokens"] == 5000 * len(service.calls)


def test_a_service_that_only_rambles_is_tried_with_room_once(ask, service):
    service.respond = needs(500, "A, as I said. No, B.", "A, as I")
    results = ask(service.openai)
    assert (results["counts"]["answered"], results["counts"]["truncated"], len(service.calls)) == (4, 4, 5)


def test_a_higher_limit_asks_only_what_was_cut_off(many, service, cli, tmp_path):
    service.respond = lambda call: needs(100 if "Number 2" in call.text else 1, "Hm.</think>A")(call)
    command = ["run", "social_iq", "--data", many(4), "--inputs", "none", "--model", service.openai, "--out", tmp_path]
    for limit, status, calls in ((16, 3, 4), (16, 3, 4), (32, 3, 5), (200, 0, 6), (400, 0, 6), (200, 2, 6)):
        done = cli(*command, "--max-tokens", limit)
        assert (done.status, len(service.calls), "1 truncated" in done.out) == (status, calls, status == 3)


def test_streamed_content_may_be_a_list_of_parts(ask, service):
    parts = [[{"type": "thinking", "thinking": [{"type": "text", "text": "B?"}]}], [{"type": "text", "text": "A"}]]
    chunks = [{"choices": [{"delta": {"content": content}}]} for content in parts]
    service.respond = lambda call: events(*chunks, {"choices": [{"finish_reason": "stop"}]})
    assert ask(service.openai, model_args={"stream": True})["metrics"]["accuracy"]["value"] == 1


CONTROLS = {"system": "Be kind.", "thinking": "off", "temperature": 0.5, "top_p": 0.9, "top_k": 20}


def test_controls_reach_an_openai_server_and_are_recorded(ask, service):
    results = ask(service.openai, **CONTROLS)
    body = service.calls[0].body
    assert body["messages"][0] == {"role": "system", "content": "Be kind."}
    assert (body["top_p"], body["top_k"], body["chat_template_kwargs"]["enable_thinking"]) == (0.9, 20, False)
    assert results["settings"].items() >= {**CONTROLS, "thinking": False}.items()
    with pytest.raises(InputError, match=r"system was Be kind\., and is now Be brief\."):
        ask(service.openai, **{**CONTROLS, "system": "Be brief."})


@pytest.mark.parametrize(("name", "thinking"), [("2.5-flash", 0), ("3.5-flash", "MINIMAL")])
def test_controls_reach_gemini(name, thinking, ask, service):
    ask(f"gemini:gemini-{name}@{service.url}", **CONTROLS)
    body = service.calls[0].body
    assert body["systemInstruction"]["parts"] == [{"text": "Be kind."}]
    assert (body["generationConfig"]["topP"], body["generationConfig"]["topK"]) == (0.9, 20)
    assert list(body["generationConfig"]["thinkingConfig"].values()) == [thinking]


def test_a_gemini_with_fixed_sampling_is_sent_none_and_the_results_say_so(ask, service):
    model = f"gemini:gemini-3.8-flash@{service.url}"
    with pytest.raises(InputError, match="fixed sampling"):
        ask(model, **CONTROLS)
    assert "fixed temperature" in " ".join(ask(model)["notes"])
    assert "temperature" not in service.calls[0].body["generationConfig"]


def test_a_model_that_thinks_with_thinking_off_is_pointed_out(ask, service):
    service.respond = lambda call: candidate(thoughtsTokenCount=40)
    results = ask(service.gemini, thinking="off")
    assert ("went on thinking" in " ".join(results["notes"]), results["settings"]["thinking"]) == (True, True)


def test_the_results_state_no_top_p_that_was_not_sent(service, siq, tmp_path):
    options = {"data": siq, "model": service.openai, "inputs": "none", "limit": 1, "temperature": 0.5, "top_p": 0.9}
    ablation = roomread.ablate("social_iq", vary={"temperature": [0]}, out=tmp_path / "ablation", **options)
    settings = [results["settings"] for results in ablation["conditions"].values()]
    stated = {used["temperature"]: used["top_p"] for used in settings}
    sent = {call.body["temperature"]: call.body.get("top_p") for call in service.calls}
    assert stated == sent == {0.5: 0.9, 0: None}
