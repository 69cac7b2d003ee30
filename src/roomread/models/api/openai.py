"""Chat completions through OpenAI's SDK: OpenAI itself, vLLM, SGLang, `transformers serve` and the like."""

import math
import os
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from roomread.errors import SkippableError, import_extra, one_line
from roomread.media import plan_audio, plan_frames
from roomread.media.parts import Frames, Video
from roomread.media.reader import MediaReader
from roomread.models.api import errors
from roomread.models.api.address import Provider
from roomread.models.api.metering import Meter, SentPrompt, Unmeasurable
from roomread.models.api.openai_content import Content, content_of, measuring_content, with_sound_as_url
from roomread.models.api.openai_replies import Completion
from roomread.models.api.service import Measure, Service, ServiceArguments
from roomread.models.argument_types import one_of
from roomread.request import Reply, Request

_MOST_IMAGES = 1500
_OTHER_LIMIT_NAME = {"max_tokens": "max_completion_tokens", "max_completion_tokens": "max_tokens"}
# Reasoning models fix the temperature, and servers name the token limit differently.
_DISPENSABLE_FIELDS = (*_OTHER_LIMIT_NAME, "temperature", "seed", "stream_options")
_REJECTED = re.compile(r"unsupported|not supported|unexpected|unknown|unrecognized|not permitted", re.IGNORECASE)
# From the least thinking to the most. A model that takes none of them does not think.
_LOW_EFFORTS = ("none", "minimal", "low")
# DashScope takes sound only as a data URL, which other servers reject.
_WANTS_URL = re.compile(r"URL does not appear to be valid", re.IGNORECASE)
_DASHSCOPE = re.compile(r"(?:dashscope[\w-]*|.+\.maas)\.aliyuncs\.com")


class OpenAIArguments(ServiceArguments):
    #: `images`, each after its time, or vLLM's `video_url`.
    frames_as: Annotated[str, one_of("images", "video_url")] = "images"


class OpenAIModel(Service):
    provider = Provider("openai:", "https://api.openai.com/v1", ("OPENAI_API_KEY",), "OPENAI_BASE_URL")
    arguments_type = OpenAIArguments
    arguments: OpenAIArguments
    identity_arguments = ("extra_body", "frames_as")

    def connect(self) -> None:
        self._sdk = import_extra("openai", "openai")
        address = self.address
        http_client = self._sdk.DefaultHttpxClient(
            follow_redirects=False, auth=address.login, event_hooks={"response": [self.deadline.on_response]}
        )
        self._client = self._sdk.OpenAI(
            api_key=address.key or "none",
            base_url=address.url,
            default_query=address.query,
            timeout=self.arguments.timeout,
            max_retries=0,
            http_client=http_client,
        )
        self._headers = self._request_headers()
        self._is_dashscope = bool(_DASHSCOPE.fullmatch(address.host))
        # What the server takes. Its rejections correct these.
        self._limit_name = "max_completion_tokens" if address.is_official else "max_tokens"
        self._rejected_fields: set[str] = set()
        self._rejected_efforts: set[str] = set()
        self._sends_sound_as_url = self._is_dashscope
        #: By system message, since that is part of every count.
        self._meters: dict[str | None, Meter] = defaultdict(Meter)

    def disconnect(self) -> None:
        self._client.close()

    def check(self, requests: Sequence[Request]) -> None:
        if not self.address.is_official:
            return
        for request in requests:
            if request.decoding.top_k:
                raise SkippableError("OpenAI has no top-k. Leave out --top-k.")
            frames = sum(len(plan_frames(part).indices) for part in request.visuals)
            if frames > _MOST_IMAGES:
                raise SkippableError(
                    f"Item {request.items[0]} has {frames} frames, and OpenAI takes {_MOST_IMAGES}. Give --frames."
                )

    def frame_tokens(self, height: int, width: int) -> float:
        if not self.address.is_official:
            return super().frame_tokens(height, width)
        scale = min(1, 2048 / max(height, width), 768 / min(height, width))
        tiles = math.ceil(height * scale / 512) * math.ceil(width * scale / 512)
        return 85 + 170 * tiles

    def content(self, request: Request, reader: MediaReader) -> Content:
        return content_of(request, reader, frames_as=self.arguments.frames_as)

    def unread_part(self, request: Request, content: Content, usage: Mapping[str, int], measure: Measure) -> str | None:
        reported_loss = None
        if request.sounds and usage.get("audio_tokens") == 0:
            reported_loss = "it dropped the sound"
        if self.address.is_official:  # OpenAI itself rejects a prompt that is too long.
            return reported_loss
        try:
            # Some gateways report no audio tokens for sound that was heard, so measuring comes first.
            meter = self._meters[request.decoding.system]
            return meter.loss(self._as_sent(request, content), usage["input_tokens"], partial(_count_tokens, measure))
        except Unmeasurable:
            if reported_loss:
                return reported_loss
            raise

    def send(self, request: Request, content: Content, max_tokens: int) -> Reply:
        while True:
            body = self._body(request, content, max_tokens)
            try:
                return self._send_body(request, body)
            except self._sdk.APIStatusError as error:
                complaint = error.response.text
                if "model output limit was reached" in complaint:  # a reasoning model used up its limit
                    self.reasoning.thinks_apart = True
                    return Reply(request.key, "", ending="length")
                can_send_otherwise = error.status_code in (400, 422) and self._adapt(body, complaint)
                if not can_send_otherwise:
                    raise self._status_error(error.response) from None
            except errors.RequestError:
                raise
            except Exception as error:
                raise self._transport_error(error) from None

    def _request_headers(self) -> dict[str, Any]:
        headers = {}
        # The SDK's settings from the environment are meant for OpenAI, and are not sent elsewhere.
        if self.address.key_variable not in self.provider.key_variables:
            custom_names = re.findall(r"(?m)^\s*([^:\s]+)\s*:", os.environ.get("OPENAI_CUSTOM_HEADERS", ""))
            for name in ["OpenAI-Organization", "OpenAI-Project", *custom_names]:
                headers[name] = self._sdk.Omit()
        headers["Authorization"] = f"Bearer {self.address.key}" if self.address.key else self._sdk.Omit()
        return headers

    def _as_sent(self, request: Request, content: Content) -> SentPrompt:
        pictures: Counter[tuple[int, int]] = Counter()
        for part in request.visuals:
            # A video's frames share a budget, and vLLM refuses one that it would cut.
            if isinstance(part, Frames) or self.arguments.frames_as == "images":
                plan = plan_frames(part)
                pictures[plan.height, plan.width] += len(plan.indices)
        text = "".join(piece["text"] for piece in content if piece["type"] == "text")
        sound_seconds = [end - start for start, end in map(plan_audio, request.sounds)]
        return SentPrompt(text, pictures, sound_seconds)

    def _body(self, request: Request, content: Content, max_tokens: int) -> dict[str, Any]:
        decoding = request.decoding
        body = {
            "model": self.address.model,
            "messages": self._messages(decoding.system, content),
            self._limit_name: max_tokens,
            "temperature": decoding.temperature,
        }
        if decoding.temperature:
            body["seed"] = request.random().getrandbits(31)
            if decoding.top_p:
                body["top_p"] = decoding.top_p
            if decoding.top_k:
                body["top_k"] = decoding.top_k
        if decoding.thinking is not None:
            body |= self._thinking_fields(decoding.thinking)
        if self.arguments.stream:
            body |= {"stream": True, "stream_options": {"include_usage": True}}
        if any(piece["type"] == "video_url" for piece in content):
            videos = [part for part in request.visuals if isinstance(part, Video)]
            body["media_io_kwargs"] = {"video": _video_timing(videos[-1])}
        accepted = {name: value for name, value in body.items() if name not in self._rejected_fields}
        return accepted | self.arguments.extra_body

    def _messages(self, system: str | None, content: Content) -> list[dict[str, Any]]:
        messages: list[dict[str, Any]] = []
        if system:
            messages.append({"role": "system", "content": system})
        if self._sends_sound_as_url:
            content = with_sound_as_url(content)
        # Every server takes plain text, and some take nothing else for a text-only model.
        is_text = len(content) == 1 and content[0]["type"] == "text"
        messages.append({"role": "user", "content": content[0]["text"] if is_text else content})
        return messages

    def _thinking_fields(self, is_on: bool) -> dict[str, Any]:
        if self._is_dashscope:
            return {"enable_thinking": is_on}
        if not self.address.is_official:
            return {"chat_template_kwargs": {"enable_thinking": is_on, "thinking": is_on}}
        if is_on:
            return {"reasoning_effort": "medium"}
        for effort in _LOW_EFFORTS:
            if effort not in self._rejected_efforts:
                return {"reasoning_effort": effort}
        return {}

    def _send_body(self, request: Request, body: dict[str, Any]) -> Reply:
        with self.deadline.running(self.arguments.timeout):
            completion = self._post(body)
        if completion.shows_thinking_apart:
            self.reasoning.thinks_apart = True
        return replace(completion.reply(request), decoding_sent=_decoding_in(body))

    def _post(self, body: dict[str, Any]) -> Completion:
        """Send plain JSON, since the SDK's own types are slow to build and do not check the reply's shape."""
        post = partial(
            self._client.post, "/chat/completions", cast_to=object, body=body, options={"headers": self._headers}
        )
        if body.get("stream"):
            return Completion.from_stream(post(stream=True, stream_cls=self._sdk.Stream[object]))
        return Completion(post())

    def _adapt(self, body: dict[str, Any], complaint: str) -> bool:
        """Adapt the next attempt to a rejection, and say whether it named something that can be sent in another way."""
        if _WANTS_URL.search(complaint) and _has_bare_sound(body):
            self._sends_sound_as_url = True
            return True
        # What the user has put into extra_body is always sent.
        chosen = {name: value for name, value in body.items() if name not in self.arguments.extra_body}
        effort = chosen.get("reasoning_effort")
        if effort in _LOW_EFFORTS and re.search(r"reasoning[._]effort", complaint):
            self._rejected_efforts.add(effort)
            return True
        if _REJECTED.search(complaint):
            for name in _DISPENSABLE_FIELDS:
                if name in chosen and re.search(rf"\b{name}\b", complaint):
                    return self._stop_sending(name)
        return False

    def _stop_sending(self, field: str) -> bool:
        """Leave a field out from now on, and say whether that is possible."""
        if field in _OTHER_LIMIT_NAME:
            if _OTHER_LIMIT_NAME[field] in self._rejected_fields:
                return False
            self._limit_name = _OTHER_LIMIT_NAME[field]
        self._rejected_fields.add(field)
        if field == "temperature":
            self.note_fixed_temperature()
        return True

    def _status_error(self, response: Any) -> errors.RequestError:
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

    def _transport_error(self, error: Exception) -> errors.RequestError:
        if isinstance(error, self._sdk.APITimeoutError):
            return errors.RetryableError(f"no reply within {self.arguments.timeout:g} s")
        if isinstance(error, self._sdk.APIConnectionError):
            cause = error.__cause__ or error
            return errors.from_transport(cause, f"the connection failed ({one_line(cause)})")
        if isinstance(error, self._sdk.APIError):  # an error within a stream, after its status of 200
            return errors.from_status(500, {}, error.body or error.message, self.key_remedy)
        # A stream that breaks off raises its transport's errors.
        return errors.RetryableError(f"its reply could not be read ({one_line(error, 2000)})")


def _count_tokens(measure: Measure, text: str, jpegs: Sequence[bytes], wav: bytes | None) -> int:
    try:
        tokens = measure(measuring_content(text, jpegs, wav)).usage.get("input_tokens")
    except errors.RequestError as failure:
        tokens = failure.usage.get("input_tokens")  # The count is all that is wanted, even without a reply.
        if not tokens and isinstance(failure, errors.RetryableError | errors.Fatal):
            raise
    if not tokens:
        raise Unmeasurable("it gives no count for the short requests that measure it")
    return tokens


def _video_timing(video: Video) -> dict[str, Any]:
    """With an index for each frame, vLLM refuses more than its cap, where it would keep only the first."""
    plan = plan_frames(video)
    return {
        "fps": 1000,
        "frames_indices": [round(seconds * 1000) for seconds in plan.told_seconds],
        "total_num_frames": math.ceil(plan.duration_seconds * 1000) + 1,
        "duration": plan.duration_seconds,
    }


def _has_bare_sound(body: dict[str, Any]) -> bool:
    """Whether a request's sound is base64 without a data URL's prefix."""
    content = body["messages"][-1]["content"]
    sounds = [piece["input_audio"]["data"] for piece in content if "input_audio" in piece]
    return bool(sounds) and not sounds[0].startswith("data:")


def _decoding_in(body: dict[str, Any]) -> dict[str, Any]:
    sampling = {}
    for name in ("temperature", "top_p", "top_k"):
        if isinstance(body.get(name), int | float):
            sampling[name] = body[name]
    if body.get("reasoning_effort") not in (None, "none"):
        sampling["thinking_level"] = body["reasoning_effort"]
    return sampling
