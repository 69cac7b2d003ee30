"""The folders of the Spaces and of the results dataset."""

import json
import shutil
from pathlib import Path

import roomread
from roomread.community.repositories import hub
from roomread.community.verifying import CANNOT_PROVE
from roomread.io import read_json
from roomread.io.bundled import bundled
from roomread.reports.board_file import BOARDS
from roomread.reports.boards import leaderboard_html
from roomread.reports.pages import render
from roomread.tasks.registry import benchmark_tasks

STATIC_CARD = "---\ntitle: roomread leaderboard\nemoji: 🎭\nsdk: static\napp_file: index.html\n---\n"

_IGNORED = shutil.ignore_patterns("__pycache__", "*.pyc", "*.lock", "_bundled")
_RESULTS_CARD = """---
{{ card_data }}
---

# roomread results

`submissions/` holds models' raw replies to roomread's tasks. `leaderboard.json` is scored again from them.
To add yours:

```bash
roomread submit RUN --to {{ repo }} --weights open --size 7B --trained-on-benchmark no
```

{{ caveat }}

"""


def write_module(source: Path, out: Path, namespace: str, *, with_widget: bool) -> None:
    """Write a metric's Space. A static one is free to host, and is enough, since `evaluate.load` only reads files."""
    from huggingface_hub import RepoCard
    from markdown_it import MarkdownIt

    shutil.copytree(source, out, ignore=_IGNORED)
    card = RepoCard.load(source / "README.md")
    card.text = card.text.replace(f'"metrics/{source.name}"', f'"{namespace}/{source.name}"')
    if not with_widget:
        card.data["sdk"] = "static"
        card.data["app_file"] = "index.html"
        card.data.pop("sdk_version")
        body = MarkdownIt("commonmark", {"html": False}).enable("table").render(card.text)
        (out / "index.html").write_text(render("card.html.jinja", title=source.name, body=body), encoding="utf-8")
        (out / "app.py").unlink()
    card.save(out / "README.md")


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
    """Write the results dataset as it is before any submission: a card, and the list of tasks."""
    from huggingface_hub import CardData, RepoCard

    out.mkdir(parents=True)
    with (out / "tasks.jsonl").open("w", encoding="utf-8") as file:
        for name, task in benchmark_tasks().items():
            file.write(json.dumps({"task": name, "summary": task.summary}) + "\n")
    header = CardData(
        pretty_name="roomread results",
        tags=["roomread", "leaderboard"],
        configs=[{"config_name": "tasks", "data_files": "tasks.jsonl"}],
    )
    card = RepoCard.from_template(
        header, template_str=_RESULTS_CARD, repo=f"{namespace}/{out.name}", caveat=CANNOT_PROVE
    )
    card.save(out / "README.md")
