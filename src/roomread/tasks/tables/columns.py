"""Which of a table's columns is which."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from roomread.errors import InputError, unknown
from roomread.io import Column, Table, plain_name, read_table
from roomread.io.tables import MissingColumns
from roomread.tasks.tables.answers import LETTERS

_COLUMNS = (
    Column("video", ("video_path", "file_name", "file")),
    Column("question"),
    Column("answer"),
    Column("id", required=False),
    Column("start", ("start_seconds", "start_time"), required=False),
    Column("end", ("end_seconds", "end_time"), required=False),
    Column("subtitles", ("subtitle",), required=False),
)
_OPTIONS = Column("options", ("choices",), required=False)
_OPTION_HEADER = re.compile(r"(?:(?:option|choice)_?)?([a-z])|(?:option|choice)_?(\d\d?)")
_MAPPING = "--set columns="


def read_columns(path: Path, headers: Mapping[str, str], *, with_options: bool) -> Table:
    """Find the columns. `headers` are the user's names for them, and a header that is named there has no other role."""
    known = [*_COLUMNS, _OPTIONS] if with_options else _COLUMNS
    for ours in headers.keys() - {each.name for each in known} - set(LETTERS.lower() if with_options else ""):
        raise InputError(f"--set columns: {unknown('column', ours, (each.name for each in known))}")
    layout, taken = [], {plain_name(header) for header in headers.values()}
    for column in known:
        header = headers.get(column.name)
        if header is not None and (column.required or header.casefold() != "none"):
            if column is not _OPTIONS or "+" not in header:
                layout.append(replace(column, header=header, required=True))
        elif header is None and column.name not in taken:
            layout.append(replace(column, aliases=tuple(name for name in column.aliases if name not in taken)))
        elif header is None and column.required:
            raise InputError(f"--set columns: {column.name} is given to another column, so add {column.name}=THEIRS.")
    try:
        table = read_table(path, layout)
    except MissingColumns as error:
        example = f"{_MAPPING}{error.absent[0]}=THEIRS"
        raise MissingColumns(f"{error} Or say what it is called, with {example}.", error.absent) from None
    for column in layout:
        header = table.headers.get(column.name, "")
        rivals = table.twins.get(column.name, []) if column.header != header else []
        if column.name not in (*headers, plain_name(header)):
            rivals = [*rivals, *(each for each in unused(table) if column.header_in([each]))]
        if rivals:
            raise InputError(
                f"{path}: {column.name} could be the column {header!r} or {rivals[0]!r}. "
                f"Choose with {_MAPPING}{column.name}={header} or {_MAPPING}{column.name}={rivals[0]}."
            )
    return table


def unused(table: Table) -> list[str]:
    """The headers that no column of ours stands for."""
    inner = tuple(f"{header}." for header in table.headers.values())
    return [name for name in dict.fromkeys(n for row in table for n in row.others) if not name.startswith(inner)]


def option_columns(path: Path, table: Table, headers: Mapping[str, str]) -> list[str]:
    """The headers of the options where each has a column, and none where they share one."""
    others = unused(table)
    named = [headers[letter] for letter in LETTERS.lower() if letter in headers]
    if named and not all(letter in headers for letter in LETTERS.lower()[: len(named)]):
        raise InputError("--set columns: name every option's column, as in A=first,B=second.")
    if named := named or (headers["options"].split("+") if "+" in headers.get("options", "") else []):
        return [_header(path, name.strip(), others) for name in named]
    if "options" in headers and "options" in table.columns:
        return []
    series = _series(others)
    forms = [
        *(["+".join(each) for each in series]),
        *([table.headers["options"]] if "options" in table.columns else []),
    ]
    if len(forms) > 1:
        raise InputError(
            f"{path}: the options could be in {forms[0]!r} or in {forms[1]!r}. "
            f"Choose with {_MAPPING}options={forms[0]} or {_MAPPING}options={forms[1]}."
        )
    if not forms:
        raise InputError(
            f"{path}: missing column 'options', or 'A', 'B' and so on. Found besides: "
            f"{', '.join(map(repr, others[:20])) or 'none'}. Say where the options are, with {_MAPPING}options=THEIRS "
            f"or {_MAPPING}options=FIRST+SECOND+THIRD. Questions without options are for `roomread run open`."
        )
    return series[0] if series else []


def _header(path: Path, name: str, others: Sequence[str]) -> str:
    if (header := name if name in others else Column(name).header_in(others)) is None:
        raise InputError(f"{path}: --set columns: {unknown('column', name, others)}")
    return header


def _series(headers: Sequence[str]) -> list[list[str]]:
    """Each run of headers such as A, B, C or option1, option2."""
    by_prefix: dict[tuple[str, bool], dict[int, str]] = {}
    for header in headers:
        if match := _OPTION_HEADER.fullmatch(name := plain_name(header)):
            place = LETTERS.index(match[1].upper()) if match[1] else int(match[2])
            prefix = header[: -len(match[1] or match[2])] if name != match[1] else ""
            by_prefix.setdefault((prefix.casefold(), bool(match[1])), {})[place] = header
    found = []
    for (_, is_lettered), places in by_prefix.items():
        first = 0 if is_lettered or 0 in places else 1
        count = next(n for n in range(len(places) + 1) if first + n not in places)
        if count > 1:
            found.append([places[first + n] for n in range(count)])
    return found
