import pytest

from icem_guard import Task


@pytest.fixture
def tickets():
    return Task(
        name="tickets",
        input="message",
        labels=["routine", "Very Urgent"],
        concepts={"outage": "A service is down.", "asks_refund": "The writer asks for money back."},
    )


@pytest.fixture
def saved(tmp_path):
    def save(content, name="data.csv"):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
