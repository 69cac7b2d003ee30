"""A loopback server that answers as the Hub does, for one dataset."""

import hashlib
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

COMMIT = "c0ffee" * 6 + "0123"


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repo_id, self.folder, self.commit = None, None, COMMIT
        self.downloads, self.revisions, self.refused = [], [], set()
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, unquote(urlparse(self.path).path)
        if path.startswith(info := f"/api/datasets/{hub.repo_id}"):
            hub.revisions.append(path.removeprefix(info).removeprefix("/revision/"))
            files = [{"rfilename": p.relative_to(hub.folder).as_posix()} for p in hub.folder.rglob("*.*")]
            return self.send(200, json.dumps({"id": hub.repo_id, "sha": hub.commit, "siblings": files}).encode())
        if not path.startswith(f"/datasets/{hub.repo_id}/resolve/"):
            return self.send(404, b"{}", {"X-Error-Code": "RepoNotFound"})
        commit, name = path.split("/", 6)[5:]
        if name in hub.refused:
            return self.send(403, b"{}")
        content = (hub.folder / name).read_bytes()
        hub.downloads += [name] * (self.command == "GET")
        return self.send(200, content, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(content).hexdigest()})

    do_HEAD = do_GET

    def send(self, status, content, headers=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
