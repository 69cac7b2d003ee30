"""Whatever changes after a cut, the content of a request does not."""

import hashlib
import random
import subprocess

import omni_data
import pytest

import roomread
from roomread import Audio, Frames, Text, Video
from roomread.media import timeline_of

AWKWARD = ["base.mp4", "vfr.mp4", "rot.mp4", "silent.mp4", "offset.mp4", "vp9.webm", "cut.mp4", "late.mp4", "wide.mp4"]


def copy_changed_after(source, target, seconds, ending):
    """A lossless copy with the source's own times. From `seconds` on, its pictures and sound are others."""
    timeline = timeline_of(source)
    at = timeline.first_pts_seconds + seconds
    slack = 1e-3 if source.suffix == ".webm" else 1e-4  # WebM rounds its times to a millisecond
    pictures, sound = f"negate=enable='gte(t,{at - 1e-5})'", f"aeval='if(gte(t,{at + slack}),0.9,val(0))':c=same"
    if ending == "shorter":
        pictures, sound = f"{pictures},trim=end={at + 0.3}", f"{sound},atrim=end={at + 0.05}"
    elif ending == "longer":
        pictures, sound = f"{pictures},tpad=stop=9", f"{sound},apad=pad_dur=2"
    filters = ["-vf", pictures, *["-af", sound] * timeline.has_sound]
    command = ["ffmpeg", "-y", "-v", "error", "-copyts", "-i", source, *filters, "-vsync", "passthrough"]
    codecs = ["-enc_time_base", "1:1000", "-c:v", "ffv1", "-c:a", "pcm_f32le", "-avoid_negative_ts", "disabled"]
    subprocess.run([*command, *codecs, "-metadata", f"title={ending}", "-f", "matroska", target], check=True)
    return target


def content(request):
    """All that a back end can make of a request."""

    def of(part):
        if isinstance(part, Video | Frames):
            frames = roomread.read_frames(part)
            return frames.pixels.numpy().tobytes(), frames.pixels.shape, frames.seconds, frames.duration_seconds
        assert isinstance(part, Audio | Text)
        return roomread.read_audio(part).tobytes() if isinstance(part, Audio) else part.text

    return hashlib.sha256(repr([*map(of, request.parts), request.facts, request.decoding]).encode()).hexdigest()


def every_sample(samples):
    """A recogniser whose words change with any sample that it is given."""
    return hashlib.sha256(samples.tobytes()).hexdigest()


@pytest.mark.parametrize("name", AWKWARD)
def test_socialomni(name, clips, tmp_path):
    draw = random.Random(name)
    stride = draw.choice([0.5, 0.7, 1.0])
    steps = draw.randint(2, int(2.4 / stride))
    cut, has_sound = round(stride * steps, 1), timeline_of(clips / name).has_sound
    frames = draw.choice([{"frames": 3}, {"fps": 4}, {}])
    hearing = {"inputs": "video,audio,transcript", "asr": every_sample} if has_sound else {"inputs": "video"}

    def contents(label, changed_from, ending=None, **annotation):
        clip = copy_changed_after(clips / name, tmp_path / f"{label}.mkv", changed_from, ending)
        data = omni_data.write(tmp_path / label, turns=[omni_data.interaction(1, str(cut), **annotation)], clip=clip)
        seen = {}

        def model(request):
            seen[request.key] = content(request)
            return "Yes" if request.key.endswith(f"@{steps}") else "No"

        options = {"settings": {"stride_seconds": stride}, **frames, **hearing}
        roomread.run("socialomni", data=data, model=model, out=tmp_path / f"{label}-run", **options)
        return seen

    original = contents("original", 99)
    assert len(original) == 2 + steps
    ending = draw.choice(["shorter", "longer"] if name != "vfr.mp4" else ["longer"])
    assert contents("after", cut, ending, people=7, line="Other.", transcript="All other. Other.") == original
    # The same change a little earlier is noticed, so the comparison can fail.
    before = contents("before", cut - 1)
    assert all(before[key] != original[key] for key in ("video_0001", "video_0001:line", f"video_0001@{steps}"))


def test_a_stream_is_asked_alike_whatever_its_label(asked, clips, tmp_path):
    def contents(label, *arguments, **annotation):
        turns = [omni_data.interaction(1, *arguments, **annotation)]
        data = omni_data.write(tmp_path / label, turns=turns, clip=clips / "base.mp4")
        return list(map(content, asked("socialomni/stream", data, "No")[0].values()))

    assert contents("early", "1") == contents("late", "3") == contents("never", "2", speak=False)
