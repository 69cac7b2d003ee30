"""From several channels or tracks to mono, so that no voice is lost.

Whatever is decided here is decided from one span's own samples.
"""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

Samples = NDArray[np.float32]

_LEFT = "left"
_RIGHT = "right"
_CENTRE = "centre"
# The channels of FFmpeg's layouts, in their order. Layouts that differ only in side and back speakers share an entry.
_LAYOUTS = {
    "2.1": "FL FR LFE",
    "3.0": "FL FR FC",
    "3.0(back)": "FL FR BC",
    "3.1": "FL FR FC LFE",
    "4.0": "FL FR FC BC",
    "quad": "FL FR BL BR",
    "4.1": "FL FR FC LFE BC",
    "5.0": "FL FR FC BL BR",
    "5.1": "FL FR FC LFE BL BR",
    "6.0": "FL FR FC BC SL SR",
    "6.1": "FL FR FC LFE BC SL SR",
    "6.1(back)": "FL FR FC LFE BL BR BC",
    "7.0": "FL FR FC BL BR SL SR",
    "7.1": "FL FR FC LFE BL BR SL SR",
    "7.1(wide)": "FL FR FC LFE BL BR FLC FRC",
    "7.1(wide-side)": "FL FR FC LFE FLC FRC SL SR",
}
_SURROUND_GAIN = 0.5**0.5
# Two signals cancel if their difference has this many times the power of their sum.
_CANCELLING_FACTOR = 4
# Ordinary stereo does so briefly now and then. In less than a long span, one must also mirror the other this closely.
_MIRROR_CORRELATION = -0.95
_LONG_SPAN_SECONDS = 2
_MOMENT_SECONDS = 0.5
# A dead channel has at most this share of the other's power.
_DEAD_SHARE = 1e-4
# Below this mean power, -70 dBFS, a signal is only noise.
_NOISE_POWER = 1e-7


def folded(channels: NDArray[Any], layout: str | None) -> dict[str, Samples]:
    """A decoder's channels as left, right and centre. Channels of no known place are kept apart, by their number."""
    scaled = _as_floats(channels)
    if len(scaled) == 1:
        return {_CENTRE: scaled[0]}
    if len(scaled) == 2:
        return {_LEFT: scaled[0], _RIGHT: scaled[1]}
    names = _channel_names(layout or "")
    if len(names) != len(scaled):
        return {str(number): samples for number, samples in enumerate(scaled)}
    places = {place: np.zeros_like(scaled[0]) for place in (_LEFT, _RIGHT, _CENTRE)}
    for name, samples in zip(names, scaled, strict=True):
        for place, gain in _gains(name).items():
            places[place] += gain * samples
    return places


def mono(places: Mapping[str, Samples], rate: int) -> Samples:
    """Mix what `folded` gave. The centre, where dialogue is, stays as loud as it would be in mono."""
    voices = [samples for place, samples in places.items() if place not in (_LEFT, _RIGHT)]
    if _LEFT in places:
        voices.append(_pair(places[_LEFT], places[_RIGHT], rate))
    return mixed(voices, rate)


def mixed(voices: Sequence[Samples], rate: int) -> Samples:
    """The sum of signals, each at its own level, turned down only if it would clip."""
    # Tracks of different rates may differ by a sample once they are resampled.
    length = min(map(len, voices))
    voices = [samples[:length] for samples in voices]
    sounding = [samples for samples in voices if samples.any()]
    if not sounding:
        return voices[0]
    if len(sounding) == 1:
        return sounding[0]
    total = sounding[0]
    for samples in sounding[1:]:
        total = _sum_in_phase(total, samples, rate)
    return total / max(1.0, float(np.abs(total).max()))


def _as_floats(channels: NDArray[Any]) -> Samples:
    """Samples of any format, from -1 to 1."""
    is_float = channels.dtype.kind == "f"
    is_unsigned = channels.dtype.kind == "u"
    full_scale = 1 if is_float else 2 ** (8 * channels.dtype.itemsize - 1)
    silence = 1 if is_unsigned else 0
    return (channels / full_scale - silence).astype(np.float32)


def _channel_names(layout: str) -> list[str]:
    spelt_out = re.fullmatch(r"\d+ channels \((.+)\)", layout)
    if spelt_out:
        return spelt_out[1].split("+")
    return _LAYOUTS.get(layout.removesuffix("(side)"), "").split()


def _gains(name: str) -> dict[str, float]:
    """Where a channel goes. As in the usual downmix, the surround is 3 dB down and the LFE channel is left out."""
    if name.startswith("LFE"):
        return {}
    if name == "FC":
        return {_CENTRE: 1.0}
    gain = 1.0 if name.startswith("F") else _SURROUND_GAIN
    if name.endswith(("L", "LC")):
        return {_LEFT: gain}
    if name.endswith(("R", "RC")):
        return {_RIGHT: gain}
    return {_LEFT: gain / 2, _RIGHT: gain / 2}


def _pair(left: Samples, right: Samples, rate: int) -> Samples:
    """The mean of two channels, or the live one where the other is dead."""
    for live, other in ((left, right), (right, left)):
        power = _mean_product(live, live)
        if power > _NOISE_POWER and _mean_product(other, other) < _DEAD_SHARE * power:
            return live
    total = _sum_in_phase(left, right, rate)
    total /= 2
    return total


def _sum_in_phase(first: Samples, second: Samples, rate: int) -> Samples:
    """The sum of two signals, with the second turned over wherever they would cancel."""
    is_long = len(first) >= _LONG_SPAN_SECONDS * rate
    span_sign = -1 if is_long and _cancel(first, second) else 1
    total = first.copy()
    moment_count = max(1, round(len(total) / rate / _MOMENT_SECONDS))
    total_moments = np.array_split(total, moment_count)  # They are views, so adding to one adds to the total.
    second_moments = np.array_split(second, moment_count)
    # An edited recording may hold one miswired take among others.
    for moment, other in zip(total_moments, second_moments, strict=True):
        turned = span_sign * other
        moment += -turned if _cancel(moment, turned, _MIRROR_CORRELATION) else turned
    return total


def _cancel(first: Samples, second: Samples, most_correlation: float = 0) -> bool:
    """Whether two signals, correlated less than this, would largely cancel in their sum."""
    first_power = _mean_product(first, first)
    second_power = _mean_product(second, second)
    both_powers = first_power + second_power
    shared = _mean_product(first, second)
    if both_powers <= _NOISE_POWER or shared >= most_correlation * math.sqrt(first_power * second_power):
        return False
    power_of_difference = both_powers - 2 * shared
    power_of_sum = both_powers + 2 * shared
    return power_of_difference > _CANCELLING_FACTOR * power_of_sum


def _mean_product(first: Samples, second: Samples) -> float:
    return float(np.einsum("i,i", first, second, dtype=np.float64)) / len(first)
