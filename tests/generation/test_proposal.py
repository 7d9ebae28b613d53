import json

import pytest

from icem_guard.generation.proposal import propose_missing, propose_task
from icem_guard.logic.missing_concepts import Gap
from tests.support import TICKETS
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


@pytest.mark.slow
def test_missing_concepts_are_drawn_from_texts_that_the_known_ones_cannot_tell_apart():
    examples = {"urgent": ["The shop is down."], "routine": ["The test server is down."]}
    gap = Gap(concepts=["outage"], rows={"urgent": 1, "routine": 1}, examples=examples, black_box_lead=1)
    ideas = {"Outage": "Something is broken.", "down": "A server is down.", "testing": "Only tests are hit."}
    prompts = []

    def reply(prompt):
        prompts.append(prompt)
        return json.dumps({"concepts": [{"name": name, "statement": text} for name, text in ideas.items()]})

    with scripted_chat(reply) as chat:
        assert list(propose_missing(TICKETS, [gap], per_label=1, llm=chat)) == ["testing"]
    assert all("The shop is down." in prompt and "The test server is down." in prompt for prompt in prompts)
