"""`roomread app --rate`: checks a study's clips, and serves its pages."""

import contextlib
import logging
import signal
import socket
import sys
from pathlib import Path
from typing import Any

import uvicorn

from roomread.errors import InputError
from roomread.io.encodings import takes_encoding
from roomread.io.replacing import only_writer
from roomread.io.text import read_text
from roomread.lab.rating import routes
from roomread.lab.rating.clips import Clips
from roomread.lab.rating.collecting import Collection
from roomread.lab.rating.design import Trial
from roomread.lab.rating.sessions import Register, Sessions, name_of
from roomread.media.tracks import FLAG, parse_track

log = logging.getLogger(__name__)


@takes_encoding
def serve_study(
    source: str,
    out: str,
    *,
    host: str,
    port: int,
    task: str | None = None,
    consent: str | None = None,
    instructions: str | None = None,
    completion_code: str | None = None,
    audio_track: str | None = None,
    encoding: str | None = None,
    **options: Any,
) -> None:
    """Serve the study until the process is interrupted."""
    track = parse_track(audio_track, FLAG)
    path = Path(out).expanduser()
    collection = Collection.of(source, out, task, **options)
    page = routes.participants_page(collection.design, _optional_text(consent), _optional_text(instructions))

    def leave_out(trial: Trial, reason: str) -> None:
        collection.problems[trial.id] = f"{name_of(trial)}: {reason}"
        log.warning("Left out: %s", collection.problems[trial.id])

    # Python's default SIGTERM handler would leave the cut clips on disk.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with contextlib.ExitStack() as stack:
        refusal = f"Another process is collecting into {path}. Stop it, or give another --out."
        stack.enter_context(only_writer(path, refusal))
        listener = stack.enter_context(_listen(host, port))
        clips = stack.enter_context(Clips(collection.trials, leave_out, track))
        clips.check()
        if len(collection.problems) == len(collection.trials):
            raise InputError(f"None of the clips of {source} can be played. Fix the errors above.")
        register = Register(path)
        register.keep_track(track)
        app = routes.application(page, Sessions(collection, clips, register, completion_code))

        address = _address(host, listener)
        log.info("%d trials are ready. Ratings go into %s.", len(collection.trials) - len(collection.problems), path)
        log.info("For participants: %s/%s/", address, register.secrets["participants"])
        log.info("For you alone, who has finished: %s/%s/", address, register.secrets["researcher"])
        # A log of requests would hold the secret.
        config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=3)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port} ({error}). Give another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _address(host: str, listener: socket.socket) -> str:
    """The start of a link to the server."""
    if host in ("0.0.0.0", "::"):
        host = socket.gethostname()
    elif ":" in host:
        host = f"[{host}]"
    port = listener.getsockname()[1]
    return f"http://{host}:{port}"


def _optional_text(file: str | None) -> str:
    return read_text(Path(file).expanduser()) if file else ""
