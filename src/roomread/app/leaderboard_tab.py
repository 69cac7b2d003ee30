"""The leaderboard, read from the file that `roomread leaderboard` wrote. No model is loaded and nothing is scored."""

import logging
from pathlib import Path
from typing import Any

import gradio as gr

from roomread.community.repositories import hub, is_repository
from roomread.errors import InputError
from roomread.io import read_json
from roomread.io.digests import file_version
from roomread.reports.board_file import BOARDS
from roomread.reports.boards import leaderboard_html
from roomread.reports.pages import asset
from roomread.runs.folder import FORMAT

log = logging.getLogger(__name__)


class LatestBoards:
    """The latest leaderboard that could be read. Without one, only the papers' reported rows are shown."""

    def __init__(self, place: str | Path | None) -> None:
        """`place` is a results dataset on the Hub, or a folder of boards."""
        self._place = place
        self._version: object = None
        #: The results dataset that a folder of boards was made from.
        self.repository: str | None = None
        self.html = leaderboard_html({"tasks": {}, "caveat": ""})
        self.refresh()

    def refresh(self) -> None:
        if not self._place:
            return
        try:
            self._read(_boards_file(self._place))
        except (InputError, OSError, KeyError, TypeError) as error:
            log.warning("The leaderboard in %s was not read: %s", self._place, error)

    def _read(self, path: Path) -> None:
        version = (path, file_version(path))
        if version == self._version:
            return
        boards = read_json(path)
        if not isinstance(boards, dict) or boards.get("format") != FORMAT:
            raise InputError(f"{path}: not in format {FORMAT}. Write it again with `roomread leaderboard`.")
        self.html = leaderboard_html(boards)
        self.repository = boards.get("repository")
        self._version = version


def add(app: Any, boards: LatestBoards) -> None:
    """Add the tab.

    It is built with the boards from the app's start, which a visit replaces only if they have changed.
    """
    html_at_start = boards.html

    def latest_boards() -> Any:
        boards.refresh()
        return gr.skip() if boards.html == html_at_start else boards.html

    page = gr.HTML(html_at_start, elem_id="boards", js_on_load=asset("boards.js"), apply_default_css=False)
    app.load(latest_boards, None, page, show_progress="hidden")


def _boards_file(place: str | Path) -> Path:
    if not is_repository(place):
        return Path(place).expanduser() / BOARDS
    with hub(str(place)) as api:
        return Path(api.hf_hub_download(place, BOARDS, repo_type="dataset"))
