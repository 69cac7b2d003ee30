"""MELD, as a public stand-in for the emotion study."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

from roomread.io import Column, Row, read_table, table_names
from roomread.io.builder import LayoutBuilder
from roomread.io.problems import Problems
from roomread.tasks.emotion import dialogues
from roomread.tasks.emotion.features import DIALOGUE_FEATURES
from roomread.tasks.emotion.labels import Labels

LABELS = Labels.of(("neutral", "joy", "sadness", "anger", "surprise", "fear", "disgust"))
COLUMNS = (
    Column("dialogue", ("Dialogue_ID",)),
    Column("utterance_id"),
    Column("speaker"),
    Column("text", ("Utterance",)),
    Column("emotion"),
)
_FILES = {"train": "train_sent_emo.csv", "validation": "dev_sent_emo.csv", "test": "test_sent_emo.csv"}
_CLIP_FOLDERS = {"train": "train_splits", "dev": "dev_splits_complete", "test": "output_repeated_splits_test"}
_SPLIT_FOLDERS = {clip_folder: split for split, clip_folder in _CLIP_FOLDERS.items()}
_RATER = "MELD's majority vote"
# Copies from before November 2020 hold Windows-1252 punctuation as control characters.
_PUNCTUATION = {code: bytes([code]).decode("cp1252") for code in (0x85, 0x91, 0x92, 0x93, 0x94, 0x96, 0x97)}

#: An utterance's dialogue, and its number there.
_Key = tuple[str, int]


class Dyadic(LayoutBuilder):
    """The dialogues of MELD that have exactly two speakers, with one emotion for each utterance."""

    CONFIG = "dyadic"
    FEATURES = DIALOGUE_FEATURES
    ANNOTATIONS: ClassVar = {
        split: table_names(name, f"data/MELD/{name}", f"MELD.Raw/{name}") for split, name in _FILES.items()
    }
    VIDEO_FOLDERS = ()

    @classmethod
    def kind(cls, split: str, rows: Sequence[Mapping[str, Any]]) -> str:
        return "substitute"

    @classmethod
    def files(cls, kind: str, row: Mapping[str, Any]) -> list[PurePosixPath]:
        file = PurePosixPath(row["file"])
        split = _SPLIT_FOLDERS[file.parent.name]
        return [file, "MELD.Raw" / file, split / file, "MELD.Raw" / (split / file)]

    @classmethod
    def keeps(cls, speakers: set[str]) -> bool:
        """Whether a dialogue of these speakers belongs in this config."""
        return len(speakers) == 2

    @classmethod
    def read(cls, annotations: Path, side_files: Mapping[str, Path]) -> Iterator[dict[str, Any]]:
        split = annotations.name.partition("_")[0]
        problems = Problems()
        rows = []
        emotions = {}
        for row in map(_tidied, read_table(annotations, COLUMNS)):
            with problems.noted():
                dialogue_id, utterance_id = dialogues.key_of(row)
                emotions[dialogue_id, utterance_id] = row.parse("emotion", LABELS.parse)[0]
                video = f"{_CLIP_FOLDERS[split]}/dia{dialogue_id}_utt{utterance_id}.mp4"
                rows.append(replace(row, cells={**row.cells, "video": video}))
        utterances = dialogues.read_utterances(rows, problems)
        problems.raise_any()
        for _, keys in itertools.groupby(utterances, key=lambda key: key[0]):
            dialogue = {key: utterances[key] for key in keys}
            speakers = {key: utterance["speaker"] for key, utterance in dialogue.items()}
            if cls.keeps(set(speakers.values())):
                yield from dialogues.dataset_rows(dialogue, _ratings(speakers, emotions), LABELS)


class Everyone(Dyadic):
    """All the dialogues of MELD, with one emotion for each utterance."""

    CONFIG = "all"

    @classmethod
    def keeps(cls, speakers: set[str]) -> bool:
        return True


def _tidied(row: Row) -> Row:
    """A row with its punctuation restored, and its number under the name that the dialogue reader knows."""
    cells = {name: (cell or "").translate(_PUNCTUATION) for name, cell in row.cells.items()}
    return replace(row, cells={**cells, "utterance": cells["utterance_id"]})


def _ratings(speakers: Mapping[_Key, str], emotions: Mapping[_Key, str]) -> list[dialogues.Rating]:
    """The labels of one dialogue, as if one rater had recognised and predicted them."""
    ratings = [dialogues.Rating(*key, "recognition", _RATER, emotions[key]) for key in speakers]
    for key, following in itertools.pairwise(speakers):
        # Only where the speaker changes is the next label the other person's.
        if speakers[key] != speakers[following]:
            ratings.append(dialogues.Rating(*key, "prediction", _RATER, emotions[following]))
    return ratings
