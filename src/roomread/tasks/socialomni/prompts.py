"""SocialOmni's prompts, in roomread's words."""

from roomread.tasks.prompts import Template
from roomread.tasks.settings import Config

WHO = """\
Answer a multiple-choice question about a conversation. Take care over who says what, and when.
{media}
Question: {question}
{options}
Reply with the letter of the best option, and nothing else."""

# The tasks about a turn open alike, so that a model reads a clip once for all of them.
_OPENING = "You are watching a conversation. It is shown up to the present moment, and no further.\n{media}\n"
_SHOULD_SPEAK = "Question: Should {target} begin a turn of their own right now?"
_DECISION = Template(f"{_OPENING}{_SHOULD_SPEAK} Reply Yes or No, and nothing else.", ("target",), ("media",))
_LETTERED_DECISION = Template(
    f"{_OPENING}{_SHOULD_SPEAK}\nA. Yes\nB. No\nReply with the letter, and nothing else.", ("target",), ("media",)
)
LINE = Template(
    f"{_OPENING}Now {{target}} speaks. Write the words that they say next, and nothing else.", ("target",), ("media",)
)


def decision_template(config: Config) -> Template:
    return _LETTERED_DECISION if config.protocol == "paper" else _DECISION
