"""Analyses of variance of the clusters' scores. Each dialogue, or each clip, gives one score in each run."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypedDict

import numpy as np

from roomread.analysis.metrics import metric_file

LEAST_CLUSTERS = 3


class RunName(NamedTuple):
    """A run's place in a study's design."""

    model: str
    condition: str


@dataclass(frozen=True)
class ClusterScore:
    run: RunName
    cluster: Hashable
    #: None unless all of its items have the same one.
    genre: str | None
    #: The headline score, and what is analysed: the same, or for a correlation Fisher's z.
    value: float
    analysed: float


class EffectTest(TypedDict):
    """An effect in a repeated-measures ANOVA, as a row of the workbook."""

    effect: str
    n: int
    F: float
    df: float
    df_error: float
    p_uncorrected: float
    #: Greenhouse and Geisser's, by which `p` is corrected.
    epsilon: float
    p: float
    partial_eta_squared: float


class GenreTest(TypedDict):
    """A one-way ANOVA in one run, as a row of the workbook."""

    model: str
    condition: str
    n: int
    F: float
    df: int
    df_error: int
    p_uncorrected: float
    eta_squared: float
    #: Adjusted across the runs by Holm's method.
    p: float


def model_by_condition(runs: Sequence[RunName], scores: Sequence[ClusterScore]) -> list[EffectTest]:
    """A repeated-measures ANOVA, on the conditions that every model has and the clusters that every run has."""
    from statsmodels.stats.anova import AnovaRM

    models = list(dict.fromkeys(run.model for run in runs))
    model_counts = Counter(run.condition for run in runs)
    conditions = [condition for condition, count in model_counts.items() if count == len(models)]
    levels = {"model": models, "condition": conditions}
    factors = [factor for factor, names in levels.items() if len(names) > 1]
    if not (factors and conditions and scores):
        return []
    wide = _complete_clusters(scores, levels)
    if len(wide) < LEAST_CLUSTERS:
        return []
    long = wide.stack(list(levels), future_stack=True).rename("score").reset_index()
    with np.errstate(divide="ignore", invalid="ignore"):
        table = AnovaRM(long, "score", "cluster", within=factors).fit().anova_table
    tests = []
    for effect, statistics in zip(table.index, table.to_numpy().tolist(), strict=True):
        epsilon = _epsilon(wide.to_numpy(), levels, effect.split(":"))
        if epsilon is not None:
            tests.append(_effect_test(effect, statistics, len(wide), epsilon))
    return tests


def between_genres(scores: Sequence[ClusterScore]) -> list[GenreTest]:
    """A one-way ANOVA in each run that has several genres, and scores that vary within one."""
    by_run: dict[RunName, dict[str, list[float]]] = {}
    for score in scores:
        if score.genre:
            by_run.setdefault(score.run, {}).setdefault(score.genre, []).append(score.analysed)
    tests = []
    for run, by_genre in by_run.items():
        samples = list(by_genre.values())
        if len(samples) > 1 and any(np.ptp(sample) > 1e-12 for sample in samples):
            tests.append(_genre_test(run, samples))
    adjusted = metric_file("paired_difference", "formula").holm([test["p_uncorrected"] for test in tests])
    for test, p in zip(tests, adjusted, strict=True):
        test["p"] = p
    return tests


def _complete_clusters(scores: Sequence[ClusterScore], levels: Mapping[str, Sequence[str]]) -> Any:
    """A DataFrame with a column for each model and condition, and a row for each cluster that has a score in all."""
    import pandas as pd

    records = [(*score.run, score.cluster, score.analysed) for score in scores]
    long = pd.DataFrame(records, columns=["model", "condition", "cluster", "score"])
    wide = long.pivot(index="cluster", columns=list(levels), values="score")
    return wide.reindex(columns=pd.MultiIndex.from_product(list(levels.values()), names=list(levels))).dropna()


def _epsilon(scores: Any, levels: Mapping[str, Sequence[str]], effect_factors: Sequence[str]) -> float | None:
    """None if the difference between the runs is the same in every cluster, so that there is no error variance."""
    contrasts = np.kron(
        _contrasts(len(levels["model"]), is_in_effect="model" in effect_factors),
        _contrasts(len(levels["condition"]), is_in_effect="condition" in effect_factors),
    )
    covariance = np.atleast_2d(np.cov(scores @ contrasts.T, rowvar=False))
    if np.trace(covariance) < 1e-20:
        return None
    return float(np.trace(covariance) ** 2 / (len(covariance) * np.sum(covariance**2)))


def _contrasts(levels: int, *, is_in_effect: bool) -> Any:
    """Orthonormal contrasts between a factor's levels; or their mean, for a factor that is averaged over."""
    from scipy.linalg import helmert

    return helmert(levels) if is_in_effect else np.full((1, levels), levels**-0.5)


def _effect_test(effect: str, statistics: Sequence[float], clusters: int, epsilon: float) -> EffectTest:
    from scipy import stats

    f, df, df_error, p = statistics
    return {
        "effect": effect.replace(":", " × "),
        "n": clusters,
        "F": f,
        "df": df,
        "df_error": df_error,
        "p_uncorrected": p,
        "epsilon": epsilon,
        "p": float(stats.f.sf(f, df * epsilon, df_error * epsilon)),
        "partial_eta_squared": f * df / (f * df + df_error),
    }


def _genre_test(run: RunName, samples: Sequence[Sequence[float]]) -> GenreTest:
    """Its `p` is not adjusted yet."""
    from scipy import stats

    f, p = map(float, stats.f_oneway(*samples))
    count = sum(len(sample) for sample in samples)
    df = len(samples) - 1
    return {
        "model": run.model,
        "condition": run.condition,
        "n": count,
        "F": f,
        "df": df,
        "df_error": count - df - 1,
        "p_uncorrected": p,
        "eta_squared": f * df / (f * df + count - df - 1),
        "p": p,
    }
