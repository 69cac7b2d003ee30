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
    cut = timeline.first_pts_seconds + seconds
    slack = 1e-3 if source.suffix == ".webm" else 1e-4  # WebM rounds its times to a millisecond
    pictures = f"negate=enable='gte(t,{cut - 1e-5})'"
    sound = f"aeval='if(gte(t,{cut + slack}),0.9,val(0))':c=same"
    if ending == "shorter":
        pictures += f",trim=end={cut + 0.3}"
        sound += f",atrim=end={cut + 0.05}"
    elif ending == "longer":
        pictures += ",tpad=stop=9"
        sound += ",apad=pad_dur=2"
    filters = ["-vf", pictures]
    if timeline.has_sound:
        filters += ["-af", sound]
    command = ["ffmpeg", "-y", "-v", "error", "-copyts", "-i", source, *filters, "-vsync", "passthrough"]
    codecs = ["-enc_time_base", "1:1000", "-c:v", "ffv1", "-c:a", "pcm_f32le", "-avoid_negative_ts", "disabled"]
    subprocess.run([*command, *codecs, "-metadata", f"title={ending}", "-f", "matroska", target], check=True)
    return target


def content(request):
    """All that a back end can make of a request."""
    parts = [_decoded(part) for part in request.parts]
    return hashlib.sha256(repr([*parts, request.facts, request.decoding]).encode()).hexdigest()


def _decoded(part):
    if isinstance(part, Video | Frames):
        frames = roomread.read_frames(part)
        return frames.pixels.numpy().tobytes(), frames.pixels.shape, frames.seconds, frames.duration_seconds
    if isinstance(part, Audio):
        return roomread.read_audio(part).tobytes()
    assert isinstance(part, Text)
    return part.text
