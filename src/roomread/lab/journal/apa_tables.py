"""Tables as the APA's manual sets them. In captions, headers and notes, *stars* mark italics."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from roomread.analysis.formats import listed, readable
from roomread.analysis.intervals import MIN_CLUSTERS
from roomread.analysis.metrics import score_meaning
from roomread.lab.journal import apa
from roomread.lab.journal.analyses import Analyses, LabelTests
from roomread.lab.journal.anova import RunName
from roomread.lab.journal.apa import plain
from roomread.reports.collection import warnings_on
from roomread.reports.table import Column, Row, Score, Table
from roomread.runs.caveats import in_words

_MOST_SCORES = 4
_HEADINGS = {"js_divergence": "JS divergence", "top1": "top emotion", "mae": "MAE"}
_RUN_COLUMNS = (Column("model", "Model"), Column("condition", "Condition"))
# The heading of each kind of test, by the prefix that its columns have in a task's table.
_PAIRED_TEST = {"paired_": "Test by dialogue"}
_INDEPENDENT_TEST = {"": "Test by utterance"}


def tables_of(analyses: Analyses) -> Iterator[Table]:
    yield _scores(analyses)
    for run, tests in analyses.label_tests.items():
        yield _label_tests(analyses, run, tests)
    if analyses.model_by_condition:
        yield _model_by_condition(analyses)
    if analyses.between_genres:
        yield _between_genres(analyses)


def _number_columns(headers: Mapping[str, str], spanner: str = "") -> list[Column]:
    """`headers` are by the columns' keys."""
    return [Column(key, header, holds_numbers=True, spanner=spanner) for key, header in headers.items()]


def _scores(analyses: Analyses) -> Table:
    task = analyses.task
    units = dict(list(task.units.items())[:_MOST_SCORES])
    columns = [*_RUN_COLUMNS, *_number_columns({"n": "*n*"})]
    for name, unit in units.items():
        spanner = _heading(name) + (" (%)" if unit == "fraction" else "")
        columns += _number_columns({f"{name} value": "Value", f"{name} interval": "95% CI"}, spanner)
    rows: list[Row] = []
    for run, loaded in analyses.runs:
        scores = task.scores(loaded.results.metrics)
        row = {**run._asdict(), "n": loaded.results.metrics[task.headline]["n"]}
        for name in units:
            row[f"{name} value"], row[f"{name} interval"] = _value_and_interval(scores.get(name))
        rows.append(row)
    return Table(
        rows,
        caption=f"{plain(task.title)}: Agreement With People by Model and Condition",
        notes=_notes_on_scores(analyses, list(units)),
        declared_columns=columns,
    )


def _heading(score_name: str) -> str:
    heading = _HEADINGS.get(score_name, readable(score_name))
    return heading[0].upper() + heading[1:]


def _value_and_interval(score: Score | None) -> tuple[str, str]:
    if score is None:
        return apa.NOTHING, apa.NOTHING
    scale = 100 if score.unit == "fraction" else 1
    digits = 1 if score.unit == "fraction" else 2
    is_bounded = score.unit == "correlation"

    def scaled(value: float | None) -> float | None:
        return None if value is None else value * scale

    value = apa.number(scaled(score.value), digits, is_bounded=is_bounded)
    return value, apa.interval(scaled(score.low), scaled(score.high), digits, is_bounded=is_bounded)


def _notes_on_scores(analyses: Analyses, score_names: Sequence[str]) -> list[str]:
    task = analyses.task
    notes = [
        "*n* counts the items.",
        f"CI = confidence interval over the {task.info.cluster_noun}, of which it needs {MIN_CLUSTERS}.",
    ]
    for name in score_names:
        meaning = score_meaning(task.info.metric, name)
        if meaning:
            notes.append(f"{_heading(name)} = {meaning}.")
    for run, loaded in analyses.runs:
        caveats = loaded.results.caveats()
        if caveats:
            notes.append(f"{plain(run.model)}, {plain(run.condition)}: {in_words(caveats)}.")
    return notes + [plain(warning) for warning in warnings_on([task])]


def _label_tests(analyses: Analyses, run: RunName, tests: LabelTests) -> Table:
    headings = {**_PAIRED_TEST, **_INDEPENDENT_TEST} if tests.is_paired else _INDEPENDENT_TEST
    columns = [
        Column("label", tests.kind.capitalize()),
        *_number_columns({"people_mean": "*M*", "people_sd": "*SD*"}, "People"),
        *_number_columns({"model_mean": "*M*", "model_sd": "*SD*"}, "Model"),
        *_number_columns({"d": "*d*"}),
    ]
    for prefix, heading in headings.items():
        headers = {f"{prefix}t": "*t*", f"{prefix}df": "*df*", f"{prefix}p": "*p*", f"{prefix}interval": "95% CI"}
        columns += _number_columns(headers, heading)
    rows: list[Row] = []
    for test in tests.rows:
        row = {"label": test[tests.kind].capitalize()}
        for key in ("people_mean", "people_sd", "model_mean", "model_sd", "d"):
            row[key] = apa.number(test[key])
        for prefix in headings:
            row.update(_t_test_cells(test, prefix))
        rows.append(row)
    title = plain(analyses.task.title)
    caption = f"{title}: {plain(run.model)} Against People, With {plain(run.condition).title()}"
    return Table(rows, caption=caption, notes=_notes_on_label_tests(tests), declared_columns=columns)


def _t_test_cells(test: Mapping[str, Any], prefix: str) -> dict[str, str]:
    t = test[f"{prefix}t"]
    return {
        f"{prefix}t": apa.number(t),
        f"{prefix}df": apa.NOTHING if t is None else str(test[f"{prefix}df"]),
        f"{prefix}p": apa.p_value(test[f"{prefix}p"]),
        f"{prefix}interval": apa.interval(test[f"{prefix}low"], test[f"{prefix}high"]),
    }


def _notes_on_label_tests(tests: LabelTests) -> list[str]:
    means = "each emotion's share of an utterance" if tests.kind == "emotion" else "in the scale's points"
    utterances = max(row["n"] for row in tests.rows)
    p_values = "*p* values are two-tailed"
    if len(tests.rows) > 1:
        p_values += (
            f", and adjusted across the {len(tests.rows)} {tests.kind}s by the Benjamini–Hochberg method; "
            "the intervals are not adjusted"
        )
    notes = [
        f"Means are {means}, over {utterances} utterances.",
        "*d* = Cohen's *d* with the pooled *SD*.",
        "CI = confidence interval of the model's mean minus people's.",
        f"{p_values}.",
    ]
    if tests.is_paired:
        notes.append(
            "Report the test by dialogue. It is paired, and allows for one dialogue's utterances being alike; "
            "the other treats them as independent."
        )
    else:
        notes.append(
            f"A test by dialogue needs {MIN_CLUSTERS} dialogues. This one treats the utterances as independent, which "
            "those of one dialogue are not, so report it as exploratory."
        )
    never_chosen = tests.never_chosen(tests.rows)
    if never_chosen:
        emotions = plain(listed(never_chosen))
        notes.append(f"People's share is 0 for {emotions}, so even a tiny one can differ significantly.")
    return notes


def _model_by_condition(analyses: Analyses) -> Table:
    tests = analyses.model_by_condition
    headers = {"F": "*F*", "df": "*df*", "df_error": "Error *df*", "p": "*p*", "eta": "Partial η²", "epsilon": "ε"}
    rows: list[Row] = []
    for test in tests:
        row = {
            "effect": test["effect"].capitalize(),
            "F": apa.number(test["F"]),
            "df": apa.degrees_of_freedom(test["df"], test["epsilon"]),
            "df_error": apa.degrees_of_freedom(test["df_error"], test["epsilon"]),
            "p": apa.p_value(test["p"]),
            "eta": apa.number(test["partial_eta_squared"], is_bounded=True),
            "epsilon": apa.number(test["epsilon"], is_bounded=True),
        }
        rows.append(row)
    variable = apa.dependent_variable(analyses)
    return Table(
        rows,
        caption=f"{plain(analyses.task.title)}: Repeated-Measures Analysis of Variance",
        notes=[
            f"The dependent variable is {variable} (*N* = {tests[0]['n']} that have one in every run).",
            "The conditions are those that every model has.",
            "*df* and *p* are Greenhouse–Geisser corrected by ε.",
        ],
        declared_columns=[Column("effect", "Effect"), *_number_columns(headers)],
    )


def _between_genres(analyses: Analyses) -> Table:
    headers = {"n": "*N*", "F": "*F*", "df": "*df*", "df_error": "Error *df*", "p": "*p*", "eta": "η²"}
    rows: list[Row] = []
    for test in analyses.between_genres:
        row: Row = {
            "model": test["model"],
            "condition": test["condition"],
            "n": test["n"],
            "F": apa.number(test["F"]),
            "df": apa.degrees_of_freedom(test["df"]),
            "df_error": apa.degrees_of_freedom(test["df_error"]),
            "p": apa.p_value(test["p"]),
            "eta": apa.number(test["eta_squared"], is_bounded=True),
        }
        rows.append(row)
    return Table(
        rows,
        caption=f"{plain(analyses.task.title)}: Differences Between Genres",
        notes=[
            f"Each row is a one-way analysis of variance of {apa.dependent_variable(analyses)}.",
            "*p* values are adjusted across the rows by Holm's method.",
        ],
        declared_columns=[*_RUN_COLUMNS, *_number_columns(headers)],
    )
