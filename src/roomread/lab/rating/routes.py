"""The study's web application: a page for participants and one for the researcher, each behind a secret."""

import json
import logging
import secrets
from pathlib import Path
from typing import Literal

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from roomread.errors import InputError, RoomreadError
from roomread.lab.rating.collecting import Refused, tidy_code
from roomread.lab.rating.design import Design
from roomread.lab.rating.sessions import Progress, Sessions
from roomread.lab.rating.wording import texts
from roomread.reports.pages import render
from roomread.reports.table import Table

log = logging.getLogger(__name__)

_TEMPLATES = Path(__file__).with_name("templates")
_HEADERS = {"Cache-Control": "no-store", "Referrer-Policy": "no-referrer", "X-Content-Type-Options": "nosniff"}
_MOST_BODY_BYTES = 20_000
#: What a browser may post. Each is answered with the participant's state.
_ACTIONS = ("state", "start", "reveal", "answer")


def participants_page(design: Design, consent: str, instructions: str) -> str:
    return render(
        "rate.html.jinja",
        script="rate.js",
        templates=_TEMPLATES,
        design=design,
        words=texts(design.language),
        consent=consent,
        instructions=instructions,
    )


def application(page: str, sessions: Sessions) -> Starlette:
    """`page` is the participants'. Nothing is served but these routes."""
    endpoints = _Endpoints(page, sessions)
    routes = [
        Route("/{secret}/", endpoints.home),
        Route("/{secret}/clip", endpoints.clip),
        Route("/{secret}/{action}", endpoints.post, methods=["POST"]),
    ]
    return Starlette(routes=routes, exception_handlers={404: _refusal, 405: _refusal})


class _Endpoints:
    def __init__(self, page: str, sessions: Sessions) -> None:
        self._page = page
        self._sessions = sessions

    def home(self, request: Request) -> Response:
        if self._has_secret(request, "researcher"):
            return self._researchers_page()
        if self._has_secret(request, "participants"):
            return HTMLResponse(self._page, headers=_HEADERS)
        return _refusal()

    def clip(self, request: Request) -> Response:
        if not self._has_secret(request, "participants"):
            return _refusal()
        code = request.query_params.get("participant", "")
        trial = self._sessions.open_trial(code, request.query_params.get("trial", ""))
        path = self._sessions.clips.file_of(trial) if trial else None
        return FileResponse(path, headers=_HEADERS) if path else _refusal()

    async def post(self, request: Request) -> Response:
        action = request.path_params["action"]
        if not self._has_secret(request, "participants") or action not in _ACTIONS:
            return _refusal()
        if not 0 < int(request.headers.get("content-length", 0)) <= _MOST_BODY_BYTES:
            return Response(status_code=413)
        return await run_in_threadpool(self._act, action, await request.body())

    def _act(self, action: str, body: bytes) -> Response:
        try:
            message = json.loads(body)
            code = tidy_code(message["participant"])
            if action == "start":
                self._sessions.register.start(code)
            elif action == "reveal":
                self._sessions.reveal(code)
            elif action == "answer":
                self._sessions.answer(code, message)
            return JSONResponse({**self._sessions.state(code), "participant": code}, headers=_HEADERS)
        except Refused as error:
            return JSONResponse({"error": str(error)}, 400)
        except (RoomreadError, OSError) as error:
            # The browser keeps the answer and tries again, while the researcher frees the file or the disk.
            log.error("%s", error)
            return Response(status_code=503)
        except (ValueError, TypeError, KeyError, AttributeError, OverflowError, RecursionError):
            return JSONResponse({"error": "This request was not understood. Load the page again."}, 400)

    def _researchers_page(self) -> Response:
        try:
            people = self._sessions.progress()
        except InputError as error:  # as when a spreadsheet has saved the ratings in another encoding
            return PlainTextResponse(str(error), 503, headers=_HEADERS)
        page = render(
            "rate_progress.html.jinja",
            templates=_TEMPLATES,
            rows=Table([_progress_row(person) for person in people]),
            count=len(people),
            finished=sum(person.is_finished for person in people),
            problems=list(self._sessions.collection.problems.values()),
        )
        return HTMLResponse(page, headers=_HEADERS)

    def _has_secret(self, request: Request, whose: Literal["participants", "researcher"]) -> bool:
        given = request.path_params["secret"]
        return secrets.compare_digest(given.encode(), self._sessions.register.secrets[whose].encode())


def _progress_row(person: Progress) -> dict[str, str]:
    to_the_minute = person.started_at[: len("2026-01-31T09:00")]
    return {
        "participant": person.code,
        "rated": f"{person.answered} of {person.answered + person.remaining}",
        "finished": "yes" if person.is_finished else "no",
        "began (UTC)": to_the_minute.replace("T", " "),
        "completion code": person.completion_code if person.is_finished else "",
    }


def _refusal(*_: object) -> Response:
    return PlainTextResponse("Open the whole link that the researcher gave you.", 403)
