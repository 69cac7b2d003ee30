"""A page for trying emotion_alignment."""

import html
import json
from pathlib import Path
from typing import Any

import evaluate
import gradio as gr

metric = evaluate.load(str(Path(__file__).with_name("emotion_alignment.py")), keep_in_memory=True)


def score(predictions: str, references: str) -> dict[str, Any]:
    try:
        return metric.compute(predictions=json.loads(predictions), references=json.loads(references))
    except (ValueError, TypeError) as error:
        raise gr.Error(html.escape(str(error))) from None


app = gr.Interface(
    score,
    [
        gr.Textbox("[[7, 2, 1], [1, 1, 8]]", label="The model's distributions"),
        gr.Textbox("[[5, 4, 1], [0, 3, 7]]", label="People's distributions"),
    ],
    gr.JSON(label="Scores"),
    title="Emotion alignment",
    description="Give a list of shares or counts for each utterance, as JSON.",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    app.launch()
