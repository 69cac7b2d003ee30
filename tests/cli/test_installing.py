"""What an installation needs, and what it says when a part is missing."""

import sys

import pytest
from packaging.utils import canonicalize_name
from packaging.version import Version

from roomread.io.bundled import import_file

from support.paths import ROOT


def test_every_dependency_has_a_lower_bound_and_a_tested_version_within_it():
    pinned = {}
    for line in (ROOT / "constraints.txt").read_text().splitlines():
        if not line.startswith("#"):
            name, version = line.split("==")
            pinned[canonicalize_name(name)] = version
    lower_bounds = import_file(ROOT / "scripts" / "oldest_versions.py").lower_bounds()
    assert lower_bounds
    for name, lowest in lower_bounds.items():
        assert Version(pinned[name]) >= Version(lowest), name


@pytest.mark.parametrize(
    ("module", "extra", "command"),
    [
        ("gradio", "app", "app"),
        ("yt_dlp", "fetch", "fetch social_iq --data {siq} --out {out} --url {url}/{{id}}"),
        ("openai", "openai", "run social_iq --data {siq} --out {out} --model openai:m@{url}/v1"),
        ("google.genai", "gemini", "run social_iq --data {siq} --out {out} --model gemini:m@{url}"),
        ("ray", "ray", "run social_iq --data {siq} --out {out} --model python:m:load --workers 2"),
        ("rapidocr", "ocr", "ablate mimeqa --data {mime} --out {out} --model python:{out}.py:load"),
    ],
)
def test_a_missing_extra_names_its_install_command(
    module, extra, command, siq, mime, service, tmp_path, cli, monkeypatch
):
    (tmp_path / "out.py").write_text("def load(): return str")
    monkeypatch.setitem(sys.modules, module, None)
    words = [word.format(siq=siq, mime=mime, url=service.url, out=tmp_path / "out") for word in command.split()]
    finished = cli(*words)
    assert f'pip install "roomread[{extra}]"' in finished.out + finished.err
