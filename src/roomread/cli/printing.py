"""Results as text for a terminal."""

import re

from roomread.cli.scores import heading, profile, remarks, scores
from roomread.cli.text import Document, table
from roomread.demo import REAL_BENCHMARK


def harmless(text: str) -> str:
    """Remove control characters, so that users' and models' text cannot send commands to the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def results(document: Document) -> str:
    if "tasks" not in document:
        return "\n".join(_dry_run(document) if document.get("dry_run") else scores(document))
    skipped = [
        f"Skipped {task}: {reason.removeprefix(f'{task}: ')}" for task, reason in document.get("skipped", {}).items()
    ]
    return "\n\n".join([*map(results, document["tasks"].values()), *profile(document["tasks"]), *skipped])


def demo(document: Document) -> str:
    turns = document["turn_taking"]
    rows = [(f"  {run['model']}", _first_yes(run["metrics"], turns["due_seconds"])) for run in turns["runs"]]
    question = f"A generated conversation, asked each second. {turns['target'].capitalize()} is due to speak"
    return (
        "\n".join([results(document), "", f"{question} at {turns['due_seconds']} s:", *table(rows, left=2)])
        + f"\n\nThe generated clips, replies and verdicts are in {document['folder']}\n"
        f"Open the report: {document['report']}\n"
        f"To run the real benchmark:\n  {REAL_BENCHMARK}"
    )


def _first_yes(metrics: Document, due_seconds: float) -> str:
    outcome = next((name for name, figure in metrics.items() if figure["value"] == 1), None)
    if (offset := metrics["mean_offset_seconds"]["value"]) is not None:
        return f"first says yes at {due_seconds + offset:g} s: {str(outcome).replace('_', ' ')}"
    return "never says yes" if outcome == "no_response" else "replies with neither yes nor no"


def tasks(document: Document) -> str:
    blocks = []
    for name, task in document["tasks"].items():
        rows = [
            ("  data", task["data"]),
            ("  split", task["split"]),
            (
                "  inputs",
                f"{', '.join(task['inputs'])} or none (default: {','.join(task['default_inputs']) or 'none'})",
            ),
            ("  metric", task["metric"] + (", which needs --judge" if task["judged"] else "")),
            ("  baselines", ", ".join(f"baseline:{each}" for each in task["baselines"])),
            ("  ablations", ", ".join(task["conditions"])),
        ]
        for key, setting in task["settings"].items():
            choices = f" ({', '.join(setting['choices'])})" if setting["choices"] else ""
            only = f"; only with --protocol {setting['protocol']}" if setting["protocol"] else ""
            rows.append(("  --set", f"{key}={setting['default']}: {setting['help']}{choices}{only}"))
        blocks.append("\n".join([f"{name}: {task['summary']}", *table(rows, left=2)]))
    return "\n\n".join(blocks)


def doctor(document: Document) -> str:
    rows = [("ok" if check["ok"] else "FAILED", check["name"], check["detail"]) for check in document["checks"]]
    return "\n".join(table(rows, left=3))


def cache(document: Document) -> str:
    def size(count: int) -> str:
        return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"

    rows = [
        (
            *(str(model.get(key, "")) for key in ("model", "dtype", "device")),
            *(str(model.get("revision", ""))[:8], str(model["entries"]), size(model["bytes"])),
        )
        for model in document["models"]
    ]
    lines = [*table([("model", "dtype", "device", "revision", "entries", "size"), *rows], left=4), ""] if rows else []
    clips = [(size(folder["bytes"]), folder["folder"]) for folder in document["unpacked_clips"]]
    if document["cleared"]:
        lines.append(f"Removed {size(document['bytes'])} from {document['folder']}")
        return "\n".join([*lines, *(f"Removed {amount} of unpacked clips from {folder}" for amount, folder in clips)])
    limit = f"of at most {size(document['limit_bytes'])}" if document["limit_bytes"] else "and is turned off"
    lines.append(f"{document['folder']} holds {size(document['bytes'])} {limit}.")
    lines += [f"{folder} holds {amount} of unpacked clips." for amount, folder in clips]
    return "\n".join([*lines, "--clear empties it, ROOMREAD_CACHE moves it, and ROOMREAD_CACHE_GB sets its limit."])


def built(document: Document) -> str:
    rows = [(name, *map(str, counts.values())) for name, counts in document["splits"].items()]
    lines = table([("split", "rows", "clips", "clips copied"), *rows])
    return "\n".join([*lines, "", f"Open it with datasets.load_dataset({document['out']!r})"])


def written(document: Document) -> str:
    warnings = (f"Warning: {warning}" for warning in document.get("warnings", ()))
    return "\n".join([*warnings, *document.get("notes", ()), *(f"Wrote {file}" for file in document["files"])])


def published(document: Document) -> str:
    rows = table([(outcome, name) for name, outcome in document["repositories"].items()], left=2)
    skipped = [f"No rows of {name} were written: {why}" for name, why in document["skipped"].items()]
    return "\n".join([*rows, *skipped, *document["notes"]])


def submitted(document: Document) -> str:
    first = f"The pull request is {document['pull_request']}" if document["pull_request"] else written(document)
    return "\n".join([first, *document["notes"]])


def checked(document: Document) -> str:
    def state(each: Document) -> str:
        if "why" in each:
            return f"refused: {each['why']}"
        row = f"; it would take the row of {each['shares_row_with']}" if "shares_row_with" in each else ""
        return ("ranked" if each["ranked"] else f"not ranked: {each['why_unranked']}") + row

    every = [*document["submissions"], *document["refused"]]
    rows = [
        (f"pull request {e['pull_request']}" if e["pull_request"] else "merged", e["file"], state(e)) for e in every
    ]
    return "\n".join([*(table(rows, left=3) if rows else ["There are no submissions."]), written(document)])


def fetched(document: Document) -> str:
    counts = ", ".join(f"{len(document[key])} {key}" for key in ("fetched", "kept", "skipped", "failed"))
    reasons = [
        f"{key.capitalize()} {name}: {why}" for key in ("skipped", "failed") for name, why in document[key].items()
    ]
    again = "To try again, remove its video."
    reasons += [f"No subtitles for {name}: {why} {again}" for name, why in document["no_subtitles"].items()]
    return "\n".join([f"Clips: {counts}.", *reasons, f"Give {document['out']} as --media."])


def _dry_run(document: Document) -> list[str]:
    lines = [
        *heading(document),
        f"{document['items']} items: {document['done']} done, {document['unavailable']} unavailable.",
        f"To ask: {document['requests']} requests on {document['clips']} clips, with {document['frames']} frames "
        f"and {document['sound_seconds']:g} s of sound.",
    ]
    estimate = document["estimate"]
    price = f", for at most {estimate['price']:.2f} at your prices" if "price" in estimate else ""
    judging = " Judging is not counted." if document["judges"] else ""
    lines.append(
        f"About {estimate['input_tokens']:,} tokens in, and at most {estimate['output_tokens']:,} out{price}.{judging}"
    )
    for title, key in (("The first request:", "example"), ("Its content, as it is sent:", "sent_as")):
        if document[key]:
            lines += ["", title, *(f"  | {line}" for line in document[key].split("\n"))]
    return [*lines, "", *remarks(document), "Nothing was asked or written."]
