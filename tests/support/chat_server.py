"""A stand-in for a remote chat service, on loopback, that answers as it is told to."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from langchain_openai import ChatOpenAI


@contextmanager
def scripted_chat(answer, timeout=20):
    """`answer(prompt)` gives the reply's text, an HTTP status, or seconds to stall as a float."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            reply = answer(request["messages"][-1]["content"])
            if isinstance(reply, float):
                return time.sleep(reply)
            choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": reply}}
            body = {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}
            payload = json.dumps(
                {"error": {"message": "refused"}} if isinstance(reply, int) else body
            ).encode()
            self.send_response(reply if isinstance(reply, int) else 200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(payload)))
            self.end_headers()
            with suppress(BrokenPipeError):
                self.wfile.write(payload)
            return None

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/v1"
        try:
            yield ChatOpenAI(model="m", base_url=address, api_key="none", max_retries=0, timeout=timeout)
        finally:
            server.shutdown()
