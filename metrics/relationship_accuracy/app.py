"""A page for trying relationship_accuracy."""

import html
from pathlib import Path
from typing import Any

import evaluate
import gradio as gr

metric = evaluate.load(str(Path(__file__).with_name("relationship_accuracy.py")), keep_in_memory=True)


def score(predictions: str, references: str) -> dict[str, Any]:
    try:
        return metric.compute(predictions=predictions.split(","), references=references.split(","))
    except (ValueError, TypeError) as error:
        raise gr.Error(html.escape(str(error))) from None


app = gr.Interface(
    score,
    [gr.Textbox("1, 0, , -2", label="The model's ratings"), gr.Textbox("1, 1, 0, -2", label="People's ratings")],
    gr.JSON(label="Scores"),
    title="Relationship accuracy",
    description="Separate ratings from -2 to 2 with commas. Leave a place empty where there was none.",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    app.launch()
