"""The only code that opens a video: frames and transcripts, by time."""

from roomread.media.transcript import text_of
from roomread.media.video import FramePlan, FrameSet, plan_frames, read_frames

__all__ = ["FramePlan", "FrameSet", "plan_frames", "read_frames", "text_of"]
