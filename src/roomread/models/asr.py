"""Speech recognition, for models without audio input."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

from roomread.errors import InputError, one_line
from roomread.io import Cue
from roomread.media.audio import SAMPLE_RATE, decibels
from roomread.models.factories import call_factory

# Whisper makes up a sentence where it hears nothing.
_SILENT_DBFS = -60
_PAUSE_SECONDS = 0.7
_SENTENCE_ENDS = tuple(".?!。？！")


class Recogniser:
    """A Whisper checkpoint, or a function from 16 kHz mono samples to text or to `(start, end, text)` triples."""

    def __init__(self, spec: Any) -> None:
        self._function: Callable[[Any], Any] | None = None
        self._whisper: _Whisper | None = None
        self.files: dict[str, str] = {}
        if isinstance(spec, str) and spec.startswith("python:"):
            made = call_factory(spec, {})
            self._function, self.name, self.identity, self.files = made.model, spec, {"spec": spec}, made.files
        elif isinstance(spec, str | Path):
            self._whisper = _Whisper(str(spec))
            self._function, self.name, self.identity = self._whisper, str(spec), self._whisper.identity
        elif callable(spec):
            self._function, self.name = spec, getattr(spec, "__name__", type(spec).__name__)
            self.identity = {"name": self.name}
        else:
            raise InputError(f"asr={spec!r:.80}: give a Whisper model's Hub id or folder, or a function of samples.")

    def load(self) -> None:
        if self._whisper:
            self._whisper.load()

    def transcribe(self, samples: Any) -> list[Cue]:
        """Lines whose times count from the first sample, and end with the last."""
        if self._function is None or decibels(samples) < _SILENT_DBFS:
            return []
        output, length = self._function(samples), len(samples) / SAMPLE_RATE
        lines = [(0.0, length, output)] if isinstance(output, str) else output
        cues = (Cue(min(float(a), length), min(float(b), length), " ".join(text.split())) for a, b, text in lines)
        return [cue for cue in cues if cue.text]

    def close(self) -> None:
        if self._whisper:
            self._whisper.close()


class _Whisper:
    def __init__(self, spec: str) -> None:
        from roomread.models.hf import devices
        from roomread.models.hf.checkpoint import find_checkpoint
        from roomread.models.hf.weights import whole_weights

        self._checkpoint = find_checkpoint(spec)
        if self._checkpoint.read("config.json").get("model_type") != "whisper":
            raise InputError(f"--asr {spec}: not a Whisper model. Give one such as openai/whisper-small.")
        self._device = devices.choose_device()
        self._weights = whole_weights(self._checkpoint)
        self.identity = {"revision": self._weights.fingerprint(), "dtype": devices.choose_dtype(self._device)}
        self._pipeline: Any = None

    def load(self) -> None:
        from transformers import pipeline

        if self._pipeline is None:
            self._weights.tensors()
            options = {"device": self._device, "dtype": self.identity["dtype"]}
            try:
                self._pipeline = pipeline("automatic-speech-recognition", str(self._checkpoint.folder), **options)
            except Exception as error:  # transformers raises many types of error for an unreadable checkpoint
                raise InputError(f"--asr {self._checkpoint.name}: cannot be loaded ({one_line(error)}).") from None

    def __call__(self, samples: Any) -> list[tuple[float, float, str]]:
        self.load()
        # The times of whole segments drift by seconds; those of words do not.
        timing = "word" if getattr(self._pipeline.model.generation_config, "alignment_heads", None) else True
        output = self._pipeline(samples.copy(), return_timestamps=timing, generate_kwargs={"num_beams": 1})
        return lines_of((*chunk["timestamp"], chunk["text"]) for chunk in output["chunks"])

    def close(self) -> None:
        from roomread.models.hf.devices import release_memory

        self._pipeline = None
        release_memory()


def lines_of(words: Iterable[Sequence[Any]]) -> list[tuple[float, float, str]]:
    """Timed words, joined into a line up to each pause or sentence's end. A word that is cut off has no end."""
    lines: list[tuple[float, float, str]] = []
    for start, end, word in words:
        start = (lines[-1][1] if lines else 0.0) if start is None else start
        end = start if end is None else end
        if lines and start - lines[-1][1] < _PAUSE_SECONDS and not lines[-1][2].endswith(_SENTENCE_ENDS):
            lines[-1] = (lines[-1][0], end, lines[-1][2] + word)
        else:
            lines.append((start, end, word))
    return lines
