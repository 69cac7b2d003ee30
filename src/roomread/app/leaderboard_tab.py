"""The leaderboard, read from the file that `roomread leaderboard` wrote. No model is loaded and nothing is scored."""

import logging
from pathlib import Path
from typing import Any

import gradio as gr

from roomread.community.repositories import hub, is_repository
from roomread.errors import InputError
from roomread.io import read_json
from roomread.io.digests import file_version
from roomread.reports.boards import BOARDS, leaderboard_html
from roomread.reports.pages import asset
from roomread.runs.folder import FORMAT

log = logging.getLogger(__name__)


class Boards:
    """The latest leaderboard that could be read. Without one, only the papers' reported rows are shown."""

    def __init__(self, place: str | Path | None) -> None:
        self._place, self._version = place, object()
        #: The results dataset that a folder of boards was made from.
        self.repository: str | None = None
        self.html = leaderboard_html({"tasks": {}, "caveat": ""})
        self.refresh()

    def refresh(self) -> str:
        try:
            if (path := self._path()) and (version := (path, file_version(path))) != self._version:
                boards = read_json(path)
                if not isinstance(boards, dict) or boards.get("format") != FORMAT:
                    raise InputError(f"{path}: not in format {FORMAT}. Write it again with `roomread leaderboard`.")
                self.html, self._version, self.repository = leaderboard_html(boards), version, boards.get("repository")
        except (InputError, OSError, KeyError, TypeError) as error:
            log.warning("The leaderboard in %s was not read: %s", self._place, error)
        return self.html

    def _path(self) -> Path | None:
        if self._place is None or not is_repository(self._place):
            return Path(self._place).expanduser() / BOARDS if self._place else None
        with hub(str(self._place)) as api:
            return Path(api.hf_hub_download(self._place, BOARDS, repo_type="dataset"))


def add(app: Any, boards: Boards) -> None:
    """Add the tab.

    It is built with the boards from the app's start, which a visit replaces only if they have changed.
    """
    first = boards.html
    page = gr.HTML(first, elem_id="boards", js_on_load=asset("boards.js"), apply_default_css=False)
    app.load(lambda: gr.skip() if (html := boards.refresh()) == first else html, None, page, show_progress="hidden")
