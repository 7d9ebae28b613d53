"""The real LiteLLM proxy, set up as the docs say, in front of a scripted LLM. Both are on loopback."""

import json
import os
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import httpx
import yaml
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_fixed

from icem_guard.server.sockets import bound_socket

ROOT = Path(__file__).parents[1]
TOKEN = "s3cret"
# Otherwise the proxy fetches these lists from the internet as it starts.
OFFLINE = {
    f"LITELLM_LOCAL_{name}": "True"
    for name in (
        "MODEL_COST_MAP",
        "ANTHROPIC_BETA_HEADERS",
        "AUTOROUTER_PRESETS",
        "BLOG_POSTS",
        "POLICY_TEMPLATES",
    )
}


class ScriptedLLM(BaseHTTPRequestHandler):
    server: Any

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        message, head = self.server.write(request["messages"]), {"id": "1", "created": 0, "model": "m"}
        if request.get("stream"):
            deltas: list[Any] = [
                {"role": "assistant", "content": f"{word} "} for word in (message["content"] or "").split()
            ]
            deltas += [{"tool_calls": [{**each, "index": 0}]} for each in message.get("tool_calls", [])]
            choices: list[Any] = [
                *({"delta": delta} for delta in deltas),
                {"delta": {}, "finish_reason": "stop"},
            ]
            chunks = [
                {**head, "object": "chat.completion.chunk", "choices": [{"index": 0, **c}]} for c in choices
            ]
            body = "".join(f"data: {line}\n\n" for line in [*map(json.dumps, chunks), "[DONE]"])
        else:
            choice = {"index": 0, "finish_reason": "stop", "message": message}
            body = json.dumps({**head, "object": "chat.completion", "choices": [choice]})
        self.send_response(200)
        self.send_header("Content-Type", "text/event-stream" if request.get("stream") else "application/json")
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *arguments: Any) -> None:
        pass


def documented_guardrails(address: str) -> Any:
    page = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
    text = "guardrails:" + page.partition("```yaml\nguardrails:")[2].partition("```")[0]
    return yaml.safe_load(text.replace("http://127.0.0.1:8000", address))


@contextmanager
def scripted_llm() -> Iterator[Any]:
    """Set its `write` to a function from the messages to the answer."""
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedLLM) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


@contextmanager
def running_gateway(program: str, service: str, llm: Any) -> Iterator[httpx.Client]:
    with bound_socket("127.0.0.1", 0) as free:
        port = free.getsockname()[1]
    model = {"model": "hosted_vllm/m", "api_base": f"http://127.0.0.1:{llm.server_port}/v1", "api_key": "-"}
    config = {
        "model_list": [{"model_name": "m", "litellm_params": model}],
        "litellm_settings": {"telemetry": False},
        "general_settings": {"master_key": "sk-for-this-test-only"},
        **documented_guardrails(service),
    }
    command = [program, "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
    headers = {"authorization": "Bearer sk-for-this-test-only"}
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "config.yaml").write_text(yaml.safe_dump(config))
        environment = {"PATH": os.environ["PATH"], "HOME": folder, "ICEM_GUARD_TOKEN": TOKEN, **OFFLINE}
        with (
            subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr) as proxy,
            httpx.Client(
                base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False
            ) as client,
        ):

            @retry(
                retry=retry_if_exception_type(httpx.HTTPError),
                wait=wait_fixed(0.2),
                stop=stop_after_delay(240),
            )
            def wait() -> None:
                assert proxy.poll() is None, "The proxy stopped."
                client.get("/health/liveliness").raise_for_status()

            try:
                wait()
                yield client
            finally:
                proxy.kill()
