"""`roomread.report`: one HTML file that opens offline."""

import base64
import itertools
import time
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from roomread.errors import ClipError, InputError, SetupError
from roomread.reports import figures, tables
from roomread.reports.cells import as_text
from roomread.reports.collection import TaskRuns, collect, marks_of
from roomread.reports.items import Item, frames_seen, items_of, strip
from roomread.reports.pages import render
from roomread.reports.rendering import rendered
from roomread.request import Frames
from roomread.runs.folder import FORMAT
from roomread.runs.reading import Reading

# A page with thousands of clips must still be quick to write and to open.
_FRAME_SECONDS, _FRAME_BYTES = 12.0, 12_000_000


def report(*runs: str | Path, out: str | Path) -> dict[str, Any]:
    """Write a page about some runs. A folder of several runs stands for them all."""
    path = Path(out).expanduser()
    if path.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {out}: give a file that ends in .html.")
    tasks = collect(runs)
    pictures: dict[str, list[dict[str, str]]] = {}
    for name, about, draw in figures.available(tasks):
        if svg := rendered(draw, "svg"):
            picture = {"name": name.replace("_", " "), "svg": base64.b64encode(svg).decode()}
            pictures.setdefault(about, []).append(picture)
    items = {id(reading): items_of(reading) for task in tasks.values() for reading in task.readings}
    strips = _Strips()
    strips.fill([reading for task in tasks.values() for reading in task.readings], items)
    sections = [_section(task, pictures.get(name, []), items, strips) for name, task in tasks.items()]
    path.parent.mkdir(parents=True, exist_ok=True)
    page = render("report.html.jinja", sections=sections, overview=pictures.get("socialomni", []), strips=strips)
    path.write_bytes(page.encode(errors="backslashreplace"))
    return {"format": FORMAT, "files": [str(path)], "runs": len(items), "items": sum(map(len, items.values()))}


@dataclass
class _Strips:
    """Each set of frames once, however many items show it."""

    pictures: list[str] = field(default_factory=list)
    is_cut_short: bool = False
    _numbers: dict[Frames, int] = field(default_factory=dict)
    _of_item: dict[int, int] = field(default_factory=dict)

    def fill(self, readings: list[Reading], items: Mapping[int, list[Item]]) -> None:
        """The runs take turns, and each shows first what went wrong."""
        queues = [
            [(r, item) for item in sorted(items[id(r)], key=lambda item: item.outcome == "right")] for r in readings
        ]
        deadline, size = time.monotonic() + _FRAME_SECONDS, 0
        for reading, item in filter(None, itertools.chain.from_iterable(itertools.zip_longest(*queues))):
            if time.monotonic() > deadline or size > _FRAME_BYTES:
                self.is_cut_short = True
                return
            try:
                if (frames := frames_seen(reading.run, item)) and frames not in self._numbers:
                    self.pictures.append(strip(frames))
                    self._numbers[frames], size = len(self.pictures) - 1, size + len(self.pictures[-1])
            except (ClipError, SetupError):
                continue
            self._of_item |= {id(item): self._numbers[frames]} if frames else {}

    def of(self, item: Item) -> int | None:
        return self._of_item.get(id(item))


def _section(task: TaskRuns, pictures: list[Any], items: Mapping[int, list[Item]], strips: _Strips) -> dict[str, Any]:
    own = dict.fromkeys(name for reading in task.readings for name in reading.results["tables"])
    details = {"ablation": tables.ablation(task), "groups": tables.groups(task)}
    details |= {name.replace("_", " "): tables.own_table(task, name) for name in own}
    runs = [
        {
            "label": reading.label,
            "results": reading.results,
            "marks": marks_of(reading.results),
            "outcomes": Counter(item.outcome for item in items[id(reading)]),
            "rows": [{**item.shortened().texts(), "strip": strips.of(item)} for item in items[id(reading)]],
        }
        for reading in task.readings
    ]
    panels = {(r.results["protocol"], tuple(r.results["judges"])) for r in task.readings}
    return {
        "task": task.name,
        "summary": task.readings[0].run.task.summary,
        "are_unlike": len(panels) > 1,
        "scores": as_text(tables.scores(task)),
        "pictures": pictures,
        "details": {name: as_text([{**row, "note": ""} for row in rows]) for name, rows in details.items() if rows},
        "runs": runs,
    }
