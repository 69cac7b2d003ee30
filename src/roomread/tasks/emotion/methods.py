"""How a paper's methods section describes the emotion tasks."""

from collections.abc import Sequence
from statistics import median

from roomread.analysis.formats import counted, listed
from roomread.tasks.base import Config, DatasetRow, describe_decoding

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
    )


def scale_material(rows: Sequence[DatasetRow]) -> str:
    scales = listed(f"{row['scale']} ({row['low']:g} to {row['high']:g})" for row in rows)
    return f"The model rated {_utterances(rows)} on {scales}. Its rating was compared with the participants' mean."


def asking(config: Config) -> str:
    how = describe_decoding(config.decoding)
    ways = {
        "samples": f"The model's answer pooled {config.settings['samples']} replies, {how}.",
        "probabilities": f"The model stated its answer in numbers, {how}.",
        "likelihoods": "The model's answer was read from its likelihood of each possible reply.",
    }
    return f"Prompts were in {_LANGUAGES[config.settings['language']]}. {ways[config.settings['distribution']]}"


def _utterances(rows: Sequence[DatasetRow]) -> str:
    utterances = counted(len({(row["dialogue"], row["utterance"]) for row in rows}), "utterances")
    return f"{utterances} from {counted(len({row['dialogue'] for row in rows}), 'dialogues')}"
