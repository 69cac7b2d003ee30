"""A draft of a paper's results: the tests in sentences. *Stars* mark italics."""

from roomread.analysis.formats import bounded, listed, readable
from roomread.analysis.intervals import MIN_CLUSTERS
from roomread.lab.journal.analyses import Analyses, LabelTests
from roomread.lab.journal.anova import LEAST_CLUSTERS, RunName
from roomread.lab.journal.apa import f_test, plain

_ALPHA = 0.05


def paragraph(analyses: Analyses) -> str:
    sentences = [f"{plain(analyses.task.title)}.", *_ceiling(analyses), *_effects(analyses)]
    sentences += [_against_people(run, tests) for run, tests in analyses.label_tests.items()]
    if not all(tests.is_paired for tests in analyses.label_tests.values()):
        sentences.append(
            f"The exploratory tests treat utterances as independent, since a test by dialogue needs {MIN_CLUSTERS} "
            "dialogues."
        )
    return " ".join(sentences)


def _ceiling(analyses: Analyses) -> list[str]:
    """Runs that scored different items may each have their own."""
    values = [ceiling["value"] for ceiling in analyses.human_ceilings.values()]
    texts = [bounded(value) for value in values if value is not None]
    if not texts:
        return []
    return [
        f"The human ceiling ({readable(analyses.task.headline)} as expected between the raters and a second group of "
        f"the same size) was {listed(texts)}."
    ]


def _effects(analyses: Analyses) -> list[str]:
    if len(analyses.runs) > 1 and not analyses.model_by_condition:
        return [
            f"Models and conditions were not compared. That needs {LEAST_CLUSTERS} {analyses.task.info.cluster_noun} "
            "whose scores vary, and a condition that all the models share."
        ]
    return [f"The effect of {test['effect']} was {f_test(test)}." for test in analyses.model_by_condition]


def _against_people(run: RunName, tests: LabelTests) -> str:
    subject = f"With {plain(run.condition)}, {plain(run.model)}"
    if tests.is_paired:
        p_column = "paired_p"
        criterion = "(adjusted *p* < .05)"
    else:
        p_column = "p"
        criterion = "(exploratory tests by utterance, adjusted *p* < .05)"
    differing = [row for row in tests.rows if row[p_column] is not None and row[p_column] < _ALPHA]
    if not differing:
        return f"{subject} had no mean that differed significantly from people's {criterion}."
    labels = plain(listed(row[tests.kind] for row in differing))
    sentence = f"{subject} differed from people in {labels} {criterion}"
    never_chosen = tests.never_chosen(differing)
    if never_chosen:
        sentence += f"; people's share was 0 for {plain(listed(never_chosen))}"
    return f"{sentence}."
