"""The columns of the emotion datasets. Only their scripts import this, since `datasets` is slow to load."""

import datasets

_TEXT, _NUMBER = datasets.Value("string"), datasets.Value("float64")
_CHOICES = datasets.List({"rater": _TEXT, "emotion": _TEXT, "weight": _NUMBER})
#: `dialogues.dataset_rows` fills them.
DIALOGUE_FEATURES = datasets.Features(
    {
        **dict.fromkeys(("id", "video_id", "file", "dialogue"), _TEXT),
        "utterance": datasets.Value("int64"),
        **dict.fromkeys(("speaker", "text"), _TEXT),
        **dict.fromkeys(("start_seconds", "end_seconds"), _NUMBER),
        **dict.fromkeys(("genre", "film", "location", "relationship"), _TEXT),
        **dict.fromkeys(("labels", "label_groups", "chinese_labels"), datasets.List(_TEXT)),
        **dict.fromkeys(("recognition", "prediction"), _CHOICES),
    }
)
