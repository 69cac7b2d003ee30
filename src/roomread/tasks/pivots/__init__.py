"""PIVOTSBench: how two people relate."""

from pathlib import Path

from roomread.tasks.benchmark import Benchmark, PaperColumn, TaskPlot
from roomread.tasks.pivots import plots, visitor
from roomread.tasks.pivots.evidence import Cues, Keyframe
from roomread.tasks.pivots.scoring import Scoring

__all__ = ["BENCHMARK", "Cues", "Keyframe", "Scoring"]

_SUBSETS = {"social_iq": "Social-IQ", "youtube": "YouTube"}

BENCHMARK = Benchmark(
    name="pivots",
    title="PIVOTSBench",
    summary="How two people relate, on six dimensions, and what in the picture shows it.",
    paper_url="https://arxiv.org/abs/2606.23092",
    human_level="The paper reports no human accuracy. Its annotators all agreed on 83.9% of the ratings.",
    reported_file=Path(__file__).with_name("reported.json"),
    columns=[
        *(
            PaperColumn(
                f"{title} {each}",
                "pivots/scoring",
                "accuracy",
                ("subset", subset) if each == "avg" else ("subset_dimension", f"{subset} {each}"),
            )
            for subset, title in _SUBSETS.items()
            for each in ("avg", *"PIVOTS")
        ),
        PaperColumn("Task 2", "pivots/keyframe", "accuracy"),
        PaperColumn("Task 3", "pivots/cues", "score"),
    ],
    group_titles=_SUBSETS,
    unplotted_groupings=["subset_dimension"],
    task_plots=[TaskPlot(plots.confusions, "pivots/scoring")],
    visitor_questions=[visitor.QUESTION],
)
