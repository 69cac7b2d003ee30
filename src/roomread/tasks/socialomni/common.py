"""What all of SocialOmni's tasks share."""

from collections.abc import Mapping
from typing import Any

from roomread.media.parts import Sampling
from roomread.request import Decoding
from roomread.tasks.base import Task
from roomread.tasks.records import Clip, DatasetRow
from roomread.tasks.settings import Condition, Config, Setting

BLANK_FRAMES = Setting(
    "blank_frames",
    False,
    "black frames in place of the pictures, which keeps their tokens",
    has_effect=lambda config: "video" in config.inputs,
)
FRAMES_DEPARTURE = (
    "Each model's own code chose the paper's frames and system message, which Qwen2.5-Omni expects. Here the frames "
    "are those in the settings, and there is no system message but that of --system or the chat template."
)


class SocialOmniTask(Task):
    dataset = "socialomni"
    hub_id = "alexisty/SocialOmni"
    hub_revision = "3b76009b45090eaa54007454c93a831f3cc8e1e6"
    data_help = (
        "It is alexisty/SocialOmni on the Hub; or give a folder with its data/level_1 or data/level_2 as --data."
    )
    inputs = ("video", "audio", "transcript")
    default_inputs = ("video", "audio")
    transcript = "speech"

    def sampling(self, protocol: str, settings: Mapping[str, Any]) -> Sampling:
        return Sampling(is_blank=settings["blank_frames"])

    def conditions(self) -> Mapping[str, Condition]:
        return {
            "video": Condition({"inputs": "video"}),
            "audio": Condition({"inputs": "audio"}),
            "cascade": Condition({"inputs": "video,transcript", "asr": True}),
            "blank_frames": Condition({"inputs": "video,audio"}, {"blank_frames": True}),
        }

    def decoding(self, protocol: str, settings: Mapping[str, Any]) -> Decoding:
        return Decoding(max_tokens=8192, temperature=0.3) if protocol == "paper" else Decoding(max_tokens=64)

    def groups(self, row: DatasetRow, config: Config) -> Mapping[str, str]:
        return {name: str(row[name]) for name in ("consistency", "shot", "people") if row[name] is not None}


def why_uncuttable(clip: Clip, seconds: float) -> str | None:
    """Why the clip cannot be cut at this time, or None if it can."""
    if clip.duration_seconds is None or 0 < seconds <= clip.duration_seconds:
        return None
    if seconds == 0:
        return "its time is 0 s, before which there is nothing to show."
    return f"its time, {seconds:g} s, lies outside {clip.files['video']}, which lasts {clip.duration_seconds:g} s."
