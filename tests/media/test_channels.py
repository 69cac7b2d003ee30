"""Whatever a recording's channels, its voices arrive at their own level."""

import subprocess

import numpy as np
import pytest

from roomread import Audio, read_audio
from roomread.media.reader import MediaReader

TIMES = np.arange(4 * 16000) / 16000
VOICE, OTHER, RUMBLE = (np.sin(2 * np.pi * pitch * TIMES, dtype=np.float32) / 4 for pitch in (200, 450, 40))
SILENCE = np.zeros_like(VOICE)
EARLY = TIMES < 2


@pytest.fixture
def recording(tmp_path):
    """Writes a lossless clip of these channels at 16 kHz. A MOV file keeps their layout, and Matroska does not."""

    def write(*channels, layout="stereo", name="clip.mov"):
        sound = f"-f f32le -ar 16000 -ac {len(channels)} -channel_layout {layout} -i -"
        command = f"ffmpeg -y -v error -f lavfi -i color=s=16x16:r=1:d=4 {sound} -c:v png -c:a pcm_f32le {name}"
        samples = np.stack(channels, 1).astype("<f4").tobytes()
        subprocess.run(command.split(), input=samples, cwd=tmp_path, check=True)
        return tmp_path / name

    return write


def test_ordinary_stereo_is_the_mean_to_the_bit(recording):
    left, right = np.random.default_rng(0).uniform(-0.5, 0.5, (2, len(TIMES))).astype(np.float32)
    path = recording(left, right)
    assert np.array_equal(read_audio(Audio(path)), (left + right) / 2)
    assert np.array_equal(read_audio(Audio(path, 1, 1.125)), (left + right)[16000:18000] / 2)


@pytest.mark.parametrize(
    ("left", "right", "expected"),
    [
        pytest.param(VOICE, -VOICE, VOICE, id="inverted"),
        pytest.param(VOICE, -VOICE / 2, VOICE * 0.75, id="inverted and softer"),
        pytest.param(VOICE, OTHER / 2 - VOICE, VOICE - OTHER / 4, id="inverted beside another sound"),
        pytest.param(VOICE, np.where(EARLY, VOICE, -VOICE), VOICE, id="one take inverted"),
        pytest.param(OTHER / 1000, VOICE, VOICE, id="one dead"),
        pytest.param(VOICE * EARLY, VOICE * ~EARLY, VOICE / 2, id="a person on each side"),
    ],
)
def test_stereo(recording, left, right, expected):
    np.testing.assert_allclose(read_audio(Audio(recording(left, right))), expected, atol=1e-6)


@pytest.mark.parametrize(("layout", "more"), [("5.1", 0), ("7.1", 2)])
def test_surround_keeps_its_centre_and_drops_its_rumble(recording, layout, more):
    path = recording(OTHER, SILENCE, VOICE, RUMBLE, SILENCE, OTHER, *[SILENCE] * more, layout=layout)
    np.testing.assert_allclose(read_audio(Audio(path)), VOICE + OTHER * (1 + 0.7071) / 2, atol=1e-4)


def test_no_channel_is_dropped_where_the_layout_is_unknown(recording):
    path = recording(SILENCE, SILENCE, VOICE, OTHER, SILENCE, SILENCE, layout="6.0", name="clip.mkv")
    np.testing.assert_allclose(read_audio(Audio(path)), VOICE + OTHER, atol=1e-6)


def test_a_loud_mix_is_turned_down_and_not_clipped(recording):
    path = recording(*[VOICE * 3] * 6, layout="5.1")
    np.testing.assert_allclose(read_audio(Audio(path)), VOICE * 4, atol=1e-4)


def test_a_span_is_mixed_alike_whatever_follows_it_and_whatever_was_read(recording):
    before = TIMES < 2.25
    reader = MediaReader()
    spans = []
    for number, ending in enumerate((VOICE * 3, VOICE * -3, SILENCE)):
        channels = np.where(before, VOICE / 8, VOICE * 3), np.where(before, -VOICE / 8, ending)
        path = recording(*channels, name=f"{number}.mov")
        reader.sound(Audio(path))
        spans += [read_audio(Audio(path, 0, 2.25)), reader.sound(Audio(path, 0, 2.25))]
    assert all(np.array_equal(span, VOICE[before] / 8) for span in spans)
