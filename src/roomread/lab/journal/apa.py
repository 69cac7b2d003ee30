"""Tables as the APA's manual sets them. In titles and notes, *stars* mark italics."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from roomread.analysis.formats import bounded, listed, readable
from roomread.analysis.intervals import MIN_CLUSTERS
from roomread.analysis.metrics import figure_meaning
from roomread.lab.journal.analyses import Analyses, Rows, never_chosen
from roomread.reports.collection import marks_of, warnings_on

NOTHING = "—"
_MOST_FIGURES = 4
_HEADINGS = {"js_divergence": "JS divergence", "top1": "top emotion", "mae": "MAE"}


@dataclass(frozen=True)
class ApaTable:
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[str]]
    note: str
    #: The headings above the headers, each with the first and the last column that it spans.
    spanners: Sequence[tuple[str, int, int]] = ()
    #: How many columns hold words.
    stubs: int = 1


def number(value: float | None, digits: int = 2, *, is_bounded: bool = False) -> str:
    """A number in APA style, without a leading zero if it cannot exceed 1."""
    if value is None:
        return NOTHING
    return bounded(value, digits) if is_bounded else f"{round(value, digits) + 0.0:.{digits}f}"


def p_value(p: float | None) -> str:
    if p is None:
        return NOTHING
    return "< .001" if p < 0.001 else "> .999" if p > 0.9995 else number(p, 3, is_bounded=True)


def f_test(row: Mapping[str, Any]) -> str:
    """An F test, as it is written in a sentence."""
    p = p_value(row["p"])
    return f"*F*({_df(row, 'df')}, {_df(row, 'df_error')}) = {number(row['F'])}, *p* {p if p[0] in '<>' else '= ' + p}"


def plain(text: str) -> str:
    """Escape the stars in a user's text, so that they do not mark italics."""
    return text.replace("*", "∗")


def tables_of(analyses: Analyses) -> Iterator[ApaTable]:
    yield _scores(analyses)
    for (model, condition), loaded in zip(analyses.cells, analyses.task.loaded_runs, strict=True):
        if rows := analyses.label_tests(loaded):
            yield _label_tests(
                f"{plain(analyses.task.title)}: {plain(model)} Against People, With {plain(condition).title()}", rows
            )
    if analyses.model_by_condition:
        yield _model_by_condition(analyses)
    if analyses.between_genres:
        yield _between_genres(analyses)


def cluster_score(analyses: Analyses) -> str:
    task = analyses.task
    unit = task.loaded_runs[0].task.cluster_noun.removesuffix("s")
    return f"each {unit}'s {readable(task.headline)}" + (", as Fisher's *z*" if analyses.is_on_fisher_z else "")


def _df(row: Mapping[str, Any], name: str) -> str:
    return f"{round(row[name] * row.get('epsilon', 1), 2):g}"


def _interval(low: float | None, high: float | None, digits: int = 2, *, is_bounded: bool = False) -> str:
    ends = (number(end, digits, is_bounded=is_bounded) for end in (low, high))
    return NOTHING if low is None else f"[{', '.join(ends)}]"


def _heading(figure: str) -> str:
    heading = _HEADINGS.get(figure, readable(figure))
    return heading[0].upper() + heading[1:]


def _scores(analyses: Analyses) -> ApaTable:
    task = analyses.task
    units = dict(list(task.units.items())[:_MOST_FIGURES])
    rows, marks = [], dict[str, None]()
    for cell, loaded in zip(analyses.cells, task.loaded_runs, strict=True):
        figures: dict[str, Any] = loaded.results.metrics
        mark = marks_of(loaded.results)
        rows.append(row := [*cell, str(figures[task.headline]["n"])])
        if mark:
            marks[f"{plain(cell[0])}, {plain(cell[1])}: {mark}."] = None
        for name, unit in units.items():
            scale, digits = (100, 1) if unit == "fraction" else (1, 2)
            value, *ends = (
                None if (each := figures.get(name, {}).get(key)) is None else each * scale
                for key in ("value", "low", "high")
            )
            row += [
                number(value, digits, is_bounded=unit == "correlation"),
                _interval(ends[0], ends[1], digits, is_bounded=unit == "correlation"),
            ]
    headings = [_heading(name) + (" (%)" if unit == "fraction" else "") for name, unit in units.items()]
    clusters = task.loaded_runs[0].task.cluster_noun
    note = f"*n* counts the items. CI = confidence interval over the {clusters}, of which it needs {MIN_CLUSTERS}."
    meanings = {name: figure_meaning(task.loaded_runs[0].task.metric, name) for name in units}
    key = [f"{_heading(name)} = {meaning}." for name, meaning in meanings.items() if meaning]
    return ApaTable(
        f"{plain(task.title)}: Agreement With People by Model and Condition",
        ["Model", "Condition", "*n*", *["Value", "95% CI"] * len(units)],
        rows,
        " ".join([note, *key, *marks, *map(plain, warnings_on([analyses.task]))]),
        [(heading, 3 + 2 * at, 4 + 2 * at) for at, heading in enumerate(headings)],
        stubs=2,
    )


def _label_tests(title: str, tests: Rows) -> ApaTable:
    kind, is_paired = "emotion" if "emotion" in tests[0] else "scale", any(row["paired_df"] for row in tests)
    prefixes = ["paired_", ""] if is_paired else [""]
    rows = []
    for test in tests:
        means = (number(test[f"{who}_{what}"]) for who in ("people", "model") for what in ("mean", "sd"))
        rows.append(row := [test[kind].capitalize(), *means, number(test["d"])])
        for prefix in prefixes:
            t, df, p, low, high = (test[prefix + name] for name in ("t", "df", "p", "low", "high"))
            row += [number(t), NOTHING if t is None else str(df), p_value(p), _interval(low, high)]
    report = (
        "Report the test by dialogue. It is paired, and allows for one dialogue's utterances being alike; the other "
        "treats them as independent."
    )
    if not is_paired:
        report = (
            f"A test by dialogue needs {MIN_CLUSTERS} dialogues. This one treats the utterances as independent, which "
            "those of one dialogue are not, so report it as exploratory."
        )
    if unchosen := never_chosen(tests):
        report += f" People's share is 0 for {plain(listed(unchosen))}, so even a tiny one can differ significantly."
    adjusted = (
        f", and adjusted across the {len(tests)} {kind}s by the Benjamini–Hochberg method; "
        "the intervals are not adjusted"
    )
    what = "Means are each emotion's share of an utterance" if kind == "emotion" else "Means are in the scale's points"
    headings = ["Test by dialogue", "Test by utterance"][-len(prefixes) :]
    return ApaTable(
        title,
        [kind.capitalize(), "*M*", "*SD*", "*M*", "*SD*", "*d*", *["*t*", "*df*", "*p*", "95% CI"] * len(prefixes)],
        rows,
        f"{what}, over {max(row['n'] for row in tests)} utterances. *d* = Cohen's *d* with the pooled *SD*. CI = "
        "confidence interval of the model's mean minus people's. *p* values are two-tailed"
        f"{adjusted if len(tests) > 1 else ''}. {report}",
        [("People", 1, 2), ("Model", 3, 4), *((name, 6 + 4 * at, 9 + 4 * at) for at, name in enumerate(headings))],
    )


def _model_by_condition(analyses: Analyses) -> ApaTable:
    tests = analyses.model_by_condition
    rows = [
        [row["effect"].capitalize(), number(row["F"]), _df(row, "df"), _df(row, "df_error"), p_value(row["p"])]
        + [number(row[name], is_bounded=True) for name in ("partial_eta_squared", "epsilon")]
        for row in tests
    ]
    return ApaTable(
        f"{plain(analyses.task.title)}: Repeated-Measures Analysis of Variance",
        ["Effect", "*F*", "*df*", "Error *df*", "*p*", "Partial η²", "ε"],
        rows,
        f"The dependent variable is {cluster_score(analyses)} (*N* = {tests[0]['n']} that have one in every run). The "
        "conditions are those that every model has. *df* and *p* are Greenhouse–Geisser corrected by ε.",
    )


def _between_genres(analyses: Analyses) -> ApaTable:
    rows = [
        [
            row["model"],
            row["condition"],
            str(row["n"]),
            number(row["F"]),
            _df(row, "df"),
            _df(row, "df_error"),
            p_value(row["p"]),
            number(row["eta_squared"], is_bounded=True),
        ]
        for row in analyses.between_genres
    ]
    return ApaTable(
        f"{plain(analyses.task.title)}: Differences Between Genres",
        ["Model", "Condition", "*N*", "*F*", "*df*", "Error *df*", "*p*", "η²"],
        rows,
        f"Each row is a one-way analysis of variance of {cluster_score(analyses)}. *p* values are adjusted across the "
        "rows by Holm's method.",
        stubs=2,
    )
