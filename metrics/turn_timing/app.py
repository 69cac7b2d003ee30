"""A page for trying turn_timing."""

import html
from pathlib import Path
from typing import Any

import evaluate
import gradio as gr

metric = evaluate.load(str(Path(__file__).with_name("turn_timing.py")), keep_in_memory=True)


def score(predictions: str, references: str) -> dict[str, Any]:
    try:
        return metric.compute(predictions=predictions.split(","), references=references.split(","))
    except (ValueError, TypeError) as error:
        raise gr.Error(html.escape(str(error))) from None


app = gr.Interface(
    score,
    [gr.Textbox("8, 3, , 6", label="First yes, in seconds"), gr.Textbox("8, 10, 9, ", label="Moment to speak")],
    gr.JSON(label="Scores"),
    title="Turn timing",
    description="Separate times with commas. Leave a place empty for no yes, or where none is due.",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    app.launch()
