"""A page for trying judged_accuracy."""

import html
from pathlib import Path

import evaluate
import gradio as gr

metric = evaluate.load(str(Path(__file__).with_name("judged_accuracy.py")), keep_in_memory=True)


def score(verdicts: str) -> dict[str, float | None]:
    try:
        return metric.compute(predictions=verdicts.split(","))
    except ValueError as error:
        raise gr.Error(html.escape(str(error))) from None


app = gr.Interface(
    score,
    gr.Textbox("yes, no, yes, yes", label="Verdicts"),
    gr.JSON(label="Scores"),
    title="Judged accuracy",
    description="Separate verdicts with commas. Leave a place empty where the judge gave none.",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    app.launch()
