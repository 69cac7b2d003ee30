"""The baselines that decide when to speak."""

import pytest

import roomread
from roomread import InputError
from roomread.demo.turns import write_conversation

from support import omni_data
from support.results import values_of


@pytest.fixture
def data(tmp_path, clips):
    """Each clip lasts 4 s. Turns 1 to 3 should speak at 2 s, and turn 4 should not."""
    return omni_data.write_both_levels(tmp_path / "data", clips / "base.mp4")


def run_baseline(name, data, out, task="when", **model_args):
    return roomread.run(f"socialomni/{task}", data=data, model=f"baseline:{name}", model_args=model_args, out=out)


# The clips hum throughout, at -21 dBFS.
@pytest.mark.parametrize(
    ("name", "arguments", "accuracy"),
    [("always_yes", {}, 0.75), ("two_people", {}, 1), ("pause", {}, 0.25), ("pause", {"dbfs": -10}, 0.75)],
)
def test_a_baseline_decides_by_its_rule(name, arguments, accuracy, data, tmp_path):
    results = run_baseline(name, data, tmp_path / "run", **arguments)
    assert values_of(results, "accuracy") == (accuracy,)


def test_a_misspelt_argument_gets_a_suggestion(data, tmp_path):
    with pytest.raises(InputError, match="Did you mean 'seconds'"):
        run_baseline("pause", data, tmp_path / "run", second=1)


def test_the_pause_baseline_comes_in_on_time_in_a_conversation_with_pauses(tmp_path):
    write_conversation(tmp_path / "talk")
    results = run_baseline("pause", tmp_path / "talk", tmp_path / "run", task="stream")
    assert values_of(results, "on_time", "mean_offset_seconds") == (1, 0)


@pytest.mark.parametrize(
    ("heard", "name", "arguments", "accuracy"),
    [
        ('He said "go."', "whisper", {}, 0.75),
        ("Well, I...", "whisper", {}, 0.25),
        ("你好吗？", "whisper_pause", {"dbfs": -10}, 0.75),
        ("Is it?", "whisper_pause", {}, 0.25),
        ("and then", "whisper_pause", {"dbfs": -10}, 0.25),
    ],
)
def test_the_whisper_baselines_hear_only_the_cut(heard, name, arguments, accuracy, data, tmp_path):
    ears = f"def load():\n    return lambda samples: {heard!r} if len(samples) <= 3 * 16000 else 1 / 0"
    (tmp_path / "ears.py").write_text(ears, encoding="utf-8")
    results = run_baseline(name, data, tmp_path / "run", asr=f"python:{tmp_path / 'ears.py'}:load", **arguments)
    assert values_of(results, "accuracy") == (accuracy,)
    assert results["complete"] is True
