"""Faults that users of other harnesses and decoders have reported, and that no other test covers."""

import math
import re
from pathlib import Path

import numpy as np
import pytest

import roomread
from roomread import Audio, Sampling, Video

from support import tiny_models
from support.prompts_seen import prompt_seen


@pytest.mark.parametrize(("clip", "asked", "shown"), [("base.mp4", 32, 32), ("vfr.mp4", 12, 6), ("one.mp4", 1, 1)])
def test_a_model_gets_as_many_times_as_frames(clip, asked, shown, clips):
    """In vfr.mp4 a frame stays on screen for several samplings, and is shown once."""
    video = Video(clips / clip, Sampling(fps=None, max_frames=asked))
    assert len(roomread.read_frames(video).seconds) == shown
    assert prompt_seen("llava", video)[1].count("Frame at") == shown
    tokens, text = prompt_seen("qwen3_vl", video)
    # It takes frames in pairs, and has a time before each pair.
    runs = np.diff([0, *(token == tiny_models.VIDEO for token in tokens)]).tolist().count(1)
    assert len(re.findall(r"<[\d.]+ seconds>", text)) == runs == math.ceil(shown / 2)


def test_a_built_datasets_clips_can_be_heard(mime, tmp_path):
    roomread.build("mimeqa", data=mime, out=tmp_path / "built")
    row = roomread.load_dataset("mimeqa", tmp_path / "built", split="test")[0]
    samples = roomread.read_audio(Audio(Path(row["path"]), 1, 2))
    assert np.abs(np.fft.rfft(samples)).argmax() == 440
