"""Token sequences during generation, and how they become a request's reply."""

import math
from collections.abc import Callable, Collection, Sequence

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
        self.request, self.prompt, self.stops = request, prompt, stops
        self.forced, self._watched = tuple(forced), watched
        self.max_tokens = len(forced) or (1 if request.choices else request.decoding.max_tokens)
        #: The limit that `max_tokens` may rise to, and a test of whether the tokens so far need that.
        self.most_tokens = self.max_tokens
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
        if len(self.tokens) == self.max_tokens < self.most_tokens and self.is_reasoning(self.tokens):
            self.max_tokens = self.most_tokens


class Question:
    """A request, with the sequences that are generated for its reply.

    There is one sequence, unless the request's choices have several tokens or start alike. Each choice then gets its
    own.
    """

    def __init__(
        self, request: Request, prompt: Prompt, chat: Chat, stops: Collection[int], context: int | None = None
    ) -> None:
        self.request, self.prompt, self._chat = request, prompt, chat
        self._spelled: dict[str, list[Answer]] = {}
        if request.choices and not chat.by_first_token(request.choices):
            for choice in request.choices:
                self._spelled[choice] = [
                    Answer(request, prompt, forced=each) for each in sorted(chat.spellings(choice))
                ]
            self.answers = [answer for answers in self._spelled.values() for answer in answers]
        else:
            self._firsts = [
                (choice, token) for choice in request.choices for token in sorted(chat.first_tokens(choice))
            ]
            self.answers = [Answer(request, prompt, stops, watched=[token for _, token in self._firsts])]
        self._open_marker = None if request.choices else chat.template.open_marker(request.decoding.thinking)
        if request.decoding.may_extend and not request.choices:
            self._give_room(self.answers[0], context)

    def _give_room(self, answer: Answer, context: int | None) -> None:
        """Allow extra tokens for reasoning, within the context.

        A model that does not reason stops at the usual limit.
        """
        left = context - len(self.prompt.tokens) - answer.max_tokens if context else REASONING_TOKENS
        answer.most_tokens += max(0, min(REASONING_TOKENS, left))
        decode = self._chat.decode
        answer.is_reasoning = lambda tokens: has_reasoning(decode(tokens))
        if self._open_marker:
            answer.max_tokens = answer.most_tokens

    def reply(self) -> Reply:
        key, usage = self.request.key, {"input_tokens": len(self.prompt.tokens)}
        if error := next(filter(None, (answer.error for answer in self.answers)), None):
            return Reply(key, status="failed", error=error)
        first = self.answers[0].first_choice
        if self.request.choices and first is not None and has_reasoning(self._chat.decode([first])):
            return Reply(key, status="failed", error=f"the model began to reason. {NO_LIKELIHOODS}")
        if self._spelled:
            likelihoods = {choice: sum(map(self._alone, answers)) for choice, answers in self._spelled.items()}
            likeliest = max(likelihoods, key=likelihoods.__getitem__)
            return Reply(key, likeliest, likelihoods=likelihoods, usage=usage, ending="stop")
        (answer,) = self.answers
        likelihoods = dict.fromkeys(self.request.choices, 0.0)
        for (choice, _), probability in zip(self._firsts, answer.probabilities, strict=True):
            likelihoods[choice] += probability
        text = self._chat.decode([token for token in answer.tokens if token not in answer.stops])
        is_cut = not self.request.choices and answer.tokens[-1] not in answer.stops
        if (end := self._chat.template.end_text) and end in text:
            text, is_cut = text.partition(end)[0].strip(), False
        if is_cut and self._open_marker and not has_reasoning(text):
            # Without the opening marker, a parser could not tell that the text is reasoning.
            text = self._open_marker + text
        usage["output_tokens"] = len(answer.tokens)
        return Reply(key, text, likelihoods=likelihoods or None, usage=usage, ending="length" if is_cut else "stop")

    def _alone(self, answer: Answer) -> float:
        """A choice's likelihood minus that of longer choices that start with it, as `sadness` starts with `sad`."""
        longer = (o for o in self.answers if o is not answer and o.forced[: len(answer.forced)] == answer.forced)
        return max(0.0, math.prod(answer.probabilities) - sum(math.prod(other.probabilities) for other in longer))
