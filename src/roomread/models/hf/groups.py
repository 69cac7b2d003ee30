"""Sorting a job's answers into groups that share a prefix."""

from collections import Counter
from collections.abc import Sequence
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
    #: The length of the prefix that its prompts share.
    prefix_length: int
    #: The length of the part of it that other groups share too.
    branch_length: int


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
        # Prompts share their pictures, which must count once.
        by_id = {}
        for prompt in {question.prompt for question in self.questions}:
            for value in prompt.inputs.values():
                by_id[id(value)] = value
            for segment in prompt.segments:
                by_id[id(segment.pictures)] = segment.pictures
        return size_of(list(by_id.values()))


def groups_of(answers: Sequence[Answer], reuse: Reuse) -> list[Group]:
    if reuse not in PREFIX_SHARING:
        return [Group([answer], prefix_length=0, branch_length=0) for answer in answers]
    by_media: dict[tuple[int, ...], list[Answer]] = {}
    for answer in answers:
        tokens_to_media_end = tuple(answer.prompt.tokens[: answer.prompt.media_end])
        by_media.setdefault(tokens_to_media_end, []).append(answer)
    groups = []
    for family in by_media.values():
        branch_length = _shared_length(family)
        for members in _split(family, branch_length):
            groups.append(Group(members, _shared_length(members), branch_length))
    return groups


def _split(family: Sequence[Answer], branch_length: int) -> list[list[Answer]]:
    """Split answers into groups. Samples of one prompt form their own group, so that they share its whole prefill."""
    times_asked = Counter(answer.prompt for answer in family)
    samples: dict[Prompt, list[Answer]] = {}
    groups: list[list[Answer]] = []
    group_tokens = 0
    for answer in family:
        if times_asked[answer.prompt] > 1:
            samples.setdefault(answer.prompt, []).append(answer)
            continue
        question_tokens = len(answer.prompt.tokens) - branch_length
        if not groups or group_tokens + question_tokens > _GROUP_TOKENS:
            groups.append([])
            group_tokens = 0
        groups[-1].append(answer)
        group_tokens += question_tokens
    return [*groups, *samples.values()]


def _shared_length(answers: Sequence[Answer]) -> int:
    """The length of the shared prefix. Every prompt keeps at least one token, which gives its first logits."""
    prompts = {answer.prompt for answer in answers}
    sequences = [prompt.tokens for prompt in prompts]
    shortest = min(len(tokens) for tokens in sequences)
    return min(common_length(sequences), shortest - 1)
