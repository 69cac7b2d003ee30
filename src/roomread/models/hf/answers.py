"""Token sequences during generation, and how they become a request's reply."""

import math
from collections.abc import Callable, Collection, Sequence
from typing import NamedTuple

from roomread.models.hf.chat import Chat
from roomread.models.hf.prompt import Prompt
from roomread.request import REASONING_TOKENS, Reply, Request
from roomread.wrappers import has_reasoning

NO_LIKELIHOODS = "Likelihoods are read at a reply's first token, before any reasoning. Give --set distribution=samples."


class Answer:
    """One sequence of tokens after a prompt. With `forced`, those tokens are fed in to measure their likelihood."""

    def __init__(
        self,
        request: Request,
        prompt: Prompt,
        stops: Collection[int] = (),
        *,
        forced: Sequence[int] = (),
        watched: Sequence[int] = (),
    ) -> None:
        self.request = request
        self.prompt = prompt
        self.stops = stops
        self.forced = tuple(forced)
        self._watched = watched
        if forced:
            self.max_tokens = len(forced)
        elif request.choices:
            self.max_tokens = 1
        else:
            self.max_tokens = request.decoding.max_tokens
        #: The limit that `max_tokens` rises to if the tokens so far are reasoning.
        self.extended_max_tokens = self.max_tokens
        self.is_reasoning: Callable[[Sequence[int]], bool] = lambda tokens: False
        self.restart()

    def restart(self) -> None:
        self.tokens: list[int] = []
        #: The probabilities of the watched tokens, at each step.
        self.probabilities: list[float] = []
        #: The token that the model would have begun with, even where another is forced.
        self.first_choice: int | None = None
        self.error: str | None = None
        self.random = self.request.random()

    @property
    def watched(self) -> Sequence[int]:
        """The tokens whose probability is wanted at the next step."""
        return [self.forced[len(self.tokens)]] if self.forced else self._watched

    @property
    def is_done(self) -> bool:
        has_stopped = bool(self.tokens) and self.tokens[-1] in self.stops
        return self.error is not None or has_stopped or len(self.tokens) >= self.max_tokens

    def take(self, token: int, probabilities: Sequence[float]) -> None:
        if not self.tokens:
            self.first_choice = token
        self.tokens.append(self.forced[len(self.tokens)] if self.forced else token)
        self.probabilities += probabilities
        can_extend = len(self.tokens) == self.max_tokens < self.extended_max_tokens
        if can_extend and self.is_reasoning(self.tokens):
            self.max_tokens = self.extended_max_tokens


class _FirstToken(NamedTuple):
    choice: str
    token: int


class Question:
    """A request, with the sequences that are generated for its reply.

    There is one sequence, unless the request's choices have several tokens or start alike. Each choice then gets its
    own.
    """

    def __init__(
        self, request: Request, prompt: Prompt, chat: Chat, stops: Collection[int], context: int | None = None
    ) -> None:
        self.request = request
        self.prompt = prompt
        self._chat = chat
        self.answers: list[Answer] = []
        #: Where each choice has sequences of its own, one for each of its spellings.
        self._answers_by_choice: dict[str, list[Answer]] = {}
        #: Otherwise, the tokens whose probabilities add up to the choices' likelihoods.
        self._first_tokens: list[_FirstToken] = []
        if request.choices and not chat.are_single_tokens(request.choices):
            self._add_answer_for_each_spelling()
        else:
            self._add_single_answer(stops)
        self._open_marker = None if request.choices else chat.template.open_marker(request.decoding.thinking)
        if request.decoding.may_extend and not request.choices:
            self._give_reasoning_room(self.answers[0], context)

    def reply(self) -> Reply:
        for answer in self.answers:
            if answer.error:
                return Reply(self.request.key, status="failed", error=answer.error)
        first_token = self.answers[0].first_choice
        if self.request.choices and first_token is not None and has_reasoning(self._chat.decode([first_token])):
            return Reply(self.request.key, status="failed", error=f"the model began to reason. {NO_LIKELIHOODS}")
        if self._answers_by_choice:
            return self._likeliest_choice()
        return self._written_reply(self.answers[0])

    def _add_answer_for_each_spelling(self) -> None:
        for choice in self.request.choices:
            spellings = sorted(self._chat.spellings(choice))
            self._answers_by_choice[choice] = [Answer(self.request, self.prompt, forced=tokens) for tokens in spellings]
        for answers in self._answers_by_choice.values():
            self.answers += answers

    def _add_single_answer(self, stops: Collection[int]) -> None:
        for choice in self.request.choices:
            for token in sorted(self._chat.first_tokens(choice)):
                self._first_tokens.append(_FirstToken(choice, token))
        watched = [first.token for first in self._first_tokens]
        self.answers.append(Answer(self.request, self.prompt, stops, watched=watched))

    def _give_reasoning_room(self, answer: Answer, context: int | None) -> None:
        """Allow extra tokens for reasoning, within the context.

        A model that does not reason stops at the usual limit.
        """
        extra_tokens = REASONING_TOKENS
        if context:
            free_tokens = context - len(self.prompt.tokens) - answer.max_tokens
            extra_tokens = max(0, min(extra_tokens, free_tokens))
        answer.extended_max_tokens += extra_tokens
        # A closure over `self` would be a cycle, which keeps the prompt's pixels until garbage is collected.
        decode = self._chat.decode
        answer.is_reasoning = lambda tokens: has_reasoning(decode(tokens))
        if self._open_marker:
            answer.max_tokens = answer.extended_max_tokens

    def _likeliest_choice(self) -> Reply:
        likelihoods = {}
        for choice, answers in self._answers_by_choice.items():
            likelihoods[choice] = sum(self._likelihood_of(answer) for answer in answers)
        likeliest = max(likelihoods, key=lambda choice: likelihoods[choice])
        usage = {"input_tokens": len(self.prompt.tokens)}
        return Reply(self.request.key, likeliest, likelihoods=likelihoods, usage=usage, ending="stop")

    def _likelihood_of(self, answer: Answer) -> float:
        """A spelling's likelihood minus that of longer choices that start with it, as `sadness` starts with `sad`."""
        length = len(answer.forced)
        longer = [other for other in self.answers if other is not answer and other.forced[:length] == answer.forced]
        longer_likelihood = sum(math.prod(other.probabilities) for other in longer)
        return max(0.0, math.prod(answer.probabilities) - longer_likelihood)

    def _written_reply(self, answer: Answer) -> Reply:
        likelihoods = dict.fromkeys(self.request.choices, 0.0)
        for first, probability in zip(self._first_tokens, answer.probabilities, strict=True):
            likelihoods[first.choice] += probability
        text = self._chat.decode([token for token in answer.tokens if token not in answer.stops])
        is_cut = not self.request.choices and answer.tokens[-1] not in answer.stops
        end_text = self._chat.template.end_text
        if end_text and end_text in text:
            text = text.partition(end_text)[0].strip()
            is_cut = False
        if is_cut and self._open_marker and not has_reasoning(text):
            # Without the opening marker, a parser could not tell that the text is reasoning.
            text = self._open_marker + text
        return Reply(
            self.request.key,
            text,
            likelihoods=likelihoods or None,
            usage={"input_tokens": len(self.prompt.tokens), "output_tokens": len(answer.tokens)},
            ending="length" if is_cut else "stop",
        )
