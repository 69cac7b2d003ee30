"""Chat completions through OpenAI's SDK: OpenAI itself, vLLM, SGLang, `transformers serve` and the like."""

import base64
import json
import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from roomread.errors import SkippableError, import_extra, one_line
from roomread.media import plan_audio, plan_frames, text_of
from roomread.media.parts import Audio, Frames, Text, Transcript, Video
from roomread.media.reader import MediaReader
from roomread.models.api import encoding, errors
from roomread.models.api.address import Provider
from roomread.models.api.metering import Meter, SentPrompt, Unmeasurable
from roomread.models.api.service import Service, ServiceArguments, count, member, reported_version
from roomread.request import Reply, Request

_MOST_IMAGES = 1500
_LENGTH, _BROKE_OFF = ("length", "model_length", "max_tokens", "MAX_TOKENS"), "broke off"
_OTHER_LIMIT_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
_REJECTED = re.compile(r"unsupported|not supported|unexpected|unknown|unrecognized|not permitted", re.IGNORECASE)
# From the least thinking to the most. A model that takes none of them does not think.
_LOW_EFFORTS = ("none", "minimal", "low")
# DashScope takes sound only as a data URL, which other servers reject.
_WANTS_URL = re.compile(r"URL does not appear to be valid", re.IGNORECASE)
_DASHSCOPE = re.compile(r"(?:dashscope[\w-]*|.+\.maas)\.aliyuncs\.com")


@dataclass(frozen=True, kw_only=True)
class Arguments(ServiceArguments):
    #: `images`, each after its time, or vLLM's `video_url`.
    frames_as: str = field(default="images", metadata={"choices": ("images", "video_url")})


class OpenAIModel(Service):
    provider = Provider("openai:", "https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL")
    arguments_type = Arguments
    shaping = ("extra_body", "frames_as")

    def connect(self) -> None:
        self._sdk, address = import_extra("openai", "openai"), self.address
        http = self._sdk.DefaultHttpxClient(
            follow_redirects=False, auth=address.login, event_hooks={"response": [self.deadline.on_response]}
        )
        self._client = self._sdk.OpenAI(
            api_key=address.key or "none",
            base_url=address.url,
            default_query=address.query,
            timeout=self.arguments.timeout,
            max_retries=0,
            http_client=http,
        )
        # The SDK's settings from the environment are meant for OpenAI, and are not sent elsewhere.
        ambient = re.findall(r"(?m)^\s*([^:\s]+)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""))
        names = ["OpenAI-Organization", "OpenAI-Project", *ambient]
        withheld = [] if address.key_variable in self.provider.key_variables else names
        self._headers: dict[str, Any] = dict.fromkeys(withheld, self._sdk.Omit())
        self._headers |= {"Authorization": f"Bearer {address.key}" if address.key else self._sdk.Omit()}
        self._limit_name = "max_completion_tokens" if address.is_providers else "max_tokens"
        self._rejected: set[str] = set()
        self._rejected_efforts: set[str] = set()
        self._is_dashscope = bool(_DASHSCOPE.fullmatch(address.host))
        self._sound_as_url = self._is_dashscope
        #: By system message, since that is part of every count.
        self._meters: dict[str | None, Meter] = defaultdict(Meter)

    def disconnect(self) -> None:
        self._client.close()

    def check(self, requests: Sequence[Request]) -> None:
        if self.address.is_providers:
            for request in requests:
                if request.decoding.top_k:
                    raise SkippableError("OpenAI has no top-k. Leave out --top-k.")
                if (frames := sum(len(plan_frames(part).indices) for part in request.visuals)) > _MOST_IMAGES:
                    raise SkippableError(
                        f"Item {request.items[0]} has {frames} frames, and OpenAI takes {_MOST_IMAGES}. Give --frames."
                    )

    def frame_tokens(self, height: int, width: int) -> float:
        if not self.address.is_providers:
            return super().frame_tokens(height, width)
        scale = min(1, 2048 / max(height, width), 768 / min(height, width))
        return 85 + 170 * math.ceil(height * scale / 512) * math.ceil(width * scale / 512)

    def content(self, request: Request, reader: MediaReader) -> list[dict[str, Any]]:
        def encoded(raw: bytes) -> str:
            return reader.cache.get_or_make(("base64", raw), lambda: base64.b64encode(raw).decode())

        content: list[dict[str, Any]] = []
        for part in request.parts:
            pieces: Sequence[str | bytes] = ()
            if isinstance(part, Audio):
                content.append(_sound(encoded(encoding.wav(part, reader))))
            elif isinstance(part, Video) and self.arguments.frames_as == "video_url":
                frames = ",".join(map(encoded, encoding.jpegs(part, reader)))
                content.append({"type": "video_url", "video_url": {"url": f"data:video/jpeg;base64,{frames}"}})
            elif isinstance(part, Video | Frames):
                pieces = encoding.captioned(part, reader)
            elif isinstance(part, Text | Transcript):
                pieces = [text_of(part).encode(errors="replace").decode()]
            for piece in pieces:
                if isinstance(piece, bytes):
                    url = reader.cache.get_or_make(("url", piece), lambda: f"data:image/jpeg;base64,{encoded(piece)}")  # noqa: B023
                    content.append({"type": "image_url", "image_url": {"url": url}})
                elif content and content[-1]["type"] == "text":
                    content[-1]["text"] += piece
                else:
                    content.append({"type": "text", "text": piece})
        return content

    def unread_part(
        self, request: Request, content: list[dict[str, Any]], usage: Mapping[str, int], send: Callable[[Any], Reply]
    ) -> str | None:
        def count_tokens(text: str, pictures: Sequence[bytes], sound: bytes | None) -> int:
            urls = [f"data:image/jpeg;base64,{base64.b64encode(picture).decode()}" for picture in pictures]
            probe = [{"type": "image_url", "image_url": {"url": url}} for url in urls]
            probe += [_sound(base64.b64encode(sound).decode())] if sound else []
            try:
                tokens = send([*probe, {"type": "text", "text": text}]).usage.get("input_tokens")
            except errors.RequestError as failure:
                tokens = failure.usage.get("input_tokens")  # The count is all that is wanted, even without a reply.
                if not tokens and isinstance(failure, errors.RetryableError | errors.Fatal):
                    raise
            if not tokens:
                raise Unmeasurable("it gives no count for the short requests that measure it")
            return tokens

        reported_loss = "it dropped the sound" if request.sounds and usage.get("audio_tokens") == 0 else None
        if self.address.is_providers:  # OpenAI itself rejects a prompt that is too long.
            return reported_loss
        try:
            # Some gateways report no audio tokens for sound that was heard, so measuring comes first.
            meter = self._meters[request.decoding.system]
            return meter.loss(self._as_sent(request, content), usage["input_tokens"], count_tokens)
        except Unmeasurable:
            if reported_loss:
                return reported_loss
            raise

    def _as_sent(self, request: Request, content: list[dict[str, Any]]) -> SentPrompt:
        pictures: Counter[tuple[int, int]] = Counter()
        for part in request.visuals:
            # A video's frames share a budget, and vLLM refuses one that it would cut.
            if isinstance(part, Frames) or self.arguments.frames_as == "images":
                plan = plan_frames(part)
                pictures[plan.height, plan.width] += len(plan.indices)
        text = "".join(piece["text"] for piece in content if piece["type"] == "text")
        return SentPrompt(text, pictures, [end - start for start, end in map(plan_audio, request.sounds)])

    def send(self, request: Request, content: list[dict[str, Any]], max_tokens: int) -> Reply:
        while True:
            body = self._body(request, content, max_tokens)
            try:
                with self.deadline.running(self.arguments.timeout):
                    completion = self._post(body)
                return replace(self._read(request, completion), sampling=_sampling_in(body))
            except self._sdk.APIStatusError as error:
                if "model output limit was reached" in error.response.text:  # a reasoning model used up its limit
                    self.room.thinks_apart = True
                    return Reply(request.key, "", ending="length")
                if not (error.status_code in (400, 422) and self._adapt(body, error.response.text)):
                    raise self._request_error(error.response) from None
            except self._sdk.APITimeoutError:
                raise errors.RetryableError(f"no reply within {self.arguments.timeout:g} s") from None
            except self._sdk.APIConnectionError as error:
                cause = error.__cause__ or error
                kind = errors.Unreachable if "Connect" in type(cause).__name__ else errors.RetryableError
                raise kind(f"the connection failed ({one_line(cause)})") from None
            except self._sdk.APIError as error:  # an error within a stream, after its status of 200
                raise errors.from_status(500, {}, error.body or error.message, self.key_remedy) from None
            except errors.RequestError:
                raise
            except Exception as error:  # a stream that breaks off raises its transport's errors
                raise errors.RetryableError(f"its reply could not be read ({one_line(error, 2000)})") from None

    def _body(self, request: Request, content: list[dict[str, Any]], max_tokens: int) -> dict[str, Any]:
        # Every server takes plain text, and some take nothing else for a text-only model.
        is_text = len(content) == 1 and content[0]["type"] == "text"
        decoding = request.decoding
        if self._sound_as_url:
            content = [_with_data_url(piece) if piece["type"] == "input_audio" else piece for piece in content]
        messages = [{"role": "system", "content": decoding.system}] if decoding.system else []
        body = {
            "model": self.address.model,
            "messages": [*messages, {"role": "user", "content": content[0]["text"] if is_text else content}],
            self._limit_name: max_tokens,
            "temperature": decoding.temperature,
        }
        if decoding.temperature:
            body["seed"] = request.random().getrandbits(31)
            body |= {name: value for name in ("top_p", "top_k") if (value := getattr(decoding, name))}
        if decoding.thinking is not None:
            body |= self._thinking(decoding.thinking)
        if self.arguments.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if self.arguments.frames_as == "video_url":
            for part in request.visuals:
                if isinstance(part, Video) and any(piece["type"] == "video_url" for piece in content):
                    # With an index for each frame, vLLM refuses more than its cap, where it would keep only the first.
                    plan = plan_frames(part)
                    seconds, times = plan.duration_seconds, [round(time * 1000) for time in plan.told_seconds]
                    timing = {"fps": 1000, "frames_indices": times, "total_num_frames": math.ceil(seconds * 1000) + 1}
                    body["media_io_kwargs"] = {"video": {**timing, "duration": seconds}}
        return {**{name: body[name] for name in body if name not in self._rejected}, **self.arguments.extra_body}

    def _thinking(self, is_on: bool) -> dict[str, Any]:
        if self.address.is_providers:
            efforts = ["medium"] if is_on else [name for name in _LOW_EFFORTS if name not in self._rejected_efforts]
            return {"reasoning_effort": efforts[0]} if efforts else {}
        if self._is_dashscope:
            return {"enable_thinking": is_on}
        return {"chat_template_kwargs": dict.fromkeys(("enable_thinking", "thinking"), is_on)}

    def _adapt(self, body: dict[str, Any], complaint: str) -> bool:
        """Adapt the next attempt to a rejection, if it names something that can be sent in another way."""
        content = body["messages"][-1]["content"]
        sounds = [piece["input_audio"]["data"] for piece in content if "input_audio" in piece]
        if _WANTS_URL.search(complaint) and sounds and not sounds[0].startswith("data:"):
            self._sound_as_url = True
            return True
        effort = None if "reasoning_effort" in self.arguments.extra_body else body.get("reasoning_effort")
        if effort in _LOW_EFFORTS and re.search(r"reasoning[._]effort", complaint):
            self._rejected_efforts.add(effort)
            return True
        # Reasoning models fix the temperature, and servers name the token limit differently.
        names = (*_OTHER_LIMIT_NAME, "temperature", "seed", "stream_options")
        own = [name for name in names if name in body and name not in self.arguments.extra_body]
        name = next((name for name in own if re.search(rf"\b{name}\b", complaint)), None)
        if name is None or not _REJECTED.search(complaint) or _OTHER_LIMIT_NAME.get(name) in self._rejected:
            return False
        self._limit_name = _OTHER_LIMIT_NAME.get(name, self._limit_name)
        self._rejected.add(name)
        if name == "temperature":
            self.note(f"{self.name} has a fixed temperature, so it sampled at that and not at the one in the settings.")
        return True

    def _request_error(self, response: Any) -> errors.RequestError:
        if "frames_indices" in response.text:
            return errors.Fatal(
                "The server's cap on frames would cut the video short. Give fewer --frames, or start vLLM with "
                """--media-io-kwargs '{"video": {"num_frames": -1}}'."""
            )
        try:
            body = response.json()
        except ValueError:
            body = response.text[:2000]
        return errors.from_status(response.status_code, response.headers, body, self.key_remedy)

    def _post(self, body: dict[str, Any]) -> Any:
        """Send the request as plain JSON, since the SDK's own types are slow to build and do not check the reply's
        shape.
        """
        options = {"cast_to": object, "body": body, "options": {"headers": self._headers}}
        if not body.get("stream"):
            return self._client.post("/chat/completions", **options)
        return _joined(
            self._client.post("/chat/completions", stream=True, stream_cls=self._sdk.Stream[object], **options)
        )

    def _read(self, request: Request, completion: Any) -> Reply:
        choice, counted = member(completion, "choices", 0), member(completion, "usage")
        usage = {
            "input_tokens": count(member(counted, "prompt_tokens")),
            "output_tokens": count(member(counted, "completion_tokens")),
            "cached_tokens": count(member(counted, "prompt_tokens_details", "cached_tokens")),
            "reasoning_tokens": count(member(counted, "completion_tokens_details", "reasoning_tokens")),
        }
        usage = {name: tokens for name, tokens in usage.items() if tokens}
        heard = member(counted, "prompt_tokens_details", "audio_tokens")
        if request.sounds and isinstance(heard, int):
            usage["audio_tokens"] = count(heard)
        ending, text = str(member(choice, "finish_reason")), member(choice, "message", "content")
        if (refusal := member(choice, "message", "refusal")) or ending.startswith("content_filter"):
            raise errors.Blocked(str(refusal or ending), usage)
        is_empty = not (_text_of(text) or "").strip()
        if (
            usage.get("reasoning_tokens")
            or _has_thoughts(member(choice, "message"))
            or (ending in _LENGTH and is_empty)
        ):
            self.room.thinks_apart = True
        text = "" if ending in _LENGTH and is_empty else _text_of(text)
        if text is None or ending == "error":
            shown = json.dumps(completion, default=str)[:2000]
            raise errors.RetryableError(f"its reply holds no message: {shown}", usage=usage)
        if ending == _BROKE_OFF:
            raise errors.RetryableError("its stream ended before the reply did", usage=usage)
        version = reported_version(member(completion, "model"))
        return Reply(
            request.key, text, usage=usage, ending="length" if ending in _LENGTH else "stop", model_version=version
        )


def _sound(data: str) -> dict[str, Any]:
    return {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}


def _with_data_url(piece: dict[str, Any]) -> dict[str, Any]:
    return _sound(f"data:;base64,{piece['input_audio']['data']}")


def _sampling_in(body: dict[str, Any]) -> dict[str, Any]:
    sampling = {
        name: body[name] for name in ("temperature", "top_p", "top_k") if isinstance(body.get(name), int | float)
    }
    if body.get("reasoning_effort") not in (None, "none"):
        sampling["thinking_level"] = body["reasoning_effort"]
    return sampling


def _text_of(content: Any) -> str | None:
    """Content is a text, or a list of parts, of which some may be thoughts."""
    if isinstance(content, list):
        return "".join(str(member(piece, "text")) for piece in content if member(piece, "type") == "text")
    return content if isinstance(content, str) else None


def _has_thoughts(message: Any) -> bool:
    parts = content if isinstance(content := member(message, "content"), list) else []
    is_apart = member(message, "reasoning_content") or member(message, "reasoning")
    return bool(is_apart) or any(member(piece, "type") == "thinking" for piece in parts)


def _joined(chunks: Iterable[Any]) -> dict[str, Any]:
    """A streamed reply, in the form of a whole one."""
    texts, refusal, has_thoughts, ending, usage, model = [], "", False, _BROKE_OFF, None, None
    for chunk in chunks:
        delta = member(chunk, "choices", 0, "delta")
        texts.append(_text_of(member(delta, "content")) or "")
        refusal += member(delta, "refusal") or ""
        has_thoughts = has_thoughts or _has_thoughts(delta)
        ending = member(chunk, "choices", 0, "finish_reason") or ending
        usage = member(chunk, "usage") or usage
        model = member(chunk, "model") or model
    message = {"content": "".join(texts), "refusal": refusal, "reasoning": has_thoughts}
    return {"choices": [{"message": message, "finish_reason": ending}], "usage": usage, "model": model}
