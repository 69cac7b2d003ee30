"""What reaches a model equals what its own template and processor give, on frames from torchcodec's own decoder."""

import functools
import re
import subprocess

import pytest
import torch
from torchcodec.decoders import VideoDecoder
from torchvision.transforms.functional import to_pil_image
from transformers.video_utils import VideoMetadata

from roomread import Audio, Decoding, Frames, Request, Sampling, Text, Video, read_audio
from roomread.models import open_model
from roomread.models.hf.chat import Chat
from roomread.models.hf.sampling import stop_tokens
from roomread.models.hf.template import Controls

from support import real_templates
from support.asking import replies_and_logits
from support.real_templates import GEMMA_4, QWEN_3_5, build

SMOLVLM = pytest.param("smolvlm", marks=pytest.mark.hub_model)
OMNI = ["qwen2_5_omni", "qwen3_omni"]
VIDEO = ["qwen2_5_vl", "qwen3_vl", "qwen3_5_think", "gemma4_v10", "internvl", "videollama3", "glm4v", *OMNI, SMOLVLM]
PICTURES_FIRST = ["llava_onevision", "llava_next"]
RATES = ["24000/1001", "25", "30000/1001", "30"]
SYSTEM = "Be kind.\nAnswer in one word."


@pytest.fixture(scope="module")
def clip(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rates")

    @functools.cache
    def make(rate="30000/1001", seconds=3.1, kept="1"):
        path = folder / f"{len(list(folder.iterdir()))}.mp4"
        sources = f"-f lavfi -i testsrc2=s=64x48:r={rate}:d={seconds} -f lavfi -i sine=r=16000:d={seconds}"
        options = f"-vf select='{kept}' -vsync vfr -pix_fmt yuv420p"
        subprocess.run(["ffmpeg", "-nostdin", "-v", "error", *f"{sources} {options}".split(), path], check=True)
        return path

    return make


def text(words):
    return {"type": "text", "text": words}


def request(*parts, **decoding):
    return Request(key="k", items=("k",), parts=parts, decoding=Decoding(max_tokens=1, **decoding))


def shown_at(path, seconds):
    return VideoDecoder(path).get_frames_played_at([time + 1e-6 for time in seconds]).data


def documented(name, content, system=None, processor_kwargs=None, **options):
    """The inputs of a model card's example. Cards give the system turn as a list only where the template needs it."""
    if system and name in (*PICTURES_FIRST, "smolvlm"):
        system = [text(system)]
    messages = [*([{"role": "system", "content": system}] if system else []), {"role": "user", "content": content}]
    return build(name)[1].apply_chat_template(
        messages,
        add_generation_prompt=True,
        tokenize=True,
        return_dict=True,
        return_tensors="pt",
        processor_kwargs=processor_kwargs,
        **options,
    )


def as_video(name, frames, fps, duration, indices=None):
    """A video that is already sampled at this rate, and the options that tell a processor so."""
    if len(frames) == 1 and getattr(build(name)[1].video_processor, "temporal_patch_size", 1) == 2:
        frames = frames.repeat(2, 1, 1, 1)
        indices = [0, 0]
    indices = indices or list(range(len(frames)))
    total = len(frames) if indices[0] == 0 else 2 * len(frames)
    metadata = VideoMetadata(total_num_frames=total, fps=fps, duration=duration, frames_indices=indices)
    options = {"do_sample_frames": False, "video_metadata": [metadata]}
    if name in OMNI:
        options["fps"] = fps * len(frames) / total
    return {"type": "video", "video": frames}, options


def assert_same(name, asked, expected):
    """The tokens are compared on the plain path. The logits of both paths also show the pixels and positions."""
    network, processor = build(name)
    with torch.inference_mode():
        output = network.generate(
            **expected, max_new_tokens=1, do_sample=False, output_logits=True, return_dict_in_generate=True
        )
    seen = []
    with network.register_forward_pre_hook(lambda _, args, kwargs: seen.append(kwargs["input_ids"]), with_kwargs=True):
        _, plain = replies_and_logits(open_model((network, processor), reuse=False), [[asked]])
    assert processor.decode(seen[0][0]) == processor.decode(expected["input_ids"][0])
    assert seen[0].tolist() == expected["input_ids"].tolist()
    model = reusing(name)
    model.check([asked])
    _, fast = replies_and_logits(model, [[asked]])
    for logits in (plain, fast):
        torch.testing.assert_close(logits["k"], output.logits[0], atol=1e-3, rtol=0)


@functools.cache
def reusing(name):
    return open_model(build(name))


@pytest.mark.parametrize(("rate", "seconds"), [*((rate, 3.1) for rate in RATES), ("30000/1001", 0.6), ("25", 2.4)])
@pytest.mark.parametrize("name", VIDEO)
def test_a_video_between_two_texts(name, rate, seconds, clip):
    path = clip(rate, seconds)
    video, options = as_video(name, shown_at(path, range(int(seconds) + 1)), 1, seconds)
    expected = documented(name, [text("Watch.\n"), video, text("\nWho?")], processor_kwargs=options)
    assert_same(name, request(Text("Watch.\n"), Video(path), Text("\nWho?")), expected)


@pytest.mark.parametrize("name", [*VIDEO, "llava_onevision"])
def test_frames_spread_over_a_span_are_timed_from_its_start(name, clip):
    path = clip(seconds=10)
    video, options = as_video(name, shown_at(path, [2.3, 4.3, 6.3, 8.3]), 1, 8, indices=[1, 3, 5, 7])
    expected = documented(name, [video, text("Who?")], SYSTEM, options)
    part = Video(path, Sampling(fps=None, max_frames=4), 1.3, 9.3)
    assert_same(name, request(part, Text("Who?"), system=SYSTEM), expected)


@pytest.mark.parametrize("name", ["qwen2_5_vl", "qwen2_5_omni"])
def test_a_model_that_takes_a_rate_gets_a_frozen_frame_again(name, clip):
    path = clip("25", 6, kept=r"lt(t\,1.5)+gte(t\,4)")
    video, options = as_video(name, shown_at(path, [0, 1, 1.48, 1.48, 4, 5]), 1, 6)
    assert_same(name, request(Video(path), Text("Who?")), documented(name, [video, text("Who?")], None, options))


@pytest.mark.parametrize("rate", RATES)
@pytest.mark.parametrize("name", OMNI)
def test_sound_is_woven_into_the_video_by_time(name, rate, clip):
    path = clip(rate, 5.5)
    processor = build(name)[1]
    video, options = as_video(name, shown_at(path, range(6)), 1, 5.5)
    prompt = processor.apply_chat_template(
        [{"role": "user", "content": [video, text("Who?")]}], add_generation_prompt=True
    )
    sound = {"audio": [read_audio(Audio(path))], "load_audio_from_video": True, "audio_from_video_indices": [0]}
    expected = processor(text=prompt, videos=[video["video"]], return_tensors="pt", **sound, **options)
    assert_same(name, request(Video(path), Audio(path), Text("Who?")), {**expected, "use_audio_in_video": True})


def test_sound_alone(clip):
    sound = {"type": "audio", "audio": read_audio(Audio(clip()))}
    expected = documented("qwen2_audio", [text("Listen. "), sound, text("Who?")], SYSTEM)
    assert_same("qwen2_audio", request(Text("Listen. "), Audio(clip()), Text("Who?"), system=SYSTEM), expected)


def labelled(path):
    first, second = (Frames(path, (seconds,), timed=False) for seconds in (0.5, 2.5))
    return request(Text("Option A: "), first, Text("\nOption B: "), second, Text("\nWhich?"))


@pytest.mark.parametrize("name", [*VIDEO, "gemma3"])
def test_pictures_between_their_labels(name, clip):
    first, second = ({"type": "image", "image": to_pil_image(frame)} for frame in shown_at(clip(), [0.5, 2.5]))
    untiled = {"smolvlm": {"do_image_splitting": False}, "internvl": {"crop_to_patches": False}}.get(name)
    content = [text("Option A: "), first, text("\nOption B: "), second, text("\nWhich?")]
    assert_same(name, labelled(clip()), documented(name, content, processor_kwargs=untiled))


@pytest.mark.parametrize(
    ("name", "prompt"),
    [
        ("llava_onevision", "<|im_start|>user \nOption A: {0}\nOption B: {0}\nWhich?<|im_end|><|im_start|>assistant\n"),
        ("llava_next", "[INST] Option A: {0}\n\nOption B: {0}\n\nWhich? [/INST]"),
    ],
)
def test_a_template_that_puts_pictures_first_does_not_part_them_from_their_labels(name, prompt, clip):
    images = [[to_pil_image(frame) for frame in shown_at(clip(), [0.5, 2.5])]]
    expected = build(name)[1](text=prompt.format("<|image_pad|>"), images=images, return_tensors="pt")
    assert_same(name, labelled(clip()), expected)


@pytest.mark.parametrize("name", ["gemma3", "llava_next"])
def test_a_picture_first_with_a_system_message(name, clip):
    picture = {"type": "image", "image": to_pil_image(shown_at(clip(), [1])[0])}
    asked = request(Frames(clip(), (1,), timed=False), Text("Who?"), system=SYSTEM)
    assert_same(name, asked, documented(name, [picture, text("Who?")], SYSTEM))


@pytest.mark.parametrize(
    ("name", "pattern", "times"),
    [
        ("gemma4_v10", r"\d\d:\d\d", ["00:00", "00:01", "00:02", "00:03"]),
        pytest.param("smolvlm", r"from (\d\d:\d\d)", ["00:00", "00:01", "00:02", "00:03"], marks=SMOLVLM.marks),
        ("glm4v", r"end_of_image\|>(\d+)", ["0", "2"]),
        ("qwen3_vl", r"<([\d.]+) seconds>", ["0.5", "2.5"]),
        ("qwen2_5_vl", r"second_per_grid_ts: ([\d.]+)", ["2"]),
        ("gemma3", r"Frame at (\d\d:\d\d)", ["00:00", "00:01", "00:02", "00:03"]),
    ],
)
def test_frames_a_second_apart_are_told_so_at_ntsc_rates(name, pattern, times, clip):
    assert re.findall(pattern, reusing(name).preview(request(Video(clip()), Text("Who?")))) == times


@pytest.mark.parametrize("thinking", [None, True, False])
@pytest.mark.parametrize("name", [*GEMMA_4, *QWEN_3_5])
def test_the_system_message_with_thinking_on_and_off(name, thinking):
    switch = {} if thinking is None else {"enable_thinking": thinking}
    expected = documented(name, [text("Who?")], SYSTEM, **switch)["input_ids"][0]
    asked = request(Text("Who?"), system=SYSTEM, thinking=thinking)
    reusing(name).check([asked])
    assert reusing(name).preview(asked) == build(name)[1].decode(expected)


@pytest.mark.parametrize(
    ("name", "thinking", "target"),
    [
        ("qwen2_5_vl", None, "A rope.<|im_end|>"),
        ("qwen3_5_think", False, "A rope.<|im_end|>"),
        ("qwen3_5_think", None, "\n</think>\n\nA rope.<|im_end|>"),
        ("qwen3_5_nothink", None, "A rope.<|im_end|>"),
        ("qwen3_5_nothink", True, "\n</think>\n\nA rope.<|im_end|>"),
        ("qwen3_8", False, "A rope.<|im_end|>"),
        ("gemma3", None, "A rope.<|im_end|>"),
        *((name, False, "A rope.<|im_end|>") for name in GEMMA_4),
        ("llava_next", None, " A rope.<|im_end|>"),
        ("llava_onevision", None, "A rope.<|im_end|>"),
        ("glm4v", None, "A rope.<|im_start|>"),
        pytest.param("smolvlm", None, " A rope.<end_of_utterance>", marks=SMOLVLM.marks),
    ],
)
def test_the_target_of_fine_tuning_continues_the_prompt(name, thinking, target):
    network, processor = build(name)
    chat = Chat(name, processor, network.config)
    tokens = chat.reply_tokens("A rope.", stop_tokens(network, chat), Controls(thinking=thinking))
    assert processor.decode(tokens) == target


@pytest.mark.parametrize(
    ("template", "start"),
    [
        ("deepseek_r1_distill", "\n</think>\n\nA rope."),
        ("qwen3_thinking_2507", "\n</think>\n\nA rope."),
        ("gptoss", "<|channel|>final<|message|>A rope."),
    ],
)
def test_the_target_of_a_model_that_always_thinks_leaves_its_reasoning(template, start):
    network, tokenizer = real_templates.text_model(template)
    chat = Chat(template, tokenizer, network.config)
    assert tokenizer.decode(chat.reply_tokens("A rope.", stop_tokens(network, chat))).startswith(start)
