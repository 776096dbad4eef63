"""As much of the Hugging Face Hub as loading a tokenizer meets."""

import hashlib
import json
import re
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path, PurePosixPath
from urllib.parse import parse_qs, unquote, urlsplit

import tokviz

DEMO_FOLDER = Path(tokviz.__file__).parent / "demo"
DEMO_FILES = {
    name: (DEMO_FOLDER / name).read_bytes()
    for name in ("tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
}
TOKEN = "hf_test_token"

_INFO = re.compile(
    r"/api/(?:models|datasets)/(?P<repo>[^/]+(?:/[^/]+)??)(/revision/(?P<revision>[^/]+))?"
)
_TREE = re.compile(
    r"/api/datasets/(?P<repo>.+?)/(?:tree|paths-info)/(?P<revision>[^/]+)(?:/(?P<folder>.+))?"
)
_FILE = re.compile(r"(?:/datasets)?/(?P<repo>.+?)/resolve/(?P<revision>[^/]+)/(?P<name>.+)")


class MockHub(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {("acme/plain", "main"): DEMO_FILES, ("acme/gated", "main"): DEMO_FILES}
        self.api_status = None
        self.file_status = None
        self.is_silent = False
        self.stopped = threading.Event()
        self.requests = []
        self.authorizations = []
        self.hiccups = {}
        """For the end of a path, what its next request meets: a status, or a delay in seconds."""
        self.bytes_sent = Counter()

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        self.stopped.set()
        self.shutdown()
        self.server_close()


def _commit(files):
    """Bytes remember their hash, so large files are not read again for each request."""
    return hashlib.sha1(str(hash(frozenset(files.items()))).encode()).hexdigest()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub, path = self.server, urlsplit(self.path).path
        hub.requests.append(path)
        hub.authorizations.append(self.headers["Authorization"])
        if hub.is_silent:
            hub.stopped.wait()
            return
        status, headers, body = self.answer(hub, path)
        hiccup = hub.hiccups.pop(path.rpartition("/")[2], None)
        if isinstance(hiccup, float):
            hub.stopped.wait(hiccup)
        elif hiccup:
            status, headers, body = hiccup, {"Retry-After": 0}, b""
        if status == 200 and (
            part := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"] or "")
        ):
            status, body = 206, body[int(part[1]) : int(part[2]) + 1]
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            hub.bytes_sent[path.rpartition("/")[2]] += len(body)
            self.wfile.write(body)

    do_HEAD = do_POST = do_GET

    def listing(self, files, folder):
        """A dataset's tree, or what was asked about some of its paths."""
        folders = {str(parent) for name in files for parent in PurePosixPath(name).parents} - {"."}
        names = sorted({*files, *folders})
        if self.command == "POST":
            asked = parse_qs(self.rfile.read(int(self.headers["Content-Length"])).decode())
            names = [name for name in names if name in asked["paths"]]
        elif folder and folder not in folders:
            return 404, {"X-Error-Code": "EntryNotFound"}, b""
        else:
            is_deep, start = "recursive=true" in self.path.lower(), folder and f"{folder}/"
            inside = (name for name in names if name.startswith(start))
            names = [name for name in inside if is_deep or "/" not in name.removeprefix(start)]
        entries = [
            {"type": "file" if name in files else "directory", "path": name, "oid": "0"}
            | {"size": len(files.get(name, ""))}
            for name in names
        ]
        return 200, {}, json.dumps(entries).encode()

    def answer(self, hub, path):
        info, file = _INFO.fullmatch(path), _FILE.fullmatch(path)
        if forced := hub.api_status if info else hub.file_status:
            return forced, {"Retry-After": 300}, b""
        if self.headers["Authorization"] == "Bearer hf_expired":
            return 401, {"X-Error-Message": 'User Access Token "old" is expired'}, b""
        tree = _TREE.fullmatch(path)
        if "/tree/" in path and not tree:  # only transformers asks, for named templates
            return 404, {"X-Error-Code": "EntryNotFound"}, b""
        match, is_owner = tree or info or file, self.headers["Authorization"] == f"Bearer {TOKEN}"
        visible = {repo for repo, _ in hub.repos if is_owner or "private" not in repo}
        if not match or match["repo"] not in visible:
            return 401, {"X-Error-Code": "RepoNotFound"}, b""
        revisions = {
            name: files for (repo, name), files in hub.repos.items() if repo == match["repo"]
        }
        revisions |= {_commit(files): files for files in revisions.values()}
        files = revisions.get(unquote(match["revision"] or "main"))
        if files is None:
            return 404, {"X-Error-Code": "RevisionNotFound"}, b""
        commit = _commit(files)
        if tree:
            return self.listing(files, unquote(tree["folder"] or ""))
        if info:
            siblings = [{"rfilename": name, "size": len(data)} for name, data in files.items()]
            about = {
                "id": info["repo"] if "/" in info["repo"] else f"acme/{info['repo']}",
                "sha": commit,
                "siblings": siblings,
            }
            return 200, {}, json.dumps(about).encode()
        if "gated" in file["repo"] and not is_owner:
            return 401, {"X-Error-Code": "GatedRepo"}, b""
        if file["name"] not in files:
            return 404, {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": commit}, b""
        data = files[file["name"]]
        return 200, {"X-Repo-Commit": commit, "ETag": f'"{hashlib.sha1(data).hexdigest()}"'}, data

    def log_message(self, *_):
        pass
