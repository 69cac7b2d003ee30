"""A line of replies.jsonl: a reply, the items that it is about, and what its request showed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from roomread.request import Reply

# A request's facts stand among a line's own fields. One whose name is taken stands within the field `facts`.
_NESTED_FACTS = "facts"
_OWN_FIELDS = frozenset(
    {
        *("request", "items", "status", "reply", "error", "likelihoods", "usage", "ending", "max_tokens"),
        *("clip", "files", "asked", "prompt_hash", "frame_seconds", "video_seconds"),
        *("roomread", "time", "model_version", "sampling_sent"),
    }
)
_TAKEN_NAMES = _OWN_FIELDS | {_NESTED_FACTS}
# The only release whose lines do not name it.
_FIRST_RELEASE = "0.1.0"


@dataclass(frozen=True, slots=True)
class ReplyLine:
    items: Sequence[str]
    reply: Reply
    #: The clip's `video_id`, and the content hash of each of its files.
    clip: str | None = None
    files: Mapping[str, str] | None = None
    #: The request's content hash.
    request_hash: str | None = None
    #: The times of the frames that were shown, from the start of the clip's file, and that file's length.
    frame_seconds: Sequence[float] = ()
    video_seconds: float | None = None
    #: The prompt's hash in prompts.jsonl.
    prompt_hash: str | None = None
    #: The token limit, where the reply reached it.
    max_tokens: int | None = None

    def to_json(self, time: str) -> dict[str, Any]:
        reply = self.reply
        line = {"request": reply.key, "items": list(self.items), "status": reply.status, "reply": reply.text}
        optional = {
            "error": reply.error,
            "likelihoods": reply.likelihoods,
            "usage": reply.usage,
            "ending": reply.ending,
            "model_version": reply.model_version,
            "clip": self.clip,
            "files": self.files,
            "asked": self.request_hash,
            "frame_seconds": self.frame_seconds,
            "video_seconds": self.video_seconds,
            "prompt_hash": self.prompt_hash,
            "max_tokens": self.max_tokens,
        }
        given: dict[str, Any] = {name: value for name, value in optional.items() if value}
        if reply.decoding_sent is not None:
            given["sampling_sent"] = reply.decoding_sent
        return {**line, **facts_as_fields(reply.facts), **given, "roomread": reply.release, "time": time}

    @classmethod
    def from_json(cls, line: Mapping[str, Any]) -> "ReplyLine":
        reply = Reply(
            line["request"],
            line["reply"],
            line["status"],
            error=line.get("error"),
            likelihoods=line.get("likelihoods"),
            usage=line.get("usage", {}),
            facts=facts_in(line),
            ending=line.get("ending"),
            model_version=line.get("model_version"),
            decoding_sent=line.get("sampling_sent"),
            release=line.get("roomread", _FIRST_RELEASE),
        )
        return cls(
            line["items"],
            reply,
            clip=line.get("clip"),
            files=line.get("files"),
            request_hash=line.get("asked"),
            frame_seconds=line.get("frame_seconds", ()),
            video_seconds=line.get("video_seconds"),
            prompt_hash=line.get("prompt_hash"),
            max_tokens=line.get("max_tokens"),
        )


def facts_as_fields(facts: Mapping[str, Any]) -> dict[str, Any]:
    """A request's facts as fields of a line, none of which replaces one of the line's own."""
    fields = {name: value for name, value in facts.items() if name not in _TAKEN_NAMES}
    nested = {name: value for name, value in facts.items() if name in _TAKEN_NAMES}
    if nested:
        fields[_NESTED_FACTS] = nested
    return fields


def facts_in(line: Mapping[str, Any]) -> dict[str, Any]:
    facts = {name: value for name, value in line.items() if name not in _OWN_FIELDS}
    nested = facts.get(_NESTED_FACTS)
    # Any other value is a fact that is itself named `facts`, as release 0.1.0 wrote it.
    if isinstance(nested, dict) and nested and nested.keys() <= _TAKEN_NAMES:
        del facts[_NESTED_FACTS]
        facts.update(nested)
    return facts


def download_key(item: str) -> str:
    """The key under which a failed download of an item's clip is recorded."""
    return f"{item}:download"
