"""A page for trying turn_decision."""

import html
from pathlib import Path
from typing import Any

import evaluate
import gradio as gr

metric = evaluate.load(str(Path(__file__).with_name("turn_decision.py")), keep_in_memory=True)


def score(predictions: str, references: str) -> dict[str, Any]:
    try:
        return metric.compute(predictions=predictions.split(","), references=references.split(","))
    except (ValueError, TypeError) as error:
        raise gr.Error(html.escape(str(error))) from None


app = gr.Interface(
    score,
    [gr.Textbox("yes, no, , yes", label="Decisions"), gr.Textbox("yes, no, yes, no", label="Correct decisions")],
    gr.JSON(label="Scores"),
    title="Turn decision",
    description="Separate decisions with commas. Leave a place empty where there was none.",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    app.launch()
