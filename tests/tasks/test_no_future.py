"""Whatever changes after a cut, the content of a request does not."""

import hashlib
import random

import pytest

import roomread
from roomread.media import timeline_of

from support import omni_data
from support.changed_clips import AWKWARD, content, copy_changed_after


def every_sample(samples):
    """A recogniser whose words change with any sample that it is given."""
    return hashlib.sha256(samples.tobytes()).hexdigest()


@pytest.mark.parametrize("name", AWKWARD)
def test_nothing_after_the_cut_reaches_a_request(name, clips, tmp_path):
    draw = random.Random(name)
    stride = draw.choice([0.5, 0.7, 1.0])
    steps = draw.randint(2, int(2.4 / stride))
    cut = round(stride * steps, 1)
    has_sound = timeline_of(clips / name).has_sound
    frames = draw.choice([{"frames": 3}, {"fps": 4}, {}])
    hearing = {"inputs": "video,audio,transcript", "asr": every_sample} if has_sound else {"inputs": "video"}

    def contents(label, changed_from, ending=None, **annotation):
        clip = copy_changed_after(clips / name, tmp_path / f"{label}.mkv", changed_from, ending)
        data = omni_data.write(tmp_path / label, turns=[omni_data.interaction(1, str(cut), **annotation)], clip=clip)
        seen = {}

        def model(request):
            seen[request.key] = content(request)
            return "Yes" if request.key.endswith(f"@{steps}") else "No"

        options = {"settings": {"stride_seconds": stride}, **frames, **hearing}
        roomread.run("socialomni", data=data, model=model, out=tmp_path / f"{label}-run", **options)
        return seen

    original = contents("original", 99)
    assert len(original) == 2 + steps
    ending = draw.choice(["shorter", "longer"] if name != "vfr.mp4" else ["longer"])
    assert contents("after", cut, ending, people=7, line="Other.", transcript="All other. Other.") == original
    # The same change a little earlier is noticed, so the comparison can fail.
    before = contents("before", cut - 1)
    assert all(before[key] != original[key] for key in ("video_0001", "video_0001:line", f"video_0001@{steps}"))


def test_a_stream_is_asked_alike_whatever_its_label(asked, clips, tmp_path):
    def contents(label, *arguments, **annotation):
        turns = [omni_data.interaction(1, *arguments, **annotation)]
        data = omni_data.write(tmp_path / label, turns=turns, clip=clips / "base.mp4")
        requests, _ = asked("socialomni/stream", data, "No")
        return [content(request) for request in requests.values()]

    assert contents("early", "1") == contents("late", "3") == contents("never", "2", speak=False)
