import json

import pytest

from icem_guard.generation.proposal import propose_task
from tests.support.chat_server import scripted_chat


@pytest.mark.slow
def test_duplicates_and_restated_labels_are_left_out():
    ideas = {
        "Server Down": "A server is down.",
        "outage": "The server is down.",
        "pressing": "The ticket is urgent.",
        "data-loss": "Some data was lost.",
    }
    reply = json.dumps({"concepts": [{"name": name, "statement": text} for name, text in ideas.items()]})
    with scripted_chat(lambda prompt: reply) as chat:
        task = propose_task("Sort tickets.", ["urgent", "routine"], llm=chat)
    assert {name: concept.supports for name, concept in task.concepts.items()} == {
        "server_down": "urgent",
        "data_loss": "urgent",
    }
