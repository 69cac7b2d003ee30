"""Tests across runs and across genres. Each dialogue, or each clip, gives one score in each run."""

import functools
import itertools
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np

from roomread.analysis.estimates import Metric
from roomread.analysis.metrics import metric_file
from roomread.reports.collection import TaskRuns
from roomread.runs.loading import LoadedRun

Rows = list[dict[str, Any]]

LEAST_CLUSTERS = 3
# Fisher's z of a perfect correlation is infinite.
_HIGHEST_CORRELATION = 0.999


@dataclass
class Analyses:
    task: TaskRuns

    @property
    def is_on_fisher_z(self) -> bool:
        return self.task.units[self.task.headline] == "correlation"

    @functools.cached_property
    def cells(self) -> list[tuple[str, str]]:
        """Each run's model and condition. Runs that have both in common are told apart by their labels."""
        pairs = [(loaded.model, loaded.condition_by_inputs) for loaded in self.task.loaded_runs]
        counts = Counter(pairs)
        labelled = zip(pairs, self.task.loaded_runs, strict=True)
        return [(f"{model} ({r.label})" if counts[model, own] > 1 else model, own) for (model, own), r in labelled]

    @functools.cached_property
    def cluster_scores(self) -> Rows:
        """Each cluster's score in each run.

        A cluster whose figure is undefined, as with constant replies, has no row.
        """
        return [
            {"model": model, "condition": condition, **row}
            for (model, condition), loaded in zip(self.cells, self.task.loaded_runs, strict=True)
            for row in self._scores_of(loaded)
        ]

    def _scores_of(self, loaded: LoadedRun) -> Rows:
        name = self.task.headline
        formula, options = Metric(loaded.task.metric).formula, loaded.scorecard.metric_options
        clusters: dict[Any, list[Any]] = {}
        for outcome in loaded.scored:
            clusters.setdefault(outcome.cluster, []).append(outcome)
        rows = []
        for cluster, own in clusters.items():
            if (value := formula.compute(**loaded.scorecard.columns(own), **options).get(name)) is not None:
                bounded = np.clip(value, -_HIGHEST_CORRELATION, _HIGHEST_CORRELATION)
                score = float(np.arctanh(bounded)) if self.is_on_fisher_z else value
                genres = {outcome.row.get("genre") for outcome in own}
                rows.append(
                    {
                        "cluster": cluster,
                        "genre": genres.pop() if len(genres) == 1 else None,
                        name: value,
                        "score": score,
                    }
                )
        return rows

    @functools.cached_property
    def model_by_condition(self) -> Rows:
        """A repeated-measures ANOVA, on the conditions that every model has and the clusters that every run has."""
        import pandas as pd
        from scipy import stats
        from statsmodels.stats.anova import AnovaRM

        models = list(dict.fromkeys(model for model, _ in self.cells))
        conditions = [own for own, count in Counter(own for _, own in self.cells).items() if count == len(models)]
        factors = {name: own for name, own in (("model", models), ("condition", conditions)) if len(own) > 1}
        if not (factors and conditions and self.cluster_scores):
            return []
        scores = pd.DataFrame(self.cluster_scores).pivot(
            index="cluster", columns=["model", "condition"], values="score"
        )
        scores = scores.reindex(
            columns=pd.MultiIndex.from_product([models, conditions], names=scores.columns.names)
        ).dropna()
        if len(scores) < LEAST_CLUSTERS:
            return []
        long = scores.stack(["model", "condition"], future_stack=True).rename("score").reset_index()
        with np.errstate(divide="ignore", invalid="ignore"):
            table, rows = AnovaRM(long, "score", "cluster", within=list(factors)).fit().anova_table, []
        for effect, (f, df, df_error, p) in zip(table.index, table.to_numpy().tolist(), strict=True):
            contrasts = np.kron(
                *(
                    _contrasts(len(own), name in effect.split(":"))
                    for name, own in (("model", models), ("condition", conditions))
                )
            )
            covariance = np.atleast_2d(np.cov(scores.to_numpy() @ contrasts.T, rowvar=False))
            # The difference between the runs is the same in every cluster, so there is no error variance.
            if np.trace(covariance) < 1e-20:
                continue
            epsilon = float(np.trace(covariance) ** 2 / (len(covariance) * np.sum(covariance**2)))
            row = {"effect": effect.replace(":", " × "), "n": len(scores), "F": f, "df": df, "df_error": df_error}
            row |= {"p_uncorrected": p, "epsilon": epsilon, "p": float(stats.f.sf(f, df * epsilon, df_error * epsilon))}
            rows.append({**row, "partial_eta_squared": f * df / (f * df + df_error)})
        return rows

    @functools.cached_property
    def between_genres(self) -> Rows:
        """A one-way ANOVA in each run, with p adjusted across the runs by Holm's method."""
        from scipy import stats

        rows = []
        for (model, condition), own in itertools.groupby(
            self.cluster_scores, lambda row: (row["model"], row["condition"])
        ):
            genres: dict[str, list[float]] = {}
            for row in (row for row in own if row["genre"]):
                genres.setdefault(row["genre"], []).append(row["score"])
            count, df = sum(map(len, genres.values())), len(genres) - 1
            if df > 0 and count > len(genres) and any(np.ptp(scores) > 1e-12 for scores in genres.values()):
                f, p = map(float, stats.f_oneway(*genres.values()))
                row = {"model": model, "condition": condition, "n": count, "F": f, "df": df, "df_error": count - df - 1}
                rows.append({**row, "p_uncorrected": p, "eta_squared": f * df / (f * df + count - df - 1)})
        adjusted = metric_file("paired_difference", "formula").holm([row["p_uncorrected"] for row in rows])
        return [{**row, "p": p} for row, p in zip(rows, adjusted, strict=True)]

    @property
    def human_ceiling(self) -> Rows:
        """For each run that has one, the headline's expected value for a second group of raters."""
        tables = (loaded.results.tables.get("human_ceiling") for loaded in self.task.loaded_runs)
        return [
            {"model": model, "condition": condition, "figure": self.task.headline, **table[-1][self.task.headline]}
            for (model, condition), table in zip(self.cells, tables, strict=True)
            if table
        ]

    def label_tests(self, loaded: LoadedRun) -> Rows:
        """The task's own tests for each emotion or scale, with their degrees of freedom."""
        tables = loaded.results.tables
        answered = [each for each in loaded.scored if each.prediction is not None]
        rows = []
        for row in tables.get("emotions") or tables.get("scales") or ():
            clusters = row.get("dialogues") or len({each.row["dialogue"] for each in answered})
            rows.append({**row, "df": 2 * row["n"] - 2, "paired_df": None if row["paired_t"] is None else clusters - 1})
        return rows


def never_chosen(tests: Rows) -> list[str]:
    """The emotions among `label_tests` that no participant chose for any utterance."""
    return [row["emotion"] for row in tests if "emotion" in row and row["people_mean"] == 0]


def _contrasts(levels: int, is_in_effect: bool) -> Any:
    """Orthonormal contrasts between a factor's levels; or their mean, for a factor that is averaged over."""
    from scipy.linalg import helmert

    return helmert(levels) if is_in_effect else np.full((1, levels), levels**-0.5)
