"""MELD, as a public stand-in for the emotion study."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath
from typing import Any, ClassVar

from roomread.io import Column, read_table, table_names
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
_RATER = "MELD's majority vote"
# Copies from before November 2020 hold Windows-1252 punctuation as control characters.
_PUNCTUATION = {code: bytes([code]).decode("cp1252") for code in (0x85, 0x91, 0x92, 0x93, 0x94, 0x96, 0x97)}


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
        split = next(split for split, folder in _CLIP_FOLDERS.items() if folder == file.parent.name)
        return [file, "MELD.Raw" / file, split / file, "MELD.Raw" / (split / file)]

    @classmethod
    def keeps(cls, speakers: set[str]) -> bool:
        return len(speakers) == 2

    @classmethod
    def read(cls, annotations: Path, side_files: Mapping[str, Path]) -> Iterator[dict[str, Any]]:
        folder, problems, rows, emotions = _CLIP_FOLDERS[annotations.name.partition("_")[0]], Problems(), [], {}
        for line in read_table(annotations, COLUMNS):
            cells = {name: (cell or "").translate(_PUNCTUATION) for name, cell in line.cells.items()}
            row = replace(line, cells={**cells, "utterance": cells["utterance_id"]})
            with problems.noted():
                key = dialogues.key_of(row)
                emotions[key] = row.parse("emotion", LABELS.parse)[0]
                rows.append(replace(row, cells={**row.cells, "video": f"{folder}/dia{key[0]}_utt{key[1]}.mp4"}))
        utterances = dialogues.read_utterances(rows, problems)
        problems.raise_any()
        for _, grouped in itertools.groupby(utterances.items(), key=lambda pair: pair[0][0]):
            dialogue = dict(grouped)
            if cls.keeps({each["speaker"] for each in dialogue.values()}):
                ratings = [dialogues.Rating(*key, "recognition", _RATER, emotions[key]) for key in dialogue]
                # Only where the speaker changes is the next label the other person's.
                ratings += [
                    dialogues.Rating(*key, "prediction", _RATER, emotions[following])
                    for key, following in itertools.pairwise(dialogue)
                    if dialogue[key]["speaker"] != dialogue[following]["speaker"]
                ]
                yield from dialogues.dataset_rows(dialogue, ratings, LABELS)


class Everyone(Dyadic):
    """All the dialogues of MELD, with one emotion for each utterance."""

    CONFIG = "all"

    @classmethod
    def keeps(cls, speakers: set[str]) -> bool:
        return True
