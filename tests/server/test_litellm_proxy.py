"""An application's calls, through the real LiteLLM proxy, to a scripted LLM. All three are on loopback."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx
import pytest
import yaml

from icem_guard.server.listening import bound_socket
from tests.support import needs_program
from tests.support.guards import CARD, agent, call, user
from tests.support.service import serving, wait_until

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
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
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.heard.append(request["messages"])
        message, head = self.server.says, {"id": "1", "created": 0, "model": "m"}
        if request.get("stream"):
            deltas = [
                {"role": "assistant", "content": f"{word} "} for word in (message["content"] or "").split()
            ]
            deltas += [{"tool_calls": [{**each, "index": 0}]} for each in message.get("tool_calls", [])]
            choices = [*({"delta": delta} for delta in deltas), {"delta": {}, "finish_reason": "stop"}]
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

    def log_message(self, *arguments):
        pass


def documented_guardrails(address):
    page = (ROOT / "docs/deployment.md").read_text(encoding="utf-8")
    text = "guardrails:" + page.partition("```yaml\nguardrails:")[2].partition("```")[0]
    return yaml.safe_load(text.replace("http://127.0.0.1:8000", address))


@pytest.fixture(scope="module")
def llm():
    with ThreadingHTTPServer(("127.0.0.1", 0), ScriptedLLM) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def gateway(shop_guard, llm, tmp_path_factory):
    program, folder = needs_program("litellm"), tmp_path_factory.mktemp("litellm")
    with bound_socket("127.0.0.1", 0) as free:
        port = free.getsockname()[1]
    with serving(shop_guard, token="s3cret") as service:
        model = {
            "model": "hosted_vllm/m",
            "api_base": f"http://127.0.0.1:{llm.server_port}/v1",
            "api_key": "-",
        }
        config = {
            "model_list": [{"model_name": "m", "litellm_params": model}],
            "litellm_settings": {"telemetry": False},
            "general_settings": {"master_key": "sk-for-this-test-only"},
            **documented_guardrails(str(service.base_url)),
        }
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
        command = [program, "--config", "config.yaml", "--host", "127.0.0.1", "--port", str(port)]
        environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(folder),
            "ICEM_GUARD_TOKEN": "s3cret",
            **OFFLINE,
        }
        headers = {"authorization": "Bearer sk-for-this-test-only"}
        with (
            subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr) as proxy,
            httpx.Client(
                base_url=f"http://127.0.0.1:{port}", headers=headers, timeout=60, trust_env=False
            ) as client,
        ):

            def is_up():
                assert proxy.poll() is None, "The proxy stopped."
                try:
                    return client.get("/health/liveliness").is_success
                except httpx.TransportError:
                    return False

            try:
                wait_until(is_up, seconds=240)
                yield client
            finally:
                proxy.kill()


@pytest.fixture
def chat(gateway, llm):
    def send(*messages, says=None, path="/v1/chat/completions", **options):
        llm.heard, llm.says = [], says or agent("Hello.")
        return gateway.post(path, json={"model": "m", "messages": messages, **options})

    return send


def streamed(answer):
    chunks = [json.loads(line[6:]) for line in answer.text.splitlines() if line.startswith("data: {")]
    return "".join(c["delta"].get("content") or "" for chunk in chunks for c in chunk.get("choices", []))


def test_a_harmless_call_goes_through_unchanged(chat, llm):
    assert chat(user("Hi")).json()["choices"][0]["message"]["content"] == "Hello."
    assert llm.heard == [[user("Hi")]]


def test_a_blocked_input_never_reaches_the_llm(chat, llm):
    answer = chat(user("My password is cat."))
    assert (answer.status_code, answer.json()["error"]["message"]) == (400, "Never send a password.")
    assert llm.heard == []


def test_the_llm_gets_the_steering_and_no_card_number(chat, llm):
    chat(user([{"type": "text", "text": f"Use {CARD}."}]), agent("Done."), user("I am furious."))
    [[note, first, *_]] = llm.heard
    assert (note["role"], note["content"].endswith("Apologise first.")) == ("system", True)
    assert first["content"] == [{"type": "text", "text": "Use [card]."}]


def test_a_client_of_anthropics_format_is_guarded_too(chat, llm):
    chat(user(f"I am furious. Use {CARD}."), path="/v1/messages", max_tokens=9).raise_for_status()
    heard = json.dumps(llm.heard)
    assert (CARD in heard, "Use [card]." in heard, "Apologise first." in heard) == (False, True, True)


def test_a_reply_is_redacted_or_blocked(chat):
    answer = chat(user("Hi"), says=agent(f"It is {CARD}."))
    assert answer.json()["choices"][0]["message"]["content"] == "It is [card]."
    assert chat(user("Hi"), says=agent("We will refund it.")).json()["error"]["message"] == "We will see."


@pytest.mark.parametrize("stream", [False, True])
def test_a_forbidden_call_never_reaches_the_application(chat, stream):
    answer = chat(user("Hi"), says=agent(None, call("delete_all")), stream=stream)
    assert ("delete_all" in answer.text, "Nothing may be deleted." in answer.text) == (False, True)


def test_a_stream_lets_nothing_out_before_it_is_judged(chat):
    opening = "Thank you for waiting so long for us."
    assert streamed(chat(user("Hi"), says=agent(opening), stream=True)).strip() == opening
    blocked = chat(user("Hi"), says=agent(f"{opening} We will refund it."), stream=True)
    assert ("refund" in streamed(blocked), "We will see." in blocked.text) == (False, True)
    redacted = chat(user("Hi"), says=agent(f"{opening} It is {CARD} as you said."), stream=True)
    assert streamed(redacted).strip() == f"{opening} It is [card] as you said."
