"""A page for trying choice_accuracy."""

import html
from pathlib import Path

import evaluate
import gradio as gr

metric = evaluate.load(str(Path(__file__).with_name("choice_accuracy.py")), keep_in_memory=True)


def score(predictions: str, references: str) -> dict[str, float]:
    try:
        return metric.compute(predictions=predictions.split(","), references=references.split(","))
    except ValueError as error:
        raise gr.Error(html.escape(str(error))) from None


app = gr.Interface(
    score,
    [gr.Textbox("A, B, , D", label="Chosen labels"), gr.Textbox("A, C, C, D", label="Correct labels")],
    gr.JSON(label="Scores"),
    title="Choice accuracy",
    description="Separate labels with commas. Leave a place empty where no option was chosen.",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    app.launch()
