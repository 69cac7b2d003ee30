"""What was published, submitted or put on the leaderboard."""

from collections.abc import Mapping
from typing import Any

from roomread.cli.printing.files import files_text
from roomread.cli.printing.tables import list_lines


def published_text(published: Mapping[str, Any]) -> str:
    lines = list_lines([(outcome, repository) for repository, outcome in published["repositories"].items()])
    lines += [f"No rows of {dataset} were written: {reason}" for dataset, reason in published["skipped"].items()]
    lines += published["notes"]
    return "\n".join(lines)


def submitted_text(submitted: Mapping[str, Any]) -> str:
    if submitted["pull_request"]:
        lines = [f"The pull request is {submitted['pull_request']}"]
    else:
        lines = [f"Wrote {file}" for file in submitted["files"]]
    return "\n".join(lines + submitted["notes"])


def leaderboard_text(leaderboard: Mapping[str, Any]) -> str:
    rows = []
    for submission in leaderboard["submissions"]:
        rows.append((_origin(submission), submission["file"], _standing(submission)))
    for submission in leaderboard["refused"]:
        rows.append((_origin(submission), submission["file"], f"refused: {submission['why']}"))
    lines = list_lines(rows) if rows else ["There are no submissions."]
    return "\n".join([*lines, files_text(leaderboard)])


def _origin(submission: Mapping[str, Any]) -> str:
    return f"pull request {submission['pull_request']}" if submission["pull_request"] else "merged"


def _standing(submission: Mapping[str, Any]) -> str:
    standing = "ranked" if submission["ranked"] else f"not ranked: {submission['why_unranked']}"
    if "shares_row_with" in submission:
        standing += f"; it would take the row of {submission['shares_row_with']}"
    return standing
