"""Submit: check a submission, see its scores, and open the pull request as the signed-in visitor."""

import contextlib
import math
import shlex
import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import gradio as gr

from roomread.analysis.formats import cell
from roomread.analysis.metrics import figure_title
from roomread.app.guards import problem, shown, uploads_only
from roomread.community import submissions
from roomread.community.repositories import put
from roomread.community.verifying import rebuild, rescore
from roomread.errors import InputError, RoomreadError
from roomread.io.encodings import checked_encoding, using_encoding
from roomread.options import Location
from roomread.runs.folder import RunFolder
from roomread.runs.judge_client import check_concurrency, open_judges
from roomread.tasks.registry import all_tasks

_REMEMBERED = 32


class Checker:
    """Checks submissions, and with a judge verifies their judged figures. A file's verdicts are cached."""

    def __init__(
        self,
        data: Location,
        judge: Any = None,
        judge_args: Mapping[str, Any] | None = None,
        concurrency: int | None = None,
        encoding: str | None = None,
    ) -> None:
        check_concurrency(concurrency, judge)
        self.encoding = checked_encoding(encoding)
        self.data, self._lock, self._results = data, threading.Lock(), dict[str, dict[str, Any]]()
        self._open_judges = lambda stack: open_judges(judge, judge_args, stack, concurrency=concurrency)
        with contextlib.ExitStack() as stack:  # A misconfigured judge fails at start-up, before any visitor meets it.
            self._open_judges(stack)

    def checked(self, path: str | None) -> tuple[submissions.Submission, dict[str, Any]]:
        if not path:
            raise InputError("Upload the .jsonl file that `roomread submit RUN` wrote.")
        submission = submissions.read(Path(path), Path(path).name)
        with self._lock, using_encoding(self.encoding), contextlib.ExitStack() as stack:
            if (results := self._results.get(submission.content_hash)) is None:
                run = rebuild(
                    submission, RunFolder(Path(stack.enter_context(tempfile.TemporaryDirectory()))), self.data
                )
                (results,) = rescore([submission], [run], self._open_judges(stack) if run.is_judged else [])
            if results["verified"]:
                self._results = {**dict(list(self._results.items())[-_REMEMBERED:]), submission.content_hash: results}
        return submission, results


def send(path: str | None, data: Location, results: str, token: str | None, encoding: str | None = None) -> str:
    """Open the pull request with the visitor's token. Without a token, the client would use the Space's own."""
    if not token:
        raise InputError("Sign in with Hugging Face first.")
    submission, _ = Checker(data, encoding=encoding).checked(path)
    title = f"Add a submission on {submission.header['task']}"
    return put({submission.path: submission.content}, results, title, kind="dataset", token=token)


def add(checker: Checker, results: str | None, *, has_sign_in: bool) -> None:
    def check(path: str | None) -> tuple[str, Any]:
        try:
            submission, found = checker.checked(path)
        except RoomreadError as error:
            return problem(str(error)), gr.update(visible=False)
        command = f"roomread submit {shlex.quote('./' + Path(path or '').name)} --to {shlex.quote(results or '')}"
        return scores_html(submission, found), gr.update(value=command, visible=bool(results))

    def open_request(path: str | None, token: gr.OAuthToken | None) -> str:
        try:
            address = send(path, checker.data, results or "", token and token.token, checker.encoding)
            return shown({}, f"Thank you. Your pull request is {address}")
        except RoomreadError as error:
            return problem(str(error))

    gr.Markdown(
        "Pack a finished run with `roomread submit RUN --weights open --size 7B --trained-on-benchmark no`, and upload "
        f"the `.jsonl` file that it names. It may have {submissions.MOST_BYTES // 10**6} MB."
    )
    file = uploads_only(gr.File(label="Submission", elem_id="submission", height=140))
    button, page = gr.Button("Check", variant="primary"), gr.HTML(elem_id="submit-scores")
    label = "To publish it, run this in the file's folder"
    command = gr.Textbox(label=label, interactive=False, visible=False, buttons=["copy"], elem_id="submit-command")
    button.click(check, file, [page, command])
    file.change(lambda: ("", gr.update(visible=False)), None, [page, command], show_progress="hidden", queue=False)
    if has_sign_in and results:
        with gr.Row():
            gr.LoginButton()
            gr.Button("Open the pull request").click(open_request, file, page)
    elif not results:
        gr.Markdown("This app has no results dataset to publish to. `roomread app --results OWNER/NAME` names one.")


def scores_html(submission: submissions.Submission, found: Mapping[str, Any]) -> str:
    rows, metric = [], all_tasks()[found["task"]].metric
    for name, figure in found["metrics"].items():
        claimed, state = submission.header["claimed"].get(name), "scored again here"
        if figure["value"] is None and not found["verified"]:
            is_claimed = isinstance(claimed, int | float) and abs(claimed) < 1e9 and math.isfinite(claimed)
            figure, state = {"value": claimed if is_claimed else None, "low": None}, "unverified: its own claim"
            state = state if is_claimed else "unverified: the run had no judge"
        unit = found["units"][name]
        rows.append(
            {
                "figure": figure_title(metric, name) + (" %" if unit == "fraction" else ""),
                "score": cell(figure, unit),
                "state": state,
            }
        )
    notes = [
        note.replace("your own judge has run: add --judge SPEC", "a maintainer's judge has run")
        for note in found["notes"]
    ]
    return shown({f"{found['model']} on {found['task']}": rows}, *notes)
