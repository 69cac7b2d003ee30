"""Putting the tabs together, and serving them."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import gradio as gr

from roomread import demo
from roomread.app import explore_tab, leaderboard_tab, rate_tab, submit_tab, try_tab
from roomread.community.repositories import is_repository
from roomread.community.submissions import MOST_BYTES
from roomread.errors import InputError
from roomread.runs.reading import open_runs
from roomread.study.collecting import Collection
from roomread.tasks.locations import Location

_CSS = """
.scroll { overflow-x: auto; }
table.plain, table.plain tr { border-collapse: collapse; border: none !important; }
table.plain th, table.plain td { padding: .3rem .7rem; text-align: left; vertical-align: top; white-space: pre-wrap;
    border: none !important; border-bottom: 1px solid var(--border-color-primary) !important; }
table.plain .n { text-align: right; white-space: nowrap; font-variant-numeric: tabular-nums; }
.quiet { opacity: .8; margin-top: .6rem !important; }
.step { display: inline-block; margin: 2px; padding: .3rem .6rem; text-align: center; border-radius: 4px;
    background: var(--background-fill-secondary); border: 2px solid var(--border-color-primary); }
.step.yes { border-color: #009e73; font-weight: 700; } .step.unclear { border-color: #d55e00; }
"""
_DAY_SECONDS = 24 * 3600


def build(
    *,
    runs: str | Path | None = None,
    results: str | Path | None = None,
    data: Location = None,
    models: Sequence[str] | None = None,
    collection: Collection | None = None,
    is_public: bool = False,
    on_device: Callable[[Any], Any] = lambda function: function,
) -> Any:
    """`on_device` wraps the function that needs the GPU. A public app has no Rate tab."""
    boards, readings = leaderboard_tab.read_boards(results), open_runs([runs]) if runs else {}
    repository = str(results) if results and is_repository(results) else None
    with gr.Blocks(title="roomread", analytics_enabled=False, delete_cache=(3600, _DAY_SECONDS)) as app:
        gr.Markdown("# roomread\nHow well do multimodal models understand people?")
        with gr.Tabs(selected="rate" if collection else None):
            with gr.Tab("Leaderboard"):
                leaderboard_tab.add(boards)
            with gr.Tab("Try it"):
                try_tab.add(models or [demo.MODEL], on_device)
            with gr.Tab("Explore") as tab:
                explore_tab.add(tab, readings)
            with gr.Tab("Submit"):
                submit_tab.add(data, repository, has_sign_in=is_public and "OAUTH_CLIENT_ID" in os.environ)
            if not is_public:
                with gr.Tab("Rate", id="rate"):
                    rate_tab.add(collection)
    return app


def launch(app: Any, **options: Any) -> None:
    # The default theme fetches its fonts from elsewhere.
    theme = gr.themes.Default(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"])
    app.launch(css=_CSS, theme=theme, max_file_size=MOST_BYTES, footer_links=[], ssr_mode=False, **options)


def serve(*, port: int, rate: str | None, rate_task: str | None, out: str | None, **options: Any) -> None:
    """On loopback, until it is interrupted."""
    if bool(rate) != bool(out) or (rate_task and not rate):
        raise InputError("--rate and --out go together: what to rate, and the file that the ratings are added to.")
    collection = Collection.of(rate, out, rate_task or "recognition") if rate and out else None
    launch(build(collection=collection, **options), server_name="127.0.0.1", server_port=port, share=False)
