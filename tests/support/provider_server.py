"""A stand-in, on loopback, for the services of OpenAI, Azure, Anthropic, Gemini and Ollama."""

import json
import threading
import time
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Says:
    text: str
    cut: bool = False


@dataclass
class Fails:
    status: int
    message: str = "refused"
    headers: dict = field(default_factory=dict)


PAGE = "<!DOCTYPE html>\n<html><body>Please sign in</body></html>"


def _body(path, says):
    text, cut = says.text, says.cut
    if "/chat/completions" in path:
        message = {"role": "assistant", "content": text}
        choice = {"index": 0, "finish_reason": "length" if cut else "stop", "message": message}
        return {"id": "1", "object": "chat.completion", "created": 0, "model": "m", "choices": [choice]}
    if "/responses" in path:
        status, content = (
            "incomplete" if cut else "completed",
            [{"type": "output_text", "text": text, "annotations": []}],
        )
        output = [{"type": "message", "id": "m1", "role": "assistant", "status": status, "content": content}]
        details = {"reason": "max_output_tokens"} if cut else None
        response = {"id": "r1", "object": "response", "created_at": 0, "model": "m", "output": output}
        return response | {"status": status, "incomplete_details": details}
    if "/messages" in path:
        message = {"id": "1", "type": "message", "role": "assistant", "model": "m"}
        return message | {
            "content": [{"type": "text", "text": text}],
            "stop_reason": "max_tokens" if cut else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
    if "generateContent" in path:
        content = {"role": "model", "parts": [{"text": text}]}
        return {"candidates": [{"content": content, "finishReason": "MAX_TOKENS" if cut else "STOP"}]}
    message = {"role": "assistant", "content": text}
    return {"model": "m", "message": message, "done": True, "done_reason": "length" if cut else "stop"}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        server = self.server
        server.requests.append(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
        server.times.append(time.monotonic())
        answer = server.script.pop(0) if len(server.script) > 1 else server.script[0]
        status, headers = 200, {"Content-Type": "application/json"}
        if isinstance(answer, Says):
            payload = json.dumps(_body(self.path, answer))
        elif isinstance(answer, Fails):
            status, headers = answer.status, headers | answer.headers
            payload = json.dumps({"error": {"code": status, "message": answer.message}})
        else:
            payload, headers = answer, {"Content-Type": "text/html"}
        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(payload.encode())}.items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(payload.encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def provider_server():
    """Answers from its `script`, whose last entry repeats, and keeps `requests` and their `times`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.script, server.requests, server.times = [], [], []
        server.address = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
