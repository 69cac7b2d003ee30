"""A loopback server that answers as the Hub does: one dataset from a folder, and repositories that can be written."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlparse

COMMIT = "c0ffee" * 6 + "0123"


def blob(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.repo_id, self.folder, self.commit = None, None, COMMIT
        self.downloads, self.revisions, self.refused = [], [], set()
        #: The files that are answered with a 503.
        self.busy = set()
        #: So many listings are answered with a 429.
        self.busy_listings = 0
        #: As a mirror may: the commit that model info names, whether there is any, and whether hashes are served.
        self.claimed_commit, self.has_info, self.serves_hashes = None, True, True
        #: It is called with each file's name before the file is sent.
        self.before_download = lambda name: None
        #: By `datasets/OWNER/NAME` and the like: each revision's files.
        self.repos, self.commits, self.tokens = {}, 0, []
        #: The hardware that a Gradio Space may have, and what each was made with.
        self.free_hardware, self.hardware = {"zero-a10g", "cpu-basic"}, {}
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def at(self, repo, revision):
        """A revision's commit and files."""
        if repo == f"datasets/{self.repo_id}":
            return self.commit, {
                p.relative_to(self.folder).as_posix(): p.read_bytes() for p in self.folder.rglob("*.*")
            }
        for name, files in self.repos.get(repo, {}).items():
            commit = blob(repr(sorted((path, blob(content)) for path, content in files.items())).encode())
            if (revision or "main") in (name, commit):
                return commit, files
        return None, None


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlparse(self.path).path
        if match := re.fullmatch(r"/api/(\w+/[^/]+/[^/]+)/discussions", path):
            about = {"status": "open", "isPullRequest": True, "title": "", "createdAt": "2026-01-01T00:00:00.000Z"}
            numbers = range(1, len(hub.repos[match[1]]))
            found = [{**about, "num": n, "repo": {"name": match[1], "type": "dataset"}} for n in numbers]
            return self.send(200, {"count": len(found), "start": 0, "discussions": found})
        if re.match(r"/(?!datasets/|spaces/|api/)[^/]+/[^/]+/resolve/", path):
            path = f"/models{path}"
        if hub.has_info and (match := re.fullmatch(r"/api/(\w+/([^/]+/[^/]+))(?:/revision/(.+))?", path)):
            if hub.busy_listings:
                hub.busy_listings -= 1
                return self.send(429, {})
            hub.revisions.append(revision := unquote(match[3] or ""))
            commit, files = hub.at(match[1], revision)
            if commit:
                siblings = [
                    {"rfilename": name, "size": len(each), "blobId": blob(each)} for name, each in files.items()
                ]
                sdk = "gradio" if match[1] in hub.hardware else "static"
                return self.send(
                    200, {"id": match[2], "sha": hub.claimed_commit or commit, "siblings": siblings, "sdk": sdk}
                )
        elif match := re.fullmatch(r"/(\w+/[^/]+/[^/]+)/resolve/([^/]+)/(.+)", path):
            (commit, files), name = hub.at(match[1], unquote(match[2])), unquote(match[3])
            if name in hub.busy:
                return self.send(503, {})
            if name in hub.refused:
                return self.send(403, {})
            if len(match[2]) == 40 and not hub.serves_hashes:
                return self.send(404, {})
            if commit and name not in files and match[1].startswith("models/"):
                return self.send(404, {}, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit})
            if commit and name in files:
                hub.before_download(name)
                hub.downloads += [name] * (self.command == "GET")
                commit = match[2] if len(match[2]) == 40 else commit
                return self.send(200, files[name], {"X-Repo-Commit": commit, "ETag": blob(files[name])})
        return self.send(404, {}, {"X-Error-Code": "RepoNotFound"})

    do_HEAD = do_GET

    def do_POST(self):
        hub, url = self.server, urlparse(self.path)
        body = self.rfile.read(int(self.headers["Content-Length"]))
        if url.path == "/api/validate-yaml":
            return self.send(200, {})
        if url.path == "/api/repos/create":
            asked = json.loads(body)
            repo = f"{asked.get('type', 'model')}s/{asked['organization']}/{asked['name']}"
            if asked.get("sdk") == "gradio":
                if asked.get("hardware", "cpu-basic") not in hub.free_hardware:
                    return self.send(402, {"error": "This needs a paid plan."})
                hub.hardware[repo] = asked.get("hardware")
            hub.repos.setdefault(repo, {"main": {".gitattributes": b""}})
            return self.send(200, {"url": f"{hub.url}/{repo}"})
        if match := re.fullmatch(r"/api/(spaces/.+)/hardware", url.path):
            if (flavor := json.loads(body)["flavor"]) not in hub.free_hardware:
                return self.send(402, {"error": "This needs a paid plan."})
            hub.hardware[match[1]] = flavor
            return self.send(200, {"stage": "BUILDING", "hardware": {"current": None, "requested": flavor}})
        repo, action = re.fullmatch(r"/api/(\w+/[^/]+/[^/]+)/(preupload|commit)/main", url.path).groups()
        if repo not in hub.repos:
            return self.send(404, {}, {"X-Error-Code": "RepoNotFound"})
        files = dict(hub.repos[repo]["main"])
        if action == "preupload":
            paths = [each["path"] for each in json.loads(body)["files"]]
            known = {path: {"oid": blob(files[path])} for path in paths if path in files}
            return self.send(
                200,
                {
                    "files": [
                        {"path": p, "uploadMode": "regular", "shouldIgnore": False, **known.get(p, {})} for p in paths
                    ]
                },
            )
        for line in map(json.loads, body.splitlines()):
            if line["key"] == "file":
                files[line["value"]["path"]] = base64.b64decode(line["value"]["content"])
            elif line["key"] == "deletedFile":
                del files[line["value"]["path"]]
        number = len(hub.repos[repo]) if "create_pr" in url.query else None
        hub.repos[repo][f"refs/pr/{number}" if number else "main"] = files
        hub.commits += 1
        hub.tokens.append(self.headers.get("Authorization"))
        request = {"pullRequestUrl": f"{hub.url}/{repo}/discussions/{number}"} if number else {}
        return self.send(200, {"commitUrl": f"{hub.url}/{repo}/commit/{COMMIT}", "commitOid": COMMIT, **request})

    def send(self, status, content, headers=None):
        content = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **(headers or {})}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content)

    def log_message(self, *_):
        pass
