"""From text, frames and sound to a model's input tensors, through its own chat template."""

import copy
import functools
import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from transformers.processing_utils import OmniModalProcessorMixin

from roomread.errors import InputError, unknown
from roomread.media import SAMPLE_RATE
from roomread.media.video import caption
from roomread.models.hf.content import Content, DecodedAudio, DecodedFrames, decoded, frames_in
from roomread.models.hf.preprocessing import SOUND_PARTS, Handler, with_handlers
from roomread.models.hf.prompt import Prompt
from roomread.models.hf.reply_decoding import ReplyDecoder, special_tokens
from roomread.models.hf.template import DEFAULTS, ChatTemplate, Controls, Entry, text_entry
from roomread.models.hf.video_input import VideoInput

# These options are meant for documents, and would cut every frame into a dozen tiles.
_TILING_SWITCHES = ("do_image_splitting", "crop_to_patches", "do_pan_and_scan")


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
        self.template = ChatTemplate(self.processor)
        self._reply_decoder = ReplyDecoder(self.tokenizer, self.template.markers)
        self._control_tokens = _control_token_pattern(processor, self.tokenizer)

        self._frame_forms = self._supported_frame_forms(config)
        #: `video` or `images`, or None for a model that takes neither.
        self.frames_as = self._choose_frame_form(name, frames_as)
        self.picture_tokens = _placeholder_tokens(("image", "video"), config, processor)

        self._audio_processor = _audio_processor_of(processor)
        # Gemma 4's sizes share a processor, and the larger ones have no audio encoder.
        has_audio_encoder = self._audio_processor is not None and getattr(config, "audio_config", True) is not None
        self.accepts_audio = has_audio_encoder and bool(self.template.placeholder("audio"))
        self.sample_rate = getattr(self._audio_processor, "sampling_rate", SAMPLE_RATE)
        self.sound_tokens = _placeholder_tokens(("audio",), config, processor)
        #: Whether it interleaves a soundtrack with its video, by time.
        self._interleaves_audio = isinstance(processor, OmniModalProcessorMixin)

    @functools.cached_property
    def video_input(self) -> VideoInput:
        return VideoInput(self.processor)

    def encode(self, content: Content, controls: Controls = DEFAULTS) -> Prompt:
        """A whole prompt with its pixels, as the plain path takes it."""
        inputs = self.tensors(decoded(content), controls)
        picture_count = sum(len(piece.keys) for piece in frames_in(content))
        return Prompt(inputs, inputs["input_ids"][0].tolist(), picture_count=picture_count)

    def decode(self, tokens: Sequence[int]) -> str:
        """A reply's text, in which a parser can tell the reasoning from the answer without the model."""
        return self._reply_decoder.decode(tokens)

    def tokenize(self, text: str) -> list[int]:
        """A text's own tokens, without those that open or end a sequence."""
        return self.tokenizer.encode(text, add_special_tokens=False)

    def first_tokens(self, word: str) -> set[int]:
        """The tokens that a reply of this word can start with."""
        tokens = set()
        for form in (word, word.lower(), word.upper()):
            tokens.add(self.tokenize(form)[0])
            tokens.add(self.tokenize(f" {form}")[0])
        return {token for token in tokens if self.tokenizer.decode([token]).strip()}

    def reply_tokens(self, reply: str, stops: Collection[int], controls: Controls = DEFAULTS) -> list[int]:
        """A reply as the model would write it after a prompt, up to the token that ends it."""
        text = self.template.reply_text(self.as_text(reply), controls)
        tokens = self.tokenize(text)
        for position, token in enumerate(tokens):
            if token in stops:
                return list(tokens[: position + 1])
        end = self.template.end_token
        return [*tokens, self.tokenizer.eos_token_id if end is None else end]

    def spellings(self, word: str) -> set[tuple[int, ...]]:
        """The tokens of a reply of this word, as it is written and with a capital."""
        forms = {word, word[:1].upper() + word[1:]}
        return {tuple(self.tokenize(form)) for form in forms}

    def are_single_tokens(self, choices: Sequence[str]) -> bool:
        """Whether each choice is a token of its own, so that one pass gives all their likelihoods."""
        taken: set[int] = set()
        for choice in choices:
            first_tokens = self.first_tokens(choice)
            if len(self.tokenize(choice)) != 1 or not first_tokens or first_tokens & taken:
                return False
            taken |= first_tokens
        return True

    def tensors(
        self, content: Content, controls: Controls = DEFAULTS, *, handlers: Mapping[str, Handler] | None = None
    ) -> dict[str, Any]:
        """Run the processor. `handlers` replace its components of the same names."""
        entries = self._entries(content)
        if controls.system:
            controls = Controls(self.as_text(controls.system), controls.thinking)
        messages = self.template.messages(entries, controls.system)
        options = self.template.options(controls)
        if self.processor is self.tokenizer:
            inputs = _apply_template(self.tokenizer, messages, options)
            inputs.pop("token_type_ids", None)
            return inputs
        processor = with_handlers(self.processor, handlers or {})
        if self._interleaves_audio:
            return self._with_interleaved_audio(processor, content, entries, self.template.render(entries, controls))
        if self.template.would_move(entries):
            # The messages still bring the media, and the text is the one with each part in its place.
            options = {"chat_template": "{{ rendered }}", "rendered": self.template.render(entries, controls)}
        return _apply_template(processor, messages, {**options, "processor_kwargs": self._media_options(content)})

    def shows_as_video(self, content: Content) -> bool:
        """Whether the frames go as a video.

        A prompt cannot mix forms, so with any still image they all go as images.
        """
        has_stills = any(piece.stills for piece in frames_in(content))
        return self.frames_as == "video" and not (has_stills and "images" in self._frame_forms)

    def as_text(self, text: str) -> str:
        """Break up control tokens, so that `<image>` in a question or an answer is only text."""
        text = text.encode(errors="replace").decode()
        return self._control_tokens.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    def _takes(self, kind: str) -> bool:
        return getattr(self.processor, f"{kind}_processor", None) is not None and bool(self.template.placeholder(kind))

    def _supported_frame_forms(self, config: Any) -> list[str]:
        """The forms in which the model takes frames, the preferred one first."""
        forms = []
        takes_images = self._takes("image")
        if self._takes("video") and not (takes_images and _video_misfits_tower(self.processor, config)):
            forms.append("video")
        if takes_images:
            forms.append("images")
        return forms

    def _choose_frame_form(self, name: str, asked: str) -> str | None:
        if asked == "auto":
            return self._frame_forms[0] if self._frame_forms else None
        if asked not in self._frame_forms:
            raise InputError(f"{name}: {unknown('frames_as', asked, self._frame_forms)}")
        return asked

    def _with_interleaved_audio(
        self, processor: Any, content: Content, entries: Sequence[Entry], text: str
    ) -> dict[str, Any]:
        """apply_chat_template takes a soundtrack only from a file, so the processor is called directly."""
        options = self._media_options(content)
        waveforms = [piece.samples for piece in content if isinstance(piece, DecodedAudio)]
        if waveforms:
            # By default, the feature extractor silently truncates audio at 30 s.
            hop = self._audio_processor.hop_length
            longest = max(len(samples) for samples in waveforms)
            options["audio_kwargs"] = {"max_length": (longest // hop + 4) * hop, "truncation": False}
        video_indices = self._video_of_each_sound(content)
        is_interleaved = any(index is not None for index in video_indices)
        if is_interleaved:
            options |= {"load_audio_from_video": True, "audio_from_video_indices": video_indices}
        inputs = processor(
            text=text,
            images=[entry["image"] for entry in entries if entry["type"] == "image"] or None,
            videos=[entry["video"] for entry in entries if entry["type"] == "video"] or None,
            audio=waveforms or None,
            return_tensors="pt",
            **options,
        )
        if is_interleaved:
            return {**inputs, "use_audio_in_video": True}
        return dict(inputs)

    def _video_of_each_sound(self, content: Content) -> list[int | None]:
        """The index of the video that a sound is interleaved with, or None for one that stands alone."""
        indices = []
        last_video = -1
        for piece in content:
            if isinstance(piece, DecodedFrames):
                last_video += 1
            elif isinstance(piece, DecodedAudio):
                indices.append(last_video if self._is_interleaved(piece, content) else None)
        return indices

    def _is_interleaved(self, piece: DecodedAudio, content: Content) -> bool:
        return piece.is_soundtrack and self._interleaves_audio and self.shows_as_video(content)

    def _entries(self, content: Content) -> list[Entry]:
        entries: list[Entry] = []

        def add_text(text: str) -> None:
            if entries and entries[-1]["type"] == "text":
                entries[-1]["text"] += text
            else:
                entries.append(text_entry(text))

        as_video = self.shows_as_video(content)
        for piece in content:
            if isinstance(piece, str):
                add_text(self.as_text(piece))
            elif isinstance(piece, DecodedAudio):
                if not self._is_interleaved(piece, content):
                    entries.append({"type": "audio", "audio": piece.samples})
            elif as_video:
                entries.append({"type": "video", "video": self.video_input.fitted(piece).pixels})
            else:
                for seconds, image in zip(piece.frames.seconds, piece.images or piece.frames.images(), strict=True):
                    if piece.timed:
                        add_text(caption(seconds))
                    entries.append({"type": "image", "image": image})
        return entries

    def _media_options(self, content: Content) -> dict[str, Any]:
        visuals = frames_in(content)
        if not visuals:
            return {}
        if self.shows_as_video(content):
            return self.video_input.options(visuals)
        return {name: False for name in _TILING_SWITCHES if hasattr(self.processor.image_processor, name)}


def _apply_template(processor: Any, messages: Sequence[Any], options: Mapping[str, Any]) -> dict[str, Any]:
    inputs = processor.apply_chat_template(messages, tokenize=True, return_dict=True, return_tensors="pt", **options)
    return dict(inputs)


def _audio_processor_of(processor: Any) -> Any:
    for name in SOUND_PARTS:
        if getattr(processor, name, None):
            return getattr(processor, name)
    return None


def _control_token_pattern(processor: Any, tokenizer: Any) -> re.Pattern[str]:
    """Matches the special tokens and the placeholders of media."""
    tokens = list(special_tokens(tokenizer).values())
    tokens += [str(getattr(processor, f"{kind}_token", None) or "") for kind in ("image", "video", "audio")]
    texts = sorted({token for token in tokens if len(token) > 2})
    matches_nothing = "(?!)"
    return re.compile("|".join(re.escape(text) for text in texts) or matches_nothing)


def _video_misfits_tower(processor: Any, config: Any) -> bool:
    """Whether only images are resized to what the vision tower takes. InternVL3.5 was published so."""
    tower_size = getattr(getattr(config, "vision_config", None), "image_size", None)
    if tower_size is None:
        return False
    tower_height = tower_size if isinstance(tower_size, int) else tower_size[0]
    images_fit = _resized_height(processor.image_processor) == tower_height
    return images_fit and _resized_height(processor.video_processor) not in (None, tower_height)


def _resized_height(component: Any) -> int | None:
    size = getattr(component, "size", None) or {}
    return size.get("height")


def _placeholder_tokens(kinds: Sequence[str], config: Any, processor: Any) -> list[int]:
    """The tokens that the model fills with features.

    The configuration comes first, since Gemma's processor uses the same name for another token.
    """
    for source in (config, processor):
        token_ids = [getattr(source, f"{kind}_token_id", None) for kind in kinds]
        known = [token_id for token_id in token_ids if token_id is not None]
        if known:
            return known
    return []
