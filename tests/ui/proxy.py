"""A reverse proxy on loopback that serves the page under a path prefix, as nginx would."""

import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@contextmanager
def proxied(port, prefix):
    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(prefix):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            headers = {**self.headers, "X-Forwarded-Host": self.headers["Host"], "X-Forwarded-Proto": "http"}
            with closing(HTTPConnection("127.0.0.1", port)) as upstream, suppress(ConnectionError):
                upstream.request(self.command, self.path.removeprefix(prefix) or "/", body, headers)
                answer = upstream.getresponse()
                content = answer.read()
                self.send_response_only(answer.status)
                for name, value in answer.getheaders():
                    if name.lower() != "transfer-encoding":
                        self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)
            return None

        do_GET = do_POST = do_HEAD = forward

        def log_message(self, *arguments):
            pass

    class Proxy(ThreadingHTTPServer):
        # A page asks for dozens of scripts at once.
        request_queue_size = 128

    with Proxy(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}{prefix}"
        finally:
            proxy.shutdown()
