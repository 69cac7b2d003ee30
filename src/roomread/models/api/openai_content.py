"""A request's parts as the content of a chat completion's message."""

import base64
from collections.abc import Sequence
from typing import Any

from roomread.media import text_of
from roomread.media.parts import Audio, Frames, Text, Transcript, Video
from roomread.media.reader import MediaReader
from roomread.models.api import encoding
from roomread.request import Request

Content = list[dict[str, Any]]


def content_of(request: Request, reader: MediaReader, *, frames_as: str) -> Content:
    content: Content = []
    for part in request.parts:
        if isinstance(part, Audio):
            content.append(_sound(_cached_base64(encoding.wav(part, reader), reader)))
        elif isinstance(part, Video) and frames_as == "video_url":
            frames = ",".join(_cached_base64(jpeg, reader) for jpeg in encoding.jpegs(part, reader))
            content.append({"type": "video_url", "video_url": {"url": f"data:video/jpeg;base64,{frames}"}})
        elif isinstance(part, Video | Frames):
            for piece in encoding.captioned(part, reader):
                if isinstance(piece, bytes):
                    content.append(_image(_cached_image_url(piece, reader)))
                else:
                    _add_text(content, piece)
        elif isinstance(part, Text | Transcript):
            _add_text(content, encoding.without_surrogates(text_of(part)))
    return content


def measuring_content(text: str, jpegs: Sequence[bytes], wav: bytes | None) -> Content:
    content = [_image(_image_url(jpeg)) for jpeg in jpegs]
    if wav:
        content.append(_sound(_base64(wav)))
    content.append({"type": "text", "text": text})
    return content


def with_sound_as_url(content: Content) -> Content:
    converted = []
    for piece in content:
        if piece["type"] == "input_audio":
            converted.append(_sound(f"data:;base64,{piece['input_audio']['data']}"))
        else:
            converted.append(piece)
    return converted


def _add_text(content: Content, text: str) -> None:
    if content and content[-1]["type"] == "text":
        content[-1]["text"] += text
    else:
        content.append({"type": "text", "text": text})


def _image(url: str) -> dict[str, Any]:
    return {"type": "image_url", "image_url": {"url": url}}


def _sound(data: str) -> dict[str, Any]:
    return {"type": "input_audio", "input_audio": {"data": data, "format": "wav"}}


def _image_url(jpeg: bytes) -> str:
    return f"data:image/jpeg;base64,{_base64(jpeg)}"


def _base64(raw: bytes) -> str:
    return base64.b64encode(raw).decode()


def _cached_image_url(jpeg: bytes, reader: MediaReader) -> str:
    return reader.cache.get_or_make(("url", jpeg), lambda: _image_url(jpeg))


def _cached_base64(raw: bytes, reader: MediaReader) -> str:
    return reader.cache.get_or_make(("base64", raw), lambda: _base64(raw))
