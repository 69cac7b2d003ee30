"""A draft of a paper's results: the tests in sentences. *Stars* mark italics."""

from roomread.analysis.formats import bounded, listed, readable
from roomread.analysis.intervals import MIN_CLUSTERS
from roomread.lab.journal.analyses import LEAST_CLUSTERS, Analyses, Rows, never_chosen
from roomread.lab.journal.apa import f_test, plain


def paragraph(analyses: Analyses) -> str:
    task = analyses.task
    sentences = [f"{plain(task.title)}.", *_ceiling(analyses), *_effects(analyses)]
    tests = {cell: analyses.label_tests(loaded) for cell, loaded in zip(analyses.cells, task.loaded_runs, strict=True)}
    for (model, condition), own in tests.items():
        if own:
            sentences.append(_against_people(f"With {plain(condition)}, {plain(model)}", own))
    if any(own and not _is_paired(own) for own in tests.values()):
        sentences.append(
            f"The exploratory tests treat utterances as independent, since a test by dialogue needs {MIN_CLUSTERS} "
            "dialogues."
        )
    return " ".join(sentences)


def _ceiling(analyses: Analyses) -> list[str]:
    """Runs that scored different items may each have their own."""
    values = [bounded(row["value"]) for row in analyses.human_ceiling if row["value"] is not None]
    if not values:
        return []
    return [
        f"The human ceiling ({readable(analyses.task.headline)} as expected between the raters and a second group of "
        f"the same size) was {listed(values)}."
    ]


def _effects(analyses: Analyses) -> list[str]:
    if analyses.model_by_condition or len(analyses.cells) < 2:
        return [f"The effect of {row['effect']} was {f_test(row)}." for row in analyses.model_by_condition]
    clusters = analyses.task.loaded_runs[0].task.cluster_noun
    return [
        f"Models and conditions were not compared. That needs {LEAST_CLUSTERS} {clusters} whose scores vary, and a "
        "condition that all the models share."
    ]


def _is_paired(tests: Rows) -> bool:
    return any(row["paired_df"] for row in tests)


def _against_people(subject: str, tests: Rows) -> str:
    name, kind = ("paired_p", "") if _is_paired(tests) else ("p", "exploratory tests by utterance, ")
    differing = [row for row in tests if row[name] is not None and row[name] < 0.05]
    criterion = f"({kind}adjusted *p* < .05)"
    if not differing:
        return f"{subject} had no mean that differed significantly from people's {criterion}."
    names = plain(listed(row.get("emotion") or row["scale"] for row in differing))
    unchosen = never_chosen(differing)
    remark = f"; people's share was 0 for {plain(listed(unchosen))}" if unchosen else ""
    return f"{subject} differed from people in {names} {criterion}{remark}."
