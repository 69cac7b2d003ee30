"""Reasoning is told from the answer under every real chat template, and under markers that only a template shows."""

from importlib.metadata import distribution

import pytest
import transformers as tf

from roomread.models.hf.chat import Chat
from roomread.wrappers import open_answer

from support import tiny_models

FOLDER = distribution("trl").locate_file("trl/chat_templates")
QUESTION = {"role": "user", "content": "What does he pull?"}
THOUGHT = dict.fromkeys(("reasoning_content", "reasoning", "thinking"), "A ladder?")
# One template of each family that writes out a turn's reasoning.
FAMILIES = ["deepseekv4_1_flash", "gemma4_v5", "glm4moe", "glm5", "gptoss", "inkling", "laguna", "lfm2_2_5"]
FAMILIES += ["mistral_medium_3_5", "muse_spark", "nemotron_3_nano", "qwen3", "qwen3_5_think"]
UNKNOWN_WORDS = {
    "think>": "ponder>",
    "THINK]": "PONDER]",
    "<|channel": "<|lane",
    "<channel|>": "<lane|>",
    "<|content_": "<|kind_",
    "to=self": "for=me",
    "to=user": "for=you",
}


def chat_with(name, *, renamed=False, special=()):
    template = (FOLDER / f"{name}.jinja").read_text(encoding="utf-8")
    if renamed:
        for known, unknown in UNKNOWN_WORDS.items():
            template = template.replace(known, unknown)
    tokenizer = tiny_models.tokenizer(bos_token="<|im_start|>")
    tokenizer.chat_template = template
    tokenizer.add_special_tokens({"additional_special_tokens": list(special)})
    return Chat(name, tokenizer, tf.LlamaConfig())


def stored(chat, written):
    return chat.decode(chat.tokenizer.encode(written, add_special_tokens=False))


@pytest.mark.parametrize("renamed", [False, True])
@pytest.mark.parametrize("name", FAMILIES)
def test_the_turn_that_a_template_writes_gives_only_its_answer(name, renamed):
    chat = chat_with(name, renamed=renamed)
    options = {"tokenize": False, "enable_thinking": True}
    prompt = chat.tokenizer.apply_chat_template([QUESTION], add_generation_prompt=True, **options)
    turn = chat.tokenizer.apply_chat_template(
        [QUESTION, {"role": "assistant", "content": "A rope.", **THOUGHT}], **options
    )
    assert turn.startswith(prompt)
    written = turn.removeprefix(prompt).partition("A rope.")[0] + "A rope."
    assert open_answer(stored(chat, written)) == "A rope."
    unfinished = written.partition("?")[0]
    assert open_answer((chat.template.open_marker(True) or "") + stored(chat, unfinished)) == ""
    assert stored(chat, "A rope.") == "A rope."
    if not renamed:
        assert stored(chat, written) == written.strip()


@pytest.mark.parametrize(
    ("name", "written", "opens"),
    [
        ("deepseek_r1_distill", "A ladder?</ponder>A rope.", True),
        ("deepseek_r1_distill_v2", "<ponder>A ladder?</ponder>A rope.", False),
        ("deepseekv3_v5", "A ladder?</ponder>A rope.", True),
        ("gemma4_v6", "<|lane>thought\nA ladder?<lane|>A rope.", False),
    ],
)
def test_markers_are_learnt_where_a_template_writes_out_no_reasoning(name, written, opens):
    chat = chat_with(name, renamed=True)
    assert open_answer(stored(chat, written)) == "A rope."
    assert bool(chat.template.open_marker(True)) is opens


@pytest.mark.parametrize("name", ["cohere2", "llama3_1", "mistral", "phi4", "qwen2_5", "qwen3_coder"])
def test_a_template_without_reasoning_shows_no_markers(name):
    assert chat_with(name).template.markers is None


@pytest.mark.parametrize(("renamed", "kind"), [(False, "content"), (True, "kind")])
def test_a_token_that_ends_the_reasoning_too_does_not_end_the_turn(renamed, kind):
    thinking, text, end = (f"<|{kind}_{word}|>" for word in ("thinking", "text", "model_end_sampling"))
    chat = chat_with("inkling", renamed=renamed, special=[thinking, text, end, "<|end_message|>", "<|message_model|>"])
    assert chat.tokenizer.decode(chat.template.end_token) == end
    answer = f"{text}A rope.<|end_message|>"
    for written in (answer, f"{thinking}A ladder?<|end_message|><|message_model|>{answer}"):
        assert open_answer(stored(chat, written)) == "A rope."
