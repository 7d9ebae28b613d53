"""icem-guard-lite, built from the checkout and installed in an empty environment."""

import json
import os
import re
import signal
import subprocess
import sys
import tomllib
from pathlib import Path

import httpx
import pytest

from icem_guard import Guard, Prediction
from icem_guard.guard.exporting import export_guard
from tests.support import MIXED_REVIEW
from tests.support.guards import agent

ROOT = Path(__file__).parent.parent
AGENT = """
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from icem_guard.langchain import ICEMMiddleware

llm = GenericFakeChatModel(messages=iter(["I will refund you today.", "A colleague will look."]))
agent = create_agent(llm, [], middleware=[ICEMMiddleware("guard")])
print(agent.invoke({"messages": [("user", "My parcel is late.")]})["messages"][-1].text)
"""


def test_the_light_package_keeps_to_the_full_ones_version_and_bounds():
    full, light = (
        tomllib.loads((at / "pyproject.toml").read_text())["project"] for at in (ROOT, ROOT / "lite")
    )
    assert {*light["dependencies"], *light["optional-dependencies"]["langchain"]} < set(full["dependencies"])
    for key in ("version", "requires-python", "scripts", "license"):
        assert light[key] == full[key]
    for extra in ("mcp", "openai-agents"):
        assert light["optional-dependencies"][extra] == full["optional-dependencies"][extra]


class Light:
    def __init__(self, folder):
        self.folder, self.programs = folder, folder / "env/bin"
        left_out = ("PYTHONPATH", "PYTHONDONTWRITEBYTECODE", "ICEM_GUARD_TOKEN")
        self.environment = {name: value for name, value in os.environ.items() if name not in left_out}
        self.environment |= {"HF_HUB_OFFLINE": "1", "HF_HOME": "none", "ICEM_GUARD_CACHE": "none"}

    def install(self, requirement):
        uv = [sys.executable, "-m", "uv", "pip", "install", "--quiet", "--python", self.programs / "python"]
        subprocess.run([*uv, requirement], check=True)

    def start(self, program, *arguments, **environment):
        return subprocess.Popen(
            [self.programs / program, *arguments],
            cwd=self.folder,
            env=self.environment | environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )

    def run(self, *command):
        return self.start(*command).communicate()[0]


@pytest.fixture(scope="module")
def light(restaurant, tmp_path_factory):
    light = Light(tmp_path_factory.mktemp("light"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", light.folder / "env"], check=True)
    light.install(ROOT / "lite")
    light.bytes = sum(path.lstat().st_size for path in (light.folder / "env/lib").rglob("*"))
    restaurant.export(light.folder / "model")
    export_guard("support-guard", light.folder / "guard")
    export_guard("booking-guard", light.folder / "booking")
    (light.folder / "statements.yaml").write_text(
        "concepts: {a: {of: input, statement: It rains.}}\nrules: [{rule: a => b, on: input, ask: }]"
    )
    (light.folder / "reviews.csv").write_text(f'review,label\n"{MIXED_REVIEW}",positive\n')
    return light


@pytest.mark.slow
def test_it_is_small_and_predicts_and_checks_as_the_full_package_does(light, restaurant):
    assert light.bytes < 300e6
    [line] = re.findall("{.*}", light.run("icem-guard", "predict", "model", "reviews.csv", "--evidence"))
    assert Prediction(**json.loads(line)) == restaurant.predict(MIXED_REVIEW, evidence=True)
    assert light.run("icem-guard", "check", "guard").strip() == "5 of 5 examples pass."
    assert light.run("icem-guard", "check", "booking").strip() == "5 of 5 examples pass."


@pytest.mark.slow
def test_it_serves_and_stops_when_told(light):
    messages = [agent("I will refund you today.")]
    with light.start("icem-guard", "serve", "guard", "--port", "0", ICEM_GUARD_TOKEN="s3cret") as service:
        try:
            address = service.stdout.readline().split()[2]
            assert address.startswith("http://127.0.0.1:")
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                assert client.post("/v1/check", json={"messages": messages}).status_code == 401
                answer = client.post(
                    "/v1/check", json={"messages": messages}, headers={"x-api-key": "s3cret"}
                )
            taken = light.run("icem-guard", "serve", "guard", "--port", address.rpartition(":")[2])
        finally:
            service.send_signal(signal.SIGTERM)
        assert service.stdout.read() == ""
    assert answer.json() == Guard.load("support-guard", device="cpu").check(messages).model_dump(mode="json")
    assert "Choose another --port" in taken


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "said"),
    [
        ("check booking-guard", "icem-guard export GUARD --out DIR"),
        ("check statements.yaml", "icem-guard train GUARD --unlabelled"),
        ("predict restaurant reviews.csv", "icem-guard export restaurant --out DIR"),
        ("train restaurant --data reviews.csv --out new", "Install icem-guard in place of"),
        ("ui", "Install icem-guard in place of"),
    ],
)
def test_anything_else_says_in_one_line_what_it_needs(light, command, said):
    [line] = light.run("icem-guard", *command.split()).splitlines()
    assert said in line


@pytest.mark.slow
def test_with_langchain_it_guards_an_agent_and_sends_the_chain_to_the_full_package(light):
    assert "needs LangChain" in light.run("python", "-c", "import icem_guard.langchain")
    light.install(f"{ROOT / 'lite'}[langchain]")
    assert light.run("python", "-c", AGENT).strip() == "A colleague will look."
    chain = "from icem_guard.langchain import ICEMChain; ICEMChain.load('model')"
    assert "needs the full package" in light.run("python", "-c", chain)


@pytest.mark.slow
def test_with_the_mcp_extra_it_guards_a_server(light):
    assert "./lite[mcp]" in light.run("icem-guard", "mcp", "guard", "--", "server")
    light.install(f"{ROOT / 'lite'}[mcp]")
    assert light.run("python", ROOT / "chains/mcp_shop.py").splitlines()[-1].endswith("A1 is cancelled.")
