"""Every metric's folder stands alone, and its card and its page work."""

import doctest
import runpy
import shutil
import subprocess
import sys

import pytest

from support.paths import ROOT

METRICS = sorted(path.parent.name for path in ROOT.glob("metrics/*/README.md"))


@pytest.mark.parametrize("name", METRICS)
def test_the_cards_examples_run(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    card = ROOT / "metrics" / name / "README.md"
    result = doctest.testfile(str(card), module_relative=False, optionflags=doctest.ELLIPSIS, encoding="utf-8")
    assert result.attempted > 2
    assert result.failed == 0


@pytest.mark.parametrize("name", METRICS)
def test_the_page_scores_its_own_example(name):
    app = runpy.run_path(str(ROOT / "metrics" / name / "app.py"))["app"]
    scores = app.fn(*(component.value for component in app.input_components))
    assert any(isinstance(value, float) and value > 0 for value in scores.values())


@pytest.mark.slow
def test_the_modules_load_without_roomread(tmp_path):
    shutil.copytree(ROOT / "metrics", tmp_path / "copies")
    script = (
        "import sys; sys.modules['roomread'] = None; import evaluate\n"
        f"print(*(evaluate.load('copies/' + name).name for name in {METRICS}))"
    )
    process = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert process.stdout.split() == METRICS, process.stderr
