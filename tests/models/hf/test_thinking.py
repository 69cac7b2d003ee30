"""Local models that think, and the controls of their chat templates."""

import json
from collections import Counter

import pytest
import torch
import transformers as tf

import roomread
from roomread import Decoding, InputError, Request, Text
from roomread.models import open_model
from roomread.models.hf.answers import Answer
from roomread.models.hf.sampling import choose

from support import omni_data, real_templates, tiny_models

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
    backend = open_model((model, tokenizer))
    written = Counter()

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
