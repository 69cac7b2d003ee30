"""MimeQA: gesture without words."""

from pathlib import Path

from roomread.tasks.benchmark import Benchmark, PaperColumn
from roomread.tasks.mimeqa.task import MimeQA
from roomread.tasks.visitor import VisitorQuestion

__all__ = ["BENCHMARK", "MimeQA"]

_CATEGORIES = ("grounding", "intention", "affect", "temporal", "theory_of_mind", "social_judgment", "working_memory")

BENCHMARK = Benchmark(
    name="mimeqa",
    title="MimeQA",
    summary="Gesture without words: open questions about what a mime does, feels and intends.",
    paper_url="https://arxiv.org/abs/2502.16671",
    human_level="86.0% accuracy, as reported.",
    reported_file=Path(__file__).with_name("reported.json"),
    columns=[
        PaperColumn("Overall", "mimeqa", "accuracy"),
        *(PaperColumn(c.replace("_", " ").capitalize(), "mimeqa", "accuracy", ("category", c)) for c in _CATEGORIES),
    ],
    visitor_questions=[
        VisitorQuestion(
            title="Gesture (MimeQA)",
            task="mimeqa",
            text_field=("Question", "What is the figure carrying?"),
            rows=lambda given: [{"question": given.text, "level": "global"}],
        )
    ],
)
