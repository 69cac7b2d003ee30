"""Models that think, replies that are cut off, and the controls of a chat."""

import json
from collections import Counter

import pytest
import torch
import transformers as tf

import roomread
from roomread import Decoding, InputError, Reply, Request, Text
from roomread.models import open_model
from roomread.models.hf.answers import Answer
from roomread.models.hf.sampling import choose

from support import omni_data, real_templates, tiny_models
from support.service_stand_in import candidate, completion, events

SWITCHED = "{% if enable_thinking is false %}<think></think>{% else %}<think>{% endif %}"
MUSING = "Hmm. It may be option B. Then again"


def lines(run):
    return [json.loads(line) for line in (run / "replies.jsonl").read_text().splitlines()]


def scripted(text, template_ending="", special=()):
    """A tiny model that writes this text after any prompt, and then stops."""
    model, tokenizer = tiny_models.build("llama")
    tokenizer.chat_template += template_ending
    tokenizer.add_special_tokens({"additional_special_tokens": list(special)})
    return dictated(model, tokenizer, text)


def dictated(model, tokenizer, text):
    script = [*tokenizer.encode(text), tokenizer.eos_token_id]
    backend, written = open_model((model, tokenizer)), Counter()

    def dictate(key, logits):
        logits[script[min(written[key], len(script) - 1)]] = 1e4
        written[key] += 1

    backend.logits_hook = dictate
    return backend


@pytest.fixture
def ask(many, tmp_path):
    data = many(4)
    return lambda model, **options: roomread.run(
        "social_iq", **{"data": data, "inputs": "none", "out": tmp_path / "run", "model": model, **options}
    )


@pytest.mark.parametrize(("opening", "ending"), [("", SWITCHED), ("<think>", ""), ("<|channel>thought\n", "")])
def test_a_local_model_that_thinks_gets_room(opening, ending, ask):
    closing = "<channel|>" if "channel" in opening else "</think>"
    results = ask(scripted(f"{opening}{MUSING * 3}{closing}A", ending, ["<|channel>", "<channel|>"]))
    assert (results["metrics"]["accuracy"]["value"], results["counts"]["truncated"]) == (1, 0)


def pondering(template, text):
    """A tiny model that writes this text, with a real template whose markers are special tokens of no known form."""
    model, tokenizer = real_templates.text_model(template)
    tokenizer.chat_template = tokenizer.chat_template.replace("think>", "ponder>")
    tokenizer.add_special_tokens({"additional_special_tokens": ["<ponder>", "</ponder>"]})
    return dictated(model, tokenizer, text)


@pytest.mark.parametrize(("template", "opening"), [("qwen3", "<ponder>"), ("qwen3_thinking_2507", "")])
def test_markers_from_the_template_are_read_later_without_the_model(template, opening, ask, tmp_path):
    reasoning = f"{opening}{MUSING * 2}. The answer is B.</ponder>"
    ask(pondering(template, f"{reasoning}A"), limit=1)
    assert [line["reply"] for line in lines(tmp_path / "run")] == [f"<think>{reasoning}</think>A"]
    assert roomread.score(tmp_path / "run")["metrics"]["accuracy"]["value"] == 1
    cut = ask(pondering(template, f"{opening}A. No, B.</ponder>B"), limit=1, max_tokens=3, out=tmp_path / "cut")
    assert (cut["counts"]["unparsed"], cut["complete"]) == (1, False)


def test_a_local_model_that_does_not_think_stops_at_the_usual_limit(ask, tmp_path):
    results = ask(scripted("A. " + "So it is. " * 20))
    assert {(line["ending"], line["usage"]["output_tokens"]) for line in lines(tmp_path / "run")} == {("length", 64)}
    assert (results["counts"]["answered"], results["counts"]["truncated"], results["complete"]) == (4, 4, True)


def test_reasoning_that_the_template_opened_is_no_answer(ask):
    results = ask(scripted("A. No, B.</think>B", SWITCHED), max_tokens=2)
    assert (results["counts"]["unparsed"], results["counts"]["truncated"], results["complete"]) == (4, 4, False)
    assert "--max-tokens 8192" in " ".join(results["notes"])


def test_a_turn_ends_where_the_template_ends_it_whatever_the_eos_token(ask, tmp_path):
    model, tokenizer = tiny_models.build("llama")
    tokenizer.eos_token = "<|audio_end|>"
    model.generation_config.eos_token_id = tokenizer.eos_token_id
    ask(dictated(model, tokenizer, "A<|im_end|>B"))
    tokenizer.chat_template = tokenizer.chat_template.replace("<|im_end|>", "<|turn_end|>")  # not in its vocabulary
    ask(dictated(model, tokenizer, "A<|turn_end|>B" * 20), out=tmp_path / "plain")
    replies = {(line["reply"], line["ending"]) for name in ("run", "plain") for line in lines(tmp_path / name)}
    assert replies == {("A", "stop")}


WEIGHED = Request(key="k", items=("k",), parts=(Text("Who?"),), choices=("A", "B"))


@pytest.mark.parametrize("template", ["deepseek_r1_distill", "qwen3_thinking_2507"])
def test_likelihoods_are_refused_where_the_template_always_opens_the_reasoning(template):
    with pytest.raises(InputError, match="always thinks first"):
        open_model(real_templates.text_model(template)).check([WEIGHED])


def test_likelihoods_are_read_with_thinking_off_where_it_can_be_turned_off():
    assert open_model(real_templates.build("qwen3_5_think")).preview(WEIGHED).endswith("</think>\n\n")


def always_writes(first):
    """A tiny model whose every token is this one."""
    model, tokenizer = tiny_models.build("llama")
    tokenizer.add_tokens([first])
    model.lm_head.bias = torch.nn.Parameter(torch.eye(272)[tokenizer.convert_tokens_to_ids(first)] * 100)
    return model, tokenizer


def test_likelihoods_are_refused_where_the_model_opens_the_reasoning_itself():
    with pytest.raises(InputError, match="always thinks first"):
        list(open_model(always_writes("<think>")).answer([WEIGHED]))


def test_likelihoods_are_not_read_where_one_prompt_makes_the_model_reason():
    (reply,) = scripted("<think>", special=["<think>"]).answer([WEIGHED])
    assert (reply.status, reply.likelihoods) == ("failed", None)


def test_a_local_judge_that_always_thinks_writes_its_verdict(mime, tmp_path):
    judge = scripted("No, wait.</think>Yes", "<think>")
    results = roomread.run("mimeqa", data=mime, inputs="none", limit=2, model=str, judge=judge, out=tmp_path / "run")
    assert results["metrics"]["accuracy"]["value"] == 1


def test_a_box_survives_local_decoding(ask):
    box = ["<|begin_of_box|>", "<|end_of_box|>"]
    assert ask(scripted("Not option B: {}A{}".format(*box), special=box))["metrics"]["accuracy"]["value"] == 1


@pytest.mark.parametrize("reuse", [True, False])
def test_the_system_message_and_the_switch_reach_a_local_prompt(reuse):
    model, tokenizer = tiny_models.build("llama")
    tokenizer.chat_template += SWITCHED
    decoding = Decoding(max_tokens=1, system="Be kind.", thinking=False)
    (reply,) = open_model((model, tokenizer), reuse=reuse).answer(
        [Request(key="k", items=(), parts=(Text("Who?"),), decoding=decoding)]
    )
    chat = "<|im_start|>system\nBe kind.<|im_end|>\n<|im_start|>user\nWho?<|im_end|>\n<|im_start|>assistant\n"
    assert reply.usage["input_tokens"] == len(tokenizer.encode(f"{chat}<think></think>"))


def test_an_omni_model_takes_a_system_message_with_its_sound(tiny, clips, tmp_path):
    data = omni_data.write(tmp_path / "data", who=[omni_data.perception(1)], clip=clips / "base.mp4")
    for name, system in (("with", "Be kind."), ("without", None)):
        options = {"system": system, "max_tokens": 1, "protocol": "paper", "out": tmp_path / name}
        results = roomread.run("socialomni/who", data=data, model=tiny("qwen2_5_omni"), **options)
    counts = [lines(tmp_path / name)[0]["usage"]["input_tokens"] for name in ("with", "without")]
    assert counts[0] - counts[1] == 2 + len("system\nBe kind.\n")
    assert "system message" in " ".join(results["departures"])


def test_controls_that_a_template_lacks_are_refused(ask):
    model, tokenizer = tiny_models.build("llama")
    with pytest.raises(InputError, match="no switch for thinking"):
        ask((model, tokenizer), thinking="on")
    tokenizer.chat_template = "{{ messages[-1].content }}"
    with pytest.raises(InputError, match="takes no system message"):
        ask((model, tokenizer), system="Be kind.")


@pytest.mark.parametrize(("top_p", "top_k"), [(0.7, None), (None, 2), (0.8, 3), (0.01, None)])
def test_samples_come_from_the_tokens_that_transformers_allows(top_p, top_k):
    logits = torch.tensor([[0.1, 0.3, 0.05, 0.2, 0.25, 0.1]]).log()
    kept = tf.TopPLogitsWarper(top_p or 1.0)(None, tf.TopKLogitsWarper(top_k or 6)(None, logits / 0.8))
    decoding = Decoding(temperature=0.8, top_p=top_p, top_k=top_k)
    answers = [Answer(Request(key=str(n), items=(), parts=(), decoding=decoding), None) for n in range(3000)]
    choose(answers, logits.expand(3000, -1))
    shares = torch.bincount(torch.tensor([answer.tokens[0] for answer in answers]), minlength=6) / 3000
    assert torch.equal(shares > 0, kept[0].isfinite())
    torch.testing.assert_close(shares, kept[0].softmax(0), atol=0.03, rtol=0)


def test_gemma_4_without_an_audio_encoder_does_not_hear():
    model, processor = tiny_models.build("gemma4")
    processor.chat_template = tiny_models.template("<|image_pad|>", "<|video|>", "<|audio_pad|>")
    assert open_model((model, processor)).inputs == {"video", "transcript"}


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


def test_a_stored_reply_as_long_as_its_limit_was_cut_off(ask):
    asked = []

    def model(request):
        asked.append(request.key)
        is_cut = request.key == "q1" and request.decoding.max_tokens == 8
        return Reply(request.key, MUSING if is_cut else "A", usage={"output_tokens": 8 if is_cut else 1})

    assert ask(model, name="m", max_tokens=8)["counts"]["unparsed"] == 1
    assert ask(model, name="m", max_tokens=99)["counts"]["answered"] == 4
    assert asked[4:] == ["q1"]


def test_a_stream_goes_on_from_the_step_that_was_cut_off(clips, tmp_path):
    data = omni_data.write(tmp_path / "data", turns=[omni_data.interaction(1)], clip=clips / "base.mp4")
    asked = []

    def model(request):
        asked.append(step := len(request.visuals[0].seconds))
        if step == 2:
            return Reply("", "No, or", ending="length") if request.decoding.max_tokens < 9 else "Yes"
        return Reply("", "No", ending="stop")

    options = {"data": data, "inputs": "video", "model": model, "name": "m", "out": tmp_path / "run"}
    assert roomread.run("socialomni/stream", max_tokens=2, **options)["metrics"]["no_response"]["value"] == 1
    assert roomread.run("socialomni/stream", max_tokens=9, **options)["metrics"]["no_response"]["value"] == 0
    assert asked == [1, 2, 3, 4, 2]


def test_an_open_answer_is_judged_as_far_as_it_goes_and_reasoning_never(mime, tmp_path):
    def model(request):
        return Reply("", "A rope, which" if "pull" in request.text else "Okay, let me think. A rope", ending="length")

    results = roomread.run("mimeqa", data=mime, inputs="none", model=model, judge=lambda _: "Yes", out=tmp_path / "run")
    assert (results["metrics"]["accuracy"]["value"], results["counts"]["truncated"]) == (0.5, 12)
    (file,) = roomread.submit(tmp_path / "run")["files"]
    assert roomread.verify(file, data=mime, judge=lambda _: "Yes")["metrics"]["accuracy"]["value"] == 0.5


def test_a_verdict_that_was_cut_off_is_none(mime, tmp_path):
    def judge(request):
        return "Yes" if "umbrella" in request.text else Reply("", "They differ. Verdict: no. Yet", ending="length")

    results = roomread.run("mimeqa", data=mime, inputs="none", model=str, judge=judge, out=tmp_path / "run")
    assert results["counts"]["unjudged"] == 12


def test_streamed_content_may_be_a_list_of_parts(ask, service):
    parts = [[{"type": "thinking", "thinking": [{"type": "text", "text": "B?"}]}], [{"type": "text", "text": "A"}]]
    chunks = [{"choices": [{"delta": {"content": each}}]} for each in parts]
    service.respond = lambda call: events(*chunks, {"choices": [{"finish_reason": "stop"}]})
    assert ask(service.openai, model_args={"stream": True})["metrics"]["accuracy"]["value"] == 1


CONTROLS = {"system": "Be kind.", "thinking": "off", "temperature": 0.5, "top_p": 0.9, "top_k": 20}


def test_controls_reach_an_openai_server_and_are_recorded(ask, service):
    results, body = ask(service.openai, **CONTROLS), service.calls[0].body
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


def test_a_system_message_comes_from_a_file_or_a_prompt(asked, many, tmp_path):
    data, file = many(1), tmp_path / "prompt.txt"
    for content, options in (
        ("Be kind.\r\n", {"system": str(file)}),
        ("[System]\nBe kind.\n", {"prompt": file}),
        ("[system]\nBe kind.\n[social_iq]\n{question} {options}", {"prompt": file}),
    ):
        file.write_text(content)
        assert asked("social_iq", data, inputs="none", **options)[0]["q0"].decoding.system == "Be kind."


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"system": "sytem.txt"}, "sytem.txt: cannot be read"),
        ({"top_p": 0.9}, "no effect on greedy"),
        ({"top_p": 9, "temperature": 1}, "at most 1"),
        ({"thinking": "yes"}, "on or off"),
        ({"system": "Hi", "model": "baseline:random"}, "Leave out --system"),
    ],
)
def test_controls_that_make_no_sense_are_refused(options, words, ask):
    with pytest.raises(InputError, match=words):
        ask(**{"model": str, **options})
