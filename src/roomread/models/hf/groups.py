"""Sorting a job's answers into groups that share a prefix."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from roomread.media.lru import size_of
from roomread.models.hf.answers import Answer, Question
from roomread.models.hf.prompt import Prompt, common_length
from roomread.request import Reply

#: How much is reused, from the most to the least. `batched` and `forked` share a prefix too.
Reuse = Literal["batched", "forked", "features", "frames", "off"]
PREFIX_SHARING: tuple[Reuse, ...] = ("batched", "forked")
#: With these, each prompt goes through the processor whole, and holds its own pixels.
WHOLE_PROMPTS: tuple[Reuse, ...] = ("frames", "off")

# The questions in a group are masked from each other, but attention still pays for every pair of tokens.
_GROUP_TOKENS = 1536


@dataclass(frozen=True, eq=False)
class Group:
    answers: list[Answer]
    #: The length of the prefix that its prompts share, and of the part that other groups share too.
    shared: int
    branch: int


@dataclass(frozen=True)
class Prepared:
    """A job as the prepare stage leaves it."""

    reuse: Reuse
    questions: list[Question]
    groups: list[Group]
    #: The failed replies of the requests for which no prompt could be made.
    failures: list[Reply]

    @property
    def nbytes(self) -> int:
        prompts = {question.prompt for question in self.questions}
        held = [
            value for prompt in prompts for value in (*prompt.inputs.values(), *(s.pictures for s in prompt.segments))
        ]
        return size_of(list({id(value): value for value in held}.values()))


def groups_of(answers: Sequence[Answer], reuse: Reuse) -> list[Group]:
    if reuse not in ("batched", "forked"):
        return [Group([answer], 0, 0) for answer in answers]
    families: dict[tuple[int, ...], list[Answer]] = {}
    for answer in answers:
        families.setdefault(tuple(answer.prompt.tokens[: answer.prompt.media_end]), []).append(answer)
    groups = []
    for family in families.values():
        branch = _shared(family)
        groups += [Group(each, _shared(each), branch) for each in _split(family, branch)]
    return groups


def _split(family: Sequence[Answer], branch: int) -> Iterator[list[Answer]]:
    """Split answers into groups. Samples of one prompt form their own group, so that they share its whole prefill."""
    times_asked = Counter(answer.prompt for answer in family)
    samples: dict[Prompt, list[Answer]] = {}
    group: list[Answer] = []
    tokens = 0
    for answer in family:
        if times_asked[answer.prompt] > 1:
            samples.setdefault(answer.prompt, []).append(answer)
            continue
        own = len(answer.prompt.tokens) - branch
        if group and tokens + own > _GROUP_TOKENS:
            yield group
            group, tokens = [], 0
        group.append(answer)
        tokens += own
    yield from filter(None, [group, *samples.values()])


def _shared(answers: Sequence[Answer]) -> int:
    """The length of the shared prefix. Every prompt keeps at least one token, which gives its first logits."""
    prompts = [prompt.tokens for prompt in {answer.prompt for answer in answers}]
    return min(common_length(prompts), min(map(len, prompts)) - 1)
