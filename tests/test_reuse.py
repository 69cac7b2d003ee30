"""Watching once gives the logits of transformers' own generate, and does each piece of work once."""

import shutil
from collections import defaultdict

import pytest
import tiny_models
import torch

from roomread import Audio, Decoding, Frames, Request, Sampling, Text, Video
from roomread.models import open_model
from roomread.models.hf import content, decoding, reuse, vision

SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
OPENING = "Watch these people with care, and then answer the question that follows.\n"
QUESTIONS = ("Who?", "What does the taller one pretend to carry, and why?", "What then?")
VIDEO_MODELS = ("qwen2_5_vl", "qwen3_vl", "llava_onevision", "llava", "qwen2_5_omni", "qwen3_omni")


def about(path, tag="", *, frames=4, questions=QUESTIONS, question_first=False, **options):
    media = (Video(path, Sampling(fps=None, max_frames=frames)),) if path else ()
    return [
        Request(
            key=f"{path.stem if path else 'text'}{tag}-{number}",
            items=(str(number),),
            parts=(Text(OPENING + question), *media) if question_first else (Text(OPENING), *media, Text(question)),
            decoding=Decoding(max_tokens=3 + number, **options),
        )
        for number, question in enumerate(questions)
    ]


def replies_and_logits(model, rounds, monkeypatch):
    logits, pick = defaultdict(list), decoding.Answer.pick

    def recording(self, row):
        logits[self.request.key].append(row.float().clone())
        return pick(self, row)

    with monkeypatch.context() as patch:
        patch.setattr(decoding.Answer, "pick", recording)
        replies = {reply.key: reply for requests in rounds for reply in model.answer(requests)}
    assert [reply.error for reply in replies.values()] == [None] * sum(map(len, rounds))
    return replies, {key: torch.stack(logits[key]) for key in replies}


def assert_paths_agree(spec, rounds, monkeypatch, **arguments):
    fast, plain = (open_model(str(spec), {"dtype": "float32", **arguments}, reuse=on) for on in (True, False))
    replies, logits = replies_and_logits(fast, rounds, monkeypatch)
    expected_replies, expected = replies_and_logits(plain, rounds, monkeypatch)
    assert fast.details()["reuse"], fast.details()
    assert replies == expected_replies
    torch.testing.assert_close(logits, expected, atol=3e-4, rtol=0)
    return logits


@pytest.mark.parametrize("name", VIDEO_MODELS)
def test_interleaved_clips_give_the_plain_logits(name, tiny, clips, monkeypatch):
    # The clips differ in shape and length, so that Qwen-VL's remembered rotary offset would be wrong.
    first, second = clips / "pattern.mp4", clips / "tall.mp4"
    rounds = [
        about(first),
        about(second, frames=6),
        about(first, "again", questions=QUESTIONS[::-1]),
        about(None),
        about(first, "alone", questions=QUESTIONS[:1]),
        about(first, "last", question_first=True),
        [r for pair in zip(about(second, "mixed"), about(first, "mixed"), strict=True) for r in pair],
        about(clips / "one.mp4"),
    ]
    logits = assert_paths_agree(tiny(name), rounds, monkeypatch)
    assert (logits["patternmixed-0"][0] - logits["tallmixed-0"][0]).abs().max() > 0.01


@pytest.mark.parametrize("name", ["qwen2_5_vl", "qwen3_vl"])
def test_a_cached_clip_survives_other_use_of_the_model(name, clips, monkeypatch):
    network, processor = tiny_models.build(name)
    fast, plain = (open_model((network, processor), reuse=on) for on in (True, False))
    list(fast.answer(about(clips / "pattern.mp4")))
    list(plain.answer(about(clips / "tall.mp4", frames=8)))
    again = [about(clips / "pattern.mp4", "again")]
    logits = [replies_and_logits(model, again, monkeypatch)[1] for model in (fast, plain)]
    torch.testing.assert_close(*logits, atol=3e-4, rtol=0)


@pytest.mark.hub_model
def test_smolvlm_gives_the_plain_logits(clips, monkeypatch):
    rounds = [
        about(clips / "pattern.mp4", frames=2, questions=QUESTIONS[:2]),
        about(clips / "tall.mp4", frames=1, questions=QUESTIONS[:2]),
        about(clips / "pattern.mp4", "again", frames=2, questions=QUESTIONS[2:]),
    ]
    assert_paths_agree(SMOLVLM, rounds, monkeypatch)


@pytest.mark.parametrize("arguments", [{"frames_as": "images"}, {"attn_implementation": "eager"}, {"batch_size": 2}])
def test_other_arguments_give_the_plain_logits(arguments, tiny, clips, monkeypatch):
    assert_paths_agree(tiny("qwen2_5_vl"), [about(clips / "pattern.mp4")], monkeypatch, **arguments)


def test_samples_follow_the_seed_and_not_the_path(tiny, monkeypatch):
    assert_paths_agree(tiny("llama"), [about(None, temperature=1.5, seed=1)], monkeypatch)
    model = open_model(tiny("llama"))
    texts = [{r.key: r.text for r in model.answer(about(None, temperature=1.5, seed=seed))} for seed in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]


def test_a_clip_is_known_by_its_content_not_its_name(tiny, clips, tmp_path, monkeypatch):
    model, logits = open_model(tiny("qwen2_5_vl"), {"dtype": "float32"}), []
    for colour in ("red", "blue", "red"):
        shutil.copy(clips / f"{colour}.mp4", tmp_path / "clip.mp4")
        logits.append(replies_and_logits(model, [about(tmp_path / "clip.mp4")], monkeypatch)[1]["clip-0"][0])
    assert (logits[0] - logits[1]).abs().max() > 0.01
    torch.testing.assert_close(logits[0], logits[2], atol=3e-4, rtol=0)


@pytest.mark.parametrize(
    ("on", "question_first", "expected"),
    [(True, False, (1, 1, 1, 1)), (True, True, (1, 1, 1, 8)), (False, False, (8, 8, 8, 8))],
)
def test_work_done_for_eight_questions(on, question_first, expected, clips, monkeypatch):
    network, processor = tiny_models.build("qwen2_5_vl")
    model = open_model((network, processor), reuse=on)
    list(model.answer(about(clips / "red.mp4")))  # the safety trial is not counted
    counts = dict.fromkeys(("decode", "preprocess", "encode", "prefill"), 0)

    def count(step, owner, name, when=lambda **_: True):
        original = getattr(owner, name)

        def counting(*args, **kwargs):
            counts[step] += when(**kwargs)
            return original(*args, **kwargs)

        monkeypatch.setattr(owner, name, counting)

    count("decode", content, "decode")
    count("preprocess", processor.video_processor, "_preprocess")
    count("encode", network.model.visual, "forward")
    count("prefill", network.model, "forward", lambda input_ids, **_: bool((input_ids == tiny_models.VIDEO).sum() > 1))
    questions = [f"Question {number}?" for number in range(8)]
    requests = about(clips / "pattern.mp4", questions=questions, question_first=question_first)
    for half in (requests[:4], requests[4:]):
        list(model.answer(half))
    assert tuple(counts.values()) == expected


def test_sliding_windows_take_the_plain_path_and_say_so(tiny):
    model = open_model(tiny("sliding"))
    assert [reply.status for reply in model.answer(about(None))] == ["ok"] * 3
    assert not model.details()["reuse"]
    assert "sliding-window" in model.details()["notes"][0]


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
@pytest.mark.parametrize("ignored", [None, "attention_mask", "position_ids"])
def test_the_trial_catches_a_model_that_ignores_masks_or_positions(ignored, dtype, clips):
    network, processor = tiny_models.build("llava_onevision")
    if ignored:
        network.model.language_model.register_forward_pre_hook(
            lambda module, args, kwargs: (args, {**kwargs, ignored: None}), with_kwargs=True
        )
    model = open_model((network.to(dtype), processor))
    list(model.answer(about(clips / "red.mp4")))
    assert model.details()["reuse"] == (ignored is None)
    assert all("logits differed" in note for note in model.details()["notes"])


def short_of_memory(monkeypatch, most):
    forward = reuse.PrefixCache._forward

    def limited(self, inputs, logits_at):
        output = forward(self, inputs, logits_at)  # so that the cache is left half changed
        if len(logits_at) > most and inputs["input_ids"].shape[1] == len(logits_at):
            raise torch.OutOfMemoryError("CUDA out of memory")
        return output

    monkeypatch.setattr(reuse.PrefixCache, "_forward", limited)


def test_a_batch_is_halved_when_memory_runs_out(tiny, clips, monkeypatch, caplog):
    requests = about(clips / "pattern.mp4", questions=[f"Question {n}?" for n in range(8)], temperature=1.0)
    model = open_model(tiny("qwen2_5_vl"), {"dtype": "float32"})
    expected = {reply.key: reply for reply in model.answer(requests)}
    short_of_memory(monkeypatch, most=2)
    assert {reply.key: reply for reply in model.answer(requests)} == expected
    assert [record.args for record in caplog.records if "Out of memory" in record.msg] == [(4,), (2,)]


def test_a_question_that_cannot_fit_in_memory_fails_with_a_remedy(tiny, clips, monkeypatch):
    model = open_model(tiny("qwen2_5_vl"))
    list(model.answer(about(clips / "red.mp4")))
    short_of_memory(monkeypatch, most=0)
    replies = list(model.answer(about(clips / "pattern.mp4")))
    assert [(reply.status, reply.text) for reply in replies] == [("failed", None)] * 3
    assert "fewer --frames" in replies[0].error


def step(path, seconds, *, most=99, sound=False, tag=""):
    """A stream's requests after so many seconds, with its latest frames."""
    media = (Frames(path, tuple(at + 0.95 for at in range(seconds))[-most:]), *[Audio(path, 0, seconds)] * sound)
    return [
        Request(
            key=f"{path.stem}{tag}{seconds}{q}",
            items=(q,),
            parts=(Text(OPENING), *media, Text(q)),
            decoding=Decoding(max_tokens=3),
        )
        for q in QUESTIONS[:2]
    ]


@pytest.mark.parametrize("name", VIDEO_MODELS)
def test_a_growing_prefix_gives_the_plain_logits(name, tiny, clips, monkeypatch):
    base, sound = clips / "base.mp4", "omni" in name
    rounds = [step(base, 1, sound=sound), step(base, 2, sound=sound), step(clips / "red.mp4", 2), step(base, 3)]
    rounds += [step(base, 4, sound=sound), step(base, 4, most=2, tag="late"), step(base, 2, tag="back")]
    assert_paths_agree(tiny(name), rounds, monkeypatch)


@pytest.mark.hub_model
def test_a_growing_prefix_gives_the_plain_logits_on_smolvlm(clips, monkeypatch):
    assert_paths_agree(SMOLVLM, [step(clips / "pattern.mp4", seconds)[:1] for seconds in (1, 2, 3)], monkeypatch)


@pytest.mark.parametrize(("most", "prefilled"), [(99, [1, 1, 1, 1]), (2, [1, 1, 2, 2])])
def test_each_step_decodes_and_encodes_only_its_new_frame(most, prefilled, clips, monkeypatch):
    network, processor = tiny_models.build("qwen3_vl")
    model = open_model((network, processor))
    list(model.answer(step(clips / "red.mp4", 1)))  # the safety trial is not counted
    decoded, encoded, pictures, decode = [], [], [], content.decode
    monkeypatch.setattr(
        content, "decode", lambda path, at, *size, **how: decoded.append(at) or decode(path, at, *size, **how)
    )
    network.model.visual.register_forward_pre_hook(
        lambda _, args, kwargs: encoded.append(len(kwargs["grid_thw"])), with_kwargs=True
    )
    network.register_forward_pre_hook(
        lambda _, args, kwargs: pictures.append(int((kwargs["input_ids"] == tiny_models.IMAGE).sum()) // 4),
        with_kwargs=True,
    )
    for seconds in (1, 2, 3, 4):
        list(model.answer(step(clips / "pattern.mp4", seconds, most=most)))
    assert (decoded, encoded) == ([[9], [19], [29], [39]], [1] * 4)
    assert [count for count in pictures if count] == prefilled


@pytest.mark.parametrize("name", ["qwen2_5_vl", "llava_onevision", "qwen3_omni"])
def test_clips_decoded_together_give_the_plain_logits(name, tiny, clips, monkeypatch):
    paths = [clips / f"{clip}.mp4" for clip in ("pattern", "tall", "red")]
    batches, answer_apart = [], reuse.PrefixCache.answer_apart

    def counting(self, answers):
        batches.append(list(answer_apart(self, answers)))
        return batches[-1]

    monkeypatch.setattr(reuse.PrefixCache, "answer_apart", counting)
    rounds = [[about(path)[number] for number, path in enumerate(paths)], about(paths[2], "after")]
    assert_paths_agree(tiny(name), rounds, monkeypatch, clips_at_once=4)
    assert list(map(len, batches)) == [3]


def test_fewer_clips_go_together_when_memory_runs_out(tiny, clips, monkeypatch):
    requests = [about(clips / f"{clip}.mp4")[0] for clip in ("pattern", "tall", "red", "blue")]
    model = open_model(tiny("qwen2_5_vl"), {"dtype": "float32", "clips_at_once": 4})
    expected = {reply.key: reply for reply in model.answer(requests)}
    short_of_memory(monkeypatch, most=2)
    assert {reply.key: reply for reply in model.answer(requests)} == expected
    assert model.clips_at_once == 2


def test_a_cpu_encodes_pictures_one_by_one_and_the_trial_catches_a_tower_that_mixes_them(clips):
    network, processor = tiny_models.build("llava_onevision")
    tower, batches = network.get_encoder("image"), []
    first = next(module for module in tower.modules() if isinstance(module, torch.nn.Conv2d))
    first.register_forward_hook(lambda _, given, output: batches.append(len(output)))
    list(open_model((network, processor)).answer(about(clips / "pattern.mp4")))
    assert batches[-5:] == [2, 1, 1, 1, 1]  # the trial's plain path, and then the clip
    assert "forward" not in vars(tower)
    first.register_forward_hook(lambda _, given, output: output + 9 * output.roll(1, 0))
    model = open_model((network, processor))
    list(model.answer(about(clips / "pattern.mp4")))
    assert "logits differed" in model.details()["notes"][0]


def test_the_faster_gelu_is_torchs_own():
    network, x = tiny_models.build("llava_onevision")[0], torch.linspace(-40, 40, 4001)
    expected = torch.nn.functional.gelu(x.double(), approximate="tanh").float()
    with vision.faster_vision(network), torch.profiler.profile() as profile:
        found = torch.nn.functional.gelu(x, approximate="tanh")
    assert "aten::gelu" not in {event.key for event in profile.key_averages()}
    torch.testing.assert_close(found, expected, atol=1e-6, rtol=1e-6)
