"""From text and frames to a model's input tensors, through its own chat template."""

import contextlib
import copy
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import torch
from transformers.video_utils import VideoMetadata

from roomread.errors import InputError, unknown
from roomread.io import clock
from roomread.media import FrameSet

Content = Sequence[str | FrameSet]

# Made for reading documents, these would cut every frame into a dozen tiles.
_TILING_SWITCHES = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan")


@dataclass(frozen=True)
class Prompt:
    inputs: dict[str, Any]
    tokens: list[int]
    #: A hash of the frames' content, or None for text alone.
    media_key: str | None
    #: The half-open range of tokens that holds all the media; empty for text alone.
    media_span: tuple[int, int]


class Chat:
    def __init__(self, name: str, processor: Any, config: Any, frames_as: str = "auto") -> None:
        self.processor = processor
        self.tokenizer = getattr(processor, "tokenizer", processor)
        if config.is_encoder_decoder or not (processor.chat_template or self.tokenizer.chat_template):
            raise InputError(
                f"{name} is not a decoder with a chat template. Use an instruction-tuned model, "
                "or wrap this one with python:MODULE:FACTORY."
            )
        if not processor.chat_template:
            self.processor = copy.copy(processor)
            self.processor.chat_template = self.tokenizer.chat_template
        forms = [form for form, kind in (("video", "video"), ("images", "image")) if self._takes(kind)]
        if frames_as != "auto" and frames_as not in forms:
            raise InputError(f"{name}: {unknown('frames_as', frames_as, forms)}")
        self.frames_as = next(iter(forms), None) if frames_as == "auto" else frames_as
        ids = (getattr(o, f"{kind}_token_id", None) for o in (config, processor) for kind in ("image", "video"))
        self._media_tokens = {token for token in ids if token is not None}
        special = {at: token.content for at, token in self.tokenizer.added_tokens_decoder.items() if token.special}
        # Reasoning tags are special tokens in some vocabularies, and the parsers need to see them.
        self._hidden_tokens = {at for at, content in special.items() if "think" not in content.lower()}
        controls = set(special.values())
        controls |= {getattr(processor, f"{kind}_token", None) for kind in ("image", "video", "audio")}
        names = sorted(str(control) for control in controls if control and len(str(control)) > 2)
        self._controls = re.compile("|".join(map(re.escape, names)) or "(?!)")

    def encode(self, content: Content, media_key: str | None = None, *, thinking: bool = True) -> Prompt:
        messages = self._messages(content)
        options: dict[str, Any] = {"add_generation_prompt": True, "tokenize": True, "return_dict": True}
        if not thinking and "enable_thinking" in str(self.processor.chat_template):
            options["enable_thinking"] = False
        if self.processor is not self.tokenizer:
            options["processor_kwargs"] = self._media_options([c for c in content if isinstance(c, FrameSet)])
        inputs = dict(self.processor.apply_chat_template(messages, return_tensors="pt", **options))
        if self.processor is self.tokenizer:
            inputs.pop("token_type_ids", None)
        tokens = inputs["input_ids"][0].tolist()
        media = [at for at, token in enumerate(tokens) if token in self._media_tokens] if media_key else []
        return Prompt(inputs, tokens, media_key, (media[0], media[-1] + 1) if media else (0, 0))

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode([token for token in tokens if token not in self._hidden_tokens])).strip()

    def dropped_text(self, content: Content) -> str | None:
        """A piece of text that the chat template leaves out, as those that read only the first piece do."""
        rendered = self.processor.apply_chat_template(self._messages(content), tokenize=False)
        pieces = (self._as_text(piece).strip() for piece in content if isinstance(piece, str))
        return next((piece for piece in pieces if piece not in rendered), None)

    def first_tokens(self, word: str) -> set[int]:
        """The tokens that a reply of this word can start with."""
        spellings = {lead + form for lead in ("", " ") for form in (word, word.lower(), word.upper())}
        firsts = {self.tokenizer.encode(spelling, add_special_tokens=False)[0] for spelling in spellings}
        return {token for token in firsts if self.tokenizer.decode([token]).strip()}

    @contextlib.contextmanager
    def preprocessing_once(self, kept: dict[tuple[str, int], Any]) -> Iterator[None]:
        """Within this, the processor takes its pixels from `kept`, or leaves them there.

        The rest of the processor runs as ever, so a prompt's tokens are the plain path's by construction.
        """
        names = [name for name in ("image_processor", "video_processor") if hasattr(self.processor, name)]
        calls = dict.fromkeys(names, 0)

        def remembering(name: str, preprocess: Any) -> Any:
            def wrapper(*args: Any, **kwargs: Any) -> Any:
                calls[name] += 1
                if (name, calls[name]) not in kept:
                    kept[name, calls[name]] = preprocess(*args, **kwargs)
                return copy.copy(kept[name, calls[name]])

            return wrapper

        parts = {name: part for name in names if (part := getattr(self.processor, name)) is not None}
        for name, part in parts.items():
            part.preprocess = remembering(name, part.preprocess)
        try:
            yield
        finally:
            for part in parts.values():
                del part.preprocess

    def _takes(self, kind: str) -> bool:
        """Whether there is a processor for this kind, and the template makes room for it."""
        if getattr(self.processor, f"{kind}_processor", None) is None:
            return False
        text = {"type": "text", "text": "?"}
        try:
            without, including = (
                self.processor.apply_chat_template([{"role": "user", "content": content}], tokenize=False)
                for content in ([text], [{"type": kind}, text])
            )
        except Exception:  # templates raise what they like for content that they do not know
            return False
        return bool(without != including)

    def _as_text(self, text: str) -> str:
        """Break up control tokens, so that `<image>` in a question or an answer is only text."""
        text = text.encode(errors="replace").decode()
        return self._controls.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    def _messages(self, content: Content) -> list[dict[str, Any]]:
        entries: list[dict[str, Any]] = []

        def add_text(text: str) -> None:
            if entries and entries[-1]["type"] == "text":
                entries[-1]["text"] += text
            else:
                entries.append({"type": "text", "text": text})

        for piece in content:
            if isinstance(piece, str):
                add_text(self._as_text(piece))
            elif self.frames_as == "video":
                entries.append({"type": "video", "video": self._padded(piece).pixels})
            else:
                for seconds, image in zip(piece.seconds, piece.images(), strict=True):
                    add_text(f"\nFrame at {clock(seconds)}: ")
                    entries.append({"type": "image", "image": image})
        if self.processor is self.tokenizer:
            return [{"role": "user", "content": "".join(entry["text"] for entry in entries)}]
        return [{"role": "user", "content": entries}]

    def _padded(self, frames: FrameSet) -> FrameSet:
        """Models that read frames in pairs reject a single one, so it is shown twice."""
        least = getattr(self.processor.video_processor, "temporal_patch_size", None) or 1
        if len(frames.seconds) >= least:
            return frames
        order = [min(index, len(frames.seconds) - 1) for index in range(least)]
        return FrameSet(frames.pixels[order], tuple(frames.seconds[i] for i in order), frames.duration_seconds)

    def _media_options(self, sets: list[FrameSet]) -> dict[str, Any]:
        if not sets:
            return {}
        if self.frames_as == "images":
            return {name: False for name in _TILING_SWITCHES if hasattr(self.processor.image_processor, name)}
        # Processors compute a time as index over rate. At 1,000 frames a second, indices are true milliseconds.
        metadata = [
            VideoMetadata(
                total_num_frames=max(1, round(frames.duration_seconds * 1000)),
                fps=1000,
                duration=frames.duration_seconds,
                frames_indices=[round(seconds * 1000) for seconds in self._padded(frames).seconds],
                height=frames.pixels.shape[2],
                width=frames.pixels.shape[3],
            )
            for frames in sets
        ]
        return {"do_sample_frames": False, "video_metadata": metadata}


def made_up_frames(count: int, height: int, width: int) -> FrameSet:
    """The same noise in every frame, for checks that need a picture but no clip."""
    noise = torch.randint(256, (1, 3, height, width), dtype=torch.uint8, generator=torch.Generator().manual_seed(0))
    return FrameSet(noise.repeat(count, 1, 1, 1), tuple(map(float, range(count))), float(count))
