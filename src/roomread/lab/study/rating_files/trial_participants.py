"""What a table of trials says about each participant: other ids, time taken and attention checks."""

from collections.abc import Mapping, Sequence

from roomread.io import plain_name
from roomread.io.values import truth_word
from roomread.lab.study.answers import CheckAnswer, Participant, number_in
from roomread.lab.study.rating_files.trial_columns import RatingColumns, RowKind, plain_cell
from roomread.lab.study.rating_files.trial_table import JSPSYCH, PARTICIPANT, TrialTable


def read_participants(columns: RatingColumns, raters: Sequence[str]) -> dict[str, Participant]:
    """Each participant by id. `raters` has the id for each row of the table."""
    table = columns.table
    people = {rater: Participant() for rater in dict.fromkeys(raters)}
    _add_aliases(table, people, raters)
    if "time_elapsed" in table.columns:
        _add_elapsed_time(table, people, raters)
    else:
        _add_response_times(table, people, raters)
    _add_checks(columns, people, raters)
    return people


def _add_aliases(table: TrialTable, people: Mapping[str, Participant], raters: Sequence[str]) -> None:
    for spelling in PARTICIPANT.spellings:
        aliases = table.named(spelling)
        if not aliases:
            continue
        for rater, alias in set(zip(raters, aliases, strict=True)):
            people[rater].aliases.add(alias.strip())


def _add_elapsed_time(table: TrialTable, people: Mapping[str, Participant], raters: Sequence[str]) -> None:
    """jsPsych counts milliseconds from the start, so a participant's last row has their whole time."""
    last_cells = dict(zip(raters, table.numbers_in("time_elapsed"), strict=True))
    for rater, cell in last_cells.items():
        milliseconds = number_in(cell)
        people[rater].seconds = milliseconds / 1000 if milliseconds else None


def _add_response_times(table: TrialTable, people: Mapping[str, Participant], raters: Sequence[str]) -> None:
    per_second = 1000 if table.tool == JSPSYCH else 1
    for header, cells in table.columns.items():
        is_response_time = header.endswith(".rt") or (header == "rt" and table.tool)
        if not is_response_time:
            continue
        # PsychoPy may write a time as a list of one.
        bare_cells = [cell.strip("[]") if cell.startswith("[") else cell for cell in cells]
        times = table.sheet.notation.plain_column(header, bare_cells, table.place)
        for rater, time in zip(raters, times, strict=True):
            seconds = (number_in(time) or 0) / per_second
            people[rater].seconds = (people[rater].seconds or 0) + seconds


def _add_checks(columns: RatingColumns, people: Mapping[str, Participant], raters: Sequence[str]) -> None:
    table = columns.table
    is_answer = columns.vocabulary.is_answer
    response_columns = columns.responses()
    verdicts = table.named("correct", "passed") or table.empty_column()
    right_answers = table.named("correct_response", "correct_answer", "expected", "corrAns") or table.empty_column()
    questions = table.cells("stimulus")
    for row, kind in enumerate(columns.row_kinds):
        if kind is not RowKind.CHECK:
            continue
        person = people[raters[row]]
        verdict = truth_word(verdicts[row])
        answers = [plain_cell(cells[row]) for cells in response_columns if is_answer(cells[row])]
        if verdict in ("true", "false", "1", "0"):
            person.checks.append(verdict in ("true", "1"))
        elif answers and is_answer(right_answers[row]):
            person.checks.append(plain_name(answers[0]) == plain_name(right_answers[row]))
        elif answers:
            person.undecided_checks.append(CheckAnswer(questions[row], answers[0]))
