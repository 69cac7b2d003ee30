"""A user's own table of questions, and a judge for it."""

import re

import pandas as pd
import pytest

OPTIONS = ["glad", "it's sad", "bored"]


@pytest.fixture(autouse=True)
def own_assets(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr("huggingface_hub.utils._cache_assets.HF_ASSETS_CACHE", str(tmp_path / "assets"), raising=False)


def same_words(request):
    reference, candidate = (re.findall(rf"{who} answer: (.*)", request.text)[-1] for who in ("Reference", "Candidate"))
    return candidate in reference.split(" | ")


same_words.name = "same words"


def records(**columns):
    usual = {"video": ["red.mp4", "red.mp4", "blue.mp4", "base.mp4"], "question": [f"Q{n}?" for n in range(4)]}
    every = {**usual, "options": [OPTIONS] * 4, "answer": list("ABCB"), **columns}
    return pd.DataFrame({name: values for name, values in every.items() if values is not None})


def save(frame, path):
    writers = {
        ".parquet": frame.to_parquet,
        ".csv": frame.to_csv,
        ".xlsx": lambda path, index: frame.astype(str).to_excel(path, index=index),
        ".json": lambda path, index: frame.to_json(path, orient="records"),
        ".jsonl": lambda path, index: frame.to_json(path, orient="records", lines=True),
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    writers[path.suffix](path, index=False)
    return path
