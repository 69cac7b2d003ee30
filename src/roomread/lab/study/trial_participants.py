"""What a table of trials says about each participant: other ids, time taken and attention checks."""

from collections.abc import Mapping, Sequence

from roomread.io import plain_name
from roomread.io.values import truth_word
from roomread.lab.study.answers import Participant, number_in
from roomread.lab.study.trial_columns import RatingColumns, plain_cell
from roomread.lab.study.trial_table import PARTICIPANT


def read_participants(columns: RatingColumns, raters: Sequence[str]) -> dict[str, Participant]:
    """Each participant by id. `raters` has the id for each row of the table."""
    table, people = columns.table, {rater: Participant() for rater in dict.fromkeys(raters)}
    for cells in filter(None, map(table.named, PARTICIPANT.spellings)):
        for rater, alias in set(zip(raters, cells, strict=True)):
            people[rater].aliases.add(alias.strip())
    if "time_elapsed" in table.columns:
        for rater, cell in dict(zip(raters, table.numbers_in("time_elapsed"), strict=True)).items():
            people[rater].seconds = (number_in(cell) or 0) / 1000 or None
    else:
        for header in (name for name in table.columns if name.endswith(".rt") or (name == "rt" and table.tool)):
            times = [cell.strip("[]") if cell.startswith("[") else cell for cell in table.columns[header]]
            for rater, cell in zip(raters, table.sheet.notation.plain_column(header, times, table.place), strict=True):
                seconds = (number_in(cell) or 0) / (1000 if table.tool == "jsPsych" else 1)
                people[rater].seconds = (people[rater].seconds or 0) + seconds
    _add_checks(columns, people, raters)
    return people


def _add_checks(columns: RatingColumns, people: Mapping[str, Participant], raters: Sequence[str]) -> None:
    table, words = columns.table, columns.words
    rows = [at for at, kind in enumerate(columns.row_kinds) if kind == "check"]
    responses = columns.responses
    marked, wanted = (
        table.named("correct", "passed"),
        table.named("correct_response", "correct_answer", "expected", "corrAns"),
    )
    for at in rows:
        person = people[raters[at]]
        answer = next((plain_cell(cells[at]) for cells in responses if words.is_answer(cells[at])), None)
        if marked and truth_word(marked[at]) in ("true", "false", "1", "0"):
            person.checks.append(truth_word(marked[at]) in ("true", "1"))
        elif answer is not None and wanted and words.is_answer(wanted[at]):
            person.checks.append(plain_name(answer) == plain_name(wanted[at]))
        elif answer is not None:
            person.open_checks.append((table.cells("stimulus")[at], answer))
