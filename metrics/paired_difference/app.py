"""A page for trying paired_difference."""

import html
from pathlib import Path
from typing import Any

import evaluate
import gradio as gr

metric = evaluate.load(str(Path(__file__).with_name("paired_difference.py")), keep_in_memory=True)


def score(first: str, second: str, clips: str) -> dict[str, Any]:
    try:
        return metric.compute(
            predictions1=first.split(","), predictions2=second.split(","), clusters=clips.replace(" ", "").split(",")
        )
    except (ValueError, TypeError) as error:
        raise gr.Error(html.escape(str(error))) from None


app = gr.Interface(
    score,
    [
        gr.Textbox("0, 0, 1, 0, 1, 0", label="First system's scores"),
        gr.Textbox("1, 1, 1, 0, 1, 1", label="Second system's scores"),
        gr.Textbox("a, b, c, d, e, e", label="Clips"),
    ],
    gr.JSON(label="Scores"),
    title="Paired difference",
    description="Separate the items with commas.",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    app.launch()
