"""A stand-in for the Hugging Face Hub, on loopback, with one repository."""

import hashlib
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit


class Hub:
    def __init__(self):
        self.commits, self.branches, self.requests = {}, {}, []

    def push(self, folder, *branches):
        commit = f"{len(self.commits) + 1:040x}"
        files = (path for path in folder.rglob("*") if path.is_file())
        self.commits[commit] = {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}
        self.branches |= dict.fromkeys([commit, *branches], commit)
        return commit

    def answer(self, path):
        self.requests.append(path)
        match path.strip("/").split("/"):
            case ["api", "models", owner, name, "revision", revision] if revision in self.branches:
                return 200, {}, json.dumps({"id": f"{owner}/{name}", "sha": self.branches[revision]}).encode()
            case ["api", "models", _, _, "tree", commit]:
                tree = [
                    {"type": "file", "path": name, "size": len(data), "oid": hashlib.sha1(data).hexdigest()}
                    for name, data in self.commits[commit].items()
                ]
                return 200, {}, json.dumps(tree).encode()
            case [_, _, "resolve", commit, *steps]:
                data = self.commits[commit]["/".join(steps)]
                return 200, {"X-Repo-Commit": commit, "ETag": hashlib.sha1(data).hexdigest()}, data
        return 404, {"X-Error-Code": "RevisionNotFound"}, b""


@contextmanager
def local_hub(monkeypatch, cache):
    hub = Hub()

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, headers, body = hub.answer(urlsplit(self.path).path)
            self.send_response(status)
            for name, value in {**headers, "Content-Length": len(body)}.items():
                self.send_header(name, value)
            self.end_headers()
            if self.command == "GET":
                self.wfile.write(body)

        do_HEAD = do_GET

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, monkeypatch.context() as patch:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        patch.setattr("huggingface_hub.constants.ENDPOINT", address)
        patch.setattr(
            "huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE",
            address + "/{repo_id}/resolve/{revision}/{filename}",
        )
        patch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(cache))
        patch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_TELEMETRY", True)
        try:
            yield hub
        finally:
            server.shutdown()
