"""A loopback server that speaks OpenAI's and Gemini's documented replies."""

import json
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


def completion(text="A", ending="stop", tokens=5000, **message):
    choice = {"index": 0, "finish_reason": ending, "message": {"role": "assistant", "content": text, **message}}
    return {
        "object": "chat.completion",
        "choices": [choice],
        "usage": {"prompt_tokens": tokens, "completion_tokens": 2},
    }


def candidate(text="A", ending="STOP", **usage):
    content = {"content": {"role": "model", "parts": [{"text": text}]}} if text else {}
    return {"candidates": [{**content, "finishReason": ending}], "usageMetadata": {"promptTokenCount": 5000, **usage}}


def error(message="No.", **fields):
    return {"error": {"message": message, **fields}}


def events(*chunks):
    return 200, "".join(f"data: {json.dumps(chunk)}\n\n" for chunk in chunks), {"Content-Type": "text/event-stream"}


@dataclass
class Call:
    path: str
    headers: dict
    raw: bytes
    body: dict = field(default_factory=dict)

    @property
    def parts(self):
        return self.body["messages"][0]["content"] if "messages" in self.body else self.body["contents"][0]["parts"]

    @property
    def text(self):
        return self.parts if isinstance(self.parts, str) else "".join(part.get("text", "") for part in self.parts)


class Service(ThreadingHTTPServer):
    """Set `respond` to a function of a call. It gives a body, or a status, a body and any headers."""

    daemon_threads = True
    request_queue_size = 256

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.openai = f"openai:m@{self.url}/v1"
        self.gemini = f"gemini:m@{self.url}"
        self.respond = lambda call: completion() if "messages" in call.body else candidate()
        self.calls = []
        self.uploads = []
        self.deleted = []
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def handle_error(self, request, client_address):
        """Clients hang up on purpose here."""


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self):
        raw = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        server = self.server
        if self.path.startswith("/upload/"):
            return self.send(200, {}, {"X-Goog-Upload-URL": f"{server.url}/resumable"})
        if self.path == "/resumable":
            server.uploads.append(raw)
            file = self.file(f"files/f{len(server.uploads)}", "PROCESSING")
            return self.send(200, {"file": file}, {"X-Goog-Upload-Status": "final"})
        headers = {name.lower(): value for name, value in self.headers.items()}
        call = Call(self.path, headers, raw, json.loads(raw))
        server.calls.append(call)
        response = server.respond(call)
        return self.send(*response if isinstance(response, tuple) else (200, response))

    def do_GET(self):
        self.send(200, self.file(self.path[self.path.index("files/") :], "ACTIVE"))

    def do_DELETE(self):
        self.server.deleted.append(self.path[self.path.index("files/") :])
        self.send(200, {})

    def file(self, name, state):
        return {"name": name, "uri": f"{self.server.url}/{name}", "state": state}

    def send(self, status, body, headers=()):
        content = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        for name, value in {
            "Content-Type": "application/json",
            "Content-Length": len(content),
            **dict(headers),
        }.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, *arguments):
        pass
