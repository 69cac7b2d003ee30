"""A leaderboard's tables, for the static page and for the Space."""

from collections.abc import Mapping, Sequence
from typing import Any

from roomread.reports.cells import as_text

BOARDS = "leaderboard.json"

_FIGURES = 4
_STATED = {
    "weights": "weights",
    "size": "size",
    "trained_on_benchmark": "trained on it",
    "inputs": "inputs",
    "prompt": "prompt",
}


def view(boards: Mapping[str, Any], task: str, weights: str = "", search: str = "") -> list[dict[str, Any]]:
    """Titled tables. A rank counts within its whole board, whatever the filters leave of it."""
    own = boards["tasks"].get(task, {"boards": [], "unranked": [], "reported": {}, "units": {}})
    units = dict(list(own["units"].items())[:_FIGURES])

    def table(title: str, entries: Sequence[Mapping[str, Any]], *, is_filtered: bool = False) -> dict[str, Any]:
        if is_filtered:
            entries = [
                e
                for e in entries
                if weights in ("", e["statement"]["weights"]) and search.casefold() in e["model"].casefold()
            ]
        rows = [
            {"rank": entry.get("rank"), "model": entry["model"]}
            | {
                name: {**entry["metrics"][name], "unit": unit} if name in entry["metrics"] else None
                for name, unit in units.items()
            }
            | {title: entry.get("statement", {}).get(key) for key, title in _STATED.items()}
            | {"why": entry.get("why_unranked")}
            for entry in entries
        ]
        return {
            "title": title,
            "table": as_text(rows),
            "weights": [row["weights"] for row in rows],
            "is_filtered": is_filtered,
        }

    tables = []
    for board in own["boards"]:
        terms = board["terms"]
        judged = f", judged by {' and '.join(terms['judges'])}" * bool(terms["judges"])
        title = f"Rescored submissions: {terms['protocol']} protocol{judged}, {terms['items']} items ({terms['data']})"
        tables += [
            table(title, _ranked(board["entries"], next(iter(units))), is_filtered=True),
            table("Baselines", board["baselines"]),
        ]
    reported = [{"model": model, "metrics": figures} for model, figures in own["reported"].items()]
    tables.append(table(f"Reported, and not rescored: {own.get('source')}", reported))
    tables.append(table("Not ranked", own["unranked"], is_filtered=True))
    return [each for each in tables if each["table"][1]]


def _ranked(entries: Sequence[Mapping[str, Any]], figure: str) -> list[dict[str, Any]]:
    values = [entry["metrics"][figure]["value"] or 0 for entry in entries]
    ranked = [
        {**entry, "rank": 1 + sum(other > value for other in values)}
        for entry, value in zip(entries, values, strict=True)
    ]
    return sorted(ranked, key=lambda entry: entry["rank"])
