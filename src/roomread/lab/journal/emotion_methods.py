"""How a paper's methods section describes the emotion tasks."""

from collections.abc import Sequence
from statistics import median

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
    raters = median(len({choice["rater"] for choice in row[rated]}) for row in rows)
    asked = f"what {whose} would feel next; it never saw what followed"
    if rated == "recognition":
        asked = f"what {whose} felt in it"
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


def _utterances(rows: Sequence[DatasetRow]) -> str:
    utterances = counted(len({(row["dialogue"], row["utterance"]) for row in rows}), "utterances")
    return f"{utterances} from {counted(len({row['dialogue'] for row in rows}), 'dialogues')}"


def _agreement_on_emotions(rows: Sequence[DatasetRow], rated: str) -> str:
    from roomread.tasks.emotion.agreement import on_emotions

    ratings = [Rating(row["dialogue"], row["utterance"], rated, **choice) for row in rows for choice in row[rated]]
    alpha = on_emotions(rated, ratings, [])["metrics"].get("alpha", {}).get("value")
    return "" if alpha is None else f" The raters' agreement (Krippendorff's alpha) was {bounded(alpha)}."


def _agreement_on_scales(rows: Sequence[DatasetRow]) -> str:
    from roomread.analysis.agreement import on_a_scale

    alphas = []
    for name in dict.fromkeys(map(scale_name, rows)):
        own = [row for row in rows if scale_name(row) == name]
        figures = on_a_scale({row["id"]: row["ratings"] for row in own}, [row["dialogue"] for row in own])["metrics"]
        if (alpha := figures.get("alpha_ordinal", {}).get("value")) is not None:
            alphas.append(f"{bounded(alpha)} for {name}")
    return f" The raters' agreement (Krippendorff's ordinal alpha) was {listed(alphas)}." if alphas else ""
