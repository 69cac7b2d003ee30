"""MimeQA's prompts, in roomread's words."""

from roomread.io import clock
from roomread.tasks.records import DatasetRow

_ROLE = (
    "You are skilled at reading mime. Performers tell a story without words, "
    "through exaggerated movement and objects that they only pretend are there.\n"
)
_RULES = (
    "Answer in one sentence, with a brief reason. Do not go through the frames one by one. "
    "Speak of pretended objects as if they were real.\n"
)
_QUESTION = "Question: {question}"

STANDARD = _ROLE + _RULES + "{media}\n" + _QUESTION
MEDIA_FIRST = "{media}\n" + _ROLE + _RULES + _QUESTION
MEDIA_BETWEEN = _ROLE + "{media}\n" + _RULES + _QUESTION
MEDIA_LAST = _ROLE + _RULES + _QUESTION + "\n{media}"

#: What follows the question under `--set reasoning`.
REASON_FIRST = '\nThink it through step by step first. Then give your answer on a last line that starts with "Answer:".'


def with_time_clause(row: DatasetRow, protocol: str) -> str:
    """The question, after a clause that names its span if it has one."""
    if row["start_seconds"] is None:
        return str(row["question"])
    format_time = _paper_time if protocol == "paper" else clock
    return f"Between {format_time(row['start_seconds'])} and {format_time(row['end_seconds'])}: {row['question']}"


def _paper_time(seconds: float) -> str:
    minutes, hundredths = divmod(round(seconds * 100), 6000)
    return f"{minutes:02d} min:{hundredths / 100:.2f} sec"
