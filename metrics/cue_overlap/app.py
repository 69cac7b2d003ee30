"""A page for trying cue_overlap."""

import html
from pathlib import Path
from typing import Any

import evaluate
import gradio as gr

metric = evaluate.load(str(Path(__file__).with_name("cue_overlap.py")), keep_in_memory=True)


def score(predictions: str, references: str) -> dict[str, Any]:
    try:
        return metric.compute(predictions=predictions.split(","), references=references.split(","))
    except (ValueError, TypeError) as error:
        raise gr.Error(html.escape(str(error))) from None


app = gr.Interface(
    score,
    [gr.Textbox("BD, AB, ", label="Chosen positions"), gr.Textbox("BD, BD, AC", label="Correct positions")],
    gr.JSON(label="Scores"),
    title="Cue overlap",
    description="Give each item's letters together, with commas between items.",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    app.launch()
