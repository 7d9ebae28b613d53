import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from icem_guard.server.metrics import Recorder
from tests.support.guards import user
from tests.support.service import metric, serving, wait_until

HELLO = {"messages": [user("Hello")]}


@pytest.fixture(scope="module")
def locked(shop_guard):
    with serving(shop_guard, token="s3cret", body_bytes=2_000, seconds_for_body=1) as client:
        yield client


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 401),
        ({"authorization": "Bearer wrong"}, 401),
        ({"authorization": "Basic s3cret"}, 401),
        ({"authorization": "Bearer é".encode()}, 401),
        ({"authorization": "bearer s3cret"}, 200),
        ({"x-api-key": "s3cret"}, 200),
    ],
)
def test_work_and_counts_need_the_token(locked, headers, status):
    assert locked.post("/v1/check", json=HELLO, headers=headers).status_code == status
    assert locked.get("/metrics", headers=headers).status_code == status
    assert locked.get("/healthz", headers=headers).status_code == 200


def test_the_description_tells_of_the_token(locked):
    described = locked.get("/openapi.json").json()
    assert described["paths"]["/v1/check"]["post"]["security"] == [{"token": []}]
    assert described["components"]["securitySchemes"]["token"]["scheme"] == "bearer"


def test_a_chunked_body_is_bounded_too(locked):
    headers = {"x-api-key": "s3cret", "content-type": "application/json"}
    answer = locked.post("/v1/check", content=iter([b" " * 900] * 3), headers=headers)
    assert (answer.status_code, "--max-body-mb" in answer.text) == (413, True)


def test_a_form_is_told_to_be_json(shop):
    assert shop.post("/v1/check", data={"messages": "Hello"}).status_code == 415


@pytest.mark.parametrize(("length", "status"), [(10**9, b"413"), (100, b"408")])
def test_a_body_that_never_comes_is_not_waited_for(locked, length, status):
    head = f"POST /v1/check HTTP/1.1\nHost: a\nx-api-key: s3cret\nContent-Length: {length}\n"
    with socket.create_connection((locked.base_url.host, locked.base_url.port), timeout=20) as connection:
        connection.sendall(f"{head}Content-Type: application/json\n\n".replace("\n", "\r\n").encode())
        assert connection.recv(100).split()[1] == status


def test_a_full_queue_answers_429_while_the_rest_are_served(shop_guard):
    go_on = threading.Event()

    class SlowDisk(Recorder):
        def write(self, records):
            go_on.wait()

    with serving(shop_guard, SlowDisk(), queue=3) as client, ThreadPoolExecutor(3) as pool:
        waiting = [pool.submit(client.post, "/v1/check", json=HELLO) for _ in range(3)]
        try:
            wait_until(lambda: metric(client, "queued_requests") == 3)
            refused = client.post("/v1/check", json=HELLO)
            assert client.get("/healthz").status_code == 200
        finally:
            go_on.set()
        assert (refused.status_code, refused.headers["retry-after"]) == (429, "1")
        assert [each.result().status_code for each in waiting] == [200] * 3
        assert client.post("/v1/check", json=HELLO).status_code == 200
        assert metric(client, "requests_total", status="429") == 1
