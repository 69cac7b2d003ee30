import pytest

import roomread

from support import sample_runs
from support.own_tables import same_words


@pytest.fixture(scope="session")
def samples(tmp_path_factory, clips):
    """Runs of every benchmark's kind. They take a while to make, so their tests are slow."""
    return sample_runs.write(tmp_path_factory.mktemp("runs"), clips / "base.mp4")


@pytest.fixture
def runs(mime, siq, tmp_path):
    """On MimeQA, `good` knows every rope and `poor` one. On Social-IQ, A is right 8 times of 12."""
    for name, letter, knows in (("good", "B", "mime"), ("poor", "A", "mime 1")):
        options = {"model": _model(letter, knows), "name": name, "frames": 2}
        roomread.run("mimeqa", data=mime, judge=same_words, out=tmp_path / name / "mimeqa", **options)
        roomread.run("social_iq", data=siq, out=tmp_path / name / "social_iq", **options)
    return tmp_path / "good", tmp_path / "poor"


def _model(letter, knows):
    def answer(request):
        if "Bored" in request.text:
            return letter
        return "A rope." if knows in request.text[-20:] else "A <b>box"

    return answer
