"""28 faults that users of other harnesses and decoders have reported, each with the test of its kind."""

import importlib
import re

import numpy as np
import pytest
import tiny_models
from test_models import prompt_seen

import roomread
from roomread import Audio, Sampling, Video

FAULTS = {
    "frames' times are invented": "models.a_model_is_told_the_frames_true_times",
    "frames and times differ in number": "known_faults.a_model_gets_as_many_times_as_frames",
    "a clip has fewer frames than asked": "media.rates_caps_and_cuts",
    "a file's end does not decode": "media.a_broken_clip_is_named",
    "phone video lies sideways": "media.frames_look_as_ffmpeg_shows_them",
    "a stream does not start at 0": "media.frames_are_the_midpoints_with_their_true_times",
    "the frame rate varies": "media.a_variable_rate_never_gives_a_future_frame",
    "the header has no frame count": "media.frames_are_the_midpoints_with_their_true_times",
    "AV1 gives an empty video": "media.asking_for_more_frames_than_there_are_gives_each_once",
    "a silent clip stops its batch": "socialomni.a_time_outside_its_clip_and_a_silent_clip_are_named",
    "a soundtrack is never heard": "sound.soundtracks_are_heard_and_reuse_gives_the_plain_logits",
    "the processor gets no sound": "sound.frames_and_sound_are_woven_by_their_true_times",
    "sound is cut at 30 s": "sound.sound_after_thirty_seconds_arrives",
    "a window before the sound gives all of it": "sound.sound_that_starts_late_is_padded",
    "a dataset's video has no sound": "known_faults.a_built_datasets_clips_can_be_heard",
    "a dataset holds local paths": "datasets.a_built_dataset_opens_after_a_move",
    "a marked-up letter is scored wrong": "options.reads",
    "an answer before its reason is missed": "options.reads",
    "the no in notice is read as no": "socialomni_figures.reading_a_decision",
    "a judge's failure scores 0": "judging.a_failed_verdict_is_unjudged_and_tried_again",
    "exact match stands in for a judge": "judging.a_judge_is_tried_before_the_first_question",
    "another judge's verdicts merge": "judging.verdicts_of_other_judges_and_rubrics_never_merge",
    "an interrupted run starts over": "runs.an_interrupt_and_a_torn_line_lose_no_finished_reply",
    "replies depend on the batch": "reuse.other_arguments_give_the_plain_logits",
    "scores depend on the shards": "workers.two_workers_and_a_kill_give_one_processs_results",
    "a cache ignores the pictures": "reuse.a_clip_is_known_by_its_content_not_its_name",
    "a clip is decoded for each question": "reuse.work_done_for_eight_questions",
    "a gateway drops the video": "services.usage_that_shows_dropped_media_is_a_warning",
}


def test_no_fault_has_lost_its_test():
    for fault, (file, name) in ((fault, test.split(".")) for fault, test in FAULTS.items()):
        assert hasattr(importlib.import_module(f"test_{file}"), f"test_{name}"), fault


@pytest.mark.parametrize(("clip", "frames"), [("base.mp4", 32), ("vfr.mp4", 12), ("one.mp4", 1)])
def test_a_model_gets_as_many_times_as_frames(clip, frames, clips):
    video = Video(clips / clip, Sampling(fps=None, max_frames=frames))
    shown = len(roomread.read_frames(video).seconds)
    assert shown == frames or clip == "vfr.mp4"
    assert prompt_seen("llava", video)[1].count("Frame at") == shown
    tokens, text = prompt_seen("qwen3_vl", video)
    # It takes frames in pairs, and has a time before each pair.
    runs = np.diff([0, *(token == tiny_models.VIDEO for token in tokens)]).tolist().count(1)
    assert len(re.findall(r"<[\d.]+ seconds>", text)) == runs == -(-shown // 2)


def test_a_built_datasets_clips_can_be_heard(mime, tmp_path):
    from pathlib import Path

    roomread.build("mimeqa", data=mime, out=tmp_path / "built")
    row = roomread.load_dataset("mimeqa", tmp_path / "built", split="test")[0]
    samples = roomread.read_audio(Audio(Path(row["path"]), 1, 2))
    assert np.abs(np.fft.rfft(samples)).argmax() == 440
