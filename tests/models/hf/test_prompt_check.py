"""A user's own checkpoint is checked before its first question, and a dry run shows what its tokenizer reads."""

import pytest
import transformers as tf

import roomread
from roomread import InputError
from roomread.models import open_model

from support import real_templates, tiny_models


@pytest.fixture
def run(siq, tmp_path):
    def call(model, **options):
        options = {"inputs": "video", "limit": 1, "max_tokens": 1, "out": tmp_path / "run", **options}
        return roomread.run("social_iq", data=siq, model=model, **options)

    return call


def test_a_dry_run_shows_the_tokens_and_loads_no_weights(siq, tmp_path, cli, monkeypatch):
    for part in real_templates.build("qwen2_5_vl"):
        part.save_pretrained(tmp_path / "model")
    monkeypatch.setattr("roomread.models.hf.loading.Loader.load", lambda self: pytest.fail("loaded"))
    command = ["run", "social_iq", "--data", siq, "--inputs", "video", "--model", tmp_path / "model", "--fps", 1]
    shown = cli(*command, "--out", tmp_path / "run", "--dry-run").out
    assert "| You are a helpful assistant.<|im_end|>" in shown
    assert "<|vision_start|><|video_pad|>×8<|vision_end|>" in shown
    assert "[second_per_grid_ts: 2]" in shown


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (("{{ c.text }}", "{{ c.text[:30] }}"), "the text .* is missing"),
        (("{{ c.text }}", "{{ c.text | lower }}"), "the text .* is missing"),
    ],
)
def test_a_template_that_changes_the_text_is_refused(change, problem, run, tmp_path):
    network, processor = tiny_models.build("qwen3_vl")
    processor.chat_template = processor.chat_template.replace(*change)
    with pytest.raises(InputError, match=problem):
        run((network, processor))
    assert not (tmp_path / "run").exists()


def test_a_template_that_reads_only_the_first_text_gets_it_all(run):
    network, processor = tiny_models.build("qwen3_vl")
    loop = "{% for c in m.content %}"
    processor.chat_template = processor.chat_template.replace(loop, "{% for c in m.content[:2] %}")
    assert "Question 0?" in run((network, processor), dry_run=True)["sent_as"]


@pytest.mark.parametrize(
    ("name", "kind", "problem"),
    [
        ("gemma4", tf.Gemma4Processor, "frames from 0, 1, 2, 3 s are said to be from 0, 0, 0, 0 s"),
        ("qwen3_vl", tf.Qwen3VLProcessor, "frames from 0, 1, 2, 3 s are said to be from 0, 0.1 s"),
        ("qwen2_5_vl", tf.Qwen2_5_VLProcessor, "frames that are 1 s apart are said to be 0.0416667 s apart"),
    ],
)
def test_a_processor_that_makes_up_its_own_times_is_refused(name, kind, problem, run, monkeypatch):
    process = kind._process_videos
    monkeypatch.setattr(
        kind, "_process_videos", lambda *given, **options: process(*given, **options | {"video_metadata": None})
    )
    with pytest.raises(InputError, match=problem):
        run(tiny_models.build(name), fps=1)
    assert run(tiny_models.build(name), fps=1, model_args={"frames_as": "images"})["counts"]["failed"] == 0


def test_video_of_a_size_that_does_not_fit_the_tower_goes_as_images(run):
    network, processor = tiny_models.build("internvl")
    processor.video_processor = tf.InternVLVideoProcessor(size={"height": 24, "width": 24})
    assert "Frame at 00:01" in run((network, processor), dry_run=True, fps=1)["sent_as"]
    assert run((network, processor))["counts"]["failed"] == 0


def test_a_text_only_template_behind_a_processor_gets_a_string():
    network, processor = tiny_models.build("qwen3_vl")
    processor.chat_template = "{% for m in messages %}{{ m.role }}: {{ m.content }}\n{% endfor %}"
    request = roomread.Request(key="k", items=(), parts=(roomread.Text("Who?"),))
    model = open_model((network, processor))
    assert (model.preview(request), model.inputs) == ("user: Who?\n", {"transcript"})
