"""Numbers and tests as the APA's manual writes them. In the journal's texts, *stars* mark italics."""

from roomread.analysis.formats import bounded, readable
from roomread.lab.journal.analyses import Analyses
from roomread.lab.journal.anova import EffectTest

NOTHING = "—"


def number(value: float | None, digits: int = 2, *, is_bounded: bool = False) -> str:
    """A number in APA style, without a leading zero if it cannot exceed 1."""
    if value is None:
        return NOTHING
    if is_bounded:
        return bounded(value, digits)
    return f"{round(value, digits) + 0.0:.{digits}f}"  # Adding 0.0 turns a negative zero into zero.


def interval(low: float | None, high: float | None, digits: int = 2, *, is_bounded: bool = False) -> str:
    if low is None:
        return NOTHING
    return f"[{number(low, digits, is_bounded=is_bounded)}, {number(high, digits, is_bounded=is_bounded)}]"


def p_value(p: float | None) -> str:
    if p is None:
        return NOTHING
    if p < 0.001:
        return "< .001"
    if p > 0.9995:
        return "> .999"
    return number(p, 3, is_bounded=True)


def degrees_of_freedom(df: float, epsilon: float = 1) -> str:
    return f"{round(df * epsilon, 2):g}"


def f_test(test: EffectTest) -> str:
    """An F test, as it is written in a sentence."""
    df = degrees_of_freedom(test["df"], test["epsilon"])
    df_error = degrees_of_freedom(test["df_error"], test["epsilon"])
    p = p_value(test["p"])
    if not p.startswith(("<", ">")):
        p = f"= {p}"
    return f"*F*({df}, {df_error}) = {number(test['F'])}, *p* {p}"


def plain(text: str) -> str:
    """Escape the stars in a user's text, so that they do not mark italics."""
    return text.replace("*", "∗")


def dependent_variable(analyses: Analyses) -> str:
    """What the analyses of variance are of, such as `each clip's accuracy`."""
    cluster = analyses.task.info.cluster_noun.removesuffix("s")
    words = f"each {cluster}'s {readable(analyses.task.headline)}"
    if analyses.is_on_fisher_z:
        words += ", as Fisher's *z*"
    return words
