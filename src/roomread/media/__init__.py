"""The only code that opens a video: frames, sound and transcripts, by time."""

from roomread.media.audio import SAMPLE_RATE, plan_audio
from roomread.media.reader import read_audio, read_frames
from roomread.media.timeline import timeline_of
from roomread.media.transcript import text_of
from roomread.media.video import FrameSet, plan_frames

__all__ = [
    "SAMPLE_RATE",
    "FrameSet",
    "plan_audio",
    "plan_frames",
    "read_audio",
    "read_frames",
    "text_of",
    "timeline_of",
]
