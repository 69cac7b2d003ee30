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
    """A judge that accepts a candidate only if it is one of the references, word for word."""
    reference = re.findall(r"Reference answer: (.*)", request.text)[-1]
    candidate = re.findall(r"Candidate answer: (.*)", request.text)[-1]
    return candidate in reference.split(" | ")


same_words.name = "same words"


def records(**columns):
    """Four questions. A column can be replaced or added, and None removes one."""
    usual = {
        "video": ["red.mp4", "red.mp4", "blue.mp4", "base.mp4"],
        "question": ["Q0?", "Q1?", "Q2?", "Q3?"],
        "options": [OPTIONS] * 4,
        "answer": list("ABCB"),
    }
    return pd.DataFrame({name: cells for name, cells in (usual | columns).items() if cells is not None})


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
