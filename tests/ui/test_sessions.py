import random
import time
from concurrent.futures import ThreadPoolExecutor

import gradio as gr

from icem_guard.ui import sessions
from icem_guard.ui.sessions import Session


def done_in_order(numbers, seconds=0.0):
    session, done = Session(None, 0), []

    def act(number):
        with session.turn(number):
            time.sleep(seconds)
            done.append(number)

    with ThreadPoolExecutor(len(numbers)) as pool:
        list(pool.map(act, numbers))
    return done


def test_actions_are_done_in_the_order_in_which_they_were_made():
    assert done_in_order(random.Random(0).sample(range(1, 21), 20)) == list(range(1, 21))


def test_a_lost_action_holds_up_no_other_for_long(monkeypatch):
    monkeypatch.setattr(sessions, "_PATIENCE_SECONDS", 0.5)
    assert done_in_order([4, 2, 3], seconds=0.1) == [2, 3, 4]


def test_typing_is_not_sent_back_and_a_lost_drawing_is_sent_again():
    session, field = Session(None, 0), gr.Textbox()
    assert session.receive(field, "typed")
    assert not session.receive(field, "typed")
    assert session.changes({field: "typed"}, seen=0, sent=0) == {}
    assert session.changes({field: "newer"}, seen=1, sent=1) == {}
    assert session.changes({field: "newer"}, seen=2, sent=0)[field]["value"] == "newer"
    assert session.changes({field: "newer"}, seen=2, sent=0)[field]["value"] == "newer"
