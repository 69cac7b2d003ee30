"""Where a run's replies came from: which release asked, which version answered, and with what sampling."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

from roomread.runs.stored_run import StoredRun

# Release 0.1.0 recorded a temperature that was not sent only in the words of a note.
_NOTED_AS_FIXED = "has a fixed temperature"


@dataclass(frozen=True)
class Provenance:
    #: The number of replies, by release of roomread and by the version that a service reported.
    releases: dict[str, int]
    model_versions: dict[str, int]
    #: The temperature, thinking and so on of the latest reply. What was left to the service is absent.
    decoding_sent: dict[str, Any]


def provenance_of(run: StoredRun) -> Provenance:
    replies = [reply for reply in run.replies.values() if reply.status == "ok"]
    releases = Counter(str(reply.release) for reply in replies)
    versions = Counter(reply.model_version for reply in replies if reply.model_version)
    sent = [reply.decoding_sent for reply in replies if reply.decoding_sent is not None]
    return Provenance(dict(releases), dict(versions), dict(sent[-1]) if sent else _as_asked(run))


def _as_asked(run: StoredRun) -> dict[str, Any]:
    decoding = run.config.decoding
    sampling = {name: getattr(decoding, name) for name in ("temperature", "top_p", "top_k", "thinking")}
    if any(_NOTED_AS_FIXED in note for note in run.record.backend.get("notes", ())):
        del sampling["temperature"]
    return {name: value for name, value in sampling.items() if value is not None}
