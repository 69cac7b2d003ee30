"""Many clips' answers in one batch: its limits, its faults, and choosing tokens."""

from collections import Counter

import pytest
import torch
from scipy import stats
from torch.overrides import TorchFunctionMode

import roomread
from roomread import Decoding, Request
from roomread.models import open_model
from roomread.models.hf import devices
from roomread.models.hf.answers import Answer
from roomread.models.hf.prompt import Prompt
from roomread.models.hf.sampling import choose

from support import tiny_models
from support.asking import about, assert_paths_agree, replies_and_logits, work_of

NAMES = ("pattern", "tall", "red", "blue")


def about_four_clips(clips, **options):
    requests = []
    for name in NAMES:
        requests += about(clips / f"{name}.mp4", **options)
    return requests


@pytest.fixture
def eight(clips):
    """Two questions about each of four clips, with sampled replies of five tokens."""
    return about_four_clips(clips, questions=["Who?", "Why not?"], max_tokens=5, temperature=1.0)


def tried(name, clips, **arguments):
    """A model that is past its trial, and that never ends a reply early."""
    network, processor = tiny_models.build(name)
    network.get_output_embeddings().register_forward_hook(
        lambda _, given, logits: logits.index_fill(-1, torch.tensor([tiny_models.END]), -9.0)
    )
    model = open_model((network, processor), arguments)
    work_of(model, about(clips / "base.mp4"))
    return model


def after_each_pass(model, function):
    """`function` gets the shape of the tokens, once the caches have been changed."""
    model.network.get_decoder().register_forward_hook(lambda _, given, output: function(*output[0].shape[:2]))


def out_of_memory():
    raise torch.OutOfMemoryError("CUDA out of memory")


@pytest.mark.parametrize("name", ["qwen2_5_vl", "gemma4"])
@pytest.mark.parametrize(("arguments", "steps"), [({}, 5), ({"clips_at_once": 2}, 10), ({"batch_size": 1}, 40)])
def test_clips_take_their_steps_together(name, arguments, steps, eight, clips):
    work = work_of(tried(name, clips, **arguments), eight)
    assert (work["decoding_steps"], work["tokens_generated"], work["prefills"]) == (steps, 40, 4)


@pytest.mark.parametrize("name", ["qwen2_5_vl", "qwen3_5"])
def test_a_batch_stays_within_the_memory_that_is_found(name, eight, clips, monkeypatch):
    expected = replies_and_logits(tried(name, clips), [eight])[0]

    def largest_batch(free_bytes):
        monkeypatch.setattr(devices, "host_memory", lambda: free_bytes)
        model = tried(name, clips)
        rows = []
        after_each_pass(model, lambda count, length: rows.append(count))
        assert replies_and_logits(model, [eight])[0] == expected
        return max(rows)

    assert [largest_batch(0), largest_batch(10**9)] == [1, 8]
    assert 1 < largest_batch(500_000) < 8


@pytest.mark.parametrize("name", ["qwen2_5_vl", "qwen3_5"])
def test_a_batch_is_halved_when_memory_runs_out(name, eight, clips, caplog):
    model = tried(name, clips)
    expected = replies_and_logits(model, [eight])[0]
    after_each_pass(model, lambda count, length: out_of_memory() if count > 2 else None)
    assert replies_and_logits(model, [eight])[0] == expected
    assert [record.args for record in caplog.records if "Out of memory" in record.msg] == [(4,), (2,)]


def test_a_clip_that_cannot_fit_in_memory_fails_alone_with_a_remedy(clips):
    model = tried("qwen2_5_vl", clips)
    after_each_pass(model, lambda count, length: out_of_memory() if length > 150 else None)
    requests = about(clips / "red.mp4") + about(clips / "tall.mp4", frames=32) + about(clips / "blue.mp4")
    replies = list(model.answer(requests))
    assert Counter((reply.key[:-2], reply.status) for reply in replies) == {
        ("red", "ok"): 3,
        ("tall", "failed"): 3,
        ("blue", "ok"): 3,
    }
    assert all("fewer --frames" in reply.error for reply in replies if reply.error)


def test_an_error_in_a_batch_costs_only_the_clip_at_fault(eight, clips, caplog):
    model = tried("qwen2_5_vl", clips, clips_at_once=8)
    expected = replies_and_logits(model, [eight])[0]
    (poison,) = tiny_models.tokenizer().encode("~")

    def refuse(_, given):
        if given[0].shape[1] > 1 and (given[0] == poison).any():
            raise ValueError("no tildes")

    model.network.get_input_embeddings().register_forward_pre_hook(refuse)
    replies = {r.key: r for r in model.answer(eight[:4] + about(clips / "wide.mp4", questions="~?") + eight[4:])}
    assert [replies.pop(f"wide-{number}").error for number in range(2)] == ["ValueError: no tildes"] * 2
    assert replies == expected
    assert "A batch failed with ValueError: no tildes" in caplog.text


def test_nan_in_one_clip_reaches_no_other(eight, clips):
    model = tried("qwen2_5_vl", clips, clips_at_once=2)
    expected = replies_and_logits(model, [eight])[0]
    (poison,) = tiny_models.tokenizer().encode("~")
    model.network.get_input_embeddings().register_forward_hook(
        lambda _, given, output: output.masked_fill((given[0] == poison)[..., None] & (output.shape[1] > 1), torch.nan)
    )
    # The next clip takes over the slot that the long, poisoned question has filled.
    poisoned = about(clips / "wide.mp4", questions=["~" * 200])
    replies = {reply.key: reply for reply in model.answer(eight[:2] + poisoned + eight[2:])}
    assert "logits are NaN" in replies.pop("wide-0").error
    assert replies == expected


def test_a_local_judge_grades_many_replies_in_a_step(mime, tiny, tmp_path, work):
    network, tokenizer = tiny_models.build("llama")
    tokenizer.add_tokens(["Yes", "No"])
    network.config.max_position_embeddings = 8192
    roomread.run("mimeqa", data=mime, model=lambda request: "A cat.", judge=(network, tokenizer), out=tmp_path / "run")
    counts = work(tmp_path / "run", "judging")
    assert (counts["tokens_generated"], counts["decoding_steps"]) == (12, 1)


class HostReads(TorchFunctionMode):
    """Counts the calls that would make the host wait for a GPU."""

    NAMES = ("tolist", "item", "cpu", "numpy", "nonzero", "equal", "__bool__", "__int__", "__float__", "__index__")
    count = 0

    def __torch_function__(self, function, types, args=(), kwargs=None):
        self.count += getattr(function, "__name__", "") in self.NAMES
        return function(*args, **kwargs or {})


@pytest.mark.parametrize("name", ["qwen2_5_vl", "qwen3_vl", "qwen2_5_omni", "qwen3_5", "gemma3", "gemma4"])
def test_a_sampled_step_reads_the_device_once(name, clips):
    def reads(tokens):
        model = tried(name, clips)
        with HostReads() as mode:
            options = {"questions": ["Who?", "Why?"], "max_tokens": tokens, "temperature": 1.0}
            work_of(model, about_four_clips(clips, **options))
        return mode.count

    assert reads(14) - reads(4) == 10


def test_samples_follow_the_seed_and_not_the_path_or_the_batch(tiny):
    assert_paths_agree(tiny("llama"), [about(None, temperature=1.5, seed=1)])
    model = open_model(tiny("llama"), {"dtype": "float32"})
    texts = [{r.key: r.text for r in model.answer(about(None, temperature=1.5, seed=seed))} for seed in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]
    for request in about(None, temperature=1.5, seed=1):
        (alone,) = model.answer([request])
        assert alone.text == texts[0][request.key]


@pytest.mark.parametrize("temperature", [0.5, 1.0, 2.0])
def test_two_samples_in_a_row_are_independent_draws_from_the_softmax(temperature):
    shares = torch.tensor([0.5, 0.25, 0.15, 0.1], dtype=torch.float64)
    decoding = Decoding(temperature=temperature)
    answers = [Answer(Request(key=str(n), items=(), parts=(), decoding=decoding), Prompt({}, [])) for n in range(20000)]
    for _ in range(2):
        choose(answers, shares.log().expand(len(answers), -1))
    counts = Counter(tuple(answer.tokens) for answer in answers)
    tempered = shares ** (1 / temperature)
    expected = torch.outer(tempered, tempered).flatten() / tempered.sum() ** 2 * len(answers)
    assert stats.chisquare([counts[divmod(pair, 4)] for pair in range(16)], expected).pvalue > 0.001
