"""How a paper's methods section describes the emotion tasks."""

from collections.abc import Iterable, Mapping, Sequence
from statistics import median
from typing import Any

from roomread.analysis.formats import bounded, counted, listed
from roomread.tasks.emotion.dialogues import Rating
from roomread.tasks.emotion.tables import scale_name
from roomread.tasks.records import DatasetRow
from roomread.tasks.settings import Config

_WHOSE = {"speaker": "the speaker", "listener": "the listener", "next": "the next speaker"}
_LANGUAGES = {"en": "English", "zh": "Chinese"}


def emotion_material(rows: Sequence[DatasetRow], rated: str, config: Config) -> str:
    """`rated` is the rows' column of ratings: `recognition` or `prediction`."""
    whose = _WHOSE[config.settings["whose"]]
    raters = median(_rater_count(row[rated]) for row in rows)
    if rated == "recognition":
        asked = f"what {whose} felt in it"
    else:
        asked = f"what {whose} would feel next; it never saw what followed"
    return (
        f"For each of {_utterances(rows)}, the model chose among {len(rows[0]['labels'])} emotions for {asked}. "
        f"An utterance had a median of {raters:g} raters. "
        "Each spread a weight of 1 over their choices, and these were averaged."
        f"{_agreement_on_emotions(rows, rated)}"
    )


def scale_material(rows: Sequence[DatasetRow]) -> str:
    scales = listed(f"{row['scale']} ({row['low']:g} to {row['high']:g})" for row in rows)
    return (
        f"The model rated {_utterances(rows)} on {scales}. Its rating was compared with the participants' mean."
        f"{_agreement_on_scales(rows)}"
    )


def asking(config: Config) -> str:
    ways = {
        "samples": f"The model's answer pooled {config.settings['samples']} replies.",
        "probabilities": "The model stated its answer in numbers.",
        "likelihoods": "The model's answer was read from its likelihood of each possible reply.",
    }
    return f"Prompts were in {_LANGUAGES[config.settings['language']]}. {ways[config.settings['distribution']]}"


def _rater_count(choices: Iterable[Mapping[str, Any]]) -> int:
    return len({choice["rater"] for choice in choices})


def _utterances(rows: Sequence[DatasetRow]) -> str:
    utterances = {(row["dialogue"], row["utterance"]) for row in rows}
    dialogues = {row["dialogue"] for row in rows}
    return f"{counted(len(utterances), 'utterances')} from {counted(len(dialogues), 'dialogues')}"


def _agreement_on_emotions(rows: Sequence[DatasetRow], rated: str) -> str:
    from roomread.tasks.emotion.agreement import on_emotions

    ratings = []
    for row in rows:
        ratings += [Rating(row["dialogue"], row["utterance"], rated, **choice) for choice in row[rated]]
    estimates = on_emotions(rated, ratings, [])["metrics"]
    alpha = estimates.get("alpha", {}).get("value")
    if alpha is None:
        return ""
    return f" The raters' agreement (Krippendorff's alpha) was {bounded(alpha)}."


def _agreement_on_scales(rows: Sequence[DatasetRow]) -> str:
    from roomread.analysis.agreement import on_a_scale

    rows_by_scale: dict[str, list[DatasetRow]] = {}
    for row in rows:
        rows_by_scale.setdefault(scale_name(row), []).append(row)
    alphas = []
    for name, scale_rows in rows_by_scale.items():
        ratings = {row["id"]: row["ratings"] for row in scale_rows}
        dialogues = [row["dialogue"] for row in scale_rows]
        estimates = on_a_scale(ratings, dialogues)["metrics"]
        alpha = estimates.get("alpha_ordinal", {}).get("value")
        if alpha is not None:
            alphas.append(f"{bounded(alpha)} for {name}")
    if not alphas:
        return ""
    return f" The raters' agreement (Krippendorff's ordinal alpha) was {listed(alphas)}."
