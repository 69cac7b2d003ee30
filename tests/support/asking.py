"""Requests for the tiny models, and comparing the logits that two paths give for them."""

from collections import Counter, defaultdict

import torch

from roomread import Audio, Decoding, Frames, Request, Sampling, Text, Video
from roomread.models import open_model

SMOLVLM = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct"
OPENING = "Watch these people with care, and then answer the question that follows.\n"
QUESTIONS = ("Who?", "What does the taller one pretend to carry, and why?", "What then?")
WINDOWED_OR_RECURRENT = ("qwen3_5", "gemma3", "gemma4")
VIDEO_MODELS = ("qwen2_5_vl", "qwen3_vl", "llava_onevision", "llava", "qwen2_5_omni", "qwen3_omni", "internvl", "glm4v")
VIDEO_MODELS += ("videollama3",)
VIDEO_MODELS += WINDOWED_OR_RECURRENT


def about(path, tag="", *, frames=4, questions=QUESTIONS, question_first=False, **options):
    media = (Video(path, Sampling(fps=None, max_frames=frames)),) if path else ()
    return [
        Request(
            key=f"{path.stem if path else 'text'}{tag}-{number}",
            items=(str(number),),
            parts=(Text(OPENING + question), *media) if question_first else (Text(OPENING), *media, Text(question)),
            decoding=Decoding(**{"max_tokens": 3 + number, **options}),
        )
        for number, question in enumerate(questions)
    ]


def step(path, seconds, *, most=99, sound=False, tag=""):
    """A stream's requests after so many seconds, with its latest frames."""
    media = [Frames(path, tuple(second + 0.95 for second in range(seconds))[-most:])]
    media += [Audio(path, 0, seconds)] if sound else []
    return [
        Request(
            key=f"{path.stem}{tag}{seconds}{question}",
            items=(question,),
            parts=(Text(OPENING), *media, Text(question)),
            decoding=Decoding(max_tokens=3),
        )
        for question in QUESTIONS[:2]
    ]


class Recorder(defaultdict):
    def __call__(self, key, logits):
        self[key].append(logits.clone())

    def __bool__(self):
        return True


def replies_and_logits(model, rounds):
    logits = model.logits_hook = model.logits_hook or Recorder(list)
    logits.clear()
    replies = {}
    for requests in rounds:
        replies |= {reply.key: reply for reply in model.answer(requests)}
    assert [reply.error for reply in replies.values()] == [None] * sum(map(len, rounds))
    return replies, {key: torch.stack(logits[key]) for key in replies}


def assert_paths_agree(spec, rounds, expected_reuse="batched", **arguments):
    """`spec` is a folder, or a model with its processor."""
    arguments = arguments if isinstance(spec, tuple) else {"dtype": "float32", **arguments}
    fast = open_model(spec, arguments, reuse=True)
    plain = open_model(spec, arguments, reuse=False)
    replies, logits = replies_and_logits(fast, rounds)
    expected_replies, expected = replies_and_logits(plain, rounds)
    assert set(fast.details()["reuse_by_layout"].values()) == {expected_reuse}, fast.details()
    assert replies == expected_replies
    torch.testing.assert_close(logits, expected, atol=3e-4, rtol=0)
    return logits


def work_of(model, *rounds):
    """The counters, for these rounds alone."""
    before = model.profile.totals()
    replies_and_logits(model, rounds)
    return Counter(model.profile.totals(since=before)["counts"])
