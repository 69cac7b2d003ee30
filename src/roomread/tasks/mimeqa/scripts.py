"""The official scripts' defaults, which `--protocol paper` follows."""

from dataclasses import dataclass

from roomread.media.parts import Sampling
from roomread.tasks.mimeqa.prompts import MEDIA_BETWEEN, MEDIA_FIRST, MEDIA_LAST

# The script budgets pixels for each pair of frames, hence the 2.
QWEN_SAMPLING = Sampling(
    fps=2, max_frames=768, spread="ends", max_pixels=768 * 28 * 28, total_pixels=2 * 20480 * 28 * 28
)


@dataclass(frozen=True, kw_only=True)
class Script:
    """The defaults of one of the official scripts, which differ from model to model."""

    sampling: Sampling
    max_tokens: int
    prompt: str
    #: A sentence on what the script does otherwise than roomread.
    departure: str


_TIMES = "The script writes the video's length and frame times into the text; here the model's own layout does."
_SAMPLED = "The script adds a system message and samples as the checkpoint says; here decoding is greedy."

SCRIPTS = {
    "gpt-4o": Script(sampling=Sampling(spread="ends"), max_tokens=128, prompt=MEDIA_BETWEEN, departure=_TIMES),
    "llava-video": Script(sampling=Sampling(spread="ends"), max_tokens=128, prompt=MEDIA_FIRST, departure=_TIMES),
    "qwen2.5-vl": Script(sampling=QWEN_SAMPLING, max_tokens=128, prompt=MEDIA_LAST, departure=_SAMPLED),
    "videollama3": Script(
        sampling=Sampling(max_frames=180, spread="ends"),
        max_tokens=1024,
        prompt=MEDIA_FIRST,
        departure=_SAMPLED,
    ),
    "internvl2.5": Script(
        sampling=Sampling(fps=None, max_frames=8, max_pixels=448 * 448),
        max_tokens=1024,
        prompt=MEDIA_FIRST,
        departure="The script numbers the frames and samples without a seed; here decoding is greedy.",
    ),
}
