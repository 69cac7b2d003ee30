"""What the services' back ends share: rate limiting, retries, and keeping keys out of records."""

import contextlib
import json
import logging
import random
import re
import time
from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

from roomread.errors import InputError, one_line
from roomread.media.parts import Text
from roomread.media.reader import MediaReader
from roomread.models.api import errors
from roomread.models.api.address import Address, Provider
from roomread.models.api.deadline import Deadline
from roomread.models.api.engine import ServiceEngine
from roomread.models.api.metering import Unmeasurable, has_too_few_tokens
from roomread.models.api.pacing import RateLimiter, Stopped
from roomread.models.api.reasoning import ReasoningRoom
from roomread.models.arguments import parse_arguments, storable
from roomread.models.base import Backend
from roomread.models.engine import Engine, Job
from roomread.models.pipeline import BlockingPipeline
from roomread.models.secrets import hidden, secrets_in
from roomread.request import REASONING_TOKENS, Decoding, Reply, Request
from roomread.wrappers import holds_reasoning

log = logging.getLogger(__name__)

CONCURRENCY = 8
_FIRST_DELAY_SECONDS, _LONGEST_DELAY_SECONDS, _LONGEST_OBEYED_SECONDS = 0.5, 30.0, 900.0
# After this many consecutive requests without any response, the service counts as down.
_MOST_UNREACHED = 20
# After this many consecutive failures, a trivial question checks whether the service works at all.
_FAILURES_BEFORE_PROBE = 8
# If it does, but no request of the run has succeeded, the run stops after failures on this many clips.
_MOST_FAILING_CLIPS = 5
_PROBE_TOKENS = 16  # The least that OpenAI's servers take.
_PROBE = (Text("Reply with the word OK."),)


@dataclass(frozen=True, kw_only=True)
class ServiceArguments:
    """What `--model-arg` and `--judge-arg` take."""

    #: The variable that holds the key. Naming it sends that key to this address.
    api_key_env: str | None = None
    #: More fields for every request's JSON.
    extra_body: Mapping[str, Any] = field(default_factory=dict)
    stream: bool = False
    timeout: float = 300.0
    retries: int = field(default=5, metadata={"least": 0})
    #: Tokens added to the reply's limit, for a model whose reasoning counts against it. With -1, its replies decide.
    reasoning_tokens: int = field(default=-1, metadata={"least": 0})
    #: Whether a reply fails where the token counts show that part of its prompt was not read.
    check_usage: bool = True
    #: The price of a million tokens, in any one currency.
    input_price: float = field(default=0.0, metadata={"least": 0})
    output_price: float = field(default=0.0, metadata={"least": 0})


class Service(Backend):
    provider: ClassVar[Provider]
    arguments_type: ClassVar[type[ServiceArguments]]
    #: The arguments that shape a reply.
    shaping: ClassVar[tuple[str, ...]] = ("extra_body",)
    gives_likelihoods = False

    def __init__(self, spec: str, arguments: Mapping[str, Any], concurrency: int | None = None) -> None:
        if "api_key" in arguments:
            raise InputError(
                "A key on the command line stays in its history. Set a variable, and give api_key_env=NAME."
            )
        self.arguments: Any = parse_arguments(self.arguments_type, arguments)
        self.address = Address.parse(self.provider, spec, self.arguments.api_key_env)
        self.name, self.concurrency = self.address.name, concurrency or CONCURRENCY
        shaping = storable({name: getattr(self.arguments, name) for name in self.shaping})
        # A server's port may change on every restart, so only its host is part of the model's identity.
        self.identity = {"spec": self.provider.prefix + self.address.model, "host": self.address.host, **shaping}
        if self.arguments.input_price or self.arguments.output_price:
            self.prices = {"input_tokens": self.arguments.input_price, "output_tokens": self.arguments.output_price}
        given = self.arguments.reasoning_tokens
        self.room, self.deadline = ReasoningRoom(self.name, None if given < 0 else given), Deadline()
        self.is_proven = False
        #: The media of each request that has failed since the last success.
        self._failures: list[Hashable] = []
        self._notes: dict[str, None] = {}
        self.clips_at_once = 2 * self.concurrency
        #: Why no further request is sent.
        self.stop_reason = ""
        self._limiter, self._is_connected = RateLimiter(self.concurrency), False
        self._was_reached, self._unreached = False, 0

    @abstractmethod
    def connect(self) -> None:
        """Make the SDK's client."""

    @abstractmethod
    def disconnect(self) -> None: ...

    @abstractmethod
    def content(self, request: Request, reader: MediaReader) -> Any:
        """A request's parts in the service's form, as plain data."""

    @abstractmethod
    def send(self, request: Request, content: Any, max_tokens: int) -> Reply:
        """Make one attempt. Raises a `RequestError`."""

    def unread_part(
        self, request: Request, content: Any, usage: Mapping[str, int], send: Callable[[Any], Reply]
    ) -> str | None:
        """What the server did not read of a prompt whose count is plausible. `send` takes content to measure with."""
        return None

    @property
    def key_remedy(self) -> str:
        if self.address.key_variable:
            return f"Check the key in {self.address.key_variable}."
        return "No key is sent to this host unless you name its variable: give api_key_env=NAME as an argument."

    def fetch(self) -> None:
        if self.address.is_providers and not (self.address.key or self.address.query):
            raise InputError(f"{self.name} needs a key. Set {self.address.key_variable}.")

    def load(self) -> None:
        if not self._is_connected:
            self.fetch()
            self.connect()
            self._limiter, self.stop_reason, self._is_connected = RateLimiter(self.concurrency), "", True

    def close(self) -> None:
        if self._is_connected:
            self._is_connected = False
            self._stop(f"{self.name} was closed.")
            self.disconnect()

    def reasoning_room(self, decoding: Decoding) -> int:
        return self.room.tokens(decoding)

    def details(self) -> dict[str, Any]:
        return {"notes": list(self._notes)}

    def note(self, text: str) -> None:
        if text not in self._notes:
            self._notes[text] = None
            log.warning("%s", text)

    def preview(self, request: Request) -> str:
        def brief(value: Any) -> Any:
            if isinstance(value, dict):
                return {name: brief(each) for name, each in value.items()}
            if isinstance(value, list):
                return list(map(brief, value))
            if isinstance(value, bytes):
                return f"<{len(value)} bytes>"
            if not isinstance(value, str):
                return value
            return re.sub(r"[A-Za-z\d+/,]{200,}=*[A-Za-z\d+/,=]*", lambda m: f",<{len(m[0])} characters>", value)

        with contextlib.closing(MediaReader()) as reader:
            return "\n".join(json.dumps(brief(piece), ensure_ascii=False) for piece in self.content(request, reader))

    def job_key(self, request: Request) -> Hashable:
        return (*request.visuals, *request.sounds)

    def prepare(self, job: Job) -> list[Any]:
        return [self.content(request, job.clip.reader) for request in job.requests]

    def start(self, wake: Callable[[], None]) -> Engine:
        self.load()
        return ServiceEngine(self, wake)

    def answer(self, requests: Sequence[Request]) -> Iterator[Reply]:
        with contextlib.closing(BlockingPipeline(self)) as pipeline:
            yield from pipeline.answer(requests)

    def ask_with_retries(
        self, request: Request, content: Any, permit: contextlib.ExitStack, *, is_wanted: Callable[[], bool]
    ) -> Reply | None:
        """A request's reply after any retries, or None if the run has stopped. The permit stays held by `permit`."""
        spent: Counter[str] = Counter()

        def ask(room: int) -> Reply:
            permit.close()
            return self._with_retries(request, content, request.decoding.max_tokens + room, permit, is_wanted, spent)

        def measure(probe: Any) -> Reply:
            # It goes out under the reply's own permit, so that a kill loses no more replies than are in flight.
            return self._with_retries(request, probe, _PROBE_TOKENS, None, is_wanted, spent)

        try:
            reply = self.room.reply(request.decoding, ask, while_waiting=permit.close)
            self._check_read_whole(request, content, reply, measure)
            self.is_proven, self._failures = True, []
            reply = self._checked(request, reply)
        except Stopped:
            return None
        except errors.Fatal as failure:
            self._stop_for(str(failure))
            return None
        except errors.Blocked as failure:
            reply = Reply(request.key, status="refused", error=str(failure))
        except errors.Forbidden as failure:
            if isinstance(problem := self._probe(request), errors.Forbidden | errors.Fatal):
                self._stop_for(f"{failure}\n{self.key_remedy}")
                return None
            reply = Reply(request.key, status="failed" if problem else "refused", error=str(failure))
        except errors.RequestError as failure:
            self._count_failure(request, failure)
            reply = Reply(request.key, status="failed", error=str(failure))
        except Exception as error:  # an SDK may raise any error for an unexpected reply
            reply = Reply(request.key, status="failed", error=one_line(error, 10_000))
        text, problem_text = reply.text, reply.error
        return replace(
            reply,
            text=text and self.address.hide_in_reply(text),
            model_version=reply.model_version and self._hidden(reply.model_version),
            error=problem_text and self._hidden(problem_text)[:500],
            usage=dict(spent),
        )

    def _checked(self, request: Request, reply: Reply) -> Reply:
        level = (reply.sampling or {}).get("thinking_level")
        if request.decoding.thinking is False and level:
            self.note(f"{self.name} cannot turn thinking off, so it was sent the level {level}.")
        elif request.decoding.thinking is False and (self.room.thinks_apart or holds_reasoning(reply.text or "")):
            self.note(f"{self.name} went on thinking although --thinking was off, so the results state it as on.")
            reply = replace(reply, sampling={**(reply.sampling or {}), "thinking": True})
        if reply.ending != "length" or (reply.text or "").strip():
            return reply
        room = self.room.tokens(request.decoding)
        error = (
            f"it used its {request.decoding.max_tokens + room} tokens before it replied; "
            f"give the argument reasoning_tokens={max(REASONING_TOKENS, 2 * room)}"
        )
        return replace(reply, text=None, status="failed", error=error)

    def _count_failure(self, request: Request, failure: errors.RequestError) -> None:
        """Stop the run where every other request would fail too."""
        self._failures.append(frozenset(part.path for part in (*request.visuals, *request.sounds)))
        count, clips = len(self._failures), len(set(self._failures[-100:]))
        is_widespread = clips >= _MOST_FAILING_CLIPS and count >= _FAILURES_BEFORE_PROBE
        if not self.is_proven and (is_widespread or isinstance(failure, errors.AboveRateLimit)):
            self._stop_for(
                f"{failure}\nNo request has succeeded, so the run stops. Fix that; the same command goes on."
            )
        elif count % _FAILURES_BEFORE_PROBE == 0 and self._probe(request):
            self._stop_for(f"{failure}\nIt fails the simplest question too. Fix that; the same command goes on.")

    def _probe(self, like: Request) -> Exception | None:
        """Send a short text with the same settings, and return the error if there is one."""
        request = replace(like, parts=_PROBE)
        try:
            with contextlib.closing(MediaReader()) as reader:
                self.send(request, self.content(request, reader), like.decoding.max_tokens)
        except errors.Blocked:
            return None
        except Exception as error:
            return error
        return None

    def _hidden(self, text: str) -> str:
        return hidden(self.address.hide(text), secrets_in(self.arguments.extra_body))

    def _stop_for(self, problem: str) -> None:
        self._stop(f"{self.name}: {self._hidden(problem)[-2000:]}")

    def _stop(self, reason: str) -> None:
        self.stop_reason = self.stop_reason or reason
        self._limiter.stop()

    def _with_retries(
        self,
        request: Request,
        content: Any,
        max_tokens: int,
        permit: contextlib.ExitStack | None,
        is_wanted: Callable[[], bool],
        spent: Counter[str],
    ) -> Reply:
        """Send a request, with retries. Every attempt's tokens are added to `spent`.

        Without `permit`, the caller holds one already.
        """
        delay, attempt = 0.0, 0
        while True:
            if permit is None:
                time.sleep(delay)
                sent_at = time.monotonic()
            else:
                sent_at = permit.enter_context(self._limiter.permit(delay))
            if not is_wanted():
                raise Stopped
            try:
                reply = self.send(request, content, max_tokens)
            except errors.RetryableError as failure:
                spent.update(failure.usage)
                if permit is None and failure.usage:  # A request that measures needs no more.
                    raise
                delay, attempt = self._delay_after(failure, attempt, sent_at), attempt + 1
                if permit is not None:
                    permit.close()
                continue
            except errors.RequestError as failure:
                spent.update(failure.usage)
                self._was_reached, self._unreached = True, 0
                raise
            spent.update(reply.usage)
            self._was_reached, self._unreached = True, 0
            self._limiter.succeeded()
            return reply

    def _delay_after(self, failure: errors.RetryableError, attempt: int, sent_at: float) -> float:
        """How long to wait before the next attempt. Raises the error if there should be none."""
        is_last = attempt >= self.arguments.retries
        if isinstance(failure, errors.Unreachable):
            self._unreached += is_last
            if (not self._was_reached and (attempt or is_last)) or self._unreached >= _MOST_UNREACHED:
                raise errors.Fatal(
                    f"{failure}\nCheck the address, and that the server is up; the same command goes on."
                )
        else:
            self._was_reached = True
        if (failure.delay_seconds or 0) > _LONGEST_OBEYED_SECONDS:
            raise errors.Fatal(
                f"{failure}\nIt asks for {failure.delay_seconds:.0f} s. Run the same command again then."
            )
        if failure.is_overload:
            self._limiter.overloaded(sent_at, failure.delay_seconds or 0)
        if is_last:
            raise failure
        own = min(_LONGEST_DELAY_SECONDS, _FIRST_DELAY_SECONDS * 2**attempt) * random.uniform(0.75, 1)
        return own if failure.delay_seconds is None else failure.delay_seconds

    def _check_read_whole(self, request: Request, content: Any, reply: Reply, measure: Callable[[Any], Reply]) -> None:
        counted = reply.usage.get("input_tokens")
        try:
            if not self.arguments.check_usage:
                raise Unmeasurable("check_usage is false")
            if not counted:
                raise Unmeasurable("it reports no usage")
            if has_too_few_tokens(request, counted):
                raise errors.PartlyRead("it dropped pictures or sound")
            if loss := self.unread_part(request, content, reply.usage, measure):
                raise errors.PartlyRead(loss)
        except Unmeasurable as reason:
            if request.visuals or request.sounds:
                self.note(f"Nothing shows whether {self.name} read each prompt whole, since {reason}.")


def reported_version(value: Any) -> str | None:
    return value[:200] if isinstance(value, str) and value else None


def count(value: Any) -> int:
    """A number of tokens, from a service that may send anything."""
    return value if isinstance(value, int) and value > 0 else 0


def member(value: Any, *path: str | int) -> Any:
    """The value at a path in JSON of any shape, or None."""
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value
