"""Clips that differ only after a cut, and the content of a request about one."""

import hashlib
import subprocess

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
