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
from roomread.models.hf.content import Content, DecodedAudio, DecodedFrames, decoded
from roomread.models.hf.preprocessing import SOUND_PARTS, Handler, with_handlers
from roomread.models.hf.prompt import Prompt
from roomread.models.hf.template import DEFAULTS, ChatTemplate, Controls, Entry, text_entry
from roomread.models.hf.video_input import VideoInput
from roomread.wrappers import is_marker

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
        self._audio_processor: Any = next(filter(None, (getattr(processor, name, None) for name in SOUND_PARTS)), None)
        # Gemma 4's sizes share a processor, and the larger ones have no audio encoder.
        has_audio_encoder = self._audio_processor is not None and getattr(config, "audio_config", True) is not None
        self.accepts_audio = has_audio_encoder and bool(self.template.placeholder("audio"))
        self.sample_rate = getattr(self._audio_processor, "sampling_rate", SAMPLE_RATE)
        #: Whether it interleaves a soundtrack with its video, by time.
        self._interleaves_audio = isinstance(processor, OmniModalProcessorMixin)
        self._forms = []
        if self._takes("video") and not (self._takes("image") and _video_misfits_tower(processor, config)):
            self._forms.append("video")
        if self._takes("image"):
            self._forms.append("images")
        if frames_as != "auto" and frames_as not in self._forms:
            raise InputError(f"{name}: {unknown('frames_as', frames_as, self._forms)}")
        self.frames_as = next(iter(self._forms), None) if frames_as == "auto" else frames_as
        self.picture_tokens = _token_ids(("image", "video"), config, processor)
        self.sound_tokens = _token_ids(("audio",), config, processor)
        special = {at: token.content for at, token in self.tokenizer.added_tokens_decoder.items() if token.special}
        # The markers of reasoning and answers are special tokens in some vocabularies, and the parsers need them.
        self._hidden_tokens = {at for at, content in special.items() if not is_marker(content)}
        markers = self.template.markers
        self._own_markers = markers if markers and not markers.are_known_by_form else None
        #: The hidden tokens that are needed to find those markers, with their text.
        self._marker_tokens = {
            at: special[at] for at in self._hidden_tokens if self._own_markers and self._own_markers.hold(special[at])
        }
        self._hidden_tokens -= self._marker_tokens.keys()
        controls = set(special.values())
        controls |= {getattr(processor, f"{kind}_token", None) for kind in ("image", "video", "audio")}
        names = sorted(str(control) for control in controls if control and len(str(control)) > 2)
        self._controls = re.compile("|".join(map(re.escape, names)) or "(?!)")

    @functools.cached_property
    def video_input(self) -> VideoInput:
        return VideoInput(self.processor)

    def encode(self, content: Content, controls: Controls = DEFAULTS) -> Prompt:
        """A whole prompt with its pixels, as the plain path takes it."""
        inputs = self.tensors(decoded(content), controls)
        pictures = sum(len(piece.keys) for piece in content if isinstance(piece, DecodedFrames))
        return Prompt(inputs, inputs["input_ids"][0].tolist(), picture_count=pictures)

    def decode(self, tokens: Sequence[int]) -> str:
        """A reply's text, in which a parser can tell the reasoning from the answer without the model."""
        text = str(self.tokenizer.decode([token for token in tokens if token not in self._hidden_tokens])).strip()
        if self._own_markers is None:
            return text
        reasoning, answer = self._own_markers.split(text)
        for token in self._marker_tokens.values():
            answer = answer.replace(token, "")
        return (reasoning + answer).strip()

    def first_tokens(self, word: str) -> set[int]:
        """The tokens that a reply of this word can start with."""
        spellings = {lead + form for lead in ("", " ") for form in (word, word.lower(), word.upper())}
        firsts = {self.tokenizer.encode(spelling, add_special_tokens=False)[0] for spelling in spellings}
        return {token for token in firsts if self.tokenizer.decode([token]).strip()}

    def reply_tokens(self, reply: str, stops: Collection[int], controls: Controls = DEFAULTS) -> list[int]:
        """A reply as the model would write it after a prompt, up to the token that ends it."""
        text = self.template.reply_text(self.as_text(reply), controls)
        tokens = self.tokenizer.encode(text, add_special_tokens=False)
        for position, token in enumerate(tokens):
            if token in stops:
                return list(tokens[: position + 1])
        end = self.template.end_token
        return [*tokens, self.tokenizer.eos_token_id if end is None else end]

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
        entries = self._entries(content)
        if controls.system:
            controls = Controls(self.as_text(controls.system), controls.thinking)
        messages = self.template.messages(entries, controls.system)
        options = self.template.options(controls)
        if self.processor is self.tokenizer:
            inputs = self._apply(self.tokenizer, messages, options)
            inputs.pop("token_type_ids", None)
            return inputs
        processor = with_handlers(self.processor, handlers or {})
        if self._interleaves_audio:
            return self._with_interleaved_audio(processor, content, entries, self.template.render(entries, controls))
        if self.template.would_move(entries):
            # The messages still bring the media, and the text is the one with each part in its place.
            options = {"chat_template": "{{ rendered }}", "rendered": self.template.render(entries, controls)}
        return self._apply(processor, messages, {**options, "processor_kwargs": self._media_options(content)})

    def shows_as_video(self, content: Content) -> bool:
        """Whether the frames go as a video.

        A prompt cannot mix forms, so with any still image they all go as images.
        """
        has_stills = any(isinstance(piece, DecodedFrames) and piece.stills for piece in content)
        return self.frames_as == "video" and not (has_stills and "images" in self._forms)

    def as_text(self, text: str) -> str:
        """Break up control tokens, so that `<image>` in a question or an answer is only text."""
        text = text.encode(errors="replace").decode()
        return self._controls.sub(lambda match: f"{match[0][0]}\u200b{match[0][1:]}", text)

    def _takes(self, kind: str) -> bool:
        return getattr(self.processor, f"{kind}_processor", None) is not None and bool(self.template.placeholder(kind))

    @staticmethod
    def _apply(processor: Any, messages: Sequence[Any], options: Mapping[str, Any]) -> dict[str, Any]:
        return dict(
            processor.apply_chat_template(messages, tokenize=True, return_dict=True, return_tensors="pt", **options)
        )

    def _with_interleaved_audio(
        self, processor: Any, content: Content, entries: Sequence[Entry], text: str
    ) -> dict[str, Any]:
        """apply_chat_template takes a soundtrack only from a file, so the processor is called directly."""
        media = self._media_options(content)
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
        inputs = processor(
            text=text,
            images=[entry["image"] for entry in entries if entry["type"] == "image"] or None,
            videos=[entry["video"] for entry in entries if entry["type"] == "video"] or None,
            audio=waveforms or None,
            return_tensors="pt",
            **media,
        )
        return {**inputs, **({"use_audio_in_video": True} if interleaved else {})}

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
        visuals = [piece for piece in content if isinstance(piece, DecodedFrames)]
        if not visuals:
            return {}
        if self.shows_as_video(content):
            return self.video_input.options(visuals)
        return {name: False for name in _TILING_SWITCHES if hasattr(self.processor.image_processor, name)}


def _video_misfits_tower(processor: Any, config: Any) -> bool:
    """Whether only images are resized to what the vision tower takes. InternVL3.5 was published so."""
    tower = getattr(getattr(config, "vision_config", None), "image_size", None)
    if tower is None:
        return False
    height = tower if isinstance(tower, int) else tower[0]
    image_height, video_height = (
        (getattr(part, "size", None) or {}).get("height")
        for part in (processor.image_processor, processor.video_processor)
    )
    return bool(image_height == height and video_height not in (None, height))


def _token_ids(kinds: Sequence[str], config: Any, processor: Any) -> list[int]:
    """The placeholder tokens that the model fills with features.

    Gemma's processor uses the same name for another token.
    """
    for owner in (config, processor):
        if found := [at for kind in kinds if (at := getattr(owner, f"{kind}_token_id", None)) is not None]:
            return found
    return []
