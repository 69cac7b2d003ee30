"""What an installation needs, and what it says when a part is missing."""

import sys

import pytest
from packaging.utils import canonicalize_name
from packaging.version import Version

from roomread.io.bundled import import_file

from support.paths import ROOT


def test_every_dependency_has_a_lower_bound_and_a_tested_version_within_it():
    lines = (line for line in (ROOT / "constraints.txt").read_text().splitlines() if not line.startswith("#"))
    pinned = {canonicalize_name(name): version for name, version in (line.split("==") for line in lines)}
    for name, lowest in import_file(ROOT / "scripts" / "oldest_versions.py").lower_bounds().items():
        assert Version(pinned[name]) >= Version(lowest), name


@pytest.mark.parametrize(
    ("module", "extra", "command"),
    [
        ("gradio", "app", "app"),
        ("yt_dlp", "fetch", "fetch social_iq --data {siq} --out {out} --url http://127.0.0.1:9/{{id}}"),
        ("openai", "openai", "run social_iq --data {siq} --out {out} --model openai:m@http://127.0.0.1:9/v1"),
        ("google.genai", "gemini", "run social_iq --data {siq} --out {out} --model gemini:m@http://127.0.0.1:9"),
        ("ray", "ray", "run social_iq --data {siq} --out {out} --model python:m:load --workers 2"),
        ("rapidocr", "ocr", "ablate mimeqa --data {mime} --out {out} --model python:{out}.py:load"),
    ],
)
def test_a_missing_extra_names_its_install_command(module, extra, command, siq, mime, tmp_path, cli, monkeypatch):
    (tmp_path / "out.py").write_text("def load(): return str")
    monkeypatch.setitem(sys.modules, module, None)
    done = cli(*(word.format(siq=siq, mime=mime, out=tmp_path / "out") for word in command.split()))
    assert f'pip install "roomread[{extra}]"' in done.out + done.err
