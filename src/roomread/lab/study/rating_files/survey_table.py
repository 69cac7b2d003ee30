"""A survey's export by its columns: where its header, its wordings and its responses are."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from roomread.io import plain_name
from roomread.io.grids import Line
from roomread.io.sheets import Sheet
from roomread.lab.study.answers import SurveyQuestion, is_number
from roomread.lab.study.vocabulary import Vocabulary

_HEADER_WITHIN_ROWS = 10
#: A row above the header that fills no more cells than this may be a title.
_MOST_TITLE_CELLS = 3
#: A tool's own columns come first, so only these are searched for the mark of a preview.
_MOST_TOOL_COLUMNS = 30
_QUALTRICS_HEADERS = frozenset(("ResponseId", "DistributionChannel", "StartDate"))
# Qualtrics writes a response's type in words or as a number.
_PREVIEW_WORDS = ("survey_preview", "survey_test", "survey_preview_spam", "offline_survey_preview")
_PREVIEW_STATUSES = (*_PREVIEW_WORDS, "1", "2", "9", "17")


@dataclass(frozen=True)
class SurveyTable:
    sheet: Sheet
    #: Each response's number in the file.
    row_numbers: list[int]
    columns: list[SurveyQuestion]
    #: How many responses were left out as the researcher's own previews.
    preview_count: int

    @classmethod
    def of(cls, sheet: Sheet, vocabulary: Vocabulary) -> "SurveyTable":
        header_index = find_header(sheet)
        _, header_cells = sheet.lines[header_index]
        header = [cell.strip() for cell in header_cells]
        body = []
        for number, cells in sheet.lines[header_index + 1 :]:
            padding = [""] * (len(header) - len(cells))
            body.append((number, cells + padding))

        wording_count = _count_wording_rows(header, body, vocabulary)
        wording_rows = [cells for _, cells in body[:wording_count]]
        tool_headers = header[:_MOST_TOOL_COLUMNS]
        row_numbers = []
        responses = []
        preview_count = 0
        for number, cells in body[wording_count:]:
            if cells == header or cells in wording_rows:  # as in exports that were joined together
                continue
            if _is_preview(dict(zip(tool_headers, cells, strict=False))):
                preview_count += 1
            else:
                row_numbers.append(number)
                responses.append(cells)

        columns = []
        for index, title in enumerate(header):
            answers = [response[index] for response in responses]
            wording = _wording([row[index] for row in wording_rows])
            is_numeric = vocabulary.holds_numbers(answers)
            columns.append(SurveyQuestion(title or f"column {index + 1}", wording, is_numeric, answers))
        return cls(sheet, row_numbers, columns, preview_count)

    def place(self, response: int) -> str:
        return f"{self.sheet.place} {self.row_numbers[response]}"

    def with_plain_numbers(self, column: SurveyQuestion) -> SurveyQuestion:
        """The column, with a decimal point in each number."""
        return replace(column, cells=self.sheet.notation.plain_column(column.header, column.cells, self.place))


def find_header(sheet: Sheet) -> int:
    """The header is the first row that is mostly filled. A title row is shorter than the row under it."""
    filled_columns = []
    for _, cells in sheet.lines[:_HEADER_WITHIN_ROWS]:
        filled_columns.append([column for column, cell in enumerate(cells) if cell.strip()])
    most_filled = max(len(columns) for columns in filled_columns)
    full_rows = [row for row, columns in enumerate(filled_columns) if len(columns) > most_filled / 2]
    for row, row_below in itertools.pairwise(full_rows):
        is_shorter = filled_columns[row][-1] < filled_columns[row_below][-1]
        is_title = is_shorter and len(filled_columns[row]) <= _MOST_TITLE_CELLS
        if not is_title:
            return row
    return full_rows[-1]


def _count_wording_rows(header: Sequence[str], body: Sequence[Line], vocabulary: Vocabulary) -> int:
    """The rows under the header that hold each question's wording and, in Qualtrics, its internal id."""
    for count, (_, cells) in enumerate(body[:2], 1):
        if any(cell.startswith('{"ImportId"') for cell in cells):
            return count
    if len(body) < 2:
        return 0
    _, first_row = body[0]
    filled = [cell for title, cell in zip(header, first_row, strict=False) if title and cell.strip()]
    titles = [title for title in header if title]
    is_mostly_filled = len(filled) > len(titles) / 2
    without_id = filled[1:] or filled
    is_response = any(vocabulary.labels.are_in(cell) or is_number(cell) for cell in without_id)
    return 1 if is_mostly_filled and not is_response else 0


def _wording(cells: Sequence[str]) -> str:
    """A question's wording on one line, without its internal id."""
    text = " ".join(cell for cell in cells if not cell.startswith("{"))
    return " ".join(text.split())


def _is_preview(cells: Mapping[str, str]) -> bool:
    if "Survey Preview" in cells.values():
        return True
    if _QUALTRICS_HEADERS.isdisjoint(cells):
        return False
    status = plain_name(cells.get("Status", "")).removesuffix("_0")  # A spreadsheet may save 1 as 1.0.
    channel = plain_name(cells.get("DistributionChannel", ""))
    return status in _PREVIEW_STATUSES or channel in ("preview", "test")
