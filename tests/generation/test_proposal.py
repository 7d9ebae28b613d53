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


@pytest.mark.slow
def test_a_label_that_is_short_of_concepts_is_asked_for_again():
    def ideas(name, statement):
        return json.dumps({"concepts": [{"name": name, "statement": statement}]})

    replies = {
        "urgent": [ideas("outage", "A server is down.")],
        "routine": ["Not JSON.", ideas("hardware", "The writer wants a new mouse.")],
    }
    with scripted_chat(lambda prompt: replies[max(replies, key=prompt.rfind)].pop(0)) as chat:
        task = propose_task("Sort tickets.", list(replies), per_label=1, llm=chat)
    assert (list(task.concepts), replies) == (["outage", "hardware"], {"urgent": [], "routine": []})
