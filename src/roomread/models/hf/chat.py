"""From text, frames and sound to a model's input tensors, through its own chat template."""

import copy
import itertools
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any, NamedTuple

from transformers.processing_utils import OmniModalProcessorMixin
from transformers.video_utils import VideoMetadata

from roomread.errors import InputError, unknown
from roomread.media import SAMPLE_RATE, FrameSet
from roomread.media.sampler import frame_at
from roomread.media.video import caption
from roomread.models.hf.content import Content, DecodedAudio, DecodedFrames, decoded
from roomread.models.hf.preprocessing import SOUND_PARTS, Handler, with_handlers
from roomread.models.hf.prompt import Prompt
from roomread.request import Request
from roomread.wrappers import is_marker, unclosed_marker

# These options are meant for documents, and would cut every frame into a dozen tiles.
_TILING_SWITCHES = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan")
_THINKING_SWITCHES = ("enable_thinking", "thinking")


class Controls(NamedTuple):
    """What shapes a prompt beside its content."""

    system: str | None = None
    thinking: bool | None = None

    @classmethod
    def of(cls, request: Request) -> "Controls":
        """A request's controls.

        Thinking is off where likelihoods are wanted, since they are read at the first token.
        """
        return cls(request.decoding.system, False if request.choices else request.decoding.thinking)


DEFAULTS = Controls()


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
        self._audio_processor: Any = next(filter(None, (getattr(processor, name, None) for name in SOUND_PARTS)), None)
        # Gemma 4's sizes share a processor, and the larger ones have no audio encoder.
        has_audio_encoder = self._audio_processor is not None and getattr(config, "audio_config", True) is not None
        self.accepts_audio = has_audio_encoder and self._has_room_for("audio")
        self.sample_rate = getattr(self._audio_processor, "sampling_rate", SAMPLE_RATE)
        #: Whether it interleaves a soundtrack with its video, by time.
        self._interleaves_audio = isinstance(processor, OmniModalProcessorMixin)
        self._forms = [
            form
            for form, kind in (("video", "video"), ("images", "image"))
            if getattr(processor, f"{kind}_processor", None) is not None and self._has_room_for(kind)
        ]
        if frames_as != "auto" and frames_as not in self._forms:
            raise InputError(f"{name}: {unknown('frames_as', frames_as, self._forms)}")
        self.frames_as = next(iter(self._forms), None) if frames_as == "auto" else frames_as
        self.picture_tokens = _token_ids(("image", "video"), config, processor)
        self.sound_tokens = _token_ids(("audio",), config, processor)
        special = {at: token.content for at, token in self.tokenizer.added_tokens_decoder.items() if token.special}
        # The markers of reasoning and answers are special tokens in some vocabularies, and the parsers need them.
        self._hidden_tokens = {at for at, content in special.items() if not is_marker(content)}
        controls = set(special.values())
        controls |= {getattr(processor, f"{kind}_token", None) for kind in ("image", "video", "audio")}
        names = sorted(str(control) for control in controls if control and len(str(control)) > 2)
        self._controls = re.compile("|".join(map(re.escape, names)) or "(?!)")
        #: The chat template's variable that turns thinking on and off, if it has one.
        self.thinking_switch = next(filter(self._is_switch, _THINKING_SWITCHES), None)
        self._open_markers: dict[bool | None, str | None] = {}

    def open_marker(self, thinking: bool | None) -> str | None:
        """The marker with which the template itself opens the reasoning, if it does."""
        if thinking not in self._open_markers:
            ending = self._rendered(["\0"], Controls(thinking=thinking)).rpartition("\0")[2]
            self._open_markers[thinking] = unclosed_marker(ending)
        return self._open_markers[thinking]

    def encode(self, content: Content, controls: Controls = DEFAULTS) -> Prompt:
        """A whole prompt with its pixels, as the plain path takes it."""
        inputs = self.tensors(decoded(content), controls)
        pictures = sum(len(piece.keys) for piece in content if isinstance(piece, DecodedFrames))
        return Prompt(inputs, inputs["input_ids"][0].tolist(), picture_count=pictures)

    def decode(self, tokens: Sequence[int]) -> str:
        return str(self.tokenizer.decode([token for token in tokens if token not in self._hidden_tokens])).strip()

    def dropped_text(self, content: Content, controls: Controls = DEFAULTS) -> str | None:
        """A piece of text that the chat template leaves out, as those that read only the first piece do."""
        rendered = self._rendered(content, controls)
        pieces = (self._as_text(piece).strip() for piece in (controls.system, *content) if isinstance(piece, str))
        return next((piece for piece in pieces if piece not in rendered), None)

    def first_tokens(self, word: str) -> set[int]:
        """The tokens that a reply of this word can start with."""
        spellings = {lead + form for lead in ("", " ") for form in (word, word.lower(), word.upper())}
        firsts = {self.tokenizer.encode(spelling, add_special_tokens=False)[0] for spelling in spellings}
        return {token for token in firsts if self.tokenizer.decode([token]).strip()}

    def reply_tokens(self, reply: str, stops: Collection[int]) -> list[int]:
        """A reply as the chat template writes it after a prompt, up to the token that ends it."""
        asked, text = self._messages(["?"]), self._as_text(reply)
        said = {
            "role": "assistant",
            "content": text if self.processor is self.tokenizer else [{"type": "text", "text": text}],
        }
        before = self.processor.apply_chat_template(asked, tokenize=False, add_generation_prompt=True)
        whole = self.processor.apply_chat_template([*asked, said], tokenize=False)
        tokens = self.tokenizer.encode(
            whole[len(before) :] if whole.startswith(before) else text, add_special_tokens=False
        )
        end = next((at for at, token in enumerate(tokens) if token in stops), None)
        return [*tokens, self.tokenizer.eos_token_id] if end is None else tokens[: end + 1]

    def spellings(self, word: str) -> set[tuple[int, ...]]:
        """The tokens of a reply of this word, as it is written and with a capital."""
        forms = {word, word[:1].upper() + word[1:]}
        return {tuple(self.tokenizer.encode(form, add_special_tokens=False)) for form in forms}

    def by_first_token(self, choices: Sequence[str]) -> bool:
        """Whether each choice is a token of its own, so that one pass gives all their likelihoods."""
        firsts = list(map(self.first_tokens, choices))
        are_single = all(len(self.tokenizer.encode(choice, add_special_tokens=False)) == 1 for choice in choices)
        return are_single and all(firsts) and len(set().union(*firsts)) == sum(map(len, firsts))

    def tensors(
        self, content: Content, controls: Controls = DEFAULTS, *, handlers: Mapping[str, Handler] | None = None
    ) -> dict[str, Any]:
        """Run the processor. `handlers` replace its components of the same names."""
        options, messages = self._template_options(controls), self._messages(content, controls.system)
        media, processor = self._media_options(content), self.processor
        if processor is not self.tokenizer:
            processor = with_handlers(processor, handlers or {})
            if self._interleaves_audio:
                return self._with_interleaved_audio(processor, content, messages, options, media)
            options["processor_kwargs"] = media
        inputs = dict(
            processor.apply_chat_template(messages, tokenize=True, return_dict=True, return_tensors="pt", **options)
        )
        if self.processor is self.tokenizer:
            inputs.pop("token_type_ids", None)
        return inputs

    def _template_options(self, controls: Controls) -> dict[str, Any]:
        is_switched = self.thinking_switch and controls.thinking is not None
        return {
            "add_generation_prompt": True,
            **({str(self.thinking_switch): controls.thinking} if is_switched else {}),
        }

    def _rendered(self, content: Content, controls: Controls) -> str:
        messages = self._messages(content, controls.system)
        return str(self.processor.apply_chat_template(messages, tokenize=False, **self._template_options(controls)))

    def _is_switch(self, name: str) -> bool:
        if name not in str(self.processor.chat_template):
            return False
        options = {"tokenize": False, "add_generation_prompt": True}
        on, off = (
            self.processor.apply_chat_template(self._messages(["?"]), **options, **{name: is_on})
            for is_on in (True, False)
        )
        return bool(on != off)

    def _with_interleaved_audio(
        self,
        processor: Any,
        content: Content,
        messages: list[dict[str, Any]],
        options: dict[str, Any],
        media: dict[str, Any],
    ) -> dict[str, Any]:
        """apply_chat_template takes a soundtrack only from a file, so the processor is called directly."""
        waveforms, owners, videos = [], [], 0
        for piece in content:
            videos += isinstance(piece, DecodedFrames)
            if isinstance(piece, DecodedAudio):
                waveforms.append(piece.samples)
                owners.append(videos - 1 if self._is_interleaved(piece, content) else None)
        if waveforms:
            # By default, the feature extractor silently truncates audio at 30 s.
            hop = self._audio_processor.hop_length
            media["audio_kwargs"] = {"max_length": (max(map(len, waveforms)) // hop + 4) * hop, "truncation": False}
        if interleaved := any(owner is not None for owner in owners):
            media |= {"load_audio_from_video": True, "audio_from_video_indices": owners}
        given = {kind: [e[kind] for e in messages[-1]["content"] if e["type"] == kind] for kind in ("image", "video")}
        inputs = processor(
            text=self.processor.apply_chat_template(messages, tokenize=False, **options),
            images=given["image"] or None,
            videos=given["video"] or None,
            audio=waveforms or None,
            return_tensors="pt",
            **media,
        )
        return {**inputs, **({"use_audio_in_video": True} if interleaved else {})}

    def shows_as_video(self, content: Content) -> bool:
        """Whether the frames go as a video.

        A prompt cannot mix forms, so with any still image they all go as images.
        """
        has_stills = any(isinstance(piece, DecodedFrames) and piece.stills for piece in content)
        return self.frames_as == "video" and not (has_stills and "images" in self._forms)

    def _is_interleaved(self, piece: DecodedAudio, content: Content) -> bool:
        return piece.is_soundtrack and self._interleaves_audio and self.shows_as_video(content)

    def _has_room_for(self, kind: str) -> bool:
        text = {"type": "text", "text": "?"}
        try:
            without, including = (
                self.processor.apply_chat_template([{"role": "user", "content": content}], tokenize=False)
                for content in ([text], [{"type": kind}, text])
            )
        except Exception:  # a template may raise any error for content that it does not know
            return False
        return bool(without != including)

    def _as_text(self, text: str) -> str:
        """Break up control tokens, so that `<image>` in a question or an answer is only text."""
        text = text.encode(errors="replace").decode()
        return self._controls.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    def _messages(self, content: Content, system: str | None = None) -> list[dict[str, Any]]:
        if system:
            return [{**self._messages([system])[0], "role": "system"}, *self._messages(content)]
        entries: list[dict[str, Any]] = []

        def add_text(text: str) -> None:
            if entries and entries[-1]["type"] == "text":
                entries[-1]["text"] += text
            else:
                entries.append({"type": "text", "text": text})

        as_video = self.shows_as_video(content)
        for piece in content:
            if isinstance(piece, str):
                add_text(self._as_text(piece))
            elif isinstance(piece, DecodedAudio):
                if not self._is_interleaved(piece, content):
                    entries.append({"type": "audio", "audio": piece.samples})
            elif as_video:
                entries.append({"type": "video", "video": self._fitted(piece.frames).pixels})
            else:
                for seconds, image in zip(piece.frames.seconds, piece.images or piece.frames.images(), strict=True):
                    if piece.timed:
                        add_text(caption(seconds))
                    entries.append({"type": "image", "image": image})
        if self.processor is self.tokenizer:
            return [{"role": "user", "content": "".join(entry["text"] for entry in entries)}]
        return [{"role": "user", "content": entries}]

    def _fitted(self, frames: FrameSet) -> FrameSet:
        times, count = frames.seconds, len(frames.seconds)
        order = list(range(count))
        if self._interleaves_audio and count > 2:
            # These processors take a frame rate and not times, so uneven frames would drift from the sound.
            slack = min(later - earlier for earlier, later in itertools.pairwise(times)) / 2
            times = tuple(times[0] + (times[-1] - times[0]) * at / (count - 1) for at in order)
            order = [frame_at(frames.seconds, seconds + slack) for seconds in times]
        # Models that read frames in pairs reject a single one, so it is shown twice.
        extra = max(0, (getattr(self.processor.video_processor, "temporal_patch_size", None) or 1) - count)
        if not extra and order == list(range(count)):
            return frames
        return FrameSet(frames.pixels[order + order[-1:] * extra], times + times[-1:] * extra, frames.duration_seconds)

    def _media_options(self, content: Content) -> dict[str, Any]:
        sets = [piece.frames for piece in content if isinstance(piece, DecodedFrames)]
        if not sets:
            return {}
        if not self.shows_as_video(content):
            return {name: False for name in _TILING_SWITCHES if hasattr(self.processor.image_processor, name)}
        # Processors compute a time as index over rate. At 1,000 frames a second, indices are true milliseconds.
        metadata = [
            VideoMetadata(
                total_num_frames=max(1, round(frames.duration_seconds * 1000)),
                fps=1000,
                duration=frames.duration_seconds,
                frames_indices=[round(seconds * 1000) for seconds in self._fitted(frames).seconds],
                height=frames.pixels.shape[2],
                width=frames.pixels.shape[3],
            )
            for frames in sets
        ]
        options = {"do_sample_frames": False, "video_metadata": metadata}
        if self._interleaves_audio:  # these ignore the metadata, and would assume a rate
            times = sets[0].seconds
            options["fps"] = (len(times) - 1) / (times[-1] - times[0]) if times[-1] > times[0] else 1.0
        return options


def _token_ids(kinds: Sequence[str], config: Any, processor: Any) -> list[int]:
    """The placeholder tokens that the model fills with features.

    Gemma's processor uses the same name for another token.
    """
    for owner in (config, processor):
        if found := [at for kind in kinds if (at := getattr(owner, f"{kind}_token_id", None)) is not None]:
            return found
    return []
