"""A page for trying response_quality."""

import html
import json
from pathlib import Path
from typing import Any

import evaluate
import gradio as gr

metric = evaluate.load(str(Path(__file__).with_name("response_quality.py")), keep_in_memory=True)


def score(grades: str, decisions: str) -> dict[str, Any]:
    try:
        return metric.compute(predictions=json.loads(grades), decisions=decisions.split(","))
    except (ValueError, TypeError) as error:
        raise gr.Error(html.escape(str(error))) from None


app = gr.Interface(
    score,
    [gr.Textbox("[[100, 75], [0, 25], null]", label="Grades"), gr.Textbox("yes, yes, no", label="Decisions to speak")],
    gr.JSON(label="Scores"),
    title="Response quality",
    description="Give each item's grades as JSON, with null for an empty line.",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    app.launch()
