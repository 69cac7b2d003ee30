"""Gemini through google-genai. A video is cut here, and goes with its sound only where that is asked for."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from roomread.errors import InputError, SkippableError, import_extra, one_line
from roomread.media import text_of
from roomread.media.parts import Audio, Frames, Text, Transcript, Video, is_soundtrack
from roomread.media.reader import MediaReader
from roomread.models.api import encoding, errors
from roomread.models.api.address import Provider
from roomread.models.api.gemini_uploads import Uploads
from roomread.models.api.json_values import member, model_version, token_count
from roomread.models.api.service import Service, ServiceArguments
from roomread.models.argument_types import NonNegativeFloat
from roomread.request import Reply, Request

_BLOCK_REASONS = ("SAFETY", "RECITATION", "BLOCKLIST", "PROHIBITED", "SPII", "LANGUAGE", "MODEL_ARMOR")
# From the least thinking to the most. Which of them a model takes shows only when it rejects one.
_LOW_LEVELS = tuple({"thinking_level": level} for level in ("MINIMAL", "LOW", "MEDIUM"))
_LOW_BUDGETS = tuple({"thinking_budget": tokens} for tokens in (0, 128))
_REJECTS_THINKING = re.compile(r"thinking[ _]?(?:level|budget|mode)|budget.{0,20}invalid", re.IGNORECASE)
# Each sampling setting's name in the SDK, and in JSON.
_SAMPLING_NAMES = {"temperature": "temperature", "top_p": "topP", "top_k": "topK"}
_UPLOADS_KEPT_FOR_EACH_CLIP = 8

_Content = list[dict[str, Any]]
#: A response's chunks as JSON. One that was not streamed has a single chunk.
_Chunks = list[dict[str, Any]]


class GeminiArguments(ServiceArguments):
    #: Beyond this much media in a request, its largest pieces are uploaded. In base64, 14 MB is just under 20.
    inline_megabytes: NonNegativeFloat = 14.0


class GeminiModel(Service):
    provider = Provider(
        "gemini:",
        "https://generativelanguage.googleapis.com",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "GOOGLE_GEMINI_BASE_URL",
    )
    arguments_type = GeminiArguments
    arguments: GeminiArguments
    sound_tokens_each_second = 32

    def connect(self) -> None:
        self._sdk = import_extra("google.genai", "gemini")
        if self.address.query.keys() - {"key"}:
            raise InputError(f"The address of {self.name} may have ?key=, and no other query. Remove the rest.")
        # Given no key, the SDK would send the one in its variable to any host.
        key = self.address.query.get("key") or self.address.key or "none"
        self._client = self._sdk.Client(api_key=key, vertexai=False, http_options=self._http_options())
        self._rejected_thinking: list[dict[str, Any]] = []
        self._uploads = Uploads(
            self._client.files,
            most_kept=_UPLOADS_KEPT_FOR_EACH_CLIP * self.clips_at_once,
            timeout_seconds=self.arguments.timeout,
            hide_keys=self.address.hide_in_error,
        )

    def disconnect(self) -> None:
        self._uploads.delete_all()
        self._client.close()

    def check(self, requests: Sequence[Request]) -> None:
        limits_sampling = any(request.decoding.top_p or request.decoding.top_k for request in requests)
        if limits_sampling and self._has_fixed_sampling:
            raise SkippableError(f"{self.name} has fixed sampling. Leave out --top-p and --top-k.")

    def frame_tokens(self, height: int, width: int) -> float:
        return 70 if self._version >= 3 else 258

    def still_tokens(self, height: int, width: int) -> float:
        return 1120 if self._version >= 3 else 258

    def content(self, request: Request, reader: MediaReader) -> _Content:
        content: _Content = []
        padded = [None, *request.parts, None]
        for before, part, after in zip(padded, padded[1:], padded[2:], strict=False):
            if isinstance(part, Video):
                sound = after if isinstance(after, Audio) and is_soundtrack(after, part) else None
                clip, fps = encoding.mp4(part, reader, sound=sound)
                content.append({**_inline(clip, "video/mp4"), "video_metadata": {"fps": fps}})
            elif isinstance(part, Audio) and not is_soundtrack(part, before):
                content.append(_inline(encoding.wav(part, reader), "audio/wav"))
            elif isinstance(part, Frames):
                for piece in encoding.captioned(part, reader):
                    content.append({"text": piece} if isinstance(piece, str) else _inline(piece, "image/jpeg"))
            elif isinstance(part, Text | Transcript):
                text = encoding.without_surrogates(text_of(part))
                if text:
                    content.append({"text": text})
        return content

    def send(self, request: Request, content: _Content, max_tokens: int) -> Reply:
        while True:
            config = self._config(request, max_tokens)
            try:
                reply = self._read(request, self._generate(content, config))
            except errors.RequestError as error:
                if not self._can_think_more(request, config, error):
                    raise
                self._rejected_thinking.append(config["thinking_config"])
            else:
                return replace(reply, decoding_sent=self._decoding_in(config))

    @property
    def _version(self) -> float:
        """The model's version, from its name.

        An alias such as gemini-flash-latest is the newest, and an unknown name is old.
        """
        numbered = re.search(r"gemini-(\d+(?:\.\d+)?)", self.address.model)
        if numbered:
            return float(numbered[1])
        return math.inf if self.address.model.endswith("-latest") else 0

    @property
    def _has_fixed_sampling(self) -> bool:
        """Whether the model ignores temperature, top_p and top_k.

        Google has announced that later models will reject them.
        """
        return self._version >= 3.6 or "gemini-3.5-flash-lite" in self.address.model

    def _http_options(self) -> dict[str, Any]:
        hooks = {"response": [self.deadline.on_response]}
        options = {
            "base_url": self.address.url,
            "timeout": round(self.arguments.timeout * 1000),
            "client_args": {"follow_redirects": False, "auth": self.address.login, "event_hooks": hooks},
        }
        root, _, last_segment = self.address.url.rpartition("/")
        if last_segment.startswith("v1"):
            options |= {"base_url": root, "api_version": last_segment}
        return options

    def _config(self, request: Request, max_tokens: int) -> dict[str, Any]:
        decoding = request.decoding
        is_sampled = decoding.temperature or self._has_fixed_sampling
        config: dict[str, Any] = {
            "max_output_tokens": max_tokens,
            "seed": request.random().getrandbits(31) if is_sampled else None,
            "system_instruction": decoding.system or None,
            "automatic_function_calling": {"disable": True},
            "http_options": {"extra_body": dict(self.arguments.extra_body)} if self.arguments.extra_body else None,
        }
        if self._has_fixed_sampling:
            self.note_fixed_temperature()
        else:
            config |= {name: getattr(decoding, name) for name in _SAMPLING_NAMES}
        if decoding.thinking:
            config["thinking_config"] = {"thinking_level": "HIGH"} if self._version >= 3 else {"thinking_budget": -1}
        elif decoding.thinking is not None:
            config["thinking_config"] = self._low_thinking_settings()[0]
        return config

    def _low_thinking_settings(self) -> list[dict[str, Any]]:
        """The settings that have not been rejected, from the lowest. The last one always stays."""
        *lower, last = _LOW_LEVELS if self._version >= 3 else _LOW_BUDGETS
        accepted = [setting for setting in lower if setting not in self._rejected_thinking]
        return [*accepted, last]

    def _can_think_more(self, request: Request, config: dict[str, Any], error: errors.RequestError) -> bool:
        """Whether an error rejects a low setting for thinking, and a higher one is left to try."""
        is_about_thinking = str(error).startswith("HTTP 400") and _REJECTS_THINKING.search(str(error))
        if request.decoding.thinking is not False or not is_about_thinking:
            return False
        return config["thinking_config"] != self._low_thinking_settings()[-1]

    def _decoding_in(self, config: dict[str, Any]) -> dict[str, Any]:
        overrides = member(self.arguments.extra_body, "generationConfig")
        sampling: dict[str, Any] = {}
        for name, json_name in _SAMPLING_NAMES.items():
            value = member(overrides, json_name)
            if value is None:
                value = config.get(name)
            if isinstance(value, int | float):
                sampling[name] = value
        thinking = config.get("thinking_config", {})
        level = member(overrides, "thinkingConfig", "thinkingLevel") or thinking.get("thinking_level")
        if level:
            sampling["thinking_level"] = level
        elif thinking.get("thinking_budget", 0) > 0:
            sampling["thinking_level"] = f"{thinking['thinking_budget']} tokens"
        return sampling

    def _generate(self, content: _Content, config: dict[str, Any]) -> _Chunks:
        try:
            contents = [{"role": "user", "parts": self._with_large_media_uploaded(content)}]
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
            raise errors.from_transport(error, f"the request failed ({one_line(error, 2000)})") from None
        return [chunk.model_dump(mode="json", exclude_none=True, warnings=False) for chunk in chunks]

    def _with_large_media_uploaded(self, content: _Content) -> _Content:
        parts = list(content)
        sizes = {index: len(part["inline_data"]["data"]) for index, part in enumerate(parts) if "inline_data" in part}
        while sum(sizes.values()) > self.arguments.inline_megabytes * 1e6:
            largest = max(sizes, key=lambda index: sizes[index])
            del sizes[largest]
            other_fields = dict(parts[largest])
            media = other_fields.pop("inline_data")
            uri = self._uploads.uri_of(media["data"], media["mime_type"])
            parts[largest] = {"file_data": {"file_uri": uri, "mime_type": media["mime_type"]}, **other_fields}
        return parts

    def _read(self, request: Request, chunks: _Chunks) -> Reply:
        usage = _usage(chunks)
        finish_reason = _last(chunks, "candidates", 0, "finish_reason")
        block_reason = _last(chunks, "prompt_feedback", "block_reason")
        if block_reason or any(reason in str(finish_reason) for reason in _BLOCK_REASONS):
            raise errors.Blocked(str(block_reason or finish_reason), usage)

        parts: list[dict[str, Any]] = []
        for chunk in chunks:
            parts += member(chunk, "candidates", 0, "content", "parts") or []
        text = "".join(part.get("text", "") for part in parts if not part.get("thought"))
        is_cut = finish_reason == "MAX_TOKENS"
        if "reasoning_tokens" in usage or (is_cut and not text.strip()):
            self.reasoning.thinks_apart = True
        # Only a stream can break off, so only there must the end be stated.
        has_stopped = finish_reason == "STOP" or (finish_reason is None and not self.arguments.stream)
        if not is_cut and not (parts and has_stopped):
            message = f"its reply holds no whole message (it ended with {finish_reason})"
            raise errors.RetryableError(message, usage=usage)

        has_media = request.visuals or request.sounds
        if has_media and self.arguments.check_usage and _counted_modalities(chunks) == {"TEXT"}:
            raise errors.PartlyRead("it dropped pictures or sound", usage)
        version = model_version(_last(chunks, "model_version"))
        return Reply(request.key, text, usage=usage, ending="length" if is_cut else "stop", model_version=version)


def _inline(data: bytes, mime_type: str) -> dict[str, Any]:
    return {"inline_data": {"mime_type": mime_type, "data": data}}


def _last(chunks: _Chunks, *path: str | int) -> Any:
    """The value at a path in the last chunk that has one, or None."""
    for chunk in reversed(chunks):
        value = member(chunk, *path)
        if value:
            return value
    return None


def _usage(chunks: _Chunks) -> dict[str, int]:
    def tokens(name: str) -> int:
        return token_count(_last(chunks, "usage_metadata", name))

    counts = {
        "input_tokens": tokens("prompt_token_count"),
        "output_tokens": tokens("candidates_token_count") + tokens("thoughts_token_count"),
        "cached_tokens": tokens("cached_content_token_count"),
        "reasoning_tokens": tokens("thoughts_token_count"),
    }
    return {name: count for name, count in counts.items() if count}


def _counted_modalities(chunks: _Chunks) -> set[str]:
    details = _last(chunks, "usage_metadata", "prompt_tokens_details") or []
    return {detail.get("modality") for detail in details}
