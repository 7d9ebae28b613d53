from contextlib import closing
from pathlib import Path

import httpx
import pytest
from gradio_client import Client
from gradio_client.exceptions import AppError

from icem_guard import ICEMError
from icem_guard.cli.ui import ui
from tests.support import MIXED_REVIEW


@pytest.fixture
def client():
    with httpx.Client(trust_env=False, timeout=60) as client:
        yield client


@pytest.mark.slow
def test_no_file_is_served_and_analytics_monitoring_and_history_are_off(client, address):
    [uploaded] = client.post(f"{address}/gradio_api/upload", files={"files": ("a.csv", b"a")}).json()
    assert Path(uploaded).parents[1].stat().st_mode & 0o077 == 0
    for path in ("log.txt", uploaded):
        assert client.get(f"{address}/gradio_api/file={path}").status_code == 404
    assert client.get(f"{address}/config").json()["analytics_enabled"] is False
    assert client.get(f"{address}/monitoring").status_code == 403
    assert client.get(f"{address}/gradio_api/runs").status_code == 404


@pytest.mark.slow
def test_a_program_gets_two_endpoints_and_no_other(address, restaurant):
    with closing(Client(address, verbose=False, analytics_enabled=False)) as program:
        assert list(program.view_api(return_format="dict")["named_endpoints"]) == ["/predict", "/compare"]
        made = program.predict(text=MIXED_REVIEW, api_name="/predict")
        assert made["rule"] == str(restaurant.predict(MIXED_REVIEW).rule)
        both = program.predict(MIXED_REVIEW, "restaurant", "bad_service => negative", api_name="/compare")
        assert (both["controlled"]["label"], both["intervened"]["label"]) == (made["label"], "negative")
        with pytest.raises(AppError, match="not on offer"):
            program.predict(text="Fine.", model="../restaurant", api_name="/predict")


@pytest.mark.slow
def test_on_loopback_the_page_answers_only_to_its_own_names(client, address):
    assert client.get(f"{address}/config", headers={"Host": "localhost"}).status_code == 200
    assert client.get(f"{address}/config", headers={"Host": "elsewhere.invalid"}).status_code == 400


@pytest.mark.slow
def test_a_browser_is_known_by_a_cookie_that_scripts_and_other_sites_cannot_use(client, address):
    events = client.get(f"{address}/config").json()["dependencies"]
    look = {"session_hash": "a", "data": [{"sent": 0, "seen": 0, "secret": ""}]}
    look["fn_index"] = next(event["id"] for event in events if "stamp(0)" in (event["js"] or ""))
    assert "Allow cookies" in client.post(f"{address}/gradio_api/run/predict", json=look).text
    assert "set-cookie" not in client.get(address, headers={"Sec-Fetch-Dest": "iframe"}).headers
    cookie = client.get(address).headers["set-cookie"]
    assert "HttpOnly; SameSite=Lax" in cookie
    assert client.get(address).headers["set-cookie"] == cookie
    assert client.post(f"{address}/gradio_api/run/predict", json=look).status_code == 200


@pytest.mark.parametrize("logins", [[""], ["owner"], ["owner:"], [":secret"], ["a:one", "a:two"]])
def test_a_faulty_login_is_refused(logins):
    with pytest.raises(ICEMError, match=r"NAME:PASSWORD|two passwords"):
        ui(login=logins)
