import httpx
import pytest

from icem_guard import ICEMError
from icem_guard.cli.ui import ui


@pytest.fixture
def client():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.mark.slow
def test_no_file_is_stored_or_served_and_analytics_monitoring_history_and_the_api_are_off(client, address):
    assert client.post(f"{address}/gradio_api/upload", files={"files": ("a.csv", b"a")}).status_code == 404
    assert client.get(f"{address}/gradio_api/file=log.txt").status_code == 404
    assert client.get(f"{address}/config").json()["analytics_enabled"] is False
    assert client.get(f"{address}/monitoring").status_code == 403
    assert client.get(f"{address}/gradio_api/runs").status_code == 404
    assert client.get(f"{address}/gradio_api/info").json()["named_endpoints"] == {}


@pytest.mark.slow
def test_on_loopback_the_page_answers_only_to_its_own_names(client, address):
    assert client.get(f"{address}/config", headers={"Host": "localhost"}).status_code == 200
    assert client.get(f"{address}/config", headers={"Host": "elsewhere.invalid"}).status_code == 400


@pytest.mark.slow
def test_a_browser_is_known_by_a_cookie_that_scripts_and_other_sites_cannot_use(client, address):
    [component] = client.get(f"{address}/config").json()["components"]
    look = {"session_hash": "a", "component_id": component["id"], "fn_name": "act"}
    look["data"] = {"window": "a", "serial": 1}
    assert "Allow cookies" in client.post(f"{address}/gradio_api/component_server", json=look).text
    assert "set-cookie" not in client.get(address, headers={"Sec-Fetch-Dest": "iframe"}).headers
    cookie = client.get(address).headers["set-cookie"]
    assert "HttpOnly; SameSite=Lax" in cookie
    assert client.get(address).headers["set-cookie"] == cookie
    assert "Controlled" in client.post(f"{address}/gradio_api/component_server", json=look).text


@pytest.mark.parametrize("logins", [[""], ["owner"], ["owner:"], [":secret"], ["a:one", "a:two"]])
def test_a_faulty_login_is_refused(logins):
    with pytest.raises(ICEMError, match=r"NAME:PASSWORD|two passwords"):
        ui(login=logins)
