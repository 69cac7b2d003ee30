"""The app's start, and its leaderboard with 500 submissions, in Chromium. Exits 1 if a target is missed."""

import json
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from measure import verdict
from playwright.sync_api import expect, sync_playwright

from roomread.analysis.estimates import Estimate
from roomread.reports.board_file import BOARDS, Board, Boards, Entry, Statement, TaskBoards
from roomread.runs.folder import FORMAT

SUBMISSIONS = 500
MOST_START_SECONDS = 15
MOST_SHOWING_SECONDS = 2
TASK = "socialomni/who"
SCORES = ("accuracy", "macro_f1")


class ShowingSeconds(NamedTuple):
    #: The first view also loads Gradio's scripts.
    first_visit: float
    opening_the_board: float
    #: For a filter that brings the board's rows back.
    filtering: float


def generated_entry(model: str, value: float) -> Entry:
    estimate: Estimate = {"value": value, "low": value - 0.02, "high": value + 0.02, "n": 2000}
    statement = Statement(weights="open", size="7B", trained_on_benchmark="no", inputs="video", prompt="own")
    return {"model": model, "metrics": dict.fromkeys(SCORES, estimate), "statement": statement}


def write_boards(folder: Path) -> None:
    """Generated scores, as `roomread leaderboard` would have written them."""
    chance = random.Random(0)
    board: Board = {
        "terms": {"protocol": "standard", "judges": [], "items": 2000, "data": "generated"},
        "entries": [generated_entry(f"model-{number}", chance.uniform(0.1, 0.9)) for number in range(SUBMISSIONS)],
        "baselines": [],
    }
    task: TaskBoards = {"units": dict.fromkeys(SCORES, "fraction"), "boards": [board], "unranked": [], "reported": {}}
    boards: Boards = {"format": FORMAT, "caveat": "", "repository": None, "tasks": {TASK: task}}
    (folder / BOARDS).write_text(json.dumps(boards))


def wait_for(port: int, server: subprocess.Popen[bytes]) -> None:
    while server.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(0.05)
    raise SystemExit("The app did not start.")


def seconds_for(action: Callable[[], None]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def seconds_to_show(port: int) -> ShowingSeconds:
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        rows = page.locator(f"#boards [data-view='{TASK}'] .board").first.locator("tr[data-row]:not([hidden])")
        weights = page.locator("#boards").get_by_label("Weights")

        def visit() -> None:
            page.goto(f"http://127.0.0.1:{port}", wait_until="commit")
            page.locator("#boards .card").first.wait_for()

        def open_board() -> None:
            page.locator(f"#boards nav [data-go='{TASK}']").click()
            rows.nth(SUBMISSIONS - 1).wait_for()

        def show_open_models() -> None:
            weights.select_option("open")
            rows.nth(SUBMISSIONS - 1).wait_for()

        first_visit = seconds_for(visit)
        opening_the_board = seconds_for(open_board)
        weights.select_option("proprietary")
        expect(rows).to_have_count(0)
        return ShowingSeconds(first_visit, opening_the_board, seconds_for(show_open_models))


def main() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        write_boards(Path(folder))
        start = time.perf_counter()
        server = subprocess.Popen([sys.executable, "-m", "roomread", "app", "--results", folder, "--port", str(port)])
        try:
            wait_for(port, server)
            start_seconds = time.perf_counter() - start
            showing = seconds_to_show(port)
        finally:
            server.terminate()
    start_target = f"the app starts within {MOST_START_SECONDS} s"
    met = [verdict(start_target, f"{start_seconds:.1f} s", start_seconds < MOST_START_SECONDS)]
    for event, seconds in zip(("a first visit", "opening their board", "a filter"), showing, strict=True):
        target = f"{SUBMISSIONS} submissions within {MOST_SHOWING_SECONDS} s of {event}"
        met.append(verdict(target, f"{seconds:.1f} s", seconds < MOST_SHOWING_SECONDS))
    return int(not all(met))


if __name__ == "__main__":
    sys.exit(main())
