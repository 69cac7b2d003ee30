"""20 streaming steps with frames alone, against --no-reuse. Exits 1 if a target is missed."""

import json
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from measure import MOST_GIGABYTES, Measurement, measure, verdict, write_clip

from roomread import Reply, Request
from roomread.tasks import Clip, Config
from roomread.tasks.socialomni import Stream

LEAST_RATIO = 8
STEPS = 20
COMPARED_STEPS = (2, 9, 20)
# The steps of twice the clip may take this many times as long.
MOST_GROWTH = 2.5
MOST_LOGIT_DIFFERENCE = 1e-3


class WholeStream(Stream):
    """Goes on to the clip's end whatever the model says, so that both paths take every step."""

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        return super().requests(clip, {key: replace(reply, text="No") for key, reply in replies.items()}, config)


class SomeSteps(Stream):
    """The plain path keeps nothing between steps, so a few can be asked alone: in float32 all take minutes."""

    def requests(self, clip: Clip, replies: Mapping[str, Reply], config: Config) -> Sequence[Request]:
        return [each for each in self.possible_requests(clip, {}, config) if each.facts["step"] in COMPARED_STEPS]


def write_data(folder: Path, seconds: int) -> Path:
    write_clip(folder / "level_2" / "videos" / "clip.mp4", seconds)
    return write_item(folder)


def write_item(folder: Path) -> Path:
    item = {
        "video_id": "video_0001",
        "video_file": "clip.mp4",
        "question_1": {"timestamp": "5", "correct_answer": "B"},
        "question_2": {"question": "What should the woman say?", "answer": ""},
    }
    (folder / "level_2" / "annotations.json").write_text(json.dumps([item]), encoding="utf-8")
    return folder


def stream(data: Path, task: type[Stream] = WholeStream, *, reuse: bool = True, dtype: str = "auto") -> Measurement:
    arguments = {"dtype": dtype}
    return measure(task(), reuse=reuse, stills=True, data=data, inputs="video", max_tokens=4, model_args=arguments)


def main() -> int:
    with tempfile.TemporaryDirectory() as scratch:
        data, double = (write_data(Path(scratch, str(seconds)), seconds) for seconds in (STEPS, 2 * STEPS))
        once, plain, longer = stream(data), stream(data, reuse=False), stream(double)
        exact = [once, plain]
        if "float32" not in once.hardware:
            exact = [stream(data, dtype="float32"), stream(data, SomeSteps, reuse=False, dtype="float32")]
    print(once.hardware)
    runs = {"": once, ", --no-reuse": plain, " (a clip twice as long)": longer}
    for label, run in {**runs, ", float32": exact[0]}.items():
        print(f"{f'{len(run.replies)} steps{label}':36} {run.seconds:6.1f} s  {run.peak_gigabytes:.2f} GB")
    ratio, growth = plain.seconds / once.seconds, longer.seconds / once.seconds
    peak = max(once.peak_gigabytes, longer.peak_gigabytes, exact[0].peak_gigabytes)
    gap = max(float(abs(logits - exact[0].logits[key]).max()) for key, logits in exact[1].logits.items())
    met = [
        verdict(f"at least {LEAST_RATIO} times faster", f"{ratio:.1f}", ratio >= LEAST_RATIO),
        verdict("time in step with the clip's length", f"{growth:.2f} times for twice", growth <= MOST_GROWTH),
        verdict(f"at most {MOST_GIGABYTES} GB", f"{peak:.2f} GB", peak <= MOST_GIGABYTES),
        verdict("the same logits in float32", f"within {gap:.1e}", gap <= MOST_LOGIT_DIFFERENCE),
    ]
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
