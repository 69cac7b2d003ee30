"""Gemini through google-genai. A video is cut here, and goes with its sound only where that is asked for."""

import hashlib
import io
import logging
import math
import re
import threading
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from roomread.errors import InputError, SkippableError, import_extra, one_line
from roomread.media import text_of
from roomread.media.parts import Audio, Frames, Text, Transcript, Video, is_soundtrack
from roomread.media.reader import MediaReader
from roomread.models.api import encoding, errors
from roomread.models.api.address import Provider
from roomread.models.api.service import Service, ServiceArguments, count, member, reported_version
from roomread.request import Reply, Request

log = logging.getLogger(__name__)

_BLOCKS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED", "SPII", "LANGUAGE", "MODEL_ARMOR")
# From the least thinking to the most. Which of them a model takes shows only when it rejects one.
_LOW_LEVELS = tuple({"thinking_level": level} for level in ("MINIMAL", "LOW", "MEDIUM"))
_LOW_BUDGETS = tuple({"thinking_budget": tokens} for tokens in (0, 128))
_REJECTS_THINKING = re.compile(r"thinking[ _]?(?:level|budget|mode)|budget.{0,20}invalid", re.IGNORECASE)
_POLL_SECONDS = 1.0
# Uploads count against a quota of storage, so those that no request has used for a while are deleted.
_UPLOADS_KEPT_FOR_EACH_CLIP = 8


@dataclass(frozen=True, kw_only=True)
class Arguments(ServiceArguments):
    #: Beyond this much media in a request, its largest pieces are uploaded. In base64, 14 MB is just under 20.
    inline_megabytes: float = field(default=14.0, metadata={"least": 0})


class GeminiModel(Service):
    provider = Provider(
        "gemini:",
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
    )
    arguments_type = Arguments
    sound_tokens_each_second = 32

    def connect(self) -> None:
        self._sdk, address = import_extra("google.genai", "gemini"), self.address
        if address.query.keys() - {"key"}:
            raise InputError(f"The address of {self.name} may have ?key=, and no other query. Remove the rest.")
        root, _, version = address.url.rpartition("/")
        hooks = {"response": [self.deadline.on_response]}
        options = {
            **({"base_url": root, "api_version": version} if version.startswith("v1") else {"base_url": address.url}),
            "timeout": round(self.arguments.timeout * 1000),
            "client_args": {"follow_redirects": False, "auth": address.login, "event_hooks": hooks},
        }
        # Given no key, the SDK would send the one in its variable to any host.
        key = address.query.get("key") or address.key or "none"
        self._client = self._sdk.Client(api_key=key, vertexai=False, http_options=options)
        self._rejected_thinking: list[dict[str, Any]] = []
        self._uploads: dict[str, Any] = {}
        self._uploading: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def disconnect(self) -> None:
        for digest in list(self._uploads):
            self._delete(digest)
        self._client.close()

    @property
    def _version(self) -> float:
        """The model's version, from its name.

        An alias such as gemini-flash-latest is the newest, and an unknown name is old.
        """
        numbered = re.search(r"gemini-(\d+(?:\.\d+)?)", self.address.model)
        return float(numbered[1]) if numbered else math.inf if self.address.model.endswith("-latest") else 0

    @property
    def _has_fixed_sampling(self) -> bool:
        """Whether the model ignores temperature, top_p and top_k.

        Google has announced that later models will reject them.
        """
        return self._version >= 3.6 or "gemini-3.5-flash-lite" in self.address.model

    def check(self, requests: Sequence[Request]) -> None:
        if self._has_fixed_sampling and any(each.decoding.top_p or each.decoding.top_k for each in requests):
            raise SkippableError(f"{self.name} has fixed sampling. Leave out --top-p and --top-k.")

    def frame_tokens(self, height: int, width: int) -> float:
        return 70 if self._version >= 3 else 258

    def still_tokens(self, height: int, width: int) -> float:
        return 1120 if self._version >= 3 else 258

    def content(self, request: Request, reader: MediaReader) -> list[dict[str, Any]]:
        def blob(data: bytes, mime_type: str) -> dict[str, Any]:
            return {"inline_data": {"mime_type": mime_type, "data": data}}

        content: list[dict[str, Any]] = []
        parts = [None, *request.parts, None]
        for before, part, after in zip(parts, parts[1:], parts[2:], strict=False):
            if isinstance(part, Video):
                sound = after if isinstance(after, Audio) and is_soundtrack(after, part) else None
                clip, fps = encoding.mp4(part, reader, sound=sound)
                content.append({**blob(clip, "video/mp4"), "video_metadata": {"fps": fps}})
            elif isinstance(part, Audio) and not is_soundtrack(part, before):
                content.append(blob(encoding.wav(part, reader), "audio/wav"))
            elif isinstance(part, Frames):
                pieces = encoding.captioned(part, reader)
                content += [{"text": each} if isinstance(each, str) else blob(each, "image/jpeg") for each in pieces]
            elif isinstance(part, Text | Transcript) and (text := text_of(part)):
                content.append({"text": text.encode(errors="replace").decode()})
        return content

    def _config(self, request: Request, max_tokens: int) -> dict[str, Any]:
        decoding = request.decoding
        config: dict[str, Any] = {
            "max_output_tokens": max_tokens,
            "seed": request.random().getrandbits(31) if decoding.temperature or self._has_fixed_sampling else None,
            "system_instruction": decoding.system or None,
            "automatic_function_calling": {"disable": True},
            "http_options": {"extra_body": dict(self.arguments.extra_body)} if self.arguments.extra_body else None,
        }
        if self._has_fixed_sampling:
            self.note(f"{self.name} has a fixed temperature, so it sampled at that and not at the one in the settings.")
        else:
            config |= {name: getattr(decoding, name) for name in ("temperature", "top_p", "top_k")}
        if decoding.thinking:
            config["thinking_config"] = {"thinking_level": "HIGH"} if self._version >= 3 else {"thinking_budget": -1}
        elif decoding.thinking is not None:
            config["thinking_config"] = self._least_thinking()[0]
        return config

    def _least_thinking(self) -> list[dict[str, Any]]:
        """The settings that have not been rejected, from the lowest. The last one always stays."""
        *lower, last = _LOW_LEVELS if self._version >= 3 else _LOW_BUDGETS
        return [*(setting for setting in lower if setting not in self._rejected_thinking), last]

    def send(self, request: Request, content: list[dict[str, Any]], max_tokens: int) -> Reply:
        while True:
            config = self._config(request, max_tokens)
            try:
                return replace(self._send(request, content, config), sampling=self._sampling_in(config))
            except errors.RequestError as error:
                is_about_thinking = str(error).startswith("HTTP 400") and _REJECTS_THINKING.search(str(error))
                if request.decoding.thinking is not False or not is_about_thinking:
                    raise
                if config["thinking_config"] == self._least_thinking()[-1]:
                    raise
                self._rejected_thinking.append(config["thinking_config"])

    def _sampling_in(self, config: dict[str, Any]) -> dict[str, Any]:
        added = member(dict(self.arguments.extra_body), "generationConfig")
        sampling: dict[str, Any] = {}
        for name, in_json in (("temperature", "temperature"), ("top_p", "topP"), ("top_k", "topK")):
            value = config.get(name) if member(added, in_json) is None else member(added, in_json)
            if isinstance(value, int | float):
                sampling[name] = value
        thinking = config.get("thinking_config", {})
        if level := member(added, "thinkingConfig", "thinkingLevel") or thinking.get("thinking_level"):
            sampling["thinking_level"] = level
        elif thinking.get("thinking_budget", 0) > 0:
            sampling["thinking_level"] = f"{thinking['thinking_budget']} tokens"
        return sampling

    def _send(self, request: Request, content: list[dict[str, Any]], config: dict[str, Any]) -> Reply:
        try:
            contents = [{"role": "user", "parts": self._within_limit(content)}]
            call = {"model": self.address.model, "contents": contents, "config": config}
            with self.deadline.running(self.arguments.timeout):
                if self.arguments.stream:
                    chunks = list(self._client.models.generate_content_stream(**call))
                else:
                    chunks = [self._client.models.generate_content(**call)]
        except self._sdk.errors.APIError as error:
            headers = getattr(error.response, "headers", {})
            raise errors.from_status(error.code or 500, headers, error.details, self.key_remedy) from None
        except errors.RequestError:
            raise
        except Exception as error:  # the SDK lets its transport's and its parser's errors through
            kind = errors.Unreachable if "Connect" in type(error).__name__ else errors.RetryableError
            raise kind(f"the request failed ({one_line(error, 2000)})") from None
        return self._read(request, [each.model_dump(mode="json", exclude_none=True, warnings=False) for each in chunks])

    def _read(self, request: Request, chunks: list[dict[str, Any]]) -> Reply:
        def last(*path: str | int) -> Any:
            return next(filter(None, (member(chunk, *path) for chunk in reversed(chunks))), None)

        thoughts = count(last("usage_metadata", "thoughts_token_count"))
        usage = {
            "input_tokens": count(last("usage_metadata", "prompt_token_count")),
            "output_tokens": count(last("usage_metadata", "candidates_token_count")) + thoughts,
            "cached_tokens": count(last("usage_metadata", "cached_content_token_count")),
            "reasoning_tokens": thoughts,
        }
        usage = {name: tokens for name, tokens in usage.items() if tokens}
        ending, block = last("candidates", 0, "finish_reason"), last("prompt_feedback", "block_reason")
        if block or any(word in str(ending) for word in _BLOCKS):
            raise errors.Blocked(str(block or ending), usage)
        parts = [part for chunk in chunks for part in member(chunk, "candidates", 0, "content", "parts") or ()]
        text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
        is_cut = ending == "MAX_TOKENS"
        if thoughts or (is_cut and not text.strip()):
            self.room.thinks_apart = True
        if not is_cut and not (parts and (ending == "STOP" or (ending is None and not self.arguments.stream))):
            raise errors.RetryableError(f"its reply holds no whole message (it ended with {ending})", usage=usage)
        kinds = {each.get("modality") for each in last("usage_metadata", "prompt_tokens_details") or ()}
        if kinds == {"TEXT"} and (request.visuals or request.sounds) and self.arguments.check_usage:
            raise errors.PartlyRead("it dropped pictures or sound", usage)
        version = reported_version(last("model_version"))
        return Reply(request.key, text, usage=usage, ending="length" if is_cut else "stop", model_version=version)

    def _within_limit(self, content: list[dict[str, Any]]) -> list[dict[str, Any]]:
        sizes = {at: len(part["inline_data"]["data"]) for at, part in enumerate(content) if "inline_data" in part}
        parts = list(content)
        while sum(sizes.values()) > self.arguments.inline_megabytes * 1e6:
            del sizes[at := max(sizes, key=sizes.__getitem__)]
            rest = {name: value for name, value in content[at].items() if name != "inline_data"}
            parts[at] = {"file_data": self._uploaded(**content[at]["inline_data"]), **rest}
        return parts

    def _uploaded(self, data: bytes, mime_type: str) -> dict[str, str]:
        """Upload a file once, however many requests need it."""
        digest = hashlib.sha256(data).hexdigest()
        with self._uploading[digest]:
            file = self._uploads.pop(digest, None)
            file = file or self._client.files.upload(file=io.BytesIO(data), config={"mime_type": mime_type})
            self._uploads[digest], deadline = file, time.monotonic() + self.arguments.timeout
            while file.state == "PROCESSING" and time.monotonic() < deadline:
                time.sleep(_POLL_SECONDS)
                file = self._uploads[digest] = self._client.files.get(name=file.name)
            if file.state in ("PROCESSING", "FAILED"):
                self._delete(digest)
                raise errors.RetryableError("Gemini did not process the uploaded file")
        for old in list(self._uploads)[: -_UPLOADS_KEPT_FOR_EACH_CLIP * self.clips_at_once]:
            self._delete(old)
        return {"file_uri": file.uri, "mime_type": mime_type}

    def _delete(self, digest: str) -> None:
        if (file := self._uploads.pop(digest, None)) is None:
            return
        try:
            self._client.files.delete(name=file.name)
        except Exception as error:  # the SDK lets its transport's errors through
            cause = self.address.hide(one_line(error, 10_000))[:200]
            log.warning("The upload %s was not deleted (%s). It expires after two days.", file.name, cause)
