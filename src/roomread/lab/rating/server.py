"""`roomread app --rate`: a page for participants and one for the researcher, each behind a secret, and nothing else."""

import contextlib
import json
import logging
import secrets
import signal
import socket
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from roomread.errors import InputError, RoomreadError
from roomread.io.encodings import takes_encoding
from roomread.io.replacing import only_writer
from roomread.io.text import read_text
from roomread.lab.rating.clips import Clips
from roomread.lab.rating.collecting import Collection, Refused, tidy_code
from roomread.lab.rating.design import Trial
from roomread.lab.rating.sessions import Register, Sessions, name_of
from roomread.lab.rating.wording import texts
from roomread.media.tracks import FLAG, parse_track
from roomread.reports.cells import as_text
from roomread.reports.pages import render

log = logging.getLogger(__name__)

_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}
_MOST_BODY_BYTES = 20_000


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
    path, collection = Path(out).expanduser(), Collection.of(source, out, task, **options)
    page = _participants_page(collection, consent, instructions)

    def leave_out(trial: Trial, why: str) -> None:
        collection.problems[trial.id] = f"{name_of(trial)}: {why}"
        log.warning("Left out: %s", collection.problems[trial.id])

    # Python's default SIGTERM handler would leave the cut clips on disk.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with contextlib.ExitStack() as stack:
        refusal = f"Another process is collecting into {path}. Stop it, or give another --out."
        stack.enter_context(only_writer(path, refusal))
        listener = stack.enter_context(_listen(host, port))
        (clips := stack.enter_context(Clips(collection.trials, leave_out, track))).check()
        if len(collection.problems) == len(collection.trials):
            raise InputError(f"None of the clips of {source} can be played. Fix the errors above.")
        register = Register(path)
        register.keep_track(track)
        app = _application(page, Sessions(collection, clips, register, completion_code), clips, register, collection)
        name = socket.gethostname() if host in ("0.0.0.0", "::") else f"[{host}]" if ":" in host else host
        address = f"http://{name}:{listener.getsockname()[1]}"
        log.info("%d trials are ready. Ratings go into %s.", len(collection.trials) - len(collection.problems), path)
        log.info("For participants: %s/%s/", address, register.secrets["participants"])
        log.info("For you alone, who has finished: %s/%s/", address, register.secrets["researcher"])
        # A log of requests would hold the secret.
        config = uvicorn.Config(app, log_level="warning", access_log=False, timeout_graceful_shutdown=3)
        uvicorn.Server(config).run([listener])


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, OverflowError) as error:
        raise InputError(f"Cannot listen on {host}, port {port} ({error}). Give another --port or --host.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _participants_page(collection: Collection, consent: str | None, instructions: str | None) -> str:
    consent, instructions = (read_text(Path(file).expanduser()) if file else "" for file in (consent, instructions))
    words = texts(collection.design.language)
    return render(
        "rate.html.jinja", "rate.js", design=collection.design, t=words, consent=consent, instructions=instructions
    )


def _application(page: str, sessions: Sessions, clips: Clips, register: Register, collection: Collection) -> Starlette:
    acts: Mapping[str, Callable[[str, Mapping[str, Any]], None]] = {
        "state": lambda *_: None,
        "start": sessions.start,
        "reveal": sessions.reveal,
        "answer": sessions.answer,
    }

    def has_secret(request: Request, whose: str) -> bool:
        return secrets.compare_digest(request.path_params["secret"].encode(), register.secrets[whose].encode())

    def home(request: Request) -> Response:
        if has_secret(request, "researcher"):
            try:
                rows = sessions.progress()
            except InputError as error:  # as when a spreadsheet has saved the ratings in another encoding
                return PlainTextResponse(str(error), 503, headers=_HEADERS)
            problems = list(collection.problems.values())
            finished = sum(row["finished"] == "yes" for row in rows)
            shown = render(
                "rate_progress.html.jinja", rows=as_text(rows), count=len(rows), finished=finished, problems=problems
            )
            return HTMLResponse(shown, headers=_HEADERS)
        return HTMLResponse(page, headers=_HEADERS) if has_secret(request, "participants") else _refusal()

    def clip(request: Request) -> Response:
        code, trial_id = (request.query_params.get(name, "") for name in ("participant", "trial"))
        trial = sessions.open_trial(code, trial_id) if has_secret(request, "participants") else None
        return FileResponse(path, headers=_HEADERS) if (path := trial and clips.file_of(trial)) else _refusal()

    def act(name: str, body: bytes) -> Response:
        try:
            code = tidy_code((given := json.loads(body))["participant"])
            acts[name](code, given)
            return JSONResponse({**sessions.state(code), "participant": code}, headers=_HEADERS)
        except Refused as error:
            return JSONResponse({"error": str(error)}, 400)
        except (RoomreadError, OSError) as error:
            # The browser keeps the answer and tries again, while the researcher frees the file or the disk.
            log.error("%s", error)
            return Response(status_code=503)
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
            return JSONResponse({"error": "This request was not understood. Load the page again."}, 400)

    async def post(request: Request) -> Response:
        if not has_secret(request, "participants") or request.path_params["act"] not in acts:
            return _refusal()
        if not 0 < int(request.headers.get("content-length", 0)) <= _MOST_BODY_BYTES:
            return Response(status_code=413)
        return await run_in_threadpool(act, request.path_params["act"], await request.body())

    routes = [
        Route("/{secret}/", home),
        Route("/{secret}/clip", clip),
        Route("/{secret}/{act}", post, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={404: lambda *_: _refusal(), 405: lambda *_: _refusal()})


def _refusal() -> Response:
    return PlainTextResponse("Open the whole link that the researcher gave you.", 403)
