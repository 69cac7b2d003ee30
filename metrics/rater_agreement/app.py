"""A page for trying rater_agreement."""

import html
import json
from pathlib import Path
from typing import Any

import evaluate
import gradio as gr

metric = evaluate.load(str(Path(__file__).with_name("rater_agreement.py")), keep_in_memory=True)


def score(ratings: str) -> dict[str, Any]:
    try:
        return metric.compute(ratings=json.loads(ratings))
    except (ValueError, TypeError) as error:
        raise gr.Error(html.escape(str(error))) from None


app = gr.Interface(
    score,
    [gr.Textbox('[["sad", "sad", null], ["glad", "glad", "sad"], ["glad", "glad", "glad"]]', label="Ratings")],
    gr.JSON(label="Scores"),
    title="Rater agreement",
    description="Give a list of ratings for each unit, as JSON.",
    flagging_mode="never",
    analytics_enabled=False,
)

if __name__ == "__main__":
    app.launch()
