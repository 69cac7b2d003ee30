"""Sound by time, and models that hear it."""

import json
import subprocess

import numpy as np
import pytest
import safetensors.torch
import torch
import transformers

from roomread import Audio, Decoding, InputError, Request, Sampling, Text, Video, read_audio
from roomread.errors import ClipError
from roomread.media.reader import MediaReader
from roomread.models import open_model
from roomread.models.hf import internals
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import read_content

from support import tiny_models
from support.asking import assert_paths_agree, replies_and_logits

OMNI = ("qwen2_5_omni", "qwen3_omni")


@pytest.fixture(scope="module")
def sounding(tmp_path_factory):
    """Writes a lossless clip of the same pictures, whose sound is an FFmpeg expression of t."""
    folder = tmp_path_factory.mktemp("sound")

    def write(name, expression, seconds=4, *options, rate=44100, codec="pcm_s16le"):
        sources = f"testsrc2=s=64x48:r=2:d={seconds}", f"aevalsrc='{expression}':s={rate}:d={seconds}"
        inputs = [word for source in sources for word in ("-f", "lavfi", "-i", source)]
        path = folder / f"{name}.mkv"
        subprocess.run(
            ["ffmpeg", "-y", "-v", "error", *inputs, *options, "-c:v", "ffv1", "-c:a", codec, path], check=True
        )
        return path

    return write


def loud_span(samples):
    loud = np.flatnonzero(np.abs(samples) > 0.05)
    return loud[0] / 16000, loud[-1] / 16000


@pytest.mark.parametrize(
    ("rate", "codec", "options"),
    [(44100, "pcm_s16le", []), (8000, "pcm_u8", []), (48000, "flac", []), (44100, "flac", ["-output_ts_offset", "5"])],
)
def test_a_tone_comes_back_as_it_was_made(sounding, rate, codec, options):
    path = sounding("tone", "0.5*sin(2*PI*200*t)|0.3*sin(2*PI*200*t)", 4, *options, rate=rate, codec=codec)
    expected = 0.4 * np.sin(2 * np.pi * 200 * (1 + np.arange(24000) / 16000))
    samples = read_audio(Audio(path, 1, 2.5))
    assert (samples.shape, samples.dtype) == ((24000,), np.float32)
    np.testing.assert_allclose(samples[50:-50], expected[50:-50], atol=0.015)


def test_sound_that_starts_late_is_padded(clips):
    assert not read_audio(Audio(clips / "late.mp4", 0, 0.5)).any()
    assert loud_span(read_audio(Audio(clips / "late.mp4"))) == pytest.approx((1, 4), abs=0.03)


def test_sound_after_a_gap_keeps_its_time(sounding):
    path = sounding("gap", "between(t,3,3.5)*sin(2*PI*200*t)", 4, "-af", "aselect='not(between(t,1,2))'")
    assert loud_span(read_audio(Audio(path))) == pytest.approx((3, 3.5), abs=0.01)


@pytest.mark.parametrize("name", ["base.mp4", "offset.mp4", "vp9.webm", "cut.mp4"])
def test_awkward_clips_sound_from_their_first_frame(clips, name):
    assert loud_span(read_audio(Audio(clips / name, 0, 2))) == pytest.approx((0, 2), abs=0.03)


def test_a_clip_with_no_track_says_so(clips):
    with pytest.raises(ClipError, match=r"silent\.mp4 has no sound"):
        read_audio(Audio(clips / "silent.mp4"))


def hearing(path, tag="", *, end=None, pictures=True, questions=("Who speaks?", "Is it loud?"), frames=4):
    media = (*[Video(path, Sampling(fps=None, max_frames=frames), 0, end)] * pictures, Audio(path, 0, end))
    opening = Text("Listen to these people with care, and then answer the question that follows.\n" * 3)
    return [
        Request(
            key=f"{path.stem}{tag}{number}",
            items=("a",),
            parts=(opening, *media, Text(question)),
            decoding=Decoding(max_tokens=3),
        )
        for number, question in enumerate(questions)
    ]


@pytest.mark.parametrize("name", OMNI)
def test_soundtracks_are_heard_and_reuse_gives_the_plain_logits(name, tiny, sounding):
    low = sounding("low", "sin(2*PI*200*t)")
    high = sounding("high", "sin(2*PI*3000*t)")
    rounds = [hearing(low), hearing(high), hearing(low, "cut", end=2.5), hearing(low, "again")]
    rounds += [hearing(low, "blind", pictures=False), hearing(high, "blind", pictures=False)]
    logits = assert_paths_agree(tiny(name), rounds)
    for tag in ("", "blind"):
        assert (logits[f"low{tag}0"][0] - logits[f"high{tag}0"][0]).abs().max() > 0.01


@pytest.mark.parametrize("name", OMNI)
def test_sound_after_thirty_seconds_arrives(name, tiny, sounding):
    paths = sounding("quiet", "0", 35), sounding("beep", "between(t,33,34)*sin(2*PI*900*t)", 35)
    model = open_model(tiny(name), {"dtype": "float32"})
    rounds = [hearing(path, frames=2) for path in paths]
    model.check(rounds[0])
    logits = replies_and_logits(model, rounds)[1]
    assert (logits["quiet0"][0] - logits["beep0"][0]).abs().max() > 0.01


@pytest.mark.parametrize("reuse", [True, False])
def test_frames_and_sound_are_woven_by_their_true_times(sounding, reuse):
    network, processor = tiny_models.build("qwen2_5_omni")
    calls = []
    network.register_forward_pre_hook(lambda _, args, kwargs: calls.append(kwargs), with_kwargs=True)
    list(open_model((network, processor), reuse=reuse).answer(hearing(sounding("long", "sin(t*900)", 16))[:1]))
    longest = max(calls, key=lambda call: int((call["input_ids"] == tiny_models.AUDIO).sum()))
    tokens = longest["input_ids"][0]
    times = longest["position_ids"][1, 0]
    sound = times[tokens == tiny_models.AUDIO]
    video = times[tokens == tiny_models.VIDEO]
    # 25 positions a second: 16 s of sound, and two pairs of frames 8 s apart.
    assert (len(sound), (video.unique() - sound[0]).tolist()) == (400, [0, 200])


def test_interleaved_positions_are_the_models_own_without_a_torch_call_for_each_token(sounding):
    network, processor = tiny_models.build("qwen2_5_omni")
    chat = Chat("omni", processor, network.config)
    request = hearing(sounding("long", "sin(t*900)", 16))[0]
    inputs = chat.encode(read_content(request.parts, chat.sample_rate, MediaReader())).inputs
    calls = []

    class Counting(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function, types, args=(), kwargs=None):
            calls.append(function.__name__)
            return function(*args, **kwargs or {})

    with Counting():
        positions = internals.position_ids(network, inputs)
    others = {name: value for name, value in inputs.items() if name != "input_ids"}
    assert torch.equal(positions, network._prepare_position_ids_for_generation(inputs["input_ids"], others))
    assert calls.count("__getitem__") < 400  # The sound alone has 400 tokens.
    assert "get_chunked_index" not in vars(network)


def test_a_model_that_would_cut_the_sound_off_is_refused(tiny, sounding):
    path = sounding("speech", "sin(t*900)", 35)
    model = open_model(tiny("qwen2_audio"))
    assert model.inputs == {"audio", "transcript"}
    short = hearing(path, end=5, pictures=False)
    model.check(short)
    assert_paths_agree(tiny("qwen2_audio"), [short])
    with pytest.raises(InputError, match="cuts off the end"):
        model.check(hearing(path, pictures=False))


@pytest.mark.parametrize(("name", "whole"), [("qwen2_5_omni", "Qwen2_5Omni"), ("qwen3_omni", "Qwen3OmniMoe")])
def test_a_full_checkpoint_gives_its_thinker_and_never_builds_the_talker(
    name, whole, tiny, clips, tmp_path, monkeypatch
):
    thinker, processor = tiny_models.build(name)
    config = getattr(transformers, f"{whole}Config")(thinker_config=thinker.config.to_dict(), enable_audio_output=False)
    full = getattr(transformers, f"{whole}ForConditionalGeneration")(config)
    full.thinker.load_state_dict(thinker.state_dict())
    for part in (full, processor):
        part.save_pretrained(tmp_path)
    # As released: the talker is switched on, and has weights in the same files.
    saved = json.loads((tmp_path / "config.json").read_text())
    (tmp_path / "config.json").write_text(json.dumps({**saved, "enable_audio_output": True}))
    weights = {**safetensors.torch.load_file(tmp_path / "model.safetensors"), "talker.codec_head.weight": torch.ones(2)}
    safetensors.torch.save_file(weights, tmp_path / "model.safetensors")
    monkeypatch.setattr(type(full), "enable_talker", lambda self: pytest.fail("the talker was built"))

    models = [open_model(folder, {"dtype": "float32"}) for folder in (tiny(name), tmp_path)]
    models.append(open_model((full, processor)))
    alone, *others = (replies_and_logits(model, [hearing(clips / "base.mp4")])[1] for model in models)
    torch.testing.assert_close(others, [alone, alone])
