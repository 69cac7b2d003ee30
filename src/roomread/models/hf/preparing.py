"""The prepare stage for a transformers model: prompts in which each picture is decoded and preprocessed once."""

import itertools
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import torch
from transformers.image_utils import make_flat_list_of_images

from roomread.io import digest
from roomread.media.lru import LRUCache
from roomread.media.video import to_image
from roomread.models.hf import internals, preprocessing
from roomread.models.hf.chat import Chat
from roomread.models.hf.content import Content, DecodedAudio, DecodedFrames, decoded, made_up_frames, pictures_key
from roomread.models.hf.devices import moved
from roomread.models.hf.feature_cache import FeatureCache
from roomread.models.hf.preprocessing import PICTURE_PARTS, SOUND_PARTS, Handler
from roomread.models.hf.prompt import Pictures, Prompt, Segment, is_per_token, is_pixels, is_sound
from roomread.models.hf.template import DEFAULTS, Controls

Preprocess = Callable[[Any], Any]


class PromptMaker:
    """Makes prompts from requests. It is thread-safe as long as no two threads share a cache."""

    def __init__(self, chat: Chat, model: Any, feature_cache: FeatureCache | None = None) -> None:
        self._chat, self._dtype, self._feature_cache = chat, model.dtype, feature_cache
        # A model that cannot take features must be given all of a prompt's pixels together.
        self._axes: dict[str, int] | None = None if internals.takes_features(model) else {}
        self._lock = threading.Lock()

    def make(self, content: Content, cache: LRUCache, controls: Controls = DEFAULTS) -> Prompt:
        visuals = [piece for piece in content if isinstance(piece, DecodedFrames)]
        audio_key = digest([piece.key for piece in content if isinstance(piece, DecodedAudio)])
        calls = itertools.count()

        def sound(preprocess: Preprocess, samples: Any) -> Any:
            return cache.get_or_make(("sound", audio_key, next(calls)), lambda: preprocess(samples))

        def write(shown: Content, pictures: Handler) -> dict[str, Any]:
            handlers = {**dict.fromkeys(SOUND_PARTS, sound), **dict.fromkeys(PICTURE_PARTS, pictures)}
            return self._chat.tensors(shown, controls, handlers=handlers)

        pictures: list[Pictures] = []
        if not visuals:
            inputs = write(content, lambda preprocess, media: preprocess(media))
        elif self._are_stills(visuals, content):
            inputs, pictures = self._with_stills(content, cache, write)
        else:
            inputs, pictures = self._with_whole(content, cache, write)
        tokens = inputs["input_ids"][0].tolist()
        segments = _picture_segments(_places(inputs, self._chat.picture_tokens, "frames"), pictures) if visuals else []
        if any(isinstance(piece, DecodedAudio) for piece in content):
            at = _places(inputs, self._chat.sound_tokens, "sound")
            tensors = {name: value for name, value in inputs.items() if is_sound(name)}
            segments.append(Segment(at[0], at[-1] + 1, audio_key, sound=tensors))
        light = {name: value for name, value in inputs.items() if not is_pixels(name)}
        return Prompt(light, tokens, tuple(segments), sum(len(each.keys) for each in visuals))

    def _are_stills(self, visuals: Sequence[DecodedFrames], content: Content) -> bool:
        """Whether the pictures can be taken one by one. Those of one size take the same number of tokens each."""
        if self._chat.shows_as_video(content) or len({each.frames.pixels.shape[1:] for each in visuals}) > 1:
            return False

        def learn(preprocess: Preprocess, pictures: Any) -> Any:
            self._axes = preprocessing.learn_axes(preprocess, pictures)
            return preprocess(pictures)

        with self._lock:
            if self._axes is None:
                self._axes = {}
                pair = decoded([made_up_frames(2, 64, 96, stills=True), "?"])
                self._chat.tensors(pair, handlers={"image_processor": learn})
            return bool(self._axes)

    def _with_stills(
        self, content: Content, cache: LRUCache, write: Callable[[Content, Handler], dict[str, Any]]
    ) -> tuple[dict[str, Any], list[Pictures]]:
        keys, axes = [key for each in content if isinstance(each, DecodedFrames) for key in each.keys], self._axes or {}
        known = {key: found for key in dict.fromkeys(keys) if (found := self._find(key, 1, cache, axes))}
        new: dict[str, Any] = {}

        def shown(visuals: DecodedFrames) -> DecodedFrames:
            places = [at for at, key in enumerate(visuals.keys) if key not in known]
            images = dict(zip(places, map(to_image, visuals.decode(places)), strict=True))
            black = to_image(visuals.frames.pixels[0])
            return replace(visuals, images=tuple(images.get(at, black) for at in range(len(visuals.keys))))

        def one_by_one(preprocess: Preprocess, pictures: Any) -> Any:
            for key, picture in zip(keys, make_flat_list_of_images(pictures), strict=True):
                if key not in known:
                    new[key] = preprocess([picture])
                    known[key] = Pictures(key, 1, [preprocessing.without_pixels(new[key])], axes=axes)
            return preprocessing.joined([known[key].outline[0] for key in keys], axes, pixels=False)

        inputs = write([shown(piece) if isinstance(piece, DecodedFrames) else piece for piece in content], one_by_one)
        for key, output in new.items():
            known[key].inputs = moved({name: output[name] for name in inputs.keys() & output}, "cpu", self._dtype)
            cache.put(key, known[key])
        return inputs, [known[key] for key in keys]

    def _with_whole(
        self, content: Content, cache: LRUCache, write: Callable[[Content, Handler], dict[str, Any]]
    ) -> tuple[dict[str, Any], list[Pictures]]:
        key, count = pictures_key(content), sum(len(each.keys) for each in content if isinstance(each, DecodedFrames))
        if known := self._find(key, count, cache):
            outputs = iter(known.outline)
            return write(content, lambda preprocess, pictures: next(outputs)), [known]
        outline = []

        def recording(preprocess: Preprocess, pictures: Any) -> Any:
            outline.append(preprocessing.without_pixels(output := preprocess(pictures)))
            return output

        inputs = write(decoded(content), recording)
        own = {name: value for name, value in inputs.items() if not is_per_token(name) and not is_sound(name)}
        return inputs, [cache.put(key, Pictures(key, count, outline, moved(own, "cpu", self._dtype)))]

    def _find(self, key: str, count: int, cache: LRUCache, axes: Mapping[str, int] | None = None) -> Pictures | None:
        if found := cache.get(key):
            return found
        if self._feature_cache and (stored := self._feature_cache.load(key)):
            features, outline = stored
            return cache.put(key, Pictures(key, count, outline, features=features, axes=axes))
        return None


def _picture_segments(places: list[int], pictures: Sequence[Pictures]) -> list[Segment]:
    each, rest = divmod(len(places), len(pictures))
    if rest:
        raise ValueError("pictures of one size take different numbers of tokens")
    spans = zip(places[::each], places[each - 1 :: each], pictures, strict=True)
    return [Segment(first, last + 1, own.key, own) for first, last, own in spans]


def _places(inputs: Mapping[str, Any], wanted: Sequence[int], what: str) -> list[int]:
    if not (places := torch.isin(inputs["input_ids"][0], torch.tensor(wanted)).nonzero()[:, 0].tolist()):
        raise ValueError(f"the prompt has no tokens for its {what}")
    return places
