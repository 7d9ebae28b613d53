import json

import httpx
import pytest

from icem_guard import ICEMError
from icem_guard.cli.ui import ui
from tests.support import SMALL_LLM
from tests.ui.driving import served


@pytest.fixture
def client():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.mark.slow
def test_an_upload_cannot_be_fetched_back(client, address):
    [path] = client.post(f"{address}/gradio_api/upload", files={"files": ("a.csv", b"text\nmine\n")}).json()
    assert client.get(f"{address}/gradio_api/file={path}").status_code == 404


@pytest.mark.slow
def test_analytics_monitoring_history_and_the_api_are_off(client, address):
    assert client.get(f"{address}/config").json()["analytics_enabled"] is False
    assert client.get(f"{address}/monitoring").status_code == 403
    assert client.get(f"{address}/gradio_api/runs").status_code == 404
    assert client.get(f"{address}/gradio_api/info").json()["named_endpoints"] == {}


@pytest.mark.slow
def test_on_loopback_the_page_answers_only_to_its_own_names(client, address):
    assert client.get(f"{address}/config", headers={"Host": "localhost"}).status_code == 200
    assert client.get(f"{address}/config", headers={"Host": "elsewhere.invalid"}).status_code == 400


@pytest.mark.slow
def test_a_login_closes_the_page_until_it_is_given(client, tmp_path):
    with served(tmp_path, "--llm", SMALL_LLM, "--login", "owner:open:sesame") as address:
        assert client.get(f"{address}/config").status_code == 401
        assert client.post(f"{address}/login", data={"username": "owner", "password": "open"}).is_error
        client.post(f"{address}/login", data={"username": "owner", "password": "open:sesame"})
        assert client.get(f"{address}/config").status_code == 200


@pytest.mark.parametrize("login", ["", "owner", "owner:", ":secret"])
def test_half_a_login_is_refused(login):
    with pytest.raises(ICEMError, match="NAME:PASSWORD"):
        ui(login=login)


@pytest.mark.slow
def test_a_page_that_opens_is_not_told_to_stop_its_timer(client, address):
    """That reply could overtake the one that starts the timer, and no explanation would ever appear."""
    config, session = client.get(f"{address}/config").json(), {"session_hash": "opening"}
    select = next(listener for listener in config["dependencies"] if listener["targets"][0][1] == "select")
    client.post(
        f"{address}/gradio_api/queue/join", json={"fn_index": select["id"], "data": [None], **session}
    )
    events = client.get(f"{address}/gradio_api/queue/data", params=session).text.split("data: ")
    [reply] = [json.loads(event) for event in events if "process_completed" in event]
    [timer] = [part["id"] for part in config["components"] if part["type"] == "timer"]
    assert reply["output"]["data"][select["outputs"].index(timer)] == {"__type__": "update"}
