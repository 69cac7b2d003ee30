"""What the services' back ends share: pacing, retries, and never losing or leaking anything."""

import contextlib
import json
import logging
import queue
import random
import re
import threading
from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, ClassVar

from roomread.errors import InputError, ServiceError, one_line
from roomread.media import plan_audio, plan_frames
from roomread.models.api import faults
from roomread.models.api.address import Address, Provider
from roomread.models.api.pacing import Pace, Stopped, Threads
from roomread.models.arguments import parse_arguments, storable
from roomread.models.base import Backend
from roomread.models.recent import Recent
from roomread.request import Reply, Request

log = logging.getLogger(__name__)

CONCURRENCY = 8
_FIRST_DELAY_SECONDS, _LONGEST_DELAY_SECONDS, _LONGEST_OBEYED_SECONDS = 0.5, 30.0, 900.0
_REASONING_NAMES = re.compile(r"(?:^|/)(?:o\d|gpt-(?:[5-9]|oss)|gemini-(?:2\.5|[3-9]))|thinking|reason", re.IGNORECASE)
_REASONING_TOKENS = 8192
# So many requests in a row that nothing answered mean that the service is gone.
_MOST_UNREACHED = 20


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
    #: Added to the reply's limit, for a model that counts its reasoning against it. -1 goes by the model's name.
    reasoning_tokens: int = field(default=-1, metadata={"least": 0})
    #: Of a million tokens, in any one currency.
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
        # A server's port changes whenever it is started again, so only its host is part of what it is.
        self.identity = {"spec": self.provider.prefix + self.address.model, "host": self.address.host, **shaping}
        if self.arguments.input_price or self.arguments.output_price:
            self.prices = {"input_tokens": self.arguments.input_price, "output_tokens": self.arguments.output_price}
        self.reasoning_tokens = self.arguments.reasoning_tokens
        if self.reasoning_tokens < 0:
            self.reasoning_tokens = _REASONING_TOKENS * bool(_REASONING_NAMES.search(self.address.model))
        self._notes: dict[str, None] = {}
        self._lane = threading.local()
        self._threads: Threads | None = None
        self._pace, self._fatal = Pace(self.concurrency), ""
        self._was_reached, self._unreached = False, 0

    @abstractmethod
    def connect(self) -> None:
        """Make the SDK's client."""

    @abstractmethod
    def disconnect(self) -> None: ...

    @abstractmethod
    def content(self, request: Request, kept: Recent) -> Any:
        """A request's parts in the service's form, as plain data."""

    @abstractmethod
    def send(self, request: Request, content: Any) -> Reply:
        """One attempt. Raises a `Fault`."""

    @property
    def key_remedy(self) -> str:
        if self.address.key_variable:
            return f"Check the key in {self.address.key_variable}."
        return "No key is sent to this host unless you name its variable: give api_key_env=NAME as an argument."

    def fetch(self) -> None:
        if self.address.is_providers and not (self.address.key or self.address.query):
            raise InputError(f"{self.name} needs a key. Set {self.address.key_variable}.")

    def load(self) -> None:
        if self._threads is None:
            self.fetch()
            self.connect()
            self._pace, self._fatal = Pace(self.concurrency), ""
            # More threads than turns, so that one which waits to try again keeps no turn idle.
            self._threads = Threads(2 * self.concurrency)

    def lanes(self) -> Sequence[Backend]:
        return [self] * (2 * self.concurrency)

    def close(self) -> None:
        if threads := self._threads:
            self._threads = None
            self._pace.stop()
            threads.close()
            self.disconnect()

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

        return "\n".join(json.dumps(brief(piece), ensure_ascii=False) for piece in self.content(request, Recent()))

    def answer(self, requests: Sequence[Request]) -> Iterator[Reply]:
        self.load()
        kept = self._lane.kept = getattr(self._lane, "kept", None) or Recent()
        kept.forget_unused()
        # All are encoded before any is sent, so that they go out together and a broken clip costs nothing.
        contents = [self.content(request, kept) for request in requests]
        results: queue.SimpleQueue[Reply | None] = queue.SimpleQueue()
        saved = {request.key: threading.Event() for request in requests}

        def ask(request: Request, content: Any) -> None:
            # The turn is held until the reply is saved, so that a kill loses no more than are in flight.
            with contextlib.ExitStack() as turn:
                results.put(reply := self._settle(request, content, turn))
                if reply:
                    saved[request.key].wait()

        if threads := self._threads:
            for request, content in zip(requests, contents, strict=True):
                threads.submit(partial(ask, request, content))
            try:
                # Replies that are in flight when the run must stop are paid for, so they are still given.
                for reply in filter(None, (results.get() for _ in requests)):
                    yield reply
                    saved[reply.key].set()
            finally:
                for event in saved.values():
                    event.set()
        if self._fatal or not self._threads:
            raise ServiceError(self._fatal or f"{self.name} was closed.")

    def _settle(self, request: Request, content: Any, turn: contextlib.ExitStack) -> Reply | None:
        try:
            reply = self._with_retries(request, content, turn)
            self._check_media_arrived(request, reply)
            return replace(reply, text=reply.text and self.address.hide(reply.text, lookalikes=False))
        except Stopped:
            return None
        except faults.Fatal as fault:
            self._fatal = self._fatal or f"{self.name}: {self.address.hide(str(fault))[-2000:]}"
            self._pace.stop()
            return None
        except faults.Fault as fault:
            status: Any = "refused" if isinstance(fault, faults.Blocked) else "failed"
            return Reply(request.key, status=status, error=self.address.hide(str(fault))[:500], usage=fault.usage)
        except Exception as error:  # an SDK raises what it likes at a reply that it does not expect
            return Reply(request.key, status="failed", error=self.address.hide(one_line(error, 10_000))[:500])

    def _with_retries(self, request: Request, content: Any, turn: contextlib.ExitStack) -> Reply:
        delay, attempt = 0.0, 0
        while True:
            sent_at = turn.enter_context(self._pace.turn(delay))
            try:
                reply = self.send(request, content)
            except faults.Passing as fault:
                delay, attempt = self._delay_after(fault, attempt, sent_at), attempt + 1
                turn.close()
                continue
            except faults.Fault:
                self._was_reached, self._unreached = True, 0
                raise
            self._was_reached, self._unreached = True, 0
            self._pace.succeeded()
            return reply

    def _delay_after(self, fault: faults.Passing, attempt: int, sent_at: float) -> float:
        """Raises where it is time to give up."""
        is_last = attempt >= self.arguments.retries
        if isinstance(fault, faults.Unreachable):
            self._unreached += is_last
            if (not self._was_reached and (attempt or is_last)) or self._unreached >= _MOST_UNREACHED:
                raise faults.Fatal(f"{fault}\nCheck the address, and that the server is up; the same command goes on.")
        else:
            self._was_reached = True
        if (fault.delay_seconds or 0) > _LONGEST_OBEYED_SECONDS:
            raise faults.Fatal(f"{fault}\nIt asks for {fault.delay_seconds:.0f} s. Run the same command again then.")
        if fault.is_overload:
            self._pace.overloaded(sent_at, fault.delay_seconds or 0)
        if is_last:
            raise fault
        own = min(_LONGEST_DELAY_SECONDS, _FIRST_DELAY_SECONDS * 2**attempt) * random.uniform(0.75, 1)
        return own if fault.delay_seconds is None else fault.delay_seconds

    def out_of_tokens(self, request: Request, usage: Mapping[str, int]) -> faults.Fault:
        limit = request.decoding.max_tokens + self.reasoning_tokens
        more = max(_REASONING_TOKENS, 2 * self.reasoning_tokens)
        return faults.Fault(
            f"it used its {limit} tokens before it replied; give the argument reasoning_tokens={more}", usage
        )

    def _check_media_arrived(self, request: Request, reply: Reply) -> None:
        """Gateways drop parts that they do not know, and the model answers all the same."""
        if not (request.visuals or request.sounds) or not (counted := reply.usage.get("input_tokens")):
            return
        plans, spans = map(plan_frames, request.visuals), map(plan_audio, request.sounds)
        # Well below what any model spends on a frame, or on a second of sound.
        least = sum(len(plan.indices) * min(40, plan.height * plan.width / 2048) for plan in plans)
        least += sum(6 * (end - start) for start, end in spans) + len(request.text) / 4.2
        if counted < least:
            self.note_dropped("its pictures or sound")

    def note_dropped(self, what: str) -> None:
        self.note(
            f"The usage that {self.name} reports suggests that it dropped {what}. Check before you trust the scores."
        )


def count(value: Any) -> int:
    """A number of tokens, from a service that may send anything."""
    return value if isinstance(value, int) and value > 0 else 0


def member(value: Any, *path: str | int) -> Any:
    """What lies at a path in JSON of any shape, or None."""
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value
