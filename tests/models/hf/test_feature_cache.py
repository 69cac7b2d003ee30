"""Vision features on disk."""

import shutil
import threading

import pytest
import torch

import roomread
from roomread.models import open_model
from roomread.models.store import Store

from support import tiny_models
from support.asking import VIDEO_MODELS, about, replies_and_logits, step


def logits_and_work(spec, rounds, reuse=True, **arguments):
    """With a model that is opened anew: the frames decoded, and the pictures encoded."""
    model = open_model(str(spec), {"dtype": "float32", **arguments}, reuse=reuse)
    logits = replies_and_logits(model, rounds)[1]
    counts = model.profile.totals()["counts"]
    return logits, (counts.get("frames_decoded", 0), counts.get("pictures_encoded", 0))


@pytest.mark.parametrize("name", VIDEO_MODELS)
def test_a_later_run_with_another_prompt_watches_nothing(name, tiny, clips):
    pattern = clips / "pattern.mp4"
    tall = clips / "tall.mp4"
    sound = "omni" in name
    first = [about(pattern), about(tall), step(clips / "base.mp4", 2, sound=sound)]
    assert logits_and_work(tiny(name), first)[1] == (10, 10)
    again = [about(tall, questions=["Where?", "When?"]), about(pattern, question_first=True)]
    again.append(step(clips / "base.mp4", 3, sound=sound))
    logits, work = logits_and_work(tiny(name), again)
    # Only the stream's third frame is new, but LLaVA-OneVision treats a picture otherwise when there are more.
    assert work == ((3, 3) if name == "llava_onevision" else (1, 1))
    torch.testing.assert_close(logits, logits_and_work(tiny(name), again, reuse=False)[0], atol=3e-4, rtol=0)


def test_a_trial_that_was_passed_is_not_repeated(tiny, clips):
    def vision_passes():
        model = open_model(tiny("qwen2_5_vl"))
        passes = []
        model.load()
        model.network.get_encoder("image").register_forward_hook(lambda *_: passes.append(1))
        replies_and_logits(model, [about(clips / "red.mp4")])
        return len(passes)

    assert [vision_passes(), vision_passes()] == [3, 0]


def test_features_go_by_content_model_and_preprocessing(tiny, clips, tmp_path):
    folder = shutil.copytree(tiny("qwen2_5_vl"), tmp_path / "model")
    clip = tmp_path / "片段.mp4"

    def decodes(path=clip, model=folder, frames=4, **arguments):
        return logits_and_work(model, [about(path, frames=frames, questions=["Who?"])], **arguments)[1][0] / frames

    shutil.copy(clips / "red.mp4", clip)
    assert decodes() == 1
    assert decodes(clips / "red.mp4", tiny("qwen2_5_vl")) == 0
    assert decodes(frames=2) == decodes(dtype="bfloat16") == decodes(reuse=False) == 1
    shutil.copy(clips / "blue.mp4", clip)
    assert [decodes(), decodes()] == [1, 0]
    network, processor = tiny_models.build("qwen2_5_vl")
    processor.video_processor.image_mean = [0.1, 0.2, 0.3]
    processor.save_pretrained(folder)
    assert decodes() == 1
    next(network.model.visual.parameters()).data += 0.1
    network.save_pretrained(folder)
    assert [decodes(), decodes()] == [1, 0]


def test_nothing_is_kept_of_a_model_in_memory_or_when_turned_off(tiny, clips, feature_cache, monkeypatch):
    list(open_model(tiny_models.build("qwen2_5_vl")).answer(about(clips / "red.mp4")))
    monkeypatch.setenv("ROOMREAD_CACHE_GB", "0")
    logits_and_work(tiny("qwen2_5_vl"), [about(clips / "red.mp4")])
    assert not feature_cache.exists()


def test_damage_or_a_clearing_costs_only_time(tiny, clips, feature_cache, monkeypatch):
    rounds = [about(clips / "pattern.mp4")]
    expected = logits_and_work(tiny("qwen3_vl"), rounds)
    for path in feature_cache.rglob("*.features"):
        path.write_bytes(path.read_bytes()[:-1] + b"?")
    torch.testing.assert_close(logits_and_work(tiny("qwen3_vl"), rounds), expected)
    read = Store.read

    def read_and_clear(store, key):
        content = read(store, key)
        roomread.cache(clear=len(content or b"") > 100)
        return content

    monkeypatch.setattr(Store, "read", read_and_clear)
    torch.testing.assert_close(logits_and_work(tiny("qwen3_vl"), rounds), (expected[0], (0, 0)))


def test_features_are_written_by_another_thread_than_the_models(tiny, clips, monkeypatch):
    writers = {}
    write = Store.write

    def recording(store, key, content):
        writers[content == b"passed"] = threading.current_thread()
        write(store, key, content)

    monkeypatch.setattr(Store, "write", recording)
    logits_and_work(tiny("qwen3_vl"), [about(clips / "pattern.mp4")])
    assert writers[False] is not threading.current_thread()
