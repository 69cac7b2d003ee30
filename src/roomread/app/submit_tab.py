"""Submit: check a submission, see its scores, and open the pull request as the signed-in visitor."""

import tempfile
from pathlib import Path
from typing import Any

import gradio as gr

from roomread.app.guards import plainly, shown, uploads_only
from roomread.community import submissions
from roomread.community.repositories import put
from roomread.community.verifying import rebuild, rescore
from roomread.errors import InputError
from roomread.runs.folder import RunFolder
from roomread.tasks.locations import Location


def checked(path: str | None, data: Location) -> tuple[submissions.Submission, dict[str, Any]]:
    if not path:
        raise InputError("Upload the .jsonl file that `roomread submit RUN` wrote.")
    submission = submissions.read(Path(path), Path(path).name)
    with tempfile.TemporaryDirectory() as scratch:
        (results,) = rescore([submission], [rebuild(submission, RunFolder(Path(scratch)), data)], [])
    return submission, results


def send(path: str | None, data: Location, results: str, token: str | None) -> str:
    """With the visitor's token alone. Without one, the client would use the Space's own."""
    if not token:
        raise InputError("Sign in with Hugging Face first.")
    submission, _ = checked(path, data)
    title = f"Add a submission on {submission.header['task']}"
    return put({submission.path: submission.content}, results, title, kind="dataset", token=token)


def add(data: Location, results: str | None, *, has_sign_in: bool) -> None:
    def check(path: str | None) -> str:
        _, found = checked(path, data)
        figures = {name: {**figure, "unit": found["units"][name]} for name, figure in found["metrics"].items()}
        notes = [
            note.replace("your own judge has run: add --judge SPEC", "a maintainer's judge has run")
            for note in found["notes"]
        ]
        return shown({f"{found['task']}, scored again": [{"model": found["model"], **figures}]}, *notes)

    def open_request(path: str | None, token: gr.OAuthToken | None) -> str:
        return shown({}, f"Thank you. Your pull request is {send(path, data, results or '', token and token.token)}")

    gr.Markdown(
        f"Pack a run with `roomread submit RUN`, and upload the file. It may have {submissions.MOST_BYTES // 10**6} MB."
    )
    file = uploads_only(gr.File(label="Submission", elem_id="submission"))
    button, page = gr.Button("Check", variant="primary"), gr.HTML(elem_id="submit-scores")
    button.click(plainly(check), file, page)
    if has_sign_in and results:
        with gr.Row():
            gr.LoginButton()
            gr.Button("Open the pull request").click(plainly(open_request), file, page)
    else:
        gr.Markdown("To open the pull request, run `roomread submit RUN --to OWNER/roomread-results`.")
