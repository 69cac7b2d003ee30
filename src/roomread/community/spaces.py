"""The folders of the Spaces and of the results dataset."""

import json
import re
import shutil
from pathlib import Path

import roomread
from roomread.community.repositories import hub
from roomread.community.verifying import CANNOT_PROVE
from roomread.io import read_json
from roomread.io.bundled import bundled
from roomread.reports.boards import BOARDS, leaderboard_html
from roomread.reports.pages import render
from roomread.tasks.registry import benchmark_tasks

STATIC_CARD = "---\ntitle: roomread leaderboard\nemoji: 🎭\nsdk: static\napp_file: index.html\n---\n"

_IGNORED = shutil.ignore_patterns("__pycache__", "*.pyc", "*.lock", "_bundled")


def write_module(source: Path, out: Path, namespace: str, *, with_widget: bool) -> None:
    """Write a metric's Space. It is a static one, which is free to host, since `evaluate.load` only reads its files."""
    from markdown_it import MarkdownIt

    shutil.copytree(source, out, ignore=_IGNORED)
    card = (
        (source / "README.md")
        .read_text(encoding="utf-8")
        .replace(f'"metrics/{source.name}"', f'"{namespace}/{source.name}"')
    )
    if not with_widget:
        card = re.sub(r"sdk: gradio\nsdk_version: .*\napp_file: app.py", "sdk: static\napp_file: index.html", card)
        body = MarkdownIt("commonmark", {"html": False}).enable("table").render(card.split("---\n", 2)[2])
        (out / "index.html").write_text(render("card.html.jinja", title=source.name, body=body), encoding="utf-8")
        (out / "app.py").unlink()
    (out / "README.md").write_text(card, encoding="utf-8")


def write_main(out: Path, results: str) -> None:
    """Write the app's Space. A Space installs its requirements before it has its files, so the package is copied in."""
    shutil.copytree(bundled("spaces") / "roomread", out, ignore=_IGNORED)
    shutil.copytree(Path(roomread.__file__).parent, out / "roomread", ignore=_IGNORED)
    for name in ("dataset_scripts", "metrics"):
        shutil.copytree(bundled(name), out / "roomread" / "_bundled" / name, ignore=_IGNORED)
    (out / "settings.json").write_text(json.dumps({"results": results}) + "\n", encoding="utf-8")


def write_static(out: Path, results: str, *, is_offline: bool) -> None:
    """The leaderboard as it is today, for an account that can have no Gradio Space."""
    boards = {"tasks": {}, "caveat": CANNOT_PROVE}
    if not is_offline:
        with hub(results) as api:
            if api.file_exists(results, BOARDS, repo_type="dataset"):
                boards = read_json(Path(api.hf_hub_download(results, BOARDS, repo_type="dataset")))
    out.mkdir(parents=True)
    (out / "README.md").write_text(STATIC_CARD, encoding="utf-8")
    (out / "index.html").write_bytes(leaderboard_html(boards, is_page=True).encode(errors="backslashreplace"))


def write_results(out: Path, namespace: str) -> None:
    out.mkdir(parents=True)
    (out / "tasks.jsonl").write_text(
        "".join(json.dumps({"task": name, "summary": task.summary}) + "\n" for name, task in benchmark_tasks().items()),
        encoding="utf-8",
    )
    (out / "README.md").write_text(
        f"""---
pretty_name: roomread results
tags: [roomread, leaderboard]
configs:
- config_name: tasks
  data_files: tasks.jsonl
---

# roomread results

`submissions/` holds models' raw replies to roomread's tasks. `leaderboard.json` is scored again from them.
To add yours:

```bash
roomread submit RUN --to {namespace}/{out.name} --weights open --size 7B --trained-on-benchmark no
```

{CANNOT_PROVE}
""",
        encoding="utf-8",
    )
